"""Query latency on an idle daemon, and with every core busy on another user's chains.

usage: PYTHONPATH=tests python bench/server/latency.py
"""

import http.client
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from support.harness import Client, Daemon, wait_until

COLUMNS = ["GroupMass", "M200", "R200", "NumOfSubhalos", "StellarMass", "VelDisp"]
QUERY = {"given": {"M200": 1e12}, "targets": ["StellarMass"], "quantiles": [0.16, 0.5, 0.84]}


def measure_latencies(user: Client, count: int = 3000) -> list[float]:
    """Returns latencies in milliseconds. The pause between queries lets other threads take the
    cores. Each query has new evidence, so that none is answered from the cache.
    """
    connection = http.client.HTTPConnection(urlsplit(user.daemon.url).netloc)
    headers = {"Authorization": f"Bearer {user.token}"}
    times = []
    for _ in range(count):
        body = json.dumps(QUERY | {"given": {"M200": random.uniform(1e12, 2e12)}}).encode()
        start = time.perf_counter()
        connection.request("POST", "/v1/models/m/query", body, headers)
        response = connection.getresponse()
        response.read()
        times.append(1e3 * (time.perf_counter() - start))
        assert response.status == 200
        time.sleep(0.002)
    return times


def time_training(user: Client) -> float:
    start = time.perf_counter()
    user.run("train", catalogue="u", model="m", columns=COLUMNS, replace=True)
    return time.perf_counter() - start


def print_measurement(label: str, user: Client) -> float:
    training_seconds = time_training(user)
    percentiles = statistics.quantiles(measure_latencies(user), n=100)
    print(f"| {label} | {percentiles[49]:.2f} | {percentiles[98]:.2f} | {training_seconds:.2f} |")
    return percentiles[98]


def start_background_chains(user: Client) -> None:
    universe = user.run("simulate", catalogue="u")["result"]
    request = {"catalogue": "u", "model": "lognormal", "samples": 100000}
    request |= {"box": universe["box"], "tracers": {"position": ["x", "y", "z"], "bias": 1}}
    for name in "ab":
        user.post("/v1/chains", json={**request, "name": name, "replicas": os.cpu_count()})
    wait_until(lambda: all(user.get(f"/v1/chains/{n}").json().get("iteration") for n in "ab"))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        user = daemon.create_user()
        user.run("simulate", catalogue="u")
        print(
            "| Daemon | Median query, ms | 99th percentile, ms | Training, s |\n|---|---|---|---|"
        )
        idle_p99 = print_measurement("Idle", user)
        start_background_chains(daemon.create_user())
        busy_p99 = print_measurement("Every core on chains", user)
    target = max(5 * idle_p99, 10)
    print(f"The target for the busy 99th percentile is {target:.1f} ms")
    raise SystemExit(busy_p99 > target)


if __name__ == "__main__":
    main()
