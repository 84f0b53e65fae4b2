"""Start-up, listeners and request limits."""

import contextlib
import json
import os
import re
import select
import signal
import sqlite3
import stat
import subprocess
from urllib.parse import urlsplit

import pytest
import requests

from support.harness import COSMOD, ROOT, Client, wait_until
from support.sockets import format_request_head, open_connection, read_response, start_request
from support.tools import find_free_port, require_programs
from support.workload import GALAXIES, make_chain_request

TABLE = "a,b\n1,2\n3,4\n"


def run_cosmod(*arguments):
    return subprocess.run([COSMOD, *map(str, arguments)], capture_output=True, text=True)


def test_data_directory_is_private_and_stores_no_plaintext_tokens(start_daemon):
    daemon = start_daemon()
    bob = daemon.create_user()
    bob.get("/v1/nothing?token=" + bob.token, expect=404)
    assert stat.S_IMODE(daemon.data_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE((daemon.data_dir / "admin.token").stat().st_mode) == 0o600
    stored = b"".join(path.read_bytes() for path in daemon.data_dir.glob("cosmod.db*"))
    for token in (bob.token, daemon.admin.token):
        assert token.encode() not in stored and token not in daemon.read_log()
    assert all(
        {"time", "level", "event"} <= set(json.loads(x)) for x in daemon.read_log().splitlines()
    )


def test_second_daemon_cannot_lock_data_directory(daemon):
    second = run_cosmod("--data-dir", daemon.data_dir, "--listen", "127.0.0.1:0")
    assert second.returncode == 1 and f"process {daemon.process.pid}" in second.stderr
    daemon.admin.upload("still_works", TABLE)


@pytest.mark.parametrize("action", ["--check", "--new-admin-token"])
def test_maintenance_action_does_not_create_data_directory(tmp_path, action):
    assert "contains no database" in run_cosmod("--data-dir", tmp_path / "typo", action).stderr
    assert not (tmp_path / "typo").exists()


def test_not_found_suggests_only_shared_resources(api, daemon):
    reader, other_user = daemon.create_user(), daemon.create_user()
    api.upload("shared_name", TABLE)
    api.put("/v1/catalogues/shared_name/access", json={"readers": [reader.name]})
    path = "/v1/catalogues/shared_name"
    assert f'"{api.name}:shared_name"?' in reader.get(path, expect=404).json()["detail"]
    assert (
        other_user.get(path, expect=404).json()["detail"] == 'there is no catalogue "shared_name"'
    )


def test_newer_schema_is_rejected_unmodified(start_daemon):
    daemon = start_daemon()
    daemon.stop()
    path = daemon.data_dir / "cosmod.db"
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 999")
    database.close()
    original_bytes = path.read_bytes()
    assert "newer cosmod" in run_cosmod("--data-dir", daemon.data_dir).stderr
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize("is_running", [True, False])
def test_new_admin_token_revokes_previous_token(start_daemon, is_running):
    daemon = start_daemon()
    if not is_running:
        daemon.stop()
    assert run_cosmod("--data-dir", daemon.data_dir, "--new-admin-token").returncode == 0
    if not is_running:
        daemon.start()
    daemon.admin.get("/v1/me", expect=401)
    token = (daemon.data_dir / "admin.token").read_text().strip()
    assert Client(daemon, "admin", token).get("/v1/me").json()["admin"]


def test_sample_configuration_lists_every_default():
    sample = dict(re.findall(r"^#(\w+) = ?(.*)$", (ROOT / "etc/cosmod.conf").read_text(), re.M))
    settings = run_cosmod("--help").stdout.split("--config FILE")[1]
    lines = re.findall(r"^  --([\w-]+) (\S*) .*?(?: \[(.*)\])?$", settings, re.M)
    assert sample == {
        name.replace("-", "_"): value if kind else "false" for name, kind, value in lines
    }


def test_configuration_error_reports_line_number(tmp_path):
    path = tmp_path / "cosmod.conf"
    path.write_text("# A comment.\nmemory = 2G\nlisen = :1\n")
    result = run_cosmod("--config", path)
    assert result.returncode == 2 and "line 3" in result.stderr and '"listen"' in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ([], "missing required option --data-dir"),
        (["--lisen", ":0"], 'did you mean "listen"?'),
        (["--data-dir"], "--data-dir requires a value"),
        (["--check=yes"], "takes no value"),
        (["-xy"], "unknown option -x"),
        (["serve"], 'unexpected argument "serve"'),
        (["--threads=many"], "threads must be an integer"),
        (["--behind-proxy=maybe"], "must be true or false"),
    ],
)
def test_invalid_command_line_exits_with_status_2(arguments, expected_text):
    result = run_cosmod(*arguments)
    assert result.returncode == 2 and expected_text in result.stderr


