"""Default models of real catalogues, compared with scores of LightGBM and LearnSPN."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model, compute_r2, read_csv

LIGHTGBM_R2 = {
    "eagle_z01": {"StellarMass": 0.905, "VelDisp": 0.931},
    "eagle_z0": {"BlackHoleMass": 0.775, "StellarMass": 0.861, "VelDisp": 0.883, "Vmax": 0.926},
    "illustris3": {"BHMass": 0.925, "SFR": 0.771, "StellarMass": 0.889},
}


def train_on_extract(api, data, name, **options):
    tables = [pd.read_csv(data / f"tables/{name}.{part}.csv") for part in ("train", "test")]
    return Model.train_on_table(api, tables[0], **options), *tables


@pytest.mark.slow
def test_r2_matches_lightgbm_and_intervals_are_calibrated(api, data):
    margins = []
    for name, peer_scores in LIGHTGBM_R2.items():
        model, _, test = train_on_extract(api, data, name)
        stats = "log10_mean,q0.16,q0.84,q0.025,q0.975"
        predicted = model.post_table("predict", test, targets=",".join(peer_scores), stats=stats)
        for target, peer_score in peer_scores.items():
            positive = test[target] > 0
            margins.append(
                compute_r2(
                    np.log10(test[target][positive]), predicted[f"{target}.log10_mean"][positive]
                )
                - peer_score
            )
            for low, high in [(0.16, 0.84), (0.025, 0.975)] * int(positive.all()):
                inside = test[target].between(
                    predicted[f"{target}.q{low}"], predicted[f"{target}.q{high}"]
                )
                error = np.sqrt((high - low) * (1 - high + low) / len(test))
                assert inside.mean() == approx(high - low, abs=max(0.03, 2.5 * error))
    assert min(margins) > -0.005
    assert np.mean(margins) > 0


@pytest.mark.slow
def test_illustris_mock_matches_zero_fractions(api, data):
    model, _, test = train_on_extract(api, data, "illustris3")
    _, mock = model.run_mock(test[["Mass", "VelDisp"]])
    for target in LIGHTGBM_R2["illustris3"]:
        assert (mock[target] == 0).mean() == approx((test[target] == 0).mean(), abs=0.01)
        assert mock[target].min() == 0
    assert mock.BHMass[mock.BHMass > 0].min() >= 0.99999e-5


def test_eagle_mock_matches_residual_scatter(api, data):
    model, training, test = train_on_extract(api, data, "eagle_z01")
    draws = np.log10(model.draw_samples(20000))
    offset = np.log10(training.R200 / training.M200 ** (1 / 3)).median()
    assert np.abs(draws.R200 - draws.M200 / 3 - offset).max() < 1e-3

    _, mock = model.run_mock(pd.concat([test.iloc[:, :4]] * 10))
    residuals = []
    for table in (np.log10(test), np.log10(mock[test.columns])):
        for target in ("StellarMass", "VelDisp"):
            table[target] -= np.polynomial.Polynomial.fit(table.M200, table[target], 4)(table.M200)
        residuals.append(table)
    for low in (11, 11.4, 11.8, 12.2):
        true, drawn = (item[item.M200.between(low, low + 0.4)] for item in residuals)
        for target in ("StellarMass", "VelDisp"):
            error = (true[target] ** 2).sem() / (2 * true[target].std())
            assert drawn[target].std() == approx(true[target].std(), abs=3 * error)
    true, drawn = (item.StellarMass.corr(item.VelDisp) for item in residuals)
    assert drawn == approx(true, abs=3 * (1 - true**2) / len(test) ** 0.5)


def test_mock_of_rockstar_catalogue_flags_out_of_range_rows(api, data):
    inputs = ["GroupMass", "M200", "R200", "NumOfSubhalos"]
    _, training, _ = train_on_extract(
        api, data, "eagle_z01", inputs=inputs, column_settings={"M200": {"unit": "Msun"}}
    )
    api.upload("rockstar", data / "other_sims/dummy_halocat_0.07812.list")
    api.run(
        "mock",
        model="m",
        catalogue="rockstar",
        output="galaxies",
        h=0.68,
        prefix="mock_",
        inputs={"M200": {"column": "M200c", "unit": "Msun/h"}},
        filter={"upid": -1},
        keep=["id", "x", "y", "z", "M200c"],
    )
    mock = read_csv(api.get("/v1/catalogues/galaxies/rows?format=csv").text)
    inside = (mock.M200c / 0.68).between(training.M200.min(), training.M200.max())
    assert (mock.mock_flag[mock.M200c / 0.68 < 2e10] != 0).all()  # a few training rows lie there
    assert (mock.mock_flag[inside & (mock.M200c / 0.68 > 1e11)] == 0).all()
    assert 0 < inside.mean() < 1
    assert (mock.mock_StellarMass[inside] > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["mixture", "learnspn"])
def test_nltcs_log_likelihood_reaches_published_value(api, data, learner):
    api.upload("nltcs", data / "binary/nltcs.train.data")
    api.run("train", catalogue="nltcs", model="m", learner=learner)
    response = api.post(
        "/v1/models/m/score?format=csv", data=(data / "binary/nltcs.test.data").read_bytes()
    )
    assert read_csv(response.text).log_density.mean() > -6.11


def test_painted_box_has_no_absurd_galaxy(api, data):
    model, training, _ = train_on_extract(api, data, "eagle_z0")
    masses = 10 ** (10 + np.random.default_rng(0).exponential(0.48, 100000))
    _, mock = model.run_mock(pd.DataFrame({"M200": masses}), targets=["StellarMass"])
    assert (mock.StellarMass / mock.M200).max() < 2.001 * (
        training.StellarMass / training.M200
    ).max()
    assert (mock.M200[mock.StellarMass > 1e11] < 1e12).mean() < 0.03


def test_several_snapshots_match_lightgbm(api, data):
    """LightGBM's R² on this split is 0.780."""
    files = ["snap12_subhalo", "snap15_subhalo", "snap28_aperture30"]
    names = ["Redshift", "Stars_Mass", "MassType_DM", "MassType_BH"]
    table = pd.concat(pd.read_csv(data / f"eagle/L100_{name}.csv")[names] for name in files)
    table = table.sample(frac=1, random_state=0)
    model = Model.train_on_table(api, table[:15000])
    test = table[15000:].query("MassType_BH > 0")
    inputs = test[["Redshift", "MassType_DM"]]
    predicted = model.post_table("predict", inputs, targets="MassType_BH", stats="log10_mean")
    truth = np.log10(test.MassType_BH.to_numpy())
    assert compute_r2(truth, predicted["MassType_BH.log10_mean"]) > 0.775


