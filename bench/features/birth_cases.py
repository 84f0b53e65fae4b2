"""BIRTH: chains on boxes and surveys, and the tables that are read from them."""

from collections.abc import Iterator

import birth_peers
import healpy
import numpy as np
import pandas as pd
from astropy.cosmology import FlatLambdaCDM
from benchmark import Case, Context, Floor, Peer, make_timer
from floors import make_fft_floor

CELL_SIZE = 6.25  # Mpc/h
NSIDE = 64
BOX_OPTIONS = "--position x,y,z_rsd --line-of-sight z"

# FFT counts in redshift space, from daemon/field/models/birth. A draw makes at least 11 and a
# fixed-point iteration 24, plus those of the solver's steps, which only a survey needs. The status
# reports each draw's steps, plus one, as `gradients`. It omits the iteration's steps.
FFTS_PER_DRAW, FFTS_PER_ITERATION, FFTS_PER_SOLVER_STEP = 11, 24, 6


def make_transform_floor(context: Context) -> Floor:
    """No peer samples this posterior, so the floor is the FFTs that the chain c has made."""

    def measure_seconds() -> float:
        status = context.api.get("/v1/chains/c").json()
        draws = sum(replica["draws"] for replica in status["by_replica"])
        iteration_count = status["fitted"]["loop_rounds"]
        steps = status["gradients"] - draws
        count = (
            FFTS_PER_DRAW * draws
            + FFTS_PER_ITERATION * iteration_count
            + FFTS_PER_SOLVER_STEP * steps
        )
        return make_fft_floor(status["box"]["mesh"], lambda: count / 2).timer()

    return Floor("bare FFTs", measure_seconds)


def make_chain_case(context: Context, feature: str, label: str, arguments: str) -> Case:
    task = f"chain c {arguments}"
    return Case(
        feature, label, task, [make_transform_floor(context)], context.make_deleter("chains/c")
    )


def simulate_haloes(context: Context, haloes: int, size: float) -> None:
    """Creates the catalogue "u"."""
    box = {"size": size, "mesh": 64}
    context.api.run(
        "simulate", catalogue="u", haloes=haloes, box=box, trees=False, field=False, seed=9
    )


def read_halo_columns(context: Context, columns: str) -> pd.DataFrame:
    context.run_cosmoctl(f"rows u {columns} -o haloes.npy")
    return pd.DataFrame(np.load(context.directory / "haloes.npy"))


def make_box_case(
    context: Context, feature: str, mesh: int, haloes: int, length: str, label: str
) -> Case:
    simulate_haloes(context, haloes, CELL_SIZE * mesh)
    arguments = f"u {BOX_OPTIONS} --size {CELL_SIZE * mesh} --mesh {mesh} --keep 2 {length}"
    return make_chain_case(context, feature, f"{mesh}³, {haloes:,} tracers, {label}", arguments)


def generate_box_cases(context: Context) -> Iterator[Case]:
    small = (64, 50_000, "--samples 80 --target-ess 100", "ESS 100")
    large = (128, 400_000, "--samples 10", "20 draws")
    yield make_box_case(context, "BIRTH, box", *context.select_size(small, large))


def generate_odd_mesh_cases(context: Context) -> Iterator[Case]:
    mesh, haloes = context.select_size((44, 15_000), (100, 150_000))
    yield make_box_case(context, "BIRTH, odd mesh", mesh, haloes, "--samples 10", "20 draws")


def generate_dense_tracer_cases(context: Context) -> Iterator[Case]:
    haloes = context.select_size(100_000, 1_000_000)
    yield make_box_case(context, "BIRTH, many tracers", 64, haloes, "--samples 10", "20 draws")


