"""Lognormal chains through HTTP, read back with NumPy, Astropy, h5py and ArviZ."""

import io
import json

import arviz
import h5py
import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.cosmology import units as cosmology_units
from astropy.io import fits
from astropy.wcs import WCS
from matplotlib.image import imread

from support.harness import wait_until

SIZE = [160, 120, 200]
MESH = [16, 12, 20]
OVERDENSE_CELL = (2, 7, 11)


def make_halo_csv():
    """Returns uniform random points, and an overdensity in the cell OVERDENSE_CELL, as CSV."""
    random = np.random.default_rng(1)
    points = np.vstack(
        [random.uniform(0, SIZE, (3000, 3)), (OVERDENSE_CELL + random.random((60, 3))) * 10]
    )
    return pd.DataFrame(points, columns=list("xyz")).to_csv(index=False)


def make_request(**overrides):
    return {
        "name": "c",
        "catalogue": "haloes",
        "model": "lognormal",
        "box": {"size": SIZE, "mesh": MESH},
        "tracers": {"position": ["x", "y", "z"], "redshift": 0.5, "bias": 1.2},
        **overrides,
    }


def run_chain(api, **overrides):
    body = make_request(**overrides)
    api.post("/v1/chains", json=body, expect=202)
    return api.wait(f"/v1/chains/{body['name']}")


def get_array(api, path, **params):
    return np.load(io.BytesIO(api.get(f"/v1/chains/{path}", params=params).content))


def get_table(api, path, **params):
    text = api.get(f"/v1/chains/{path}", params={"format": "csv", **params}).text
    return pd.read_csv(io.StringIO(text))


def get_results(api, name):
    """Returns the results that must not depend on pauses, restarts or the thread count."""
    retained_sample_count = api.get(f"/v1/chains/{name}").json()["kept"]
    paths = [f"samples/{i}/initial" for i in range(retained_sample_count)]
    paths += [f"fields/final?stat={stat}" for stat in ("mean", "sd", "mcse")] + ["trace?format=csv"]
    return [api.get(f"/v1/chains/{name}/{path}").content for path in paths]


def get_warning_codes(status):
    """Omits the warnings of the tests of fit, which the unclustered catalogue fails."""
    fit_warnings = status["fit"]["warnings"]
    return sorted(warning["code"] for warning in status["warnings"] if warning not in fit_warnings)


@pytest.fixture(scope="module")
def owner(daemon):
    """A user with the catalogue, and a completed chain "c" that kept every draw."""
    user = daemon.create_user()
    user.upload("haloes", make_halo_csv())
    run_chain(user, samples=200, keep=200, seed=3)
    return user


@pytest.fixture(scope="module")
def samples(owner):
    return np.array([get_array(owner, f"c/samples/{i}/initial") for i in range(400)])


def test_status_and_list_match_trace(owner):
    status = owner.get("/v1/chains/c").json()
    trace = get_table(owner, "c/trace")
    draws = trace[trace.warmup == 0]
    assert status["converged"] is True
    assert (status["draws"], status["kept"], status["eta_seconds"]) == (200, 400, 0)
    assert status["gradients"] == trace.gradients.sum()
    assert status["acceptance"] == pytest.approx(draws.accepted.mean())
    assert status["power"][2]["mean"] == pytest.approx(draws.power_2.mean())
    listed = next(row for row in owner.get("/v1/chains").json()["results"] if row["name"] == "c")
    assert (listed["converged"], listed["ess"]) == (True, status["ess"])


def test_rejected_transition_repeats_state(owner, samples):
    accepted = get_table(owner, "c/trace", replica=0, warmup="false").accepted.to_numpy()[1:]
    moved = np.any(samples[1:200] != samples[:199], axis=(1, 2, 3))
    assert 0 < accepted.sum() < len(accepted)
    assert np.array_equal(moved, accepted)


