"""Training, mocks and evaluation on synthetic tables with known distributions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model, compute_r2


def make_catalogue(row_count=3000, seed=0):
    random = np.random.default_rng(seed)
    mass = 11 + random.exponential(0.5, row_count)
    stars = 10 + 0.8 * (mass - 12) + random.normal(0, 0.2, row_count)
    return pd.DataFrame(
        {
            "HaloID": 2**60 + np.arange(row_count),
            "M200": 10**mass,
            "R200": 200 * 10 ** ((mass - 12) / 3),
            "Satellites": random.poisson(10 ** (0.9 * (mass - 11))),
            "Stars": 10**stars,
            "Hole": np.where(
                random.random(row_count) < 0.3,
                0,
                np.maximum(10 ** (stars - 3 + random.normal(0, 0.3, row_count)), 1e6),
            ),
            "Shape": np.where(stars + random.normal(0, 0.2, row_count) > 9.8, "elliptical", "disc"),
        }
    )


@pytest.fixture(scope="module")
def model(daemon):
    settings = {"M200": {"unit": "Msun"}}
    return Model.train_on_table(
        daemon.create_user(), make_catalogue(), inputs=["M200", "R200"], column_settings=settings
    )


def test_column_kinds_are_inferred(model):
    columns = model.get_columns()
    kinds = {name: column["kind"] for name, column in columns.items()}
    assert kinds == {
        "M200": "log",
        "R200": "log",
        "Satellites": "count",
        "Stars": "log",
        "Hole": "log",
        "Shape": "category",
    }
    assert columns["Hole"]["point_masses"] == [0, 1e6]
    assert columns["M200"]["lower_bound"] == approx(1e11, rel=0.01)
    assert [entry["column"] for entry in model.result["left_out"]] == ["HaloID"]


def test_draws_preserve_bounds_point_masses_and_relations(model):
    draws, truth = model.draw_samples(20000), make_catalogue()
    assert draws.M200.min() >= 1e11
    assert draws.Hole[draws.Hole > 0].min() == 1e6
    for column, value in [("Hole", 0), ("Hole", 1e6), ("Satellites", 0), ("Shape", "disc")]:
        assert (draws[column] == value).mean() == approx((truth[column] == value).mean(), abs=0.012)
    assert np.abs(np.log10(draws.R200 / 200 / (draws.M200 / 1e12) ** (1 / 3))).max() < 1e-3


@pytest.mark.parametrize("given", [{}, {"M200": 1.3e11}, {"Stars": {"min": 3e9}, "Shape": "disc"}])
@pytest.mark.parametrize("target", ["R200", "Satellites", "Hole"])
def test_moments_of_bounded_and_count_columns_match_draws(model, target, given):
    summary = model.query_target(target, [0.7], **given)
    draws = model.draw_samples(40000, given=given, targets=[target])[target]
    logs = np.log10(draws[draws > 0])
    assert summary["mean"] == approx(draws.mean(), abs=4.5 * summary["sd"] / 200)
    assert summary["log10_mean"] == approx(logs.mean(), abs=4.5 * logs.std() / len(logs) ** 0.5)
    assert summary["log10_sd"] == approx(logs.std(), rel=0.04)
    assert summary["p_zero"] == approx((draws == 0).mean(), abs=0.01)
    assert (
        (draws < summary["quantiles"][0]).mean() - 0.01
        < 0.7
        < (draws <= summary["quantiles"][0]).mean() + 0.01
    )


def test_scores_are_normalised_and_predict_agrees_with_query(model):
    assert np.exp(model.score_rows(pd.DataFrame({"Satellites": range(20000)}))).sum() == approx(
        1, abs=1e-4
    )
    masses = 1e11 * (1 + np.geomspace(1e-6, 1e7, 20000))
    assert np.trapezoid(np.exp(model.score_rows(pd.DataFrame({"M200": masses}))), masses) == approx(
        1, abs=2e-3
    )
    names = ["mean", "sd", "log10_mean", "log10_sd", "p_zero"]
    row = model.post_table(
        "predict", pd.DataFrame({"M200": [2e11]}), targets="Hole", stats=",".join(names)
    )
    assert list(row.drop(columns="flag").iloc[0]) == approx(
        [model.query_target("Hole", M200=2e11)[name] for name in names]
    )


@pytest.mark.parametrize("radius", [200, 210, 420])
def test_inconsistent_dependent_variable_is_ignored(model, radius):
    response = model.post_query("query", given={"M200": 1e12, "R200": radius}, targets=["Stars"])
    assert response["ignored"] == ["R200"]
    assert response["targets"]["Stars"]["log10_mean"] == approx(10, abs=0.03)


@pytest.mark.parametrize("has_redshift", [True, False])
def test_high_redshift_model_extrapolates_to_redshift_zero(api, has_redshift):
    table = make_catalogue()[["M200", "R200", "Stars"]].assign(
        z=np.resize([2.01, 2.24, 2.48, 3.02], 3000)
    )
    table["R200"] /= (0.3 * (1 + table.z) ** 3 + 0.7) ** (1 / 3)
    model = Model.train_on_table(api, table if has_redshift else table.drop(columns="z"))
    given = {"M200": 1e12, "R200": 200} | ({"z": 0} if has_redshift else {})
    summary = model.query_target("Stars", **given)
    assert (summary["log10_mean"], summary["log10_sd"]) == approx((10, 0.2), abs=0.1)


@pytest.mark.parametrize("learner", ["mixture", "learnspn"])
@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1.5] * 50, "b": np.linspace(0, 1, 50)},
        {"a": [1.5] * 1000, "b": [7] * 1000},
        {"a": [1.5] * 6, "b": [1, 1, 1, 2, 2, 30]},
        {"a": [1.5] * 20, "b": [*np.linspace(1, 2, 19), 1e6]},
        {"a": [1.5], "b": [-2.5]},
    ],
)
def test_degenerate_tables_train_save_and_sample(api, columns, learner):
    model = Model.upload_file(
        api,
        Model.train_on_table(api, pd.DataFrame(columns), learner=learner).export_file(),
        "cosmod",
    )
    draws = model.draw_samples(200)
    assert (draws.a == 1.5).all()
    assert min(columns["b"]) <= draws.b.median() <= max(columns["b"])
    assert model.post_query("probability", event={"a": 1.5})["probability"] == approx(1)
    assert np.isfinite(model.score_rows(pd.DataFrame(columns))).all()


def test_training_handles_missing_cells_and_empty_column(api):
    table = make_catalogue().drop(columns="HaloID")
    table = table.mask(np.random.default_rng(1).random(table.shape) < 0.1).assign(Nothing=None)
    model = Model.train_on_table(api, table)
    assert model.result["rows"] == 3000
    assert model.result["left_out"] == [{"column": "Nothing", "reason": "is empty"}]
    summary = model.query_target("Stars", M200=1e12, R200=210)
    assert (summary["log10_mean"], summary["log10_sd"]) == approx((10, 0.2), abs=0.03)


def test_model_is_invariant_to_units_and_thread_count(start_daemon):
    table = make_catalogue(6000)[["M200", "Stars"]].assign(
        v=np.random.default_rng(1).normal(size=6000)
    )
    single_thread, multithread = (
        Model.train_on_table(start_daemon("--threads", n).admin, table) for n in (1, 3)
    )
    assert single_thread.export_file() == multithread.export_file()
    scaled = table.assign(Stars=table.Stars * 1e10, v=table.v * 1e10)
    assert Model.train_on_table(multithread.api, scaled).score_rows(scaled) + 2 * np.log(
        1e10
    ) == approx(single_thread.score_rows(table), abs=1e-5)


def test_training_applies_weights_filter_and_column_settings(api):
    table = pd.DataFrame({"x": np.random.default_rng(2).normal(size=4000), "keep": [0, 1] * 2000})
    table["w"] = np.exp(table.x / 2)
    table.loc[table.keep == 0, "x"] += 100
    settings = {"x": {"kind": "real", "range": [-1, 1]}}
    model = Model.train_on_table(
        api, table, columns=["x"], weights="w", filter={"keep": 1}, column_settings=settings
    )
    assert model.query_target("x")["mean"] == approx(0.5, abs=0.08)
    assert model.post_query("query", given={"x": 2})["outside"] == ["x"]
    request = {"kind": "train", "catalogue": "m", "model": "n", "columns": ["kep"]}
    assert '"keep"' in api.post("/v1/jobs", json=request, expect=400).json()["detail"]


@pytest.mark.slow
def test_wide_table_finds_predictive_inputs(api):
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(2500, 200))).add_prefix("x")
    table["y"] = table.x150 + table.x7 + random.normal(0, 0.5, 2500)
    model = Model.train_on_table(api, table[:2000], inputs=list(table.columns[:-1]))
    assert (
        compute_r2(
            table.y[2000:].to_numpy(),
            model.post_table("predict", table[2000:], targets="y")["y.mean"],
        )
        > 0.85
    )


def test_mock_converts_units_keeps_ids_and_flags_rows(model):
    haloes = pd.DataFrame({"id": 2**60 + np.arange(2003), "mass": [0.7e12] * 2000 + [1e9, -1, 1]})
    inputs = {"M200": {"column": "mass", "unit": "Msun/h"}}
    result, mock = model.run_mock(haloes, inputs=inputs, h=0.7, prefix="m_", filter={"mass__ne": 1})
    assert list(mock.id) == list(haloes.id[:-1])
    assert list(mock.m_flag[-3:]) == [0, 1, 2]
    assert (result["impossible"], result["unused_inputs"]) == (1, ["R200"])
    assert result["evidence"]["M200"]["median_percentile"] == approx(87, abs=2)
    stars = np.log10(mock.m_Stars[:2000])
    assert (stars.mean(), stars.std()) == approx((10, 0.2), abs=0.03)

    request = {"kind": "mock", "model": "m", "catalogue": "haloes", "output": "bad"}
    for options, expected_text in [
        ({}, "no column"),
        ({"inputs": inputs}, 'needs "h"'),
        ({"inputs": {"M200": "mass"}, "h": 0.7}, '"h" is unused'),
        ({"inputs": {"M200": inputs["M200"] | {"scale": 1}}}, "only one"),
        ({"inputs": {"mass": "M200"}}, "in the model"),
        ({"inputs": {"M200": {"column": "mass", "unit": "km/s"}}}, "cannot be converted"),
    ]:
        assert (
            expected_text
            in model.api.post("/v1/jobs", json=request | options, expect=400).json()["detail"]
        )
    rescaled_inputs = {"M200": {"column": "mass", "scale": 1e-10}}
    assert "units" in model.api.run(**request, phase="ERROR", inputs=rescaled_inputs)["error"]
    model.api.get("/v1/catalogues/bad", expect=404)


def test_mock_imputes_cells_and_scores_outliers(model):
    truth = make_catalogue(500, seed=5)
    incomplete = truth.assign(Stars=truth.Stars.where(truth.index % 2 == 0))
    _, filled = model.run_mock(incomplete, mode="impute")
    pd.testing.assert_frame_equal(filled[truth.columns][::2], truth[::2])
    assert np.corrcoef(np.log10(filled.Stars[1::2]), np.log10(truth.Stars[1::2]))[0, 1] > 0.75
    truth.loc[7, "Stars"] *= 1e4
    assert model.run_mock(truth[["M200", "Stars"]], mode="outliers")[1].log_density.idxmin() == 7


def test_outlier_mode_flags_out_of_range_rows(model):
    result, scored = model.run_mock(pd.DataFrame({"M200": [1e12, 1e18, 1e9]}), mode="outliers")
    assert scored.flag.tolist() == [0, 1, 1]
    assert result["outside"] == 2


def test_evaluation_matches_predictions(model):
    truth = make_catalogue(2000, seed=6)
    model.api.upload("test", truth.to_csv(index=False))
    result = model.api.run("evaluate", model="m", catalogue="test", volume=100)["result"]
    stars = result["targets"]["Stars"]
    predicted = model.post_table("predict", truth[["M200"]], targets="Stars", stats="log10_mean")
    assert stars["log10"]["r2"] == approx(
        compute_r2(np.log10(truth.Stars), predicted["Stars.log10_mean"])
    )
    assert (stars["coverage_68"], stars["coverage_95"]) == approx((0.68, 0.95), abs=0.03)
    assert stars["log_likelihood"]["mean"] == approx(
        model.score_rows(truth[["M200", "Stars"]], given="M200").mean()
    )
    widths = np.diff(np.log10(stars["distribution"]["edges"]))
    assert widths @ stars["distribution"]["true"]["number_density"] == approx(20)
    assert result["targets"]["Shape"]["accuracy"] > 0.8

    reference = {"catalogue": "m", "volume": 150}
    unpaired = model.api.run(
        "evaluate", model="m", catalogue="test", volume=100, reference=reference
    )
    distribution = unpaired["result"]["targets"]["Stars"]["distribution"]
    assert (distribution["true"]["rows"], distribution["mock"]["rows"]) == (3000, 2000)
    assert distribution["ks_distance"] < 0.05
    assert model.api.get(f"{model.path}/evaluations").json()["count"] == 2


def test_paper_preset_binarises_at_the_mean(api):
    model = Model.train_on_table(
        api, make_catalogue()[["M200", "Stars"]], preset="paper", inputs=["M200"]
    )
    test = make_catalogue(1000, seed=7)
    api.upload("test", test.to_csv(index=False))
    stars = api.run("evaluate", model="m", catalogue="test", preset="paper")["result"]["targets"][
        "Stars"
    ]
    assert stars["mse"] + stars["accuracy"] == approx(1)
    assert stars["accuracy"] == approx(
        ((test.M200.mean() < test.M200) == (test.Stars > test.Stars.mean())).mean()
    )
    assert b"Bernoulli" in model.export_file("spflow")


def test_portable_model_round_trips_through_spflow(api, model):
    table = make_catalogue(600)[["M200", "Satellites", "Stars"]]
    portable = Model.train_on_table(api, table, preset="portable", members=1)
    copy = Model.upload_file(api, portable.export_file("spflow"), name="copy")
    assert copy.score_rows(table.set_axis(["V0", "V1", "V2"], axis=1)) == approx(
        portable.score_rows(table)
    )
    assert (
        "portable"
        in model.api.get(f"{model.path}/export?format=spflow", expect=400).json()["detail"]
    )


def test_rounded_zero_is_point_mass_at_zero(api):
    model = Model.train_on_table(api, pd.DataFrame({"z": [2.2e-16, *np.linspace(0.1, 5, 28)] * 20}))
    assert model.query_target("z")["p_zero"] == approx(1 / 29, abs=0.005)
    assert model.score_rows(pd.DataFrame({"z": [0, 2.2e-16]})) == approx(np.log(1 / 29), abs=0.1)


def test_ridge_limits_overfitting_with_few_rows(api):
    random = np.random.default_rng(4)
    mass = random.normal(size=(1060, 1))
    table = pd.DataFrame(mass + random.normal(0, 0.2, (1060, 36))).add_prefix("x")
    table["y"] = mass[:, 0] + random.normal(0, 0.5, 1060)
    model = Model.train_on_table(api, table[:60], inputs=list(table.columns[:-1]))
    predicted = model.post_table("predict", table[60:], targets="y")["y.mean"]
    assert (
        compute_r2(table.y[60:].to_numpy(), predicted) > 0.65
    )  # true model: 0.8; least squares: 0.5


@pytest.mark.parametrize("signed", [False, True])
def test_heavy_tail_does_not_inflate_mean(api, signed):
    random = np.random.default_rng(0)
    values = 10 ** np.r_[random.normal(0, 0.3, 2000), random.uniform(-25, 0, 20)]
    if signed:
        values = np.r_[random.normal(0, 1, 2000), 10 ** random.uniform(0, 6, 20)]
    model = Model.train_on_table(api, pd.DataFrame({"rate": values}))
    ceiling = 10 * values.max()
    draws = model.draw_samples(200000).rate.clip(-ceiling, ceiling)
    summary = model.query_target("rate")
    assert summary["mean"] == approx(values.mean(), abs=0.2 * values.std())
    assert summary["mean"] == approx(draws.mean(), abs=0.02 * draws.std())
    assert summary["sd"] == approx(draws.std(), rel=0.3)


@pytest.mark.parametrize("fill", [1e37, -1e30])
def test_rare_fill_value_is_point_mass(api, fill):
    magnitudes = np.r_[np.random.default_rng(0).normal(-18, 1, 300), fill, fill]
    model = Model.train_on_table(api, pd.DataFrame({"r": magnitudes}))
    assert model.get_columns()["r"]["point_masses"] == [fill]
    assert model.query_target("r", [0.16, 0.84])["quantiles"] == approx([-19, -17], abs=0.2)


def test_subfind_identifiers_are_excluded(api):
    random = np.random.default_rng(0)
    names = ["SubhaloIDMostbound", "GroupFirstSub"]
    table = pd.DataFrame(random.integers(10**11, size=(100, 2)), columns=names)
    model = Model.train_on_table(api, table.assign(mass=random.lognormal(size=100)))
    assert [entry["column"] for entry in model.result["left_out"]] == names


def test_mass_with_lower_tail_uses_log_scale(api):
    random = np.random.default_rng(0)
    logs = np.where(
        random.random(1080) < 0.25, random.uniform(9, 11.5, 1080), random.normal(12, 0.05, 1080)
    )
    table = pd.DataFrame(10 ** (logs[:, None] + random.normal(0, 0.05, (1080, 12)))).add_prefix("m")
    model = Model.train_on_table(api, table[:80].assign(x=random.uniform(0, 100, 80)))
    assert [model.get_columns()[name]["scale"] for name in ("m0", "x")] == ["log", "linear"]
    predicted = model.post_table("predict", table[80:], targets="m0", stats="log10_mean")
    assert compute_r2(np.log10(table.m0[80:].to_numpy()), predicted["m0.log10_mean"]) > 0.98


def test_small_sample_with_lower_tail_preserves_mean(api):
    values = np.random.default_rng(0).gamma(0.1, size=150)
    model = Model.train_on_table(api, pd.DataFrame({"rate": values}))
    draws = model.draw_samples(20000).rate
    assert draws.mean() == approx(values.mean(), rel=0.7)


def test_identifier_names_match_only_at_word_boundary(api):
    ids = ["id", "GalaxyID", "haloId", "upid", "OBJID", "tree_root_id", "ParticleIDs"]
    measured = ["Centroid", "X_CENTROID", "Nvoid", "ngrid", "fluid", "n_valid"]
    cells = np.random.default_rng(0).integers(40, size=(100, len(ids + measured)))
    model = Model.train_on_table(api, pd.DataFrame(cells, columns=ids + measured), members=1)
    assert [entry["column"] for entry in model.result["left_out"]] == ids


def test_large_offset_preserves_standard_deviation(api):
    dates = np.random.default_rng(0).normal(2459000.5, 0.01, 1000)
    model = Model.train_on_table(api, pd.DataFrame({"date": dates}))
    assert model.query_target("date")["sd"] == approx(dates.std(), rel=0.03)


def make_correlated_catalogue(row_count, seed):
    """Returns two targets with correlated scatter of 0.2 and 0.1 dex about their relations."""
    random = np.random.default_rng(seed)
    mass = 11 + random.exponential(0.5, row_count)
    residuals = random.multivariate_normal([0, 0], [[0.04, 0.012], [0.012, 0.01]], row_count)
    logs = pd.DataFrame(compute_mean_relations(mass) + residuals, columns=["Stars", "Sigma"])
    return 10 ** logs.assign(M200=mass)


def compute_mean_relations(mass):
    return np.column_stack([10 + np.tanh(mass - 12) + 0.3 * (mass - 12), 2 + (mass - 12) / 3])


def test_predictions_approach_bayes_limit_and_mock_preserves_scatter(api):
    model = Model.train_on_table(api, make_correlated_catalogue(3000, seed=1), inputs=["M200"])
    test = make_correlated_catalogue(20000, seed=2)
    true_means = compute_mean_relations(np.log10(test.M200))
    api.upload("test", test.to_csv(index=False))
    targets = api.run("evaluate", model="m", catalogue="test")["result"]["targets"]
    for index, name in enumerate(["Stars", "Sigma"]):
        limit = compute_r2(np.log10(test[name]), true_means[:, index])
        assert targets[name]["log10"]["r2"] > limit - 0.005
        coverage = (targets[name]["coverage_68"], targets[name]["coverage_95"])
        assert coverage == approx((0.68, 0.95), abs=0.02)
    _, mock = model.run_mock(test[["M200"]])
    residuals = np.log10(mock[["Stars", "Sigma"]]) - true_means
    assert list(residuals.std()) == approx([0.2, 0.1], rel=0.05)
    assert residuals.Stars.corr(residuals.Sigma) == approx(0.6, abs=0.04)


@pytest.mark.parametrize("learner", ["mixture", "learnspn"])
def test_binary_log_likelihood_approaches_true_value(api, learner):
    """The rows come from a mixture of four products of 12 Bernoulli variables."""
    random = np.random.default_rng(0)
    probabilities = random.uniform(0.05, 0.95, (4, 12))
    bits = random.random((10000, 12)) < probabilities[random.integers(4, size=10000)]
    table = pd.DataFrame(bits.astype(int)).add_prefix("V")
    likelihoods = np.where(bits[6000:, None], probabilities, 1 - probabilities).prod(axis=2)
    expected = np.log(likelihoods.mean(axis=1)).mean()
    model = Model.train_on_table(api, table[:6000], learner=learner)
    assert model.score_rows(table[6000:]).mean() == approx(expected, abs=0.03)


def test_mistyped_filter_column_names_its_field(api):
    api.upload("c", "M200\n1\n2\n")
    request = {"kind": "train", "catalogue": "c", "model": "m", "filter": "M20>1"}
    assert api.post("/v1/jobs", json=request, expect=400).json()["field"] == "filter"
