"""Resumable uploads and downloads."""

import subprocess
import time

import pytest

from support.harness import wait_until
from support.sockets import read_response, start_request
from support.workload import GALAXIES, make_sequence_csv

ROW_COUNT = 60_000
FILE = make_sequence_csv(0, ROW_COUNT).encode()
SIZE = len(FILE)
UPLOAD = "/v1/uploads/u"
STAGED = {"Cosmod-Upload": "u"}
ROWS = "/v1/catalogues/t/rows?format=csv"


def run_curl(client, path, *options):
    """Returns the response's status."""
    command = ["curl", "-s", "--noproxy", "*", "-H", "@-", "-w", "\n%{http_code}"]
    result = subprocess.run(
        [*command, *map(str, options), client.daemon.url + path],
        input=f"Authorization: Bearer {client.token}".encode(),
        capture_output=True,
    )
    return int(result.stdout.split()[-1])


def put_part(client, begin, end, total=SIZE, **options):
    headers = {"Content-Range": f"bytes {begin}-{end - 1}/{total}"}
    return client.put(UPLOAD, data=FILE[begin:end], headers=headers, **options).json()


def start_stalled_upload(client, byte_count):
    connection = start_request(client, f"PUT {UPLOAD}", FILE[:byte_count], {"Content-Length": SIZE})
    wait_until(lambda: client.get(UPLOAD, expect=None).json().get("received") == byte_count)
    return connection


def get_rows(client):
    return client.get(ROWS).content.split()


@pytest.fixture
def file_path(tmp_path):
    (tmp_path / "file.csv").write_bytes(FILE)
    return tmp_path / "file.csv"


def test_partial_body_never_replaces_or_extends_a_catalogue(api, file_path):
    api.upload("t", FILE)
    assert run_curl(api, "/v1/catalogues/t?replace=true", "-C", 1000, "-T", file_path) == 400
    assert run_curl(api, "/v1/catalogues/t/rows", "-X", "POST", "-C", 9, "-T", file_path) == 400
    headers = {"Content-Range": f"bytes 0-99/{SIZE}"}
    response = api.put(
        "/v1/catalogues/t?replace=true", data=FILE[:100], headers=headers, expect=400
    )
    assert "/v1/uploads" in response.json()["detail"]
    assert get_rows(api) == FILE.split()
    assert run_curl(api, "/v1/catalogues/whole", "-C", "-", "-T", file_path) == 201


def test_curl_resumes_a_broken_upload(api, file_path):
    start_stalled_upload(api, 100_001).close()
    assert "incomplete" in api.put("/v1/catalogues/t", headers=STAGED, expect=409).text
    assert run_curl(api, UPLOAD, "-C", 100_001, "-T", file_path) == 200
    assert api.get("/v1/uploads").json()["results"] == [
        {"name": "u", "size": SIZE, "received": SIZE, "complete": True}
    ]
    api.put("/v1/catalogues/t?group=none&skip=-1", headers=STAGED, expect=400)
    assert api.put("/v1/catalogues/t", headers=STAGED, expect=201).json()["rows"] == ROW_COUNT
    assert get_rows(api) == FILE.split()
    api.post("/v1/catalogues/t/rows", headers=STAGED, expect=404)
    assert api.get("/v1/me").json()["usage"]["spool_bytes"] < SIZE


def test_resumed_upload_supersedes_the_stalled_connection(api):
    with start_stalled_upload(api, 1000) as stalled:
        assert put_part(api, 500, SIZE)["complete"]
        stalled.sendall(b"9" * (SIZE - 1000))
        assert read_response(stalled).status == 409
    api.put("/v1/catalogues/t", headers=STAGED)
    assert get_rows(api) == FILE.split()


