"""The jobs simulate, sql, history, import and paper.

A job is timed until its catalogue is durably stored, so each peer ends with a synced Parquet file.
"""

import io
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import galaxies
import numpy as np
import pandas as pd
import polars as pl
from benchmark import Case, Context, Floor, Peer, make_timer
from floors import make_disk_write_floor

from support.derive import MockArchive

QUERIES = {
    "filter": "SELECT GalaxyID, log10(M200) AS m, Vmax FROM u_trees WHERE M200 > 1e11",
    "`GROUP BY`": "SELECT SnapNum, count(*) AS n, avg(log10(M200)) AS m "
    "FROM u_trees GROUP BY SnapNum",
    "`ORDER BY`, `LIMIT`": "SELECT GalaxyID, M200, Vmax FROM u_trees ORDER BY M200 DESC LIMIT 1000",
    "join on ids": "SELECT u.GalaxyID, x, y, z, p.M200 / u.M200 AS growth "
    "FROM u JOIN u_trees p ON p.DescendantID = u.GalaxyID WHERE p.SnapNum = 27",
    "join on a range": "SELECT g.GalaxyID, p.M200 FROM u_trees g JOIN u_trees p "
    "ON p.GalaxyID BETWEEN g.GalaxyID AND g.TopLeafID WHERE g.SnapNum = 28 AND p.SnapNum = 23",
}
HISTORY_SNAPSHOTS = [27, 26, 25, 24, 23]
HISTORY_COLUMNS = ["GroupMass", "M200", "R200", "NumOfSubhalos"]


def make_parquet_peer(context: Context, name: str, write_table: Callable[[Path], object]) -> Peer:
    path = context.directory / "peer.parquet"

    def store_table() -> None:
        write_table(path)
        with path.open("rb") as file:
            os.fsync(file.fileno())

    return Peer(name, make_timer(store_table))


def generate_simulate_cases(context: Context) -> Iterator[Case]:
    haloes, mesh = context.select_size((20_000, 48), (200_000, 96))
    command = f"simulate u --haloes {haloes} --mesh {mesh} --replace"
    context.run_cosmoctl(command)
    byte_count = sum(
        catalogue["bytes"] for catalogue in context.api.get("/v1/catalogues").json()["results"]
    )
    yield Case(
        "Simulate",
        f"{haloes:,} trees, {mesh}³",
        command,
        [make_disk_write_floor(context, byte_count)],
    )


def copy_to_parquet(context: Context, name: str) -> Path:
    response = context.api.get(f"/v1/catalogues/{name}/rows", params={"format": "npy"})
    path = context.directory / f"{name}.parquet"
    pd.DataFrame(np.load(io.BytesIO(response.content))).to_parquet(path)
    return path


def build_history_query() -> str:
    """The galaxies of one main branch share a TopLeafID."""
    selected_columns = [
        f"s{snapshot}.{name} AS {name}_{snapshot}"
        for snapshot in HISTORY_SNAPSHOTS
        for name in HISTORY_COLUMNS
    ]
    joins = [
        f"LEFT JOIN (FROM u_trees WHERE SnapNum = {snapshot}) s{snapshot} "
        f"ON s{snapshot}.TopLeafID = g.TopLeafID"
        for snapshot in HISTORY_SNAPSHOTS
    ]
    columns = ", ".join(selected_columns)
    return f"SELECT g.*, {columns} FROM u_trees g {' '.join(joins)} WHERE g.SnapNum = 28"


def generate_tree_cases(context: Context) -> Iterator[Case]:
    context.api.run("simulate", catalogue="u", haloes=context.select_size(20_000, 200_000), seed=9)
    rows = f"{context.api.get('/v1/catalogues/u_trees').json()['rows']:,} rows"
    database = duckdb.connect()
    for name in ("u", "u_trees"):
        database.read_parquet(str(copy_to_parquet(context, name))).create_view(name)

    def make_case(feature: str, command: str, query: str) -> Case:
        def write_table(path: Path) -> int:
            return int(database.execute(f"COPY ({query}) TO '{path}'").fetchall()[0][0])

        def check_row_count() -> None:
            response = context.api.get("/v1/catalogues/out", expect=None)
            assert not response.ok or response.json()["rows"] == expected, feature
            context.api.delete("/v1/catalogues/out", expect=None)

        context.api.delete("/v1/catalogues/out", expect=None)
        expected = write_table(context.directory / "peer.parquet")
        return Case(
            feature,
            rows,
            command,
            [make_parquet_peer(context, "DuckDB", write_table)],
            check_row_count,
        )

    for name, query in QUERIES.items():
        yield make_case(f"SQL {name}", f"sql out {shlex.quote(query)}", query)
    snapshots = ",".join(map(str, HISTORY_SNAPSHOTS))
    command = f"history out u_trees {' '.join(HISTORY_COLUMNS)} --snapshots {snapshots}"
    yield make_case("History, 20 columns", command, build_history_query())


def generate_import_cases(context: Context) -> Iterator[Case]:
    rows = context.select_size(50_000, 1_000_000)
    text = pl.from_pandas(galaxies.generate_mixed(rows, seed=9)).write_csv().encode()
    download = context.directory / "download.csv"

    def fetch_and_parse(url: str, path: Path) -> None:
        subprocess.check_call(["curl", "-fsS", "--noproxy", "*", "-o", download, url])
        pl.scan_csv(download).sink_parquet(path, compression="uncompressed")

    with MockArchive() as archive:
        archive.serve(lambda request: request.send_body(text))
        context.daemon.options += ["--import-hosts", archive.host]
        url = f"{archive.url}/galaxies.csv"
        peer = make_parquet_peer(context, "curl + Polars", partial(fetch_and_parse, url))
        command = f"import out --from {url}"
        yield Case(
            "Import CSV", f"{rows:,} × 11", command, [peer], context.make_deleter("catalogues/out")
        )


def generate_paper_cases(context: Context) -> Iterator[Case]:
    haloes = context.select_size(500, 5_000)
    training = []

    def run_study() -> None:
        report = json.loads(context.run_cosmoctl(f"paper study --haloes {haloes} --replace --json"))
        trials = [table[kind] for table in report["tables"] for kind in ("one_bit", "continuous")]
        training.append(sum(trial["seconds"] for trial in trials))

    floor = Floor("its 12 trainings", lambda: min(training))
    yield Case("The paper's study", f"{haloes:,} trees", make_timer(run_study), [floor])


GROUPS = [generate_simulate_cases, generate_tree_cases, generate_import_cases, generate_paper_cases]
