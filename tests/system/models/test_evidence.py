"""Units, names, flags and seeds of the evidence in queries, tables, mocks and evaluations."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model, read_csv


def format_ecsv(**columns):
    """Each column is a pair of a unit and its values."""
    header = "".join(
        f"# - {{name: {name}, unit: '{unit}', datatype: float64}}\n"
        for name, (unit, _) in columns.items()
    )
    table = pd.DataFrame({name: values for name, (_, values) in columns.items()})
    return f"# %ECSV 1.0\n# ---\n# datatype:\n{header}" + table.to_csv(sep=" ", index=False)


def make_galaxies(row_count, seed, box_size=100):
    random = np.random.default_rng(seed)
    mass = 10 ** random.uniform(11, 14, row_count)
    table = pd.DataFrame(random.uniform(0, box_size, (row_count, 3)), columns=list("xyz"))
    return table.assign(M200=mass, Ms=mass / 100 * 10 ** random.normal(0, 0.1, row_count))


@pytest.fixture(scope="module")
def model(daemon):
    settings = {name: {"unit": "solMass"} for name in ("M200", "Ms")}
    return Model.train_on_table(
        daemon.create_user(), make_galaxies(1000, 0), column_settings=settings
    )


def get_warnings(response):
    return {
        item["code"]: item["message"] for item in json.loads(response.headers["Cosmod-Warnings"])
    }


@pytest.mark.parametrize(
    ("unit", "values"),
    [
        ("10**10 solMass", [100, 1000]),
        ("Msun/h", [7e11, 7e12]),
        ("solMass / littleh", [7e11, 7e12]),
        ("log(Msun/h)", np.log10([7e11, 7e12])),
    ],
)
def test_tables_and_jobs_convert_stated_units(model, unit, values):
    body = format_ecsv(M200=(unit, values), Ms=("1e9 Msun", [10, 100]))
    h = {"h": 0.7} if "h" in unit else {}
    params = {"targets": "Ms", "stats": "log10_mean", "format": "csv", **h}
    predicted = read_csv(model.api.post(f"{model.path}/predict", params=params, data=body).text)
    assert list(predicted["Ms.log10_mean"]) == approx([10, 11], abs=0.03)
    scores = read_csv(model.api.post(f"{model.path}/score?format=csv", params=h, data=body).text)
    expected = model.score_rows(pd.DataFrame({"M200": [1e12, 1e13], "Ms": [1e10, 1e11]}))
    assert list(scores.log_density) == approx(expected)

    model.api.upload("stated", body, replace="true")
    request = {"model": "m", "catalogue": "stated", "inputs": ["M200"], "targets": ["Ms"], **h}
    target = model.api.run("evaluate", **request)["result"]["targets"]["Ms"]
    assert (target["log10"]["bias"], target["unit"]) == (approx(0, abs=0.03), "solMass")
    model.api.run("mock", **request, output="painted", prefix="mock_", replace=True)
    mock = read_csv(model.api.get("/v1/catalogues/painted/rows?format=csv").text)
    assert list(np.log10(mock.mock_Ms)) == approx([10, 11], abs=0.4)


def test_logarithm_and_power_of_h_convert_to_model_units(api):
    values = np.random.default_rng(0).uniform([9, 100], [13, 9000], (400, 2)).T
    copies = values + np.random.default_rng(1).normal(0, [[0.005], [10]], (2, 400))
    columns = {"logM": ("log(Msun)", values[0]), "V": ("Mpc^3", values[1])}
    api.upload("c", format_ecsv(**columns, a=("", copies[0]), b=("", copies[1])))
    api.run("train", catalogue="c", model="m", members=1)
    api.upload("h", format_ecsv(logM=("log(Msun/h)", [10]), V=("(Mpc/h)^3", [1000])))
    api.run("mock", model="m", catalogue="h", output="o", h=0.7)
    row = read_csv(api.get("/v1/catalogues/o/rows?format=csv").text).iloc[0]
    assert (row.a, row.b) == (approx(10.155, abs=0.03), approx(2915, abs=60))


@pytest.mark.parametrize("is_log10", [False, True])
def test_column_named_as_a_logarithm_is_exponentiated_once(model, is_log10):
    model.api.upload("logs", format_ecsv(logM=("Msun", [12, 13])), replace="true")
    inputs = {"M200": {"column": "logM", "log10": is_log10}}
    request = {"model": "m", "catalogue": "logs", "inputs": inputs, "targets": ["Ms"]}
    model.api.run("mock", **request, output="painted", replace=True)
    mock = read_csv(model.api.get("/v1/catalogues/painted/rows?format=csv").text)
    assert list(np.log10(mock.Ms)) == approx([10, 11], abs=0.4)


def test_model_of_a_logarithm_with_a_linear_unit_reads_text_headers(api):
    values = np.random.default_rng(0).uniform(9, 13, 300)
    copies = values + np.random.default_rng(1).normal(0, 0.01, 300)
    api.upload("c", format_ecsv(logM=("Msun", values), copy=("", copies)))
    api.run("train", catalogue="c", model="m", members=1)
    response = api.post("/v1/models/m/predict?format=csv", data=b"# logM [Msun]\n10.5\n")
    assert read_csv(response.text)["copy.mean"][0] == approx(10.5, abs=0.05)


@pytest.mark.parametrize(("unit", "field"), [("Msun/h", "h"), ("km/s", None)])
def test_inconvertible_unit_is_rejected(model, unit, field):
    body = format_ecsv(M200=(unit, [1e12]))
    problem = model.api.post(f"{model.path}/predict", data=body, expect=400).json()
    assert unit in problem["detail"] and problem.get("field") == field
    problem = model.post_query("query", 400, given={"M200": f"1e12 {unit}"})
    assert unit in problem["detail"] and problem["field"] == (field or "given")


def test_queries_convert_quantities_and_state_units(model):
    for plain, stated in [
        ({"M200": 1e12}, {"M200": "7e11 Msun/h"}),
        (
            {"M200": {"min": 1e12, "max": 1e13}},
            {"M200": {"min": "1e12 Msun", "max": "7e12 Msun/h"}},
        ),
        ({"M200": {"min": 1e12}}, "M200>=7e11 Msun/h"),
    ]:
        target = model.post_query("query", given=stated, h=0.7)["targets"]["Ms"]
        assert target["mean"] == approx(model.query_target("Ms", **plain)["mean"])
        assert target["unit"] == "solMass"
    for fields in (
        {"values": ["7e11 Msun/h", 1e13]},
        {"min": "7e11 Msun/h", "max": 1e13, "points": 2},
    ):
        sweep = model.post_query("sweep", column="M200", h=0.7, **fields)
        assert [point["value"] for point in sweep["points"]] == approx([1e12, 1e13])
        assert sweep["unit"] == "solMass"
    assert model.post_query("mode", targets=["Ms"])["units"] == {"Ms": "solMass"}
    assert "Mpc" in model.post_query("query", 400, given={"x": "5 Mpc"})["detail"]


def test_positions_are_not_default_evidence(model):
    haloes = make_galaxies(500, 1, box_size=1000).drop(columns="Ms")
    result, mock = model.run_mock(haloes)
    assert list(result["evidence"]) == ["M200"]
    assert mock.flag.mean() < 0.02
    assert model.post_table("predict", haloes).flag.mean() < 0.02
    assert model.run_mock(haloes, inputs=["M200", "x"], targets=["Ms"])[1].flag.mean() > 0.8


def test_column_that_explains_only_the_scatter_is_evidence(api):
    table = make_galaxies(1000, 0).assign(c=np.random.default_rng(1).normal(size=1000))
    model = Model.train_on_table(api, table.assign(Ms=table.Ms * 10 ** (0.03 * table.c)), members=1)
    assert list(model.run_mock(table.drop(columns="Ms"))[0]["evidence"]) == ["M200", "c"]


def test_default_seed_is_repeatable_and_independent_between_tables(model):
    def paint(seed):
        haloes = make_galaxies(1000, seed)[["M200"]]
        painted = model.run_mock(haloes, targets=["Ms"])[1].Ms
        drawn = model.post_table("predict", haloes, targets="Ms", stats="draw")["Ms.draw"]
        return np.log10([painted / haloes.M200, drawn / haloes.M200])

    first, repeat, other = paint(1), paint(1), paint(2)
    assert (first == repeat).all()
    assert np.abs(np.corrcoef(first, other)[:2, 2:]).max() < 0.12


def test_predict_flags_rows_by_default(model):
    body = "id,M200\n1,1e12\n2,\n3,1e17\n4,-1\n5,-2\n6,-3\n"
    response = model.api.post(f"{model.path}/predict?targets=Ms&format=csv", data=body)
    assert list(read_csv(response.text).flag) == [0, 1, 1, 2, 2, 2]
    message = get_warnings(response)["rows_outside_training_data"]
    assert (
        message.startswith("2 of 6 rows lie outside")
        and "3 of 6 rows have probability zero" in message
    )
    unflagged = model.post_table("predict", read_csv(body), targets="Ms", flag="false")
    assert list(unflagged) == ["Ms.mean"]
    assert list(model.run_mock(read_csv(body))[1].flag) == [0, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("line", ["#2e12,1", "M200,id"])
def test_predict_reports_rows_that_it_skips(model, line):
    body = f"M200,id\n1e12,1\n{line}\n3e12,3\n"
    response = model.api.post(f"{model.path}/predict?targets=Ms&format=csv", data=body)
    assert len(read_csv(response.text)) == 3 or get_warnings(response)


@pytest.mark.parametrize("route", ["predict?targets=Ms", "predict", "score"])
def test_column_name_in_another_case_is_rejected(model, route):
    body = "m200,x\n2e11,7\n"
    assert (
        'did you mean "M200"'
        in model.api.post(f"{model.path}/{route}", data=body, expect=400).json()["detail"]
    )
    model.api.post(f"{model.path}/{route}", params={"keep": "m200"}, data=body)


def test_mock_rejects_column_name_in_another_case(model):
    model.api.upload("cased", "m200,x\n2e11,7\n")
    request = {"kind": "mock", "model": "m", "catalogue": "cased", "output": "o"}
    assert (
        'did you mean "M200"'
        in model.api.post("/v1/jobs", json=request, expect=400).json()["detail"]
    )


def test_sparse_evidence_inside_the_range_is_flagged(api):
    """The sample has stragglers below its selection, and a gap between two populations."""
    random = np.random.default_rng(0)
    mass = np.r_[
        random.uniform(9.5, 11.2, 12), random.normal(12, 0.2, 2000), random.normal(14.5, 0.1, 100)
    ]
    stars = np.maximum(mass, 11.7) - 2 + random.normal(0, 0.1, len(mass))
    model = Model.train_on_table(api, 10 ** pd.DataFrame({"M200": mass, "Ms": stars}))
    haloes = pd.DataFrame({"M200": 10 ** np.r_[10, 10.8, 13.6, 11.7, 12.3, 14.5]})
    assert list(model.run_mock(haloes)[1].flag) == [1, 1, 1, 0, 0, 0]


def test_snapshots_have_their_own_ranges(api):
    random = np.random.default_rng(0)
    redshift = np.resize([0, 2, 3], 3000)
    mass = 11 + random.exponential(0.5, 3000) * 0.65**redshift
    stars = mass - 2 - 0.2 * redshift + random.normal(0, 0.1, 3000)
    model = Model.train_on_table(
        api, pd.DataFrame({"z": redshift, "M200": 10**mass, "Ms": 10**stars})
    )
    assert "outside" not in model.post_query("query", given={"z": 0, "M200": 1e13})
    assert sorted(model.post_query("query", given={"z": 3, "M200": 1e13})["outside"]) == [
        "M200",
        "z",
    ]
    response = model.post_query("query", given={"z": 0.9, "M200": 2e11})
    assert (response["outside"], response["substituted"]) == (["z"], {"z": 0})
    table = model.api.post(f"{model.path}/predict", data="z,M200\n0.9,2e11\n")
    assert get_warnings(table)["nearest_level_used"].endswith("z = 0")


def test_evaluate_warns_of_training_rows_under_any_name(model):
    for seed, expected in [(0, ["evaluated_on_training_rows"]), (1, [])]:
        model.api.upload(
            "copy", make_galaxies(1000, seed)[:400].to_csv(index=False), replace="true"
        )
        job = model.api.run("evaluate", model="m", catalogue="copy", targets=["Ms"])
        assert [warning["code"] for warning in job["warnings"]] == expected


def test_evaluate_applies_training_filter(api):
    def make_table(seed):
        table = make_galaxies(600, seed)[["M200", "Ms"]].assign(rank=[0, 1] * 300)
        return table.assign(Ms=table.Ms * 30 ** table["rank"])

    Model.train_on_table(api, make_table(0), filter={"rank": 0}, inputs=["M200"], columns=["Ms"])
    api.upload("test", make_table(1).to_csv(index=False))
    api.upload("unranked", make_table(1).drop(columns="rank").to_csv(index=False))
    result = api.run("evaluate", model="m", catalogue="test")["result"]
    assert (result["rows"], result["training_filter"]) == (
        300,
        {"filter": {"rank": 0}, "applied": True},
    )
    assert result["targets"]["Ms"]["log10"]["r2"] > 0.95
    assert api.run("evaluate", model="m", catalogue="test", filter={})["result"]["rows"] == 600
    job = api.run("evaluate", model="m", catalogue="unranked")
    assert [warning["code"] for warning in job["warnings"]] == ["training_filter_not_applied"]
