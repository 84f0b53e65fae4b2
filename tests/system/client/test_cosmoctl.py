"""cosmoctl against the real daemon: parsing, output, streams, the profile and exit statuses."""

import io
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from support.commandline import Cosmoctl, load_commands
from support.harness import COSMOCTL, ROOT, Daemon, wait_until
from support.tools import require_programs

HALOES = """id,M200,type,name
9007199254740993,1e11,1,a b
2,1e+12,2,007
3,2.5e12,3,"x,y"
4,,2,é&=?
"""
NO_ENVIRONMENT = {"COSMOD_URL": None, "COSMOD_TOKEN": None}
ENDLESS_SQL = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) AS i FROM n"
)


@pytest.fixture
def ctl(api, tmp_path):
    api.upload("h", HALOES)
    return Cosmoctl(api, tmp_path)


def get_request_body(ctl, *arguments):
    return json.loads(shlex.split(ctl(*arguments, "--curl"))[-1])


def test_conditions_are_sent_unparsed(ctl):
    conditions = ["M = -3", "0<N<=1", 'name="a,b"']
    body = get_request_body(ctl, "query", "m", "A", *conditions, "B")
    assert body == {"targets": ["A", "B"], "given": conditions}
    assert "where=a%3E1,b%3D2%2C3&" in ctl("rows", "h", "a>1", "b=2,3", "--curl")


@pytest.mark.parametrize(
    "arguments",
    [
        ["rows", "h", "-o", "t.csv"],
        ["catalogues"],
        ["check"],
        ["login"],
        ["simulate", "new"],
        ["delete", "catalogue", "h"],
    ],
)
def test_curl_option_prints_one_command_and_has_no_effect(ctl, api, arguments):
    output, errors = ctl.run(*arguments, "--curl")
    assert (output.count(b"\n"), output.count(b"| curl "), errors) == (1, 1, b"")
    assert not list(ctl.directory.iterdir())
    assert api.get("/v1/jobs").json()["count"] == 0
    assert api.get("/v1/catalogues/h").json()["rows"] == 4


def test_where_parameter_combines_with_other_conditions(ctl, api):
    parameters = {"where": "M200 >= 1e12, type = 1,2", "columns": "id", "type__ne": 3}
    assert api.get("/v1/catalogues/h/rows", params=parameters).json()["results"] == [{"id": 2}]
    problem = api.get("/v1/catalogues/h/rows?where=M200", expect=400).json()
    assert (problem["code"], problem["field"]) == ("invalid_input", "where")


def test_column_named_where_can_be_filtered(ctl, api):
    api.upload("w", "where,b\n1,10\n2,20\n")
    assert api.get("/v1/catalogues/w/rows?where=2").json()["results"] == [{"where": 2, "b": 20}]
    assert ctl.run_json("rows", "w", "b", "where=2") == [{"b": 20}]


@pytest.mark.parametrize(
    ("conditions", "types"),
    [
        (["M200>1e12"], [3]),
        (["M200>=1e+12"], [2, 3]),
        (["1e11<M200<2.5e12"], [2]),
        (["M200=1e11..1e12"], [1, 2]),
        (["type=1,3"], [1, 3]),
        (["type!=2"], [1, 3]),
        (["type!=1,2"], [3]),
        (["id=9007199254740993"], [1]),
        (["name=é&=?"], [2]),
        (['name="x,y"'], [3]),
        (["name__contains= b", "type<3"], [1]),
        (["M200__null=true"], [2]),
        (["type=1,2", "M200>1e11"], [2]),
    ],
)
def test_row_filter_selects_rows(ctl, conditions, types):
    assert [row["type"] for row in ctl.run_json("rows", "h", "type", *conditions)] == types


def test_options_override_request_and_set_overrides_both(ctl):
    base = {"box": {"size": 1, "mesh": 8}, "seed": 1, "keep": 2, "tracers": []}
    (ctl.directory / "base.json").write_text(json.dumps(base))
    arguments = "chain c h --request @base.json --mesh=16,16,32 --seed 2 --set seed=3 --no-replace"
    assert get_request_body(ctl, *arguments.split(), "--set", 'a.b={"c":[1]}') == {
        "name": "c",
        "catalogue": "h",
        "box": {"size": 1, "mesh": [16, 16, 32]},
        "seed": 3,
        "keep": 2,
        "tracers": [],
        "replace": False,
        "a": {"b": {"c": [1]}},
    }


