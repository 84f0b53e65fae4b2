"""The catalogue routes: upload, description, rows, append and histogram."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from support.harness import Client
from support.tables import (
    assert_same_table,
    download_rows,
    get_columns,
    get_upload_error,
    read_stored_columns,
)

MAX_EXACT_INTEGER = 2**53


@pytest.fixture
def frame(api):
    random = np.random.default_rng(4)
    row_count = 5000
    frame = pd.DataFrame(
        {
            "id": MAX_EXACT_INTEGER + np.arange(row_count),
            "mass": 10 ** random.uniform(10, 14, row_count),
            "speed": np.round(random.normal(0, 100, row_count)),
            "members": random.poisson(3, row_count),
            "kind": random.choice(["disc", "spheroid", "merger"], row_count, p=[0.6, 0.3, 0.1]),
        }
    )
    frame.loc[::10, "speed"] = np.nan
    api.upload("c", frame.to_csv(index=False))
    return frame


def get_rows(api, **params):
    return api.get("/v1/catalogues/c/rows", params=params).json()


def append_rows(api, text, expect=200):
    return api.post("/v1/catalogues/c/rows", data=text.encode(), expect=expect).json()


def get_histogram(api, expect=200, **params):
    return api.get("/v1/catalogues/c/histogram", params=params, expect=expect).json()


def test_summaries_match_pandas(api, frame):
    response = api.get("/v1/catalogues/c").json()
    columns = {column["name"]: column for column in response["columns"]}
    assert response["rows"] == len(frame)
    assert [column["type"] for column in response["columns"]] == [
        *("integer", "real", "real", "integer", "text")
    ]
    assert (columns["id"]["min"], columns["id"]["max"]) == (
        MAX_EXACT_INTEGER,
        str(frame["id"].max()),
    )
    for name in ("mass", "speed", "members"):
        values = frame[name]
        expected = [values.isna().sum(), values.min(), values.max(), values.mean(), values.std()]
        actual = [columns[name][key] for key in ("missing", "min", "max", "mean", "sd")]
        assert actual == pytest.approx(expected, rel=1e-12)


def test_existing_name_conflicts_until_replaced_or_deleted(api):
    api.upload("c", "x\n1\n")
    api.put("/v1/catalogues/c", data=b"x\n2\n", expect=409)
    api.put("/v1/catalogues/c?replace=true", data=b"x,y\n2\n", expect=400)
    assert get_rows(api)["results"] == [{"x": 1}]
    api.upload("c", "y\n2\n", replace=True)
    assert get_rows(api)["results"] == [{"y": 2}]
    api.delete("/v1/catalogues/c", expect=204)
    api.get("/v1/catalogues/c/rows", expect=404)


def test_warnings_are_returned_and_stored(start_daemon):
    daemon = start_daemon()
    response = daemon.admin.put("/v1/catalogues/c", data=b"x,x\n1,2\n", expect=201)
    warnings = response.json()["warnings"]
    assert [warning["code"] for warning in warnings] == ["duplicate_column_name"]
    assert json.loads(response.headers["Cosmod-Warnings"]) == warnings
    assert append_rows(daemon.admin, "x,x_2\n3,4\n")["warnings"] == []
    appended = append_rows(daemon.admin, "x;x_2\n0,5;6\n")
    assert [warning["code"] for warning in appended["warnings"]] == ["decimal_comma"]
    daemon.kill()
    daemon.start()
    assert daemon.admin.get("/v1/catalogues/c").json()["warnings"] == warnings


def test_type_inference_retry_reports_only_final_warnings(api):
    content = "id,x\n" + "1234567890123,0.5\n" * 10**6 + "1,9007199254740993\n1,word\n"
    warnings = api.upload("c", content.replace("0.5", "9007199254740993", 1))["warnings"]
    assert [warning["code"] for warning in warnings] == ["column_read_as_text"]


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        ("a;b\n1,234;5\n", "decimal", "comma"),
        ("0,1\n2,3\n", "header", "true"),
        ("My haloes\nx y\n1 2\n", "skip", "1"),
    ],
)
def test_ambiguous_upload_names_resolving_option(api, content, option, value):
    get_upload_error(api, content, field=option)
    get_upload_error(api, content, field=option, **{option: "invalid"})
    assert api.upload("c", content, **{option: value})["rows"] == 1


def test_late_ragged_row_is_reported_and_nothing_is_stored(api):
    assert "line 300002 has 1 cell," in get_upload_error(
        api, "x,y\n" + "1,2.5\n" * 300000 + "3\n4,5\n"
    )


@pytest.mark.parametrize(
    ("params", "query"),
    [
        ({"mass__gt": "1e12", "members__le": 2.5}, "mass > 1e12 and members <= 2.5"),
        ({"id": MAX_EXACT_INTEGER + 1}, f"id == {MAX_EXACT_INTEGER + 1}"),
        (
            {"id__in": f"{MAX_EXACT_INTEGER + 3},{MAX_EXACT_INTEGER + 7}"},
            f"id in [{MAX_EXACT_INTEGER + 3}, {MAX_EXACT_INTEGER + 7}]",
        ),
        ({"speed__null": "true", "kind__ne": "disc"}, "speed != speed and kind != 'disc'"),
        ({"speed__ne": 0}, "speed == speed and speed != 0"),
    ],
)
def test_filters_match_pandas(api, frame, params, query):
    expected = frame.query(query)[["kind", "id"]]
    actual = pd.read_csv(download_rows(api, "c", "csv", columns="kind,id", **params))
    assert len(expected) > 0
    assert_same_table(get_columns(actual), get_columns(expected))


def test_plus_in_query_number_is_preserved(api, frame):
    response = api.get("/v1/catalogues/c/rows?mass__gt=1e+13").json()
    assert response["count"] == (frame["mass"] > 1e13).sum()


def test_json_pages_cover_all_matches(api, frame):
    page, results = get_rows(api, members__ge=3, columns="id"), []
    assert (page["count"], len(page["results"])) == ((frame["members"] >= 3).sum(), 1000)
    while results.extend(page["results"]) or page["next"]:
        page = api.get(page["next"]).json()
    assert [int(row["id"]) for row in results] == list(frame["id"][frame["members"] >= 3])
    assert len(get_rows(api, paged="false")) == len(frame)


def test_json_page_can_be_uploaded(api, frame):
    api.upload("again", api.get("/v1/catalogues/c/rows?limit=5000").content)
    assert_same_table(read_stored_columns(api, "again"), get_columns(frame))


@pytest.mark.parametrize(
    ("query", "field", "message"),
    [
        ("columns=mas", "columns", 'did you mean "mass"'),
        ("colums=mass", "colums", 'did you mean "columns"'),
        ("mas__gt=1", "mas__gt", 'did you mean "mass"'),
        ("mass__gtt=1", "mass__gtt", 'did you mean "gt"'),
        ("mass__gt=heavy", "mass__gt", "not a number"),
        ("where=mas>1", "where", 'did you mean "mass"'),
        ("format=fit", "format", 'did you mean "fits"'),
    ],
)
def test_invalid_rows_parameter_is_reported(api, query, field, message):
    api.upload("c", "id,mass\n1,2\n")
    problem = api.get(f"/v1/catalogues/c/rows?{query}", expect=400).json()
    assert message in problem["detail"]
    assert problem["field"] == field


def test_append_matches_columns_by_name_and_keeps_their_types(api):
    api.upload("c", f"id,n,code\n{MAX_EXACT_INTEGER + 1},1,a\n")
    assert append_rows(api, "code,n,id\n007,2.0,\n")["appended"] == 1
    assert [type(row["n"]) for row in get_rows(api)["results"]] == [int, int]
    response = append_rows(api, "id,n,code\n003,4.5,\n")
    assert (response["rows"], response["columns"][1]["mean"]) == (3, 2.5)
    assert get_rows(api)["results"] == [
        {"id": str(MAX_EXACT_INTEGER + 1), "n": 1.0, "code": "a"},
        {"id": None, "n": 2.0, "code": "007"},
        {"id": 3, "n": 4.5, "code": None},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\n1\n", 'lack the column "x"'),
        ("id,xx\n1,2\n", 'did you mean "x"'),
        ("id,x\n1.5,2\n", "would round"),
        (f"id,x\n1,{MAX_EXACT_INTEGER + 1}\n", "would round"),
        ("id,x\n" + "1,2\n" * 200000 + "1,heavy\n", "text in the new rows"),
        ("id,x\n,[Msun]\n1,2\n", 'cannot be converted to "Mpc"'),
    ],
    ids=range(6),
)
def test_rejected_append_changes_nothing(api, text, message):
    before = api.upload("c", f"id,x\n,Mpc\n{MAX_EXACT_INTEGER + 1},0.5\n")
    assert message in append_rows(api, text, 400)["detail"]
    assert api.get("/v1/catalogues/c").json() == before


def test_late_fraction_in_append_promotes_column_to_real(api):
    api.upload("c", "n\n1\n")
    assert append_rows(api, "n\n" + "1234567890123\n" * 10**6 + "0.5\n")["rows"] == 10**6 + 2
    assert get_rows(api, offset=10**6)["results"] == [{"n": 1234567890123}, {"n": 0.5}]


def test_concurrent_appends_are_atomic(api):
    api.upload("c", "writer\n")

    def write_and_read(writer):
        client = Client(api.daemon, api.name, api.token)
        append_rows(client, "writer\n" + f"{writer}\n" * 70000)
        return set(np.unique(read_stored_columns(client, "c")["writer"], return_counts=True)[1])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(4))) == [{70000}] * 4
    assert get_rows(api)["count"] == 4 * 70000


def test_append_requires_ownership(api, daemon):
    api.upload("c", "x\n1\n")
    reader = daemon.create_user()
    api.put("/v1/catalogues/c/access", json={"readers": [reader.name]})
    reader.post(f"/v1/catalogues/{api.name}:c/rows", data=b"x\n2\n", expect=403)
    assert reader.get(f"/v1/catalogues/{api.name}:c/rows").json()["count"] == 1


def test_catalogue_and_appends_persist_after_sigkill(start_daemon):
    daemon = start_daemon()
    daemon.admin.upload("c", "x\n1\n")
    append_rows(daemon.admin, "x\n2\n")
    daemon.kill()
    daemon.start()
    assert get_rows(daemon.admin)["results"] == [{"x": 1}, {"x": 2}]


def test_counts_match_numpy_at_bin_edges(api, frame):
    response = get_histogram(api, columns="speed", bins=40, range="-200,200")
    counts, edges = np.histogram(frame["speed"].dropna(), 40, (-200, 200))
    assert (response["counts"], response["axes"][0]["edges"]) == (list(counts), list(edges))
    assert (response["missing"], response["outside"]) == (500, 4500 - counts.sum())


def test_log_axis_spans_filtered_rows(api, frame):
    selected = frame[frame["mass"] > 1e12]
    response = get_histogram(api, columns="mass,speed", bins="7,5", log="mass", mass__gt=1e12)
    edges = [axis["edges"] for axis in response["axes"]]
    assert edges[0] == pytest.approx(
        np.geomspace(selected["mass"].min(), selected["mass"].max(), 8)
    )
    selected = selected.dropna()
    assert (
        response["counts"] == np.histogram2d(selected["mass"], selected["speed"], edges)[0].tolist()
    )


def test_binned_statistics_match_scipy(api, frame):
    statistics = {
        "mean": "mean",
        "sd": lambda values: np.std(values, ddof=1),
        "sum": "sum",
        "min": "min",
        "max": "max",
        "count": "count",
        "median": "median",
        "q0.16": lambda values: np.quantile(values, 0.16),
    }
    request = {"columns": "speed", "bins": 6, "range": "-200,200", "of": "mass", "log": "mass"}
    response = get_histogram(api, stats=",".join(statistics), **request)
    selected = frame.dropna()
    for name, statistic in statistics.items():
        expected = stats.binned_statistic(
            selected["speed"], np.log10(selected["mass"]), statistic, response["axes"][0]["edges"]
        )
        assert response["stats"][name] == pytest.approx(expected.statistic, rel=1e-12), name


def test_small_integers_and_text_get_one_bin_per_value(api, frame):
    assert get_histogram(api, columns="members")["counts"] == list(np.bincount(frame["members"]))
    response = get_histogram(api, columns="kind", bins=2)
    expected = frame["kind"].value_counts()
    assert response["axes"][0]["categories"] == ["disc", "spheroid"]
    assert [*response["counts"], response["outside"]] == list(expected)


def test_histogram_exports_as_table(api, frame):
    response = api.get("/v1/catalogues/c/histogram?columns=kind,mass&bins=3,2&of=speed&format=csv")
    table = pd.read_csv(io.BytesIO(response.content))
    assert list(table) == [
        *("kind.category", "mass.low", "mass.high", "count", "speed.mean", "speed.sd")
    ]
    assert dict(table.groupby("kind.category")["count"].sum()) == dict(frame["kind"].value_counts())


@pytest.mark.parametrize("text", ["x\n5.5\n5.5\n", "x\nNaN\n", "x\n", "x\n-1\n0\ninf\n"])
@pytest.mark.parametrize("log", ["true", "false"])
def test_histogram_of_constant_or_empty_column(api, text, log):
    count = api.upload("c", text)["rows"]
    response = get_histogram(api, columns="x", log=log, of="x", stats="median")
    assert sum(response["counts"]) + response["missing"] + response["outside"] == count
    assert np.all(np.diff(response["axes"][0]["edges"]) > 0)


@pytest.mark.parametrize(
    ("params", "field", "message"),
    [
        ({}, "columns", "columns"),
        ({"columns": "x", "range": "2,1"}, "range", "must be increasing"),
        ({"columns": "x", "range": "0,1", "log": "x"}, "range", "above 0"),
        ({"columns": "x", "bins": 0}, "bins", "must be integers"),
        ({"columns": "x", "of": "name"}, "of", "is text"),
        ({"columns": "x", "of": "nam"}, "of", 'did you mean "name"'),
        ({"columns": "name", "log": "name"}, "log", "is text"),
        ({"columns": "x", "of": "x", "stats": "meen"}, "stats", 'did you mean "mean"'),
        ({"columns": "x", "bin": 3}, "bin", 'did you mean "bins"'),
    ],
)
def test_invalid_histogram_parameter_is_reported(api, params, field, message):
    api.upload("c", "x,name\n1,a\n")
    problem = get_histogram(api, 400, **params)
    assert message in problem["detail"]
    assert problem["field"] == field
