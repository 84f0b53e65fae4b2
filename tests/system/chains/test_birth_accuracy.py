"""BIRTH against an N-body simulation that the tests run themselves.

The volume is small, so each statistic is averaged over one wide bin of wavenumbers.
"""

from types import SimpleNamespace

import healpy
import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.ndimage import gaussian_filter

from support import nbody
from support.birth import fetch_field, fetch_table, run_birth, wrap_offsets
from support.nbody import BOX_SIZE

pytestmark = pytest.mark.slow

MESH, PARTICLES_PER_AXIS, NSIDE = 32, 96, 64
HALO_SCALE_FACTOR = 0.7
BOX_TRACERS = {
    "position": ["x", "y", "z_rsd"],
    "redshift": 1 / HALO_SCALE_FACTOR - 1,
    "line_of_sight": "z",
}


@pytest.fixture(scope="module")
def simulation(daemon):
    """The true initial field, haloes at a = 0.7 and particles at a = 1. `shifts` are v / aH."""
    api = daemon.create_user()
    box = {"size": BOX_SIZE, "mesh": PARTICLES_PER_AXIS}
    api.run("simulate", catalogue="u", haloes=100, box=box, trees=False, seed=1)
    initial = fetch_table(api, "catalogues/u_field/rows").initial.to_numpy("f4")
    initial = initial.reshape((PARTICLES_PER_AXIS,) * 3)
    scale_factors = [*np.linspace(0.1, HALO_SCALE_FACTOR, 9), 0.85, 1]
    *_, halo_snapshot, _, (positions, velocities) = nbody.evolve_particles(initial, scale_factors)
    halo_positions, halo_velocities, masses = nbody.find_haloes(*halo_snapshot)
    return SimpleNamespace(
        truth=nbody.truncate_field(initial, MESH),
        halo_positions=halo_positions,
        halo_shifts=halo_velocities * nbody.compute_growth_speed(HALO_SCALE_FACTOR),
        halo_masses=masses,
        particle_positions=positions,
        particle_shifts=velocities * nbody.compute_growth_speed(1),
    )


def compute_cross_power(first, second, window=1):
    k = np.sqrt(sum(component**2 for component in nbody.make_wave_vectors(MESH)))
    product = np.fft.rfftn(first * window) * np.fft.rfftn(second * window).conj()
    return product.real[(k > 0.08) & (k < 0.22)].mean()


def compute_correlation(first, second, window=1):
    powers = [compute_cross_power(field, field, window) for field in (first, second)]
    return compute_cross_power(first, second, window) / np.sqrt(np.prod(powers))


def run_reconstruction(api, catalogue, tracers, observer=None):
    """Returns the chain's status, the posterior mean of the initial field, and ten samples."""
    api.upload("tracers", catalogue.to_csv(index=False), replace="true")
    status = run_birth(
        api,
        catalogue="tracers",
        tracers=tracers,
        box={"size": BOX_SIZE, "mesh": MESH, "observer": observer},
        samples=30,
        keep=5,
        replace=True,
    )
    samples = [fetch_field(api, f"c/samples/{i}/initial") for i in range(10)]
    return status, fetch_field(api, "c/fields/initial"), samples


def assert_posterior_is_calibrated(truth, mean, samples, window):
    slope = compute_cross_power(mean, truth, window) / compute_cross_power(mean, mean, window)
    assert slope == pytest.approx(1, abs=0.15)
    sample_power = np.mean([compute_cross_power(sample, sample, window) for sample in samples])
    assert sample_power / compute_cross_power(truth, truth, window) == pytest.approx(1, abs=0.15)
    errors = [
        gaussian_filter(field - mean, 10 * MESH / BOX_SIZE, mode="wrap")[window]
        for field in [truth, *samples]
    ]
    assert 0.8 < np.sqrt(np.mean(np.square(errors[0])) / np.mean(np.square(errors[1:]))) < 1.25


def make_box_catalogue(simulation):
    haloes = pd.DataFrame(simulation.halo_positions, columns=list("xyz"))
    z_rsd = (haloes.z + simulation.halo_shifts[:, 2]) % BOX_SIZE
    return haloes.assign(z_rsd=z_rsd, mass=simulation.halo_masses)