def test_running_moments_match_draws(owner, samples):
    mean = get_array(owner, "c/fields/initial", stat="mean")
    assert np.unravel_index(mean.argmax(), MESH) == OVERDENSE_CELL
    np.testing.assert_allclose(mean, samples.mean(0), atol=1e-5)
    np.testing.assert_allclose(
        get_array(owner, "c/fields/initial", stat="sd"), samples.std(0, ddof=1), rtol=1e-4
    )
    replica_means = [get_array(owner, "c/fields/initial", replica=replica) for replica in (0, 1)]
    np.testing.assert_allclose(replica_means[1], samples[200:].mean(0), atol=1e-5)
    # The replicas' means are independent, so half their difference has the variance mcse².
    mcse = get_array(owner, "c/fields/initial", stat="mcse")
    assert np.std(replica_means[0] - replica_means[1]) / 2 == pytest.approx(
        np.sqrt(np.mean(mcse**2)), rel=0.1
    )

    fitted = owner.get("/v1/chains/c").json()["fitted"]
    density = np.exp(fitted["growth_factor"] * samples[7] - fitted["cell_variance"] / 2)
    np.testing.assert_allclose(1 + get_array(owner, "c/samples/7/final"), density, rtol=1e-4)


def test_diagnostics_agree_with_arviz(owner, samples, tmp_path):
    path = tmp_path / "c.nc"
    path.write_bytes(owner.get("/v1/chains/c/trace?format=arviz").content)
    inference_data = arviz.from_netcdf(path)
    diagnostics = get_table(owner, "c/diagnostics").set_index("quantity")
    rhat, ess = arviz.rhat(inference_data), arviz.ess(inference_data, method="bulk")
    np.testing.assert_allclose(
        diagnostics.rhat, [rhat[name].item() for name in diagnostics.index], rtol=1e-9
    )
    np.testing.assert_allclose(
        diagnostics.ess, [ess[name].item() for name in diagnostics.index], rtol=1e-9
    )
    tail_ess = arviz.ess(inference_data, method="tail")
    np.testing.assert_allclose(
        diagnostics.tail_ess, [tail_ess[name].item() for name in diagnostics.index], rtol=1e-9
    )
    diverging = inference_data.sample_stats["diverging"]
    assert (diverging.shape, diverging.dtype, diverging.any()) == ((2, 200), bool, False)
    assert inference_data.sample_stats["accepted"].mean() > 0.5

    status = owner.get("/v1/chains/c").json()
    assert (status["rhat"], status["ess"]) == pytest.approx(
        (diagnostics.rhat.max(), diagnostics.ess.min())
    )
    name = diagnostics.index[diagnostics.kind == "cell"][5]
    x, y, z = map(int, name.split("_")[1:])
    assert np.array_equal(inference_data.posterior[name].values.ravel(), samples[:, x, y, z])
    mode = np.fft.fftn(samples[9])[1, -1, 1] / samples[9].size
    assert inference_data.posterior["mode_1_-1_1_im"].values[0, 9] == pytest.approx(
        mode.imag, abs=1e-6
    )


def test_band_powers_sum_to_variance(owner, samples):
    bands = pd.DataFrame(owner.get("/v1/chains/c").json()["power"])
    assert bands.modes.sum() == samples[0].size - 1
    assert bands.modes @ bands["mean"] / np.prod(SIZE) == pytest.approx(samples.var(), rel=1e-5)


def test_autocorrelation_and_mean_error_match_numpy(owner):
    draws = get_table(owner, "c/trace", warmup="false").power_3.to_numpy().reshape(2, -1)
    centred = draws - draws.mean(1, keepdims=True)
    lagged = get_table(owner, "c/autocorrelation", columns="power_3", lags=4)
    expected = np.sum(centred[:, 2:] * centred[:, :-2]) / np.sum(centred**2)
    assert lagged.power_3[2] == pytest.approx(expected)
    error = get_table(owner, "c/mean-error")
    assert error.error[0] == pytest.approx(1, abs=0.01)
    assert np.all(np.abs(np.log(error.error / error.independent)) < 0.5)
    cells = get_table(owner, "c/trace", warmup="false").filter(like="cell")
    blocks = ((cells - cells.mean()) / cells.std()).to_numpy().reshape(2, 200, -1)[:, :198]
    expected = np.mean(blocks.reshape(2 * 33, 6, -1).mean(1) ** 2) / (1 - 6 / 400)
    assert error.set_index("samples").error[6] == pytest.approx(np.sqrt(expected))


