"""Queries on a model of synthetic haloes with collinear columns, bounds and a point mass."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model


def compute_radius(mass):
    return 200 * (mass / 1e12) ** (1 / 3)


def make_haloes(row_count, seed):
    random = np.random.default_rng(seed)
    log_mass = 11 + random.exponential(0.5, row_count)
    log_stars = 10 + 0.8 * (log_mass - 12) + random.normal(0, 0.2, row_count)
    log_black_hole = log_stars - 3 + random.normal(0, 0.3, row_count)
    return pd.DataFrame(
        {
            "M200": 10**log_mass,
            "R200": compute_radius(10**log_mass),
            "GroupMass": 10 ** (log_mass + random.normal(0.1, 0.05, row_count)),
            "Vmax": 160 * 10 ** ((log_mass - 12) / 3 + random.normal(0, 0.04, row_count)),
            "StellarMass": 10**log_stars,
            "BlackHoleMass": np.maximum(10**log_black_hole, 1e6),
        }
    )


@pytest.fixture(scope="module")
def model(daemon):
    return Model.train_on_table(daemon.create_user(), make_haloes(3000, seed=0))


@pytest.mark.parametrize("mass", [{"min": 1e13}, 1e13])
@pytest.mark.parametrize("route", ["query", "sample"])
def test_range_that_contradicts_collinear_column_is_rejected(model, route, mass):
    given = {"M200": mass, "R200": {"max": 0.99 * compute_radius(1e13)}}
    problem = model.post_query(route, 400, given=given)
    assert "other given columns fix" in problem["detail"]
    assert problem["field"] in ("given.M200", "given.R200")


def test_overlapping_collinear_ranges_equal_their_intersection(model):
    overlapping = {"M200": {"min": 1e13}, "R200": {"max": 1.01 * compute_radius(1e13)}}
    intersection = {"M200": {"min": 1e13, "max": 1.01**3 * 1e13}}
    actual, expected = (
        model.post_query("probability", event=event)["probability"]
        for event in (overlapping, intersection)
    )
    assert actual == approx(expected, rel=0.02)
    actual, expected = (
        model.query_target("StellarMass", **given)["log10_mean"]
        for given in (overlapping, intersection)
    )
    assert actual == approx(expected, abs=0.003)
    assert model.draw_samples(4000, given=overlapping).M200.mean() == approx(1.015e13, rel=1e-3)


def test_moments_match_draws_in_joint_tail(model):
    given = {"M200": {"min": 3e13}, "GroupMass": {"max": 1e13}, "Vmax": {"max": 200}}
    response = model.post_query("query", given=given, targets=["M200", "StellarMass"])
    assert response["error"] < 0.02
    log_draws = np.log10(model.draw_samples(20000, given=given))
    for name, summary in response["targets"].items():
        mean, sd = log_draws[name].mean(), log_draws[name].std()
        assert summary["log10_mean"] == approx(mean, abs=0.05 * sd)
        assert summary["log10_sd"] == approx(sd, rel=0.1)


@pytest.mark.parametrize(
    "given", [{"M200": 3e13, "Vmax": 100}, {"M200": {"min": 3e13}, "Vmax": {"max": 100}}]
)
def test_joint_outlier_flags_every_given_column(model, given):
    for name, condition in given.items():
        assert "outside" not in model.post_query("query", given={name: condition})
    response = model.post_query("query", given=given)
    assert sorted(response["outside"]) == ["M200", "Vmax"]
    assert [warning["code"] for warning in response["warnings"]] == [
        "evidence_outside_training_data"
    ]


def test_held_out_rows_are_rarely_flagged(model):
    rows = make_haloes(2000, seed=1)[["M200", "Vmax"]]
    predictions = model.post_table("predict", rows, targets="StellarMass", flag="true")
    assert (predictions.flag != 0).mean() < 0.01


@pytest.mark.parametrize("log10", [False, True])
def test_hermite_covariance_matches_sampling_and_marginal_sds(model, log10):
    """A range as evidence forces the Monte Carlo estimate; a single value allows the series."""
    targets = ["StellarMass", "Vmax", "M200", "R200", "BlackHoleMass"]
    given = {"GroupMass": 2e11}
    narrow_range = {"GroupMass": {"min": 1.9999e11, "max": 2.0001e11}}
    series, sampled = (
        model.post_query("covariance", given=evidence, targets=targets, log10=log10)
        for evidence in (given, narrow_range)
    )
    assert (series["exact"], sampled["exact"]) == (True, False)
    z_scores = (np.array(series["covariance"]) - sampled["covariance"]) / sampled["error"]
    assert np.abs(z_scores).max() < 4.5
    sds = [model.query_target(name, **given)["log10_sd" if log10 else "sd"] for name in targets]
    assert np.sqrt(np.diag(series["covariance"])) == approx(sds, rel=2e-3)


@pytest.mark.parametrize("given", [{"M200": 1e12}, {"M200": {"min": 1e12}}])
def test_mode_has_higher_density_than_draws_and_perturbations(model, given):
    mode = pd.Series(model.post_query("mode", given=given)["values"])
    draws = model.draw_samples(3000, given=given)
    mode = mode.combine_first(draws.iloc[0])[draws.columns]
    directions = np.log(draws / draws[::-1].to_numpy())
    perturbed = pd.concat([mode * np.exp(directions * size) for size in (1e-3, 1e-2, 1e-1)])
    perturbed = perturbed[perturbed.M200 >= 1e12]
    scores = model.score_rows(pd.concat([mode.to_frame().T, draws, perturbed]))
    assert len(perturbed) > 1000
    assert scores[0] >= scores.max() - 1e-6
