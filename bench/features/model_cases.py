"""Training, and inference on complete tables.

The peers take logarithms that are already in memory, and write no output.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from benchmark import Case, Context, Peer, make_timer
from floors import add_floors, make_disk_write_floor, make_round_trip_floor
from galaxies import INPUTS, TARGETS, generate_continuous, generate_mixed, generate_wide
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture

ROOT = Path(__file__).parents[2]
TRAINING_ROWS = 30_000
WIDE_TRAINING_ROWS = 5_000
PEER_ROWS = 50_000  # a peer is timed on at most this many rows, and scaled
WIDE_TARGETS = ["c0", "c1", "c2", "c3"]

# LightGBM's options for each statistic.
LOG10_MEAN: dict[str, Any] = {"objective": "l2"}
MEAN: dict[str, Any] = {"objective": "gamma"}
QUANTILES = [{"objective": "quantile", "alpha": level} for level in (0.16, 0.5, 0.84)]
TAILS = [{"objective": "quantile", "alpha": level} for level in (0.025, 0.975)]


def compute_logarithms(table: pd.DataFrame) -> Any:
    """Returns log10 of the real columns. Integer columns, which may be 0, are unchanged."""
    return table.assign(**np.log10(table.select_dtypes(float))).to_numpy(float)


def drop_random_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Replaces a random 20% of the cells with NaN."""
    return table.mask(np.random.default_rng(5).random(table.shape) < 0.2)


def format_shape(table: pd.DataFrame) -> str:
    return f"{len(table):,} × {table.shape[1]}"


def train_boosters(
    table: pd.DataFrame, targets: Sequence[str], statistics: Sequence[Any]
) -> list[Any]:
    """Trains one booster per target and statistic, with early stopping on 20% of the rows."""
    features, split_index = compute_logarithms(table.drop(columns=targets)), 4 * len(table) // 5
    training_set = lightgbm.Dataset(features[:split_index], params={"verbose": -1}).construct()
    validation_set = training_set.create_valid(features[split_index:]).construct()
    boosters = []
    for target in targets:
        for options in statistics:
            labels = (table[target] if options is MEAN else np.log10(table[target])).to_numpy()
            training_set.set_label(labels[:split_index])
            validation_set.set_label(labels[split_index:])
            early_stopping_callback = lightgbm.early_stopping(20, verbose=False)
            options = options | {"verbose": -1}
            boosters.append(
                lightgbm.train(
                    options,
                    training_set,
                    1000,
                    [validation_set],
                    callbacks=[early_stopping_callback],
                )
            )
    return boosters


def make_fitted_peer(
    name: str, fit: Callable[[], Any], apply: Callable[..., Any], rows: pd.DataFrame
) -> Peer:
    """Times `apply(fit(), rows)`. `fit` is called once, lazily, and is not timed."""
    fitted, subset = cache(fit), compute_logarithms(rows[:PEER_ROWS])
    return Peer(
        name, lambda: make_timer(partial(apply, fitted(), subset), len(rows) / len(subset))()
    )


def make_lightgbm_peer(
    rows: pd.DataFrame, training_table: pd.DataFrame, statistics: Sequence[Any] = (LOG10_MEAN,)
) -> Peer:
    """Predicts the columns that `rows` lacks."""
    fit = partial(
        train_boosters,
        training_table,
        list(training_table.columns.difference(rows.columns)),
        statistics,
    )
    return make_fitted_peer(
        "LightGBM",
        fit,
        lambda boosters, subset: [booster.predict(subset) for booster in boosters],
        rows,
    )


def make_mixture_peer(
    rows: pd.DataFrame, training_table: pd.DataFrame, model: Any, apply: Callable[..., Any]
) -> Peer:
    """Uses as many components as `model`, limited to the same number of covariances."""
    components = model["products"] or model["leaves"]
    components = max(components * components // model["leaves"], 1)
    mixture = GaussianMixture(components, init_params="random_from_data", tol=1e9, random_state=0)
    return make_fitted_peer(
        "scikit-learn", lambda: mixture.fit(compute_logarithms(training_table[:5000])), apply, rows
    )


@cache
def measure_spflow() -> Any:
    """Returns SPFlow's seconds per row for each task, on the default training table."""
    command = [f"{ROOT}/.venv-spflow/bin/python", f"{ROOT}/bench/spn/spflow_peer.py", "time"]
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, compute_logarithms(generate_continuous(TRAINING_ROWS, 1)))
        return json.loads(subprocess.check_output([*command, file.name]))


