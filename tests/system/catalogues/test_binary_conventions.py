"""The conventions of FITS, HDF5, npy and VOTable files as their usual writers apply them."""

import base64
import io
import json

import h5py
import healpy
import numpy as np
import pytest
from astropy import units
from astropy.cosmology.units import littleh
from astropy.io import fits
from astropy.table import MaskedColumn, QTable, Table

from support.tables import download_rows, get_upload_error

SWIFT_CGS_FACTOR = "Conversion factor to CGS (not including cosmological corrections)"


def get_values(api, name="c", **params):
    rows = api.get(f"/v1/catalogues/{name}/rows", params={"paged": "false", **params}).json()
    return {column: [row[column] for row in rows] for column in rows[0]} if rows else {}


def get_units(description):
    return {column["name"]: column["unit"] for column in description["columns"]}


def get_warning_codes(description):
    return [warning["code"] for warning in description["warnings"]]


def append(api, content, expect=200):
    return api.post("/v1/catalogues/c/rows", data=content, expect=expect).json()


def serialize(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def build_hdf5(datasets, attributes=None, **options):
    file = io.BytesIO()
    with h5py.File(file, "w", **options) as root:
        root.update(datasets)
        for path, values in (attributes or {}).items():
            (root[path] if path in root else root.create_group(path)).attrs.update(values)
    return file.getvalue()


def build_votable(fields, *rows):
    cells = "".join(f"<TR>{row}</TR>" for row in rows)
    return (
        f'<VOTABLE version="1.4"><RESOURCE><TABLE>{fields}<DATA><TABLEDATA>{cells}'
        "</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
    )


def build_subfind_chunk(masses, **header):
    header = {"BoxSize": 75000.0, "Redshift": 0.0, "HubbleParam": 0.5, **header}
    attributes = {"mass_scaling": 1, "h_scaling": -1, "to_cgs": 1.989e43}
    return build_hdf5(
        {"Subhalo/SubhaloMass": masses},
        {"Header": {"Nsubgroups_Total": 4, **header}, "Subhalo/SubhaloMass": attributes},
    )


@pytest.mark.parametrize("file_format", ["fits", "hdf5", "votable", "npy"])
def test_single_precision_column_equals_its_decimal_value(api, file_format):
    table = Table({"z": np.float32([0, 0.1, 0.1, 0.7, 0.9]), "x": np.float32([0.1] * 5)})
    table["x"] = table["x"].astype(float)
    if file_format == "npy":
        content = serialize(np.save, arr=table.as_array())
    elif file_format == "hdf5":
        content = build_hdf5({"table": table.as_array()})
    else:
        content = serialize(table.write, format=file_format)
    api.upload("c", content)
    expected = {"z=0.1": 2, "z<=0.1": 3, "z>0.1": 2, "z<0.7": 3, "z=0.1,0.7": 3, "x=0.1": 0}
    for where, count in expected.items():
        assert api.get("/v1/catalogues/c/rows", params={"where": where}).json()["count"] == count


def test_fits_nulls_of_unsigned_columns(api):
    mask = [False, True, False]
    columns = {
        kind: MaskedColumn([1, 2, 49727], dtype=kind, mask=mask) for kind in ("u2", "u4", "u8")
    }
    api.upload("c", serialize(Table(columns).write, format="fits"))
    assert get_values(api) == {kind: [1, None, 49727] for kind in columns}
    standard = fits.Column("n", "I", bzero=32768, null=32767, array=np.uint16([32767, 65535]))
    api.upload("standard", serialize(fits.BinTableHDU.from_columns([standard]).writeto))
    assert get_values(api, "standard") == {"n": [32767, None]}


def test_fits_ascii_table_has_implied_point_and_missing_marker(api):
    hdu = fits.TableHDU.from_columns([fits.Column("x", "F8.3", array=[1.5, 2.5, 3.5])])
    content = serialize(hdu.writeto).replace(b"   2.500   3.500", b"   12345********")
    api.upload("c", content, missing="********")
    assert get_values(api) == {"x": [1.5, 12.345, None]}


def test_ldac_objects_are_the_default_table(api):
    header = fits.BinTableHDU(Table({"Field Header Card": ["END"]}), name="LDAC_IMHEAD")
    objects = fits.BinTableHDU(Table({"X_IMAGE": [1.5, 2.5]}), name="LDAC_OBJECTS")
    content = serialize(fits.HDUList([fits.PrimaryHDU(), header, objects]).writeto)
    assert api.upload("c", content)["warnings"] == []
    assert get_values(api) == {"X_IMAGE": [1.5, 2.5]}


@pytest.mark.filterwarnings("ignore:The unit .* could not be saved")
@pytest.mark.parametrize("file_format", ["fits", "hdf5"])
def test_astropy_units_of_vectors_and_little_h(api, tmp_path, file_format):
    table = QTable({"pos": [[1, 2]] * (units.Mpc / littleh), "m": [3] * units.Msun})
    table["m"].info.description = "a description that is longer than one card " * 3 + "ends"
    options = {"path": "t", "serialize_meta": True} if file_format == "hdf5" else {}
    table.write(tmp_path / "table", format=file_format, **options)
    description = api.upload("c", tmp_path / "table")
    assert get_units(description) == {
        "pos_0": "Mpc / littleh",
        "pos_1": "Mpc / littleh",
        "m": "solMass",
    }
    assert description["columns"][2]["description"] == table["m"].info.description


@pytest.mark.parametrize("attribute", ["unit", "Units", "UNITS"])
def test_hdf5_unit_attribute_in_any_case(api, tmp_path, attribute):
    with h5py.File(tmp_path / "table", "w") as file:
        file.create_dataset("r", data=[1.5]).attrs[attribute] = "kpc"
    assert get_units(api.upload("c", tmp_path / "table")) == {"r": "kpc"}


def test_healpix_unseen_and_bad_data_are_missing(api, tmp_path):
    values = np.float32([healpy.UNSEEN, -99, *[2] * 10])
    header = [("BAD_DATA", -99), ("COORDSYS", "ICRS")]
    healpy.write_map(tmp_path / "map.fits", values, dtype="f4", extra_header=header)
    description = api.upload("c", tmp_path / "map.fits")
    assert (description["columns"][0]["missing"], description["columns"][0]["mean"]) == (2, 2)
    assert description["notes"]["coordinates"] == "C"
    exported = healpy.read_map(fits.open(download_rows(api, "c", "fits")))
    assert healpy.mask_bad(exported).tolist() == [True, True, *[False] * 10]


def test_partial_healpix_map_marked_only_by_object(api):
    hdu = fits.BinTableHDU(Table({"PIXEL": [3, 7], "T": [0.5, 1.5]}))
    hdu.header.update(ORDERING="RING", NSIDE=1, OBJECT="PARTIAL")
    assert api.upload("c", serialize(hdu.writeto))["notes"]["indexing"] == "EXPLICIT"


def test_votable_nulls(api):
    fields = (
        '<FIELD name="a" datatype="float"><VALUES ID="nulls" null="-9.99"/></FIELD>'
        '<FIELD name="b" datatype="double"><VALUES ref="nulls"/></FIELD>'
        '<FIELD name="c" datatype="int"/><FIELD name="d" datatype="float"/>'
    )
    rows = (
        "<TD>-9.99</TD><TD>-9.99</TD><TD>-</TD><TD>?</TD>",
        '<TD>1.5</TD><TD>2</TD><TD>3</TD><TD encoding="base64">P4AAAA==</TD>',
    )
    api.upload("c", build_votable(fields, *rows), missing="?")
    assert get_values(api) == {"a": [None, 1.5], "b": [None, 2], "c": [None, 3], "d": [None, 1]}


def test_binary_votable_real_null(api):
    content = serialize(
        Table({"m": [1.5, -999]}).write, format="votable", tabledata_format="binary"
    )
    api.upload("c", content.replace(b'name="m"/>', b'name="m"><VALUES null="-999"/></FIELD>'))
    assert get_values(api) == {"m": [1.5, None]}


def test_binary_votable_keeps_every_string_of_an_array(api):
    stream = base64.b64encode(b"ab\0\0cd\0\0").decode()
    content = build_votable('<FIELD name="s" datatype="char" arraysize="4x2"/>').replace(
        "<TABLEDATA></TABLEDATA>", f'<BINARY><STREAM encoding="base64">{stream}</STREAM></BINARY>'
    )
    api.upload("c", content)
    assert get_values(api) == {"s": ["ab  cd"]}


def test_cone_search_error_is_reported(api):
    content = '<VOTABLE><INFO name="Error" value="invalid RA"/></VOTABLE>'
    assert "invalid RA" in get_upload_error(api, content)


def test_npy_fields_with_titles_and_escapes(api):
    records = np.array([(1.5, 2)], dtype=[(("Halo mass", "m"), "f8"), ("a\xa0b", "i4")])
    description = api.upload("c", serialize(np.save, arr=records))
    assert description["columns"][0]["description"] == "Halo mass"
    assert get_values(api) == {"m": [1.5], "a\xa0b": [2]}


@pytest.mark.parametrize("size", [512, 1024, 65536])
def test_hdf5_with_user_block_and_fill_value(api, size):
    api.upload("c", build_hdf5({"m": [1.0, -9]}, {"m": {"_FillValue": -9}}, userblock_size=size))
    assert get_values(api) == {"m": [1, None]}


@pytest.mark.parametrize(
    ("libver", "compression", "reason"), [("latest", "gzip", "newer format"), (None, "lzf", "lzf")]
)
def test_unreadable_hdf5_is_rejected_with_the_cause(api, libver, compression, reason):
    file = io.BytesIO()
    with h5py.File(file, "w", libver=libver) as root:
        root.create_dataset("m", data=np.zeros(100), compression=compression)
    assert reason in get_upload_error(api, file.getvalue())


def test_soap_catalogue_has_units(api):
    length = {SWIFT_CGS_FACTOR: [3.08567758e24], "U_L exponent": [1], "a-scale exponent": [1]}
    attributes = {
        "SO/200_crit/TotalMass": {SWIFT_CGS_FACTOR: [1.98841e43], "U_M exponent": [1]},
        "SO/200_crit/SORadius": {**length, "Value stored as physical": [1]},
        "InputHalos/HaloCentre": length,
        "BoundSubhalo/Vmax": {SWIFT_CGS_FACTOR: [1e5], "U_L exponent": [1], "U_t exponent": [-1]},
    }
    datasets = {path: np.ones(5) for path in attributes} | {"Cells/Centres": np.ones((8, 3))}
    description = api.upload("c", build_hdf5(datasets, attributes))
    assert (description["rows"], description["warnings"]) == (5, [])
    assert get_units(description) == dict(
        zip(attributes, ["1e10 Msun", "pMpc", "cMpc", "km/s"], strict=True)
    )


def test_subfind_catalogue_is_partial_until_its_last_chunk(api):
    description = api.upload("c", build_subfind_chunk([1.0, 2]))
    assert description["notes"]["partial"] == "2 of 4 rows"
    assert get_warning_codes(description) == ["partial_catalogue"]
    for header in ({"Redshift": 2.0}, {"BoxSize": 205000.0}, {"Nsubgroups_Total": 9}):
        chunk = build_subfind_chunk([3.0], **header)
        assert "another catalogue" in append(api, chunk, 400)["detail"]
    assert append(api, build_subfind_chunk([3.0]))["notes"]["partial"] == "3 of 4 rows"
    description = append(api, build_subfind_chunk([4.0]))
    assert description["warnings"] == [] and "partial" not in description["notes"]
    assert "twice" in append(api, build_subfind_chunk([4.0]), 400)["detail"]
    assert get_values(api, units="SubhaloMass=Msun") == {"SubhaloMass": [2e10, 4e10, 6e10, 8e10]}


def test_velociraptor_chunks_of_any_length_are_appended(api):
    def build_chunk(masses):
        counts = {"File_id": [0], "Num_of_files": [3], "Total_num_of_groups": [5]}
        code_units = {"Mass_unit_to_solarmass": 1e10, "Comoving_or_Physical": 0}
        return build_hdf5(
            {**counts, "Num_of_groups": [len(masses)], "Mvir": np.array(masses, float)},
            {"/": code_units, "Mvir": {"Dimension_Mass": 1}},
        )

    description = api.upload("c", build_chunk([1]))
    assert get_units(description) == {"Mvir": "1e10 Msun"}
    assert description["notes"]["partial"] == "1 of 5 rows"
    append(api, build_chunk([]))
    assert append(api, build_chunk([2, 3, 4, 5]))["warnings"] == []
    assert get_values(api) == {"Mvir": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize("file_format", ["csv", "ecsv", "json", "fits", "hdf5", "npy", "votable"])
@pytest.mark.parametrize(
    "columns",
    [
        {"1450": [1.5, 2.5], "2500": [1.2, 2.1]},
        {"name": ["123", "1e5"]},
        {"name": ["true", "false"], "id": ["007", "12"], "n": [2**62, -1]},
        {"a b": ["null", "=1+1", "#x", 'a,"b"', ""], "x": [-0.0, np.nan, np.inf, 5e-324, 3]},
    ],
    ids=range(4),
)
def test_export_reads_back_as_the_same_table(api, file_format, columns):
    original = api.upload("c", serialize(np.save, arr=Table(columns).as_array()))
    copy = api.upload("copy", download_rows(api, "c", file_format).getvalue())
    assert copy["columns"] == original["columns"]
    assert json.dumps(get_values(api, "copy")) == json.dumps(get_values(api))


def test_npy_export_of_360_columns_loads_with_defaults(api):
    names = [f"quantity_{index}" for index in range(360)]
    api.upload("c", ",".join(names) + "\n" + ",".join(["1.5"] * 360) + "\n")
    assert list(np.load(download_rows(api, "c", "npy")).dtype.names) == names


def test_votable_export_replaces_noncharacters(api):
    api.upload("c", json.dumps([{"name": "a\ufffeb\uffffc\uffe0"}]))
    table = Table.read(download_rows(api, "c", "votable"), format="votable")
    assert table["name"][0] == "a\ufffdb\ufffdc\uffe0"


@pytest.mark.parametrize("scale", [5e307, 1e-200])
def test_mean_and_sd_of_extreme_magnitudes(api, scale):
    api.upload("c", f"x,bin\n{scale},0\n{2 * scale},0\n")
    column = append(api, f"x,bin\n{3 * scale},0\n")["columns"][0]
    histogram = api.get("/v1/catalogues/c/histogram?columns=bin&of=x&stats=mean,sd").json()["stats"]
    expected = pytest.approx([2 * scale, scale], rel=1e-14, abs=0)
    assert [column["mean"], column["sd"]] == expected
    assert histogram["mean"] + histogram["sd"] == expected
