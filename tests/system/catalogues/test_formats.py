"""Every format against the libraries that astronomers use, and invalid files."""

import gzip
import io
import json
import subprocess
import zlib

import h5py
import healpy
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits, votable
from astropy.table import MaskedColumn, Table

from support.tables import (
    assert_same_table,
    download_rows,
    get_columns,
    get_upload_error,
    read_stored_columns,
)
from support.tools import require_programs

ASTROPY_FORMATS = {
    "fits": {"format": "fits"},
    "hdf5": {"format": "hdf5", "path": "data/haloes", "serialize_meta": True},
    "tabledata": {"format": "votable"},
    "binary": {"format": "votable", "tabledata_format": "binary"},
    "binary2": {"format": "votable", "tabledata_format": "binary2"},
}


@pytest.fixture
def haloes():
    random = np.random.default_rng(1)
    row_count = 300
    table = Table(
        {
            "id": 2**62 + random.integers(0, 2**40, row_count),
            "mass": 10 ** random.uniform(-300, 300, row_count),
            "speed": random.normal(size=row_count).astype("f4"),
            "small": random.integers(-30000, 30000, row_count).astype("i2"),
            "byte": random.integers(0, 256, row_count).astype("u1"),
            "central": random.random(row_count) < 0.5,
            "name": [f'NGC {number}, "A" <&>' for number in range(row_count)],
        }
    )
    table["mass"][:3] = np.nan, np.inf, -np.inf
    table["mass"].unit = "km"
    table["mass"].description = 'within "R200": all'
    return table


def serialize_table(table, directory, **options):
    path = directory / "table"
    table.write(path, overwrite=True, **options)
    return path.read_bytes()


def serialize_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def create_hdf5(populate_file):
    file = io.BytesIO()
    with h5py.File(file, "w") as root:
        populate_file(root)
    return file.getvalue()


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("options", ASTROPY_FORMATS.values(), ids=ASTROPY_FORMATS)
def test_reads_astropy_output(api, haloes, tmp_path, options, is_compressed):
    haloes["position"] = np.arange(3.0 * len(haloes)).reshape(-1, 3)
    content = serialize_table(haloes, tmp_path, **options)
    response = api.upload("c", gzip.compress(content) if is_compressed else content)
    assert response["columns"][1]["unit"] == "km"
    assert_same_table(read_stored_columns(api, "c"), get_columns(haloes))


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_reads_ecsv(api, haloes, tmp_path, delimiter):
    del haloes["speed"]  # ECSV writes a float32 with too few digits to compare exactly
    haloes["code"] = "007"
    response = api.upload(
        "c", serialize_table(haloes, tmp_path, format="ascii.ecsv", delimiter=delimiter)
    )
    assert response["columns"][1]["description"] == haloes["mass"].description
    assert_same_table(read_stored_columns(api, "c"), get_columns(haloes))


@pytest.mark.parametrize("name", ["fits", "tabledata", "binary2"])
def test_masked_integers_are_missing(api, tmp_path, name):
    table = Table([MaskedColumn([1, 2, 3], mask=[False, True, False], name="n")])
    api.upload("c", serialize_table(table, tmp_path, **ASTROPY_FORMATS[name]))
    assert json.load(download_rows(api, "c", "json"))["results"] == [
        {"n": 1},
        {"n": None},
        {"n": 3},
    ]


