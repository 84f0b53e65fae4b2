"""Checks the default sampler against the true field and against BlackJAX, on four lognormal mocks.

    validate.py [CASE...]

Exits with 1 if the rms of (truth - mean) / sd is outside 1 ± 0.05, or if the error of the mean or
the sd differs from BlackJAX's by more than 5%.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import Chain, Sampler, Settings
from posterior import Posterior, run_mock

CELLS_PER_SIDE = 32
DRAW_COUNT = 200  # per replica; cosmod's default
PEER_DRAW_COUNT = 400

# The density in (h/Mpc)³, whether there is a mask, and the integration time for BlackJAX.
CASES = {
    "sparse": (3.5e-4, False, 2),
    "sparse-masked": (3.5e-4, True, 2.2),
    "dense": (1e-2, False, 4),
    "dense-masked": (1e-2, True, 6),
}


def compute_rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def check_case(directory: Path, case: str) -> bool:
    density, is_masked, integration_time = CASES[case]
    run_mock(directory, CELLS_PER_SIDE, density, is_masked, DRAW_COUNT)
    posterior = Posterior(directory, "fourier")
    mean, sd = (posterior.run["growth"] * np.load(directory / f"{n}.npy") for n in ("mean", "sd"))

    sampler = Sampler(posterior, Settings("hmc", "fourier", "omelyan", integration_time, 0.85))
    chain = Chain(step_size=0.3, warmup_iterations=60)
    fields = [
        sampler.run_iteration(chain) for _ in range(chain.warmup_iterations + PEER_DRAW_COUNT)
    ][chain.warmup_iterations :]
    peer_mean, peer_sd = np.mean(fields, 0), np.std(fields, 0, ddof=1)

    error = compute_rms(posterior.truth - mean)
    ratios = [
        compute_rms((posterior.truth - mean) / sd),
        error / compute_rms(posterior.truth - peer_mean),
        float(np.mean(sd / peer_sd)),
    ]
    unchecked_ratios = [compute_rms((mean - peer_mean) / sd), error / compute_rms(posterior.truth)]
    numbers = " | ".join(f"{number:.3f}" for number in ratios + unchecked_ratios)
    print(f"| {case} | {posterior.run['mass']} | {numbers} |", flush=True)
    return all(abs(ratio - 1) <= 0.05 for ratio in ratios)


if __name__ == "__main__":
    print(
        "| Mock | Mass | rms (truth - mean) / sd | Error / BlackJAX's | sd / BlackJAX's "
        "| Difference of means / sd | Error / prior's |"
    )
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as root:
        passed = [check_case(Path(root) / case, case) for case in sys.argv[1:] or CASES]
    sys.exit(0 if all(passed) else 1)
