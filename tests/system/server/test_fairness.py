"""No user can stall another, or lock themselves out; and work stops when nobody waits for it."""

import os
import re
import select
import socket
from contextlib import ExitStack
from pathlib import Path

import numpy
import pytest

from support.harness import Client, wait_until
from support.sockets import get_spool_bytes, open_connection, read_response, start_request
from support.workload import GALAXIES, make_chain_request, make_sequence_csv

SAMPLE = "POST /v1/models/m/sample?format=csv"
ENDLESS_CHAIN = make_chain_request("c", "galaxies", samples=100000, box={"size": 100, "mesh": 32})
MIB = 1 << 20


@pytest.fixture
def stack():
    """Closes the sockets that a test enters into it."""
    with ExitStack() as sockets:
        yield sockets


@pytest.fixture
def modeller(api):
    api.upload("galaxies", GALAXIES)
    api.run("train", catalogue="galaxies", model="m")
    return api


def get_usage(client):
    return client.get("/v1/me").json()["usage"]


def get_metric(client, name):
    return float(re.search(rf"^{name} (.*)$", client.get("/metrics").text, re.M)[1])


def get_thread_ticks(daemon):
    """Returns the CPU time of the event loops and that of the HTTP workers, at nice +2."""
    worker_niceness = min(os.getpriority(os.PRIO_PROCESS, daemon.process.pid) + 2, 19)
    ticks = numpy.zeros(2)
    for path in Path(f"/proc/{daemon.process.pid}/task").iterdir():
        fields = (path / "stat").read_text().split()
        is_counted = numpy.array(["MHD" in fields[1], int(fields[18]) == worker_niceness])
        ticks += is_counted * (int(fields[13]) + int(fields[14]))
    return ticks


@pytest.mark.parametrize("is_authenticated", [False, True])
def test_idle_connections_do_not_exclude_other_users(start_daemon, stack, is_authenticated):
    daemon = start_daemon("--max-connections", 8)
    holder, other = daemon.create_user(), daemon.create_user()
    kept = stack.enter_context(start_request(other, "GET /v1/me"))
    read_response(kept).read()
    for _ in range(20):
        if is_authenticated:
            read_response(stack.enter_context(start_request(holder, "GET /v1/me"))).read()
        else:
            stack.enter_context(open_connection(daemon))
    assert other.get("/v1/me").json()["name"] == other.name
    assert not select.select([kept], [], [], 0)[0], "the other user's connection was evicted"


def test_stalled_requests_leave_connections_to_other_users(start_daemon, stack):
    daemon = start_daemon("--max-connections", 8)
    holder, other = daemon.create_user(), daemon.create_user()
    headers = {"Content-Length": 1000, "Expect": "100-continue"}
    statuses = [
        stack.enter_context(start_request(holder, "PUT /v1/catalogues/t", b"", headers)).recv(12)
        for _ in range(12)
    ]
    assert statuses == [b"HTTP/1.1 100"] * 6 + [b"HTTP/1.1 429"] * 6
    other.upload("t", GALAXIES)


def test_event_streams_are_evaluated_off_the_event_loop(start_daemon, stack):
    daemon = start_daemon("--threads", 1, "--long-slots", 1)
    api = daemon.admin
    api.upload("galaxies", GALAXIES)
    for i in range(150):
        api.post("/v1/chains", json={**ENDLESS_CHAIN, "name": f"c{i}"})
    start_ticks = get_thread_ticks(daemon)
    streams = [stack.enter_context(start_request(api, "GET /v1/events")) for _ in range(200)]
    for stream in streams:
        assert read_response(stream).readline().count(b'"phase"') == 150
    loop_ticks, worker_ticks = get_thread_ticks(daemon) - start_ticks
    assert loop_ticks < worker_ticks


def test_light_requests_pass_heavy_ones_which_stop_on_hangup(modeller, daemon):
    job = modeller.post("/v1/chains", json=ENDLESS_CHAIN).json()["job"]
    with ExitStack() as sockets:
        heavy = [
            sockets.enter_context(start_request(modeller, SAMPLE, {"n": 10**8})) for _ in range(6)
        ]
        wait_until(lambda: get_spool_bytes(daemon) > 0)
        cancel = sockets.enter_context(start_request(modeller, f"POST /v1/jobs/{job}/cancel"))
        assert read_response(cancel).status == 202
        assert (
            len(modeller.post("/v1/models/m/sample?format=csv", json={"n": 9}).text.split()) == 10
        )
        assert not select.select(heavy, [], [], 0)[0]
    wait_until(lambda: get_usage(modeller)["requests"] == 1, timeout=30)
    wait_until(lambda: get_spool_bytes(daemon) == 0, timeout=30)


