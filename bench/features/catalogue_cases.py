"""Catalogues: uploads and exports in each format, appends, rows and histograms.

An upload ends when the catalogue is durably stored, so its peers parse the file and write a synced,
uncompressed Arrow file. The peers of exports and histograms start with the table in memory.
"""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pyarrow.feather
from astropy.table import Table
from benchmark import Case, Context, Floor, Peer, Timer, make_timer
from floors import make_disk_write_floor, make_download_floor, make_round_trip_floor
from galaxies import generate_wide


def generate_haloes(row_count: int) -> pd.DataFrame:
    """Returns twenty halo-catalogue columns: ids, counts, positions, velocities and masses."""
    random = np.random.default_rng(1)
    columns: dict[str, object] = {"id": 28 * 10**12 + np.arange(row_count)}
    columns["members"] = random.geometric(0.01, row_count)
    for index in range(6):
        columns[f"x{index}"] = random.uniform(0, 400, row_count)
        columns[f"v{index}"] = random.normal(0, 300, row_count)
        columns[f"mass{index}"] = 10 ** random.uniform(8, 15, row_count)
    return pd.DataFrame(columns)


def round_to_seven_digits(table: pd.DataFrame) -> pd.DataFrame:
    """Rounds to the precision at which simulation codes print float32 values."""
    reals = table.select_dtypes(float)
    decimals = 6 - np.floor(np.log10(reals.abs()))
    digits, power = np.round(reals * 10**decimals), 10 ** decimals.abs()
    return table.assign(**(digits / power).where(decimals > 0, digits * power))


def format_shape(row_count: int, columns: int = 20) -> str:
    return f"{row_count:,} × {columns}"


def make_write_timer(context: Context, write: Callable[[Path], object], scale: float = 1) -> Timer:
    """Times `write` on a new file."""
    path = context.directory / "written"

    def measure_seconds() -> float:
        seconds = make_timer(partial(write, path), scale)()
        path.unlink()
        return seconds

    return measure_seconds


def make_ingest_peer(name: str, read: Callable[[], Any], path: Path, scale: float = 1) -> Peer:
    """Calls `read`, and durably stores its table beside `path`."""
    output_path = path.with_name("peer.arrow")

    def ingest_file() -> None:
        table = read()
        with output_path.open("wb") as file:
            if isinstance(table, pl.DataFrame):
                table.write_ipc(file)
            else:
                pyarrow.feather.write_feather(table, file, compression="uncompressed")
            file.flush()
            os.fsync(file.fileno())

    def measure_seconds() -> float:
        seconds = make_timer(ingest_file, scale)()
        output_path.unlink()
        return seconds

    return Peer(name, measure_seconds)


def make_csv_ingest_peers(path: Path, separator: str = ",") -> list[Peer]:
    options = pyarrow.csv.ParseOptions(delimiter=separator)
    readers = {
        "pandas": partial(pd.read_csv, path, sep=separator),
        "polars": partial(pl.read_csv, path, separator=separator),
        "pyarrow": partial(pyarrow.csv.read_csv, path, parse_options=options),
    }
    return [make_ingest_peer(name, read, path) for name, read in readers.items()]


