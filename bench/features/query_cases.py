"""Single queries of a model, beside a Gaussian mixture with as many components."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import galaxies
import numpy as np
import pandas as pd
from benchmark import Case, Context, Floor, Peer, Timer, make_timer
from mixture_peer import Mixture, Ranges

QUANTILE_LEVELS = [0.025, 0.16, 0.5, 0.84, 0.975]
# The peers' tolerance is the error that cosmod reports, with these lower limits.
MIN_MEAN_ERROR = 3e-3
MIN_PROBABILITY_ERROR = 1e-6


def make_numpy_peers(action: Callable[[], object]) -> list[Peer | Floor]:
    return [Peer("NumPy mixture", make_timer(action))]


def train_model(context: Context, table: pd.DataFrame, logs: pd.DataFrame) -> Mixture:
    """Stores the model "m", and returns a mixture with as many components."""
    context.store_table("c", table)
    context.api.run("train", catalogue="c", model="m")
    circuit = context.api.get("/v1/models/m/export?format=json").json()
    return Mixture.fit(logs[:5000], len(circuit["nodes"][circuit["root"]]["children"]))


def train_continuous_model(context: Context) -> tuple[pd.DataFrame, Mixture, str]:
    table = (
        galaxies.generate_wide(3000, 1)
        if context.is_large
        else galaxies.generate_continuous(30_000, 1)
    )
    return table, train_model(context, table, np.log10(table)), f"{table.shape[1]} columns"


def format_conditions(ranges: Ranges) -> str:
    return " ".join(f"{name}={low}..{high}" for name, (low, high) in ranges.items())


def make_throughput_timer(context: Context, path: str, body: Any = None) -> Timer:
    """Measures the mean interval between responses, with wrk on 16 connections."""
    script = context.directory / "request.lua"
    request = f"""wrk.method = 'POST'
        wrk.body = '{json.dumps(body)}'
        wrk.headers['Authorization'] = 'Bearer {context.api.token}'"""

    def measure_seconds() -> float:
        script.write_text(request if body else "")
        command = ["wrk", "-t1", "-c16", "-d1", "-s", str(script), context.daemon.url + path]
        report = subprocess.check_output(command, text=True)
        assert "Non-2xx" not in report, report
        return 1 / float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])

    return measure_seconds


def generate_point_evidence_cases(
    context: Context, table: pd.DataFrame, peer: Mixture, size: str
) -> Iterator[Case]:
    evidence_column, *target_columns = table.columns
    value, target, pair, subset = (
        table[evidence_column].quantile(0.8),
        target_columns[3],
        target_columns[3:5],
        target_columns[:32],
    )
    given, sweep_values = (
        f"{evidence_column}={value}",
        np.geomspace(table[evidence_column].min(), table[evidence_column].max(), 50),
    )
    cases: list[tuple[str, str, Callable[[], object]]] = [
        (
            "Query",
            f"query m {target}",
            lambda: peer.condition(evidence_column, value, [target]).compute_moments(),
        ),
        (
            "Quantiles of all columns",
            f"query m --quantiles {','.join(map(str, QUANTILE_LEVELS))}",
            lambda: peer.condition(evidence_column, value, target_columns).compute_summary(
                QUANTILE_LEVELS
            ),
        ),
        (
            "Densities of all columns",
            "density m",
            lambda: peer.condition(evidence_column, value, target_columns).compute_densities(100),
        ),
        (
            "Joint density",
            f"density m {' '.join(pair)} --joint",
            lambda: peer.condition(evidence_column, value, pair).compute_joint_density(64),
        ),
        (
            "Mode",
            "mode m",
            lambda: peer.condition(evidence_column, value, target_columns).find_mode(8),
        ),
        (
            "Covariance, up to 32 columns",
            f"covariance m {' '.join(subset)} --log10",
            lambda: peer.condition(evidence_column, value, subset).compute_covariance(),
        ),
        (
            "Mutual information",
            f"information m {' '.join(pair)}",
            lambda: peer.condition(evidence_column, value, pair).compute_information(4000),
        ),
    ]
    for feature, command, action in cases:
        yield Case(feature, size, f"{command} {given} --json", make_numpy_peers(action))
    yield Case(
        "Sweep, 50 points",
        size,
        f"sweep m {evidence_column} {target} --json",
        make_numpy_peers(
            lambda: peer.condition(evidence_column, sweep_values, [target]).compute_summary(
                QUANTILE_LEVELS
            )
        ),
    )
    body = {"given": {evidence_column: value}, "targets": [target]}
    floor = Floor("`/healthz`", make_throughput_timer(context, "/healthz"))
    yield Case(
        "Query, 16 connections",
        size,
        make_throughput_timer(context, "/v1/models/m/query", body),
        [floor],
    )


def generate_range_evidence_cases(
    context: Context, table: pd.DataFrame, peer: Mixture, size: str
) -> Iterator[Case]:
    ranges = {name: tuple(table[name].quantile([0.5, 0.9])) for name in table.columns[:3]}
    box, target, rows = (
        format_conditions(ranges),
        table.columns[4],
        context.select_size(200_000, 20_000),
    )

    response = json.loads(context.run_cosmoctl(f"query m {target} {box} --json"))
    sample_count = int(max(response.get("error", 0), MIN_MEAN_ERROR) ** -2)

    def sample_by_rejection() -> object:
        logs = peer.marginalize([*ranges, target]).sample(sample_count, ranges)[:, -1]
        values = 10**logs
        return (
            logs.mean(),
            logs.std(),
            values.mean(),
            values.std(),
            np.quantile(values, QUANTILE_LEVELS),
        )

    yield Case(
        "Query given three ranges",
        size,
        f"query m {target} {box} --quantiles {','.join(map(str, QUANTILE_LEVELS))}",
        [Peer("NumPy rejection", make_timer(sample_by_rejection))],
    )
    error = json.loads(context.run_cosmoctl(f"probability m {box} --json"))["error"]
    yield Case(
        "Probability of three ranges",
        size,
        f"probability m {box}",
        [
            Peer(
                "SciPy",
                make_timer(
                    lambda: peer.compute_probability(ranges, max(error, MIN_PROBABILITY_ERROR))
                ),
            )
        ],
    )
    yield Case(
        "Sample given three ranges",
        f"{size}, {rows:,} rows",
        f"sample m {box} -n {rows} -o draws.npy",
        [Peer("NumPy rejection", make_timer(lambda: 10 ** peer.sample(rows, ranges)))],
    )


def generate_continuous_cases(context: Context) -> Iterator[Case]:
    model = train_continuous_model(context)
    yield from generate_point_evidence_cases(context, *model)
    yield from generate_range_evidence_cases(context, *model)


def generate_count_cases(context: Context) -> Iterator[Case]:
    """The peer conditions on the count as a point; cosmod integrates over its interval."""
    rows = context.select_size(2000, 100_000)
    table = galaxies.generate_mixed(rows, 1)
    logs = np.log10(table.drop(columns=["Central", "SFR"]).eval("Satellites = Satellites + 1"))
    peer = train_model(context, table, logs)
    yield Case(
        "Query given a count",
        f"{len(peer.weights)} components",
        f"query m Mstar Satellites=3 --quantiles {','.join(map(str, QUANTILE_LEVELS))}",
        make_numpy_peers(
            lambda: peer.condition("Satellites", 4, ["Mstar"]).compute_summary(QUANTILE_LEVELS)
        ),
    )


GROUPS = [generate_continuous_cases, generate_count_cases]
