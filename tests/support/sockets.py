"""Requests on raw sockets, for clients that stall, hang up or never read."""

from __future__ import annotations

import http.client
import json
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from support.harness import Client, Daemon


def open_connection(daemon: Daemon) -> socket.socket:
    return socket.create_connection(("127.0.0.1", urlsplit(daemon.url).port or 0), timeout=60)


def format_request_head(line: str, client: Client) -> str:
    return f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {client.token}\r\n"


def start_request(
    client: Client, line: str, body: Any = b"", headers: dict[str, Any] | None = None
) -> socket.socket:
    """Sends a request, such as "GET /v1/me", and returns its socket without reading. `body` is
    bytes or JSON. `headers` may state a greater Content-Length.
    """
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"Content-Length": len(content), **(headers or {})}
    head = format_request_head(line, client) + "".join(f"{k}: {v}\r\n" for k, v in fields.items())
    connection = open_connection(client.daemon)
    connection.sendall(head.encode() + b"\r\n" + content)
    return connection


def read_response(connection: socket.socket) -> http.client.HTTPResponse:
    """Reads the status line and the headers."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def get_spool_bytes(daemon: Daemon) -> int:
    """Returns the size of the files that requests have open, including deleted ones."""
    sizes = {}
    for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        try:
            if "cosmod-spool/request-" in str(link.readlink()):
                status = link.stat()
                sizes[status.st_ino] = status.st_size
        except FileNotFoundError:
            continue
    return sum(sizes.values())
