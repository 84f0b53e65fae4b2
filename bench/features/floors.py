"""Floors that several benchmark areas use."""

import os
import socket
import subprocess
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pyfftw
from benchmark import Context, Floor, make_timer
from measure import make_curl_timer, measure_minimum

BLOCK_SIZE = 1 << 22


def make_round_trip_floor(context: Context) -> Floor:
    """Returns the time of a request that does no work."""
    return Floor("`/healthz`", lambda: make_curl_timer(context, "health")())


def make_disk_write_floor(context: Context, size: int) -> Floor:
    """Writes `size` bytes from memory to a new file beside the database, and syncs it."""
    path, block = context.directory / "floor", memoryview(os.urandom(BLOCK_SIZE))

    def write_file() -> None:
        with path.open("wb", buffering=0) as file:
            for start in range(0, size, BLOCK_SIZE):
                file.write(block[: size - start])
            os.fsync(file.fileno())

    def measure_seconds() -> float:
        seconds = make_timer(write_file)()
        path.unlink()
        return seconds

    return Floor("disk write", measure_seconds)


def make_download_floor(context: Context, path: Path) -> Floor:
    """Times curl's download of `path` from a server that only calls sendfile."""

    def serve_bytes(listener: socket.socket) -> None:
        with listener.accept()[0] as client, path.open("rb") as file:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % path.stat().st_size)
            client.sendfile(file)

    def measure_seconds() -> float:
        copy = context.directory / "copy"
        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=serve_bytes, args=[listener]).start()
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            command = ["curl", "-sS", "--noproxy", "*", "-o", str(copy), "-w", "%{time_total}", url]
            seconds = float(subprocess.check_output(command))
        copy.unlink()
        return seconds

    return Floor("static download", measure_seconds)


def add_floors(first: Floor, second: Floor) -> Floor:
    return Floor(f"{first.name} + {second.name}", lambda: first.timer() + second.timer())


@cache
def measure_fft_pair(*mesh: int) -> float:
    """Times an in-place float32 real FFT and its inverse, with measured single-thread plans."""
    modes = pyfftw.empty_aligned((*mesh[:2], mesh[2] // 2 + 1), "complex64")
    field = modes.view("float32")[:, :, : mesh[2]]
    forward = pyfftw.FFTW(field, modes, axes=(0, 1, 2))
    inverse = pyfftw.FFTW(modes, field, axes=(0, 1, 2), direction="FFTW_BACKWARD")
    modes[:] = 0
    return measure_minimum(make_timer(forward.execute)) + measure_minimum(
        make_timer(inverse.execute)
    )


def make_fft_floor(mesh: Sequence[int], count_pairs: Callable[[], float]) -> Floor:
    """FFTW pairs divided between two cores. `count_pairs` is called after the case has run."""
    return Floor("bare FFTs", lambda: count_pairs() * measure_fft_pair(*mesh) / 2)