def test_slowly_mixing_chain_agrees_with_arviz(owner):
    """The autocorrelation extends past the initial 32 lags, so the FFT path is used."""
    sampler = {"integrator": "leapfrog", "step": 0.05, "steps": 1, "warmup": 1}
    run_chain(owner, name="slow", sampler=sampler, samples=600, keep=0)
    draws = get_table(owner, "slow/trace", warmup="false")
    diagnostics = get_table(owner, "slow/diagnostics").set_index("quantity").iloc[::10]
    assert diagnostics.correlation_length.median() > 100
    expected = [arviz.ess(draws[name].to_numpy().reshape(2, -1)) for name in diagnostics.index]
    np.testing.assert_allclose(diagnostics.ess, expected, rtol=1e-9)
    lagged = get_table(owner, "slow/autocorrelation", columns="lag,power_3", lags=599)
    covariance = arviz.autocov(draws.power_3.to_numpy().reshape(2, -1)).mean(0)
    np.testing.assert_allclose(lagged.power_3, covariance / covariance[0], atol=1e-9)


def test_trace_accepts_index_columns(owner):
    assert list(get_table(owner, "c/trace", columns="iteration")) == ["replica", "iteration"]
    selected_columns = get_table(owner, "c/trace", columns="iteration,step,replica")
    assert selected_columns.equals(get_table(owner, "c/trace")[["replica", "iteration", "step"]])


def test_fits_and_hdf5_have_coordinates_and_provenance(owner):
    mean = get_array(owner, "c/fields/initial")
    with fits.open(
        io.BytesIO(owner.get("/v1/chains/c/fields/initial?format=fits").content)
    ) as file:
        file.verify("exception")
        header = file[0].header
        assert np.array_equal(file[0].data, mean)
    assert (header["chain"], header["seed"], header["COSMOLOGY.H"]) == ("c", 3, 0.6766)
    with units.add_enabled_units(cosmology_units):
        assert units.Unit(header["CUNIT1"]) == units.Mpc / cosmology_units.littleh
    z, y, x = WCS(header, fix=False).array_index_to_world_values(*OVERDENSE_CELL)
    assert (x, y, z) == (25, 75, 115)
    with h5py.File(
        io.BytesIO(owner.get("/v1/chains/c/fields/initial?format=hdf5").content)
    ) as file:
        assert np.array_equal(file["initial"], mean)
        assert file["initial"].dims[1][0][7] == 75
        assert (file.attrs["statistic"], file.attrs["cosmology.h"]) == ("mean", 0.6766)


def test_slices_match_field(owner, samples):
    plane = owner.get("/v1/chains/c/samples/3/initial/slice?axis=y&index=0&thickness=3").json()
    assert (plane["axes"], plane["size"], plane["position"]) == (["x", "z"], [160, 200], 5)
    np.testing.assert_allclose(plane["values"], samples[3][:, [-1, 0, 1]].mean(1), atol=1e-6)
    options = {"index": OVERDENSE_CELL[2], "format": "png", "scale": 1, "min": -1, "max": 9}
    image = owner.get("/v1/chains/c/fields/initial/slice", params=options)
    brightness = imread(io.BytesIO(image.content))[..., :3].sum(2)
    assert np.unravel_index(brightness.argmax(), (12, 16)) == (
        11 - OVERDENSE_CELL[1],
        OVERDENSE_CELL[0],
    )


def test_field_spanning_several_slabs_is_exported(owner):
    box = {"size": SIZE, "mesh": [68, 64, 64]}  # a slab is 64 planes
    sampler = {"mass": "fourier", "integrator": "leapfrog", "step": 1e-3, "steps": 1, "warmup": 1}
    run_chain(owner, name="large", box=box, sampler=sampler, samples=4, keep=4)
    draws = np.array([get_array(owner, f"large/samples/{i}/initial") for i in range(8)])
    cells = get_table(owner, "large/trace", warmup="false").filter(like="cell")
    for name in cells:
        assert np.allclose(draws[(..., *map(int, name.split("_")[1:]))], cells[name])
    path = "/v1/chains/large/fields/initial"
    mean = fits.getdata(io.BytesIO(owner.get(f"{path}?format=fits").content))
    np.testing.assert_allclose(mean, draws.mean(0), atol=1e-5)
    with h5py.File(io.BytesIO(owner.get(f"{path}?format=hdf5&stat=sd").content)) as file:
        np.testing.assert_allclose(file["initial"], draws.std(0, ddof=1), atol=1e-5)
    for axis, name in enumerate("xyz"):
        plane = owner.get(f"{path}/slice?axis={name}&index=0&thickness=11").json()
        expected = mean.take(range(-5, 6), axis).mean(axis, dtype=float)
        np.testing.assert_allclose(plane["values"], expected, rtol=1e-6, atol=1e-9)
        assert np.mean(expected < plane["range"][0]) == pytest.approx(0.005, abs=5e-4)
        assert np.mean(expected > plane["range"][1]) == pytest.approx(0.005, abs=5e-4)