def test_collinear_ranges_are_intersected_or_rejected(api, data):
    training = pd.read_csv(data / "tables/eagle_z01.train.csv")
    model = Model.train_on_table(api, training)
    radius = np.median(training.R200 / (training.M200 / 1e13) ** (1 / 3))
    for mass in [{"min": 1e13}, 1e13]:
        for high in [200, 0.99 * radius]:
            given = {"M200": mass, "R200": {"max": high}}
            for route in ["query", "sample"]:
                assert (
                    "other given columns fix" in model.post_query(route, 400, given=given)["detail"]
                )
    assert (
        model.post_query("probability", event={**given, "M200": {"min": 1e13}})["probability"] == 0
    )

    # Bounds on M200 and R200 that overlap by 1% in radius equal one narrow range of M200.
    two_column_range = {"M200": {"min": 1e13}, "R200": {"max": 1.01 * radius}}
    mass_range = {"M200": {"min": 1e13, "max": 1.01**3 * 1e13}}
    probabilities = [
        model.post_query("probability", event=event)["probability"]
        for event in (mass_range, two_column_range)
    ]
    assert probabilities[1] == approx(probabilities[0], rel=0.02)
    means = [
        model.query_target("StellarMass", **given)["log10_mean"]
        for given in (mass_range, two_column_range)
    ]
    assert means[1] == approx(means[0], abs=0.003)
    assert model.draw_samples(4000, given=two_column_range).M200.mean() == approx(
        1.015e13, rel=1e-3
    )


