"""A benchmark case, the peers or floor that it is compared with, and its context."""

import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from support.harness import Client, Daemon

Value = TypeVar("Value")

# Runs a task once, and returns the measured seconds.
Timer = Callable[[], float]


def make_timer(action: Callable[[], object], scale: float = 1) -> Timer:
    """Multiplies the time by `scale`, for a slow peer whose `action` does 1 / scale of the task."""

    def measure_seconds() -> float:
        start = time.perf_counter()
        action()
        return scale * (time.perf_counter() - start)

    return measure_seconds


@dataclass
class Peer:
    """Another tool that does the same task. The target is half of its time."""

    name: str
    timer: Timer
    target_ratio = 0.5


@dataclass
class Floor:
    """A lower bound: operations that the task cannot avoid. The target is twice its time."""

    name: str
    timer: Timer
    target_ratio = 2.0


@dataclass
class Case:
    """`task` is cosmoctl's arguments, or a timer for a task that cosmoctl cannot run.

    `references` has peers, of which the fastest is reported, or one floor. `setup` runs before
    each repetition, and is not timed.
    """

    feature: str
    input: str
    task: str | Timer
    references: Sequence[Peer | Floor]
    setup: Callable[[], object] = lambda: None


@dataclass
class Context:
    """A new daemon and a working directory, for one group of cases at one size."""

    daemon: Daemon
    directory: Path
    is_large: bool

    @property
    def api(self) -> Client:
        return self.daemon.admin

    def select_size(self, small: Value, large: Value) -> Value:
        return large if self.is_large else small

    def run_cosmoctl(self, arguments: str) -> str:
        command = [
            str(self.daemon.build_dir / "client" / "cosmoctl"),
            "--quiet",
            *shlex.split(arguments),
        ]
        return subprocess.check_output(
            command, cwd=self.directory, env=self.api.get_environment(), text=True
        )

    def save_table(self, name: str, table: pd.DataFrame) -> Path:
        """Writes `table` to NAME.npy in the working directory."""
        path = self.directory / f"{name}.npy"
        np.save(path, table.to_records(index=False))
        return path

    def store_table(self, name: str, table: pd.DataFrame) -> None:
        """Saves `table`, and uploads it as the catalogue `name`."""
        self.api.upload(name, self.save_table(name, table), replace="true")

    def make_deleter(self, path: str) -> Callable[[], object]:
        """Returns a `setup` that deletes the resource at `path`, such as "catalogues/c"."""
        return lambda: self.api.delete(f"/v1/{path}", expect=None)
