"""SQL gives the value that an astronomer means, or says why it cannot."""

import io
import math
import random

import numpy as np
import pytest
from astropy.table import Table

from support.derive import get_error_detail, get_job_error, read_catalogue
from support.jobs import SEQUENCE


def run_query(api, query):
    """Returns the rows and the warning codes."""
    job = api.run("sql", catalogue="out", query=query, replace=True)
    return read_catalogue(api, "out").values.tolist(), [w["code"] for w in job.get("warnings", [])]


def upload_table(api, name, columns, **options):
    content = io.BytesIO()
    Table(columns, **options).write(content, format="fits")
    api.upload(name, content.getvalue())


def test_division_and_remainder_are_exact(api):
    api.upload("t", f"n,t,x,id\n1,4,407.6,{2**60 + 7}\n")
    assert run_query(api, "SELECT n/t, x % 400 FROM t") == ([[0.25, math.fmod(407.6, 400)]], [])
    assert list(read_catalogue(api, "out")) == ["n/t", "x % 400"]
    assert run_query(api, "SELECT id % 10, div(id, 10) FROM t")[0] == [
        [*divmod(2**60 + 7, 10)[::-1]]
    ]
    assert run_query(api, "SELECT (x - 410) % 400 FROM t")[1] == ["negative_remainder"]


def draw_expression(generator, depth):
    """Returns a positive expression in SQL and in Python."""
    if depth == 0:
        return generator.choice([("7", "7"), ("25e-1", "2.5"), (".75", ".75"), ("t.end", "9.25")])
    left, right = (draw_expression(generator, generator.randrange(depth)) for _ in range(2))
    operator = generator.choice(["+", "*", "/", "%", " % "])
    sql, python = (left[i] + operator + right[i] for i in range(2))
    form = generator.choice(
        ["{}"] * 4 + ["({})", "abs({})", "CASE WHEN 5 % 2 THEN {} END", "(SELECT {} v)"]
    )
    return form.format(sql), python if form == "{}" else f"({python})"


def test_random_arithmetic_matches_python(api):
    api.upload("t", "end\n9.25\n")
    generator, expected = random.Random(1), {}
    while len(expected) < 300:
        sql, python = draw_expression(generator, 4)
        try:
            expected[sql] = eval(python)
        except ZeroDivisionError:
            continue
    columns = ", ".join(f"{sql} c{i}" for i, sql in enumerate(expected))
    rows, _ = run_query(api, f"SELECT {columns} FROM t /* 1 / 2 % */ WHERE '%/' = '%' || '/'")
    assert rows[0] == pytest.approx(list(expected.values()), rel=1e-12)


def test_logarithm_without_base_is_flagged(api):
    assert run_query(api, "SELECT log(max(100, 1))") == ([[2]], ["ambiguous_logarithm"])
    assert run_query(api, "SELECT log(2, 8) AS log, ln(1)") == ([[3, 0]], [])


def test_single_precision_cell_equals_its_literal(api):
    redshifts = np.float32([0.1, 0.1, 0.05, 0.7, -0.1, 0.2])
    upload_table(api, "t", {"z": redshifts})
    for condition, count in {
        "z = 0.1": 2,
        "z <= 0.1": 4,
        "z > 0.1": 2,
        "0.7 <= z": 1,
        "z BETWEEN -0.1 AND 0.1": 4,
        "z IN (0.1, 0.7)": 3,
        "abs(z) = 1e-1": 3,
    }.items():
        query = f"SELECT (SELECT count(*) FROM t WHERE {condition}), sum({condition}) FROM t"
        assert run_query(api, query)[0] == [[count, count]], condition
    api.run("sql", catalogue="copy", query="SELECT z AS w FROM t WHERE z != 0.1 OR z = 0.1")
    copied = np.load(io.BytesIO(api.get("/v1/catalogues/copy/rows?format=npy").content))
    np.testing.assert_array_equal(copied["w"], redshifts)
    assert run_query(api, "SELECT count(*) FROM copy WHERE w = 0.1")[0] == [[2]]