def test_plain_http_beyond_loopback_requires_behind_proxy(tmp_path):
    result = run_cosmod("--data-dir", tmp_path / "data", "--listen", "0.0.0.0:0")
    assert result.returncode == 1 and "behind_proxy" in result.stderr


def test_tls_serves_uploads_and_downloads(start_daemon, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        + ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
        + ["-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    daemon = start_daemon("--tls-certificate", certificate, "--tls-key", key)
    assert daemon.url.startswith("https://")
    daemon.admin.session.verify = str(certificate)
    daemon.admin.upload("t", TABLE)
    assert daemon.admin.get("/v1/catalogues/t/rows?format=csv").text.split() == TABLE.split()


def test_uid_authenticates_only_on_unix_socket(start_daemon, tmp_path):
    daemon = start_daemon("--socket", tmp_path / "s")
    command = ["curl", "-sS", "--noproxy", "*", "--unix-socket", tmp_path / "s", "localhost/v1/me"]
    assert json.loads(subprocess.check_output(command))["status"] == 401
    daemon.create_user("bob", uid=os.getuid())
    assert json.loads(subprocess.check_output(command))["name"] == "bob"
    Client(daemon, "nobody", None).get("/v1/me", expect=401)


def test_cors_allows_only_listed_origins(daemon, start_daemon):
    allow_header, origin = "Access-Control-Allow-Origin", "https://a.example"
    assert allow_header not in daemon.admin.get("/v1/me", headers={"Origin": origin}).headers
    cors_daemon = start_daemon("--cors-origins", f"https://b.example, {origin}")
    assert (
        cors_daemon.admin.get("/v1/me", headers={"Origin": origin}).headers[allow_header] == origin
    )
    assert (
        allow_header
        not in cors_daemon.admin.get("/v1/me", headers={"Origin": origin + ".org"}).headers
    )
    preflight = Client(cors_daemon, "", None).request(
        "OPTIONS", "/v1/me", headers={"Origin": origin}
    )
    allowed_names = preflight.headers["Access-Control-Allow-Headers"].split(", ")
    assert {"Authorization", "If-Match", "If-Range", "Cosmod-Upload"} <= set(allowed_names)
    response = cors_daemon.admin.get("/v1/me", headers={"Origin": origin})
    exposed_names = response.headers["Access-Control-Expose-Headers"].split(", ")
    assert {"Cosmod-Warnings", "ETag", "Content-Range"} <= set(exposed_names)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "expected_text"),
    [
        ("GET", "/v1/catalogs", None, 404, '"/v1/catalogues"'),
        ("GET", "/v1/jobs?limt=1", None, 400, '"limit"'),
        ("GET", "/v1/jobs?limit=1&limit=2", None, 400, "twice"),
        ("GET", "/v1/jobs/x", None, 404, "non-negative integer"),
        ("PATCH", "/v1/jobs", None, 405, "POST"),
        ("PUT", "/v1/catalogues/a%00b", TABLE, 400, "not a valid catalogue name"),
        ("POST", "/v1/jobs", '{"kind": "trian"}', 400, '"train"'),
        ("POST", "/v1/jobs", '{"kind":\n hunter2}', 400, "line 2"),
        ("POST", "/v1/jobs", "[" * 5000, 400, "depth"),
        ("POST", "/v1/jobs", "[]", 400, "object"),
        ("POST", "/v1/tokens", '{"readonly": true}', 400, '"read_only"'),
        ("POST", "/v1/tokens", '{"label": 3}', 400, '"label" must be a string'),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_request_returns_problem_with_cause(api, method, path, body, status, expected_text):
    response = api.request(method, path, data=body, expect=status)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert expected_text in response.json()["detail"] and "hunter" not in response.text


def test_plus_in_exponent_is_not_decoded_as_space(api):
    api.upload("t", "m\n1e11\n1e13\n")
    assert api.get("/v1/catalogues/t/rows?m__gt=1e+12").json()["results"] == [{"m": 1e13}]


@pytest.mark.parametrize("chunked", [False, True])
def test_oversized_body_returns_413_with_limit(start_daemon, chunked):
    daemon = start_daemon("--max-upload", "1M")
    body = b"1,2\n" * (2 << 20)
    for path, method in [("/v1/catalogues/t", "PUT"), ("/v1/jobs", "POST")]:
        response = daemon.admin.request(
            method, path, data=iter([body]) if chunked else body, expect=413
        )
        assert "1048576 bytes" in response.json()["detail"]
    wait_until(lambda: not any((daemon.data_dir / "cosmod-spool").iterdir()))


def test_connection_over_limit_returns_503(start_daemon):
    daemon = start_daemon("--max-connections", 2)
    streams = [start_request(daemon.create_user(), "GET /v1/events")]
    assert read_response(streams[0]).status == 200
    streams.append(start_request(daemon.admin, "GET /v1/events"))
    assert read_response(streams[1]).status == 200
    anonymous = Client(daemon, "", None)
    assert "2 connections" in anonymous.get("/healthz", expect=503).text
    for stream in streams:
        stream.close()
    wait_until(lambda: anonymous.get("/healthz", expect=None).ok)


@pytest.mark.parametrize("in_body", [False, True])
def test_slow_client_is_disconnected(start_daemon, in_body):
    daemon = start_daemon("--client-timeout", 1)
    head = format_request_head("PUT /v1/catalogues/t", daemon.admin)
    with open_connection(daemon) as slow_socket, pytest.raises(ConnectionError):
        slow_socket.sendall(
            (head + ("Content-Length: 99999\r\n\r\n" if in_body else "X: ")).encode()
        )
        wait_until(lambda: slow_socket.sendall(b"1"), timeout=60)


def test_long_polls_are_limited_and_end_on_disconnect(start_daemon):
    daemon = start_daemon("--max-connections", 16)
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    api.post(
        "/v1/chains", json=make_chain_request("c", "galaxies", samples=100000, box={"size": 100})
    )
    head = format_request_head("GET /v1/chains/c?wait=3600", api) + "\r\n"

    waits = []

    def open_wait_and_poll():
        waits.append(open_connection(daemon))
        waits[-1].sendall(head.encode())
        return select.select(waits, [], [], 0.1)[0]

    assert b" 429 " in wait_until(open_wait_and_poll)[0].recv(100) and len(waits) > 8
    for wait in waits:
        wait.close()
    wait_until(lambda: "cosmod_connections 1\n" in api.get("/metrics").text)
    api.get("/v1/chains/c?wait=0.01")


def test_chain_extension_respects_memory_budget(start_daemon):
    api = start_daemon("--memory", "200M").admin
    api.upload("galaxies", GALAXIES)
    api.post("/v1/chains", json=make_chain_request("c", "galaxies", replicas=4))
    api.wait("/v1/chains/c")
    api.delete("/v1/catalogues/galaxies")
    api.post("/v1/chains/c/extend", json={"samples": 100000}, expect=413)
    api.post("/v1/chains/c/extend", json={"samples": 30}, expect=202)
    assert api.wait("/v1/chains/c")["draws"] == 30


def test_shutdown_ends_streams(start_daemon):
    daemon = start_daemon()
    lines = daemon.admin.get("/v1/events", stream=True).iter_lines(chunk_size=None)
    assert next(lines) == b'data: {"jobs":[]}'
    daemon.stop()
    assert not any(lines)


@pytest.mark.slow
def test_prometheus_scrapes_metrics(start_daemon, tmp_path):
    require_programs("prometheus", "promtool")
    daemon, port = start_daemon(), find_free_port()
    token = daemon.admin.post("/v1/tokens", json={"read_only": True}).json()["token"]
    daemon.admin.upload("t", TABLE)
    text = daemon.admin.get("/metrics").content
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)

    job = {"job_name": "cosmod", "scrape_interval": "1s", "authorization": {"credentials": token}}
    job["static_configs"] = [{"targets": [urlsplit(daemon.url).netloc]}]
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    command = ["prometheus", f"--config.file={tmp_path}/prometheus.yml", "--log.level=error"]
    command += [f"--storage.tsdb.path={tmp_path}/tsdb", f"--web.listen-address=127.0.0.1:{port}"]
    session = requests.Session()
    session.trust_env = False

    def query_prometheus():
        query = {"query": 'cosmod_resources{kind="catalogue"}'}
        try:
            return session.get(f"http://127.0.0.1:{port}/api/v1/query", params=query).json()[
                "data"
            ]["result"]
        except requests.RequestException:
            return None

    with subprocess.Popen(command) as prometheus:
        try:
            assert wait_until(query_prometheus)[0]["value"][1] == "1"
        finally:
            prometheus.terminate()


@contextlib.contextmanager
def set_sighup_action(action):
    """Sets the action that a new process inherits."""
    previous_action = signal.signal(signal.SIGHUP, action)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, previous_action)


