"""Untidy surveys give the same chain as tidy ones, or an error that names the cause."""

import io

import healpy
import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.cosmology import FlatLambdaCDM
from astropy.io import fits
from astropy.table import Table

from support.birth import fetch_field, fetch_table

SKY = {"sky": ["ra", "dec", "z"]}
CARTESIAN = {"position": ["x", "y", "z"], "redshift": 0}
PERIODIC_BOX = {"size": 400, "mesh": 16}
SURVEY_BOX = {"size": 400, "mesh": 16, "observer": [200] * 3}
REDSHIFTS = np.linspace(0, 0.07, 141)
DISTANCES = FlatLambdaCDM(100, 0.3111).comoving_distance(REDSHIFTS).value
DENSITIES = np.exp(-DISTANCES / 50)
NSIDE = 8
PIXELS = np.arange(12 * NSIDE**2)
PIXEL_DEC = healpy.pix2ang(NSIDE, PIXELS, lonlat=True)[1]
MASK = np.where(PIXEL_DEC > 20, 1, np.where(PIXEL_DEC > -20, 0.5, 0))


def draw_survey(count, seed=1, mask=None, southern_depth=50, northern_depth=50):
    """Returns unclustered points to 180 Mpc/h, whose density falls exponentially."""
    random = np.random.default_rng(seed)
    distance = 180 * np.cbrt(random.random(12 * count))
    ra, dec = random.uniform(0, 360, len(distance)), random.uniform(-1, 1, len(distance))
    dec = np.degrees(np.arcsin(dec))
    probability = np.exp(-distance / np.where(dec < 0, southern_depth, northern_depth))
    if mask is not None:
        probability *= mask[healpy.ang2pix(NSIDE, ra, dec, lonlat=True)]
    rows = pd.DataFrame({"ra": ra, "dec": dec, "z": np.interp(distance, DISTANCES, REDSHIFTS)})
    return rows[random.random(len(rows)) < probability].reset_index(drop=True)


def draw_box(count=4000, seed=1):
    return pd.DataFrame(
        np.random.default_rng(seed).uniform(0, 400, (count, 3)), columns=list("xyz")
    )


def format_table(rows):
    if isinstance(rows, pd.DataFrame):
        return rows.to_csv(index=False)
    text = io.StringIO()
    rows.write(text, format="ascii.ecsv")
    return text.getvalue()


@pytest.fixture(scope="module")
def run(daemon):
    """Returns a function that runs the shortest chain "c", and returns its status or its problem.

    Each table among the keyword arguments is uploaded, and becomes that field of `tracers`.
    """
    api = daemon.create_user()

    def run_chain(rows, tracers=SKY, box=SURVEY_BOX, cosmology=None, **tables):
        for name, table in {"rows": rows, **tables}.items():
            api.upload(name, format_table(table), replace="true")
        if "pk" in tables:
            cosmology = {"power_spectrum": "pk", **(cosmology or {})}
        request = {
            "name": "c",
            "model": "lognormal",
            "catalogue": "rows",
            "tracers": {"bias": 1, **tracers, **{name: name for name in tables if name != "pk"}},
            "box": box,
            "cosmology": cosmology,
            "sampler": {"mass": "prior", "step": 0.01, "steps": 1, "warmup": 1},
            "samples": 1,
            "replicas": 1,
        }
        api.delete("/v1/chains/c", expect=None)
        response = api.post("/v1/chains", json=request, expect=None).json()
        if "detail" in response:
            return {"error": response["detail"], "error_field": response["field"]}
        return api.wait("/v1/chains/c", None)

    run_chain.api = api
    return run_chain


def get_completeness(run, *arguments, **options):
    assert run(*arguments, **options)["error"] is None
    return fetch_field(run.api, "c/fields/completeness")


def get_positions(run, *arguments, **options):
    assert run(*arguments, **options)["error"] is None
    return fetch_table(run.api, "chains/c/tracers")[list("xyz")].to_numpy()


def assert_rejected(status, field, text):
    assert (status["error_field"], text in (status["error"] or "")) == (field, True), status[
        "error"
    ]


