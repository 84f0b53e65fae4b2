"""The tables of objects that a chain serves: `tracers`, `values` and `environment`."""

import io
import re
from pathlib import Path

import healpy
import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table

from support.birth import fetch_table, run_birth

SIZE, H = 240, 0.6766
BOX = {"size": SIZE, "mesh": 16}
TRACERS = {"position": ["x", "y", "z_rsd"], "line_of_sight": "z", "redshift": 0}
SKY = {"sky": ["ra", "dec", "z"], "frame": "heliocentric", "redshift_range": [0.003, 0.035]}
LENGTH = {"samples": 4, "keep": 2}


def encode_ecsv(frame, **units):
    text = io.StringIO()
    Table.from_pandas(frame, units=units).write(text, format="ascii.ecsv")
    return text.getvalue()


def encode_npy(frame):
    content = io.BytesIO()
    np.save(content, frame.to_records(index=False))
    return content.getvalue()


def request_values(api, chain, body, **params):
    response = api.post(f"/v1/chains/{chain}/values", data=body, params={"format": "csv", **params})
    return pd.read_csv(io.StringIO(response.text))


@pytest.fixture(scope="module")
def owner(daemon):
    """A client with the haloes u, their chain "box", and the chain "north" of half of their sky."""
    api = daemon.create_user()
    api.run("simulate", catalogue="u", haloes=6000, box={**BOX, "mesh": 32}, trees=False, seed=3)
    run_birth(api, "box", catalogue="u", box=BOX, tracers=TRACERS, **LENGTH)
    offsets = read_positions(api).to_numpy() - SIZE / 2
    redshifts = np.linspace(0, 0.1, 100)
    distances = FlatLambdaCDM(100, 0.3111).comoving_distance(redshifts).value
    ra, dec = healpy.vec2ang(offsets, lonlat=True)
    z = np.interp(np.linalg.norm(offsets, axis=1), distances, redshifts)
    api.upload("sky", pd.DataFrame({"ra": ra, "dec": dec, "z": z})[dec > 0].to_csv(index=False))
    box = {**BOX, "observer": [SIZE / 2] * 3}
    run_birth(api, "north", catalogue="sky", box=box, tracers=SKY, **LENGTH)
    return api


def read_positions(api):
    return fetch_table(api, "catalogues/u/rows", columns="x,y,z")


def test_shared_chain_lists_tracers_only_to_readers_of_its_catalogue(daemon, owner):
    reader = daemon.create_user()
    access = {"readers": [reader.name]}
    owner.upload("private", owner.get("/v1/catalogues/u/rows?format=csv").text)
    reader.upload("private", "x,y,z_rsd\n1,2,3\n")
    samples = [TRACERS, {**TRACERS, "catalogue": "private"}]
    run_birth(owner, "shared", catalogue="u", box=BOX, tracers=samples, **LENGTH)
    owner.put("/v1/chains/shared/access", json=access)
    path = f"/v1/chains/{owner.name}:shared"

    def get_statuses():
        queries = [f"{path}/tracers?limit=1&population={i}" for i in range(2)]
        return [reader.get(query, expect=None).status_code for query in queries]

    reader.get(f"{path}/fields/final")
    assert get_statuses() == [403, 403]
    owner.put("/v1/catalogues/u/access", json=access)
    assert get_statuses() == [200, 403]
    owner.upload("private", "x,y,z_rsd\n4,5,6\n", replace="true")
    owner.put("/v1/catalogues/private/access", json=access)
    assert get_statuses() == [200, 403]
    owner.get(f"{path}/tracers?limit=1&population=1")


