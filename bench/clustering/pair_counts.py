"""Compares the clustering job with Corrfunc: the pair counts, and the time on the same cores.

    python bench/clustering/pair_counts.py [POINT_COUNT]...

The job's time runs from submission to completion, so it includes reading the catalogue, the
jackknife errors and storing the result. Corrfunc starts from arrays in memory.
"""

import io
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from Corrfunc.theory import DD, DDrppi, DDsmu

from support.harness import Client, Daemon

THREAD_COUNT = len(os.sched_getaffinity(0))
DENSITY = 2e-3  # (h/Mpc)^3
EDGES = np.geomspace(0.2, 50, 21)
PI_MAX = 40
MU_BIN_COUNT = 20


def draw_points(count: int, size: float) -> np.ndarray:
    """Returns points in Gaussian clusters of four, with shape (3, count)."""
    random = np.random.default_rng(count)
    centres = random.uniform(0, size, (3, count // 4))
    return (
        centres[:, random.integers(0, count // 4, count)] + random.normal(0, 2, (3, count))
    ) % size


def measure_best_time(function: Callable[[], Any], repeat_count: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def compare_statistics(api: Client, point_count: int) -> None:
    size = round((point_count / DENSITY) ** (1 / 3))
    points = draw_points(point_count, size)
    body = io.BytesIO()
    np.save(body, np.rec.fromarrays(list(points), dtype=[(name, float) for name in "xyz"]))
    api.upload("points", body.getvalue(), replace="true")
    box = {"boxsize": size, "periodic": True}
    cases: list[tuple[dict[str, Any], Callable[[], np.ndarray]]] = [
        ({"statistic": "xi"}, lambda: DD(1, THREAD_COUNT, EDGES, *points, **box)["npairs"]),
        (
            {"statistic": "wp", "pi_max": PI_MAX},
            lambda: (
                DDrppi(1, THREAD_COUNT, PI_MAX, EDGES, *points, **box)["npairs"]
                .reshape(-1, PI_MAX)
                .sum(axis=1)
            ),
        ),
        (
            {"statistic": "xi_s_mu", "mu_bins": MU_BIN_COUNT},
            lambda: (
                DDsmu(1, THREAD_COUNT, EDGES, 1, MU_BIN_COUNT, *points, **box)["npairs"]
                .reshape(-1, MU_BIN_COUNT)
                .T.ravel()
            ),
        ),
    ]
    repeat_count = 5 if point_count < 10**6 else 1
    request = {"catalogue": "points", "output": "result", "replace": True, "size": size}
    request |= {"position": ["x", "y", "z"], "edges": list(EDGES)}
    for options, run_peer in cases:
        seconds, _ = measure_best_time(
            partial(api.run, "clustering", **request, **options), repeat_count
        )
        peer_seconds, expected = measure_best_time(run_peer, repeat_count)
        rows = api.get("/v1/catalogues/result/rows?limit=1000").json()["results"]
        counts = 2 * np.array([row["pairs"] for row in rows])  # Corrfunc counts both orders
        print(
            f"| {options['statistic']} | {point_count:,} | {seconds:.3g} s | {peer_seconds:.3g} s "
            f"| {peer_seconds / seconds:.1f}× | {(counts != expected).sum()} of {len(counts)} |",
            flush=True,
        )


def main() -> None:
    print("| Statistic | Points | cosmod | Corrfunc | Ratio | Bins that differ |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        for point_count in map(int, sys.argv[1:] or ["50000", "5000000"]):
            compare_statistics(daemon.admin, point_count)


if __name__ == "__main__":
    main()
