"""Helpers for the BIRTH benchmarks: start a private daemon, run a chain, and fetch its results."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.harness import Client, Daemon

__all__ = ["Array", "Client", "fetch_array", "fetch_values", "run_chain", "start_daemon"]

Array = NDArray[Any]


@contextmanager
def start_daemon(*options: object) -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as directory,
        Daemon(Path(directory) / "data", *options) as daemon,
    ):
        yield daemon.admin


def run_chain(api: Client, **request: Any) -> Any:
    """Runs the chain "c" to completion and returns its status."""
    api.post("/v1/chains", json={"name": "c", "model": "birth", "replace": True, **request})
    return api.wait("/v1/chains/c")


def fetch_array(api: Client, path: str) -> Array:
    return np.asarray(np.load(io.BytesIO(api.get(f"/v1/chains/c/{path}").content)))


def fetch_values(api: Client, positions: pd.DataFrame, **query: str) -> pd.DataFrame:
    body = positions.to_csv(index=False)
    response = api.post("/v1/chains/c/values", data=body, params={"format": "csv", **query})
    return pd.read_csv(io.StringIO(response.text))
