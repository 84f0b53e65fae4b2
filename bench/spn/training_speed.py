"""Prints the time of training beside scikit-learn's Gaussian mixture and pygmmis.

usage: PYTHONPATH=tests python bench/spn/training_speed.py [ROW_COUNT]

cosmod and scikit-learn run on one thread, and pygmmis on its pool of processes. Each peer fits as
many components as cosmod's model has.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pygmmis
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from support.harness import Client, Daemon
from support.models import Model


def measure_seconds(fit: Callable[[], Any]) -> float:
    start = time.perf_counter()
    with threadpool_limits(1):
        fit()
    return time.perf_counter() - start


def print_row(task: str, model: Model, peer: str, peer_seconds: float) -> None:
    seconds, leaves = model.result["seconds"], model.result["leaves"]
    cells = f"{leaves} | {seconds:.2f} | {peer} | {peer_seconds:.2f} | {peer_seconds / seconds:.1f}"
    print(f"| {task} | {cells} |", flush=True)


def compare_with_scikit_learn(api: Client, row_count: int) -> None:
    random = np.random.default_rng(0)
    mass = random.exponential(0.5, (row_count, 1))
    logs = np.tanh(mass * np.arange(1, 9) / 4) + mass + random.normal(0, 0.1, (row_count, 8))
    model = Model.train_on_table(api, pd.DataFrame(10**logs).add_prefix("c"))
    peer = GaussianMixture(model.result["leaves"], random_state=0)
    print_row("Training, 8 columns", model, "scikit-learn", measure_seconds(lambda: peer.fit(logs)))


def compare_with_pygmmis(api: Client, row_count: int) -> None:
    """cosmod's time includes the choice of the components and 32 bootstrap fits."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, row_count)
    errors = random.uniform(0.1, 0.3, (row_count, 2))
    values = np.column_stack([x, 0.8 * x + random.normal(0, 0.25, row_count)])
    values += random.normal(0, errors)
    table = pd.DataFrame(np.hstack([values, errors]), columns=["x", "y", "x_err", "y_err"])
    settings = {name: {"error": f"{name}_err"} for name in "xy"}
    model = Model.train_on_table(api, table, column_settings=settings)
    peer = pygmmis.GMM(K=model.result["leaves"], D=2)
    covariances = errors[:, :, None] ** 2 * np.eye(2)
    options = {"covar": covariances, "rng": np.random.RandomState(0)}
    seconds = measure_seconds(lambda: pygmmis.fit(peer, values, **options))
    print_row("Deconvolution, 2 columns", model, "pygmmis", seconds)


def main() -> None:
    row_count = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
    print("| Task | Components | Seconds | Peer | Peer's seconds | Ratio |\n" + "|---" * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as directory,
        Daemon(Path(directory, "data"), "--threads", 1) as daemon,
    ):
        compare_with_scikit_learn(daemon.admin, row_count)
        compare_with_pygmmis(daemon.admin, row_count)


if __name__ == "__main__":
    main()