def test_mask_layouts_give_the_same_completeness(run):
    rows = draw_survey(4000, mask=MASK)
    expected = get_completeness(run, rows, mask=pd.DataFrame({"completeness": MASK}))
    nested = pd.DataFrame({"HPXPIXEL": PIXELS, "FRACAREA": healpy.reorder(MASK, r2n=True)})
    for mask in [
        pd.DataFrame({"pixel": PIXELS, "completeness": MASK}),
        pd.DataFrame({"a": PIXELS, "b": MASK}),
        pd.DataFrame({"dec": PIXEL_DEC, "ipix": PIXELS, "weight": MASK})[::-1],
        pd.DataFrame({"pixel": PIXELS, "value": MASK})[MASK > 0],
        nested,
        nested[nested.FRACAREA > 0],
    ]:
        assert np.array_equal(get_completeness(run, rows, mask=mask), expected)
    ambiguous = pd.DataFrame({"a": MASK, "b": MASK})
    assert_rejected(run(rows, mask=ambiguous), "tracers.mask", '"completeness"')


def test_footprint_selection_and_completeness_are_outputs(run):
    selection = pd.DataFrame({"z": REDSHIFTS, "n": DENSITIES})
    rows = draw_survey(20000, mask=MASK)
    completeness = get_completeness(run, rows, mask=pd.DataFrame({"m": MASK}), selection=selection)
    footprint = fetch_table(run.api, "chains/c/footprint")
    assert np.allclose(footprint.completeness, MASK) and np.allclose(footprint.dec, PIXEL_DEC)
    curve = fetch_table(run.api, "chains/c/selection")
    assert np.allclose(curve.selection, np.exp(-curve.distance / 50), rtol=0.01)
    assert np.allclose(curve.tracers[5:], curve.selection[5:], rtol=0.2)
    distance = np.linalg.norm([12.5, 12.5, 112.5])
    assert completeness[8, 8, 12] == pytest.approx(np.exp(-distance / 50), rel=0.05)
    assert completeness[8, 8, 3] == 0
    content = run.api.get("/v1/chains/c/fields/completeness?format=fits").content
    assert fits.getheader(io.BytesIO(content))["CRVAL1"] == -187.5  # relative to the observer
    assert (get_completeness(run, draw_box(), CARTESIAN, PERIODIC_BOX) == 1).all()
    run.api.get("/v1/chains/c/footprint", expect=404)


def test_selection_layouts_give_the_same_completeness(run):
    rows = draw_survey(4000)
    expected = get_completeness(run, rows, selection=pd.DataFrame({"z": REDSHIFTS, "n": DENSITIES}))
    bins = {"zmid": REDSHIFTS, "zlow": REDSHIFTS - 2.5e-4, "zhigh": REDSHIFTS + 2.5e-4}
    six_columns = pd.DataFrame({**bins, "n(z)": DENSITIES, "Nbin": 100, "Vol_bin": 1e5})
    velocities = Table({"v": REDSHIFTS * 299792.458 * units.km / units.s, "n": DENSITIES})
    for table in [
        six_columns,
        six_columns.set_axis(list("abcdef"), axis=1),
        six_columns.iloc[:, 1:],
        velocities,
    ]:
        assert np.allclose(get_completeness(run, rows, selection=table), expected, atol=1e-5)


def test_selection_that_contradicts_the_tracers_is_rejected(run):
    rows = draw_survey(4000)
    right = pd.DataFrame({"z": REDSHIFTS, "n": DENSITIES})
    assert_rejected(
        run(rows, selection=right.assign(n=DENSITIES * DISTANCES**2)), "tracers.selection", "dN/dz"
    )
    assert_rejected(run(rows, selection=right[60:]), "tracers.redshift_range", "covers z = 0.03")
    assert_rejected(
        run(rows, selection=right.assign(n=DENSITIES**3)), "tracers.selection", "cosmic variance"
    )
    uniform = draw_survey(2000, 2, southern_depth=1e9, northern_depth=1e9)
    assert_rejected(run(rows, randoms=uniform), "tracers.randoms", "n(z)")


def test_randoms_are_used_in_three_dimensions(run):
    rows, randoms = (draw_survey(count, count, southern_depth=30) for count in (6000, 60000))
    box = {**SURVEY_BOX, "mesh": 32}
    completeness = get_completeness(run, rows, box=box, randoms=randoms)
    offsets = (np.indices((32,) * 3) + 0.5) * 12.5 - 200
    distance, is_south = np.linalg.norm(offsets, axis=0), offsets[2] < 0
    expected = np.exp(-distance / np.where(is_south, 30, 50))
    ratios = [
        completeness[region].sum() / expected[region].sum()
        for side in (is_south, ~is_south)
        for region in (side & (abs(distance - centre) < 20) for centre in (50, 100, 140))
    ]
    assert np.allclose(ratios, np.mean(ratios), rtol=0.12)


