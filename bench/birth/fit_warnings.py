"""Runs right and mistaken requests on N-body data, and prints the warnings of the tests of fit.

usage: fit_warnings.py DIRECTORY... [--only PATTERN] [--verbose]

Each DIRECTORY is an output of nbody.bench. The last lines are the fraction of the right runs that
have a warning, and that of the mistakes that are reported.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from driver import Client, start_daemon
from mocks import (
    BOX_SIZE,
    COSMOLOGY,
    Mock,
    make_box,
    make_light_cone,
    make_local_survey,
    read_rows,
)

Case = tuple[str, Mock, dict[str, Any]]
HALO_BIAS = 1.55


def change_tracers(mock: Mock, **changes: Any) -> Mock:
    return replace(mock, tracers=mock.tracers | changes)


def shift_rows(rows: Any, seed: int) -> Any:
    """Returns `rows` translated and with permuted axes, which gives another view of the box."""
    random = np.random.default_rng(seed)
    axes = np.roll(np.arange(3), seed)
    positions = (rows[:, axes] + random.uniform(0, BOX_SIZE, 3)) % BOX_SIZE
    return np.hstack([positions, rows[:, axes + 3], rows[:, 6:]])


def list_right_runs(haloes: Any, particles: Any) -> Iterator[Case]:
    for view in range(3):
        rows = shift_rows(haloes, view)
        yield f"box {view}", change_tracers(make_box(rows), bias=HALO_BIAS), {}
        yield f"light-cone {view}", make_light_cone(rows), {}
        yield f"local {view}", make_local_survey(shift_rows(particles, view)), {}
    box = make_box(haloes)
    real_space = replace(box, catalogue=box.catalogue.assign(z=haloes[:, 2]))
    yield "real space", change_tracers(real_space, line_of_sight="none"), {}
    yield "sparse", replace(box, catalogue=box.catalogue[::5]), {}
    yield "no mask", change_tracers(make_light_cone(haloes), mask=None), {}


def list_mistakes(haloes: Any) -> Iterator[Case]:
    random = np.random.default_rng(1)
    box = change_tracers(make_box(haloes), bias=HALO_BIAS)
    rows = box.catalogue
    wave = 1 + 0.15 * np.sin(2 * np.pi * rows.x / BOX_SIZE)
    centres = random.uniform(0, BOX_SIZE, (80, 1, 3))
    offsets = (rows[list("xyz")].to_numpy() - centres + BOX_SIZE / 2) % BOX_SIZE - BOX_SIZE / 2
    catalogues = {
        "wave": rows[random.random(len(rows)) < wave / 1.15],
        "duplicates": pd.concat([rows, rows[rows.x < BOX_SIZE / 4]]),
        "redshift errors": rows.assign(z=rows.z + random.normal(0, 24, len(rows))),
        "shuffled": rows.assign(x=random.permutation(rows.x), y=random.permutation(rows.y)),
        "holes": rows[np.linalg.norm(offsets, axis=2).min(0) > 30],
        "tunnels": rows[np.linalg.norm(offsets[:18, :, :2], axis=2).min(0) > 20],
    }
    for name, catalogue in catalogues.items():
        yield name, replace(box, catalogue=catalogue), {}
    changes: list[dict[str, Any]] = [
        {"bias": 2.2},
        {"bias": 1.0},
        {"line_of_sight": "none"},
        {"line_of_sight": "x"},
        {"redshift": None},
    ]
    for change in changes:
        yield str(change), change_tracers(box, **change), {}
    yield "sigma8", box, {"cosmology": COSMOLOGY | {"sigma8": 0.6}}
    yield "lognormal", change_tracers(box, bias=None), {"model": "lognormal"}


def run_case(api: Client, case: Case, is_verbose: bool) -> bool:
    """Returns whether the chain has a warning about its fit."""
    name, mock, changes = case
    api.upload("tracers", mock.catalogue.to_csv(index=False), replace="true")
    if mock.mask is not None:
        api.upload("mask", pd.DataFrame({"m": mock.mask}).to_csv(index=False), replace="true")
    request = {
        "name": "c",
        "catalogue": "tracers",
        "tracers": mock.tracers,
        "cosmology": COSMOLOGY,
        "box": {"size": BOX_SIZE, "mesh": 64, "observer": mock.observer},
        "samples": 1,
        "replicas": 1,
        "keep": 0,
    }
    api.post("/v1/chains", json=request | changes)
    status = api.get("/v1/chains/c?wait=300").json()
    api.delete("/v1/chains/c")
    codes = [warning["code"] for warning in status["warnings"]]
    codes = [code for code in codes if code != "not_converged"]
    print(f"{name:26}", *codes, status["error"] or "", flush=True)
    if is_verbose and "fit" in status:
        print("   ", *(f"{test['value']:.3g}({test['z']:.1f})" for test in status["fit"]["tests"]))
    return bool(codes or status["error"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    outcomes: dict[str, list[bool]] = {"right runs": [], "mistakes": []}
    with start_daemon() as api:
        for directory in options.directories:
            haloes, particles = (read_rows(directory / name) for name in ("haloes", "particles"))
            groups = list_right_runs(haloes, particles[::2]), list_mistakes(haloes)
            for results, cases in zip(outcomes.values(), groups, strict=True):
                selected = (case for case in cases if re.search(options.only, case[0]))
                results.extend(run_case(api, case, options.verbose) for case in selected)
    for name, results in outcomes.items():
        print(f"{name} with a warning: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