def make_csv_export_peers(context: Context, table: pl.DataFrame) -> list[Peer]:
    """pandas and pyarrow are timed on 1/50 of the rows, and scaled."""
    subset = table[: len(table) // 50]
    return [
        Peer("polars", make_write_timer(context, table.write_csv)),
        Peer(
            "pandas", make_write_timer(context, partial(subset.to_pandas().to_csv, index=False), 50)
        ),
        Peer(
            "pyarrow",
            make_write_timer(context, partial(pyarrow.csv.write_csv, subset.to_arrow()), 50),
        ),
    ]


def make_upload_case(
    context: Context, kind: str, size: str, path: Path, references: Sequence[Peer | Floor]
) -> Case:
    task = f"upload new {path.name}"
    return Case(f"Upload {kind}", size, task, references, context.make_deleter("catalogues/new"))


def make_export_case(
    context: Context, kind: str, size: str, suffix: str, references: Sequence[Peer | Floor]
) -> Case:
    """Exports the catalogue "c"."""
    path = context.directory / f"out.{suffix}"
    task = f"rows c -o {path.name}"
    return Case(f"Export {kind}", size, task, references, partial(path.unlink, missing_ok=True))


def generate_round_trip_cases(context: Context, kind: str, table: pd.DataFrame) -> Iterator[Case]:
    """Uploads and exports `table`, which remains in table.csv."""
    path, size, columns = (
        context.directory / "table.csv",
        format_shape(*table.shape),
        pl.from_pandas(table),
    )
    columns.write_csv(path)
    yield make_upload_case(context, kind, size, path, make_csv_ingest_peers(path))
    context.store_table("c", table)
    yield make_export_case(context, kind, size, "csv", make_csv_export_peers(context, columns))


def generate_csv_cases(context: Context) -> Iterator[Case]:
    row_count = context.select_size(10_000, 1_000_000)
    table, path = round_to_seven_digits(generate_haloes(row_count)), context.directory / "table.csv"
    yield from generate_round_trip_cases(context, "CSV", table)
    yield make_upload_case(
        context,
        "CSV, beside pandas",
        format_shape(row_count),
        path,
        make_csv_ingest_peers(path)[:1],
    )

    def reset_catalogue() -> None:
        context.api.upload("new", table[:1000].to_csv(index=False), replace="true")

    yield Case(
        "Append CSV",
        format_shape(row_count),
        "append new table.csv",
        make_csv_ingest_peers(path),
        reset_catalogue,
    )

    rockstar_path = context.directory / "out_0.list"
    pl.from_pandas(table.rename(columns={"id": "#id"})).write_csv(
        rockstar_path, separator=" ", quote_style="never"
    )
    yield make_upload_case(
        context,
        "Rockstar text",
        format_shape(row_count),
        rockstar_path,
        make_csv_ingest_peers(rockstar_path, " "),
    )

    gzip_path, subset = (
        context.directory / "table.csv.gz",
        table[: context.select_size(row_count, row_count // 4)],
    )
    gzip_path.write_bytes(gzip.compress(pl.from_pandas(subset).write_csv().encode(), 1))
    yield make_upload_case(
        context,
        "gzipped CSV",
        format_shape(len(subset)),
        gzip_path,
        make_csv_ingest_peers(gzip_path),
    )


def generate_full_precision_cases(context: Context) -> Iterator[Case]:
    yield from generate_round_trip_cases(
        context, "CSV, 17 digits", generate_haloes(context.select_size(10_000, 1_000_000))
    )


def generate_wide_table_cases(context: Context) -> Iterator[Case]:
    yield from generate_round_trip_cases(
        context,
        "wide CSV",
        round_to_seven_digits(generate_wide(context.select_size(1000, 50_000), 1)),
    )


def generate_long_table_cases(context: Context) -> Iterator[Case]:
    if not context.is_large:
        return
    table = pl.concat([pl.from_pandas(round_to_seven_digits(generate_haloes(1_000_000)))] * 10)
    path, size = context.directory / "table.csv", format_shape(len(table))
    table.write_csv(path)
    yield make_upload_case(context, "long CSV", size, path, make_csv_ingest_peers(path))
    context.api.upload("c", path)
    yield make_export_case(
        context, "long CSV", size, "csv", make_csv_export_peers(context, table)[:1]
    )


def export_catalogue(context: Context, suffix: str) -> Path:
    context.run_cosmoctl(f"rows c -o table.{suffix}")
    return context.directory / f"table.{suffix}"


def generate_binary_format_cases(context: Context) -> Iterator[Case]:
    """NumPy, h5py and astropy only copy these formats, so the references are floors."""
    row_count = context.select_size(10_000, 1_000_000)
    context.store_table("c", generate_haloes(row_count))
    for kind in ("FITS", "HDF5", "npy"):
        path = export_catalogue(context, kind.lower())
        yield make_upload_case(
            context,
            kind,
            format_shape(row_count),
            path,
            [make_disk_write_floor(context, path.stat().st_size)],
        )
        yield make_export_case(
            context,
            kind,
            format_shape(row_count),
            kind.lower(),
            [make_download_floor(context, path)],
        )


def generate_json_cases(context: Context) -> Iterator[Case]:
    table = generate_haloes(context.select_size(10_000, 200_000))
    context.store_table("c", table)
    path, size = export_catalogue(context, "json"), format_shape(len(table))
    readers = [
        make_ingest_peer("polars", partial(pl.read_json, path), path),
        make_ingest_peer("pandas", partial(pd.read_json, path), path),
    ]
    yield make_upload_case(context, "JSON", size, path, readers)
    writers = [
        Peer("polars", make_write_timer(context, pl.from_pandas(table).write_json)),
        Peer("pandas", make_write_timer(context, partial(table.to_json, orient="records"))),
    ]
    yield make_export_case(context, "JSON", size, "json", writers)


def generate_votable_cases(context: Context) -> Iterator[Case]:
    """astropy is timed on 2,000 rows."""
    table = generate_haloes(context.select_size(10_000, 200_000))
    context.store_table("c", table)
    path, size, scale = (
        export_catalogue(context, "vot"),
        format_shape(len(table)),
        len(table) / 2000,
    )
    subset = context.directory / "part.vot"
    write = partial(Table.from_pandas(table[:2000]).write, format="votable")
    write(subset)
    reader = make_ingest_peer("astropy", lambda: Table.read(subset).to_pandas(), subset, scale)
    yield make_upload_case(context, "VOTable", size, path, [reader])
    yield make_export_case(
        context, "VOTable", size, "vot", [Peer("astropy", make_write_timer(context, write, scale))]
    )


def generate_filter_cases(context: Context) -> Iterator[Case]:
    """polars scans a Parquet file, as cosmod scans its database."""
    row_count = context.select_size(10_000, 1_000_000)
    table, path = generate_haloes(row_count), context.directory / "table.parquet"
    context.store_table("c", table)
    pl.from_pandas(table).write_parquet(path, compression="uncompressed")
    stored = pl.scan_parquet(path)

    selected = stored.filter(pl.col("mass0") > 1e14, pl.col("x0") < 40).select("id", "x1", "v1")
    peer = Peer("polars on Parquet", make_write_timer(context, selected.sink_csv))
    task = "rows c id x1 v1 'mass0>1e14' 'x0<40' -o heavy.csv"
    yield Case("Filter rows", f"1.4% of {row_count:,}", task, [peer])

    offset = row_count * 9 // 10
    page = stored.slice(offset, 1000)
    peer = Peer(
        "polars on Parquet", make_write_timer(context, lambda path: page.collect().write_json(path))
    )
    task = f"rows c --offset {offset} --limit 1000 -o page.json"
    yield Case("1,000 rows as JSON", f"from row {offset:,}", task, [peer])

    yield Case(
        "Describe", format_shape(row_count), "show catalogue c", [make_round_trip_floor(context)]
    )


def generate_histogram_cases(context: Context) -> Iterator[Case]:
    row_count = context.select_size(10_000, 1_000_000)
    table = generate_haloes(row_count)
    context.store_table("c", table)
    mass, velocity = table["mass0"].to_numpy(), table["v0"].to_numpy()
    edges = np.geomspace(mass.min(), mass.max(), 51)

    def compute_quantiles() -> object:
        return table["v0"].groupby(np.digitize(mass, edges)).quantile([0.16, 0.5, 0.84])

    tasks = {
        "Histogram": ("", Peer("NumPy", make_timer(partial(np.histogram, mass, edges)))),
        "2-D histogram": (
            "v0",
            Peer("NumPy", make_timer(partial(np.histogram2d, mass, velocity, (edges, 50)))),
        ),
        "Quantiles in bins": (
            "--of v0 --stats q0.16,median,q0.84",
            Peer("pandas", make_timer(compute_quantiles)),
        ),
    }
    for feature, (options, peer) in tasks.items():
        task = f"histogram c mass0 {options} --log mass0 -o bins.csv"
        yield Case(feature, f"{row_count:,} rows", task, [peer])


GROUPS = [
    generate_csv_cases,
    generate_full_precision_cases,
    generate_wide_table_cases,
    generate_long_table_cases,
    generate_binary_format_cases,
    generate_json_cases,
    generate_votable_cases,
    generate_filter_cases,
    generate_histogram_cases,
]
