"""Corrupts a database or a backup at random, and checks that no response changes unnoticed."""

from __future__ import annotations

import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from support.harness import COSMOD, Client, Daemon
from support.workload import GALAXIES, make_chain_request, make_sequence_csv

PAGE_SIZE = 32768
ADMIN_PATHS = ["/v1/users", "/v1/tokens", "/v1/catalogues", "/v1/catalogues/bob:galaxies/rows"]
OWNER_PATHS = [
    *(f"/v1/{name}" for name in ("tokens", "catalogues", "models", "chains", "jobs")),
    "/v1/catalogues/galaxies",
    "/v1/catalogues/galaxies/access",
    "/v1/catalogues/sequence/rows?format=csv",
    "/v1/models/m/export",
    "/v1/chains/c/trace?format=csv",
    "/v1/chains/c/fields/initial?stat=mean&format=npy",
    "/v1/chains/c/samples/0/initial?format=npy",
    "/v1/jobs/1/log",
]


def run_cosmod(data_dir: Path, *options: object) -> subprocess.CompletedProcess[str]:
    """Runs an action that ends by itself, or a start that is expected to fail."""
    command = [COSMOD, "--data-dir", data_dir, "--listen", "127.0.0.1:0", *options]
    return subprocess.run(
        [*map(str, command)], capture_output=True, text=True, errors="replace", timeout=60
    )


def restore_backup(content: bytes, data_dir: Path) -> subprocess.CompletedProcess[str]:
    path = data_dir.with_suffix(".backup")
    path.write_bytes(content)
    return run_cosmod(data_dir, "--restore", path)


def populate(daemon: Daemon) -> Client:
    """Stores rows in every table, and returns their owner."""
    bob = daemon.create_user("bob")
    bob.upload("galaxies", GALAXIES)
    bob.put("/v1/catalogues/galaxies/access", json={"readers": ["admin"]})
    bob.upload("sequence", make_sequence_csv(2**50, 9000))
    bob.post("/v1/catalogues/sequence/rows", data=make_sequence_csv(2**51, 10))
    bob.run("train", catalogue="galaxies", model="m", columns=["mass", "stars"], members=1)
    bob.post("/v1/chains", json=make_chain_request("c", "galaxies", replicas=1, keep=1))
    bob.wait("/v1/chains/c")
    return bob


def read_responses(daemon: Daemon, owner: Client) -> dict[str, tuple[int, bytes]]:
    responses = {}
    for client, paths in ((daemon.admin, ADMIN_PATHS), (owner, OWNER_PATHS)):
        for path in paths:
            response = client.get(path, expect=None)
            # A user's total leaves out a resource that is reported as damaged.
            body = re.sub(rb'"storage_used":\d+,', b"", response.content)
            responses[f"{client.name} {path}"] = (response.status_code, body)
    return responses


def corrupt_bytes(content: bytes, generator: random.Random) -> bytes:
    """Returns `content` with one random fault. Most of a database is unused zeros, so the fault
    starts at a byte that is not, in a random page.
    """
    result = bytearray(content)
    while result == content:
        page = generator.randrange(0, len(content), PAGE_SIZE)
        matches = re.finditer(rb"[^\0]", content[page : page + PAGE_SIZE])
        offset = page + generator.choice([match.start() for match in matches] or [0])
        size = min(generator.choice([1, 8, 100, 4096]), len(content) - offset)
        kind = generator.choices(["flip", "noise", "zeros", "copy", "cut"], [6, 1, 1, 1, 1])[0]
        if kind == "flip":
            result[offset] ^= 1 << generator.randrange(8)
        elif kind == "cut":
            del result[generator.choice([offset, len(content) - size]) :]
        elif kind == "copy":  # a misdirected write
            source = generator.randrange(0, len(content), PAGE_SIZE)
            result[page : page + PAGE_SIZE] = content[source : source + PAGE_SIZE]
        else:
            result[offset : offset + size] = (
                generator.randbytes(size) if kind == "noise" else bytes(size)
            )
    return bytes(result)


def check_database(daemon: Daemon, owner: Client, expected: dict[str, tuple[int, bytes]]) -> str:
    """Starts the daemon on a corrupt database, and returns the outcome."""
    try:
        daemon.start()
    except AssertionError:
        assert daemon.process.returncode == 1 and "cosmod.db" in daemon.read_log(), (
            daemon.read_log()
        )
        daemon.killed = True
        return "start refused"
    actual = read_responses(daemon, owner)
    changed = {key: response for key, response in actual.items() if response != expected[key]}
    for key, (status, body) in changed.items():
        assert status == 500 or b'"damaged":true' in body, f"{key}: {status} {body[:300]!r}"
    assert not changed or not daemon.admin.get("/v1/admin/integrity").json()["ok"]
    daemon.stop()
    return "damage reported" if changed else "no response changed"


def corrupt_repeatedly(directory: Path, count: int, seed: int) -> Counter[str]:
    """Corrupts a database in three rounds of four, and a backup in the other."""
    with Daemon(directory / "corrupted") as daemon:
        owner = populate(daemon)
        backup = daemon.admin.get("/v1/admin/backup").content
        expected = read_responses(daemon, owner)
        assert {status for status, _ in expected.values()} == {200}
    path = daemon.data_dir / "cosmod.db"
    database = path.read_bytes()
    outcomes: Counter[str] = Counter()
    try:
        assert check_database(daemon, owner, expected) == "no response changed"
        for index in range(count):
            generator = random.Random(f"{seed}/{index}")
            if index % 4 == 3:
                result = restore_backup(corrupt_bytes(backup, generator), directory / "restored")
                assert result.returncode == 1, result.stderr
                assert not (directory / "restored" / "cosmod.db").exists()
                shutil.rmtree(directory / "restored")
                outcomes["backup refused"] += 1
                continue
            for stale_path in [*daemon.data_dir.glob("cosmod.db*"), daemon.log_path]:
                stale_path.unlink()
            path.write_bytes(corrupt_bytes(database, generator))
            outcomes[check_database(daemon, owner, expected)] += 1
    finally:
        daemon.process.kill()
    return outcomes