def test_reads_scaled_unsigned_bit_and_ascii_fits_columns(api, tmp_path):
    binary = [
        fits.Column("u16", "I", bzero=2**15, array=np.array([0, 65535], "u2")),
        fits.Column("u64", "K", bzero=2**63, array=np.array([0, 2**63 - 1], "u8")),
        fits.Column("ragged", "PE()", array=[np.ones(1), np.ones(3)]),
        fits.Column("bits", "10X", array=np.eye(2, 10, 8, dtype=bool)),
        fits.Column("scaled", "E", bscale=0.5, bzero=10, array=np.array([10.5, -3])),
    ]
    text = [
        fits.Column("n", "I5", array=[-4, 12345]),
        fits.Column("x", "D25.17", array=[0.1, 1e-100]),
        fits.Column("s", "A3", array=np.array([b"a", b"xyz"])),
        fits.Column("t", "A4", null="---", array=np.array([b"---", b"--"])),
    ]
    extensions = [
        fits.BinTableHDU.from_columns(binary),
        fits.TableHDU.from_columns(text, name="TEXT"),
    ]
    path = tmp_path / "t.fits"
    fits.HDUList([fits.PrimaryHDU(), *extensions]).writeto(path)

    warnings = api.upload("first", path)["warnings"]
    assert [warning["code"] for warning in warnings] == ["default_table_selected", "column_skipped"]
    assert "2 TEXT" in warnings[0]["message"]
    assert '"ragged" was skipped' in warnings[1]["message"]
    assert "2 TEXT" in get_upload_error(api, path.read_bytes(), field="group", group="3")
    expected = Table.read(path, hdu=1)
    del expected["ragged"]
    assert_same_table(read_stored_columns(api, "first"), get_columns(expected))
    api.upload("second", path, group="text")
    assert_same_table(
        read_stored_columns(api, "second"),
        {"n": [-4, 12345], "x": [0.1, 1e-100], "s": ["a", "xyz"], "t": ["", "--"]},
    )


@pytest.mark.parametrize("is_nested", [False, True])
def test_healpix_map_round_trips_through_healpy(api, tmp_path, is_nested):
    pixels = np.random.default_rng(5).random(12 * 16**2)
    path = tmp_path / "map.fits"
    healpy.write_map(path, pixels, nest=is_nested, coord="G", dtype=np.float64)
    notes = api.upload("c", path)["notes"]
    assert notes["ordering"] == ("NESTED" if is_nested else "RING")
    assert (notes["coordinates"], notes["nside"]) == ("G", "16")
    path.write_bytes(download_rows(api, "c", "fits").read())
    np.testing.assert_array_equal(healpy.read_map(path, nest=is_nested), pixels)


def test_subfind_chunks_append_including_empty_ones(api):
    def create_chunk(masses):
        def populate_file(root):
            root["Group/GroupMass"] = [9.0]
            root.create_group("Subhalo").update({"SubhaloMass": masses} if masses else {})

        return create_hdf5(populate_file)

    assert api.upload("c", create_chunk([]))["warnings"][0]["code"] == "default_table_selected"
    for masses in ([1.5, 2.5], [], [3.5]):
        api.post("/v1/catalogues/c/rows", data=create_chunk(masses))
    assert_same_table(read_stored_columns(api, "c"), {"SubhaloMass": [1.5, 2.5, 3.5]})


def test_ecsv_masks_saved_as_columns_make_cells_missing(api, tmp_path):
    table = Table({"n": MaskedColumn([1, 2], mask=[False, True])})
    table["x"] = MaskedColumn([0.5, 1.5], mask=[True, False])
    api.upload(
        "c", serialize_table(table, tmp_path, format="ascii.ecsv", serialize_method="data_mask")
    )
    assert download_rows(api, "c", "csv", columns="n,x").read() == b"n,x\n1,\n,1.5\n"


def test_reads_rdb_and_rejects_tdat(api, tmp_path):
    table = Table({"code": ["1.50", "2"], "x": [0.5, 1.5]})
    api.upload("c", serialize_table(table, tmp_path, format="ascii.rdb"))
    assert_same_table(read_stored_columns(api, "c"), get_columns(table))
    table.meta["keywords"] = {"table_name": "haloes"}
    assert "TDAT" in get_upload_error(api, serialize_table(table, tmp_path, format="ascii.tdat"))


