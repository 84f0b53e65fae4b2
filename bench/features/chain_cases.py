"""Lognormal chains, and the results that every chain model provides."""

import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz
import numpy as np
import pandas as pd
import polars as pl
from benchmark import Case, Context, Floor, Peer, make_timer
from floors import (
    add_floors,
    make_disk_write_floor,
    make_download_floor,
    make_fft_floor,
    make_round_trip_floor,
)
from matplotlib.image import imsave

from support.harness import wait_until

SPACING = 6  # Mpc/h
DENSITY = 5e-4  # (h/Mpc)³
CHAIN = "/v1/chains/c"


def simulate_box(context: Context, cells: int) -> str:
    """Stores a box of haloes, and returns the chain's arguments for it."""
    size, box = cells * SPACING, {"size": cells * SPACING, "mesh": cells}
    universe: dict[str, Any] = {"haloes": round(DENSITY * size**3), "bias": 1.3, "redshift": 0.3}
    context.api.run(
        "simulate", catalogue="u", box=box, trees=False, field=False, replace=True, **universe
    )
    return f"u --position x,y,z --size {size} --mesh {cells} --redshift 0.3 --bias 1.3"


def simulate_cone(context: Context, cells: int) -> str:
    """Stores the haloes in a cone that fills 8% of the box, and returns the arguments."""
    arguments, size = simulate_box(context, cells), cells * SPACING
    rows = context.api.get("/v1/catalogues/u/rows", params={"columns": "x,y,z", "format": "npy"})
    haloes = pd.DataFrame(np.load(io.BytesIO(rows.content)))
    observer = [size / 2, size / 2, size / 20]
    distance = np.linalg.norm(haloes - observer, axis=1)
    is_observed = (distance < 0.85 * size) & (haloes["z"] - observer[2] > 15 / 16 * distance)
    context.store_table("u", haloes[is_observed])
    pixels = 12 * 32**2  # in ring order, which starts at the pole
    context.store_table(
        "mask", pd.DataFrame({"completeness": 1.0 * (np.arange(pixels) < pixels / 32)})
    )
    return f"{arguments} --mask mask --observer {','.join(map(str, observer))}"


def make_chain_case(context: Context, feature: str, cells: int, arguments: str) -> Case:
    draws = 200 if cells <= 64 else 50
    return Case(
        feature,
        f"{cells}³, {draws} draws",
        f"chain c {arguments} --model lognormal --samples {draws}",
        [make_fft_floor([cells] * 3, lambda: context.api.get(CHAIN).json()["gradients"])],
        context.make_deleter("chains/c"),
    )


def generate_chain_cases(context: Context) -> Iterator[Case]:
    for feature, cells, create_catalogue in [
        ("Lognormal chain", context.select_size(32, 128), simulate_box),
        ("Lognormal chain, 5-smooth mesh size", context.select_size(48, 100), simulate_box),
        ("Lognormal chain, large prime factor", context.select_size(34, 74), simulate_box),
        ("Lognormal chain, box 92% empty", context.select_size(32, 64), simulate_cone),
    ]:
        yield make_chain_case(context, feature, cells, create_catalogue(context, cells))


def generate_study_cases(context: Context) -> Iterator[Case]:
    cells = context.select_size(24, 48)

    def count_gradients() -> float:
        return float(context.api.get("/v1/jobs/2").json()["result"]["gradients"])

    arguments = f"study {simulate_box(context, cells)}"
    yield Case(
        "Study 14 samplers", f"{cells}³", arguments, [make_fft_floor([cells] * 3, count_gradients)]
    )


def generate_pause_cases(context: Context) -> Iterator[Case]:
    cells = context.select_size(32, 128)
    arguments = simulate_box(context, cells)
    context.run_cosmoctl(
        f"chain c {arguments} --model lognormal --warmup 6 --steps 1 --samples 2 --keep 0"
    )
    # Two replicas, each with its field and four running sums for each of two outputs.
    checkpoint = make_disk_write_floor(context, 2 * 9 * 4 * cells**3)

    def get_status() -> Any:
        return context.api.get(CHAIN).json()

    def extend_by_one_draw() -> None:
        context.api.post(f"{CHAIN}/extend", json={"samples": get_status()["samples"] + 1})
        context.api.wait(CHAIN)

    def resume_chain() -> None:
        gradients = get_status()["gradients"]
        context.api.post(f"{CHAIN}/resume", expect=None)
        wait_until(lambda: get_status()["gradients"] > gradients)

    def pause_chain() -> None:
        context.api.post(f"{CHAIN}/pause")
        context.api.wait(CHAIN, "SUSPENDED")

    floor = add_floors(checkpoint, make_fft_floor([cells] * 3, lambda: 2 * 6))
    yield Case("Resume for one draw", f"{cells}³", make_timer(extend_by_one_draw), [floor])
    context.api.post(f"{CHAIN}/extend", json={"samples": 100_000})
    pause_chain()
    yield Case("Pause", f"{cells}³", make_timer(pause_chain), [checkpoint], resume_chain)


