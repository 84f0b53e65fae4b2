"""The tests of fit warn of each kind of mistake, and not of a right request."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

from support.birth import fetch_field, fetch_table, run_birth, wrap_offsets

SIZE = 400
BOX = {"size": SIZE, "mesh": 32}
TRACERS = {"position": ["x", "y", "z_rsd"], "line_of_sight": "z", "redshift": 0.5, "bias": 1.5}


@pytest.fixture(scope="module")
def api(daemon):
    return daemon.create_user()


@pytest.fixture(scope="module")
def haloes(api):
    options = {"redshift": 0.5, "bias": 1.5, "trees": False, "field": False, "seed": 2}
    api.run("simulate", catalogue="u", haloes=30000, box={"size": SIZE, "mesh": 64}, **options)
    return fetch_table(api, "catalogues/u/rows", columns="x,y,z,z_rsd,M200")


def run_chain(api, rows, tracers=None, **request):
    api.upload("rows", rows.to_csv(index=False), replace="true")
    api.delete("/v1/chains/c", expect=None)
    defaults = {"name": "c", "catalogue": "rows", "box": BOX, "samples": 1, "replicas": 1}
    api.post("/v1/chains", json={**defaults, "tracers": TRACERS | (tracers or {}), **request})
    return api.wait("/v1/chains/c", None)


def get_messages(status):
    return {warning["code"]: warning["message"] for warning in status["warnings"]}


def test_right_chain_with_few_draws_has_no_warning(api, haloes):
    status = run_chain(api, haloes, samples=20, replicas=2)
    assert (status["converged"], status["warnings"]) == (True, [])
    *_, last = iterations = status["preparation"]["iterations"]
    assert len(iterations) == status["fitted"]["loop_rounds"] - 1  # the first has no change
    assert last["change"] == pytest.approx(status["fitted"]["loop_last_change"])
    tests = {test["test"]: test for test in status["fit"]["tests"]}
    assert tests["bias"]["value"] == pytest.approx(1.5, abs=0.15)
    assert {"anisotropy", "noise_kurtosis", "predicted_counts", "region_density"} < set(tests)


@pytest.mark.parametrize(
    ("tracers", "cosmology", "code", "text"),
    [
        ({"bias": 2.2}, None, "bias_mismatch", "indicates a bias of 1."),
        ({"bias": 1.0}, None, "bias_mismatch", "indicates a bias of 1."),
        ({}, {"sigma8": 0.6}, "bias_mismatch", '"sigma8" (0.6)'),
        ({"redshift": None}, None, "bias_mismatch", "by default"),
        ({"redshift": None, "bias": None}, None, "redshift_assumed", "tracers.redshift"),
        ({"line_of_sight": None, "bias": None}, None, "anisotropy_mismatch", 'direction "z"; set'),
        ({"line_of_sight": "x"}, None, "anisotropy_mismatch", 'direction "z"; set'),
    ],
)
def test_wrong_request_is_reported(api, haloes, tracers, cosmology, code, text):
    assert text in get_messages(run_chain(api, haloes, tracers, cosmology=cosmology))[code]


def add_wave(rows, random):
    return rows[random.random(len(rows)) < (1 + 0.25 * np.sin(4 * np.pi * rows.x / SIZE)) / 1.25]


def duplicate_quarter(rows, _):
    return pd.concat([rows, rows[rows.x < SIZE / 4]])


def add_redshift_errors(rows, random):
    return rows.assign(z_rsd=rows.z_rsd + random.normal(0, 24, len(rows)))


def shuffle_columns(rows, random):
    return rows.assign(x=random.permutation(rows.x), y=random.permutation(rows.y))


def cut_holes(rows, random):
    offsets = rows[list("xyz")].to_numpy() - random.uniform(0, SIZE, (17, 1, 3))
    return rows[np.linalg.norm(wrap_offsets(offsets, SIZE), axis=2).min(0) > 50]


@pytest.mark.parametrize(
    ("corrupt", "code", "text"),
    [
        (add_wave, "large_scale_excess", "length 200 Mpc/h"),
        (duplicate_quarter, "region_density_mismatch", "duplicated"),
        (add_redshift_errors, "anisotropy_mismatch", "redshift errors"),
        (shuffle_columns, "weak_clustering", "different rows"),
        (cut_holes, "empty_regions", "mask"),
    ],
)
def test_wrong_data_is_reported(api, haloes, corrupt, code, text):
    rows = corrupt(haloes, np.random.default_rng(1))
    assert text in get_messages(run_chain(api, rows, {"bias": None}))[code]


def test_extension_keeps_the_same_warnings(api, haloes):
    status = run_chain(api, haloes, {"redshift": None}, box={"size": SIZE, "mesh": 24})
    api.post("/v1/chains/c/extend", json={"samples": 2})
    before, after = (
        [warning for warning in state["warnings"] if warning["code"] == "bias_mismatch"]
        for state in (status, api.wait("/v1/chains/c"))
    )
    assert before == after != []


def test_lognormal_misfit_is_reported_in_file_headers(api, haloes):
    status = run_chain(api, haloes, {"bias": 0.9}, model="lognormal")
    messages = get_messages(status)
    assert "times the prior's power" in messages["power_mismatch"]
    path, index = "/v1/chains/c/fields/initial?format=", list(messages).index("power_mismatch")
    header = fits.getheader(io.BytesIO(api.get(path + "fits").content))
    assert header[f"WARNINGS.{index}.MESSAGE"] == messages["power_mismatch"]
    with h5py.File(io.BytesIO(api.get(path + "hdf5").content)) as file:
        assert file.attrs[f"warnings.{index}.code"] == "power_mismatch"


def test_survey_regions_are_compared(api, haloes):
    offsets = haloes[list("xyz")] - SIZE / 2
    distance = np.linalg.norm(offsets, axis=1)
    rows = offsets[distance < 195]
    api.upload("mask", "m\n" + "1\n" * 12, replace="true")
    tracers = {"position": list("xyz"), "line_of_sight": "none", "mask": "mask", "bias": None}
    assert set(get_messages(run_chain(api, rows, tracers))) <= {"not_converged"}
    southern_loss = rows[(rows.z > 0) | (rows.index % 2 == 0)]
    messages = get_messages(run_chain(api, southern_loss, tracers))
    assert "half of the survey" in messages["region_density_mismatch"]
    api.upload("selection", "z,n\n0,1\n0.1,1\n", replace="true")
    distant_loss = rows[(distance[rows.index] < 150) | (rows.index % 10 < 7)]
    status = run_chain(api, distant_loss, tracers | {"selection": "selection"})
    assert "selection_mismatch" in get_messages(status)


def test_masses_have_any_unit(api, haloes):
    fields = []
    for unit in (1, 2e33):
        status = run_chain(
            api,
            haloes.assign(M200=haloes.M200 * unit),
            {"mass": "M200"},
            box={"size": SIZE, "mesh": 16},
        )
        assert status["tracers"][0]["used"] == len(haloes)
        fields.append(fetch_field(api, "c/fields/initial"))
    assert np.allclose(*fields, atol=0.02)


def test_reported_sampler_is_a_valid_request(api, haloes):
    box = {"size": SIZE, "mesh": 16}
    status = run_chain(api, haloes, box=box, sampler={"integrator": "omelyan", "warmup": 5})
    assert status["sampler"]["i"] is None
    assert run_chain(api, haloes, box=box, sampler=status["sampler"])["phase"] == "COMPLETED"


def test_shared_chain_does_not_reveal_its_tracers(daemon, api, haloes):
    run_birth(
        api, "shared", catalogue="u", box={"size": SIZE, "mesh": 16}, tracers=TRACERS, samples=2
    )
    reader = daemon.create_user()
    api.put("/v1/chains/shared/access", json={"readers": [reader.name]})
    path = f"/v1/chains/{api.name}:shared"
    reader.get(f"{path}/fields/initial")
    for output in ("real_position", "lagrangian_position"):
        for route in ("fields/{}", "fields/{}/slice", "samples/0/{}", "power?field={}"):
            reader.get(f"{path}/{route.format(output)}", expect=400)
        reader.post(f"{path}/values?fields={output}", data="x,y,z_rsd\n1,2,3\n", expect=400)
    assert reader.get(f"{path}/tracers", expect=None).status_code in (403, 404)