def test_box_is_calibrated_and_matches_standard_reconstruction(api, simulation):
    haloes, truth = make_box_catalogue(simulation), simulation.truth
    status, mean, samples = run_reconstruction(api, haloes, BOX_TRACERS)
    assert_posterior_is_calibrated(truth, mean, samples, np.ones(truth.shape, bool))
    growth = nbody.compute_growth_factor(HALO_SCALE_FACTOR)
    growth_rate = nbody.compute_growth_speed(HALO_SCALE_FACTOR) / growth
    observed = haloes[["x", "y", "z_rsd"]].to_numpy()
    standard_fields = [
        nbody.run_standard_reconstruction(
            observed, MESH, status["fitted"]["bias"], growth_rate, radius
        )
        for radius in (5, 7.5, 10, 15)
    ]
    best_standard = max(compute_correlation(field, truth) for field in standard_fields)
    assert compute_correlation(mean, truth) > best_standard - 0.01 > 0.8

    _, weighted_mean, _ = run_reconstruction(api, haloes, {**BOX_TRACERS, "mass": "mass"})
    assert compute_correlation(weighted_mean, truth) > compute_correlation(mean, truth) + 0.01


def test_box_recovers_positions_and_velocities(api, simulation):
    haloes = make_box_catalogue(simulation)
    run_reconstruction(api, haloes, BOX_TRACERS)
    positions = fetch_table(api, "chains/c/tracers")
    error = wrap_offsets(positions.real_z - haloes.z, BOX_SIZE)
    assert error.std() < 0.85 * simulation.halo_shifts[:, 2].std()

    velocity = fetch_table(api, "chains/c/values", haloes, fields="velocity_x")["velocity_x.mean"]
    conformal_hubble = 100 * HALO_SCALE_FACTOR * nbody.compute_expansion_rate(HALO_SCALE_FACTOR)
    true_velocity = conformal_hubble * simulation.halo_shifts[:, 0]
    assert np.corrcoef(velocity, true_velocity)[0, 1] > 0.7
    assert np.polyfit(velocity, true_velocity, 1)[0] == pytest.approx(1, abs=0.15)


def test_errors_of_objects_follow_the_density(api, simulation):
    haloes = make_box_catalogue(simulation)
    run_reconstruction(api, haloes, BOX_TRACERS)
    positions = fetch_table(api, "chains/c/tracers")
    values = fetch_table(
        api, "chains/c/values", haloes, fields="final,velocity_x", position="x,y,z"
    )
    conformal_hubble = 100 * HALO_SCALE_FACTOR * nbody.compute_expansion_rate(HALO_SCALE_FACTOR)
    velocity_error = values["velocity_x.mean"] - conformal_hubble * simulation.halo_shifts[:, 0]
    position_error = wrap_offsets(positions.real_z - haloes.z, BOX_SIZE)
    rank = values["final.mean"].rank(pct=True)
    ratios = [
        np.sqrt(np.mean(error[rows] ** 2) / np.mean(sd[rows] ** 2))
        for error, sd in [
            (velocity_error, values["velocity_x.sd"]),
            (position_error, positions.real_z_sd),
        ]
        for rows in (rank < 0.2, rank > 0.8, rank > 0)
    ]
    assert all(0.8 < ratio < 1.25 for ratio in ratios), ratios

    # Rows in redshift space have larger errors along the line of sight, and the sd grows with them.
    true_velocity = conformal_hubble * simulation.halo_shifts[:, 2]
    rms_errors, rms_sds = [], []
    for query in ({"position": "x,y,z"}, {}):
        values = fetch_table(
            api, "chains/c/values", haloes, fields="velocity_radial,velocity_z", **query
        )
        assert np.allclose(values["velocity_radial.sd"], values["velocity_z.sd"])
        rms_errors.append(np.sqrt(np.mean((values["velocity_radial.mean"] - true_velocity) ** 2)))
        rms_sds.append(np.sqrt(np.mean(values["velocity_radial.sd"] ** 2)))
    assert rms_errors[1] > 1.2 * rms_errors[0]
    assert rms_sds[1] / rms_sds[0] == pytest.approx(rms_errors[1] / rms_errors[0], rel=0.1)


@pytest.mark.parametrize("kind", ["groups", "masses"])
def test_heavy_tracers_leave_the_field_gaussian(api, simulation, kind):
    haloes, tracers = make_box_catalogue(simulation), {**BOX_TRACERS, "mass": "mass"}
    if kind == "groups":
        member_counts = 1 + np.random.default_rng(1).poisson(haloes.mass / 50)
        haloes, tracers = haloes.loc[haloes.index.repeat(member_counts)], BOX_TRACERS
    status, mean, samples = run_reconstruction(api, haloes, tracers)
    assert status["converged"]
    assert mean.max() < 6 * simulation.truth.std()
    # A Gaussian field peaks near 4.5 sd. The richest cluster reaches about 6 with mass weights.
    assert max(abs(sample).max() / sample.std() for sample in samples) < 7