@pytest.mark.parametrize(
    "comments",
    [
        "#Units: Masses in Msun / h\n#Units: Positions in Mpc / h (comoving)",
        "#Mvir: Halo mass (Msun/h).\n#X/Y/Z: Halo position (Mpc/h comoving).",
    ],
)
def test_reads_units_from_rockstar_comments(api, comments):
    response = api.upload("c", f"#mvir M200c X mmp? Vmax\n{comments}\n5 4 3 2 1\n")
    units = [column["unit"] for column in response["columns"]]
    assert units == ["Msun/h", "Msun/h", "Mpc/h", None, None]


def test_reads_npy_records_and_plain_arrays(api, haloes):
    records = haloes.as_array()
    for array in (records, records.astype(records.dtype.newbyteorder())):
        api.upload("c", serialize_npy(array), replace=True)
        assert_same_table(read_stored_columns(api, "c"), get_columns(haloes))
    grid = np.random.default_rng(2).normal(size=(50, 3))
    for array in (grid, np.asfortranarray(grid), grid.astype("f2"), grid[:, 0]):
        api.upload("c", serialize_npy(array), replace=True)
        columns = array.reshape(50, -1).T
        assert_same_table(
            read_stored_columns(api, "c"), {f"col{i + 1}": c for i, c in enumerate(columns)}
        )


@pytest.mark.parametrize("order", "CF")
def test_3d_array_is_one_column_in_c_order(api, order):
    cube = np.random.default_rng(2).normal(size=(30, 50, 70)).astype("f4", order=order)
    assert api.upload("c", serialize_npy(cube))["notes"]["shape"] == "30,50,70"
    assert_same_table(read_stored_columns(api, "c"), {"value": cube.ravel()})


@pytest.mark.parametrize("lines", [False, True])
def test_reads_json_rows_from_pandas(api, lines):
    frame = pd.DataFrame({"id": [2**62 + 1, 5], "x": [0.25, None], "name": ["é/\n", "12"]})
    api.upload("c", frame.to_json(orient="records", lines=lines))
    assert_same_table(read_stored_columns(api, "c"), get_columns(frame))


def test_reads_h5py_groups(api):
    def populate_file(root):
        root.create_group("Header").attrs["BoxSize"] = 75.0
        root.create_dataset("Haloes/Mass", data=[1.5, 2.5], compression="gzip").attrs["units"] = "g"
        root["Haloes/Name"] = ["α", "b"]
        root["Haloes/Stars/ID"] = np.array([1, 2**64 - 1], "u8")
        root["Haloes/Type"] = np.array([[1, 2], [3, 4]], ">i2")
        root["Haloes/Zones"] = [1, 2, 3]

    response = api.upload("c", create_hdf5(populate_file))
    assert response["columns"][0]["unit"] == "g"
    assert response["notes"]["comments"] == "BoxSize = 75\n"
    assert '"Zones" was skipped' in response["warnings"][0]["message"]
    expected = {
        "Mass": [1.5, 2.5],
        "Name": ["α", "b"],
        "Stars/ID": ["1", str(2**64 - 1)],
        "Type_0": [1, 3],
        "Type_1": [2, 4],
    }
    assert_same_table(read_stored_columns(api, "c"), expected)


def test_hdf5_with_several_tables_requires_group(api):
    content = create_hdf5(lambda root: root.update({"a/x": [1, 2], "b/x": [3]}))
    assert "set group to one of: a, b" in get_upload_error(api, content, field="group")
    assert "its groups are a, b" in get_upload_error(api, content, field="group", group="c")
    assert api.upload("c", content, group="/b")["rows"] == 1


READERS = {
    "csv": pd.read_csv,
    "fits": lambda file: Table.read(file, format="fits"),
    "hdf5": lambda file: h5py.File(file)["table"][()],
    "npy": np.load,
    "votable": lambda file: votable.parse_single_table(file, verify="exception").to_table(),
}


@pytest.mark.parametrize("conditions", [{}, {"byte__gt": 128}, {"byte__gt": 999}])
@pytest.mark.parametrize("file_format", READERS)
def test_other_libraries_read_exports(api, haloes, tmp_path, file_format, conditions):
    haloes["name"][0] = "Ω é"
    api.upload("c", serialize_table(haloes, tmp_path, **ASTROPY_FORMATS["hdf5"]))
    expected = haloes[haloes["byte"] > conditions["byte__gt"]] if conditions else haloes
    actual = READERS[file_format](download_rows(api, "c", file_format, **conditions))
    assert_same_table(get_columns(actual), get_columns(expected))


