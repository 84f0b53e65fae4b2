"""Tests of the sql job against pandas and plain SQLite."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

from support.derive import get_error_detail, get_job_error, get_problem, read_catalogue

INFINITE_SEQUENCE = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def run_query(api, query, **options):
    api.run("sql", catalogue="out", query=query, replace=True, **options)
    return read_catalogue(api, "out")


def get_rows(table):
    return [
        tuple(None if pd.isna(cell) else cell for cell in row)
        for row in table.astype(object).values
    ]


def test_eagle_join_matches_pandas(api, data):
    paths = [data / "eagle" / f"L100_snap28_{name}.csv" for name in ("fof_galaxy", "aperture30")]
    api.upload("fof", paths[0])
    api.upload("aperture", paths[1])
    joined = run_query(
        api,
        "SELECT GalaxyID, fof.GroupID, log10(Mass_Star / fof.Group_M_Crit200) AS ratio "
        "FROM fof JOIN aperture USING (GalaxyID) WHERE SubGroupNumber = 0 ORDER BY 1",
    )
    expected = pd.merge(*map(pd.read_csv, paths), on="GalaxyID").query("SubGroupNumber == 0")
    expected = expected.sort_values("GalaxyID")
    assert len(joined) == 2258
    assert list(joined.GroupID) == list(expected.GroupID_x)
    np.testing.assert_allclose(
        joined.ratio, np.log10(expected.Mass_Star / expected.Group_M_Crit200_x)
    )


def test_indexed_joins_match_plain_sqlite(api):
    random = np.random.default_rng(1)
    reference = sqlite3.connect(":memory:")
    for name, size in (("a", 70), ("b", 90)):
        table = pd.DataFrame(
            {
                "i": pd.array(random.integers(-20, 20, size), "Int64"),
                "big": pd.array(2**60 + random.integers(0, 50, size), "Int64"),
                "r": random.integers(-40, 40, size) / 2,
                "t": random.choice(["x", "X", "y", "7", "zz"], size),
            }
        )
        table = table.mask(random.random(table.shape) < 0.1).assign(n=range(size))
        api.upload(name, table.to_csv(index=False))
        table.to_sql(name, reference, index=False)
    conditions = [
        *(f"b.{x} {op} a.{y}" for x in "ir" for y in "ir" for op in ("=", "<", ">=")),
        "b.big = a.big",
        "b.big BETWEEN a.big AND a.big + 2",
        "b.big > a.big * 1.0",
        "b.t = a.t",
        "b.t = a.t COLLATE NOCASE",
        "b.t = a.i",
        "b.i = a.t",
        "b.i < a.t",
        "b.i IS a.i",
        "b.t IS a.t AND b.r IS NULL",
        "b.rowid = a.rowid + 3",
        "b.rowid > a.i AND b.t = 'x'",
        "b.i BETWEEN a.i - 9 AND a.i + 9 AND b.r BETWEEN a.r - 9 AND a.r + 9",
        "b.r = -a.r AND b.i < 3",
        "b.i IN (a.i, a.i + 1, 4)",
        "b.i = a.i OR b.r = a.r",
    ]
    queries = [f"SELECT a.n, b.n FROM a LEFT JOIN b ON {condition}" for condition in conditions] + [
        "SELECT n, r FROM a WHERE i IN (3, 4, 5, -2)",
        "SELECT n, r FROM a WHERE i = 3 OR r = 2.5 OR t = 'x'",
        "SELECT x.n, y.n FROM a x JOIN a y USING (i) JOIN b ON b.big = y.big",
        "SELECT n, (SELECT count(*) FROM b WHERE b.r < a.r) FROM a",
        "SELECT n, rank() OVER (PARTITION BY t ORDER BY r) FROM a",
        "SELECT count(*), 1 FROM a, b",
    ]
    for query in queries:
        ordered = query + " ORDER BY 1, 2"
        assert get_rows(run_query(api, ordered)) == reference.execute(ordered).fetchall(), query


def test_sort_and_filter_pushdown_matches_plain_sqlite(api):
    """The order of ties, sums and groups must match too. The table spans two stored chunks."""
    random, size = np.random.default_rng(3), 70_000
    table = pd.DataFrame(
        {
            "i": pd.array(random.integers(-3, 4, size), "Int64"),
            "big": pd.array(random.integers(-(2**62), 2**62, size), "Int64"),
            "r": random.choice([*random.normal(size=3000), 0.0, -0.0, np.inf, -np.inf], size),
            "t": random.choice(["x", "X", "7"], size),
        }
    )
    table = table.mask(random.random(table.shape) < 0.001).assign(n=range(size))
    reference = sqlite3.connect(":memory:")
    for name, part in (("a", table), ("b", table[:40])):
        api.upload(name, part.to_csv(index=False))
        part.to_sql(name, reference, index=False)
    conditions = ["1", "i = 2", "r > 1.5", "i < 0.5 AND r <= -1", "t = 'x'", "n % 97 = 0", "i > n"]
    queries = [
        "SELECT i, count(*), sum(big / 1e18), min(n) FROM a GROUP BY i",
        "SELECT t, i, count(*) FROM a WHERE r BETWEEN 0 AND 1 GROUP BY i, t",
        "SELECT r, i, count(*) FROM a WHERE r > 2.5 GROUP BY r, i ORDER BY r DESC, i",
        "SELECT DISTINCT i FROM a",
        "SELECT max(r), n FROM a",
        "SELECT n FROM a ORDER BY r NULLS LAST LIMIT 9",
        "SELECT n FROM a WHERE i = 9 ORDER BY r",
        "SELECT n FROM a WHERE i IN (1, -2) ORDER BY big, n LIMIT 9",
        "SELECT n, rank() OVER (PARTITION BY i ORDER BY r DESC) FROM a WHERE n > 69900",
        "SELECT n, (SELECT a.n + b.n FROM a ORDER BY big DESC LIMIT 1) FROM b",
        "SELECT n, (SELECT n FROM a WHERE a.r = b.r ORDER BY big LIMIT 1) FROM b",
        "SELECT n, (SELECT n FROM a WHERE a.r > b.r AND i < 2 ORDER BY r LIMIT 1) FROM b",
        "SELECT n, (SELECT n FROM a WHERE a.r < b.r AND r < 1 ORDER BY r DESC, i LIMIT 1) FROM b",
        "SELECT n, (SELECT max(big) FROM a WHERE a.big <= b.big) FROM b",
        "SELECT b.n, a.rowid FROM b JOIN a USING (r) WHERE a.i = 1 AND a.n > 9 ORDER BY a.big, 1",
        "SELECT b.n, a.n FROM b LEFT JOIN a ON a.r = b.r AND a.i = 1 ORDER BY b.big DESC, 1, 2",
        "SELECT x.n, y.n FROM b x RIGHT JOIN b y ON x.i = y.i + 5 ORDER BY x.n, y.n",
        "SELECT y.n FROM (SELECT DISTINCT i FROM b) x CROSS JOIN b y ORDER BY y.big",
    ]
    for condition in conditions * 3:
        keys = random.choice(["i", "big", "r", "n"], random.integers(1, 4), replace=False)
        order = ", ".join(f"{key} {random.choice(['ASC', 'DESC'])}" for key in keys)
        limit = f"LIMIT {random.choice([1, 50, 400])} OFFSET {random.choice([0, 100])}"
        queries.append(f"SELECT rowid, t FROM a WHERE {condition} ORDER BY {order} {limit}")
    for query in queries:
        assert get_rows(run_query(api, query)) == reference.execute(query).fetchall(), query


def test_joins_on_ids_are_not_quadratic(start_daemon):
    api = start_daemon("--sql-seconds", 60).admin
    api.run("simulate", catalogue="u", haloes=10000, box={"mesh": 8})
    counts = run_query(
        api,
        "SELECT count(*) AS n FROM u_trees g JOIN u_trees p ON p.SnapNum = 27 "
        "AND p.GalaxyID BETWEEN g.GalaxyID AND g.TopLeafID JOIN u ON u.GalaxyID = g.GalaxyID "
        "JOIN u_trees d ON d.SnapNum = p.SnapNum + 1 AND d.GalaxyID = p.DescendantID",
    )
    assert counts.n[0] == 10000


def test_rowid_text_and_subquery_lookups_are_not_quadratic(start_daemon):
    """Each query takes 10¹⁰ steps as a nested loop."""
    api = start_daemon("--sql-seconds", 60).admin
    numbers = INFINITE_SEQUENCE + "SELECT i, 'G' || i AS name FROM n LIMIT 100000"
    api.run("sql", catalogue="t", query=numbers)
    for condition in (
        "b.rowid = a.rowid",
        "b.i IS a.i",
        "b.name = lower(a.name) COLLATE NOCASE",
        "b.i = (SELECT i FROM t WHERE i >= a.i ORDER BY i LIMIT 1)",
    ):
        query = f"SELECT sum(a.i = b.i) FROM t a LEFT JOIN t b ON {condition}"
        assert get_rows(run_query(api, query)) == [(100000,)]


def test_names_differing_in_case_are_distinct(api):
    api.upload("t", "z,Z,M200\n1,10,5\n2,20,6\n")
    table = run_query(api, "SELECT *, Z + 1, t.z AS low, \"Z\" AS high, 'Z' AS s, m200 AS m FROM t")
    assert list(table) == ["z", "Z", "M200", "Z + 1", "low", "high", "s", "m"]
    assert get_rows(table)[1] == (2, 20, 6, 21, 2, 20, "Z", 6)
    assert get_rows(run_query(api, "SELECT z FROM (SELECT * FROM t) WHERE Z > 15 -- it's Z")) == [
        (2,)
    ]
    api.upload("T", "z\n3\n")
    assert "cannot distinguish" in get_error_detail(
        api, "sql", catalogue="x", query="SELECT 1 FROM t, T AS u"
    )


def test_only_identifiers_in_table_position_are_inputs(api):
    api.upload("t", "a,Data\n1,2\n")
    api.upload("data", "b\n1\n")
    api.run("simulate", catalogue="a", haloes=1, box={"mesh": 8}, trees=False, field=False)
    for query in (
        "SELECT a FROM t",
        "SELECT a FROM 't'",
        "SELECT a FROM /* a */ main.[t]",
        "SELECT a FROM t WHERE a IN data",
        "SELECT b FROM t, data WHERE Data = 2",
        "WITH a AS (SELECT 1) SELECT * FROM a",
    ):
        assert get_rows(run_query(api, query)) == [(1,)], query
        assert "synthetic" not in api.get("/v1/catalogues/out").json()["notes"], query


def test_errors_have_query_field_and_suggest_columns(api):
    api.upload("t", "Mass\n1\n")
    problem = get_problem(api, "sql", 404, catalogue="x", query="SELECT 1 FROM T")
    assert problem["field"] == "query" and '"T"' in problem["detail"]
    for query in ("SELECT Mas FROM t", "SELECT 1 FROM t WHERE t.Mas > 0"):
        problem = get_problem(api, "sql", catalogue="x", query=query)
        assert problem["field"] == "query" and 'did you mean "Mass"' in problem["detail"]
    for query in ("SELECT Mass FROM t a, t b", "SELECT mas(1) FROM t", "SELECT FROM t"):
        assert "did you mean" not in get_error_detail(api, "sql", catalogue="x", query=query)


def test_types_are_inferred_from_all_rows_and_units_are_kept(api):
    api.run("simulate", catalogue="u", haloes=5, box={"mesh": 8})
    job = api.run("sql", catalogue="kept", query="SELECT R200 AS r, 2 * R200 AS r FROM u WHERE 0")
    columns = api.get("/v1/catalogues/kept").json()["columns"]
    assert [(c["name"], c["unit"]) for c in columns] == [("r", "kpc"), ("r_2", None)]
    assert "r_2" in job["result"]["warnings"][0]["message"]
    table = run_query(
        api,
        INFINITE_SEQUENCE
        + "SELECT iif(i < 30000, i, 0.5) AS late, iif(i = 30000, 'é', NULL) AS text, "
        "(1 << 62) + i AS id FROM n LIMIT 30000",
    )
    assert get_rows(table.iloc[[0, -1]]) == [(1.0, None, 2**62 + 1), (0.5, "é", 2**62 + 30000)]
    assert "text and numbers" in get_job_error(api, "sql", query="SELECT 1 UNION SELECT 'a'")
    assert "cannot represent" in get_job_error(
        api, "sql", query="SELECT 0.5 UNION SELECT (1 << 62) + 1"
    )
    assert "not text" in get_job_error(api, "sql", query="SELECT x'ff'")


def test_natural_join_uses_column_beyond_index_63(api):
    wide = pd.DataFrame(np.arange(300).reshape(3, 100)).add_prefix("c")
    api.upload("wide", wide.to_csv(index=False))
    api.upload("keys", "c90,label\n190,found\n")
    assert get_rows(run_query(api, "SELECT c70, label FROM wide NATURAL JOIN keys")) == [
        (170, "found")
    ]
    assert get_rows(run_query(api, "SELECT c99 FROM wide WHERE c80 = 280")) == [(299,)]


def test_aggregates_match_pandas_and_draws_are_seeded(api):
    values = pd.Series(np.random.default_rng(2).normal(1e6, 1, 1000), name="v")
    api.upload("t", values.to_csv(index_label="id") + "1000,\n")
    table = run_query(
        api, "SELECT median(v), quantile(v, 0.16), stdev(v), variance(v), max(square(v)) FROM t"
    )
    expected = [
        values.median(),
        values.quantile(0.16),
        values.std(),
        values.var(),
        values.max() ** 2,
    ]
    np.testing.assert_allclose(table.values[0], expected, rtol=1e-9)
    query = "SELECT uniform(id) AS u, random() AS r FROM t"
    draws = run_query(api, query)
    assert draws.equals(run_query(api, query))
    assert not (draws == run_query(api, query, seed=2)).any(axis=None)
    assert np.histogram(draws.u, 4, (0, 1))[0].min() > 200
    assert run_query(api, query + " WHERE id = 7").u[0] == draws.u[7]


def test_only_single_select_on_readable_catalogues_is_allowed(api, daemon, tmp_path):
    api.upload("t", "Mass\n1\n")
    for query in (
        "DELETE FROM t",
        "DROP TABLE t",
        "CREATE TABLE x AS SELECT 1",
        "PRAGMA temp_store",
        f"ATTACH '{tmp_path}/made.db' AS other",
        f"VACUUM INTO '{tmp_path}/made.db'",
        "SELECT 1; SELECT 2",
        "EXPLAIN SELECT 1",
        "SELECT load_extension('x')",
        "SELECT ?",
        "-- nothing",
    ):
        get_error_detail(api, "sql", catalogue="x", query=query)
    assert not list(tmp_path.iterdir())
    assert '"Mass"' in get_error_detail(api, "sql", catalogue="x", query='SELECT "Mas" FROM t')
    other, query = daemon.create_user(), f'SELECT Mass FROM "{api.name}:t";'
    get_error_detail(other, "sql", 404, catalogue="x", query=query)
    api.put("/v1/catalogues/t/access", json={"readers": [other.name]})
    assert get_rows(run_query(other, query)) == [(1,)]


def test_time_memory_and_size_are_limited(start_daemon):
    api = start_daemon("--sql-seconds", 1).admin
    assert "limit of 1 s" in get_job_error(
        api, "sql", query=INFINITE_SEQUENCE + "SELECT count(*) FROM n"
    )
    api = start_daemon("--sql-memory", "8M", "--max-upload", "30M", "--sql-seconds", 60).admin
    assert "temporary files" in get_job_error(
        api, "sql", query=INFINITE_SEQUENCE + "SELECT zeroblob(999) FROM n ORDER BY i"
    )
    assert "8 MiB" in get_job_error(api, "sql", query=INFINITE_SEQUENCE + "SELECT median(i) FROM n")
    assert "the result" in get_job_error(
        api, "sql", query=INFINITE_SEQUENCE + "SELECT printf('%999d', i) FROM n"
    )

    api.run("simulate", catalogue="u", haloes=1, trees=False)  # 262,144 cells: 4 MB
    padded = "SELECT DISTINCT initial, printf('%30d', rowid) FROM u_field"
    ordered = run_query(api, f"SELECT initial FROM ({padded}) ORDER BY initial")  # 10 MB
    np.testing.assert_array_equal(ordered.initial, np.sort(read_catalogue(api, "u_field").initial))
    api.upload("few", "initial\n0\n1\n")
    streamed = run_query(api, "SELECT count(final) FROM few JOIN u_field USING (initial)")
    assert get_rows(streamed) == [(0,)]
    both = "SELECT count(*) FROM u_field a JOIN u_field b USING (initial, final)"
    assert "8 MiB" in get_job_error(api, "sql", query=both)


def test_table_larger_than_memory_is_filtered_and_sorted(start_daemon):
    api = start_daemon("--sql-memory", "8M").admin
    numbers = INFINITE_SEQUENCE + "SELECT i, i % 10 AS digit FROM n LIMIT "
    api.run("sql", catalogue="large", query=numbers + "400000")
    for condition, count in {
        "digit IN (1, 2, 3)": 120000,
        "digit = 1 OR i = 2": 40001,
        "i > (SELECT avg(i) FROM large)": 200000,
    }.items():
        assert get_rows(run_query(api, f"SELECT count(i) FROM large WHERE {condition}")) == [
            (count,)
        ]
    api.run(
        "sql", catalogue="half", query=numbers + "150000"
    )  # only one sorted copy fits in memory
    union_query = " UNION ALL ".join(["SELECT count(i) FROM half GROUP BY digit"] * 2)
    assert get_rows(run_query(api, union_query)) == [(15000,)] * 20


@pytest.mark.parametrize("query", ["SELECT count(*) FROM n", "SELECT i FROM n WHERE i < 0"])
def test_running_query_can_be_cancelled(api, query):
    request = {"kind": "sql", "catalogue": "x", "query": INFINITE_SEQUENCE + query}
    path = f"/v1/jobs/{api.post('/v1/jobs', json=request).json()['id']}"
    assert api.get(path, params={"wait": 0.1}).json()["phase"] in ("QUEUED", "EXECUTING")
    api.post(path + "/cancel")
    api.wait(path, "ABORTED")


@pytest.mark.parametrize("name", ["bob:haloes", "run-1.v2"])
def test_unquoted_catalogue_name_gets_quoting_hint(api, name):
    detail = get_error_detail(api, "sql", 404, catalogue="out", query=f"SELECT * FROM {name}")
    assert detail.endswith(f'needs double quotes in SQL: "{name}"')
