"""The systemd units, as built."""

import configparser
import re
import subprocess

import pytest

from support.harness import BUILD_DIR, COSMOD
from support.tools import require_programs


def read_unit(scope):
    return (BUILD_DIR / "generated" / scope / "cosmod.service").read_text()


@pytest.mark.parametrize("scope", ["system", "user"])
def test_unit_is_valid_and_survives_signals_and_killed_children(scope, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(read_unit(scope))
    assert unit["Service"]["Restart"] == "always"
    assert unit["Service"]["OOMPolicy"] == "continue"
    require_programs("systemd-analyze")
    path = tmp_path / "cosmod.service"
    path.write_text(re.sub(r"ExecStart=\S+", f"ExecStart={COSMOD}", read_unit(scope)))
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", path], capture_output=True)
    assert (result.returncode, b"cosmod" in result.stderr) == (0, False), result.stderr


def test_user_unit_does_not_use_the_default_port():
    default_address = re.search(r"127\.0\.0\.1:\d+", subprocess.getoutput(f"{COSMOD} --help"))[0]
    [address] = re.findall(r"COSMOD_LISTEN=(\S+)", read_unit("user"))
    assert address != default_address and "--listen ${COSMOD_LISTEN}" in read_unit("user")