def make_spflow_peer(name: str, task: str, rows: int) -> Peer:
    return Peer(name, lambda: float(rows * measure_spflow()[task]))


def train_model(context: Context, table: pd.DataFrame, targets: Sequence[str]) -> Any:
    """Stores the model "m", and returns its description."""
    context.store_table("training", table)
    inputs = list(table.columns.drop(targets))
    context.api.run("train", catalogue="training", model="m", replace=True, inputs=inputs)
    return context.api.get("/v1/models/m").json()


def generate_training_cases(context: Context) -> Iterator[Case]:
    def make_case(feature: str, table: pd.DataFrame, targets: Sequence[str]) -> Case:
        context.store_table("t", table)
        inputs = ",".join(table.columns.drop(targets))
        peer = Peer("LightGBM", make_timer(partial(train_boosters, table, targets, [LOG10_MEAN])))
        return Case(feature, format_shape(table), f"train m t --inputs {inputs} --replace", [peer])

    table = generate_continuous(context.select_size(TRAINING_ROWS, 300_000), 1)
    yield make_case("Train", table, TARGETS)
    peer = make_spflow_peer("SPFlow", "train", len(table))
    yield Case("Train, beside SPFlow", format_shape(table), "train m t --replace", [peer])
    learnspn_case = Case(
        "Train, LearnSPN", format_shape(table), "train m t --learner learnspn --replace", [peer]
    )
    yield from context.select_size([learnspn_case], [])  # ten times the rows take minutes
    table = generate_wide(context.select_size(3000, 30_000), 1, 32)
    table = table.assign(**drop_random_cells(table.drop(columns=WIDE_TARGETS)))
    yield make_case("Train, 20% missing", table, WIDE_TARGETS)
    yield make_case(
        "Train, wide", generate_wide(context.select_size(2000, 20_000), 1), WIDE_TARGETS
    )
    if context.is_large:
        yield make_case("Train, long", generate_continuous(3_000_000, 1), TARGETS)


def make_predict_case(
    context: Context, feature: str, rows: pd.DataFrame, stats: str, peer: Peer
) -> Case:
    command = f"predict m {context.save_table('rows', rows).name} --stats {stats} -o out.npy"
    return Case(feature, format_shape(rows), command, [peer])


def make_score_case(context: Context, feature: str, rows: pd.DataFrame, *peers: Peer) -> Case:
    return Case(
        feature,
        format_shape(rows),
        f"score m {context.save_table('rows', rows).name} -o out.npy",
        peers,
    )


def generate_inference_cases(context: Context) -> Iterator[Case]:
    training_table, rows = (
        generate_continuous(TRAINING_ROWS, 1),
        generate_continuous(context.select_size(100_000, 1_000_000), 2),
    )
    model, haloes = train_model(context, training_table, TARGETS), rows[INPUTS]
    mixture = make_mixture_peer(rows, training_table, model, GaussianMixture.score_samples)
    yield make_score_case(
        context, "Score", rows, mixture, make_spflow_peer("SPFlow's C++", "score", len(rows))
    )
    if not context.is_large:
        query = f"query m {training_table.columns[0]}={training_table.iloc[:, 0].median()} --json"
        yield Case(
            "Query, beside SPFlow",
            "8 columns",
            query,
            [make_spflow_peer("SPFlow's MPE", "query", 1)],
        )
    for feature, stats, statistics in [
        ("Predict 4 `log10_mean`", "log10_mean", [LOG10_MEAN]),
        ("Predict 4 `mean`", "mean", [MEAN]),
        ("Predict 4 × 3 quantiles", "q0.16,q0.5,q0.84", QUANTILES),
    ]:
        yield make_predict_case(
            context, feature, haloes, stats, make_lightgbm_peer(haloes, training_table, statistics)
        )

    peer = make_mixture_peer(
        rows, training_table, model, lambda fitted, subset: 10 ** fitted.sample(len(subset))[0]
    )
    yield Case("Sample", format_shape(rows), f"sample m -n {len(rows)} -o out.npy", [peer])
    context.store_table("haloes", haloes)
    yield Case(
        "Mock",
        format_shape(haloes),
        "mock g m haloes --replace",
        [make_lightgbm_peer(haloes, training_table)],
    )
    context.store_table("galaxies", rows)
    peer = make_lightgbm_peer(haloes, training_table, [MEAN, LOG10_MEAN, *QUANTILES, *TAILS])
    yield Case("Evaluate", format_shape(rows), "evaluate m galaxies", [peer])


