"""cosmoctl's handling of warnings and problems, against a stub server with fixed responses."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.commandline import Cosmoctl, format_warnings

FIRST = {"code": "first", "message": "the first warning"}
SECOND = {"code": "second", "message": "the second warning: \u03c3"}


class StubHandler(BaseHTTPRequestHandler):
    """Sends the next (status, body, header warnings) of `server.responses`."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, warnings = self.server.responses.pop(0)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        if warnings:
            self.send_header("Cosmod-Warnings", json.dumps(warnings))
            self.send_header("Cosmod-Warning", warnings[0]["message"])
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def stub():
    with HTTPServer(("127.0.0.1", 0), StubHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def ctl(api, stub, tmp_path):
    client = Cosmoctl(api, tmp_path)
    client.environment["COSMOD_URL"] = f"http://127.0.0.1:{stub.server_port}"
    return client


def build_job(phase, warnings, **fields):
    return 200, {"id": 7, "kind": "sql", "phase": phase, "warnings": warnings, **fields}, warnings


@pytest.mark.parametrize("options", [[], ["--quiet"], ["--json"]])
@pytest.mark.parametrize(
    ("command", "responses"),
    [
        pytest.param("whoami", [(200, {"warnings": [FIRST, SECOND]}, [FIRST])], id="cut-header"),
        pytest.param("whoami", [(200, {"name": "a"}, [FIRST, SECOND])], id="header-only"),
        pytest.param("rows h", [(200, b"a\n1\n", [FIRST, SECOND])], id="table"),
        pytest.param("rows h -o t.csv", [(200, b"", [FIRST, SECOND])], id="empty-file"),
        pytest.param(
            "sql new query",
            [
                build_job("QUEUED", [FIRST]),
                build_job("EXECUTING", [FIRST]),
                build_job("COMPLETED", [FIRST, SECOND], result={"warnings": [SECOND]}),
            ],
            id="polled-job",
        ),
    ],
)
def test_each_warning_is_printed_once(ctl, stub, command, responses, options):
    stub.responses = list(responses)
    output, errors = ctl.run(*command.split(), *options)
    assert errors == format_warnings([FIRST, SECOND])
    assert "--json" in options or b"warning" not in output


def test_terminal_preview_prints_warnings(ctl, stub):
    stub.responses = [(200, [{"a": 1}], [FIRST])]
    assert ctl.run_on_terminal("rows", "h", "--quiet") == f"warning: {FIRST['message']}\na\n1\n"


def test_client_adds_no_warning(ctl, stub):
    chain = {"name": "c", "owner": "a", "phase": "COMPLETED", "converged": False, "draws": 4}
    stub.responses = [
        (200, chain | {"tracers": [{"rows": 100, "used": 1}], "warnings": []}, None),
        build_job("COMPLETED", [], kind="mock", result={"outside": 5, "flag": "flag"}),
    ]
    assert ctl.run("watch", "c")[1] == ctl.run("wait", 7)[1] == b""


def test_failed_job_prints_warnings_code_and_option(ctl, stub):
    failure = {"error": "text", "error_code": "invalid_input", "error_field": "seed"}
    stub.responses = [build_job("ERROR", [FIRST], **failure)]
    warning, error, hint = ctl.run_failing(1, "sql", "new", "query").splitlines()
    assert warning == f"warning: {FIRST['message']}"
    assert error == "cosmoctl: job 7 failed (invalid_input): text"
    assert hint.startswith("  --seed N")


@pytest.mark.parametrize(
    ("field", "options"),
    [
        ("tracers.redshift_unit", ["--redshift-unit"]),
        ("tracers[1].redshift", ["--redshift"]),
        ("tracers.1.mask", ["--mask"]),
        ("box.size[0]", ["--size"]),
        ("replace", ["--replace"]),
        ("unknown", []),
        (None, []),
    ],
)
def test_hint_depends_on_the_field_and_not_on_the_message(ctl, stub, field, options):
    problem = {"code": "invalid_input", "field": field, "detail": 'set "box.mesh" or omega_m'}
    stub.responses = [(400, problem, None)]
    hints = ctl.run_failing(2, "chain", "c", "h", "--sky", "a,b,c").splitlines()[1:]
    assert [hint.split()[0] for hint in hints] == options


@pytest.mark.parametrize(
    ("http_status", "body", "exit_status"),
    [
        (400, {"code": "too_large", "detail": "text"}, 6),
        (503, {"code": "cancelled", "detail": "text"}, 7),
        (404, b"<html>", 4),
        (502, b"<html>", 7),
    ],
)
def test_exit_status_follows_the_code_or_the_http_status(ctl, stub, http_status, body, exit_status):
    stub.responses = [(http_status, body, [FIRST])]
    assert ctl.run_failing(exit_status, "whoami").startswith(f"warning: {FIRST['message']}\n")
