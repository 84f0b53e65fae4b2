"""Versions of resources: ETags, preconditions, retried appends, paging and access lists."""

import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.corruption import restore_backup
from support.harness import Client
from support.workload import GALAXIES, make_chain_request, make_sequence_csv

TABLE = "/v1/catalogues/t"
ROWS = TABLE + "/rows"


def get_etag(client, path=TABLE):
    return client.get(path).headers["ETag"]


def get_values(client):
    return [row["n"] for row in client.get(ROWS).json()["results"]]


def send_concurrently(client, count, send):
    """Returns send(client, index) for each index, each on its own connection."""
    clients = [Client(client.daemon, client.name, client.token) for _ in range(count)]
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(send, clients, range(count)))


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("PUT", TABLE + "?replace=true", "n\n7\n"),
        ("POST", ROWS, "n\n7\n"),
        ("DELETE", TABLE, None),
        ("PUT", TABLE + "/access", '{"readers": ["admin"]}'),
        ("PATCH", TABLE + "/access", '{"add": ["admin"]}'),
    ],
)
def test_write_with_failed_precondition_changes_nothing(api, method, path, body):
    api.upload("t", "n\n1\n")
    api.request(method, path, data=body, headers={"If-None-Match": "*"}, expect=412)
    stale_etag = get_etag(api)
    etag = api.post(ROWS, data="n\n2\n").headers["ETag"]
    for headers in ({"If-Match": stale_etag}, {"If-Match": '"other"'}, {"If-None-Match": etag}):
        problem = api.request(method, path, data=body, headers=headers, expect=412).json()
        assert problem["code"] == "precondition_failed" and problem["field"] in headers
    assert (get_etag(api), get_values(api)) == (etag, [1, 2])
    assert api.get(TABLE + "/access").json() == {"readers": []}
    api.request(method, path, data=body, headers={"If-Match": f"{stale_etag}, {etag}"})


def test_preconditions_on_absent_name(api):
    api.put(TABLE, data="n\n1\n", headers={"If-Match": "*"}, expect=412)
    response = api.put(TABLE, data="n\n1\n", headers={"If-None-Match": "*"}, expect=201)
    assert response.headers["ETag"] == f'"{response.json()["version"]}"' == get_etag(api)


def test_models_and_chains_have_preconditions(api):
    api.upload("t", GALAXIES)
    api.run("train", catalogue="t", model="m", columns=["mass"], members=1)
    api.post("/v1/chains", json=make_chain_request("c", "t"))
    api.wait("/v1/chains/c")
    stale, model = {"If-Match": get_etag(api)}, api.get("/v1/models/m/export").content
    api.put("/v1/models/m?replace=true", data=model, headers=stale, expect=412)
    api.post("/v1/chains/c/extend", json={"samples": 30}, headers=stale, expect=412)
    api.post(
        "/v1/chains", json=make_chain_request("c", "t", replace=True), headers=stale, expect=412
    )
    train = {"kind": "train", "catalogue": "t", "model": "m", "replace": True}
    api.post("/v1/jobs", json=train, headers=stale, expect=412)
    current = {"If-Match": get_etag(api, "/v1/models/m")}
    response = api.put("/v1/models/m?replace=true", data=model, headers=current)
    assert response.headers["ETag"] == get_etag(api, "/v1/models/m") != current["If-Match"]
    for path in ("/v1/models/m", "/v1/chains/c"):
        api.delete(path, headers=stale, expect=412)
        api.delete(path, headers={"If-Match": get_etag(api, path)}, expect=204)


@pytest.mark.parametrize(("method", "path"), [("PUT", TABLE + "?replace=true"), ("POST", ROWS)])
def test_one_of_concurrent_conditional_writes_succeeds(api, method, path):
    api.upload("t", "n\n1\n")
    options = {"data": make_sequence_csv(0, 50000), "headers": {"If-Match": get_etag(api)}}
    responses = send_concurrently(
        api, 4, lambda client, _: client.request(method, path, expect=None, **options)
    )
    assert sorted(response.status_code for response in responses)[1:] == [412] * 3
    assert any(response.ok for response in responses)


def test_version_never_repeats_and_checksum_follows_contents(start_daemon, tmp_path):
    daemon = start_daemon()
    api = daemon.admin
    backup = api.get("/v1/admin/backup").content
    descriptions = [api.upload("t", "n\n1\n")]
    api.delete(TABLE)
    descriptions.append(api.upload("t", "n\n1\n"))
    daemon.kill()
    daemon.start()
    assert api.get(TABLE).json()["version"] == descriptions[-1]["version"]
    descriptions.append(api.upload("t", "n\n1\n", replace="true"))
    assert restore_backup(backup, tmp_path / "restored").returncode == 0
    descriptions.append(start_daemon(data_dir=tmp_path / "restored").admin.upload("t", "n\n1\n"))
    assert len({description["version"] for description in descriptions}) == 4
    [checksum] = {description["checksum"] for description in descriptions}
    assert api.upload("u", "n\n2\n")["checksum"] != checksum