def test_constant_chain_is_not_converged(owner):
    sampler = {"integrator": "leapfrog", "mass": "prior", "step": 3, "steps": 5, "warmup": 5}
    status = run_chain(owner, name="stuck", sampler=sampler, samples=100, target_ess=50)
    assert (status["converged"], status["acceptance"], status["ess"]) == (False, 0, 0)
    assert (status["draws"], status["divergences"]) == (100, 200)
    assert status["energy_error"] is None  # divergent transitions do not count as an error of 0

    assert get_warning_codes(status) == [
        "divergent_transitions",
        "not_converged",
        "target_ess_not_reached",
    ]


def test_completed_chain_has_no_error(owner):
    status = owner.get("/v1/chains/c").json()
    assert (get_warning_codes(status), status["error_code"], status["error_field"]) == (
        [],
        None,
        None,
    )


def test_extension_clears_not_converged_warning(owner):
    status = run_chain(owner, name="unconverged", samples=8, keep=0)
    assert get_warning_codes(status) == ["not_converged"]
    listed = {row["name"]: row for row in owner.get("/v1/chains").json()["results"]}
    assert listed["unconverged"]["warnings"] == status["warnings"]
    assert "Cosmod-Warnings" in owner.get("/v1/chains/unconverged").headers
    owner.post("/v1/chains/unconverged/extend", json={"target_ess": 50}, expect=202)
    assert get_warning_codes(owner.wait("/v1/chains/unconverged")) == []


def test_warnings_persist_after_restart(start_daemon):
    daemon = start_daemon()
    api = daemon.admin
    api.upload("haloes", make_halo_csv() + "nan,nan,nan\n" * 4000)
    sampler = {"integrator": "leapfrog", "mass": "prior", "step": 3, "steps": 5, "warmup": 1}
    status = run_chain(api, sampler=sampler, samples=12, keep=0)
    assert get_warning_codes(status) == [
        "divergent_transitions",
        "not_converged",
        "tracers_excluded",
    ]
    daemon.kill()
    daemon.start()
    assert api.get("/v1/chains/c").json()["warnings"] == status["warnings"]


def test_failed_chain_reports_error_code_and_field(owner):
    tracers = {"position": ["x", "y", "z"], "bias": 20}
    owner.post("/v1/chains", json=make_request(name="failed", tracers=tracers), expect=202)
    status = owner.wait("/v1/chains/failed", "ERROR")
    assert (status["error_code"], status["error_field"]) == ("invalid_input", "box.size")


def test_chain_runs_until_target_ess(owner):
    status = run_chain(owner, name="target", samples=20, keep=4, target_ess=150)
    assert status["converged"]
    assert status["ess"] >= 150
    assert 20 < status["draws"] == status["samples"] < 1000
    assert 8 < status["kept"] < 8 * (2 + np.log2(status["draws"] / 20))


def test_target_ess_applies_to_sampled_bias(owner):
    """With the mass "fourier" the field does not follow the bias, which then mixes most slowly."""
    body = make_request(
        name="bias", sampler={"mass": "fourier"}, keep=0, samples=100, target_ess=30
    )
    del body["tracers"]["bias"]
    bias = run_chain(owner, **body)["parameters"]["bias"]
    assert bias["ess"] >= 30
    assert bias["rhat"] < 1.1