def test_text_column_is_not_compared_with_number(api):
    api.upload("t", "M,name\n5e11,7\nunknown,x\nlost,y\n2e12,z\n")
    for query in (
        "SELECT 1 FROM t WHERE M > 1e12",
        "SELECT sum(-5 < t.m) FROM t",
        "SELECT 1 FROM t WHERE M NOT BETWEEN 1 AND 2",
        "SELECT 1 FROM t WHERE M > pow(10, 12)",
        "SELECT 1 FROM t WHERE M IN (5e11, 1)",
        "SELECT 1 FROM (SELECT M AS mass FROM t) WHERE mass >= 1",
    ):
        assert '"M" holds text' in get_error_detail(api, "sql", catalogue="x", query=query), query
    for query in (
        "SELECT count(*) FROM t WHERE name = 7",
        "SELECT count(*) FROM t WHERE M > 'm' AND length(M) > 1",
        "SELECT count(*) FROM (SELECT CAST(M AS REAL) AS M FROM t) WHERE M > 1e12",
    ):
        assert run_query(api, query) == ([[1]], []), query
    for expression in ("avg(t.M)", "M / 1e10"):
        assert run_query(api, f"SELECT {expression} FROM t")[1] == ["text_as_number"]


def test_compound_select_does_not_mix_units(api):
    for name, value, unit in [("a", 1e12, "Msun"), ("b", 100.0, "1e10 Msun"), ("c", 1.0, "km/s")]:
        upload_table(api, name, {"M": [value]}, units={"M": unit})
    api.upload("none", "M\n1\n")
    for query in (
        "SELECT * FROM a UNION ALL SELECT * FROM b ORDER BY 1",
        "SELECT avg(M) FROM (SELECT M FROM a UNION SELECT NULL UNION SELECT M FROM b)",
        "WITH v AS (SELECT M AS m FROM b), w AS (SELECT M FROM a EXCEPT SELECT m FROM v) "
        "SELECT * FROM w",
    ):
        assert '"M" * 10000000000' in get_error_detail(api, "sql", catalogue="x", query=query)
    get_error_detail(api, "sql", catalogue="x", query="SELECT M FROM a UNION SELECT M FROM c")
    assert run_query(api, "SELECT M FROM a UNION ALL SELECT M FROM a") == ([[1e12]] * 2, [])
    assert run_query(api, "SELECT M FROM a UNION ALL SELECT M * 1e10 FROM b")[0] == [[1e12]] * 2
    query = "SELECT M FROM none UNION ALL SELECT M FROM b"
    assert "no unit" in get_error_detail(api, "sql", catalogue="x", query=query)
    assert run_query(api, "SELECT M FROM none UNION SELECT M FROM a")[1] == ["unknown_unit"]
    assert run_query(api, "SELECT a.M > b.M FROM a, b")[1] == ["mixed_units"]


def test_selection_from_simulation_converts_units(api):
    api.run("simulate", catalogue="u", haloes=5, box={"mesh": 8}, trees=False, field=False)
    api.run("sql", catalogue="out", query="SELECT x FROM u")
    assert float(api.get("/v1/catalogues/out").json()["notes"]["redshift"]) == 0
    text = api.get("/v1/catalogues/out/rows", params={"units": "x=Mpc", "format": "csv"}).text
    expected = read_catalogue(api, "u").x / 0.6766
    np.testing.assert_allclose(np.loadtxt(io.StringIO(text), skiprows=1), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "expression",
    [
        "printf('%.*c', 2000000000, i)",
        "format('%d%%%.2000000000c', i, i)",
        "trim(printf('%.*c', 99999, 'a'), printf('%.*c', 99999, 'b') || i || 'a')",
    ],
)
def test_uninterruptible_text_function_is_bounded(api, expression):
    query = SEQUENCE + f"SELECT length({expression}) FROM n LIMIT 1"
    assert "exceed a limit" in get_job_error(api, "sql", query=query)


def test_guarded_text_functions_keep_their_results(api):
    query = (
        "SELECT printf('%*d|%s|%.2f', 3, 2000000000, 'é', 0.5), printf('%d', 1), "
        "instr('abc', 'c'), replace('a-b', '-', '+'), rtrim('abb', 'b')"
    )
    assert run_query(api, query)[0] == [["2000000000|é|0.50", "1", 3, "a+b", "a"]]
