"""Default training on columns with logarithms, fill values, bounds, orders and repeated rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from support.models import Model


def train(api, table, **options):
    return Model.train_on_table(api, pd.DataFrame(table), **options)


@pytest.mark.parametrize(("name", "offset"), [("Mstar", 9), ("log_sigma", 0.1)])
def test_density_of_logarithmic_values_is_per_unit(api, name, offset):
    values = offset + np.random.default_rng(0).exponential(0.5, 2000).clip(max=3.2)
    model = train(api, {name: values}, members=2)
    grid = model.post_query("density", bins=6)["targets"][name]
    assert (model.get_columns()[name]["kind"], grid["log"]) == ("real", False)
    expected = np.histogram(values, grid["edges"], density=True)[0]
    assert grid["density"][:3] == approx(expected[:3], rel=0.15)


def test_negative_infinity_keeps_its_share(api):
    random = np.random.default_rng(0)
    mass = random.uniform(10, 13, 1500)
    rate = np.where(mass + random.normal(0, 0.3, 1500) > 12, -np.inf, random.normal(0, 0.4, 1500))
    model = Model.upload_file(api, train(api, {"m": mass, "sfr": rate}).export_file(), "cosmod")
    assert np.isneginf(model.draw_samples(8000).sfr).mean() == approx(
        np.isinf(rate).mean(), abs=0.02
    )
    summary = model.query_target("sfr", m=12)
    assert summary["p_fill"] == summary["point_masses"]["-inf"] == approx(0.5, abs=0.12)
    assert (summary["mean"], summary["sd"]) == approx((0, 0.4), abs=0.1)
    assert model.query_target("m", sfr="-inf")["mean"] == approx(
        mass[np.isinf(rate)].mean(), abs=0.03
    )
    assert np.isfinite(model.score_rows(pd.DataFrame({"sfr": [-np.inf]}))).all()


@pytest.mark.parametrize(
    ("center", "fills"),
    [
        (-23, [-99] * 10),
        (-23, [99]),
        (-23, [1e37] * 200),
        (18, [-999, 99.99, 99.99]),
        (18, [99] * 30 + [99.99] * 20),
        (5, [-1] * 30),
    ],
)
def test_moments_exclude_fill_values(api, center, fills):
    random = np.random.default_rng(0)
    values = np.r_[random.normal(center, 0.4, 1000), fills]
    model = train(api, {"r": values, "x": random.normal(size=len(values))}, members=1)
    summary = model.query_target("r", [0.5])
    assert (summary["mean"], summary["sd"], *summary["quantiles"]) == approx(
        (center, 0.4, center), abs=0.05
    )
    assert summary["p_fill"] == approx(len(fills) / len(values), abs=0.003)
    predicted = model.post_table("predict", pd.DataFrame({"x": [0.1]}), stats="mean,sd")
    assert (predicted["r.mean"][0], predicted["r.sd"][0]) == approx((center, 0.4), abs=0.06)
    assert model.post_query("covariance")["covariance"][0][0] == approx(0.16, abs=0.03)
    scores = api.run("evaluate", model="m", catalogue="m", targets=["r"])["result"]["targets"]["r"]
    assert (scores["rows"], scores["mse"]) == approx((1000, 0.16), abs=0.03)


def test_top_of_a_heavy_tail_is_not_a_fill_value(api):
    """With four significant digits, only the largest flux is an integer."""
    fluxes = np.r_[np.random.default_rng(0).lognormal(0, 1.5, 500).round(3), 4321]
    assert train(api, {"flux": fluxes}, members=1).get_columns()["flux"]["point_masses"] == []


def test_last_snapshot_number_is_not_a_fill_value(api):
    model = train(api, {"snapshot": [25, 33, 99] * 20})
    assert model.query_target("snapshot")["mean"] == approx(157 / 3, abs=0.1)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 100), (-1, 1)])
def test_draws_respect_natural_bounds(api, low, high):
    random = np.random.default_rng(0)
    fractions = {"high": random.beta(5, 2, 1500), "low": random.beta(2, 5 + 3 * low, 1500)}
    draws = train(api, low + (high - low) * pd.DataFrame(fractions)).draw_samples(40000)
    assert draws.high.max() <= high
    assert draws.low.min() >= low
    assert stats.kstest((draws.high - low) / (high - low), stats.beta(5, 2).cdf).statistic < 0.04


def test_draws_keep_orders_of_training_rows(api):
    random = np.random.default_rng(0)
    halo = 10 ** random.normal(11, 0.5, 2000)
    total = halo * random.beta(2, 1.5, 2000)
    table = pd.DataFrame(
        {"aperture": total * random.beta(8, 0.5, 2000), "halo": halo, "total": total}
    )
    model = train(api, table)
    draws = model.draw_samples(10000)
    assert stats.ks_2samp(draws.halo, table.halo).statistic < 0.03
    for rows in (
        draws,
        model.draw_samples(3000, given={"aperture": 1e11}),
        model.run_mock(table[["halo"]])[1],
        model.run_mock(table[["total"]])[1],
    ):
        assert ((rows.aperture <= rows.total) & (rows.total <= rows.halo)).all()
        assert (rows.aperture / rows.total).median() == approx(
            (table.aperture / total).median(), abs=0.04
        )


@pytest.mark.parametrize("repeats", [20, np.random.default_rng(0).integers(1, 30, 300)])
def test_repeated_rows_do_not_narrow_intervals(api, repeats):
    random = np.random.default_rng(1)
    rows = pd.DataFrame(random.normal(size=(3300, 1)) + random.normal(size=(3300, 4))).add_prefix(
        "x"
    )
    repeated = rows[:300].loc[rows.index[:300].repeat(repeats)]
    model = train(api, repeated.assign(id=np.arange(len(repeated))))
    assert model.result["repeated_rows"] == len(repeated) - 300
    bounds = model.post_table("predict", rows[300:], targets="x0", stats="q0.025,q0.975").to_numpy()
    assert rows.x0[300:].between(bounds[:, 0], bounds[:, 1]).mean() == approx(0.95, abs=0.03)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("is_positive", [False, True])
def test_moments_of_extreme_magnitudes(api, scale, is_positive):
    values = np.random.default_rng(0).normal(0, 0.5, 1000)
    values = np.exp(values) if is_positive else values + 1
    summary = train(api, {"x": values * scale}, members=1).query_target("x")
    assert (summary["mean"] / scale, summary["sd"] / scale) == approx(
        (values.mean(), values.std()), rel=0.05
    )


def test_repeated_measurements_do_not_narrow_the_uncertainty(api):
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    table = pd.DataFrame({"x": x, "y": x + random.normal(0, 0.5, 300), "error": 0.3})
    settings = {"y": {"error": "error"}}
    model = train(api, pd.concat([table] * 4), column_settings=settings, max_components=1)
    summary = model.post_query("query", given={"x": 0}, uncertainty=True)["targets"]["y"]
    assert summary["sd"] == approx(0.4, abs=0.06)
    assert summary["uncertainty"]["mean"] == approx(0.5 / np.sqrt(300), rel=0.3)
