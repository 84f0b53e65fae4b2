"""Tests of the import job. Every URL is that of a mock on loopback; no live archive is
contacted.
"""

import base64
import gzip
import io
import threading

import h5py
import numpy as np
import pytest
from astropy.table import Table

from support.derive import (
    MockArchive,
    get_error_detail,
    get_job_error,
    get_problem,
    read_catalogue,
    run_failing_job,
)
from support.harness import Daemon, wait_until

CSV = b"a,b\n1,2\n3,4\n"
GARCHING_DATE = "#DATE 2020-01-02 03:04:05.678 CET\n"
LONG_QUERY = "SELECT " + "mass, " * 5000 + "id FROM t"
PASSWORD = "correct-horse-battery"
CREDENTIALS = {"user": "astronomer", "password": PASSWORD}
BASIC_AUTHORIZATION = "Basic " + base64.b64encode(f"astronomer:{PASSWORD}".encode()).decode()


def make_virgo_response(limit="UNLIMITED", trailer="", date=""):
    return (
        f"#OK\n#SQL= SELECT id, m\n#MAXROWS {limit}\n{date}"
        "#COLUMN 1 name=id JDBC_TYPE=-5 JDBC_TYPENAME=bigint\n"
        f"#COLUMN 2 name=m JDBC_TYPE=7 JDBC_TYPENAME=real\nid,m\n1,2.5\n2,3.25\n{trailer}"
    ).encode()


def make_votable(status=""):
    file = io.BytesIO()
    Table({"ra": [1.5, 2.5]}).write(file, format="votable")
    info = f'<INFO name="QUERY_STATUS" value="{status}">it went wrong</INFO>' if status else ""
    return file.getvalue().replace(b"</RESOURCE>", info.encode() + b"</RESOURCE>")


@pytest.fixture(scope="module")
def archive():
    with MockArchive() as server:
        yield server


@pytest.fixture(scope="module")
def mirror():
    with MockArchive() as server:
        yield server


@pytest.fixture
def unlisted_archive():
    with MockArchive() as server:
        yield server


@pytest.fixture(scope="module")
def import_daemon(tmp_path_factory, archive, mirror):
    options = ("--import-hosts", f"{archive.host},{mirror.host}", "--log-level", "debug")
    with Daemon(tmp_path_factory.mktemp("importer") / "data", *options) as daemon:
        yield daemon


@pytest.fixture
def api(import_daemon):
    return import_daemon.create_user()


def run_import(api, **request):
    api.run("import", catalogue="out", replace=True, **request)
    return read_catalogue(api, "out")


def test_real_virgo_responses_are_imported(api, archive, data):
    query = "SELECT a + b AS [m&m] FROM t WHERE m > 1e+9 AND s = '100%'\n"
    for name, path, count in (
        ("eagle", "eagle/L100_snap27_fof_raw.csv", 13473),
        ("millennium", "other_sims/millenniumTestTrees.csv", 12920),
    ):
        archive.serve(
            lambda request, path=path: request.send_chunked_body((data / path).read_bytes())
        )
        table = run_import(
            api, archive=name, url=archive.url + "/Eagle/", query=query, **CREDENTIALS
        )
        assert len(table) == count
        (request,) = archive.requests
        assert request.query == {"action": "doQuery", "SQL": query}
        assert request.headers["Authorization"] == BASIC_AUTHORIZATION


@pytest.mark.parametrize("parts", [{}, {"date": GARCHING_DATE, "trailer": "#OK\n"}])
def test_millennium_is_imported_from_durham_and_garching(api, archive, parts):
    archive.serve(lambda request: request.send_chunked_body(make_virgo_response(**parts)))
    assert run_import(api, archive="millennium", url=archive.url, query="q").id.tolist() == [1, 2]


def test_count_query_with_blank_name_line_keeps_its_row(api, archive):
    response = "#OK\n#SQL= q\n#COLUMN 1 name= JDBC_TYPE=4 JDBC_TYPENAME=int\n\n1234\n"
    archive.serve(lambda request: request.send_body(response))
    assert run_import(api, archive="eagle", url=archive.url, query="q").col1.tolist() == [1234]