def test_interrupted_heavy_request_gets_its_complete_response(modeller):
    request = {"n": 150_000, "seed": 1}
    expected = modeller.post("/v1/models/m/sample?format=csv", json=request).content
    with ExitStack() as sockets:
        for _ in range(4):
            sockets.enter_context(start_request(modeller, SAMPLE, {"n": 10**8}))
        wait_until(lambda: get_usage(modeller)["requests"] == 5)
        fifth = start_request(modeller, SAMPLE, request)
        wait_until(
            lambda: get_usage(modeller)["requests"] == 6 or select.select([fifth], [], [], 0)[0]
        )
        modeller.post("/v1/models/m/sample", json={"n": 1})  # runs after the fifth has yielded
    with fifth:
        assert read_response(fifth).read() == expected


def test_sweep_stops_on_hangup(start_daemon):
    api = start_daemon().admin
    names = [f"c{i}" for i in range(17)]
    rows = [[(i * 37 % 101) + (i * (j + 3) ** 3 % 97) / 7 for j in range(17)] for i in range(100)]
    api.upload("wide", "\n".join(",".join(map(str, row)) for row in [names, *rows]))
    api.run("train", catalogue="wide", model="m", members=1)
    given = {name: {"min": 20, "max": 90} for name in names[1:]}
    request = {"column": "c0", "points": 1000, "given": given}
    with start_request(api, "POST /v1/models/m/sweep", request):
        start_seconds = get_metric(api, "process_cpu_seconds_total")
        wait_until(lambda: get_metric(api, "process_cpu_seconds_total") > start_seconds + 0.1)
    wait_until(lambda: get_metric(api, "cosmod_connections") == 1, timeout=30)
    assert 'sweep",status="2xx"' not in api.get("/metrics").text


def test_half_closed_client_gets_its_response(modeller):
    job = modeller.post("/v1/chains", json=ENDLESS_CHAIN).json()["job"]
    with start_request(modeller, f"GET /v1/jobs/{job}?wait=1.1") as connection:
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b"HTTP/1.1 200"
    modeller.post(f"/v1/jobs/{job}/cancel")
    with start_request(modeller, SAMPLE, {"n": 20_000}) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert len(read_response(connection).read().split()) == 20_001


def test_disabling_a_user_stops_their_work(modeller, daemon, stack):
    job = modeller.post("/v1/chains", json=ENDLESS_CHAIN).json()["job"]
    wait = stack.enter_context(start_request(modeller, f"GET /v1/jobs/{job}?wait=3600"))
    sample = stack.enter_context(start_request(modeller, SAMPLE, {"n": 10**8}))
    upload = stack.enter_context(
        start_request(modeller, "PUT /v1/catalogues/t", b"a\n", {"Content-Length": 1000})
    )
    wait_until(lambda: get_spool_bytes(daemon) > MIB)
    path = f"/v1/users/{modeller.name}"
    daemon.admin.request("PATCH", path, json={"disabled": True})
    assert read_response(wait).status == read_response(sample).status == 403
    assert upload.recv(1) == b""
    wait_until(lambda: get_spool_bytes(daemon) == 0)
    daemon.admin.request("PATCH", path, json={"disabled": False})
    modeller.wait(f"/v1/jobs/{job}", "ABORTED")


def test_unread_downloads_are_bounded_for_each_user(daemon, stack):
    owner, reader = daemon.create_user(), daemon.create_user(storage_quota=MIB)
    owner.upload("t", "text\n" + ("x" * 9999 + "\n") * 2000)  # above the limit of 16 MiB
    owner.put("/v1/catalogues/t/access", json={"readers": [reader.name]})
    token = reader.post("/v1/tokens", json={"read_only": True}).json()["token"]
    path = f"/v1/catalogues/{owner.name}:t/rows?format=csv"
    downloads = [
        read_response(stack.enter_context(start_request(Client(daemon, "", token), f"GET {path}")))
        for _ in range(4)
    ]
    assert [download.status for download in downloads] == [200, 429, 429, 429]
    assert get_spool_bytes(daemon) < 30 * MIB
    assert len(reader.get(path + "&limit=2").text.split()) == 3
    assert len(owner.get(path).content) == len(downloads[0].read())
    wait_until(lambda: reader.get(path, expect=None).ok)


def test_upload_past_the_quota_is_not_spooled(daemon, stack):
    user = daemon.create_user(storage_quota=MIB)
    headers = {"Content-Length": 200 * MIB, "Expect": "100-continue"}
    for path in ("/v1/catalogues/t", "/v1/uploads/u"):
        connection = stack.enter_context(start_request(user, f"PUT {path}", b"", headers))
        assert connection.recv(12) == b"HTTP/1.1 413"

    def generate_chunks():
        for _ in range(40):
            yield b"1\n" * (MIB // 2)
            assert get_spool_bytes(daemon) < 24 * MIB

    assert "quota" in user.put("/v1/catalogues/t", data=generate_chunks(), expect=413).text
    user.upload("t", make_sequence_csv(0, 1000))


def test_generated_table_is_bounded_by_the_quota(modeller, daemon):
    daemon.admin.request("PATCH", f"/v1/users/{modeller.name}", json={"storage_quota": MIB})
    modeller.post("/v1/models/m/sample?format=csv", json={"n": 2 * 10**6}, expect=413)
