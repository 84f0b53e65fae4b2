"""Training on data with errors, limits and a selection, and the uncertainty of the answers."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model

SLOPE, SCATTER = 0.8, 0.25
DEX_ERRORS = {name: {"error": f"{name}_err", "error_unit": "dex"} for name in "XY"}


def draw_true_logs(random, row_count, is_uniform=False):
    x = random.uniform(-1, 1, row_count) if is_uniform else random.normal(0, 0.55, row_count)
    return 12 + x, 10 + SLOPE * x + random.normal(0, SCATTER, row_count)


def add_errors(random, x, y):
    errors = random.uniform(0.1, 0.3, (2, len(x)))
    observed = 10 ** (np.array([x, y]) + random.normal(0, errors))
    return pd.DataFrame(
        {"X": observed[0], "Y": observed[1], "X_err": errors[0], "Y_err": errors[1]}
    )


def check_relation(model, is_log=True):
    values, key = ([10**11.5, 1e12, 10**12.5], "log10_") if is_log else ([11.5, 12, 12.5], "")
    low, middle, high = (model.query_target("Y", X=value) for value in values)
    assert high[f"{key}mean"] - low[f"{key}mean"] == approx(SLOPE, abs=0.05)
    assert middle[f"{key}mean"] == approx(10, abs=0.04)
    assert middle[f"{key}sd"] == approx(SCATTER, abs=0.02)


@pytest.mark.parametrize("is_uniform", [False, True])
def test_errors_on_both_axes_are_deconvolved(api, is_uniform):
    random = np.random.default_rng(0)
    table = add_errors(random, *draw_true_logs(random, 3000, is_uniform))
    model = Model.train_on_table(api, table, column_settings=DEX_ERRORS)
    assert list(model.get_columns()) == ["X", "Y"]
    check_relation(Model.upload_file(api, model.export_file(), "cosmod"))


def test_errors_in_the_unit_of_logarithmic_values(api):
    random = np.random.default_rng(1)
    table = add_errors(random, *draw_true_logs(random, 3000))
    table[["X", "Y"]] = np.log10(table[["X", "Y"]])
    settings = {name: {"error": f"{name}_err"} for name in "XY"}
    check_relation(Model.train_on_table(api, table, column_settings=settings), is_log=False)


def test_additive_errors_on_a_logarithmic_column(api):
    random = np.random.default_rng(2)
    x, y = draw_true_logs(random, 1500)
    table = pd.DataFrame({"X": 10**x, "Y": 10**y + random.normal(0, 3e9, 1500), "Y_err": 3e9})
    assert table.Y.min() < 0
    settings = {"Y": {"error": "Y_err", "kind": "log"}}
    check_relation(Model.train_on_table(api, table, column_settings=settings))


@pytest.mark.parametrize("side", ["upper_limit", "lower_limit"])
@pytest.mark.parametrize("is_uniform", [False, True])
def test_limits_are_censored_values(api, side, is_uniform):
    x, y = draw_true_logs(np.random.default_rng(3), 2000, is_uniform)
    limit = np.quantile(y, 0.4 if side == "upper_limit" else 0.6)
    is_limit = y < limit if side == "upper_limit" else y > limit
    table = pd.DataFrame({"X": 10**x, "Y": 10 ** np.where(is_limit, limit, y), "flag": is_limit})
    check_relation(Model.train_on_table(api, table, column_settings={"Y": {side: "flag"}}))


@pytest.mark.parametrize(
    ("is_uniform", "has_errors"), [(False, False), (True, False), (False, True)]
)
def test_selection_is_removed(api, is_uniform, has_errors):
    random = np.random.default_rng(4)
    x, y = draw_true_logs(random, 8000, is_uniform)
    table = add_errors(random, x, y) if has_errors else 10 ** pd.DataFrame({"X": x, "Y": y})
    options = {
        "selection": {"Y": {"min": 8e9}},
        "column_settings": DEX_ERRORS if has_errors else {},
    }
    check_relation(Model.train_on_table(api, table[table.Y > 8e9], **options))


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"column_settings": {"Y": {"error": "absent"}}}, "column_settings.Y.error"),
        ({"column_settings": {"Y": {"error": "signed"}}}, "column_settings.Y.error"),
        ({"column_settings": {"Y": {"error_unit": "dex"}}}, "column_settings.Y.error_unit"),
        ({"column_settings": {"Y": {"upper_limit": "X"}}}, "column_settings.Y.upper_limit"),
        ({"selection": {"Y": {"min": 1e10}}}, "selection"),
        ({"selection": {"Y": 1e10}}, "selection"),
        ({"selection": {"y": {"min": 1}}}, "selection"),
    ],
)
def test_invalid_measurements_name_their_field(api, options, field):
    x, y = draw_true_logs(np.random.default_rng(0), 50)
    api.upload("c", pd.DataFrame({"X": 10**x, "Y": 10**y, "signed": x - 12}).to_csv(index=False))
    request = {"kind": "train", "catalogue": "c", "model": "m", **options}
    response = api.post("/v1/jobs", json=request, expect=None)
    problem = response.json()
    if response.ok:
        problem = api.wait(f"/v1/jobs/{problem['id']}", "ERROR")
    assert field in (problem.get("field"), problem.get("error_field"))


@pytest.mark.parametrize("has_errors", [False, True])
def test_uncertainty_matches_scatter_between_training_sets(api, has_errors):
    z_scores = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        x, y = draw_true_logs(random, 250)
        table = add_errors(random, x, y) if has_errors else 10 ** pd.DataFrame({"X": x, "Y": y})
        model = Model.train_on_table(api, table, column_settings=DEX_ERRORS if has_errors else {})
        sweep = model.post_query("sweep", column="X", values=[10**11.4, 10**12.6], uncertainty=True)
        for point, offset in zip(sweep["points"], [-0.6, 0.6], strict=True):
            target = point["targets"]["Y"]
            for name, truth in [("log10_mean", 10 + SLOPE * offset), ("log10_sd", SCATTER)]:
                z_scores.append((target[name] - truth) / target["uncertainty"][name])
    assert 0.65 < np.sqrt(np.mean(np.square(z_scores))) < 1.35


def test_query_counts_nearby_training_rows(api):
    x, y = draw_true_logs(np.random.default_rng(0), 2000)
    model = Model.train_on_table(api, 10 ** pd.DataFrame({"X": x, "Y": y}))
    for value in (12, 13):
        response = model.post_query(
            "query", given={"X": 10.0**value}, quantiles=[0.5], uncertainty=True
        )
        assert response["nearby_rows"] == approx((np.abs(x - value) < x.std() / 4).sum(), rel=0.2)
        assert response["targets"]["Y"]["uncertainty"]["quantiles"][0] > 0
    imported = Model.upload_file(api, "Gaussian(V0|mean=0;stdev=1)", name="imported")
    assert imported.post_query("query", 400, uncertainty=True)["field"] == "uncertainty"