@pytest.mark.parametrize(
    "fields",
    [
        {"archive": "cosmosim", "token": PASSWORD},
        {"archive": "tap", "token": PASSWORD, "token_scheme": "Token"},
        {"archive": "tap", "token": f"Token {PASSWORD}"},
    ],
)
def test_cosmosim_token_is_sent_and_redacted(api, import_daemon, archive, fields):
    archive.serve(lambda request: request.send_body(make_votable()))
    assert len(run_import(api, url=archive.url, query="q", **fields)) == 2
    assert archive.requests[0].headers["Authorization"] == f"Token {PASSWORD}"
    archive.serve(lambda request: request.send_body(f"{LONG_QUERY} bad key {PASSWORD}", 400))
    assert "bad key ***" in get_job_error(api, "import", url=archive.url, query="q", **fields)
    assert PASSWORD not in api.get("/v1/jobs").text + import_daemon.read_log()


def test_session_cookie_is_kept_across_redirect(api, archive):
    def handle_request(request):
        if (
            request.headers["Cookie"] == "JSESSIONID=1"
            and request.headers["Authorization"] == BASIC_AUTHORIZATION
        ):
            request.send_body(make_virgo_response())
        else:
            request.send_body(status=302, Location="/MyDB", Set_Cookie="JSESSIONID=1")

    archive.serve(handle_request)
    assert len(run_import(api, archive="virgo", url=archive.url, query="q", **CREDENTIALS)) == 2


@pytest.mark.parametrize(
    ("name", "handler", "expected_text"),
    [
        (
            "eagle",
            lambda r: r.send_body("#ERROR\n#Invalid column name 'Mas'"),
            "Invalid column name",
        ),
        ("eagle", lambda r: r.send_body("<html><b>Please</b> log in</html>"), ": Please log in"),
        (
            "eagle",
            lambda r: r.send_body(make_virgo_response(trailer="#ERROR query timed out\n")),
            "timed out",
        ),
        ("eagle", lambda r: r.send_body(make_virgo_response(limit=2)), "truncated"),
        ("eagle", lambda r: r.send_body(make_virgo_response()[:-2]), "truncated"),
        (
            "eagle",
            lambda r: r.send_chunked_body(make_virgo_response(), is_complete=False),
            "truncated",
        ),
        ("eagle", lambda r: r.send_unframed_body(make_virgo_response()), "accept_unframed"),
        ("eagle", lambda r: r.send_body(status=401), "credentials"),
        ("millennium", lambda r: r.send_body(make_virgo_response(date=GARCHING_DATE)), "truncated"),
        ("url", lambda r: r.send_body('{"results": [{"a": 1}], "next": "/2"}'), "one page"),
        (
            "eagle",
            lambda r: r.send_body(f"#ERROR\n#SQL= {LONG_QUERY}\n#SQLEXCEPTION No such table\n"),
            "query: No such table",
        ),
        ("tap", lambda r: r.send_body(f"In {LONG_QUERY}: no such table", 400), "no such table"),
        ("tap", lambda r: r.send_body(make_votable("OVERFLOW")), "OVERFLOW"),
        ("tap", lambda r: r.send_body(make_votable("ERROR")), "it went wrong"),
        ("tap", lambda r: r.send_body(make_votable("ERROR"), 400), "it went wrong"),
        ("tap", lambda r: r.send_body(CSV), "not a VOTable"),
        (
            "tap",
            lambda r: r.send_unframed_body(make_votable().split(b"</TABLEDATA>")[0]),
            "VOTable",
        ),
        ("url", lambda r: r.send_body(CSV, Content_Length=99), "truncated"),
        ("url", lambda r: r.send_unframed_body(CSV), "accept_unframed"),
        ("url", lambda r: r.send_unframed_body(gzip.compress(CSV)[:-6]), "gzip"),
        (
            "url",
            lambda r: r.send_body(gzip.compress(CSV * 999)[:-12], Content_Encoding="gzip"),
            "gzip",
        ),
        ("url", lambda r: r.send_body(make_virgo_response(limit=2)), "truncated"),
        ("url", lambda r: r.send_body(CSV, 206), "HTTP 206"),
        ("url", lambda r: r.send_body(), "empty"),
        ("url", lambda r: r.send_body(status=302, Location="/again"), "redirected more than"),
    ],
)
def test_invalid_or_truncated_response_fails_job(api, archive, name, handler, expected_text):
    archive.serve(handler)
    query = {} if name == "url" else {"query": "q"}
    assert expected_text in get_job_error(api, "import", archive=name, url=archive.url, **query)


