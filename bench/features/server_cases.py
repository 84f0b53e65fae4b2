"""Server operations, with many resources or a large database."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import galaxies
from benchmark import Case, Context, Floor, Timer, make_timer
from floors import BLOCK_SIZE, add_floors, make_disk_write_floor, make_round_trip_floor

from support.harness import Daemon

PAGE_SIZE = 32768  # the database's page size: the minimum that a commit writes
CATALOGUE_BYTES = 10**8


def make_start_timer(daemon: Daemon, after_kill: bool = False) -> Timer:
    """Times a start until the first list response, with the database not in the page cache."""

    def measure_seconds() -> float:
        if after_kill:
            daemon.kill()
        daemon.stop()
        for path in daemon.data_dir.glob("*.db*"):
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        start = time.perf_counter()
        daemon.start()
        daemon.admin.get("/v1/catalogues?limit=1")
        return time.perf_counter() - start

    return measure_seconds


def make_empty_start_floor(context: Context) -> Floor:
    def measure_seconds() -> float:
        with Daemon(context.directory / "empty") as daemon:
            return make_start_timer(daemon)()

    return Floor("an empty database", measure_seconds)


def generate_many_model_cases(context: Context) -> Iterator[Case]:
    """One model in ten is trained, and leaves a finished job. The others are imported."""
    count = context.select_size(100, 10_000)
    context.store_table("t", galaxies.generate_continuous(40, 1))
    for index in range(count // 10):
        context.api.run("train", catalogue="t", model=f"m{index}", members=1)
    context.run_cosmoctl("export-model m0 -o model")
    for index in range(count // 10, count):
        context.api.put(f"/v1/models/m{index}", data=(context.directory / "model").read_bytes())
    context.daemon.create_user("bob")
    label, health = f"{count:,} models", make_round_trip_floor(context)
    commit = add_floors(health, make_disk_write_floor(context, PAGE_SIZE))

    yield Case("Start", label, make_start_timer(context.daemon), [make_empty_start_floor(context)])
    list_path = "/v1/models?limit=10000"
    response = context.api.get(list_path).json()
    serialisation_floor = add_floors(
        health, Floor("`json.dumps`", make_timer(lambda: json.dumps(response)))
    )
    yield Case("List every model", label, f"api GET {list_path}", [serialisation_floor])
    yield Case("List 20 jobs", label, "jobs --limit 20", [health])
    yield Case("Show a model", label, "show model m7", [health])
    yield Case("Show an account", label, "whoami", [health])
    yield Case("Metrics", label, "metrics", [health])
    yield Case(
        "Store a model",
        label,
        "import-model new model",
        [commit],
        context.make_deleter("models/new"),
    )

    def import_model() -> None:
        context.run_cosmoctl("import-model new model --replace")

    yield Case("Share a model", label, "share model new bob", [commit], import_model)
    yield Case("Delete a model", label, "delete model new", [commit], import_model)


def fill_database(context: Context, catalogues: int) -> Path:
    """Stores catalogues c0, c1, … of 100 MB, and returns the uploaded file's path."""
    path = context.save_table("t", galaxies.generate_continuous(CATALOGUE_BYTES // 64, 1))
    for index in range(catalogues):
        context.api.upload(f"c{index}", path)
    return path


def generate_large_database_cases(context: Context) -> Iterator[Case]:
    catalogues = context.select_size(1, 100)
    path = fill_database(context, catalogues)
    label, empty = f"{catalogues / 10:g} GB database", make_empty_start_floor(context)
    yield Case("Start", label, make_start_timer(context.daemon), [empty])
    yield Case(
        "Start after `kill -9`", label, make_start_timer(context.daemon, after_kill=True), [empty]
    )

    def measure_unlink() -> float:
        copy = Path(shutil.copy(path, context.directory / "copy"))
        os.sync()
        return make_timer(copy.unlink)()

    def store_catalogue() -> None:
        if context.api.get("/v1/catalogues/c0", expect=None).status_code == 404:
            context.api.upload("c0", path)

    yield Case(
        "Delete 100 MB",
        label,
        "delete catalogue c0",
        [Floor("`unlink`", measure_unlink)],
        store_catalogue,
    )


def generate_maintenance_cases(context: Context) -> Iterator[Case]:
    catalogues = context.select_size(1, 10)
    fill_database(context, catalogues)
    label = f"{catalogues / 10:g} GB database"

    def read_file() -> None:
        block = bytearray(BLOCK_SIZE)
        for path in context.daemon.data_dir.glob("*.db*"):
            with path.open("rb", buffering=0) as file:
                while file.readinto(block):
                    pass

    yield Case("Check", label, "check", [Floor("reading the file", make_timer(read_file))])
    yield Case(
        "Back up",
        label,
        "backup copy",
        [make_disk_write_floor(context, catalogues * CATALOGUE_BYTES)],
    )


GROUPS = [generate_many_model_cases, generate_large_database_cases, generate_maintenance_cases]