@pytest.mark.parametrize("box_size", [250, 400])
def test_mean_density_of_survey_is_independent_of_padding(api, simulation, box_size):
    radius, mesh = 186, box_size // 25 * 2
    offsets, shifts = simulation.particle_positions[::20], simulation.particle_shifts[::20]
    distance = np.linalg.norm(offsets, axis=1)
    observed_distance = distance + (shifts * offsets).sum(1) / distance
    ra, dec = get_pixel_coordinates()
    mask = 1.0 * (ra > 0) * (ra < 90) * (dec > 0)
    api.upload("mask", pd.DataFrame({"completeness": mask}).to_csv(index=False))
    catalogue = make_sky_catalogue(offsets, observed_distance)[observed_distance < radius]
    api.upload("octant", catalogue.to_csv(index=False))
    corner = (box_size - BOX_SIZE) / 2
    box = {"size": box_size, "mesh": mesh, "observer": [corner] * 3}
    tracers = {"sky": ["ra", "dec", "z"], "mask": "mask"}
    run_birth(api, catalogue="octant", tracers=tracers, box=box, samples=15, keep=0)
    centres = (np.indices((mesh,) * 3) + 0.5) * box_size / mesh - corner
    is_inside = (centres.min(0) > 0) & (np.linalg.norm(centres, axis=0) < radius)
    assert fetch_field(api, "c/fields/final")[is_inside].mean() == pytest.approx(0, abs=0.05)


def make_sky_catalogue(offsets, observed_distance):
    ra, dec = healpy.vec2ang(offsets, lonlat=True)
    redshifts = np.linspace(0, 0.6, 2000)
    distances = FlatLambdaCDM(100, nbody.OMEGA_M).comoving_distance(redshifts).value
    return pd.DataFrame(
        {"ra": ra, "dec": dec, "z": np.interp(observed_distance, distances, redshifts)}
    )


def assert_survey_is_calibrated(api, truth, positions, shifts, observer, mask, selection):
    """`selection(true_distance, observed_distance)` is a tracer's detection probability."""
    offsets = positions - observer
    distance = np.linalg.norm(offsets, axis=1)
    observed_distance = distance + (shifts * offsets).sum(1) / distance
    probability = mask[healpy.vec2pix(NSIDE, *offsets.T)] * selection(distance, observed_distance)
    is_detected = np.random.default_rng(1).random(len(positions)) < probability

    api.upload("mask", pd.DataFrame({"completeness": mask}).to_csv(index=False))
    catalogue = make_sky_catalogue(offsets, observed_distance)[is_detected]
    tracers = {"sky": ["ra", "dec", "z"], "mask": "mask"}
    _, mean, samples = run_reconstruction(api, catalogue, tracers, observer)

    centres = nbody.make_cell_centres(MESH) - observer
    distance = np.linalg.norm(centres, axis=1)
    completeness = mask[healpy.vec2pix(NSIDE, *centres.T)] * selection(distance, distance)
    window = (completeness > 0).reshape(truth.shape)
    assert compute_correlation(mean, truth, window) > 0.75
    assert_posterior_is_calibrated(truth, mean, samples, window)


def get_pixel_coordinates():
    ra, dec = healpy.pix2ang(NSIDE, np.arange(12 * NSIDE**2), lonlat=True)
    return wrap_offsets(ra, 360), dec


def test_light_cone_is_calibrated(api, simulation):
    ra, dec = get_pixel_coordinates()
    assert_survey_is_calibrated(
        api,
        simulation.truth,
        simulation.halo_positions,
        simulation.halo_shifts,
        observer=[-1050, 100, 100],
        mask=1.0 * (abs(ra) < 4) * (abs(dec) < 4),
        selection=lambda _, observed: 1.0 * (abs(observed - 1150) < 85),
    )


def test_flux_limited_survey_is_calibrated(api, simulation):
    assert_survey_is_calibrated(
        api,
        simulation.truth,
        simulation.particle_positions,
        simulation.particle_shifts,
        observer=[100, 100, 100],
        mask=1.0 * (abs(get_pixel_coordinates()[1]) > 6),
        selection=lambda true, observed: 0.2 * np.exp(-true / 45) * (abs(observed - 47) < 43),
    )