def test_tracers_are_streamed(start_daemon):
    row_count, daemon = 600_000, start_daemon()
    rows = pd.DataFrame(np.random.default_rng(1).random((row_count, 3)) * SIZE, columns=list("xyz"))
    rows.loc[1000:100_000, "x"] = np.nan
    daemon.admin.upload("many", encode_npy(rows))
    tracers = {"position": list("xyz"), "redshift": 0}
    length = {"samples": 2, "keep": 0, "replicas": 1}
    run_birth(daemon.admin, catalogue="many", box={**BOX, "mesh": 8}, tracers=tracers, **length)
    daemon.stop()
    daemon.start()
    process = Path(f"/proc/{daemon.process.pid}")

    def get_peak_mebibytes():
        return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) / 1024

    def list_tracers(**params):
        response = daemon.admin.get("/v1/chains/c/tracers", params={"format": "npy", **params})
        return np.load(io.BytesIO(response.content))

    initial_peak, used = get_peak_mebibytes(), rows.dropna()
    for selected, params in [
        (used, {}),
        (used.iloc[np.arange(10) * len(used) // 10], {"limit": 10}),
        (used[used.y.between(10, 11)], {"axis": "y", "min": 10, "max": 11}),
    ]:
        listed = list_tracers(**params)
        assert np.array_equal(listed["row"], selected.index)
        assert np.allclose(listed["real_x"], selected.x, atol=1e-4)
    if not re.search(r"lib[at]san", (process / "maps").read_text()):
        assert get_peak_mebibytes() - initial_peak < 60


@pytest.mark.parametrize(("unit", "scale"), [("Mpc", 1 / H), ("kpc", 1000 / H)])
def test_stated_units_of_positions_are_converted(owner, unit, scale):
    positions = read_positions(owner)
    body = encode_ecsv(positions * scale, x=unit, y=unit, z=unit)
    expected = request_values(owner, "box", positions.to_csv(index=False), position="x,y,z")
    values = request_values(owner, "box", body, position="x,y,z")
    assert np.allclose(values["final.mean"], expected["final.mean"], atol=1e-4)

    owner.upload(unit, body)
    owner.run("environment", chain="box", catalogue=unit, output=f"{unit}2", position=list("xyz"))
    density = fetch_table(owner, f"catalogues/{unit}2/rows").density_mean
    assert np.allclose(density, 1 + expected["final.mean"], atol=1e-4)

    unstated = (positions * scale).to_csv(index=False)
    problem = owner.post("/v1/chains/box/values?position=x,y,z", data=unstated, expect=400).json()
    assert problem["field"] == "position" and "Mpc/h" in problem["detail"]


def test_stated_radians_are_converted_and_results_state_units(owner):
    degrees = pd.DataFrame({"ra": [194.9], "dec": [28.0], "z": [0.0231]})
    radians = degrees.assign(ra=np.radians(degrees.ra), dec=np.radians(degrees.dec))
    expected = request_values(owner, "north", degrees.to_csv(index=False), fields="velocity_x")
    response = owner.post(
        "/v1/chains/north/values?fields=velocity_x&format=votable",
        data=encode_ecsv(radians, ra="rad", dec="rad"),
    )
    values = Table.read(io.BytesIO(response.content), format="votable", use_names_over_ids=True)
    assert values["velocity_x.mean"][0] == pytest.approx(expected["velocity_x.mean"][0], abs=0.01)
    assert [values[name].unit for name in ("ra", "velocity_x.sd")] == ["rad", "km/s"]


def test_sky_columns_inherit_the_frame(owner):
    body = "ra,dec,z\n170,20,0.02\n"
    default, inherited, cmb = (
        request_values(owner, "north", body, **params)["final.mean"][0]
        for params in [{}, {"sky": "ra,dec,z"}, {"sky": "ra,dec,z", "frame": "cmb"}]
    )
    assert default == inherited != cmb


def test_positions_outside_the_survey_are_marked(owner):
    body = "ra,dec,z\n10,60,0.02\n10,-60,0.02\n10,60,0.038\n10,60,0.3\n10,,0.02\n"
    values = request_values(owner, "north", body)
    assert values.unconstrained[:4].tolist() == [0, 1, 1, 1] and np.isnan(values.unconstrained[4])
    assert values["final.mean"].isna().tolist() == [False, False, False, True, True]
    assert "unconstrained" not in request_values(owner, "box", "x,y,z_rsd\n1,2,3\n")


def test_radial_velocity_is_the_component_away_from_the_observer(owner):
    fields = "velocity_radial,velocity_x,velocity_y,velocity_z"
    sky = fetch_table(owner, "catalogues/sky/rows")[:200]
    rows = sky.to_csv(index=False)
    values = request_values(owner, "north", rows, fields=fields, line_of_sight="none")
    values = values[values.unconstrained == 0]
    directions = healpy.ang2vec(values.ra.to_numpy(), values.dec.to_numpy(), lonlat=True)
    means, sds = (values.filter(regex=rf"_[xyz]\.{stat}").to_numpy() for stat in ("mean", "sd"))
    assert len(values) > 20
    assert np.allclose(values["velocity_radial.mean"], (means * directions).sum(1), atol=0.01)
    assert np.allclose(values["velocity_radial.sd"], np.linalg.norm(sds * directions, axis=1))

    along_z = request_values(owner, "box", "x,y,z_rsd\n1,2,3\n", fields=fields)
    assert along_z["velocity_radial.mean"][0] == along_z["velocity_z.mean"][0]