def test_inputs_bind_by_name_column_or_factor(ctl):
    arguments = [
        "mock",
        "new",
        "m",
        "h",
        "--inputs",
        "A,B=b,C=c*1e10",
        "--inputs",
        'D={"log10":true}',
    ]
    assert get_request_body(ctl, *arguments)["inputs"] == {
        "A": "A",
        "B": "b",
        "C": {"column": "c", "scale": 1e10},
        "D": {"log10": True},
    }


@pytest.mark.parametrize(
    ("text", "binding"),
    [
        ("m/0.5", {"column": "m", "scale": 2}),
        ("m in 1e10 Msun/h", {"column": "m", "unit": "1e10 Msun/h"}),
        ("10^m*3", {"column": "m", "log10": True, "scale": 3}),
        ("m/0", "m/0"),
        ("m*2 in Msun", {"column": "m*2", "unit": "Msun"}),
        ("T/|U|", "T/|U|"),
        ("Acc_Rate_1*Tdyn", "Acc_Rate_1*Tdyn"),
        ("cz[km/s]", "cz[km/s]"),
    ],
)
def test_input_expression_is_parsed(ctl, text, binding):
    body = get_request_body(ctl, "mock", "new", "m", "h", "--inputs", f"A={text},B")
    assert body["inputs"] == {"A": binding, "B": "B"}


def test_unit_option_merges_with_column_settings(ctl):
    arguments = ["train", "m", "h", "--unit", "A=Msun,B=km/s", "--column", 'A={"kind": "log"}']
    assert get_request_body(ctl, *arguments)["column_settings"] == {
        "A": {"unit": "Msun", "kind": "log"},
        "B": {"unit": "km/s"},
    }


@pytest.mark.parametrize(("text", "size"), [("1.5G", 3 << 29), ("1e3", 1000), ("null", None)])
def test_quota_accepts_size_suffixes(ctl, text, size):
    assert get_request_body(ctl, "change-user", "u", "--storage-quota", text) == {
        "storage_quota": size
    }


def test_printed_curl_command_is_equivalent(ctl):
    require_programs("curl")
    (ctl.directory / "it's.csv").write_text(HALOES)
    for arguments in (["upload", "again", "it's.csv"], ["add-token", "Bob's $HOME `x`"]):
        command = ctl(*arguments, "--curl")
        assert ctl.environment["COSMOD_TOKEN"] not in command
        subprocess.run(command, shell=True, env=ctl.environment, cwd=ctl.directory, check=True)
    assert ctl("rows", "again") == ctl("rows", "h")
    assert ctl.run_json("tokens")["results"][-1]["label"] == "Bob's $HOME `x`"


