"""Compares BIRTH with standard (Zel'dovich) reconstruction on the external N-body data.

usage: PYTHONPATH=tests python bench/birth/compare.py DATA

Prints a Markdown table. The data are a particle-mesh simulation of 256³ particles in 400 Mpc/h,
reconstructed on a 64³ mesh from 40 draws. Standard reconstruction uses its best smoothing at each
k, the true bias and the true radial selection, which BIRTH estimates. r is the correlation of the
posterior mean with the true initial field in the observed region. A calibrated posterior gives 1
for the slope of the truth on the mean, for the samples' power over the true power, and for the
error over the posterior sd after smoothing over 10 Mpc/h.
"""

from __future__ import annotations

import runpy
import sys
from pathlib import Path
from typing import Any

from driver import Array, Client, fetch_array, run_chain, start_daemon
from mocks import BOX_SIZE, COSMOLOGY, MESH, REDSHIFT

BOX = {"position": ["x", "y", "z_rsd"], "redshift": REDSHIFT, "line_of_sight": "z"}
SKY = {"sky": ["ra", "dec", "z"], "mask": "mask"}
KEPT_SAMPLE_COUNT = 5  # for each of the two replicas

# For each data set: its label, its observer, and the tracer options of each run.
CASES: dict[str, tuple[str, list[int] | None, dict[str, dict[str, Any]]]] = {
    "box": ("Box", None, {"bias fitted": BOX, "mass weights": {**BOX, "mass": "mass"}}),
    "survey": ("Light cone", [-900, 200, 200], {"bias fitted": SKY}),
    "local": ("Like 2MRS", [200, 200, 200], {"bias given": {**SKY, "bias": 1}}),
}


def format_values(values: Array, digit_count: int) -> str:
    return " ".join(f"{value:.{digit_count}f}" for value in values)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_case(api: Client, data_directory: Path, kind: str) -> None:
    label, observer, runs = CASES[kind]
    directory = data_directory / "nbody"
    scorer = runpy.run_path(str(data_directory.parent / "tools" / "score_field.py"))
    case = scorer["load"](directory, kind)
    file_name = "box_haloes.csv" if kind == "box" else f"{kind}.csv"
    api.upload("tracers", directory / file_name, replace="true")
    if kind != "box":
        api.upload("mask", directory / f"{kind}_mask.fits", replace="true")
    for index, (run_label, tracers) in enumerate(runs.items()):
        run_chain(
            api,
            catalogue="tracers",
            tracers=tracers,
            box={"size": BOX_SIZE, "mesh": MESH, "observer": observer},
            cosmology={**COSMOLOGY, "power_spectrum": "pk"},
            samples=20,
            keep=KEPT_SAMPLE_COUNT,
        )
        samples = [fetch_array(api, f"samples/{i}/initial") for i in range(2 * KEPT_SAMPLE_COUNT)]
        rows = case.score(fetch_array(api, "fields/initial"), samples)
        scores = {name: values for name, values, _ in rows}
        if index == 0:
            title = f"{label}, {len(case.tracers):,} tracers"
            print_row(title, "Standard", format_values(scores["r, standard"], 3), "", "", "")
        print_row(
            "",
            f"BIRTH, {run_label}",
            format_values(scores["r, mean"], 3),
            *(format_values(scores[name], 2) for name in ("slope", "power ratio", "error / sd")),
        )


def main(data_path: str) -> None:
    data_directory = Path(data_path).resolve()
    print_row("Case", "Method", "r at k = 0.05, 0.1, … 0.3 h/Mpc", "Slope", "Power", "Error / sd")
    print("|---|---|---|---|---|---|")
    with start_daemon() as api:
        api.upload("pk", data_directory / "nbody" / "linear_pk_z0.txt")
        for kind in CASES:
            print_case(api, data_directory, kind)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
