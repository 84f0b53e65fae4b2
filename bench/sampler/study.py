"""Runs the job "study" on a synthetic catalogue, with the cell size and tracer density of
Hernández-Sánchez et al. (2019).

    study.py CELLS_PER_SIDE [REQUEST]

REQUEST is a JSON object of additional fields. Each row is one chain of 100 draws, so its values
are accurate to about 30%. Iterations, gradients and seconds are counted up to equilibrium.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from support.harness import Client, Daemon

SPACING = 4.88  # Mpc/h
DENSITY = 3.5e-4  # (h/Mpc)³
BIAS = 1.4
REDSHIFT = 0.5


def simulate_catalogue(api: Client, cells_per_side: int) -> dict[str, Any]:
    """Stores the catalogue, and returns the request fields that describe it."""
    box = {"size": cells_per_side * SPACING, "mesh": cells_per_side}
    population: dict[str, Any] = {
        "haloes": round(DENSITY * (cells_per_side * SPACING) ** 3),
        "bias": BIAS,
    }
    api.run(
        "simulate",
        catalogue="u",
        box=box,
        redshift=REDSHIFT,
        trees=False,
        field=False,
        **population,
    )
    tracers = {"position": ["x", "y", "z"], "redshift": REDSHIFT, "bias": BIAS}
    return {"catalogue": "u", "model": "lognormal", "box": box, "tracers": tracers}


def describe_sampler(row: dict[str, Any]) -> str:
    name = f"i = {row['i']}" if row["i"] else row["integrator"]
    step = row["step"] or f"tuned, {row['mean_step']:.2g}"
    return f"{name} | {row['mass']} | {step}"


def print_study(daemon: Daemon, cells_per_side: int, request: str = "{}") -> None:
    api = daemon.admin
    rows = api.run("study", **simulate_catalogue(api, cells_per_side), **json.loads(request))[
        "result"
    ]["rows"]
    print(
        "| Integrator | Mass | Step | Iterations | Gradients | Seconds | Acceptance "
        "| Correlation length | Gradients per sample: cells / bands |"
    )
    print("|---" * 9 + "|")
    for row in rows:
        prefix = "" if row["converged"] else "over "
        burn_in = f"{prefix}{row['iterations']} | {prefix}{row['gradients']} | {row['seconds']:.2g}"
        mixing = "| "
        if row["correlation_length"] and row["power_correlation_length"]:
            costs = f"{row['gradients_per_sample']:.0f} / {row['power_gradients_per_sample']:.0f}"
            mixing = f"{row['correlation_length']:.1f} | {costs}"
        print(f"| {describe_sampler(row)} | {burn_in} | {row['acceptance']:.0%} | {mixing} |")


def main(cells_per_side: str, *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        print_study(daemon, int(cells_per_side), *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
