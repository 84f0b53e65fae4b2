"""Runs the kills, power cuts and corruptions of faults.py. Then keeps 500 connections open under a
mixed load, and checks that resident memory does not grow.

usage: PYTHONPATH=tests python bench/server/soak.py [MINUTES]
"""

import http.client
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from faults import check_faults

from support.harness import Client, Daemon
from support.workload import GALAXIES, make_chain_request

CONNECTION_COUNT = 500
STREAM_COUNT = 20
QUERY = json.dumps({"given": {"mass": 1e12}, "targets": ["stars"], "quantiles": [0.5]})
REQUESTS = [  # method, path, body, status, weight
    ("POST", "/v1/models/m/query", QUERY, 200, 40),
    ("POST", "/v1/models/m/query", '{"targets": ["sars"]}', 400, 4),
    ("POST", "/v1/models/m/predict?targets=stars", GALAXIES, 200, 2),
    ("POST", "/v1/models/m/sample", '{"n": 100}', 200, 2),
    ("PUT", "/v1/catalogues/scratch?replace=true", GALAXIES, 201, 1),
    ("GET", "/v1/catalogues/galaxies/rows?mass__gt=1e13", None, 200, 4),
    ("GET", "/v1/catalogues/galaxies/histogram?columns=mass", None, 200, 4),
    ("GET", "/v1/chains", None, 200, 4),
    ("GET", "/v1/jobs?limit=5", None, 200, 4),
    ("GET", "/v1/models/absent", None, 404, 4),
    ("GET", "/metrics", None, 200, 1),
]


def get_resident_megabytes(daemon: Daemon) -> float:
    return int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def run_jobs(user: Client) -> None:
    user.run("train", catalogue="galaxies", model="m", replace=True)
    user.post("/v1/chains", json=make_chain_request("c", "galaxies", replace=True))
    user.wait("/v1/chains/c")


def send_request_round(user: Client, connections: list[http.client.HTTPConnection]) -> None:
    """Sends a request on every connection before reading any response. Reconnects 2% of the
    connections.
    """
    headers = {"Authorization": f"Bearer {user.token}"}
    selected_requests = random.choices(
        REQUESTS, [request[4] for request in REQUESTS], k=len(connections)
    )
    for connection, (method, path, body, _, _) in zip(connections, selected_requests, strict=True):
        if random.random() < 0.02:
            connection.close()
        connection.request(method, path, body, headers)
    for connection, request in zip(connections, selected_requests, strict=True):
        response = connection.getresponse()
        text = response.read()
        assert response.status == request[3], (request[1], text)


def run_soak_test(daemon: Daemon, minutes: float) -> list[float]:
    user = daemon.create_user()
    user.upload("galaxies", GALAXIES)
    address = urlsplit(daemon.url).netloc
    connections = [http.client.HTTPConnection(address) for _ in range(CONNECTION_COUNT)]
    memory_samples = []
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        streams = [user.get("/v1/events", stream=True) for _ in range(STREAM_COUNT)]
        run_jobs(user)
        for _ in range(3):
            send_request_round(user, connections)
            time.sleep(1.5)
        memory_samples.append(get_resident_megabytes(daemon))
        for stream in streams:
            stream.close()
    print(
        f"{3 * CONNECTION_COUNT * len(memory_samples)} requests and {2 * len(memory_samples)} jobs"
    )
    return memory_samples


def main(minutes: float = 20) -> None:
    check_faults()
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        memory_samples = run_soak_test(daemon, minutes)
    quarter = len(memory_samples) // 4
    medians = [statistics.median(memory_samples[i * quarter : (i + 1) * quarter]) for i in range(4)]
    print("Median resident MB by quarter:", *(f"{value:.1f}" for value in medians))
    raise SystemExit(medians[3] > 1.05 * medians[1])  # the first quarter is the warm-up


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
