"""Calls every route in the daemon's route table with every kind of unauthorized caller.

The expected status is derived from the method and the path, not from the route's declared
access level, so that a wrong declaration fails.
"""

import json
import re
import sqlite3
import subprocess
from types import SimpleNamespace

import pytest

from support.harness import COSMOD, Client, Daemon
from support.workload import GALAXIES, make_chain_request

ROUTES = [
    (r["method"], r["path"]) for r in json.loads(subprocess.check_output([COSMOD, "--routes"]))
]
PUBLIC_PATHS = re.compile(r"/|/healthz|/openapi.yaml|/dashboard/.*")
KINDS = ("catalogues", "models", "chains")


def parametrize_routes(condition):
    return pytest.mark.parametrize(("method", "path"), [r for r in ROUTES if condition(*r)])


def is_mutation(method, path):
    is_query = path.startswith("/v1/models/{name}/") or path == "/v1/chains/{name}/values"
    return method != "GET" and not (method == "POST" and is_query)


def is_administrative(method, path):
    return path.startswith("/v1/admin/") or (path.startswith("/v1/users") and method != "GET")


def dump_stored_state(daemon, tmp_path):
    (tmp_path / "backup.db").write_bytes(daemon.admin.get("/v1/admin/backup").content)
    database = sqlite3.connect(tmp_path / "backup.db")
    tables = ("users", "tokens", "resources", "readers", "jobs")
    state = [database.execute(f"SELECT * FROM {table}").fetchall() for table in tables]
    database.close()
    return state


@pytest.fixture(scope="module")
def seeded_server(tmp_path_factory):
    """Alice owns a `private` resource of each kind, and a `shared` one that Bob can read.
    Teardown asserts that the stored state is unchanged.
    """
    directory = tmp_path_factory.mktemp("access")
    with Daemon(directory / "data") as daemon:
        alice, bob, carol = (daemon.create_user(name) for name in ("alice", "bob", "carol"))
        for name in ("private", "shared"):
            alice.upload(name, GALAXIES)
            job = alice.run("train", catalogue=name, model=name)["id"]
            alice.post("/v1/chains", json=make_chain_request(name, name))
            alice.wait(f"/v1/chains/{name}")
        for kind in KINDS:
            alice.put(f"/v1/{kind}/shared/access", json={"readers": ["bob"]})
        tokens = [
            u.post("/v1/tokens", json={"read_only": True}).json() for u in (alice, daemon.admin)
        ]
        initial_state = dump_stored_state(daemon, directory)
        yield SimpleNamespace(
            daemon=daemon,
            alice=alice,
            bob=bob,
            carol=carol,
            read_only=[Client(daemon, "", token["token"]) for token in tokens],
            ids={"jobs": job, "tokens": tokens[0]["id"]},
        )
        assert dump_stored_state(daemon, directory) == initial_state


def call_route(seeded_server, client, method, path, name):
    """Calls one route on the resource `name`, or on Alice's job or token, and returns the
    response.
    """
    object_id = str(seeded_server.ids.get(path.split("/")[2], 1)) if "{id}" in path else ""
    path = path.replace("{name}", name).replace("{id}", object_id).replace("{user}", "alice")
    return client.request(method, re.sub(r"\{\w+\}", "0", path), expect=None, stream=True)


@parametrize_routes(lambda method, path: not PUBLIC_PATHS.fullmatch(path))
def test_unauthenticated_request_returns_401(seeded_server, method, path):
    for token in (None, "cosmod_" + "0" * 48, seeded_server.alice.token[:-1]):
        response = call_route(
            seeded_server, Client(seeded_server.daemon, "", token), method, path, "alice:shared"
        )
        assert response.status_code == 401


@parametrize_routes(lambda method, path: "{name}" in path)
def test_private_resource_is_indistinguishable_from_missing(seeded_server, method, path):
    for client, name in [
        (seeded_server.bob, "private"),
        (seeded_server.carol, "shared"),
        (seeded_server.daemon.admin, "private"),
    ]:
        private_response = call_route(seeded_server, client, method, path, "alice:" + name)
        missing_response = call_route(seeded_server, client, method, path, "alice:no-such-name")
        assert private_response.status_code == missing_response.status_code in (403, 404)
        assert private_response.text.replace(name, "no-such-name") == missing_response.text


