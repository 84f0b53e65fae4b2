"""Reconstructs 2MRS or SDSS DR7, prints the density at known structures, and plots a slice.

usage: PYTHONPATH=tests python bench/birth/surveys.py 2mrs|sdss CATALOGUE IMAGE.png

2MRS is the group catalogue of Lilow and Nusser (2021), and SDSS the volume-limited sample that VAST
distributes. The request specifies no mask, selection function, bias or box size.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord
from driver import Array, Client, fetch_values, run_chain, start_daemon
from matplotlib.figure import Figure

TRACERS: dict[str, dict[str, Any]] = {
    "2mrs": {
        "sky": ["long[deg]", "lat[deg]", "czHelio[km/s]"],
        "coordinates": "galactic",
        "redshift_unit": "km/s",
        "frame": "heliocentric",
    },
    "sdss": {"sky": ["ra", "dec", "z"], "frame": "heliocentric"},
}
# Galactic longitude and latitude in degrees, and cz in km/s in the CMB frame.
KNOWN_STRUCTURES = {
    "2mrs": {
        "Coma": (58.1, 88.0, 7200),
        "Perseus-Pisces": (150.6, -13.3, 5200),
        "Great Attractor (Norma)": (325.3, -7.3, 4900),
        "Great Attractor (Centaurus)": (302.4, 21.6, 3700),
        "Shapley": (312.0, 30.7, 14600),
        "Local Void": (45.0, 10.0, 2000),
    },
    "sdss": {
        "Coma": (58.1, 88.0, 7200),
        "Sloan Great Wall (A1650)": (306.7, 61.1, 25400),
        "Sloan Great Wall (A1750)": (322.6, 59.5, 25800),
        "Bootes Void": (81.0, 60.0, 15500),
    },
}


def print_structure_densities(api: Client, survey: str) -> None:
    positions = pd.DataFrame.from_dict(KNOWN_STRUCTURES[survey], "index", columns=["l", "b", "cz"])
    query = {"sky": "l,b,cz", "coordinates": "galactic", "redshift_unit": "km/s"}
    values = fetch_values(api, positions, fields="final", **query).set_index(positions.index)
    print(values.round(2).to_string())


def print_observer_velocity(api: Client, observer: Array) -> None:
    fields = ["velocity_x", "velocity_y", "velocity_z"]
    positions = pd.DataFrame([observer], columns=list("xyz"))
    values = fetch_values(api, positions, position="x,y,z", fields=",".join(fields)).iloc[0]
    velocity = [values[f"{field}.mean"] for field in fields]
    x, y, z = velocity
    sky = SkyCoord(np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)), unit="rad").galactic
    separation = sky.separation(SkyCoord(276, 30, unit="deg", frame="galactic")).deg
    print(
        f"observer velocity: {np.linalg.norm(velocity):.0f} km/s",
        f"(sd {values['velocity_x.sd']:.0f} along x) towards l = {sky.l.deg:.0f},",
        f"b = {sky.b.deg:.0f}: {separation:.0f} degrees from the Local Group's motion",
    )


def get_slice_axes(survey: str) -> tuple[Array, Array, str]:
    """Returns two equatorial unit vectors that span the slice, and its title."""
    if survey == "sdss":
        tilt = np.radians(1)
        return np.array([0, -1, 0]), np.array([-np.cos(tilt), 0, np.sin(tilt)]), "SDSS, dec = 1°"
    axes = SkyCoord([0, 90], [0, 0], unit="deg", frame="supergalactic").icrs.cartesian.xyz.value.T
    return axes[0], axes[1], "2MRS, supergalactic plane"


def plot_slice(api: Client, survey: str, status: Any, path: Path) -> None:
    max_distance = status["tracers"][0]["distance_range"][1]
    horizontal_axis, vertical_axis, title = get_slice_axes(survey)
    horizontal_offsets = np.linspace(-max_distance, max_distance, 400)
    vertical_offsets = horizontal_offsets if survey == "2mrs" else horizontal_offsets[200:]
    points = (
        horizontal_offsets[None, :, None] * horizontal_axis
        + vertical_offsets[:, None, None] * vertical_axis
        + status["box"]["observer"]
    )
    positions = pd.DataFrame(points.reshape(-1, 3), columns=list("xyz"))
    values = fetch_values(api, positions, position="x,y,z")
    figure = Figure(figsize=(18, 8) if survey == "2mrs" else (12, 12), layout="constrained")
    panels = figure.subplots(*((1, 2) if survey == "2mrs" else (2, 1)))
    layers = [
        ("initial", values["initial.mean"], 3),
        ("log10(1 + final)", np.log10(1 + values["final.mean"]), 0.8),
    ]
    for panel, (name, layer, limit) in zip(panels, layers, strict=True):
        image = panel.imshow(
            layer.to_numpy().reshape(points.shape[:2]),
            origin="lower",
            extent=(
                horizontal_offsets[0],
                horizontal_offsets[-1],
                vertical_offsets[0],
                vertical_offsets[-1],
            ),
            cmap="RdBu_r",
            vmin=-limit,
            vmax=limit,
        )
        panel.set(title=f"{title}: {name}, posterior mean", xlabel="Mpc/h")
        figure.colorbar(image, shrink=0.7)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", choices=TRACERS)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("image", type=Path)
    parser.add_argument("--mesh", type=int, default=128)
    parser.add_argument("--samples", type=int, default=200)
    options = parser.parse_args()
    with start_daemon() as api:
        api.upload("galaxies", options.catalogue)
        start_time = time.monotonic()
        status = run_chain(
            api,
            catalogue="galaxies",
            tracers=TRACERS[options.survey],
            box={"mesh": options.mesh},
            samples=options.samples,
            keep=2,
        )
        print(f"{time.monotonic() - start_time:.0f} s")
        for key in (
            "converged",
            "rhat",
            "rhat_median",
            "ess",
            "gradients",
            "box",
            "tracers",
            "fitted",
        ):
            print(f"{key}: {status[key]}")
        print_structure_densities(api, options.survey)
        if options.survey == "2mrs":
            print_observer_velocity(api, np.array(status["box"]["observer"]))
        plot_slice(api, options.survey, status, options.image)


if __name__ == "__main__":
    main()