def test_double_correction_is_rejected(run):
    rows, tracers = draw_survey(4000, mask=MASK), {**SKY, "weight": "w"}
    rows["w"] = (
        1 / MASK[healpy.ang2pix(NSIDE, rows.ra.to_numpy(), rows.dec.to_numpy(), lonlat=True)]
    )
    assert_rejected(run(rows, tracers, mask=pd.DataFrame({"m": MASK})), "tracers.weight", "twice")
    assert_rejected(
        run(rows, tracers, randoms=draw_survey(40000, 2, MASK)), "tracers.weight", "twice"
    )
    assert run(rows, tracers, mask=pd.DataFrame({"m": 1.0 * (MASK > 0)}))["error"] is None


def test_automatic_box_ignores_outliers(run):
    rows = draw_survey(60000).query("100 < ra < 160 and 10 < dec < 50 and z > 0.03")
    expected = run(rows, box={"mesh": 16})
    for change in [{"z": 9.99}, {"z": 1e-4}, {"ra": 0, "dec": 0}]:
        status = run(pd.concat([rows, rows[:20].assign(**change)]), box={"mesh": 16})
        assert status["box"] == expected["box"]
        assert sum(status["tracers"][0]["left_out"].values()) == 20


def test_box_with_only_an_observer_contains_the_survey(run):
    rows, observer = draw_survey(4000), [200, 190, 400]
    expected = get_positions(run, rows) - SURVEY_BOX["observer"]
    positions = get_positions(run, rows, box={"observer": observer, "mesh": 16})
    np.testing.assert_allclose(positions - observer, expected, atol=1e-3)
    size = run.api.get("/v1/chains/c").json()["box"]["size"]
    assert (positions.max(axis=0) + 30 <= size).all()


def test_deep_survey_warns_of_coarse_cells(run):
    rows = draw_survey(1000).eval("z = 0.8 + 20 * z")
    [warning] = [w for w in run(rows, box={"mesh": 16})["warnings"] if w["code"] == "coarse_mesh"]
    assert '"box.mesh" of 864' in warning["message"]


