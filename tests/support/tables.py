"""Compares a stored catalogue with the result of another library's reader."""

import io

import numpy as np
from astropy.table import Table


def download_rows(api, name, file_format, **params):
    response = api.get(f"/v1/catalogues/{name}/rows", params={"format": file_format, **params})
    return io.BytesIO(response.content)


def read_stored_columns(api, name):
    """Returns the catalogue's exact columns: text, float64, and int64 if no cell is missing."""
    records = np.load(download_rows(api, name, "npy"), max_header_size=1 << 20)
    return {column: records[column] for column in records.dtype.names}


def flatten_columns(columns):
    """Expands each vector column into one column per element."""
    flat = {}
    for name, values in columns.items():
        if values.ndim == 1:
            flat[name] = values
        else:
            elements = values.reshape(len(values), -1).T
            flat |= {f"{name}_{index}": element for index, element in enumerate(elements)}
    return flat


def normalize_values(values):
    """Converts missing cells to NaN or "", and text to str."""
    values = np.ma.asarray(values)
    if values.dtype.kind in "SUO":
        cells = values.astype(object).filled("")
        return [
            cell.decode() if isinstance(cell, bytes) else cell if isinstance(cell, str) else ""
            for cell in cells
        ]
    return values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values.data


def assert_same_values(actual, expected):
    """Compares the columns by position. Integers are compared exactly."""
    assert len(actual) == len(expected)
    for (name, actual_values), expected_values in zip(
        actual.items(), expected.values(), strict=True
    ):
        actual_values, expected_values = (
            normalize_values(actual_values),
            normalize_values(expected_values),
        )
        if isinstance(expected_values, list):
            assert list(actual_values) == expected_values, name
        elif expected_values.dtype.kind in "iu":
            assert np.asarray(actual_values).tolist() == expected_values.tolist(), name
        else:
            np.testing.assert_array_equal(actual_values, expected_values, err_msg=name)


def assert_same_table(actual, expected):
    assert list(actual) == list(expected)
    assert_same_values(actual, expected)


def get_columns(table):
    """Returns the columns of an astropy table, a pandas frame or a NumPy structured array."""
    if isinstance(table, Table):
        return flatten_columns({name: table[name].data for name in table.colnames})
    if isinstance(table, np.ndarray):
        return flatten_columns({name: table[name] for name in table.dtype.names})
    return {name: table[name].to_numpy() for name in table.columns}


def get_upload_error(api, content, status=400, field=None, **params):
    """Returns the message of a rejected upload. Checks its field, and that nothing was stored."""
    body = content.encode() if isinstance(content, str) else content
    problem = api.put("/v1/catalogues/rejected", data=body, params=params, expect=status).json()
    api.get("/v1/catalogues/rejected", expect=404)
    assert problem["field"] == field
    return problem["detail"]


def format_ecsv(**columns):
    """Returns an ECSV file of real columns, each given as (unit, values)."""
    lines = ["# %ECSV 1.0", "# ---", "# datatype:"]
    for name, (unit, _) in columns.items():
        lines.append(f"# - {{name: {name}, unit: '{unit}', datatype: float64}}")
    rows = zip(*(values for _, values in columns.values()), strict=True)
    return "\n".join([*lines, " ".join(columns), *(" ".join(map(str, row)) for row in rows), ""])
