"""Measures the time and peak memory of BIRTH on a periodic box in redshift space.

usage: PYTHONPATH=tests python bench/birth/resources.py [MESH]

MESH is 256 by default, with a million tracers; other meshes keep the cell size and the density.
COSMOD_BUILD selects the build, so that two releases can be compared.
"""

from __future__ import annotations

import re
import sys
import time
from pathlib import Path

from driver import run_chain, start_daemon

CELL_SIZE = 6.25  # Mpc/h
TRACERS = {"position": ["x", "y", "z_rsd"], "line_of_sight": "z", "redshift": 0}


def main(mesh: int = 256) -> None:
    size, tracer_count = CELL_SIZE * mesh, round(1e6 * (mesh / 256) ** 3)
    with start_daemon("--memory", "16G") as api:
        box = {"size": size, "mesh": min(mesh, 64)}
        api.run("simulate", catalogue="u", haloes=tracer_count, box=box, trees=False, seed=9)
        box, start_time = {"size": size, "mesh": mesh}, time.monotonic()
        run_chain(api, catalogue="u", tracers=TRACERS, box=box, samples=10, keep=2)
        seconds = time.monotonic() - start_time
        status = Path(f"/proc/{api.daemon.process.pid}/status").read_text()
        [peak_kibibytes] = re.findall(r"VmHWM:\s*(\d+)", status)
    gigabytes = int(peak_kibibytes) * 1024 / 1e9
    print(f"{mesh}³, {tracer_count:,} tracers, 20 draws: {seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