def test_sighup_stops_cleanly(start_daemon):
    with set_sighup_action(signal.SIG_DFL):
        daemon = start_daemon()
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    request = make_chain_request("c", "galaxies", samples=100000, box={"size": 100, "mesh": 16})
    api.post("/v1/chains", json=request)
    wait_until(lambda: api.get("/v1/chains/c").json().get("iteration"))
    daemon.process.send_signal(signal.SIGHUP)
    assert daemon.process.wait(timeout=300) == 0
    assert '"stopping"' in daemon.read_log()


def test_sighup_is_ignored_under_nohup(start_daemon):
    with set_sighup_action(signal.SIG_IGN):
        daemon = start_daemon()
    daemon.process.send_signal(signal.SIGHUP)
    # The daemon takes pending signals in numerical order, and this sends it SIGUSR1.
    assert run_cosmod("--data-dir", daemon.data_dir, "--new-admin-token").returncode == 0
    daemon.admin.get("/healthz")


def test_log_hides_token_in_path(api, daemon):
    api.delete(f"/v1/tokens/{api.token}", expect=404)
    assert "/v1/tokens/cosmod_***" in daemon.read_log() and api.token not in daemon.read_log()


def test_concurrent_changes_to_a_user_are_all_kept(api, daemon):
    path = f"/v1/users/{api.name}"
    for round_index in range(1, 21):
        changes = {"disabled": round_index % 2 == 1, "job_quota": round_index}
        changes["storage_quota"] = round_index
        connections = [
            start_request(daemon.admin, f"PATCH {path}", {key: changes[key]}) for key in changes
        ]
        for connection in connections:
            with connection:
                assert read_response(connection).status == 200
        assert daemon.admin.request("PATCH", path, json={}).json().items() >= changes.items()


