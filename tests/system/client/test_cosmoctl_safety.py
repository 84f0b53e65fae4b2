"""cosmoctl and the manual reveal no secret, and destroy nothing that the user did not name."""

import fcntl
import os
import re
import socket
import struct
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.commandline import Cosmoctl
from support.harness import ROOT, wait_until
from support.tools import require_programs
from support.workload import GALAXIES, make_chain_request

SIOCGIFADDR = 0x8915


@pytest.fixture
def ctl(api, tmp_path):
    api.upload("h", "a\n1\n")
    return Cosmoctl(api, tmp_path)


def test_failed_download_leaves_link_target_unchanged(ctl):
    target, link = ctl.directory / "target.csv", ctl.directory / "link.csv"
    target.write_text("previous")
    link.symlink_to(target.name)
    ctl.run_failing(4, "rows", "absent", "-o", link)
    assert target.read_text() == "previous"
    ctl("rows", "h", "-o", link)
    assert link.is_symlink() and target.read_text() == "a\n1\n"
    assert sorted(ctl.directory.iterdir()) == [link, target]


def test_download_through_dangling_link_creates_target_only_on_success(ctl):
    target, link = ctl.directory / "target.csv", ctl.directory / "link.csv"
    link.symlink_to(target.name)
    ctl.run_failing(4, "rows", "absent", "-o", link)
    assert link.is_symlink() and not target.exists()
    ctl("rows", "h", "-o", link)
    assert link.is_symlink() and target.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["import", "t", "--user", "me", "--password-file", "secret"],
        ["import", "t", "--api-key-file", "secret"],
        ["import", "t", "--bearer-file", "secret"],
        ["import", "t", "--set", "password=hunter2"],
        ["api", "POST", "/v1/jobs", '{"kind": "import", "password": "hunter2"}'],
    ],
)
def test_curl_option_redacts_secrets(ctl, arguments):
    (ctl.directory / "secret").write_text("hunter2\n")
    output, errors = ctl.run(*arguments, "--curl")
    assert b"REDACTED" in output and b"hunter2" not in output + errors


def test_printed_curl_command_keeps_token_out_of_arguments(ctl):
    """A wrapper records the arguments of curl, which uploads its standard input."""
    require_programs("curl")
    script = 'curl() { echo "$@" > arguments; command curl "$@"; }; ' + ctl("upload", "t", "--curl")
    subprocess.run(
        script, shell=True, input=b"b\n2\n", env=ctl.environment, cwd=ctl.directory, check=True
    )
    assert ctl("rows", "t") == "b\n2\n"
    assert ctl.environment["COSMOD_TOKEN"] not in (ctl.directory / "arguments").read_text()


def test_manual_puts_no_token_in_arguments_or_readable_files():
    unsafe_example = re.compile(
        r"""-H ["']Authorization: Bearer \$|^cosmoctl add-(user|token) [^#\n]*>""", re.MULTILINE
    )
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    assert [page.name for page in pages if unsafe_example.search(page.read_text())] == []


def test_token_redirected_to_a_file_is_private(ctl):
    path = ctl.directory / "new.token"
    with path.open("w") as file:
        path.chmod(0o664)
        assert ctl.start("add-token", "--quiet", stdout=file).wait() == 0
    assert path.stat().st_mode & 0o777 == 0o600 and path.read_text().startswith("cosmod_")


def find_interface_address():
    """Returns an IPv4 address of this machine that is not a loopback address."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            try:
                reply = fcntl.ioctl(probe, SIOCGIFADDR, struct.pack("40s", os.fsencode(name)))
            except OSError:
                continue
            if reply[20] != 127:
                return socket.inet_ntoa(reply[20:24])
    pytest.skip("this machine has only loopback addresses")


def test_token_is_not_sent_unencrypted_to_another_host(ctl):
    received_headers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received_headers.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"name": "me"}')

    with HTTPServer((find_interface_address(), 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = "http://{}:{}".format(*server.server_address)
        assert "unencrypted" in ctl.run_failing(2, "login", url)
        assert received_headers == []
        ctl("login", url, "--allow-plain-http")
        ctl("whoami", environment={"COSMOD_URL": None, "COSMOD_TOKEN": None})
        server.shutdown()
    assert received_headers == ["Bearer " + ctl.environment["COSMOD_TOKEN"]] * 2


def test_terminal_output_has_no_bidirectional_controls(ctl, api):
    api.upload("text", "name\na\u202eb\u2066c\n")
    assert "a?b?c" in ctl.run_on_terminal("rows", "text")
    assert ctl("rows", "text") == "name\na\u202eb\u2066c\n"


def test_share_keeps_existing_readers(ctl, daemon):
    first, second = daemon.create_user().name, daemon.create_user().name

    def list_readers():
        return set(ctl("readers", "catalogue", "h").split())

    ctl("share", "catalogue", "h", first)
    ctl("share", "catalogue", "h", second)
    assert list_readers() == {first, second}
    ctl("unshare", "catalogue", "h", first)
    assert list_readers() == {second}
    ctl("share", "catalogue", "h", first, "--only")
    assert list_readers() == {first}


def test_wait_for_a_paused_chain_fails(ctl, api):
    api.upload("galaxies", GALAXIES)
    api.post("/v1/chains", json=make_chain_request("c", "galaxies", samples=100000))
    watcher = ctl.start("watch", "c", stderr=subprocess.PIPE)
    wait_until(lambda: api.get("/v1/chains/c").json().get("iteration"))
    ctl("pause", "c")
    assert b"cosmoctl resume" in watcher.communicate()[1] and watcher.returncode == 5


def test_failed_replacement_of_a_chain_is_an_error(ctl, api):
    api.upload("galaxies", GALAXIES)
    api.upload("empty", "x,y,z\n,1,1\n1,,1\n1,1,\n")
    options = ["--model", "lognormal", "--position", "x,y,z", "--size", 100, "--mesh", 8]
    ctl("chain", "c", "galaxies", *options, "--bias", 1, "--samples", 20)
    errors = ctl.run_failing(1, "chain", "c", "empty", *options, "--replace")
    assert "the previous chain is unchanged" in errors
    assert ctl.run_json("show", "chain", "c")["catalogue"] == "galaxies"


def test_version_and_idempotency_options_prevent_stale_writes(ctl):
    version = ctl.run_json("show", "catalogue", "h")["version"]
    for _ in range(2):
        ctl("append", "h", "--idempotency-key", "second", stdin=b"a\n2\n")
    ctl.run_failing(5, "delete", "catalogue", "h", "--if-version", version)
    assert ctl("rows", "h") == "a\n1\n2\n"
    assert ctl("rows", "h", "--at-version", version) == "a\n1\n"
    ctl(
        "delete",
        "catalogue",
        "h",
        "--if-version",
        ctl.run_json("show", "catalogue", "h")["version"],
    )
