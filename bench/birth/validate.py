"""Validates BIRTH, with default settings and a fitted bias, against the output of nbody.bench.

usage: make bench/birth/nbody.bench && bench/birth/nbody.bench SEED DIRECTORY
       PYTHONPATH=tests python bench/birth/validate.py DIRECTORY [CASE ...]

A calibrated posterior gives 1 for the slope of the truth on the mean, for the samples' power over
the true power, and for the error over the posterior sd. Seed 11 was not used to choose the priors.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import mocks
import numpy as np
from driver import Array, Client, fetch_array, run_chain, start_daemon
from scipy.ndimage import gaussian_filter

WAVENUMBERS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
KEPT_SAMPLE_COUNT = 10

CASES: dict[str, Callable[[Path], mocks.Mock]] = {
    "box": lambda directory: mocks.make_box(mocks.read_rows(directory / "haloes")),
    "box-by-mass": lambda directory: mocks.make_box(
        mocks.read_rows(directory / "haloes"), mass="count"
    ),
    "box-of-groups": lambda directory: mocks.make_box(mocks.read_rows(directory / "haloes", 25)),
    "box-of-clusters": lambda directory: mocks.make_box(mocks.read_rows(directory / "haloes", 60)),
    "box-of-collapsed-groups": lambda directory: mocks.make_box(
        mocks.repeat_as_groups(mocks.read_rows(directory / "haloes"))
    ),
    "light-cone": lambda directory: mocks.make_light_cone(mocks.read_rows(directory / "haloes")),
    "local": lambda directory: mocks.make_local_survey(mocks.read_rows(directory / "particles")),
}


def compute_cross_power(first: Array, second: Array, window: Array) -> Array:
    wavenumbers = 2 * np.pi * np.fft.fftfreq(mocks.MESH, mocks.BOX_SIZE / mocks.MESH)
    k = np.linalg.norm(
        np.meshgrid(wavenumbers, wavenumbers, wavenumbers[: mocks.MESH // 2 + 1]), axis=0
    )
    product = (np.fft.rfftn(first * window) * np.fft.rfftn(second * window).conj()).real
    return np.array([product[abs(k - centre) < wavenumbers[1]].mean() for centre in WAVENUMBERS])


def print_scores(api: Client, name: str, mock: mocks.Mock, truth: Array) -> None:
    api.upload("tracers", mock.catalogue.to_csv(index=False), replace="true")
    if mock.mask is not None:
        api.upload("mask", "\n".join(["completeness", *map(str, mock.mask)]), replace="true")
    status = run_chain(
        api,
        catalogue="tracers",
        tracers=mock.tracers,
        box={"size": mocks.BOX_SIZE, "mesh": mocks.MESH, "observer": mock.observer},
        cosmology=mocks.COSMOLOGY,
        samples=50,
        keep=KEPT_SAMPLE_COUNT,
    )
    mean = fetch_array(api, "fields/initial")
    samples = [fetch_array(api, f"samples/{i}/initial") for i in range(2 * KEPT_SAMPLE_COUNT)]
    mean_power, true_power, cross_power = (
        compute_cross_power(a, b, mock.window)
        for a, b in [(mean, mean), (truth, truth), (mean, truth)]
    )
    sample_power = np.mean(
        [compute_cross_power(sample, sample, mock.window) for sample in samples], axis=0
    )
    errors = [
        gaussian_filter(field - mean, 10 * mocks.MESH / mocks.BOX_SIZE, mode="wrap")[mock.window]
        for field in [truth, *samples]
    ]
    scores = (
        cross_power / np.sqrt(mean_power * true_power),
        cross_power / mean_power,
        sample_power / true_power,
    )
    cells = [" ".join(f"{value:.2f}" for value in row) for row in scores]
    error_over_sd = np.sqrt(np.mean(np.square(errors[0])) / np.mean(np.square(errors[1:])))
    labels = [name, str(len(mock.catalogue)), f"{status['fitted']['bias']:.2f}"]
    print("|", " | ".join([*labels, *cells, f"{error_over_sd:.2f}"]), "|", flush=True)


def main(directory: str, *names: str) -> None:
    truth = mocks.read_true_field(Path(directory))
    print(f"| Case | Tracers | Bias | r at k = {WAVENUMBERS} | Slope | Power | Error / sd |")
    with start_daemon() as api:
        for name in names or CASES:
            print_scores(api, name, CASES[name](Path(directory)), truth)


if __name__ == "__main__":
    main(*sys.argv[1:])
