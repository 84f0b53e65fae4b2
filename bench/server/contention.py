"""One user's query latency, and the daemon's memory, while another user abuses every resource.

usage: PYTHONPATH=tests python bench/server/contention.py [SECONDS]
"""

import contextlib
import http.client
import multiprocessing
import os
import re
import resource
import selectors
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import numpy as np
from latency import COLUMNS, measure_latencies

from support.harness import Client, Daemon
from support.sockets import open_connection, read_response, start_request
from support.workload import make_chain_request

MEMORY_BYTES = 1 << 30
STORAGE_QUOTA = 400 << 20
TARGET_P99_MS = 10
TARGET_MEMORY_RATIO = 1.2
CHAIN_COUNT = 190  # leaves room in the quota of 200 for the other jobs
STREAM_COUNT = 900
IDLE_CONNECTION_COUNT = 1500
LARGE_ROW_COUNT = 4_000_000
WIDE_NAMES = [f"c{i}" for i in range(17)]
JOBS: list[dict[str, Any]] = [
    {"kind": "train", "catalogue": "large", "model": "large"},
    {"kind": "train", "catalogue": "text", "model": "text"},
    {"kind": "sql", "query": "SELECT * FROM large a, large b ORDER BY a.x + b.y", "catalogue": "j"},
    {
        "kind": "sql",
        "query": "SELECT length(printf('%.*c', 2000000000, x)) FROM large",
        "catalogue": "p",
    },
]


def upload_array(user: Client, name: str, values: Any, names: list[str]) -> None:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, values.view([(column, "f8") for column in names]).ravel())
        user.upload(name, Path(file.name))


def prepare_inputs(user: Client) -> None:
    generator = np.random.default_rng(1)
    upload_array(user, "large", generator.uniform(0, 100, (LARGE_ROW_COUNT, 3)), list("xyz"))
    upload_array(user, "small", generator.uniform(0, 100, (2000, 3)), list("xyz"))
    wide = generator.normal(size=(1000, 17)) + generator.normal(size=(1000, 1))
    upload_array(user, "wide", wide, WIDE_NAMES)
    user.upload("text", "x,note\n" + "".join(f"{i},{'n' * 2000}{i}\n" for i in range(20_000)))
    user.run("train", catalogue="wide", model="wide")


def start_jobs(user: Client) -> None:
    for i in range(CHAIN_COUNT):
        box = {"size": 100, "mesh": 64}
        user.post("/v1/chains", json=make_chain_request(f"c{i}", "small", samples=1000, box=box))
    for job in JOBS:
        user.post("/v1/jobs", json=job, expect=None)  # a refusal also keeps the budget


def list_abandoned_requests(user: Client, reader: Client) -> list[Callable[[], socket.socket]]:
    """Returns functions that each start a request whose client will not wait for all of it. The
    endless ones are last, so that the others get a worker.
    """
    ranges = {name: {"min": -1, "max": 1} for name in WIDE_NAMES[1:]}
    sweep = {"column": "c0", "points": 1000, "given": ranges}
    sample = {"n": 10**8, "targets": WIDE_NAMES[:10]}
    histogram = "GET /v1/catalogues/large/histogram?columns=x&of=z&stats=median"
    oversized = {"Content-Length": 8 * STORAGE_QUOTA}
    return [
        *[lambda: start_request(reader, "GET /v1/catalogues/large/rows?format=npy")] * 8,
        lambda: start_request(user, histogram),
        lambda: start_request(user, "PUT /v1/catalogues/oversized", b"", oversized),
        lambda: start_request(user, "PUT /v1/catalogues/u?replace=true", b"a\n" + b"1\n" * 10**7),
        *[lambda: start_request(user, "POST /v1/models/wide/sample?format=csv", sample)] * 4,
        *[lambda: start_request(user, "POST /v1/models/wide/sweep", sweep)] * 4,
    ]


def read_streams(selector: selectors.BaseSelector, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for key, _ in selector.select(0.1):
            with contextlib.suppress(BlockingIOError):
                if not os.read(key.fd, 1 << 20):
                    selector.unregister(key.fileobj)


def abuse(user: Client, started: Event, finished: Event) -> None:
    """Runs in its own process, so that the measuring client does not wait for its interpreter."""
    os.nice(19)  # it stands for a client on another machine
    user.session.close()
    token = user.post("/v1/tokens", json={"read_only": True}).json()["token"]
    reader = Client(user.daemon, user.name, token)
    selector = selectors.DefaultSelector()
    for _ in range(STREAM_COUNT):
        selector.register(start_request(user, "GET /v1/events"), selectors.EVENT_READ)
    idle_connections = [open_connection(user.daemon) for _ in range(IDLE_CONNECTION_COUNT)]
    statuses: Counter[int] = Counter()
    starters = list_abandoned_requests(user, reader)
    while not finished.is_set():
        with contextlib.ExitStack() as sockets:
            connections = []
            for start in starters:
                with contextlib.suppress(ConnectionError):
                    connections.append(sockets.enter_context(start()))
                started.set()
                read_streams(selector, 0.05)
            read_streams(selector, 3)
            for connection in connections:
                connection.settimeout(0.001)
                with contextlib.suppress(OSError, http.client.HTTPException):
                    statuses[read_response(connection).status] += 1
    print(f"{len(selector.get_map())} streams stayed open, beside {len(idle_connections)} silent")
    print(f"connections. Abandoned requests that were answered, by status: {dict(statuses)}\n")


def get_peak_resident_bytes(daemon: Daemon) -> int:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 30
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with (
        tempfile.TemporaryDirectory() as directory,
        Daemon(Path(directory) / "data", "--memory", MEMORY_BYTES) as daemon,
    ):
        user, abuser = daemon.create_user(), daemon.create_user(storage_quota=STORAGE_QUOTA)
        user.run("simulate", catalogue="u")
        user.run("train", catalogue="u", model="m", columns=COLUMNS)
        prepare_inputs(abuser)
        rows = {"Idle": measure_latencies(user, 500), "Abused": []}
        start_jobs(abuser)
        processes = multiprocessing.get_context("fork")
        started, finished = processes.Event(), processes.Event()
        process = processes.Process(target=abuse, args=(abuser, started, finished))
        process.start()
        while not started.is_set() and process.is_alive():
            rows["Abused"] += measure_latencies(user, 100)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            rows["Abused"] += measure_latencies(user, 100)
        finished.set()
        process.join()
        assert process.exitcode == 0
        memory_ratio = get_peak_resident_bytes(daemon) / MEMORY_BYTES
        daemon.kill()
    print("| Daemon | Median query, ms | 99th percentile, ms | Maximum, ms |\n|---|---|---|---|")
    for label, times in rows.items():
        p99 = statistics.quantiles(times, n=100)[98]
        print(f"| {label} | {statistics.median(times):.2f} | {p99:.2f} | {max(times):.1f} |")
    print(f"\nThe peak resident memory is {memory_ratio:.2f} times `memory`.")
    print(f"The targets are {TARGET_P99_MS} ms and {TARGET_MEMORY_RATIO} times.")
    raise SystemExit(p99 > TARGET_P99_MS or memory_ratio > TARGET_MEMORY_RATIO)


if __name__ == "__main__":
    main()
