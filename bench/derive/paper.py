"""Runs the paper's study on several random splits, and prints the scores as a Markdown table.

usage: PYTHONPATH=tests python bench/derive/paper.py DATA_DIRECTORY SPLIT_COUNT [SAMPLE...]

Each score is the median test R² over the splits. "Improved" counts the splits in which history
exceeded the control. Ridge regression on the same logarithms shows how much information the history
holds, independently of the learner. The samples are small, so they constrain the full simulations
only weakly. Each sample is described by the function that prepares it.
"""

from __future__ import annotations

import io
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from support.harness import Client, Daemon

WITH, WITHOUT, EARLY = "with history", "without history", "early snapshots"
TITLES = [
    "Sample (training, test rows)",
    "Target",
    "R² without history",
    "With",
    "Improved",
    "Ridge: without, with",
    "Early snapshots",
    "One bit: without, with, early",
]


def prepare_eagle(api: Client, data: Path) -> dict[str, Any]:
    """Uploads 428 main branches of Ref-L0050N0752 (Schaye et al. 2015; McAlpine et al. 2016).

    They are selected by stellar mass, and have redshifts instead of snapshot numbers. The halo
    columns are the subhalo's dark mass, and its group's mass and radius at 200 times the mean
    density.
    """
    api.upload("branches", data / "eagle" / "L50_mainbranch.csv")
    api.upload("haloes", data / "eagle" / "L50_mainbranch_halo.csv")
    query = """
        SELECT DescGalaxyID AS GalaxyID, max(DescGalaxyID) OVER branch AS TopLeafID,
               29 - dense_rank() OVER (ORDER BY z) AS SnapNum, DMmass, M200DMmean, R200DMmean,
               BHmass, Starmass, Vmax
        FROM branches LEFT JOIN haloes USING (DescGalaxyID)
        WINDOW branch AS (PARTITION BY ProjGalaxyID)"""
    api.run("sql", catalogue="eagle_trees", query=query)
    return {
        "trees": "eagle_trees",
        "halo_columns": ["DMmass", "M200DMmean", "R200DMmean"],
        "galaxy_columns": ["BHmass", "Starmass", "Vmax"],
    }


def prepare_eagle_centrals(api: Client, data: Path) -> dict[str, Any]:
    """Takes subhaloes with over half of their group's mass as centrals, which are not marked."""
    return prepare_eagle(api, data) | {"select": "DMmass > 0.5 * M200DMmean"}


def prepare_millennium(api: Client, data: Path) -> dict[str, Any]:
    """Uploads 71 trees of the milli-Millennium run (Springel et al. 2005), and selects centrals.

    The snapshots are those nearest to the paper's. Group sizes count only subhaloes in the extract.
    """
    api.upload("raw", data / "other_sims" / "millenniumTestTrees.csv")
    query = """
        SELECT *, sum(np) OVER fof AS GroupParticles, count(*) OVER fof AS NumOfSubhalos
        FROM raw WINDOW fof AS (PARTITION BY firstHaloInFOFgroupId)"""
    api.run("sql", catalogue="millennium_trees", query=query)
    return {
        "dark_trees": "millennium_trees",
        "links": {"id": "haloId"},
        "halo_columns": ["GroupParticles", "m_tophat", "halfmassRadius", "NumOfSubhalos"],
        "select": "haloId = firstHaloInFOFgroupId",
        "last": 63,
        "history": [59, 56, 53, 51, 48],
        "early": [27, 30, 31, 32, 34],
    }


def prepare_synthetic(api: Client, data: Path) -> dict[str, Any]:
    """Uses the default universe, where history matters by construction, to test the method."""
    return {}


SAMPLES: dict[str, Callable[[Client, Path], dict[str, Any]]] = {
    "eagle": prepare_eagle,
    "eagle_centrals": prepare_eagle_centrals,
    "millennium": prepare_millennium,
    "synthetic": prepare_synthetic,
}


