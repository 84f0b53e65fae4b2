"""Unmodified public catalogues upload with the same values as astropy, pandas and h5py read."""

import h5py
import healpy
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from support.tables import (
    assert_same_table,
    assert_same_values,
    download_rows,
    flatten_columns,
    get_columns,
    read_stored_columns,
)

TEXT_FILES = [
    ("eagle/*.csv", {}),
    ("tables/*.csv", {}),
    ("nbody/*.csv", {}),
    ("other_sims/*.csv", {}),
    ("binary/*.data", {"header": None}),
    ("peer_models/*.testll", {"header": None}),
    *(
        (pattern, {"header": None, "sep": r"\s+"})
        for pattern in ("spectra/*", "nbody/*.txt", "surveys/*.dat", "other_sims/*.list")
    ),
]


def find_files(data, pattern):
    found = sorted(data.glob(pattern))
    assert found, pattern
    return found


def get_column_names(description):
    return [column["name"] for column in description["columns"]]


@pytest.mark.parametrize(("pattern", "options"), TEXT_FILES)
def test_text_files_match_pandas(api, data, pattern, options):
    for path in find_files(data, pattern):
        expected = pd.read_csv(path, comment="#", **options)
        assert api.upload("c", path, replace=True)["rows"] == len(expected), path
        assert_same_values(read_stored_columns(api, "c"), get_columns(expected))


@pytest.mark.parametrize(
    ("path", "first_names"),
    [
        ("eagle/L100_snap27_fof_raw.csv", ["GalaxyID", "M", "R"]),
        ("eagle/L50_z0.csv", ["col1", "z", "Z"]),
        ("other_sims/dummy_halocat_0.07812.list", ["scale", "id", "desc_scale"]),
        ("surveys/2MRS_group_member_catalog.dat", ["ID", "lat[deg]", "long[deg]"]),
        ("spectra/CLASS_power", ["k", "P"]),
        ("spectra/PLANCK_CAMB.dat", ["col1", "col2"]),
        ("nbody/linear_pk_z0.txt", ["k", "P(k)"]),
    ],
)
def test_names_are_parsed_from_header_or_comments(api, data, path, first_names):
    assert get_column_names(api.upload("c", data / path))[:3] == first_names


def test_duplicate_name_is_renamed_with_warning(api, data):
    response = api.upload("c", data / "eagle/L100_snap27_veldisp_m10_raw.csv")
    assert get_column_names(response)[23] == "z_2"
    message = 'column 24 has the duplicate name "z" and was renamed "z_2"'
    assert response["warnings"] == [{"code": "duplicate_column_name", "message": message}]


def test_comments_and_units_are_kept(api, data):
    response = api.upload("c", data / "spectra/CLASS_power")
    assert "redshift z=1" in response["notes"]["comments"]
    assert [column["unit"] for column in response["columns"]] == ["h/Mpc", "(Mpc/h)^3"]


def test_fits_table_matches_astropy(api, data):
    path = data / "surveys/vollim_dr7_cbp_102709.fits"
    api.upload("c", path)
    assert_same_table(read_stored_columns(api, "c"), get_columns(Table.read(path)))


def test_masks_match_healpy_and_export_as_maps(api, data, tmp_path):
    for path in find_files(data, "*/*mask.fits"):
        pixels, header = healpy.read_map(path, nest=None, h=True)
        response = api.upload("c", path, replace=True)
        assert response["notes"]["ordering"] == dict(header)["ORDERING"]
        assert_same_values(read_stored_columns(api, "c"), {"pixels": pixels})
        (tmp_path / "map.fits").write_bytes(download_rows(api, "c", "fits").read())
        np.testing.assert_array_equal(healpy.read_map(tmp_path / "map.fits", nest=None), pixels)


def read_datasets(path, group):
    with h5py.File(path) as file:
        return flatten_columns({name: values[()] for name, values in file[group].items()})


def test_sublink_branch_matches_h5py(api, data):
    path = data / "other_sims/sublink_mpb_565261.hdf5"
    api.upload("c", path)
    assert_same_table(read_stored_columns(api, "c"), read_datasets(path, "/"))


@pytest.mark.parametrize("group", ["Subhalo", "Group"])
def test_subfind_chunks_join_into_one_catalogue(api, data, group):
    chunks = find_files(data, "other_sims/groups_099/*.hdf5")
    options = {} if group == "Subhalo" else {"group": group}
    assert api.upload("c", chunks[0], **options)["rows"] == 0
    for path in [*chunks[1:], chunks[0]]:
        api.post("/v1/catalogues/c/rows", data=path.read_bytes(), params=options)
    parts = [part for path in chunks if (part := read_datasets(path, group))]
    expected = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    assert_same_table(read_stored_columns(api, "c"), expected)
