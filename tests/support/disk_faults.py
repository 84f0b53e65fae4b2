"""A daemon on a simulated disk, which can fail or lose power. See disk_faults.c."""

from __future__ import annotations

import os
import random
import shutil
import subprocess
from pathlib import Path
from unittest import mock

from support.harness import Daemon

SECTOR_SIZE = 4096


def build_library(directory: Path) -> Path:
    library = directory / "disk_faults.so"
    source = Path(__file__).with_suffix(".c")
    flags = ["-std=gnu23", "-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, source, "-o", library], check=True)
    return library


def mix_sectors(synced: bytes, current: bytes, generator: random.Random) -> bytes:
    """Returns `synced` with none, or a random part, of the later changes."""
    probability = generator.choice([0, 0, 0.5, 0.98])
    size = len(current if generator.random() < probability else synced)
    result = bytearray(synced[:size].ljust(size, b"\0"))
    for start in range(0, min(size, len(current)), SECTOR_SIZE):
        if generator.random() < probability:
            sector = current[start : min(size, start + SECTOR_SIZE)]
            result[start : start + len(sector)] = sector
    return bytes(result)


class SimulatedDiskDaemon(Daemon):
    """Its `kill` is a power cut, unless `loses_power` is cleared."""

    def __init__(self, library: Path, data_dir: Path, *options: object, seed: int = 0) -> None:
        self.library, self.generator, self.loses_power = library, random.Random(seed), True
        self.state_dir = data_dir.with_suffix(".disk")
        self.state_dir.mkdir()
        super().__init__(data_dir.resolve(), *options)

    def start(self) -> None:
        variables = {
            "LD_PRELOAD": str(self.library),
            "FAULTS_DATA_DIR": str(self.data_dir),
            "FAULTS_STATE_DIR": str(self.state_dir),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        with mock.patch.dict(os.environ, variables):
            super().start()

    def set_flag(self, name: str, is_set: bool = True) -> None:
        path = self.state_dir / name
        path.touch() if is_set else path.unlink()

    def kill(self) -> None:
        super().kill()
        if self.loses_power:
            self.drop_unsynced_writes()

    def read_state(self, name: str) -> bytes:
        path = self.state_dir / name
        return path.read_bytes() if path.exists() else b""

    def drop_unsynced_writes(self) -> None:
        contents = {}
        for line in self.read_state("entries").decode().splitlines():
            inode, name = line.split(" ", 1)
            synced, current = (self.read_state(f"{inode}.{kind}") for kind in ("synced", "current"))
            contents[name] = mix_sectors(synced, current, self.generator)
        for directory in (self.data_dir, self.state_dir):
            shutil.rmtree(directory)
            directory.mkdir()
        entries = []
        for name, content in contents.items():
            path = self.data_dir / name
            path.write_bytes(content)
            inode = str(path.stat().st_ino)
            (self.state_dir / f"{inode}.synced").write_bytes(content)
            (self.state_dir / f"{inode}.current").hardlink_to(path)
            entries.append(f"{inode} {name}\n")
        (self.state_dir / "entries").write_text("".join(entries))