def test_retried_append_with_key_adds_rows_once(start_daemon):
    daemon = start_daemon()
    api = daemon.admin
    api.upload("t", "n\n1\n")
    headers = {"Idempotency-Key": "first"}
    responses = send_concurrently(
        api, 3, lambda client, _: client.post(ROWS, data="n\n2\n3\n", headers=headers).json()
    )
    assert [(response["rows"], response["appended"]) for response in responses] == [(3, 2)] * 3
    conditional = {"Idempotency-Key": "second", "If-Match": get_etag(api)}
    api.post(ROWS, data="n\n2\n3\n", headers=conditional)
    daemon.kill()
    daemon.start()
    for retry_headers in (headers, conditional):
        assert api.post(ROWS, data="n\n2\n3\n", headers=retry_headers).json()["appended"] == 2
    assert api.post(ROWS, data="n\n4\n", headers=headers, expect=409).json()["field"] in headers
    assert get_values(api) == [1, 2, 3, 2, 3]


def test_append_of_disconnected_client_is_not_committed(api):
    api.upload("t", "n\n1\n")
    body, url = make_sequence_csv(0, 2000), urlsplit(api.daemon.url)
    headers = f"Host: cosmod\r\nAuthorization: Bearer {api.token}\r\nContent-Length: {len(body)}"
    with socket.create_connection((url.hostname, url.port)) as connection:
        # MSG_MORE holds the data back, so that it arrives together with the disconnection.
        request = f"POST {ROWS} HTTP/1.1\r\n{headers}\r\n\r\n{body}"
        connection.sendall(request.encode(), socket.MSG_MORE)
    api.post(ROWS, data=body)
    assert api.get(TABLE).json()["rows"] == 2001


def test_repeated_append_without_key_has_warning(api):
    api.upload("t", "n\n1\n")
    assert api.post(ROWS, data="n\n2\n").json()["warnings"] == []
    assert api.post(ROWS, data="n\n2\n").json()["warnings"][0]["code"] == "repeated_append"
    assert api.post(ROWS, data="n\n3\n").json()["warnings"] == []


@pytest.mark.parametrize(("query", "first"), [("", 0), ("&n__ge=1", 1)])
def test_pages_keep_their_version_after_append(api, query, first):
    api.upload("t", make_sequence_csv(0, 7))
    values, path = [], f"{ROWS}?limit=2{query}"
    while path:
        page = api.get(path).json()
        assert page["count"] == 7 - first
        values, path = values + [row["n"] for row in page["results"]], page["next"]
        api.post(ROWS, data=make_sequence_csv(100 + len(values), 3))
    assert values == list(range(first, 7))


def test_next_page_of_replaced_catalogue_is_rejected(api):
    api.upload("t", make_sequence_csv(0, 7))
    path = api.get(ROWS + "?limit=2").json()["next"]
    api.upload("t", make_sequence_csv(100, 7), replace="true")
    assert api.get(path, expect=412).json()["field"] == "at_version"


def test_replacing_shared_resource_names_its_readers(api, daemon):
    reader = daemon.create_user()
    assert api.upload("t", GALAXIES)["warnings"] == []
    api.put(TABLE + "/access", json={"readers": [reader.name]})
    response = api.upload("t", GALAXIES, replace="true")
    assert response["readers"] == [reader.name]
    request = {"kind": "sql", "catalogue": "t", "query": "SELECT x FROM t", "replace": True}
    for warnings in (response["warnings"], api.post("/v1/jobs", json=request).json()["warnings"]):
        assert warnings[0]["code"] == "shared_resource" and reader.name in warnings[0]["message"]


def test_concurrent_patches_of_access_list_are_all_applied(api, daemon):
    names = [daemon.create_user().name for _ in range(4)]
    api.upload("t", "n\n1\n")
    path = TABLE + "/access"
    send_concurrently(
        api, 4, lambda client, index: client.request("PATCH", path, json={"add": [names[index]]})
    )
    assert api.request("PATCH", path, json={"add": ["nobody"]}, expect=400).json()["field"] == "add"
    readers = api.request("PATCH", path, json={"remove": names[:1], "add": names[1:2]}).json()
    assert sorted(readers["readers"]) == sorted(names[1:])
