"""Units in rows, conditions, histograms, appends and exports, against astropy."""

import io
import random

import astropy.cosmology.units as cosmology_units
import numpy as np
import pytest
from astropy import units
from astropy.table import Table

from support.tables import download_rows, format_ecsv, read_stored_columns

H = 0.6774
LITTLE_H = cosmology_units.littleh
EQUIVALENT_UNITS = [
    ["g", "kg", "solMass"],
    ["cm", "km", "AU", "lyr", "pc", "kpc", "Mpc", "Gpc"],
    ["s", "d", "yr", "Myr", "Gyr"],
    ["erg", "J", "eV", "keV"],
    ["W", "solLum"],
    ["mJy", "Jy", "MJy"],
    ["deg", "arcmin", "mas", "rad"],
    ["K", "mK"],
]
ASTROPY_FORMATS = {"ecsv": "ascii.ecsv", "fits": "fits", "hdf5": "hdf5", "votable": "votable"}


@pytest.fixture(autouse=True)
def enable_little_h():
    with units.add_enabled_units(cosmology_units):
        yield


def get_rows(api, expect=200, **params):
    return api.get("/v1/catalogues/c/rows", params=params, expect=expect).json()


def append(api, text, expect=200):
    return api.post("/v1/catalogues/c/rows", data=text.encode(), expect=expect).json()


def draw_unit(generator, dimensions):
    """Returns a linear unit with a random power of h, and whether to take its logarithm."""
    unit = units.Unit(10.0 ** generator.choice([0, 0, -3, 10]))
    for names, power in dimensions:
        unit *= units.Unit(generator.choice(names)) ** power
    return unit * LITTLE_H ** generator.choice([0, -1, -2, 1, 3]), generator.random() < 0.3


def spell_unit(generator, unit, is_logarithmic):
    text = unit.to_string()
    if unit.physical_type != "unknown" or generator.random() < 0.5:
        return f"dex({text})" if is_logarithmic else text
    factors = [f"{base}^({power})" for base, power in zip(unit.bases, unit.powers, strict=True)]
    text = "*".join([repr(float(unit.scale)), *factors]).replace("littleh", "h")
    return f"log({text})" if is_logarithmic else text


def test_random_units_convert_as_in_astropy(api):
    generator = random.Random(1)
    for _ in range(10):
        columns, targets, expected = {}, {}, {}
        for name in map("c{}".format, range(30)):
            dimensions = [
                (names, generator.choice([1, 1, -1, 2, -3, 0.5]))
                for names in generator.sample(EQUIVALENT_UNITS[:3], generator.randint(0, 2))
                + generator.sample(EQUIVALENT_UNITS[3:], 1)
            ]
            source, target = draw_unit(generator, dimensions), draw_unit(generator, dimensions)
            value = generator.uniform(0.5, 12)
            columns[name] = spell_unit(generator, *source), [value]
            targets[name] = spell_unit(generator, *target)
            ratio = (source[0] / target[0]).decompose()
            h_power = dict(zip(ratio.bases, ratio.powers, strict=True)).get(LITTLE_H, 0)
            linear = (10**value if source[1] else value) * ratio.scale * H**h_power
            expected[name] = np.log10(linear) if target[1] else linear
        api.upload("c", format_ecsv(**columns), replace="true")
        page = get_rows(api, units=",".join(map("=".join, targets.items())), h=H)
        assert page["units"] == targets
        assert page["results"] == [pytest.approx(expected, rel=1e-11, abs=0)]


def test_conditions_convert_their_units(api):
    api.upload("c", format_ecsv(M=("1e10 Msun/h", [7, 70, 700]), x=("", [1, 2, 3])))
    for where, expected in {
        "M>5e11 Msun": [2, 3],
        "M=5e11..5e12 Msun": [2],
        "11.5<M<12.5 log(Msun)": [2],
        "M<10^12 Msun/h": [1, 2],
        "M>=70": [2, 3],
    }.items():
        page = get_rows(api, where=where, h=0.7)
        assert [row["x"] for row in page["results"]] == expected
        assert page["count"] == len(expected)
    assert get_rows(api, 400, where="M>1e12 Msun")["field"] == "h"
    assert "other dimensions" in get_rows(api, 400, M__gt="1 km/s")["detail"]
    assert "unknown unit" in get_rows(api, 400, x__gt="1 Mpc")["detail"]
    assert "has no unit" in get_rows(api, 400, units="x=Mpc")["detail"]


def test_text_is_matched_literally_and_never_ordered_by_a_number(api):
    api.upload("c", "name,M,x\n1E 0657-558,5e11,1\n3E 12,heavy,2e12\n")
    for name in ("1E 0657-558", "3E 12"):
        assert get_rows(api, name=name)["count"] == 1
        assert get_rows(api, where=f"name={name},x<1e+13")["count"] == 1
    assert "the column is text" in get_rows(api, 400, where="M>1e12")["detail"]