def test_unframed_response_is_accepted_if_self_delimiting_or_allowed(api, archive):
    archive.serve(
        lambda request: request.send_unframed_body(make_virgo_response(limit=3, trailer="#OK\n"))
    )
    assert len(run_import(api, archive="millennium", url=archive.url, query="q")) == 2
    archive.serve(lambda request: request.send_unframed_body(gzip.compress(CSV)))
    assert len(run_import(api, url=archive.url)) == 2
    archive.serve(lambda request: request.send_unframed_body(CSV))
    table = run_import(api, url=archive.url, accept_unframed=True, read={"missing": [4, "x"]})
    assert table.b.isna().tolist() == [False, True]


def test_errors_name_the_request_field(api, archive):
    for field, changes in [
        ("archive", {"archive": "eagel"}),
        ("read.skip", {"read": {"skip": "x"}}),
        ("url", {"url": archive.url + "?token=1"}),
    ]:
        assert (
            get_problem(api, "import", **{"catalogue": "x", "url": archive.url, **changes})["field"]
            == field
        )
    archive.serve(lambda request: request.send_unframed_body(CSV))
    assert run_failing_job(api, "import", url=archive.url)["error_field"] == "accept_unframed"


def test_tap_query_follows_redirect_to_result(api, archive):
    def handle_request(request):
        if request.route == "/tap/sync":
            request.send_body(status=303, Location="results/1")
        else:
            request.send_unframed_body(make_votable())

    archive.serve(handle_request)
    table = run_import(api, archive="tap", url=archive.url + "/tap/", query="SELECT ra FROM t")
    assert table.ra.tolist() == [1.5, 2.5]
    parameters = archive.requests[0].query
    assert (parameters["LANG"], parameters["QUERY"]) == ("ADQL", "SELECT ra FROM t")
    assert int(parameters["MAXREC"]) > 1e9


def test_tng_joins_fields_and_does_not_forward_api_key(api, archive, mirror):
    count = 70001
    fields = {
        "SubhaloMass": np.arange(count) / 4,
        "SubhaloPos": np.arange(3.0 * count).reshape(count, 3),
        "Short": np.zeros(5),
    }

    def send_field(request):
        file = io.BytesIO()
        with h5py.File(file, "w") as hdf5:
            hdf5["Subhalo/" + request.query["Subhalo"]] = fields[request.query["Subhalo"]]
        request.send_body(file.getvalue())

    archive.serve(lambda r: r.send_body(status=302, Location=mirror.url + r.path, Set_Cookie="s=1"))
    mirror.serve(send_field)
    request = {"archive": "tng", "url": archive.url + "/api", "simulation": "TNG50-4"}
    request |= {"snapshot": 99, "api_key": "key", "token": "token"}
    table = run_import(api, fields=["SubhaloMass", "SubhaloPos"], **request)
    assert table.SubfindID.tolist() == list(range(count))
    np.testing.assert_array_equal(table.SubhaloMass, fields["SubhaloMass"])
    np.testing.assert_array_equal(table.filter(like="Pos"), fields["SubhaloPos"])
    assert {
        (r.route, r.headers["api-key"], r.headers["Authorization"]) for r in archive.requests
    } == {("/api/TNG50-4/files/groupcat-99/", "key", "Bearer token")}
    assert not {"api-key", "Authorization", "Cookie"} & {
        h for r in mirror.requests for h in r.headers
    }
    assert "5 rows" in get_job_error(api, "import", fields=["SubhaloMass", "Short"], **request)