def generate_count_cases(context: Context) -> Iterator[Case]:
    inputs = [*INPUTS, "Satellites"]
    training_table = generate_mixed(TRAINING_ROWS, 1)[inputs + TARGETS]
    rows = generate_mixed(context.select_size(100_000, 1_000_000), 2)[inputs]
    train_model(context, training_table, TARGETS)
    yield make_predict_case(
        context,
        "Predict, given a count",
        rows,
        "log10_mean",
        make_lightgbm_peer(rows, training_table),
    )


def generate_missing_value_cases(context: Context) -> Iterator[Case]:
    """Four inputs have 16 missing-value patterns; with 28, almost every pattern is unique."""
    count = context.select_size(10_000, 100_000)
    for training_table, rows, targets in [
        (generate_continuous(TRAINING_ROWS, 1), generate_continuous(10 * count, 2), TARGETS),
        (generate_wide(WIDE_TRAINING_ROWS, 1, 32), generate_wide(count, 2, 32), WIDE_TARGETS),
    ]:
        train_model(context, training_table, targets)
        inputs = drop_random_cells(rows.drop(columns=targets))
        peer = make_lightgbm_peer(
            inputs, training_table.assign(**drop_random_cells(training_table.drop(columns=targets)))
        )
        yield make_predict_case(context, "Predict, 20% missing", inputs, "log10_mean", peer)

    rows = drop_random_cells(rows)
    context.store_table("gaps", rows)
    fit = partial(
        IterativeImputer(max_iter=5, tol=0.2).fit,
        compute_logarithms(drop_random_cells(training_table)),
    )
    peer = make_fitted_peer("scikit-learn", fit, IterativeImputer.transform, rows)
    command = f"mock g m gaps --mode impute --inputs {','.join(rows.columns)} --replace"
    yield Case("Impute, 20% missing", format_shape(rows), command, [peer])


def generate_wide_table_cases(context: Context) -> Iterator[Case]:
    training_table, rows = (
        generate_wide(WIDE_TRAINING_ROWS, 1),
        generate_wide(context.select_size(10_000, 100_000), 2),
    )
    model, inputs = (
        train_model(context, training_table, WIDE_TARGETS),
        rows.drop(columns=WIDE_TARGETS),
    )
    peer = make_mixture_peer(rows, training_table, model, GaussianMixture.score_samples)
    yield make_score_case(context, "Score, wide", rows, peer)
    peer = make_mixture_peer(
        rows, training_table, model, lambda fitted, subset: 10 ** fitted.sample(len(subset))[0]
    )
    yield Case("Sample, wide", format_shape(rows), f"sample m -n {len(rows)} -o out.npy", [peer])
    yield make_predict_case(
        context, "Predict, wide", inputs, "log10_mean", make_lightgbm_peer(inputs, training_table)
    )


def generate_file_cases(context: Context) -> Iterator[Case]:
    train_model(
        context,
        *context.select_size(
            (generate_continuous(TRAINING_ROWS, 1), TARGETS), (generate_wide(2000, 1), WIDE_TARGETS)
        ),
    )
    context.run_cosmoctl("export-model m -o m.spn")
    size = (context.directory / "m.spn").stat().st_size
    label, floor = (
        f"{size / 1e6:.2g} MB",
        add_floors(make_round_trip_floor(context), make_disk_write_floor(context, size)),
    )
    yield Case("Export a model", label, "export-model m -o out.spn", [floor])
    yield Case("Import a model", label, "import-model copy m.spn --replace", [floor])


GROUPS = [
    generate_training_cases,
    generate_inference_cases,
    generate_count_cases,
    generate_missing_value_cases,
    generate_wide_table_cases,
    generate_file_cases,
]