def store_survey(context: Context, max_distance: float, mask: np.ndarray) -> int:
    """Stores a survey of "u" from its centre, with a radial selection. Returns its row count."""
    haloes = read_halo_columns(context, "x y z vx vy vz").to_numpy()
    offsets = haloes[:, :3] - max_distance
    distance = np.linalg.norm(offsets, axis=1)
    redshift_distance = distance + (haloes[:, 3:] * offsets).sum(1) / distance / 100
    selection = mask[healpy.vec2pix(NSIDE, *offsets.T)] * np.exp(
        -2 * (distance / max_distance) ** 2
    )
    is_selected = (np.random.default_rng(0).random(len(redshift_distance)) < selection) & (
        redshift_distance < 0.97 * max_distance
    )
    grid = np.linspace(0, 0.3, 300)
    redshift = np.interp(
        redshift_distance[is_selected],
        FlatLambdaCDM(100, 0.3111).comoving_distance(grid).value,
        grid,
    )
    ra, dec = healpy.vec2ang(offsets[is_selected], lonlat=True)
    context.store_table("galaxies", pd.DataFrame({"ra": ra, "dec": dec, "z": redshift}))
    context.store_table("mask", pd.DataFrame({"completeness": mask}))
    return int(is_selected.sum())


def make_survey_case(context: Context, feature: str, mask: np.ndarray) -> Case:
    mesh, max_distance, haloes = context.select_size((48, 120, 50_000), (96, 250, 400_000))
    simulate_haloes(context, haloes, 2 * max_distance)
    label = f"mesh {mesh}, {store_survey(context, max_distance, mask):,} tracers, 10 draws"
    arguments = f"galaxies --sky ra,dec,z --mask mask --mesh {mesh} --samples 5 --keep 2"
    return make_chain_case(context, feature, label, arguments)


def compute_pixel_directions() -> np.ndarray:
    return np.transpose(healpy.pix2vec(NSIDE, np.arange(12 * NSIDE**2)))


def generate_masked_survey_cases(context: Context) -> Iterator[Case]:
    x, _, z = compute_pixel_directions().T
    yield make_survey_case(
        context, "BIRTH, masked sky", (abs(z) > 0.15) * (0.8 + 0.2 * np.cos(9 * x))
    )


def generate_thin_survey_cases(context: Context) -> Iterator[Case]:
    """A slice 6° thick, tilted so that it fills under 3% of its bounding box."""
    height = compute_pixel_directions() @ np.ones(3) / np.sqrt(3)
    yield make_survey_case(
        context, "BIRTH, mostly empty box", 1.0 * (abs(height) < np.sin(np.radians(3)))
    )


def generate_result_cases(context: Context) -> Iterator[Case]:
    mesh, haloes = context.select_size((48, 50_000), (96, 500_000))
    simulate_haloes(context, haloes, CELL_SIZE * mesh)
    context.run_cosmoctl(
        f"chain c u {BOX_OPTIONS} --size {CELL_SIZE * mesh} --mesh {mesh} --samples 5 --keep 5"
    )
    context.store_table("positions", read_halo_columns(context, "x y z"))
    saved = birth_peers.SavedChain(context, "c", CELL_SIZE * mesh, samples=10)
    rows, samples = f"{mesh}³, {haloes:,} rows", f"{mesh}³, 10 samples"
    yield Case(
        "Tracers", rows, "tracers c -o out.npy", [Peer("NumPy", make_timer(saved.write_tracers))]
    )
    yield Case(
        "Power spectra",
        samples,
        "power c -o out.npy",
        [Peer("SciPy", make_timer(saved.write_power))],
    )
    yield Case(
        "Values at positions",
        rows,
        "values c positions.npy --position x,y,z -o out.npy",
        [Peer("SciPy", make_timer(saved.write_values))],
    )
    yield Case(
        "Environment",
        f"{rows}, 10 samples",
        "environment classified c positions --position x,y,z",
        [Peer("SciPy", make_timer(saved.write_environment))],
        context.make_deleter("catalogues/classified"),
    )


GROUPS = [
    generate_box_cases,
    generate_odd_mesh_cases,
    generate_dense_tracer_cases,
    generate_masked_survey_cases,
    generate_thin_survey_cases,
    generate_result_cases,
]
