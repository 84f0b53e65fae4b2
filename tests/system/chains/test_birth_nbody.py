"""BIRTH against the external N-body data, scored by the script that accompanies it."""

import runpy

import numpy as np
import pytest

from support.birth import COSMOLOGY, fetch_field, fetch_table, run_birth, wrap_offsets

pytestmark = pytest.mark.slow

BOX = {"position": ["x", "y", "z_rsd"], "redshift": 0.4067, "line_of_sight": "z"}
SKY = {"sky": ["ra", "dec", "z"], "mask": "mask"}
OBSERVERS = {"box": None, "survey": [-900, 200, 200], "local": [200, 200, 200]}


def score_reconstruction(api, data, kind, tracers):
    """Runs a short chain with default settings, and returns {score name: (values, passed)}."""
    directory = data / "nbody"
    api.upload("pk", directory / "linear_pk_z0.txt")
    api.upload("tracers", directory / ("box_haloes.csv" if kind == "box" else f"{kind}.csv"))
    if kind != "box":
        api.upload("mask", directory / f"{kind}_mask.fits")
    run_birth(
        api,
        catalogue="tracers",
        tracers=tracers,
        box={"size": 400, "mesh": 64, "observer": OBSERVERS[kind]},
        cosmology={**COSMOLOGY, "power_spectrum": "pk"},
        samples=20,
        keep=5,
    )
    case = runpy.run_path(str(data.parent / "tools" / "score_field.py"))["load"](directory, kind)
    samples = [fetch_field(api, f"c/samples/{i}/initial") for i in range(10)]
    rows = case.score(fetch_field(api, "c/fields/initial"), samples)
    return {name: (np.round(values, 3), passed) for name, values, passed in rows}


@pytest.mark.parametrize(
    ("kind", "tracers"),
    [
        ("box", BOX),
        ("survey", {**SKY, "bias": 1.41}),
        ("survey", SKY),
        ("local", {**SKY, "bias": 1}),
    ],
    ids=["box, bias estimated", "light-cone", "light-cone, bias estimated", "local"],
)
def test_reconstruction_meets_accuracy_targets(api, data, kind, tracers):
    rows = score_reconstruction(api, data, kind, tracers)
    assert all(passed for _, passed in rows.values()), rows


def test_mass_weights_increase_correlation(api, data):
    rows = score_reconstruction(api, data, "box", {**BOX, "mass": "mass"})
    assert rows["r, mean"][0][2] >= 0.94


def test_box_recovers_density_velocities_and_positions(api, data):
    rows = score_reconstruction(api, data, "box", {**BOX, "bias": 1.41})
    assert all(passed for _, passed in rows.values()), rows

    api.upload("truth", data / "nbody" / "true_final.npy")
    power = fetch_table(api, "chains/c/power", field="final", truth="truth")
    large_scales = power[power.k.between(0.04, 0.16)]
    assert large_scales.mean_correlation.min() > 0.88
    # The true field has a top-hat window of one cell, and cloud-in-cell applies a second one.
    window = np.exp(-((large_scales.k * 400 / 64) ** 2) / 12)
    assert (large_scales.sample_power / window / large_scales.true_power).between(0.8, 1.15).all()

    haloes = fetch_table(api, "catalogues/tracers/rows")
    positions = fetch_table(api, "chains/c/tracers")
    error = wrap_offsets(positions.real_z - haloes.z, 400)
    shift = wrap_offsets(haloes.z_rsd - haloes.z, 400)
    assert np.polyfit(positions.z - positions.real_z, shift, 1)[0] == pytest.approx(1, abs=0.1)
    assert error.std() < 0.75 * shift.std()
    assert error.std() / np.sqrt(np.mean(positions.real_z_sd**2)) == pytest.approx(1, abs=0.15)

    velocity = fetch_table(api, "chains/c/values", haloes, fields="velocity_x")["velocity_x.mean"]
    assert np.corrcoef(velocity, haloes.vx)[0, 1] > 0.8
    assert np.polyfit(velocity, haloes.vx, 1)[0] == pytest.approx(1, abs=0.15)


def test_dense_tracers_give_unit_slope_and_true_evolved_power(api, data):
    api.upload("pk", data / "nbody" / "linear_pk_z0.txt")
    api.upload("tracers", data / "dense" / "galaxies.csv")
    api.upload("initial", data / "dense" / "true_initial_z0.npy")
    api.upload("final", data / "dense" / "true_final.npy")
    run_birth(
        api,
        catalogue="tracers",
        tracers={**BOX, "redshift": 0},
        box={"size": 200, "mesh": 64},
        cosmology={**COSMOLOGY, "power_spectrum": "pk"},
        samples=30,
        keep=3,
    )
    initial = fetch_table(api, "chains/c/power", truth="initial")
    slopes = initial.slope[initial.k.between(0.08, 0.62)]
    assert slopes.between(0.85, 1.15).all(), slopes.tolist()
    final = fetch_table(api, "chains/c/power", field="final", truth="final")
    final = final[final.k.between(0.08, 0.52)]
    window = np.exp(-((final.k * 200 / 64) ** 2) / 6)  # of cloud-in-cell
    ratios = final.sample_power / window / final.true_power
    # A bin has few modes in this box, so they are averaged in two ranges.
    means = ratios.groupby(final.k > 0.3).mean()
    assert means.between(0.75, 1.25).all(), means.tolist()