def test_extended_chain_equals_longer_chain(owner, samples):
    run_chain(owner, name="short", samples=40, keep=4, seed=3)
    response = owner.post("/v1/chains/short/extend", json={"samples": 40}, expect=400)
    assert "must exceed the current 40" in response.json()["detail"]
    assert response.json()["field"] == "samples"
    owner.post("/v1/chains/short/extend", json={"samples": 200}, expect=202)
    assert owner.wait("/v1/chains/short")["kept"] == 26
    assert get_results(owner, "short")[-4:] == get_results(owner, "c")[-4:]
    # The first samples keep their indices, and those of the extension follow in order of draw.
    first_draws = [200 * replica + draw for replica in (0, 1) for draw in (10, 20, 30, 40)]
    later_draws = [50, 60, 70, 80, 100, 120, 140, 160, 200]
    draws = first_draws + [200 * replica + draw for draw in later_draws for replica in (0, 1)]
    for index, draw in enumerate(draws):
        assert np.array_equal(get_array(owner, f"short/samples/{index}/initial"), samples[draw - 1])


@pytest.mark.slow
@pytest.mark.parametrize("mass", ["fourier", "local"])
def test_pause_kill_and_thread_count_do_not_change_samples(owner, start_daemon, mass):
    box = {"size": SIZE, "mesh": [32, 32, 32]}
    body = make_request(name=mass, samples=300, sampler={"mass": mass}, box=box)
    del body["tracers"]["bias"]
    run_chain(owner, **body)

    daemon = start_daemon("--threads", 1, "--checkpoint-seconds", 1)
    api, path = daemon.admin, f"/v1/chains/{mass}"
    api.upload("haloes", make_halo_csv())
    api.post("/v1/chains", json=body)
    wait_until(lambda: api.get(path).json()["iteration"] > 0)
    api.post(f"{path}/pause", expect=202)
    paused = api.wait(path, "SUSPENDED")["gradients"]
    assert get_table(api, f"{mass}/trace").gradients.sum() == paused
    api.delete("/v1/catalogues/haloes")
    api.post(f"{path}/resume", expect=202)
    running = wait_until(lambda: (now := api.get(path).json())["gradients"] > paused and now)
    daemon.kill()
    assert running["phase"] == "EXECUTING"
    daemon.start()
    api.wait(path)
    assert get_results(api, mass) == get_results(owner, mass)


def test_event_stream_ends_on_completion(owner):
    owner.post("/v1/chains", json=make_request(name="followed", samples=30))
    lines = owner.get("/v1/chains/followed/events").text.splitlines()
    last = json.loads([line for line in lines if line.startswith("data:")][-1][5:])
    assert (last["phase"], last["draws"], last["kept"]) == ("COMPLETED", 30, 20)


def test_study_ranks_samplers(owner):
    body = make_request(i=[0, 2], step=[0.05, 5], samples=40, max_gradients=3000)
    del body["name"]
    result = owner.run("study", **body)["result"]
    rows = pd.DataFrame(result["rows"])
    assert (
        result["gradients"]
        > (rows.gradients + 40 * rows.gradients_per_iteration)[rows.converged].sum()
    )
    assert list(rows.integrator) == ["leapfrog"] * 2 + ["fourth-order"] * 2 + [
        "leapfrog",
        "omelyan",
    ]
    small_step, large_step, tuned = rows.iloc[[0, 2]], rows.iloc[[1, 3]], rows.iloc[5]
    assert small_step.converged.all()
    assert small_step.acceptance.min() > 0.7 > 0.2 > large_step.acceptance.max()
    # A trajectory has 1 to 10 steps, of 1 gradient for the leapfrog and 5 for i = 2.
    np.testing.assert_allclose(small_step.gradients_per_iteration, [5.5, 27.5], rtol=0.3)
    assert tuned.gradients_per_sample < small_step.gradients_per_sample.min()


