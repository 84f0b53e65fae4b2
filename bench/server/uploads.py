"""Measures how an upload's time grows with its rows, and the fraction that checksums take.

The file is npy, whose parsing is the fastest, so storage has its largest share. Checksums are timed
alone, on the stored size, although the daemon computes them while it reads the next rows.

usage: PYTHONPATH=tests python bench/server/uploads.py [ROWS [TRIALS]]
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support.harness import Daemon

COLUMN_COUNT = 16
MAX_TIME_RATIO = 12
MAX_CHECKSUM_FRACTION = 0.05
BLOCK_SIZE = 16 << 10  # CHECKSUM_BLOCK_BYTES
CHUNK_SIZE = 4 << 20


def write_table(path: Path, row_count: int) -> None:
    values = np.random.default_rng(1).random(row_count * COLUMN_COUNT)
    np.save(path, values.view([(f"c{index}", "<f8") for index in range(COLUMN_COUNT)]))


def measure_upload(path: Path) -> tuple[float, int]:
    """Returns the seconds until a new daemon acknowledges the file, and its stored bytes."""
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        command = ["curl", "-fsS", "-K", "-", "-T", str(path), f"{daemon.url}/v1/catalogues/t"]
        config = f'header = "Authorization: Bearer {daemon.admin.token}"'
        os.sync()
        start = time.perf_counter()
        subprocess.run(command, input=config, text=True, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start, daemon.admin.get("/v1/catalogues/t").json()["bytes"]


def measure_checksum_seconds(byte_count: int) -> float:
    """Includes the overhead of a call from Python for each block."""
    compute_checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    compute_checksum.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    chunk = ctypes.create_string_buffer(os.urandom(CHUNK_SIZE))
    address = ctypes.addressof(chunk)
    start = time.thread_time()
    for offset in range(0, byte_count, BLOCK_SIZE):
        compute_checksum(address + offset % CHUNK_SIZE, BLOCK_SIZE)
    return time.thread_time() - start


def measure_size(row_count: int, trial_count: int) -> tuple[float, float]:
    """Returns the median seconds of an upload, and the fraction of them that checksums take."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.npy"
        write_table(path, row_count)
        trials = [measure_upload(path) for _ in range(trial_count)]
    seconds, byte_count = statistics.median(trial[0] for trial in trials), trials[0][1]
    fraction = measure_checksum_seconds(byte_count) / seconds
    print(f"| {row_count:,} | {byte_count / 1e6:.0f} MB | {seconds:.2f} s | {fraction:.1%} |")
    return seconds, fraction


def main(row_count: int = 10**6, trial_count: int = 3) -> None:
    print("| Rows | Stored | Upload | Checksums |\n|---|---|---|---|")
    small, large = (measure_size(count, trial_count) for count in (row_count, 10 * row_count))
    ratio = large[0] / small[0]
    print(f"\nTen times the rows take {ratio:.1f} times the time.")
    raise SystemExit(ratio > MAX_TIME_RATIO or max(small[1], large[1]) > MAX_CHECKSUM_FRACTION)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