def test_import_retries_transient_errors(api, archive):
    handlers = iter(
        [
            lambda request: request.send_body(status=503),
            lambda request: request.send_body(CSV + b"5,6\n", Content_Length=99),
            lambda request: request.send_body(CSV),
        ]
    )
    archive.serve(lambda request: next(handlers)(request))
    assert len(run_import(api, url=archive.url)) == 2
    for status, attempts in ((429, 3), (404, 1)):
        archive.serve(lambda request, status=status: request.send_body(status=status))
        assert f"HTTP {status}" in get_job_error(api, "import", url=archive.url)
        assert len(archive.requests) == attempts


def test_credentials_are_not_stored_logged_or_forwarded(api, import_daemon, archive, mirror):
    archive.serve(lambda request: request.send_body(status=307, Location=mirror.url))
    mirror.serve(lambda request: request.send_body(CSV))
    run_import(api, url=archive.url, **CREDENTIALS)
    assert "Authorization" not in mirror.requests[0].headers
    archive.serve(
        lambda request: request.send_body(f"no such login: {PASSWORD}, {BASIC_AUTHORIZATION}", 500)
    )
    assert "no such login" in get_job_error(api, "import", url=archive.url, **CREDENTIALS)
    visible_text = api.get("/v1/jobs").text + import_daemon.read_log()
    for url in (f"http://u:{PASSWORD}@{archive.host}/", f"{archive.url}/?a=1&api_key={PASSWORD}"):
        visible_text += (detail := get_error_detail(api, "import", catalogue="x", url=url))
        assert "credentials" in detail
    assert "one line" in get_error_detail(
        api, "import", catalogue="x", url=archive.url, api_key="a\r\nb: c"
    )
    stored = b"".join(
        path.read_bytes() for path in import_daemon.data_dir.rglob("*") if path.is_file()
    )
    for secret in (PASSWORD, BASIC_AUTHORIZATION.split()[1]):
        assert secret not in visible_text
        assert secret.encode() not in stored


def test_unlisted_host_is_rejected(api, archive, unlisted_archive, start_daemon, tmp_path):
    assert "import_hosts" in get_error_detail(
        api, "import", 403, catalogue="x", url=unlisted_archive.url
    )
    archive.serve(lambda request: request.send_body(status=302, Location=unlisted_archive.url))
    assert "import_hosts" in get_job_error(api, "import", url=archive.url)

    (file := tmp_path / "table.csv").write_bytes(CSV)
    assert "http://" in get_error_detail(api, "import", catalogue="x", url=file.as_uri())
    archive.serve(lambda request: request.send_body(status=302, Location=file.as_uri()))
    assert "http://" in get_job_error(api, "import", url=archive.url)

    name = f"localhost:{unlisted_archive.server_port}"
    hostname_api = start_daemon("--import-hosts", name).admin
    assert "not a public address" in get_job_error(hostname_api, "import", url=f"http://{name}/")
    assert not unlisted_archive.requests


def test_import_obeys_limits_and_cancellation(start_daemon, archive):
    options = ("--import-hosts", archive.host, "--max-upload", "100K")
    api = start_daemon(*options).admin
    archive.serve(lambda request: request.send_chunked_body(CSV * 20000))
    assert "exceeds the limit" in get_job_error(api, "import", url=archive.url)

    released = threading.Event()
    archive.serve(lambda request: released.wait(60))
    job = api.post("/v1/jobs", json={"kind": "import", "catalogue": "x", "url": archive.url}).json()
    wait_until(lambda: archive.requests)
    api.post(f"/v1/jobs/{job['id']}/cancel")
    short_timeout_api = start_daemon(*options, "--import-seconds", 1).admin
    assert "limit of 1 s" in get_job_error(short_timeout_api, "import", url=archive.url)
    api.wait(f"/v1/jobs/{job['id']}", "ABORTED")
    released.set()
