"""Declared text formats against astropy, chunks of text catalogues, and incomplete files."""

import gzip
import io
import json

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from support.tables import (
    assert_same_table,
    download_rows,
    get_columns,
    get_upload_error,
    read_stored_columns,
)


def serialize_text(table, file_format, **options):
    file = io.StringIO()
    table.write(file, format=f"ascii.{file_format}", **options)
    return file.getvalue()


def read_rows(api, name):
    return json.load(download_rows(api, name, "json", paged="false"))


def append_text(api, name, text, **params):
    return api.post(f"/v1/catalogues/{name}/rows", data=text.encode(), params=params).json()


@pytest.mark.parametrize(
    "file_format", ["ipac", "mrt", "fixed_width_two_line", "rst", "fixed_width"]
)
def test_reads_fixed_width_output_of_astropy(api, file_format):
    table = Table({"name": ["Obj 1", "NGC 4889", "x"], "id": [1, -20, 2**60]})
    table["r"] = MaskedColumn([1.5, 0, -2.25], mask=[False, True, False], unit="Mpc")
    if file_format not in ("ipac", "mrt"):
        table["r"].mask = False
    response = api.upload("c", serialize_text(table, file_format))
    assert response["warnings"] == []
    assert response["columns"][2]["unit"] == ("Mpc" if file_format in ("ipac", "mrt") else None)
    assert_same_table(read_stored_columns(api, "c"), get_columns(table))


def test_ecsv_vectors_become_columns(api):
    table = Table({"pos": np.arange(12.0).reshape(2, 2, 3), "flag": [[True, False], [False, True]]})
    table["pos"].unit = "Mpc"
    table["pos"][0, 0, 1] = np.nan
    table["label"] = [["a, b", 'c]"'], ["d", "e"]]
    response = api.upload("c", serialize_text(table, "ecsv"))
    assert [column["unit"] for column in response["columns"][:7]] == ["Mpc"] * 6 + [None]
    assert_same_table(read_stored_columns(api, "c"), get_columns(table))


@pytest.mark.parametrize("file_format", ["csv", "json", "fits", "hdf5", "npy", "votable"])
def test_missing_markers_apply_by_value_and_are_inherited(api, file_format):
    api.upload("source", "n,mag,name\n-99,-99.000,?\n99,99.0,a\n3,20.5,b\n")
    content = download_rows(api, "source", file_format).read()
    api.upload("c", content, missing=["-99.0", "99", "?"])
    api.post("/v1/catalogues/c/rows", data=content)
    expected = [(None, None, None), (None, None, "a"), (3, 20.5, "b")]
    assert [tuple(row.values()) for row in read_rows(api, "c")] == expected * 2


def test_missing_marker_matches_single_precision(api):
    file = io.BytesIO()
    np.save(file, np.array([-99.9, 1.5], "f4"))
    api.upload("c", file.getvalue(), missing="-99.9")
    assert read_rows(api, "c") == [{"col1": None}, {"col1": 1.5}]


@pytest.mark.parametrize("first_rows", ["", "101\t0\t1.5e14\t\n"])
def test_ahf_ranks_without_header_are_appended(api, first_rows):
    api.upload("c", "#ID(1)\thostHalo(2)\tMhalo(3)\t\n" + first_rows)
    response = append_text(api, "c", "201\t0\t2.5e13\t\n202\t201\t4e11\t\n")
    assert [warning["code"] for warning in response["warnings"]] == ["columns_matched_by_position"]
    assert response["columns"][2]["unit"] == "Msun/h"
    assert read_rows(api, "c")[-1] == {"ID": 202, "hostHalo": 201, "Mhalo": 4e11}


def test_ids_beyond_int64_append_exactly_in_either_order(api):
    for ids in ([3 * 10**17 + 1, 93 * 10**17 + 1], [93 * 10**17 + 1, 3 * 10**17 + 1]):
        api.upload("c", f"id,z\n{ids[0]},0.1\n", replace=True)
        append_text(api, "c", f"id,z\n{ids[1]},0.2\n")
        assert [int(row["id"]) for row in read_rows(api, "c")] == ids


def test_rockstar_header_gives_the_cosmology(api):
    comments = "#a = 0.250000\n#Om = 0.3; Ol = 0.7; h = 0.680000\n#Units: Masses in Msun / h\n"
    notes = api.upload("c", f"#ID Mvir\n{comments}1 1e12\n")["notes"]
    assert (float(notes["h"]), float(notes["redshift"])) == (0.68, 3)


def test_negative_zero_keeps_its_sign(api):
    api.upload("c", "DEd DEm\n-0 30\n0 30\n-1 30\n")
    assert np.signbit(read_stored_columns(api, "c")["DEd"]).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "rows",
    [
        [{"1450": 1.5, "2500": 1.2}, {"1450": 2.5, "2500": 2.1}],
        [{"name": "123"}, {"name": "1e5"}],
        [{"0": "true", "1": "NA", "x": 0.5}, {"0": "false", "1": "null", "x": 1.5}],
    ],
)
def test_csv_export_reads_back_as_the_same_table(api, rows):
    api.upload("c", json.dumps(rows))
    api.upload("again", download_rows(api, "c", "csv").read())
    assert read_rows(api, "again") == rows


def test_every_gzip_member_is_read_or_the_file_is_rejected(api):
    first, second = gzip.compress(b"x\n1\n"), gzip.compress(b"2\n")
    for padding in (b"", bytes(3), bytes(300000)):
        assert api.upload("c", first + padding + second + padding, replace=True)["rows"] == 2
    for damaged in (b"X" + second[1:], second[:-8] + bytes(8), second[:-3], second[:1]):
        assert "member 2" in get_upload_error(api, first + damaged)


def test_append_to_a_logarithm_with_a_linear_unit_keeps_the_values(api):
    api.upload("c", serialize_text(Table({"logM": [10.5]}, units={"logM": "solMass"}), "ecsv"))
    append_text(api, "c", "# logM [Msun]\n11.5\n")
    assert read_rows(api, "c") == [{"logM": 10.5}, {"logM": 11.5}]


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("# Columns: x, y\n1 2\n", ["x", "y"]),
        ("# fields: x y\n1 2\n", ["x", "y"]),
        ("# x [Mpc], y, z\n1 2 3\n", ["x [Mpc]", "y", "z"]),
        ("# Note: x y\n1 2\n", ["col1", "col2"]),
        ("# made with the script\n# make_table.py\n# in one run\n1\n", ["col1"]),
    ],
)
def test_labelled_comment_names_the_columns(api, text, expected_names):
    assert [column["name"] for column in api.upload("c", text)["columns"]] == expected_names
