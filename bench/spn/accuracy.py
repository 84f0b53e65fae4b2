"""Prints the accuracy of default models on public tables, as Markdown tables.

usage: PYTHONPATH=tests python bench/spn/accuracy.py DATA_DIRECTORY SPFLOW_PYTHON

The regression tables are extracts of EAGLE (Schaye et al. 2015; McAlpine et al. 2016) and
Illustris-3, split 80/20. Models have default settings and seed 0. R² is of log10 of the target
where it is positive, given the halo columns. The binary sets are those of Lowd and Davis (2010).

eagle_z0 is not a blind test. A few of its test haloes lie below the training range, which motivated
the rule that clamps such evidence to the smallest training value. That rule was then checked on
the training rows of five tables, and all other settings were chosen without the test rows. With
451 test rows, its R² also varies by about 0.01 with the seed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from support.harness import Client, Daemon
from support.models import Model, compute_r2

INPUT_COUNTS = {"eagle_z01": 4, "eagle_z0": 4, "illustris3": 2}
PUBLISHED_LEARNSPN_SCORES = {"nltcs": -6.11, "plants": -12.97, "baudio": -40.50, "dna": np.nan}


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def compute_lightgbm_r2(
    train: pd.DataFrame, test: pd.DataFrame, inputs: list[str], target: str
) -> float:
    """Returns the better R² of constant and linear trees, with early stopping on 20% of `train`."""
    (features, labels), (test_features, test_labels) = (
        (np.log10(rows[inputs] + 1e-3).to_numpy(), np.log10(rows[target]).to_numpy())
        for rows in (train[train[target] > 0], test[test[target] > 0])
    )
    is_held_out = np.arange(len(labels)) % 5 == 0
    scores = []
    for is_linear in (False, True):
        options = {"linear_tree": is_linear, "learning_rate": 0.05, "verbose": -1}
        training = lightgbm.Dataset(features[~is_held_out], labels[~is_held_out], params=options)
        validation = training.create_valid(
            features[is_held_out], labels[is_held_out], params=options
        )
        early_stopping = lightgbm.early_stopping(50, verbose=False)
        booster = lightgbm.train(options, training, 2000, [validation], callbacks=[early_stopping])
        scores.append(compute_r2(test_labels, booster.predict(test_features)))
    return max(scores)


def print_regression_rows(api: Client, data: Path, name: str) -> None:
    train, test = (pd.read_csv(data / f"tables/{name}.{split}.csv") for split in ("train", "test"))
    Model.train_on_table(api, train)
    api.upload("test", data / f"tables/{name}.test.csv", replace="true")
    inputs = list(train.columns[: INPUT_COUNTS[name]])
    result = api.run("evaluate", model="m", catalogue="test", inputs=inputs)["result"]
    for target, scores in result["targets"].items():
        true_zeros, mock_zeros = (
            scores["distribution"][sample]["zero_fraction"] for sample in ("true", "mock")
        )
        # An interval's coverage exceeds its nominal value if an endpoint is a large point mass.
        has_point_mass = true_zeros > 0.1
        print_row(
            f"`{name}`",
            target,
            f"{scores['log10']['r2']:.3f}",
            f"{compute_lightgbm_r2(train, test, inputs, target):.3f}",
            "" if has_point_mass else f"{scores['coverage_68']:.3f}, {scores['coverage_95']:.3f}",
            f"{true_zeros:.3f}, {mock_zeros:.3f}" if has_point_mass else "",
        )


def print_density_row(api: Client, data: Path, name: str) -> None:
    train, test = (
        pd.read_csv(data / f"binary/{name}.{split}.data", header=None).add_prefix("V")
        for split in ("train", "test")
    )
    scores = [
        Model.train_on_table(api, train, learner=learner).score_rows(test).mean()
        for learner in ("mixture", "learnspn")
    ]
    print_row(name, *(f"{score:.2f}" for score in [*scores, PUBLISHED_LEARNSPN_SCORES[name]]))


def compute_spflow_difference(api: Client, data: Path, python: str, directory: Path) -> float:
    """Returns the largest difference between cosmod's and SPFlow's scores of an exported model."""
    table = pd.read_csv(data / "tables/eagle_z0.train.csv")
    table = table.assign(
        bit=table.M200 > 1e12, third=table.index % 3, log=np.log10(table.Vmax) - 2.3
    ).astype(float)
    model = Model.train_on_table(api, table, preset="portable", members=1)
    model_path, rows_path = directory / "model.txt", directory / "rows.npy"
    model_path.write_bytes(model.export_file("spflow"))
    np.save(rows_path, table.to_numpy())
    script = Path(__file__).with_name("spflow_peer.py")
    output = subprocess.check_output([python, script, "read", model_path, rows_path])
    return float(np.abs(model.score_rows(table) - json.loads(output)).max())


def main() -> None:
    data, spflow_python = Path(sys.argv[1]), sys.argv[2]
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory, "data")) as daemon:
        print_header(
            "Table", "Target", "R²", "LightGBM", "68% and 95% coverage", "Zero fraction: true, mock"
        )
        for name in INPUT_COUNTS:
            print_regression_rows(daemon.admin, data, name)
        print()
        print_header("Test log-likelihood", "`mixture`", "`learnspn`", "Published LearnSPN")
        for name in PUBLISHED_LEARNSPN_SCORES:
            print_density_row(daemon.admin, data, name)
        print()
        difference = compute_spflow_difference(daemon.admin, data, spflow_python, Path(directory))
        print_header("Export", "Largest difference from SPFlow's log-likelihood")
        print_row("`portable` model of `eagle_z0`", f"{difference:.0e}")


if __name__ == "__main__":
    main()
