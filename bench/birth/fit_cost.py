"""Prints the time of the tests of fit, as a fraction of a default chain's.

usage: fit_cost.py DIRECTORY [MESH [SAMPLES]], where DIRECTORY is an output of nbody.bench.
"""

from __future__ import annotations

import re
import sys
import time
from pathlib import Path

import pandas as pd
from driver import run_chain, start_daemon
from mocks import BOX_SIZE, COSMOLOGY, make_box, make_light_cone, read_rows


def main() -> None:
    haloes = read_rows(Path(sys.argv[1]) / "haloes")
    mesh = int(sys.argv[2]) if len(sys.argv) > 2 else 64
    samples = int(sys.argv[3]) if len(sys.argv) > 3 else 200
    with start_daemon() as api:
        for name, mock in [("box", make_box(haloes)), ("light-cone", make_light_cone(haloes))]:
            api.upload(name, mock.catalogue.to_csv(index=False))
            if mock.mask is not None:
                api.upload("mask", pd.DataFrame({"m": mock.mask}).to_csv(index=False))
            box = {"size": BOX_SIZE, "mesh": mesh, "observer": mock.observer}
            request = {"catalogue": name, "tracers": mock.tracers, "box": box, "samples": samples}
            for model in ("birth", "lognormal"):
                start_time = time.monotonic()
                status = run_chain(api, **request, model=model, cosmology=COSMOLOGY)
                seconds = time.monotonic() - start_time
                log = api.get(f"/v1/jobs/{status['job']}/log").text
                test_seconds = sum(map(float, re.findall(r"tested the fit .*? in (\S+) s", log)))
                print(f"{name:11} {model:10} {seconds:6.1f} s, tests {test_seconds / seconds:.1%}")


if __name__ == "__main__":
    main()
