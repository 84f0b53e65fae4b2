"""Runs the main job of scripts/demo on real catalogues."""

import os
import subprocess

import pytest

from support.harness import COSMOCTL, COSMOD, ROOT
from support.tools import require_programs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "has_positions"),
    [("eagle/L100_snap27_fof_raw.csv", True), ("tables/eagle_z01.train.csv", False)],
)
def test_main_job_runs_on_real_catalogue(data, file, has_positions):
    require_programs("jq")
    path = os.pathsep.join([str(COSMOCTL.parent), str(COSMOD.parent), os.environ["PATH"]])
    output = subprocess.check_output(
        [ROOT / "scripts/main-job", data / file], env=os.environ | {"PATH": path}, text=True
    )
    query, chain = output.split("$ cosmoctl query")[1].split("$ cosmoctl chain")
    assert "log10_mean" in query and "COMPLETED" in chain
    assert ("synthetic" not in query) == has_positions
