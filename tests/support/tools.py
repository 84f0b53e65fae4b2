"""Checks for the external programs that some tests need."""

import os
import shutil
import socket

import pytest


def require_programs(*programs):
    """Skips the test if one of `programs` is not installed, or fails it in CI."""
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
