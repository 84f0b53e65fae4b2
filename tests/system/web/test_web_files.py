"""How the daemon serves the dashboard's files."""

import re
from urllib.parse import urljoin

import pytest

from support.harness import ROOT, Client

SOURCES = ROOT / "daemon" / "web"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@pytest.fixture
def anonymous_client(daemon):
    return Client(daemon, "anonymous", None)


def test_every_file_is_reachable_and_served_unchanged(anonymous_client):
    page = anonymous_client.get("/")
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    pending_paths = {f"/{path}" for path in re.findall(r'(?:src|href)="([^"]+)"', page.text)}
    pending_paths.remove("/dashboard/library/chart.js")
    visited = set()
    while pending_paths:
        path = pending_paths.pop()
        source = SOURCES / path.removeprefix("/dashboard/")
        visited.add(source)
        response = anonymous_client.get(path)
        assert response.content == source.read_bytes()
        assert response.headers["Content-Type"].startswith(MEDIA_TYPES[source.suffix])
        imports = {urljoin(path, name) for name in re.findall(r"from '([^']+)';", response.text)}
        pending_paths |= {
            p for p in imports if SOURCES / p.removeprefix("/dashboard/") not in visited
        }
    assert visited == {path for suffix in MEDIA_TYPES for path in SOURCES.glob(f"*/*{suffix}")}


def test_content_security_policy_allows_only_same_origin(anonymous_client):
    header = anonymous_client.get("/").headers["Content-Security-Policy"]
    policy = dict(directive.split(" ", 1) for directive in header.split("; "))
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}


def test_matching_etag_returns_304(anonymous_client):
    path = "/dashboard/core/main.js"
    first = anonymous_client.get(path)
    tag = first.headers["ETag"]
    assert first.headers["Cache-Control"] == "no-cache"
    for header in (tag, f'"other", W/{tag}'):
        cached = anonymous_client.get(path, headers={"If-None-Match": header}, expect=304)
        assert (cached.content, cached.headers["ETag"]) == (b"", tag)
    other = anonymous_client.get("/").headers["ETag"]
    assert anonymous_client.get(path, headers={"If-None-Match": other}).content == first.content


@pytest.mark.parametrize("path", ["core/absent.js", "core/", "%2E%2E/module.c", "core/main.js/x"])
def test_unknown_file_returns_404(anonymous_client, path):
    anonymous_client.get(f"/dashboard/{path}", expect=404)
