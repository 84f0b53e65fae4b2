"""Redshift-space boxes, light-cones and local surveys cut from the output of nbody.bench."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import healpy
import numpy as np
import pandas as pd
from astropy.cosmology import FlatLambdaCDM
from driver import Array

BOX_SIZE, MESH, LATTICE, REDSHIFT = 400, 64, 192, 0.4067
COSMOLOGY = {"omega_m": 0.307, "omega_b": 0.04825, "h": 0.6777, "n_s": 0.9611, "sigma8": 0.8288}
BACKGROUND = FlatLambdaCDM(100, COSMOLOGY["omega_m"])
NSIDE = 64


@dataclass
class Mock:
    catalogue: pd.DataFrame
    tracers: dict[str, Any]
    window: Array  # true in the cells of high completeness
    mask: Array | None = None
    observer: list[int] | None = None


def read_true_field(directory: Path) -> Array:
    """Returns the initial field, truncated to the modes of MESH and sampled at its cell centres."""
    modes = np.fft.rfftn(np.fromfile(directory / "initial", "f4").reshape((LATTICE,) * 3))
    frequencies = np.fft.fftfreq(MESH, 1 / MESH).astype(int)
    indices = np.ix_(frequencies, frequencies, np.arange(MESH // 2 + 1))
    phase = np.pi * sum(indices) * (1 / MESH - 1 / LATTICE)
    return np.asarray(np.fft.irfftn(modes[indices] * np.exp(1j * phase)) * (MESH / LATTICE) ** 3)


def read_rows(path: Path, min_particle_count: int = 0) -> Array:
    rows = np.fromfile(path, "f4").reshape(-1, 7).astype(float)
    return np.asarray(rows[rows[:, 6] >= min_particle_count])


def compute_conformal_hubble(redshift: float) -> float:
    return float(BACKGROUND.H(redshift).value / (1 + redshift))


def make_box(haloes: Array, **tracers: str) -> Mock:
    x, y, z, _, _, vz, count = haloes.T
    catalogue = pd.DataFrame(
        {"x": x, "y": y, "z": z + vz / compute_conformal_hubble(REDSHIFT), "count": count}
    )
    request = {"position": list("xyz"), "redshift": REDSHIFT, "line_of_sight": "z", **tracers}
    return Mock(catalogue, request, np.ones((MESH,) * 3, bool))


def repeat_as_groups(haloes: Array) -> Array:
    """Returns each halo once for each of its galaxies, as a catalogue of collapsed groups has."""
    return np.repeat(haloes, 1 + np.random.default_rng(1).poisson(haloes[:, 6] / 50), axis=0)


def make_survey(
    rows: Array, redshift: float, observer: list[int], mask: Array, selection: Any
) -> Mock:
    """`selection(true_distance, observed_distance)` is a tracer's detection probability."""
    offsets = rows[:, :3] % BOX_SIZE - observer
    true_distance = np.linalg.norm(offsets, axis=1)
    observed_distance = true_distance + (rows[:, 3:6] * offsets).sum(
        1
    ) / true_distance / compute_conformal_hubble(redshift)
    probability = mask[healpy.vec2pix(NSIDE, *offsets.T)] * selection(
        true_distance, observed_distance
    )
    selected = np.random.default_rng(1).random(len(rows)) < probability
    redshifts = np.linspace(-0.01, 1, 2000)
    ra, dec = healpy.vec2ang(offsets[selected], lonlat=True)
    z = np.interp(
        observed_distance[selected], BACKGROUND.comoving_distance(redshifts).value, redshifts
    )

    centres = (np.indices((MESH,) * 3).reshape(3, -1).T + 0.5) * BOX_SIZE / MESH - observer
    distances = np.linalg.norm(centres, axis=1)
    response = mask[healpy.vec2pix(NSIDE, *centres.T)] * selection(distances, distances)
    window = response > 0.25 * np.median(probability[selected])
    catalogue = pd.DataFrame({"ra": ra, "dec": dec, "z": z})
    tracers = {"sky": ["ra", "dec", "z"], "mask": "mask"}
    return Mock(catalogue, tracers, window.reshape((MESH,) * 3), mask, observer)


def make_light_cone(haloes: Array) -> Mock:
    """Returns a 17° patch with stripes of lower completeness, at redshifts 0.34 to 0.48."""
    ra, dec = healpy.pix2ang(NSIDE, np.arange(12 * NSIDE**2), lonlat=True)
    ra = (ra + 180) % 360 - 180
    mask = (abs(ra) < 8.3) * (abs(dec) < 8.3) * (0.85 + 0.15 * np.cos(dec))

    def evaluate_selection(true_distance: Array, observed_distance: Array) -> Array:
        return np.asarray(
            np.exp(-(((true_distance - 1000) / 280) ** 2))
            * (observed_distance > 925)
            * (observed_distance < 1275)
        )

    return make_survey(haloes, REDSHIFT, [-900, 200, 200], mask, evaluate_selection)


def make_local_survey(particles: Array) -> Mock:
    """Returns a flux-limited sample at z = 0, with virial motions and a zone of avoidance."""
    _, dec = healpy.pix2ang(NSIDE, np.arange(12 * NSIDE**2), lonlat=True)

    def evaluate_selection(true_distance: Array, observed_distance: Array) -> Array:
        return np.asarray(0.7 * np.exp(-((true_distance / 48) ** 1.25)) * (observed_distance < 180))

    return make_survey(particles, 0, [200, 200, 200], 1.0 * (abs(dec) > 6), evaluate_selection)
