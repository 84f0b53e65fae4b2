"""Runs the daemon as a child process, and provides an API client for it."""

from __future__ import annotations

import itertools
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("COSMOD_BUILD", ROOT / "build")).resolve()
COSMOD = BUILD_DIR / "daemon" / "cosmod"
COSMOCTL = BUILD_DIR / "client" / "cosmoctl"
ACTIVE_PHASES = ("QUEUED", "EXECUTING")


def wait_until(condition: Callable[[], Any], timeout: float = 120, interval: float = 0.02) -> Any:
    """Calls `condition` every `interval` seconds, and returns its first true result."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition was still false after {timeout} s"
        time.sleep(interval)
    return value


class Client:
    """An API client for one user. Each call checks the response's status and returns it.

    `expect` is the expected status, or None for any; the default accepts any 2xx.
    """

    def __init__(self, daemon: Daemon, name: str, token: str | None) -> None:
        self.daemon, self.name, self.token = daemon, name, token
        self.session = requests.Session()
        self.session.trust_env = False
        if token:
            self.session.headers["Authorization"] = f"Bearer {token}"

    def request(
        self, method: str, path: str, expect: int | None = 0, **options: Any
    ) -> requests.Response:
        response = self.session.request(method, self.daemon.url + path, timeout=900, **options)
        is_expected = expect is None or (response.status_code == expect if expect else response.ok)
        assert is_expected, f"{method} {path}: {response.status_code} {response.text[:800]}"
        return response

    def get(self, path: str, **options: Any) -> requests.Response:
        return self.request("GET", path, **options)

    def put(self, path: str, **options: Any) -> requests.Response:
        return self.request("PUT", path, **options)

    def post(self, path: str, **options: Any) -> requests.Response:
        return self.request("POST", path, **options)

    def delete(self, path: str, **options: Any) -> requests.Response:
        return self.request("DELETE", path, **options)

    def upload(self, name: str, content: Path | str | bytes, **params: Any) -> Any:
        """Stores a file, or text, as a catalogue and returns its description."""
        if isinstance(content, Path):
            with content.open("rb") as file:
                return self.put(f"/v1/catalogues/{name}", data=file, params=params).json()
        body = content.encode() if isinstance(content, str) else content
        return self.put(f"/v1/catalogues/{name}", data=body, params=params).json()

    def wait(self, path: str, phase: str | None = "COMPLETED") -> Any:
        """Waits for the job or chain at `path` to stop, and asserts its `phase` unless None."""
        while (state := self.get(path, params={"wait": 60}).json())["phase"] in ACTIVE_PHASES:
            pass
        assert phase in (None, state["phase"]), f"{path}: {state['phase']}: {state.get('error')}"
        return state

    def run(self, kind: str, phase: str | None = "COMPLETED", **request: Any) -> Any:
        """Submits a job and waits for it."""
        job = self.post("/v1/jobs", json={"kind": kind, **request}, expect=202).json()
        return self.wait(f"/v1/jobs/{job['id']}", phase)

    def get_environment(self) -> dict[str, str]:
        """Returns environment variables that authenticate cosmoctl or curl as this user."""
        return {**os.environ, "COSMOD_URL": self.daemon.url, "COSMOD_TOKEN": self.token or ""}


class Daemon:
    """A cosmod from `build_dir`, running on a free loopback port."""

    def __init__(self, data_dir: Path, *options: object, build_dir: Path = BUILD_DIR) -> None:
        self.build_dir = build_dir
        self.data_dir, self.options = Path(data_dir), [str(option) for option in options]
        self.log_path = self.data_dir.with_suffix(".log")
        self.user_numbers = itertools.count(1)
        self.url = ""
        self.start()
        self.admin = Client(self, "admin", (self.data_dir / "admin.token").read_text().strip())

    def start(self) -> None:
        url_file = self.data_dir / "url"
        url_file.unlink(missing_ok=True)
        command = [
            str(self.build_dir / "daemon" / "cosmod"),
            "--data-dir",
            str(self.data_dir),
            "--listen",
            "127.0.0.1:0",
        ]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(command + self.options, stderr=log)
        self.killed = False
        wait_until(lambda: url_file.exists() or self.process.poll() is not None, interval=0.0005)
        assert self.process.poll() is None, self.read_log()
        self.url = url_file.read_text().strip()

    def stop(self) -> None:
        """Sends SIGTERM, and asserts exit status 0: no crash and no sanitizer report."""
        if not self.killed:
            self.process.terminate()
            assert self.process.wait(timeout=300) == 0, self.read_log()[-6000:]

    def kill(self) -> None:
        assert self.process.poll() is None, self.read_log()[-6000:]
        self.process.kill()
        self.process.wait()
        self.killed = True

    def read_log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def create_user(self, name: str | None = None, **fields: Any) -> Client:
        name = name or f"user{next(self.user_numbers)}"
        response = self.admin.post("/v1/users", json={"name": name, **fields}, expect=201).json()
        return Client(self, name, response["token"])

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