@pytest.mark.parametrize(
    ("overrides", "status", "field", "substring"),
    [
        ({"sample": 5}, 400, "sample", '"samples"'),
        ({"model": "lognormol"}, 400, "model", '"lognormal"'),
        ({"replicas": 0}, 400, "replicas", "replicas"),
        ({"sampler": {"integrator": "omelian"}}, 400, "sampler.integrator", '"omelyan"'),
        ({"sampler": {"integrator": "omelyan", "i": 2}}, 400, "sampler.i", 'no "i"'),
        ({"sampler": {"mass": "locl"}}, 400, "sampler.mass", '"local"'),
        ({"likelihood": {"kind": "negative-binomial"}}, 400, "likelihood.beta", "beta"),
        ({"model": "birth", "likelihood": {}}, 400, "likelihood", "belongs to the model"),
        ({"box": {"size": 400, "mesh": 2048}}, 413, None, "memory"),
        ({"catalogue": "absent"}, 404, "catalogue", "absent"),
    ],
)
def test_invalid_request_stores_nothing(owner, overrides, status, field, substring):
    problem = owner.post(
        "/v1/chains", json=make_request(name="bad", **overrides), expect=status
    ).json()
    assert substring in problem["detail"]
    assert problem["field"] == field
    owner.get("/v1/chains/bad", expect=404)


@pytest.mark.parametrize(
    ("path", "status", "field", "substring"),
    [
        ("fields/intial", 404, None, '"initial"'),
        ("fields/initial?stat=median", 400, "stat", "stat"),
        ("fields/initial?replica=2", 400, "replica", "replica"),
        ("fields/initial/slice?axis=y&index=12", 400, "index", "index"),
        ("samples/400/initial", 404, None, "holds 400"),
        ("trace?columns=log_posterio", 400, "columns", '"log_posterior"'),
        ("trace?columns=step,step", 400, "columns", "twice"),
        ("autocorrelation?columns=accepted", 400, "columns", "sampled quantities"),
    ],
)
def test_invalid_query_is_rejected(owner, path, status, field, substring):
    problem = owner.get(f"/v1/chains/c/{path}", expect=status).json()
    assert substring in problem["detail"]
    assert problem["field"] == field


def compute_correlation(first, second, box_size, min_k, max_k):
    """Returns the cross-correlation coefficient of two fields over min_k < |k| < max_k."""
    axes = [
        2 * np.pi * np.fft.fftfreq(n, size / n)
        for n, size in zip(first.shape, box_size, strict=True)
    ]
    k = np.linalg.norm(np.meshgrid(*axes, indexing="ij"), axis=0)
    first, second = (np.fft.fftn(field)[(k > min_k) & (k < max_k)] for field in (first, second))
    return np.vdot(first, second).real / np.linalg.norm(first) / np.linalg.norm(second)


def test_mean_correlates_with_synthetic_density(owner):
    density = 1 + get_array(owner, "c/samples/0/final")
    random = np.random.default_rng(2)
    counts = random.poisson(10 * density / density.mean())
    cells = np.repeat(np.indices(MESH).reshape(3, -1).T, counts.ravel(), axis=0)
    points = (cells + random.random(cells.shape)) * np.divide(SIZE, MESH)
    owner.upload("synthetic", pd.DataFrame(points, columns=list("xyz")).to_csv(index=False))
    tracers = {"position": ["x", "y", "z"], "redshift": 0.5, "bias": 1}
    assert run_chain(owner, name="synthetic", catalogue="synthetic", tracers=tracers)["converged"]
    mean = get_array(owner, "synthetic/fields/final")
    assert compute_correlation(mean, density, SIZE, 0.08, 0.12) >= 0.9


@pytest.mark.slow
def test_mean_correlates_with_n_body_density(api, data):
    api.upload("haloes", data / "nbody" / "box_haloes.csv")
    api.upload("pk", data / "nbody" / "linear_pk_z0.txt")
    cosmology = {"omega_m": 0.307, "omega_b": 0.04825, "h": 0.6777, "n_s": 0.9611, "sigma8": 0.8288}
    status = run_chain(
        api,
        box={"size": 400, "mesh": 64},
        tracers={"position": ["x", "y", "z"], "redshift": 0.4067, "bias": 1.41},
        cosmology={**cosmology, "power_spectrum": "pk"},
    )
    assert status["converged"]
    assert (
        np.std(get_array(api, "c/samples/0/initial") - get_array(api, "c/samples/19/initial")) > 1
    )
    truth = np.load(data / "nbody" / "true_final.npy")
    assert (
        compute_correlation(get_array(api, "c/fields/final"), truth, [400] * 3, 0.09, 0.11) >= 0.9
    )
