"""Fixtures that run the real daemon. COSMOD_BUILD names the build directory."""

import os
import time
from pathlib import Path

import pytest

from support.harness import ROOT, Daemon


def pytest_runtest_setup():
    """Skips the tests that would start after COSMOD_TEST_DEADLINE, a Unix time."""
    if time.time() > float(os.environ.get("COSMOD_TEST_DEADLINE", "inf")):
        pytest.skip("COSMOD_TEST_DEADLINE has passed")


@pytest.fixture
def start_daemon(tmp_path):
    """Starts a private daemon with the given options, for tests that restart or configure one."""
    started = []

    def start(*options, data_dir=None):
        started.append(Daemon(data_dir or tmp_path / f"data{len(started)}", *options))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop()


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon") / "data") as shared:
        yield shared


@pytest.fixture
def api(daemon):
    """A new user of the shared daemon, so that no two tests' names collide."""
    return daemon.create_user()


@pytest.fixture(scope="session")
def data():
    """The directory of external data. If it is absent the test is skipped, or fails in CI."""
    directory = Path(os.environ.get("COSMOD_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no external data in {directory}")
    return directory