def test_space_after_e_is_kept_in_text(api):
    api.upload("t", "name,m\n1E 0657-558,1\n2E 1234,2\n1E+0657-558,3\n")
    for name, mass in [("1E 0657-558", 1), ("2E 1234", 2), ("1E+0657-558", 3)]:
        rows = api.get("/v1/catalogues/t/rows", params={"name": name}).json()["results"]
        assert rows == [{"name": name, "m": mass}]


def test_repeated_query_follows_replacement_and_access(api, daemon):
    reader, path = daemon.create_user(), f"/v1/models/{api.name}:m/query"
    for mean in (0, 100):
        api.upload(
            "t", "a\n" + "".join(f"{mean + i / 7}\n" for i in range(-70, 71)), replace="true"
        )
        api.run("train", catalogue="t", model="m", replace=True)
        api.put("/v1/models/m/access", json={"readers": [reader.name]})
        texts = {client.post(path, json={}).text for client in (api, api, reader)}
        assert len(texts) == 1
        assert json.loads(texts.pop())["targets"]["a"]["mean"] == pytest.approx(mean, abs=2)
    api.put("/v1/models/m/access", json={"readers": []})
    reader.post(path, json={}, expect=404)
    for _ in range(2):
        assert "Cosmod-Warnings" in api.post(path, json={"given": {"a": 1e4}}).headers