def test_column_takes_precedence_over_unit_parameter(api):
    api.upload("c", format_ecsv(a=("cMpc", [1, 2])))
    assert get_rows(api, a=2)["results"] == [{"a": 2}]
    assert get_rows(api, a=0.5, units="a=pkpc", a__eq=2)["results"] == [{"a": 1000}]


def test_histogram_uses_requested_units(api):
    api.upload("c", format_ecsv(M=("1e10 Msun/h", [1, 10, 100]), v=("m/s", [1e3, 1e4, 1e5])))
    params = {"columns": "M", "bins": 2, "of": "v", "stats": "max", "log": "M,v", "h": 0.5}
    params["units"] = "M=Msun,v=km/s"
    histogram = api.get("/v1/catalogues/c/histogram", params=params).json()
    assert histogram["axes"][0]["edges"] == pytest.approx([2e10, 2e11, 2e12])
    assert (histogram["axes"][0]["unit"], histogram["of"]["unit"]) == ("Msun", "km/s")
    assert histogram["stats"]["max"][1] == pytest.approx(2)
    response = api.get("/v1/catalogues/c/histogram", params={**params, "format": "votable"})
    table = Table.read(io.BytesIO(response.content), format="votable")
    assert (table["M.low"].unit, table["v.max"].unit) == (units.Msun, units.dex("km/s"))


def test_append_converts_or_rejects_stated_unit(api):
    api.upload("c", format_ecsv(M=("solMass", [10**12]), x=("", [1])).replace("float64", "int64"))
    append(api, format_ecsv(M=("1e10 solMass", [100]), x=("", [2])))
    append(api, format_ecsv(M=("log(Msun)", [12]), x=("", [3])))
    for mass_unit, x_unit, reason in [
        ("Msun/h", "", 'needs "h"'),
        ("km/s", "", "other dimensions"),
        ("Msun", "Mpc", "unknown unit"),
    ]:
        assert (
            reason in append(api, format_ecsv(M=(mass_unit, [1]), x=(x_unit, [1])), 400)["detail"]
        )
    assert read_stored_columns(api, "c")["M"].tolist() == [1e12] * 3


def test_append_without_unit_to_scaled_column_warns(api):
    api.upload("c", format_ecsv(M=("1e10 Msun", [100])))
    assert [warning["code"] for warning in append(api, "M\n1e12\n")["warnings"]] == ["unit_assumed"]


def test_append_of_integers_past_int64_keeps_them_exact(api):
    identifiers = ["300000000000000001", "9300000000000000001"]
    api.upload("c", f"id,z\n{identifiers[0]},0.1\n")
    append(api, f"id,z\n{identifiers[1]},0.2\n")
    assert read_stored_columns(api, "c")["id"].tolist() == identifiers


@pytest.mark.filterwarnings("error::astropy.units.UnitsWarning")
@pytest.mark.parametrize("file_format", ASTROPY_FORMATS)
@pytest.mark.parametrize(
    "expected",
    [
        {"Mpc/h": "Mpc / littleh", "1e10 Msun/h": "1e10 solMass / littleh", "km/s": "km / s"},
        {"(Mpc/h)^3": "Mpc3 / littleh3", "h/Mpc": "littleh / Mpc", "ckpc/h": "kpc / littleh"},
        {"log(Msun)": "dex(solMass)", "10+10solMass": "1e10 solMass", "cMpc": "Mpc"},
        {"Msun/yr": "solMass / yr", "erg/s/cm^2": "erg / (s cm2)", "2.5e-9 m": "2.5 nm"},
    ],
    ids=range(4),
)
def test_export_has_same_quantities_in_astropy_and_reads_back(api, tmp_path, file_format, expected):
    columns = {f"c{index}": (unit, [1.5, np.nan]) for index, unit in enumerate(expected)}
    description = api.upload("c", format_ecsv(**columns))
    path = tmp_path / "export"
    path.write_bytes(download_rows(api, "c", file_format).getvalue())
    table = Table.read(path, format=ASTROPY_FORMATS[file_format])
    for column, unit in zip(table.itercols(), expected.values(), strict=True):
        # The VOTable parser defines its own littleh, so the comparison is by name.
        assert units.Unit(str(column.unit)) == units.Unit(unit)
        assert column[0] == 1.5
    assert api.upload("copy", path)["columns"] == description["columns"]


def test_unit_changed_by_astropy_overrides_original_spelling(api):
    api.upload("c", format_ecsv(x=("cMpc/h", [1.0])))
    table = Table.read(download_rows(api, "c", "ecsv"), format="ascii.ecsv")
    table["x"].convert_unit_to("kpc / littleh")
    text = io.StringIO()
    table.write(text, format="ascii.ecsv")
    assert api.upload("copy", text.getvalue())["columns"][0]["unit"] == "kpc / littleh"
