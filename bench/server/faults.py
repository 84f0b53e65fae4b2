"""Checks that kills and power cuts lose no acknowledged change, and that no corruption of a
database or a backup changes a response unnoticed.

usage: PYTHONPATH=tests python bench/server/faults.py [KILLS [POWER_CUTS [CORRUPTIONS [SEED]]]]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from support.corruption import corrupt_repeatedly
from support.disk_faults import SimulatedDiskDaemon, build_library
from support.harness import Daemon
from support.workload import kill_repeatedly

ROUNDS_PER_DATABASE = 50  # bounds the stored data, which each round verifies
OPTIONS = ("--checkpoint-seconds", 0)


def crash_repeatedly(start_daemon: Callable[[Path], Daemon], count: int, seed: int) -> int:
    """Returns the number of acknowledged changes."""
    change_count = 0
    for first in range(0, count, ROUNDS_PER_DATABASE):
        with tempfile.TemporaryDirectory() as path, start_daemon(Path(path) / "data") as daemon:
            round_count = min(ROUNDS_PER_DATABASE, count - first)
            has_chain = first % (4 * ROUNDS_PER_DATABASE) == 0  # it keeps a core busy
            change_count += kill_repeatedly(daemon, round_count, seed * count + first, has_chain)
    return change_count


def check_faults(
    kill_count: int = 1000, power_cut_count: int = 200, corruption_count: int = 1000, seed: int = 0
) -> None:
    change_count = crash_repeatedly(lambda path: Daemon(path, *OPTIONS), kill_count, seed)
    print(f"{kill_count} kills: all {change_count} acknowledged changes were intact", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        library = build_library(Path(directory))
        change_count = crash_repeatedly(
            lambda path: SimulatedDiskDaemon(library, path, *OPTIONS, seed=seed),
            power_cut_count,
            seed,
        )
        print(f"{power_cut_count} power cuts: all {change_count} acknowledged changes were intact")
        outcomes = corrupt_repeatedly(Path(directory), corruption_count, seed)
    summary = ", ".join(f"{outcome} {count}" for outcome, count in outcomes.most_common())
    print(f"{corruption_count} corruptions, none unnoticed: {summary}")


if __name__ == "__main__":
    check_faults(*map(int, sys.argv[1:]))
