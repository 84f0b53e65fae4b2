"""Queries on imported circuits, against closed forms, enumeration and SciPy."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from support.models import Model
from support.workload import GALAXIES


def format_gaussian(column, mean, sd=1):
    return f"Gaussian(V{column}|mean={mean};stdev={sd})"


TWO_COMPONENTS = (
    f"(0.5*({format_gaussian(0, 0)} * {format_gaussian(1, 0)})"
    f" + 0.5*({format_gaussian(0, 3)} * {format_gaussian(1, 9)}))"
)


@pytest.mark.parametrize(
    "text",
    [
        "(0.6*Categorical(V0|p=[.34,.33,.33]) + 0.4*Categorical(V0|p=[.01,.01,.98]))",
        "(0.5*Categorical(V0|p=[.6,0,.4]) + 0.5*Categorical(V0|p=[0,.6,.4]))",
    ],
)
def test_mode_is_exact_where_max_product_fails(api, text):
    response = Model.upload_file(api, text).post_query("mode")
    assert (response["values"], response["exact"]) == ({"V0": 2}, True)


def test_two_component_mixture_matches_closed_form(api):
    model = Model.upload_file(api, TWO_COMPONENTS)
    draws = model.draw_samples(40000, given={"V0": 3}, seed=1)
    assert (draws.V1 > 4.5).mean() == approx(0.989, abs=0.002)
    assert (draws.V0 == 3).all()
    assert "outside" not in model.post_query("query", given={"V0": 3})
    outlier_response = model.post_query("query", given={"V0": 50})
    assert (outlier_response["targets"]["V1"]["mean"], outlier_response["outside"]) == (
        approx(9),
        ["V0"],
    )
    mode = model.post_query("mode", given={"V0": 2})
    assert (mode["values"]["V1"], mode["exact"]) == (approx(9, abs=1e-3), False)
    response = model.post_query("covariance")
    expected = np.array([[3.25, 6.75], [6.75, 21.25]])
    assert (np.array(response["covariance"]), response["exact"]) == (
        approx(expected, rel=1e-9),
        True,
    )
    response = model.post_query("covariance", given={"V0": {"min": -20}})
    assert np.all(
        np.abs(np.array(response["covariance"]) - expected) < 5 * np.array(response["error"])
    )
    assert np.max(response["error"]) < 0.05 and not response["exact"]


def test_density_sweep_and_information_match_closed_form(api):
    model = Model.upload_file(api, TWO_COMPONENTS)
    grid = model.post_query(
        "density", targets=["V1"], bins=7, ranges={"V1": {"min": -2, "max": 12}}
    )
    edges = np.array(grid["targets"]["V1"]["edges"])
    masses = np.diff(stats.norm.cdf(edges) + stats.norm.cdf(edges - 9)) / 2
    assert grid["targets"]["V1"]["density"] == approx(masses / 2)

    joint = model.post_query("density", joint=True, bins=200)
    xs, ys = (np.convolve(axis["edges"], [0.5, 0.5], "valid") for axis in joint["axes"])
    pdf = stats.norm.pdf
    expected = (np.outer(pdf(xs), pdf(ys)) + np.outer(pdf(xs - 3), pdf(ys - 9))) / 2
    assert np.array(joint["density"]) == approx(expected, abs=1e-4)
    cell_area = (xs[1] - xs[0]) * (ys[1] - ys[0])
    information = np.sum(
        expected
        * cell_area
        * np.log(expected / np.outer(expected.sum(1), expected.sum(0)) / cell_area)
    )
    response = model.post_query("information")
    assert response["information"] == approx(information, abs=4 * response["error"])
    assert response["error"] < 0.01

    for point in model.post_query("sweep", column="V0", min=0, max=3, points=4)["points"]:
        second_weight = pdf(point["value"] - 3) / (pdf(point["value"]) + pdf(point["value"] - 3))
        assert point["targets"]["V1"]["mean"] == approx(9 * second_weight)


def test_independent_column_keeps_its_marginal(api):
    model = Model.upload_file(api, f"({format_gaussian(2, 5, 2)} * {TWO_COMPONENTS})")
    summary = model.query_target("V2", V0=1, V1=8)
    assert (summary["mean"], summary["sd"]) == approx((5, 2))


def test_tail_probability_and_empty_evidence(api):
    model = Model.upload_file(api, format_gaussian(0, 0))
    assert model.post_query("probability")["log_probability"] == 0
    assert model.post_query("probability", event={"V0": {"max": 0}})["probability"] == approx(0.5)
    assert model.post_query("probability", event={"V0": {"max": -40}})["log_probability"] == approx(
        -804.608, abs=1e-3
    )
    point = model.post_query("probability", event={"V0": 1})
    assert (point["probability"], point["log_density"]) == (0, approx(stats.norm.logpdf(1)))
    assert model.draw_samples(2000, given={"V0": {"max": -40}}).V0.mean() == approx(
        -40.025, abs=0.003
    )


def test_impossible_evidence_returns_400(api):
    model = Model.upload_file(api, "(Bernoulli(V0|p=1.0) * Bernoulli(V1|p=0.5))")
    for route, value in itertools.product(["sample", "query", "mode", "probability"], [0, 7]):
        problem = model.post_query(route, 400, given={"V0": value})
        assert "probability zero" in problem["detail"]
        assert (problem["code"], problem["field"]) == (
            "invalid_input",
            "given.V0" if value else "given",
        )
    assert model.post_query("probability", event={"V0": 0})["probability"] == 0
    rows = model.post_table("predict", pd.DataFrame({"V0": [0, 1]}), stats="draw", flag="true")
    assert (list(rows["V1.draw"].isna()), list(rows.flag)) == ([True, False], [2, 0])


@pytest.mark.parametrize("field", ["given", "event"])
def test_too_many_set_combinations_error_names_field(api, field):
    model = Model.upload_file(api, TWO_COMPONENTS)
    sets = {name: {"in": list(range(17))} for name in ("V0", "V1")}
    problem = model.post_query("probability", 413, **{field: sets})
    assert (problem["code"], problem["field"]) == ("too_large", field)


def test_independent_draws_are_uncorrelated_and_seeded(api):
    model = Model.upload_file(api, "(Bernoulli(V0|p=0.5) * Bernoulli(V1|p=0.5))")
    draws = model.draw_samples(40000, seed=3)
    assert abs(draws.V0.corr(draws.V1)) < 0.02
    assert draws.equals(model.draw_samples(40000, seed=3))
    assert not draws.equals(model.draw_samples(40000, seed=4))


def make_random_circuit(random, scope, depth=0):
    """Returns the SPFlow text and the joint probability table, with one axis per column."""
    if len(scope) == 1:
        p = random.dirichlet([1, 1, 1])
        return f"Categorical(V{scope[0]}|p={p.tolist()})", p.reshape(
            [3 if i == scope[0] else 1 for i in range(4)]
        )
    if depth % 2 == 0:
        (a, first), (b, second) = (make_random_circuit(random, scope, depth + 1) for _ in range(2))
        weight = random.uniform(0.2, 0.8)
        return f"({weight}*{a} + {1 - weight}*{b})", weight * first + (1 - weight) * second
    parts = np.split(random.permutation(scope), [random.integers(1, len(scope))])
    (a, first), (b, second) = (make_random_circuit(random, part, depth + 1) for part in parts)
    return f"({a} * {b})", first * second


@pytest.mark.parametrize("seed", range(6))
def test_categorical_circuits_match_enumeration(api, seed):
    text, table = make_random_circuit(np.random.default_rng(seed), range(4))
    model = Model.upload_file(api, text)
    given = {"V2": {"in": [0, 2]}, "V3": 1}
    conditional = table[..., 1] * [1, 0, 1]
    assert model.post_query("probability", event=given)["probability"] == approx(conditional.sum())
    conditional /= conditional.sum()
    assert list(model.query_target("V0", **given)["probabilities"].values()) == approx(
        conditional.sum((1, 2))
    )
    mode = model.post_query("mode", given=given)["values"]
    assert conditional[mode["V0"], mode["V1"], mode["V2"]] == approx(conditional.max())
    pair = conditional.sum(2)
    information = np.sum(pair * np.log(pair / np.outer(pair.sum(1), pair.sum(0))))
    assert model.post_query("information", given=given, targets=["V0", "V1"])[
        "information"
    ] == approx(information)
    draws = model.draw_samples(20000, given=given, seed=seed)
    assert stats.chisquare(np.bincount(3 * draws.V0 + draws.V1), 20000 * pair.ravel()).pvalue > 1e-4


LEAVES = {
    "Gaussian(V0|mean=2;stdev=0.5)": stats.norm(2, 0.5),
    "LogNormal(V0|mean=0.5;stdev=0.4)": stats.lognorm(0.4, scale=np.exp(0.5)),
    "Gamma(V0|alpha=3;beta=2)": stats.gamma(3, scale=0.5),
    "Poisson(V0|mean=2.5)": stats.poisson(2.5),
    "Bernoulli(V0|p=0.7)": stats.bernoulli(0.7),
    "Categorical(V0|p=[0.2, 0.5, 0.3])": stats.rv_discrete(values=([0, 1, 2], [0.2, 0.5, 0.3])),
    "Histogram(V0|[0,2,3];[2,1];[1,2.5])": stats.rv_histogram(([2, 1], [0, 2, 3]), density=True),
}


@pytest.mark.parametrize("file_format", ["cosmod", "spflow"])
@pytest.mark.parametrize("leaf", LEAVES)
def test_exported_leaf_matches_scipy_in_every_query(api, leaf, file_format):
    distribution = LEAVES[leaf]
    is_integer = hasattr(distribution, "pmf")
    log_density = distribution.logpmf if is_integer else distribution.logpdf
    model = Model.upload_file(
        api,
        Model.upload_file(api, f"({leaf} * {format_gaussian(1, 0)})").export_file(file_format),
        file_format,
    )
    summary = model.query_target("V0", [0.25, 0.9], V1=1)
    assert [summary["mean"], summary["sd"], *summary["quantiles"]] == approx(
        [distribution.mean(), distribution.std(), *distribution.ppf([0.25, 0.9])]
    )
    upper = {"V0": {"min": 0.9}}
    assert model.post_query("probability", event=upper)["probability"] == approx(
        distribution.sf(0.9)
    )
    mean = distribution.expect(lambda x: x, lb=1 if is_integer else 0.9, conditional=True)
    assert model.query_target("V0", **upper)["mean"] == approx(mean, rel=1e-5)
    assert model.draw_samples(2000, given=upper).V0.mean() == approx(mean, abs=0.12)
    rows = pd.DataFrame({"V0": [1, 1, None, None], "V1": [0, None, 0, None]})
    leaf_log_density, gaussian_log_density = log_density(1), stats.norm.logpdf(0)
    assert model.score_rows(rows) == approx(
        [leaf_log_density + gaussian_log_density, leaf_log_density, gaussian_log_density, 0]
    )
    assert list(model.post_table("predict", rows, targets="V0")["V0.mean"]) == approx(
        [distribution.mean()] * 4
    )
    values = np.arange(0, 5, 1 if is_integer else 1e-3)
    assert log_density(model.post_query("mode")["values"]["V0"]) == approx(
        log_density(values).max(), abs=1e-4
    )
    assert "V0" in model.post_query("density")["targets"]
    assert model.post_query("information")["information"] == approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (f"(0.5*{format_gaussian(0, 0)} + 0.5*{format_gaussian(1, 0)})", "not complete"),
        (f"({format_gaussian(0, 0)} * {format_gaussian(0, 1)})", "not decomposable"),
        (f"(0.5*{format_gaussian(0, 0)} + 0.7*{format_gaussian(0, 1)})", "sum to 1.2"),
        (format_gaussian(0, 0, -1), "not positive"),
        ("Gausian(V0|mean=0;stdev=1)", '"Gaussian"'),
        (TWO_COMPONENTS[:-9], "at byte"),
        ("", "at byte 1"),
    ],
)
def test_invalid_circuit_is_rejected(api, text, expected_message):
    assert (
        expected_message
        in api.put("/v1/models/m?format=spflow", data=text, expect=400).json()["detail"]
    )
    api.get("/v1/models/m", expect=404)


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"given": {"V00": 1}}, 'did you mean "V0"'),
        ({"target": ["V0"]}, 'did you mean "targets"'),
        ({"given": {"V0": {"mn": 1}}}, 'did you mean "min"'),
        ({"given": {"V0": {"min": 2, "max": 1}}}, "above"),
        ({"given": {"V0": "big"}}, "expected a number"),
        ({"quantiles": [16]}, "between 0 and 1"),
    ],
)
def test_invalid_query_error_names_cause(api, body, expected_message):
    assert (
        expected_message
        in Model.upload_file(api, TWO_COMPONENTS).post_query("query", 400, **body)["detail"]
    )


def test_graph_exports_contain_every_node(api):
    model = Model.upload_file(api, TWO_COMPONENTS)
    summary = api.get(model.path).json()
    assert (summary["nodes"], summary["edges"], summary["depth"]) == (7, 6, 2)
    assert model.export_file("dot").count(b"->") == 6
    assert len(json.loads(model.export_file("json"))["nodes"]) == 7


@pytest.mark.parametrize("name", ["spflow_nltcs.txt", "spflow_eagle_z01.txt", "deeprob_nltcs.json"])
def test_imported_peer_model_reproduces_peer_scores(api, data, name):
    path = data / "peer_models" / name
    if "nltcs" in name:
        rows = pd.read_csv(data / "binary/nltcs.test.data", header=None).to_numpy()
    else:
        rows = np.log10(pd.read_csv(data / "tables/eagle_z01.test.csv").to_numpy())
    table, peer_scores = pd.DataFrame(rows).add_prefix("V"), np.loadtxt(path.with_suffix(".testll"))
    model = Model.upload_file(api, path.read_bytes(), name.split("_")[0])
    assert model.score_rows(table) == approx(peer_scores, abs=1e-5)
    for file_format in ("deeprob", "spflow"):
        assert Model.upload_file(
            api, model.export_file(file_format), file_format, "copy"
        ).score_rows(table) == approx(peer_scores, abs=1e-5)


def test_deep_circuit_supports_sampling_and_export(api):
    text = format_gaussian(0, 5)
    for _ in range(990):
        text = f"(0.99999*{text} + 0.00001*{format_gaussian(0, 5)})"
    model = Model.upload_file(api, Model.upload_file(api, text).export_file("deeprob"), "deeprob")
    assert model.draw_samples(400).V0.mean() == approx(5, abs=0.25)
    assert model.export_file("spflow").count(b"Gaussian") == 991


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize("repeat_count", [1, 150_000])
def test_blank_line_in_single_column_csv_is_a_missing_value(api, line_ending, repeat_count):
    api.upload("galaxies", GALAXIES)
    api.run("train", catalogue="galaxies", model="m", columns=["mass", "stars"])

    def predict_lines(empty_cell, trailing_line_count):
        lines = ["mass", *[empty_cell, "1e12", empty_cell, empty_cell, "1e13"] * repeat_count]
        path = "/v1/models/m/predict?targets=stars&stats=log10_mean&format=csv"
        return api.post(
            path, data=line_ending.join(lines) + line_ending * trailing_line_count
        ).text.splitlines()

    expected = predict_lines("NaN", 1)
    assert len(expected) == 1 + 5 * repeat_count
    assert predict_lines("", 3) == expected
