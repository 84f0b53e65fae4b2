"""Helpers for the tests of derived catalogues, and a mock archive server."""

from __future__ import annotations

import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd


def read_catalogue(api, name):
    """Returns catalogue `name` as a DataFrame, with nullable integers so that ids stay exact."""
    columns = api.get(f"/v1/catalogues/{name}").json()["columns"]
    types = {"integer": "Int64", "real": "float64", "text": "str"}
    text = api.get(f"/v1/catalogues/{name}/rows", params={"format": "csv"}).text
    return pd.read_csv(
        io.StringIO(text),
        dtype={column["name"]: types[column["type"]] for column in columns},
        skip_blank_lines=False,
    )


def get_problem(api, kind, status=400, **request):
    """Submits a job that must be rejected with `status`, and returns the problem document."""
    return api.post("/v1/jobs", json={"kind": kind, **request}, expect=status).json()


def get_error_detail(api, kind, status=400, **request):
    return get_problem(api, kind, status, **request)["detail"]


def run_failing_job(api, kind, **request):
    """Runs a job that must fail without storing a catalogue, and returns the job."""
    job = api.run(kind, phase="ERROR", catalogue="failed", **request)
    api.get("/v1/catalogues/failed", expect=404)
    return job


def get_job_error(api, kind, **request):
    return run_failing_job(api, kind, **request)["error"]


class MockRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        self.route, self.query = url.path, dict(parse_qsl(url.query))
        self.server.requests.append(self)
        self.close_connection = True
        with suppress(ConnectionError):  # the daemon disconnects when it reaches a limit
            self.server.handler(self)

    def send_head(self, status=200, **headers):
        self.send_response(status)
        for name, value in {"Connection": "close", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def send_body(self, body=b"", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_head(status, **{"Content_Length": len(body), **headers})
        self.wfile.write(body)

    def send_chunked_body(self, body, is_complete=True):
        self.send_head(Transfer_Encoding="chunked")
        self.wfile.write(b"%x\r\n%s\r\n" % (len(body), body) + b"0\r\n\r\n" * is_complete)

    def send_unframed_body(self, body):
        self.send_head()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class MockArchive(ThreadingHTTPServer):
    """A loopback HTTP server that passes each request to `handler` and records it in `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockRequestHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.serve(lambda request: request.send_body(status=404))
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def serve(self, handler):
        self.handler, self.requests = handler, []

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