@pytest.mark.parametrize("file_format", ["fits", "votable"])
def test_astropy_parses_exported_solar_mass_unit(api, file_format):
    api.upload("c", "mass,rate\nMsun,Msun/yr\n1,2\n")
    content = download_rows(api, "c", file_format).read()
    table = Table.read(io.BytesIO(content), format=file_format)
    assert (table["mass"].unit.to("kg"), table["rate"].unit.to("kg/yr")) == pytest.approx(
        (1.988e30, 1.988e30), rel=1e-3
    )
    assert api.post("/v1/catalogues/c/rows", data=content).json()["rows"] == 2


def test_astropy_reads_units_and_missing_integers(api, haloes, tmp_path):
    haloes["id"] = MaskedColumn(haloes["id"], mask=np.arange(len(haloes)) == 1)
    api.upload("c", serialize_table(haloes, tmp_path, **ASTROPY_FORMATS["binary2"]))
    for file_format in ("fits", "votable", "hdf5"):
        file = download_rows(api, "c", file_format)
        table = Table.read(h5py.File(file) if file_format == "hdf5" else file, format=file_format)
        assert table["mass"].unit == "km"
        assert table["id"][2] == haloes["id"][2]
        assert table["id"][1] is np.ma.masked or file_format == "hdf5"


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["csv", "fits", "votable"])
def test_stilts_reads_exports(api, haloes, tmp_path, file_format):
    require_programs("stilts")
    api.upload("c", serialize_npy(haloes.as_array()))
    exported_path, converted_path = tmp_path / "exported", tmp_path / "converted.fits"
    exported_path.write_bytes(download_rows(api, "c", file_format).read())
    command = [
        "stilts",
        "tcopy",
        f"in={exported_path}",
        f"ifmt={file_format}",
        f"out={converted_path}",
    ]
    subprocess.run([*command, "ofmt=fits-basic"], check=True)
    assert_same_table(get_columns(Table.read(converted_path)), get_columns(haloes))


def test_csv_escapes_formulas_reversibly(api):
    cells = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "'=quoted", "-12:30:05.1"]
    api.upload("c", json.dumps([{"=name": cell} for cell in cells]))
    exported = download_rows(api, "c", "csv").read()
    frame = pd.read_csv(io.BytesIO(exported))
    assert list(frame["'=name"]) == [f"'{cell}" for cell in cells[:-1]] + cells[-1:]
    api.upload("again", exported)
    assert_same_table(read_stored_columns(api, "again"), {"=name": cells})


@pytest.mark.parametrize("name", [*ASTROPY_FORMATS, "npy", "json", "gzip"])
def test_truncated_file_is_rejected(api, haloes, tmp_path, name):
    if name in ASTROPY_FORMATS:
        content = serialize_table(haloes, tmp_path, **ASTROPY_FORMATS[name])
    elif name == "json":
        content = haloes.to_pandas().to_json(orient="records").encode()
    else:
        content = serialize_npy(haloes.as_array())
        content = gzip.compress(content) if name == "gzip" else content
    for fraction in (0.01, 0.5, 0.8):
        assert "truncated" in get_upload_error(api, content[: int(fraction * len(content))])


def test_gzip_bomb_is_rejected(api):
    compressor = zlib.compressobj(wbits=31)
    member = compressor.compress(b"0,0\n" * 2**22) + compressor.flush()
    assert "200 times its size" in get_upload_error(api, member * 1000, 413)
    assert "compressed twice" in get_upload_error(api, gzip.compress(gzip.compress(b"x\n1\n")))


def test_hdf5_with_oversized_empty_dataset_is_rejected(api):
    content = create_hdf5(lambda root: root.create_dataset("x", (10**12,), "f8", chunks=(1024,)))
    assert "200 times its size" in get_upload_error(api, content, 413)