def test_upload_rejects_parts_that_do_not_fit(api, daemon):
    put_part(api, 10, 20, expect=404)
    assert put_part(api, 0, 10) == {"name": "u", "size": SIZE, "received": 10, "complete": False}
    assert "received 10 bytes" in put_part(api, 11, 20, expect=409)["detail"]
    assert f"not {SIZE + 1}" in put_part(api, 10, 20, SIZE + 1, expect=409)["detail"]
    for header in ("bytes 10-12/*", f"bytes 10-13/{SIZE}", "bytes 10-12/12", "10-12/99"):
        api.put(UPLOAD, data=b"abc", headers={"Content-Range": header}, expect=400)
    api.put(UPLOAD, data=iter([b"abc"]), expect=400)
    put_part(api, 0, 10, 1 << 40, expect=413)
    other = daemon.create_user()
    other.get(UPLOAD, expect=404)
    other.put("/v1/catalogues/t", headers=STAGED, expect=404)
    assert api.get(UPLOAD).json()["received"] == 10
    api.delete(UPLOAD, expect=204)
    api.get(UPLOAD, expect=404)


def test_disabling_a_user_discards_their_uploads(api, daemon):
    api.put(UPLOAD, data=FILE)
    for is_disabled in (True, False):
        daemon.admin.request("PATCH", f"/v1/users/{api.name}", json={"disabled": is_disabled})
    wait_until(lambda: api.get("/v1/uploads").json()["count"] == 0)


@pytest.mark.parametrize(
    ("header", "selection"),
    [
        ("bytes=5-", slice(5, None)),
        ("bytes=0-0", slice(0, 1)),
        ("bytes=7-99999999", slice(7, None)),
        ("bytes=-3", slice(-3, None)),
        ("bytes=1-2,5-6", None),
        ("bytes=9-3", None),
        ("rows=1-2", None),
    ],
)
def test_range_selects_bytes_or_is_ignored(api, header, selection):
    api.upload("t", GALAXIES)
    content = api.get(ROWS).content
    response = api.get(ROWS, headers={"Range": header}, expect=206 if selection else 200)
    assert response.content == content[selection or slice(None)]
    if selection:
        begin, end, size = *selection.indices(len(content))[:2], len(content)
        assert response.headers["Content-Range"] == f"bytes {begin}-{end - 1}/{size}"


def test_every_format_resumes_later_with_the_same_bytes(api):
    api.upload("t", GALAXIES)
    formats = ("csv", "json", "fits", "hdf5", "npy", "votable")
    paths = [f"/v1/catalogues/t/rows?format={name}" for name in formats]
    responses = [api.get(path) for path in paths]
    second = int(time.time())
    wait_until(lambda: time.time() > second + 1.02)  # a timestamp in a file would now differ
    for path, whole in zip(paths, responses, strict=True):
        headers = {"Range": "bytes=100-", "If-Range": whole.headers["ETag"]}
        assert api.get(path, headers=headers, expect=206).content == whole.content[100:]


def test_resumed_download_detects_change_after_restart(start_daemon):
    daemon = start_daemon()
    daemon.admin.upload("t", "n\n1\n2\n")
    whole = daemon.admin.get(ROWS).content
    daemon.kill()
    daemon.start()
    headers = {"Range": "bytes=4-"}
    assert daemon.admin.get(ROWS, headers=headers, expect=206).content == whole[4:]
    daemon.admin.upload("t", "n\n3\n4\n", replace="true")
    daemon.admin.get(ROWS, headers=headers, expect=412)


def test_download_never_joins_two_versions(api, tmp_path):
    api.upload("t", FILE)
    whole, output = api.get(ROWS), tmp_path / "rows.csv"
    output.write_bytes(whole.content[:1000])
    assert run_curl(api, ROWS, "-C", "-", "-o", output) == 206
    assert run_curl(api, ROWS, "-C", "-", "-o", output) == 416
    assert output.read_bytes() == whole.content

    api.upload("t", make_sequence_csv(1, ROW_COUNT), replace="true")
    output.write_bytes(whole.content[:1000])
    assert run_curl(api, ROWS, "-C", "-", "-o", output) == 412
    assert output.read_bytes() == whole.content[:1000]
    headers = {"Range": "bytes=1000-", "If-Range": whole.headers["ETag"]}
    assert api.get(ROWS, headers=headers, expect=200).content.split()[1] == b"1"