def list_model_scores(report: Any) -> list[dict[str, Any]]:
    return [
        {"simulation": table["simulation"], "training": table["training"], "protocol": protocol}
        | {"training_rows": table[protocol]["training_rows"]}
        | feature
        for table in report["tables"]
        for protocol in ("one_bit", "continuous")
        for feature in table[protocol]["features"]
    ]


def compute_ridge_r2(
    logs: pd.DataFrame, is_held_out: pd.Series, target: str, inputs: list[str]
) -> float:
    has_target = logs[target].notna()
    train, test = has_target & ~is_held_out, has_target & is_held_out
    x = ((logs[inputs] - logs[inputs][train].mean()) / logs[inputs][train].std()).fillna(0)
    y = logs[target] - logs[target][train].mean()
    weights = np.linalg.solve(x[train].T @ x[train] + np.eye(len(inputs)), x[train].T @ y[train])
    return float(1 - ((y[test] - x[test] @ weights) ** 2).mean() / y[test].var(ddof=0))


def list_ridge_scores(api: Client, report: Any) -> list[dict[str, Any]]:
    rows = []
    for table in report["tables"]:
        if table["training"] != WITH:
            continue
        path = f"/v1/catalogues/study_{table['data_set']}/rows?format=csv"
        data_set = pd.read_csv(io.BytesIO(api.get(path).content))
        logs = data_set.where(data_set > 0).map(np.log10)
        history_columns = list(data_set.filter(regex=r"_\d+$"))
        halo_columns = sorted({name.rsplit("_", 1)[0] for name in history_columns})
        for target in (feature["feature"] for feature in table["continuous"]["features"]):
            control_inputs = [name for name in halo_columns if name != target]
            for training, inputs in (
                (WITH, control_inputs + history_columns),
                (WITHOUT, control_inputs),
            ):
                r2 = compute_ridge_r2(logs, data_set.held_out == 1, target, inputs)
                keys = {"simulation": table["simulation"], "protocol": "ridge", "feature": target}
                rows.append(keys | {"training": training, "r2": r2})
    return rows


def collect_scores(api: Client, request: dict[str, Any], split_count: int) -> pd.DataFrame:
    rows = []
    for seed in range(1, split_count + 1):
        report = api.run("paper", name="study", replace=True, seed=seed, **request)["result"]
        scores = list_model_scores(report) + list_ridge_scores(api, report)
        rows += [row | {"seed": seed} for row in scores]
    return pd.DataFrame(rows).astype({"r2": float})


def format_target_row(sample: str, scores: pd.DataFrame) -> str:
    """Formats the `scores` of one target, over all splits, as a table row."""
    r2 = scores.pivot(index="seed", columns=["protocol", "training"], values="r2")

    def format_medians(protocol: str, *training_sets: str) -> str:
        return ", ".join(f"{r2[protocol, training].median():.2f}" for training in training_sets)

    trials = scores[(scores.protocol == "continuous") & (scores.training == WITH)]
    improved_count = (r2["continuous", WITH] > r2["continuous", WITHOUT]).sum()
    cells = [
        f"`{sample}` ({trials.training_rows.mean():.0f}, {trials.rows.mean():.0f})",
        scores.feature.iloc[0],
        format_medians("continuous", WITHOUT),
        format_medians("continuous", WITH),
        f"{improved_count} of {len(r2)}",
        format_medians("ridge", WITHOUT, WITH),
        format_medians("continuous", EARLY),
        format_medians("one_bit", WITHOUT, WITH, EARLY),
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    data, split_count = Path(sys.argv[1]), int(sys.argv[2])
    print("| " + " | ".join(TITLES) + " |\n" + "|---" * len(TITLES) + "|")
    with tempfile.TemporaryDirectory() as directory, Daemon(Path(directory) / "data") as daemon:
        for sample in sys.argv[3:] or SAMPLES:
            api = daemon.create_user()
            scores = collect_scores(api, SAMPLES[sample](api, data), split_count)
            for _, target_scores in scores.groupby(["simulation", "feature"], sort=False):
                print(format_target_row(sample, target_scores), flush=True)


if __name__ == "__main__":
    main()
