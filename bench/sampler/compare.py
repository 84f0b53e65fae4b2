"""Compares effective samples per second with NumPyro and BlackJAX, on one posterior and two cores.

    compare.py DIRECTORY cosmod CELLS_PER_SIDE DRAWS       creates the mock and times cosmod on it
    compare.py DIRECTORY draw PEER STEP_SIZE WARMUP DRAWS  adapts a peer's step size and draws
    compare.py DIRECTORY time PEER...                      times those peers
    compare.py DIRECTORY table                             prints the results

PEER has the format of peers.Settings. A peer's gradients per effective sample do not depend on the
machine, so `draw` can run under load, and resumes after an interruption. `time` then measures the
adapted sampler's gradients per second, with one process per core.

Every sampler uses the mass "fourier", so a gradient is one FFT pair. The peers start from the true
field, and warm-up is not counted. cosmod runs twice, with its defaults and with that mass named;
both are the same sampler, so their difference shows the timing noise. ESS is ArviZ's, per chain.
"Worst kind" is the worst of the medians over cells, modes and power bands, and is accurate to about
15%. "Worst quantity" is the worst of about 100 estimates, and varies by a factor of two.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import arviz
import jax
import numpy as np
from peers import Chain, Sampler, Settings
from posterior import Posterior, run_mock

QUANTITY_KINDS = ("cell", "mode", "power")
DENSITY = 3.5e-4  # (h/Mpc)³
TIMED_SECONDS = 2


def load_peer(directory: Path, peer: str) -> tuple[Sampler, Chain | None]:
    settings = Settings.parse_specification(peer)
    path = directory / f"{peer}.chain"
    chain = pickle.loads(path.read_bytes()) if path.exists() else None
    return Sampler(Posterior(directory, settings.mass), settings), chain


def run_peer(
    directory: Path, peer: str, step_size: float, warmup_iterations: int, draw_count: int
) -> None:
    sampler, chain = load_peer(directory, peer)
    chain = chain or Chain(step_size, warmup_iterations)
    last_save_time = time.monotonic()
    while len(chain.gradient_counts) < draw_count:
        sampler.run_iteration(chain)
        if time.monotonic() > last_save_time + 5 or len(chain.gradient_counts) == draw_count:
            chain.state = jax.device_get(chain.state)
            (directory / f"{peer}.new").write_bytes(pickle.dumps(chain))
            (directory / f"{peer}.new").replace(directory / f"{peer}.chain")
            last_save_time = time.monotonic()


def measure_gradient_rate(directory: Path, peer: str, core: int, barrier: Any) -> float:
    os.sched_setaffinity(0, {core})
    sampler, chain = load_peer(directory, peer)
    assert chain, f"no chain for {peer}: run the action draw first"
    sampler.advance_chain(chain)  # triggers JIT compilation
    sampler.advance_chain(chain)
    barrier.wait()
    start_time, gradient_count = time.monotonic(), 0
    while time.monotonic() < start_time + TIMED_SECONDS:
        gradient_count += sampler.advance_chain(chain)[1]
    return gradient_count / (time.monotonic() - start_time)


def time_peer(directory: Path, peer: str) -> None:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(2) as pool:
        barrier = manager.Barrier(2)
        tasks = [(directory, peer, core, barrier) for core in sorted(os.sched_getaffinity(0))[:2]]
        (directory / f"{peer}.speed").write_text(
            str(sum(pool.starmap(measure_gradient_rate, tasks)))
        )


def compute_ess_fractions(draws: np.ndarray) -> np.ndarray:
    """Returns ESS / draw count for each quantity of `draws`, which is [draw][quantity]."""
    return np.array([arviz.ess(series[None].astype(float)) for series in draws.T]) / len(draws)


def print_row(
    name: str,
    draw_count: int,
    costs: dict[str, np.ndarray],
    gradient_rate: float,
    power_ratio: float = 1,
) -> None:
    """`costs` holds each quantity's gradients per effective sample, for one or more chains."""
    medians = [np.median(costs[kind]) for kind in QUANTITY_KINDS]
    mean_max_cost = np.concatenate([costs[kind] for kind in QUANTITY_KINDS], -1).max(-1).mean()
    median_text = " / ".join(f"{median:.0f}" for median in medians)
    rates = f"{gradient_rate / max(medians):.3g} | {gradient_rate / mean_max_cost:.3g}"
    columns = (
        f"{name} | {draw_count} | {2e3 / gradient_rate:.3g} | {median_text} | {mean_max_cost:.0f}"
    )
    print(f"| {columns} | {rates} | {power_ratio:.3f} |")


def print_cosmod(directory: Path, label: str) -> None:
    """Computes ESS per replica, as for the peers, because the estimate depends on chain length."""
    trace = arviz.from_netcdf(directory / "trace.nc")
    run = json.loads((directory / "run.json").read_text())
    steps = trace.sample_stats["n_steps"].values
    costs = {}
    for kind in QUANTITY_KINDS:
        draws = np.stack([v.values for k, v in trace.posterior.items() if k.startswith(kind)], -1)
        costs[kind] = np.array([steps.mean() / compute_ess_fractions(replica) for replica in draws])
    print_row(label, steps.shape[1], costs, steps.sum() / run["seconds"])


def print_table(directory: Path) -> None:
    print(
        "| Sampler | Draws | ms per gradient | Gradients per sample: cells / modes / bands "
        "| Worst quantity | Samples per second: worst kind | Worst quantity "
        "| Highest-k power / cosmod's |"
    )
    print("|---" * 8 + "|")
    print_cosmod(directory / "default", "cosmod, defaults")
    print_cosmod(directory, "cosmod, mass fourier")
    posterior = Posterior(directory, "prior")
    for path in sorted(directory.glob("*.chain")):
        chain = pickle.loads(path.read_bytes())
        draws = {kind: np.array([row[kind] for row in chain.monitored]) for kind in QUANTITY_KINDS}
        costs = {
            k: np.mean(chain.gradient_counts) / compute_ess_fractions(draws[k])
            for k in QUANTITY_KINDS
        }
        rate_path = path.with_suffix(".speed")
        gradient_rate = float(rate_path.read_text()) if rate_path.exists() else np.nan
        power_ratio = posterior.compute_last_bin_ratio(draws["power"][:, -1].mean())
        print_row(
            Settings.parse_specification(path.stem).format_label(),
            len(chain.gradient_counts),
            costs,
            gradient_rate,
            power_ratio,
        )


def main(directory: Path, action: str, *arguments: str) -> None:
    if action == "cosmod":
        run_mock(directory, int(arguments[0]), DENSITY, False, int(arguments[1]), "fourier")
        run_mock(directory / "default", int(arguments[0]), DENSITY, False, int(arguments[1]))
    elif action == "draw":
        run_peer(directory, arguments[0], float(arguments[1]), int(arguments[2]), int(arguments[3]))
    elif action == "time":
        for peer in arguments:
            time_peer(directory, peer)
    elif action == "table":
        print_table(directory)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