def test_wrong_box_size_is_rejected(run):
    rows = draw_box()
    for size in (480, 420, 370):
        assert_rejected(
            run(rows, CARTESIAN, {"size": size, "mesh": 16}), "box.size", "periodic box"
        )
    displaced = rows + np.random.default_rng(2).normal(0, 5, rows.shape)
    assert run(displaced, CARTESIAN, PERIODIC_BOX)["error"] is None
    assert run(rows // 25 * 25, CARTESIAN, PERIODIC_BOX)["error"] is None


def test_randoms_that_fill_the_box_change_nothing(run):
    run(draw_box(), CARTESIAN, PERIODIC_BOX)
    expected = fetch_field(run.api, "c/fields/initial")
    assert run(draw_box(), CARTESIAN, PERIODIC_BOX, randoms=draw_box(20000, 2))["box"]["periodic"]
    assert np.array_equal(fetch_field(run.api, "c/fields/initial"), expected)


def test_stated_units_are_converted_or_rejected(run):
    rows = draw_box()
    for unit, factor in [("Mpc", 1 / 0.6766), ("kpc", 1000 / 0.6766)]:
        table = Table.from_pandas(rows * factor, units=dict.fromkeys("xyz", units.Unit(unit)))
        assert np.allclose(get_positions(run, table, CARTESIAN, PERIODIC_BOX), rows)
    table = Table.from_pandas(rows, units=dict.fromkeys("xyz", units.kg))
    assert_rejected(run(table, CARTESIAN, PERIODIC_BOX), "tracers.position", "kg")

    rows = draw_survey(2000)
    expected = get_positions(run, rows)
    table = Table(
        {
            "ra": (rows.ra.to_numpy() * units.deg).to("hourangle"),
            "dec": (rows.dec.to_numpy() * units.deg).to("rad"),
            "z": rows.z.to_numpy() * 299792458 * units.m / units.s,
        }
    )
    assert_rejected(run(table), "tracers.frame", "required")
    assert np.allclose(get_positions(run, table, {**SKY, "frame": "cmb"}), expected)
    table["z"].unit = "Mpc"
    assert_rejected(run(table), "tracers.sky", "is a distance")


def test_hours_and_radians_are_rejected_or_converted(run):
    rows = draw_survey(30000).query("120 < ra < 240 and -3 < dec < 3")
    expected = get_positions(run, rows)
    hours = rows.assign(ra=rows.ra / 15)
    radians = rows.assign(ra=np.radians((rows.ra + 180) % 360 - 180), dec=np.radians(rows.dec))
    for table, unit, text in [(hours, "hours", "like hours"), (radians, "rad", "like radians")]:
        assert_rejected(run(table), "tracers.angle_unit", text)
        assert np.allclose(get_positions(run, table, {**SKY, "angle_unit": unit}), expected)


def test_clustered_patch_near_zero_is_read_as_degrees(run):
    random = np.random.default_rng(3)
    centres = random.uniform([1, -10, 0.1], [21, 10, 0.15], (400, 3)).repeat(5, axis=0)
    rows = pd.DataFrame(
        centres + random.normal(0, [0.2, 0.2, 5e-4], centres.shape), columns=SKY["sky"]
    )
    assert run(rows, box={"mesh": 16})["error"] is None


def test_supergalactic_coordinates_are_required_and_converted(run):
    rows = draw_survey(2000)
    expected = get_positions(run, rows)
    sky = SkyCoord(rows.ra, rows.dec, unit="deg").supergalactic
    table, tracers = rows.assign(SGL=sky.sgl.deg, SGB=sky.sgb.deg), {"sky": ["SGL", "SGB", "z"]}
    assert_rejected(run(table, tracers), "tracers.coordinates", '"supergalactic"')
    positions = get_positions(run, table, {**tracers, "coordinates": "supergalactic"})
    assert np.allclose(positions, expected, atol=1e-3)
    assert_rejected(run(rows, {"sky": ["dec", "ra", "z"]}), "tracers.sky", "longitude first")


def test_cz_requires_its_frame_and_must_not_be_a_distance(run):
    rows = draw_survey(2000).eval("v = z * 299792.458")
    tracers = {"sky": ["ra", "dec", "v"], "redshift_unit": "km/s"}
    assert_rejected(run(rows, tracers), "tracers.frame", "heliocentric")
    assert_rejected(
        run(rows.eval("v = v / 70"), {**tracers, "frame": "cmb"}), "tracers.sky", "distances"
    )


def test_weights_have_any_unit(run):
    rows = draw_box().assign(w=np.random.default_rng(4).lognormal(0, 0.5, 4000))
    fields = []
    for unit in (1, 1e-200, 1e45):
        status = run(rows.assign(w=rows.w * unit), {**CARTESIAN, "weight": "w"}, PERIODIC_BOX)
        assert status["tracers"][0]["used"] == len(rows)
        fields.append(fetch_field(run.api, "c/fields/initial"))
    assert np.allclose(fields[1:], fields[0], atol=1e-4)


def test_physical_densities_are_rejected(run):
    for cosmology, field in [
        ({"omega_m": 0.141, "omega_b": 0.0222}, "cosmology.omega_m"),
        ({"omega_b": 0.0222}, "cosmology.omega_b"),
    ]:
        assert_rejected(run(draw_box(), CARTESIAN, PERIODIC_BOX, cosmology), field, "CLASS")
    assert (
        run(draw_box(), CARTESIAN, PERIODIC_BOX, {"omega_m": 0.14, "omega_b": 0.049})["error"]
        is None
    )


def test_spectrum_needs_its_units_amplitude_and_linearity(run):
    arguments = draw_box(), CARTESIAN
    run(*arguments, {"size": 400, "mesh": 48})
    table = fetch_table(run.api, "chains/c/power")[["k", "linear_power"]].query("k < 0.305")
    expected = run(*arguments, PERIODIC_BOX, pk=table)["power"][1]["prior"]
    stated = Table(
        {
            "k": table.k.to_numpy() * 0.6766 / units.Mpc,
            "P": table.linear_power.to_numpy() / 0.6766**3 * units.Mpc**3,
        }
    )
    assert run(*arguments, PERIODIC_BOX, pk=stated)["power"][1]["prior"] == pytest.approx(expected)
    lower = table.assign(linear_power=table.linear_power * 0.55)
    assert_rejected(run(*arguments, PERIODIC_BOX, pk=lower), "cosmology.sigma8", "sigma8 of 0.6")
    non_linear = table.assign(linear_power=table.linear_power * (1 + 4 * table.k**2))
    status = run(*arguments, PERIODIC_BOX, {"sigma8": 0.81}, pk=non_linear)
    assert_rejected(status, "cosmology.power_spectrum", "non-linear")
