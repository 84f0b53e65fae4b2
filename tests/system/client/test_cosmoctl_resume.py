"""cosmoctl continues transfers through a proxy that breaks one connection."""

import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest

from support.commandline import Cosmoctl
from support.workload import make_sequence_csv

TABLE = make_sequence_csv(0, 150_000)
BREAK_SIZE = len(TABLE) // 2


class BreakingHandler(socketserver.BaseRequestHandler):
    """Relays bytes, and closes the first connection on which BREAK_SIZE bytes have passed."""

    def handle(self):
        proxy = self.server
        with socket.create_connection(proxy.upstream) as upstream, contextlib.suppress(OSError):
            peers = {self.request: upstream, upstream: self.request}
            while data := (source := select.select(list(peers), [], [])[0][0]).recv(16384):
                peers[source].sendall(data)
                proxy.byte_count += len(data)
                if proxy.byte_count >= BREAK_SIZE and not proxy.has_broken:
                    proxy.has_broken = True
                    proxy.on_break()
                    return


@pytest.fixture
def proxy(daemon):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), BreakingHandler) as server:
        server.upstream = ("127.0.0.1", urlsplit(daemon.url).port)
        server.byte_count, server.has_broken, server.on_break = 0, False, lambda: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    assert server.has_broken


@pytest.fixture
def ctl(api, proxy, tmp_path):
    client = Cosmoctl(api, tmp_path)
    client.environment["COSMOD_URL"] = f"http://127.0.0.1:{proxy.server_address[1]}"
    return client


def test_download_resumes(ctl, api, proxy):
    api.upload("t", TABLE)
    assert ctl("rows", "t") == TABLE
    assert proxy.byte_count < 1.2 * len(TABLE)


def test_download_of_a_replaced_catalogue_fails(ctl, api, proxy):
    api.upload("t", TABLE)
    proxy.on_break = lambda: api.upload("t", make_sequence_csv(1, 150_000), replace="true")
    assert "has changed" in ctl.run_failing(5, "rows", "t", "-o", "t.csv")
    assert not list(ctl.directory.iterdir())


def test_upload_resumes(ctl, api, proxy):
    (ctl.directory / "t.csv").write_text(TABLE)
    ctl("upload", "t", "t.csv", "--resumable")
    assert api.get("/v1/catalogues/t/rows?format=csv").text == TABLE
    assert proxy.byte_count < 1.4 * len(TABLE)
    assert ctl.run_json("uploads")["results"] == []