@parametrize_routes(lambda method, path: "{id}" in path)
def test_jobs_and_tokens_are_hidden_from_other_users(seeded_server, method, path):
    assert call_route(seeded_server, seeded_server.bob, method, path, "").status_code in (403, 404)


@parametrize_routes(lambda method, path: "{name}" in path)
def test_reader_can_read_but_not_modify(seeded_server, method, path):
    response = call_route(seeded_server, seeded_server.bob, method, path, "alice:shared")
    if is_mutation(method, path):
        assert response.status_code == 403
    else:
        assert (
            response.status_code
            == call_route(seeded_server, seeded_server.alice, method, path, "shared").status_code
            < 500
        )


@parametrize_routes(lambda method, path: is_mutation(method, path) or path == "/v1/admin/backup")
def test_read_only_token_cannot_modify(seeded_server, method, path):
    for client in seeded_server.read_only:
        assert call_route(seeded_server, client, method, path, "private").status_code == 403


@parametrize_routes(lambda method, path: is_administrative(method, path) or "/task" in path)
def test_user_cannot_call_admin_or_task_routes(seeded_server, method, path):
    assert call_route(seeded_server, seeded_server.alice, method, path, "").status_code == 403


def test_lists_contain_only_readable_resources(seeded_server):
    for kind in KINDS:
        assert [
            item["name"] for item in seeded_server.bob.get(f"/v1/{kind}").json()["results"]
        ] == ["shared"]
        assert seeded_server.carol.get(f"/v1/{kind}").json()["count"] == 0
    assert seeded_server.bob.get("/v1/jobs").json()["count"] == 0
    assert seeded_server.bob.get("/v1/users").json()["results"][1] == {"name": "alice"}
    seeded_server.bob.get("/v1/tokens?user=alice", expect=403)
    seeded_server.bob.post("/v1/tokens", json={"user": "alice"}, expect=403)


@pytest.mark.parametrize(
    "job",
    [
        {"kind": "train", "catalogue": "alice:private", "model": "m"},
        {"kind": "mock", "model": "alice:private", "catalogue": "alice:shared", "output": "m"},
        {"kind": "evaluate", "model": "alice:shared", "catalogue": "alice:private"},
        {"kind": "sql", "query": 'SELECT * FROM "alice:private"', "catalogue": "m"},
        {"kind": "chain", **make_chain_request("m", "alice:private")},
    ],
    ids=lambda job: job["kind"],
)
def test_job_cannot_read_private_inputs(seeded_server, job):
    response = seeded_server.bob.post("/v1/jobs", json=job, expect=None)
    assert response.status_code in (400, 404) and "alice:private" in response.json()["detail"]


def test_sharing_and_tokens_can_be_revoked(api, daemon):
    other = daemon.create_user()
    api.upload("t", GALAXIES)
    for readers, status in [(["*"], 200), ([], 404), ([other.name], 200)]:
        api.put("/v1/catalogues/t/access", json={"readers": readers})
        other.get(f"/v1/catalogues/{api.name}:t", expect=status)
    events = other.get("/v1/events", stream=True).iter_lines(chunk_size=None)
    assert next(events)
    other.delete(f"/v1/tokens/{other.get('/v1/tokens').json()['results'][0]['id']}", expect=204)
    other.get("/v1/me", expect=401)
    assert not any(events)


def test_user_disabling_quota_and_deletion_rules(api, daemon):
    api.upload("t", GALAXIES)
    path = f"/v1/users/{api.name}"
    daemon.admin.delete(path, expect=409)
    daemon.admin.request("PATCH", path, json={"disabled": True})
    api.get("/v1/me", expect=403)
    daemon.admin.request("PATCH", path, json={"disabled": False, "storage_quota": 1})
    api.put("/v1/catalogues/u", data=GALAXIES, expect=413)
    api.delete("/v1/catalogues/t")
    daemon.admin.delete(path, expect=204)
    api.get("/v1/me", expect=401)
    daemon.admin.request("PATCH", "/v1/users/admin", json={"admin": False}, expect=409)
