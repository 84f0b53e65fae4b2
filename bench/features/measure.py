"""Times one case through HTTP and cosmoctl, and times its references."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmark import Case, Context, Floor, Peer, Timer, make_timer

MAX_REPETITIONS = 30
REPETITION_SECONDS = 0.7  # repetitions continue until this much time has passed
SINGLE_RUN_SECONDS = 3  # a task that takes longer runs once


@dataclass
class Result:
    case: Case
    http_seconds: float
    cosmoctl_seconds: float | None
    daemon_megabytes: float
    reference: Peer | Floor
    reference_seconds: float

    @property
    def required_speedup(self) -> float:
        """The speed-up needed to reach the target; at most 1 if the target is met."""
        return self.http_seconds / (self.reference.target_ratio * self.reference_seconds)


def measure_minimum(timer: Timer) -> float:
    """Returns the minimum of several calls of `timer`."""
    start = time.perf_counter()
    times = [timer()]
    if time.perf_counter() - start < SINGLE_RUN_SECONDS:
        times.append(timer())
    while len(times) < MAX_REPETITIONS and time.perf_counter() - start < REPETITION_SECONDS:
        times.append(timer())
    return min(times)


def make_curl_timer(context: Context, arguments: str) -> Timer:
    """Sends the request of `cosmoctl arguments` with curl, and waits for any job that it starts.

    The time excludes curl's start-up.
    """
    curl_line = context.run_cosmoctl(f"{arguments} --curl")
    response_path = context.directory / "response"
    options = ["-sS", "--noproxy", "*", "-o", str(response_path)]
    options += ["-w", "%{http_code} %{time_total}"]
    command = ["sh", "-c", f"{curl_line.strip()} {shlex.join(options)}"]

    def measure_seconds() -> float:
        response_path.unlink(missing_ok=True)
        status, seconds = subprocess.check_output(
            command, cwd=context.directory, env=context.api.get_environment(), text=True
        ).split()
        assert status.startswith("2"), f"{arguments}: {status} {response_path.read_text()}"
        if status != "202":
            return float(seconds)
        job = json.loads(response_path.read_bytes())
        path = f"/v1/jobs/{job['id']}" if "id" in job else f"/v1/chains/{job['name']}"
        return float(seconds) + make_timer(partial(context.api.wait, path))()

    return measure_seconds


def measure_with_setup(case: Case, timer: Timer) -> float:
    def run_once() -> float:
        case.setup()
        return timer()

    return measure_minimum(run_once)


def measure_http(context: Context, case: Case) -> float:
    """Restarts the daemon first, so that its peak memory is that of `case`."""
    context.daemon.stop()
    context.daemon.start()
    timer = make_curl_timer(context, case.task) if isinstance(case.task, str) else case.task
    return measure_with_setup(case, timer)


def measure_case(context: Context, case: Case) -> Result:
    http_seconds = measure_http(context, case)
    cosmoctl_seconds = None
    if isinstance(case.task, str):
        timer = make_timer(partial(context.run_cosmoctl, case.task))
        cosmoctl_seconds = measure_with_setup(case, timer)
    status = Path(f"/proc/{context.daemon.process.pid}/status").read_text()
    daemon_megabytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    times = [(measure_minimum(reference.timer), reference) for reference in case.references]
    seconds, fastest = min(times, key=lambda pair: pair[0])
    return Result(case, http_seconds, cosmoctl_seconds, daemon_megabytes, fastest, seconds)