def test_tables_stream_through_pipes_exactly(ctl):
    table = pd.DataFrame({"a": np.random.default_rng(1).normal(size=60_000), "b": range(60_000)})
    ctl("upload", "big", stdin=table.to_csv(index=False).encode())
    ctl("upload", "copy", "-", stdin=ctl.run("rows", "big", "--format", "fits")[0])
    round_trip = pd.read_csv(io.StringIO(ctl("rows", "copy")), converters={"a": float})
    pd.testing.assert_frame_equal(round_trip, table)
    assert len(ctl.run_json("rows", "copy")) == len(table)
    head = ctl.start("rows", "copy", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    head.stdout.close()
    assert (head.stderr.read(), head.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize("name", ["t.fits", "t.vot", "T.CSV"])
def test_output_extension_selects_format(ctl, name):
    ctl("rows", "h", "id", "-o", name)
    kind = {"t.fits": "fits", "t.vot": "votable", "T.CSV": "csv"}[name]
    assert Table.read(ctl.directory / name, format=kind)["id"][0] == 9007199254740993


def test_unknown_extension_requires_format_option(ctl):
    assert "--format" in ctl.run_failing(2, "rows", "h", "-o", "t.fits.gz")
    assert not list(ctl.directory.iterdir())
    ctl("rows", "h", "-o", "t.txt", "--format", "csv")
    assert (ctl.directory / "t.txt").read_text() == ctl("rows", "h")


def test_replaced_file_keeps_its_mode(ctl):
    (ctl.directory / "t.csv").touch(mode=0o600)
    ctl("rows", "h", "-o", "t.csv")
    assert (ctl.directory / "t.csv").stat().st_mode & 0o777 == 0o600


def test_failed_download_preserves_existing_file(ctl):
    (ctl.directory / "t.csv").write_text("old")
    ctl.run_failing(2, "rows", "h", "absent", "-o", "t.csv")
    assert [(file.name, file.read_text()) for file in ctl.directory.iterdir()] == [("t.csv", "old")]
    assert "No space" in ctl.run_failing(1, "rows", "h", "-o", "/dev/full")


@pytest.mark.parametrize(
    ("status", "command", "expected_text"),
    [
        (2, "quer", '"query"'),
        (2, "rows h --limt 3", "did you mean --limit"),
        (2, "rows h --limit x", '--limit: "x" is not a number'),
        (2, "rows h --limit", "requires a value"),
        (2, "histogram h M200 --log --bins 3", "--log requires a value"),
        (2, "train m h --unit Msun", "COLUMN=UNIT"),
        (2, "chain c h", "--sky RA,DEC,Z for a survey"),
        (2, "upload data/h.csv -", "usage: cosmoctl upload NAME [FILE]"),
        (2, "share h bob", "usage: cosmoctl share catalogue|model|chain NAME"),
        (2, "health --url 127.0.0.1:1", "http://HOST:PORT"),
        (7, "health --url unix:absent", "cannot connect to unix:absent"),
        (2, "rows", "missing argument CATALOGUE"),
        (2, "whoami now", 'unexpected argument "now"'),
        (2, "rows h M20", '"M200"'),
        (2, "upload new absent.csv", "absent.csv: No such file"),
        (2, "delete catalogue h/access", 'invalid name "h/access"'),
        (2, "delete modle m", '"model"'),
        (2, "share catalogue h", "missing readers"),
        (3, "add-user eve", "administrator"),
        (4, "show catalogue c", '"c"'),
        (5, "simulate h", "--replace"),
    ],
)
def test_error_sets_exit_status_and_message(ctl, status, command, expected_text):
    assert expected_text in ctl.run_failing(status, *command.split())


def test_error_is_followed_by_hints(ctl):
    assert "\n  --size LENGTH" in ctl.run_failing(
        2, "chain", "c", "h", "--position", "id,M200,type"
    )
    assert "--mass" not in ctl.run_failing(2, "chain", "c", "h", "--sky", "mass,M200,type")
    assert "upload" not in ctl.run_failing(4, "train", "m", "t.csv")
    (ctl.directory / "t.csv").write_text(HALOES)
    assert "cosmoctl upload NAME t.csv" in ctl.run_failing(4, "train", "m", "t.csv")
    assert "cosmoctl login" in ctl.run_failing(3, "whoami", environment={"COSMOD_TOKEN": "old"})


def test_unreachable_server_exits_with_7(ctl):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert url in ctl.run_failing(7, "--url", url, "health")


def test_truncated_response_fails_and_creates_no_file(ctl):
    class TruncatingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\na,b\n1,2\n")

    with HTTPServer(("127.0.0.1", 0), TruncatingHandler) as server:
        threading.Thread(target=server.handle_request).start()
        ctl.run_failing(
            7, "--url", f"http://127.0.0.1:{server.server_port}", "rows", "h", "-o", "t"
        )
    assert not list(ctl.directory.iterdir())


def test_terminal_output_is_an_aligned_preview(ctl):
    assert ctl.run_on_terminal("rows", "h", "id", "name", "M200").splitlines()[-5:] == [
        "              id  name     M200",
        "9007199254740993  a b     1e+11",
        "               2  007     1e+12",
        "               3  x,y   2.5e+12",
        "               4  é&=?",
    ]
    ctl("upload", "long", stdin=b"a,b,c,d,e,f,g,h,i,j\n" + b"1,2,3,4,5,6,7,8,9,0\n" * 150)
    output = ctl.run_on_terminal("rows", "long", width=8)
    assert "a  d  e\n" + "1  4  5\n" * 20 + "\na  f  g\n" in output
    assert "(9 of 10 columns)\n(the first 20 rows" in output
    assert "is binary" in ctl.run_on_terminal("rows", "h", "--format", "fits", status=2)


def test_terminal_output_has_no_control_characters(ctl, api):
    control_text = "A\x1b]0;title\x07\x9b2J\x7f\rZ"
    api.upload("n", json.dumps([{control_text: control_text, "b": 1}]))
    api.post("/v1/tokens", json={"label": control_text})
    for status, *arguments in [
        (0, "rows", "n"),
        (0, "rows", "n", "--format", "csv"),
        (0, "rows", "n", "--json"),
        (0, "show", "catalogue", "n"),
        (0, "show", "catalogue", "n", "--json"),
        (0, "histogram", "n", control_text),
        (0, "tokens"),
        (0, "api", "GET", "/v1/tokens"),
        (2, "rows", "n", control_text + "x"),
    ]:
        output = ctl.run_on_terminal("--quiet", *arguments, status=status)
        assert "title" in output, arguments
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", output), arguments
    assert control_text in ctl("rows", "n"), "output to a pipe must be unchanged"


def test_login_saves_a_private_profile_for_one_server(ctl, api):
    url, token = api.daemon.url, ctl.directory / "token"
    token.write_text("wrong\n")
    profile = ctl.directory / "config" / "cosmod" / "client.json"
    ctl.run_failing(3, "login", url, "--token-file", token, environment=NO_ENVIRONMENT)
    assert not profile.exists()
    token.write_text(api.token + "\n")
    ctl("login", url, "--token-file", token, environment=NO_ENVIRONMENT)
    assert profile.stat().st_mode & 0o777 == 0o600
    assert ctl.run_json("whoami", environment=NO_ENVIRONMENT)["name"] == api.name

    as_admin = NO_ENVIRONMENT | {"COSMOD_TOKEN": api.daemon.admin.token}
    assert ctl.run_json("whoami", environment=as_admin)["name"] == "admin"
    other_server = NO_ENVIRONMENT | {"COSMOD_URL": url.replace("127.0.0.1", "localhost")}
    assert "no token for" in ctl.run_failing(3, "whoami", environment=other_server)
    ctl("logout")
    assert not profile.exists()


def test_http_proxy_is_not_used(ctl):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        ctl("whoami", environment={"http_proxy": address, "no_proxy": None, "NO_PROXY": None})


def test_unix_socket_authenticates_without_token(start_daemon, tmp_path_factory):
    directory = tmp_path_factory.mktemp("s")
    daemon = start_daemon("--socket", directory / "s")
    ctl = Cosmoctl(daemon.admin, directory)
    ctl("add-user", "me", "--uid", os.getuid())
    by_socket = {"COSMOD_URL": f"unix:{directory}/s", "COSMOD_TOKEN": None}
    assert ctl.run_json("whoami", environment=by_socket)["name"] == "me"


def test_tls_is_verified(tmp_path):
    require_programs("openssl")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    tls = ["--tls-certificate", tmp_path / "ca.pem", "--tls-key", tmp_path / "key.pem"]
    with Daemon(tmp_path / "data", *tls) as daemon:
        ctl = Cosmoctl(daemon.admin, tmp_path)
        assert "--ca-file" in ctl.run_failing(7, "whoami", environment={"no_proxy": "*"})
        assert "https://" in ctl.run_failing(
            7, "health", "--url", daemon.url.replace("https", "http")
        )
        ctl("login", "--ca-file", "ca.pem", environment={"no_proxy": "*"})
        assert ctl.run_json("whoami", environment=NO_ENVIRONMENT | {"no_proxy": "*"})["admin"]


def test_share_and_account_commands_control_access(ctl, api, daemon):
    admin = Cosmoctl(daemon.admin, ctl.directory)
    name = api.name + "-reader"
    reader_environment = {"COSMOD_TOKEN": admin("add-user", name, "--job-quota", 3).strip()}
    ctl.run_failing(4, "rows", f"{api.name}:h", environment=reader_environment)
    ctl("share", "catalogue", "h", name)
    assert ctl("readers", "catalogue", "h") == name + "\n"
    assert ctl("rows", f"{api.name}:h", environment=reader_environment) == ctl("rows", "h")
    ctl("share", "catalogue", "h", "")
    ctl.run_failing(4, "rows", f"{api.name}:h", environment=reader_environment)
    assert admin.run_json("change-user", name, "--job-quota", "null")["job_quota"] > 3
    reader = {"COSMOD_TOKEN": ctl("add-token", "--read-only").strip()}
    ctl.run_failing(3, "delete", "catalogue", "h", environment=reader)


@pytest.mark.slow
def test_list_fetches_all_pages(ctl, api):
    request = {"kind": "sql", "query": "SELECT 1 AS one", "catalogue": "one", "replace": True}
    for _ in range(101):
        api.post("/v1/jobs", json=request)
    assert len(ctl.run_json("jobs")["results"]) == 101
    assert len(ctl("jobs", "--limit", 7).splitlines()) == 1 + 7


def test_sigint_ends_wait_but_not_job(ctl, api):
    output = ctl.run_on_terminal(
        "sql", "never", ENDLESS_SQL, interrupt_at="running the query", status=130
    )
    job = re.search(r"job (\d+) is still running", output)[1]
    assert f"cosmoctl cancel {job}" in output
    assert api.get(f"/v1/jobs/{job}").json()["phase"] in ("QUEUED", "EXECUTING")
    ctl("cancel", job)
    assert "was cancelled" in ctl.run_failing(1, "wait", job)


def test_sigint_during_upload_stores_no_partial_table(ctl, api):
    upload = ctl.start("upload", "half", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    upload.stdin.write(b"a,b\n" + b"1,2\n" * 500_000)  # exceeds the pipe buffer
    upload.stdin.flush()
    upload.send_signal(signal.SIGINT)
    upload.communicate()
    assert upload.returncode == 130
    api.get("/v1/catalogues/half", expect=404)


def test_wait_continues_after_daemon_restart(start_daemon, tmp_path_factory):
    directory = tmp_path_factory.mktemp("s")
    daemon = start_daemon("--socket", directory / "s", "--log-level", "debug")
    ctl = Cosmoctl(daemon.admin, directory)
    job = ctl("sql", "never", ENDLESS_SQL, "--detach").strip()
    waiter = ctl.start("wait", job, "--url", f"unix:{directory}/s", stderr=subprocess.PIPE)
    wait_until(lambda: f"/v1/jobs/{job}" in daemon.read_log())
    daemon.kill()
    daemon.start()
    daemon.admin.post(f"/v1/jobs/{job}/cancel")
    assert b"was cancelled" in waiter.communicate()[1]


@pytest.mark.slow
def test_every_example_in_the_help_is_a_valid_command(ctl):
    for command in load_commands():
        output = ctl(command["name"], "--help")
        assert f"cosmoctl {command['name']}" in command["examples"]
        for example in command["examples"].splitlines():
            assert example in output
            arguments = shlex.split(re.split(r" > ", example.split("| ")[-1])[0])[1:]
            for word in arguments:  # files that the parser reads
                if word.endswith((".token", ".password", ".key", ".sql", ".json")):
                    (ctl.directory / word.lstrip("@")).write_text("{}")
            # The socket does not exist, so no request is sent.
            dry_run_options = ["--url", "unix:absent", "--curl"]
            process = ctl.start(*arguments, *dry_run_options, stdout=subprocess.DEVNULL)
            assert process.wait() in (0, 7), example


@pytest.mark.parametrize(
    ("line", "candidates"),
    [
        ("sho", ["show"]),
        ("show ch", ["chain"]),
        ("show catalogue ", ["h"]),
        ("--json rows ", ["h"]),
        ("rows h --form", ["--format"]),
        ("rows h --format f", ["fits"]),
        ("train --seed 1 new ", ["h"]),
        ("upload new ", []),
    ],
)
def test_bash_completion_lists_candidates(ctl, line, candidates):
    script = (
        f". {ROOT}/client/completion/cosmoctl; COMP_LINE=$1; COMP_POINT=${{#1}}; "
        f'_cosmoctl {COSMOCTL}; echo "${{COMPREPLY[@]}}"'
    )
    output = subprocess.check_output(
        ["bash", "-c", script, "bash", f"cosmoctl {line}"], env=ctl.environment, text=True
    )
    assert output.split() == candidates


def test_manual_page_has_every_command_and_no_groff_warning(ctl):
    require_programs("groff")
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n"],
        input=ctl("manual"),
        capture_output=True,
        text=True,
    )
    assert not page.stderr
    for command in load_commands():
        assert command["examples"].splitlines()[0] in page.stdout