@pytest.mark.parametrize(
    "reference_kind", ["link", "soft link to a link", "raw storage", "virtual"]
)
def test_hdf5_with_external_reference_is_rejected(api, tmp_path, reference_kind):
    other = tmp_path / "other.hdf5"
    other.write_bytes(create_hdf5(lambda root: root.update({"x": np.arange(4)})))

    def populate_file(root):
        root["mine"] = np.arange(4)
        if reference_kind == "raw storage":
            root.create_dataset("x", (4,), "u1", external=[(other, 0, 4)])
        elif reference_kind == "virtual":
            layout = h5py.VirtualLayout((4,), "i8")
            layout[:] = h5py.VirtualSource(other, "x", (4,))
            root.create_virtual_dataset("x", layout)
        else:
            root["z/x"] = h5py.ExternalLink(other, "x")
            root["a"] = h5py.SoftLink("/z/x" if "soft" in reference_kind else "/mine")

    with h5py.File(tmp_path / "upload.hdf5", "w") as root:
        populate_file(root)
    assert "refers to another file" in get_upload_error(
        api, (tmp_path / "upload.hdf5").read_bytes()
    )


@pytest.mark.parametrize("name", ["fits", "hdf5"])
def test_corrupt_file_fails_only_its_request(api, haloes, tmp_path, name):
    original = serialize_table(haloes[:5], tmp_path, **ASTROPY_FORMATS[name])
    random = np.random.default_rng(3)
    statuses = set()
    for _ in range(15):
        content = np.frombuffer(original, "u1").copy()
        content[random.integers(16, len(original), 20)] = random.integers(0, 256, 20)
        response = api.put("/v1/catalogues/c?replace=true", data=content.tobytes(), expect=None)
        statuses.add(response.status_code)
    assert 400 in statuses
    assert statuses <= {201, 400, 413}
    assert api.upload("good", original)["rows"] == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"PK\x03\x04rest", "zip archive"),
        ("x\n1\n".encode("utf-16"), "UTF-16"),
        (b"<html><body>Log in</body></html>", "<html>"),
        (b"#ERROR\n#Invalid column name 'Mas'", "Invalid column name"),
        (serialize_npy(np.zeros((2, 2, 2, 2))), "4 dimensions"),
        (serialize_npy(np.zeros((2, 2, 2))).replace(b"'<f8'", b"<f8  "), "header is malformed"),
        (serialize_npy(np.array([{}, {}])), "pickled"),
        (b'{"x": {"0": 1}, "y": {"0": 2}}', 'orient="records"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_content_is_identified(api, content, message):
    assert message in get_upload_error(api, content)


@pytest.mark.parametrize(
    "options",
    [ASTROPY_FORMATS["hdf5"], {"format": "fits", "serialize_method": "data_mask"}],
    ids=["hdf5", "fits"],
)
def test_masks_saved_as_columns_make_cells_missing(api, tmp_path, options):
    table = Table(
        {
            "count": MaskedColumn([1, 2], mask=[False, True]),
            "name": MaskedColumn(["a", "b"], mask=[True, False]),
            "pos": MaskedColumn([[0.5, 1.5], [2.5, 3.5]], mask=[[False, True], [False, False]]),
        }
    )
    api.upload("masked", serialize_table(table, tmp_path, **options))
    rows = download_rows(api, "masked", "csv", columns="count,name,pos_0,pos_1").read()
    assert rows == b"count,name,pos_0,pos_1\n1,,0.5,\n,b,2.5,3.5\n"


def test_ecsv_text_is_missing_only_where_empty(api, tmp_path):
    table = Table({"flag": ["NA", "None", "--", ""], "x": [1.5, np.nan, 2.5, 3.5]})
    api.upload("words", serialize_table(table, tmp_path, format="ascii.ecsv"))
    assert_same_table(read_stored_columns(api, "words"), get_columns(table))