def test_query_matches_draws_in_joint_tail(api, data):
    model = Model.train_on_table(api, pd.read_csv(data / "tables/eagle_z01.train.csv"))
    given = {"M200": {"min": 1e14}, "GroupMass": {"max": 1e13}, "VelDisp": {"max": 100}}
    response = model.post_query("query", given=given, targets=["M200", "StellarMass"])
    assert response["error"] < 0.02 and "combination" in response["warning"]
    logs = np.log10(model.draw_samples(20000, given=given))
    for name, summary in response["targets"].items():
        assert summary["log10_mean"] == approx(logs[name].mean(), abs=0.05 * logs[name].std())
        assert summary["log10_sd"] == approx(logs[name].std(), rel=0.1)


def test_joint_outlier_is_flagged(api, data):
    model = Model.train_on_table(api, pd.read_csv(data / "tables/eagle_z0.train.csv"))
    for given in [{"M200": 1e14, "Vmax": 130}, {"M200": {"min": 1e14}, "Vmax": {"max": 130}}]:
        assert not any(
            "outside" in model.post_query("query", given={k: v}) for k, v in given.items()
        )
        response = model.post_query("query", given=given)
        assert sorted(response["outside"]) == ["M200", "Vmax"]
        assert "combination" in response["warning"]
    rows = pd.read_csv(data / "tables/eagle_z0.test.csv")[["M200", "Vmax"]].to_dict("records")
    responses = [model.post_query("probability", given=row) for row in rows]
    assert np.mean(["combination" in response.get("warning", "") for response in responses]) < 0.01


@pytest.mark.parametrize("log10", [False, True])
def test_covariance_series_matches_draws_and_marginal_sd(api, data, log10):
    """These columns have hard bounds, and BlackHoleMass has a point mass at the seed.

    The filter bounds that column. Otherwise a tail that 200,000 draws rarely reach dominates its
    variance, and their standard error is too small.
    """
    table = pd.read_csv(data / "tables/eagle_z0.train.csv")
    model = Model.train_on_table(api, table, filter={"BlackHoleMass": {"max": 3e7}})
    body = {"targets": ["StellarMass", "VelDisp", "Vmax", "M200", "R200"], "log10": log10}
    body["targets"] += [] if log10 else ["BlackHoleMass"]
    given = {"GroupMass": 4e11}
    series = model.post_query("covariance", given=given, **body)
    narrow = {"GroupMass": {"min": 3.9999e11, "max": 4.0001e11}}
    draws = model.post_query("covariance", given=narrow, **body)
    assert (series["exact"], draws["exact"]) == (True, False)
    z_scores = (np.array(series["covariance"]) - draws["covariance"]) / draws["error"]
    assert np.abs(z_scores).max() < 4.5
    sds = [
        model.query_target(name, **given)["log10_sd" if log10 else "sd"] for name in body["targets"]
    ]
    assert np.sqrt(np.diag(series["covariance"])) == approx(sds, rel=2e-3)


@pytest.mark.parametrize("given", [{}, {"M200": 1e12}, {"M200": {"min": 1e12}}])
def test_mode_has_highest_density(api, data, given):
    model = Model.train_on_table(api, pd.read_csv(data / "tables/eagle_z01.train.csv"))
    mode = pd.Series(model.post_query("mode", given=given)["values"])
    draws = model.draw_samples(3000, given=given)
    steps = np.log(draws / draws[::-1].to_numpy()).assign(NumOfSubhalos=0)
    neighbours = pd.concat([mode * np.exp(steps * size) for size in (1e-3, 1e-2, 1e-1)])
    neighbours = neighbours[
        neighbours.StellarMass >= model.get_columns()["StellarMass"]["lower_bound"]
    ]
    neighbours = neighbours[neighbours.M200 >= 1e12] if given else neighbours
    scores = model.score_rows(pd.concat([mode.to_frame().T, draws, neighbours]))
    assert len(neighbours) > 1000 and scores[0] >= scores.max() - 1e-6