def generate_field_cases(context: Context) -> Iterator[Case]:
    cells = context.select_size(32, 128)
    arguments = simulate_box(context, cells)
    context.run_cosmoctl(
        f"chain c {arguments} --model lognormal --warmup 6 --steps 1 --samples 10 --keep 1"
    )
    context.run_cosmoctl("field c final -o mean.npy")
    path = context.directory / "mean.npy"

    def make_read_floor(arrays: int) -> Floor:
        """Reads the running sums of two replicas that a statistic needs."""
        return Floor(
            "reading sums", make_timer(lambda: [np.load(path).size for _ in range(arrays)])
        )

    download_floor = make_download_floor(context, path)
    for feature, options, floor in [
        ("A sample as npy", "--sample 0 -o out.npy", download_floor),
        ("The mean as npy", "-o out.npy", add_floors(make_read_floor(2), download_floor)),
        ("The sd as FITS", "--stat sd -o out.fits", add_floors(make_read_floor(4), download_floor)),
        (
            "The mcse as HDF5",
            "--stat mcse -o out.hdf5",
            add_floors(make_read_floor(4), download_floor),
        ),
    ]:
        yield Case(feature, f"{cells}³", f"field c final {options}", [floor])

    def extract_slice() -> Any:
        planes = [np.load(path, mmap_mode="r")[:, :, cells // 2] for _ in range(2)]
        plane = np.mean(planes, axis=0)
        return plane, np.quantile(plane, [0.005, 0.995])

    def render_slice() -> None:
        plane, (low, high) = extract_slice()
        pixels = plane.T.repeat(512 // cells, 0).repeat(512 // cells, 1)
        imsave(io.BytesIO(), pixels, low, high, "inferno", "png", "lower")

    numbers = Peer("NumPy", make_timer(lambda: json.dumps(extract_slice()[0].tolist())))
    yield Case("A slice as JSON", f"{cells}³", "slice c final -o out.json", [numbers])
    matplotlib_peer = Peer("Matplotlib", make_timer(render_slice))
    yield Case("A slice as PNG", f"{cells}³", "slice c final -o out.png", [matplotlib_peer])


def generate_trace_cases(context: Context) -> Iterator[Case]:
    draws = context.select_size(200, 5000)
    context.run_cosmoctl(f"chain c {simulate_box(context, 16)} --model lognormal --samples {draws}")
    context.run_cosmoctl("trace c --no-warmup -o trace.npy")
    trace = pd.DataFrame(np.load(context.directory / "trace.npy"))
    quantities = trace.loc[:, "log_posterior":]
    columns = {name: quantities[name].to_numpy().reshape(2, -1) for name in quantities}
    posterior = arviz.from_dict(columns)
    cells = np.array([values for name, values in columns.items() if name.startswith("cell")])

    def compute_mean_errors() -> None:
        scores = (cells - cells.mean((1, 2), keepdims=True)) / cells.std((1, 2), keepdims=True)
        length = 1
        while 2 * length <= draws:
            blocks = scores[:, :, : draws // length * length].reshape(-1, length)
            np.square(blocks.mean(1)).mean()
            length += -(-length // 3)

    stacked = np.array(list(columns.values()))
    csv = pl.from_pandas(trace).write_csv
    netcdf = partial(posterior.to_netcdf, str(context.directory / "peer.nc"), compress=False)
    peers: dict[str, tuple[str, str, Callable[[], object]]] = {
        "The trace as CSV": ("trace c --no-warmup -o out.csv", "Polars", csv),
        "The trace for ArviZ": ("trace c -o out.nc", "ArviZ", netcdf),
        "Diagnostics": (
            "diagnostics c",
            "ArviZ",
            lambda: (arviz.rhat(posterior), arviz.ess(posterior)),
        ),
        "Autocorrelation": ("autocorrelation c", "ArviZ", lambda: arviz.autocov(stacked).mean(1)),
        "Error of the mean": ("mean-error c", "NumPy", compute_mean_errors),
    }
    for feature, (arguments, peer, action) in peers.items():
        yield Case(feature, f"{draws:,} draws", arguments, [Peer(peer, make_timer(action))])
    yield Case(
        "A chain's status", f"{draws:,} draws", "show chain c", [make_round_trip_floor(context)]
    )


GROUPS = [
    generate_chain_cases,
    generate_study_cases,
    generate_pause_cases,
    generate_field_cases,
    generate_trace_cases,
]
