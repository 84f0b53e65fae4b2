"""Tests of BIRTH's request and routes, on the synthetic universe and on surveys drawn from it."""

import camb
import healpy
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import SkyCoord
from astropy.cosmology import FlatLambdaCDM
from scipy.ndimage import map_coordinates

from support.birth import COSMOLOGY, fetch_field, fetch_table, run_birth, wrap_offsets

SIZE, MESH, SPEED_OF_LIGHT = 240, 32, 299792.458
BOX = {"size": SIZE, "mesh": MESH}
TRACERS = {"position": ["x", "y", "z_rsd"], "line_of_sight": "z"}
SMALL_REQUEST = {"catalogue": "u", "box": BOX, "tracers": TRACERS, "samples": 20, "keep": 4}


def simulate_haloes(api):
    api.run("simulate", catalogue="u", haloes=12000, box=BOX, bias=1.5, trees=False, seed=3)
    return fetch_table(api, "catalogues/u/rows")


@pytest.fixture(scope="module")
def completed_chain(daemon):
    """Returns a client that owns universe u and its completed chain c, and the haloes of u."""
    api = daemon.create_user()
    haloes = simulate_haloes(api)
    run_birth(api, **SMALL_REQUEST)
    return api, haloes


def observe_haloes(haloes, centre=SIZE / 2, max_distance=110):
    """Returns the sky coordinates of `haloes` for an observer at rest at `centre`."""
    offsets = haloes[["x", "y", "z"]].to_numpy() - centre
    distance = np.linalg.norm(offsets, axis=1)
    apparent = distance + (haloes[["vx", "vy", "vz"]].to_numpy() * offsets).sum(1) / distance / 100
    grid = np.linspace(0, 0.12, 240)
    redshift = np.interp(apparent, FlatLambdaCDM(100, 0.3111).comoving_distance(grid).value, grid)
    ra, dec = healpy.vec2ang(offsets, lonlat=True)
    return pd.DataFrame(
        {"ra": ra, "dec": dec, "z": redshift, "apparent": apparent, "real": distance}
    )[(apparent > 8) & (apparent < max_distance)]


def test_power_matches_numpy_and_correlates_with_truth(completed_chain):
    api, _ = completed_chain
    power = fetch_table(api, "chains/c/power", truth="u_field")
    truth = np.fft.fftn(
        fetch_table(api, "catalogues/u_field/rows").initial.to_numpy().reshape((MESH,) * 3)
    )
    mean = np.fft.fftn(fetch_field(api, "c/fields/initial"))
    wavenumbers = np.linalg.norm(np.meshgrid(*[np.fft.fftfreq(MESH, 1 / MESH)] * 3), axis=0)
    in_bin = np.round(wavenumbers) == 4
    powers = [
        (a * b.conj()).real[in_bin].mean() for a, b in [(mean, mean), (truth, truth), (mean, truth)]
    ]
    assert power.mean_power[3] == pytest.approx(powers[0] * SIZE**3 / MESH**6, rel=1e-4)
    assert power.slope[3] == pytest.approx(powers[2] / powers[0], rel=1e-4)
    assert power.mean_correlation[3] == pytest.approx(
        powers[2] / np.sqrt(powers[0] * powers[1]), rel=1e-4
    )
    assert power.mean_correlation[1:5].min() > 0.85
    assert "12000 rows" in api.get("/v1/chains/c/power?truth=u&column=x", expect=400).text


def test_white_noise_is_whitened_initial_field(completed_chain):
    api, _ = completed_chain
    white, initial = (
        fetch_field(api, "c/samples/2/white_noise"),
        fetch_field(api, "c/samples/2/initial"),
    )
    assert white.std() == pytest.approx(1, abs=0.02)
    kernel = np.fft.rfftn(initial)[1, 0, 0] / np.fft.rfftn(white)[1, 0, 0]
    lowest_bin_power = fetch_table(api, "chains/c/power").linear_power[0]
    assert abs(kernel.imag) < 1e-3
    assert kernel.real**2 * (SIZE / MESH) ** 3 == pytest.approx(lowest_bin_power, rel=0.2)


def test_real_space_positions_are_closer_to_truth(completed_chain):
    api, haloes = completed_chain
    tracers = fetch_table(api, "chains/c/tracers")
    assert np.allclose(tracers.real_x, haloes.x, atol=1e-3)
    assert (
        wrap_offsets(tracers.real_z - haloes.z, SIZE).std()
        < 0.8 * wrap_offsets(haloes.z_rsd - haloes.z, SIZE).std()
    )
    assert np.corrcoef(tracers.real_y - tracers.lagrangian_y, haloes.vy)[0, 1] > 0.6
    slab = fetch_table(api, "chains/c/tracers", axis="y", min=30, max=60, limit=100, sample=1)
    assert len(slab) == 100 and slab.y.between(30, 60).all() and "real_z_sd" not in slab
    assert np.allclose(slab.x, haloes.x[slab.row])


def test_values_interpolate_the_fields(completed_chain):
    api, _ = completed_chain
    positions = pd.DataFrame(
        {"a": [3.0, 239.0, -5.0, None], "b": [50.0, 1.0, 7.0, 1.0], "c": 100.0}
    )
    values = fetch_table(api, "chains/c/values", positions, position="a,b,c", fields="final")
    for stat in ("mean", "sd"):
        field = fetch_field(api, "c/fields/final", stat=stat)
        expected = map_coordinates(
            field, positions[:3].T * MESH / SIZE - 0.5, order=1, mode="grid-wrap"
        )
        assert np.allclose(values[f"final.{stat}"][:3], expected, atol=1e-5)
    assert values.iloc[3][["final.mean", "final.sd"]].isna().all()
    assert (
        "observer"
        in api.post("/v1/chains/c/values?sky=a,b,c", data="a,b,c\n1,2,0.1", expect=400).text
    )


def test_environment_columns_train_a_model(completed_chain):
    api, haloes = completed_chain
    api.run("environment", chain="c", catalogue="u", output="environments", smoothing=5)
    environments = fetch_table(api, "catalogues/environments/rows")
    assert (environments.GalaxyID == haloes.GalaxyID).all() and (environments.density_sd > 0).all()
    final = fetch_table(api, "catalogues/u_field/rows").final.to_numpy().reshape((MESH,) * 3)
    cells = haloes[["x", "y", "z"]].T * MESH / SIZE - 0.5
    assert (
        np.corrcoef(
            environments.density_mean, map_coordinates(final, cells, order=1, mode="grid-wrap")
        )[0, 1]
        > 0.7
    )
    by_class = environments.groupby("web_class").density_mean.mean()
    assert by_class[["void", "sheet", "filament", "knot"]].is_monotonic_increasing
    assert 0.4 < environments.web_probability.mean() < 1

    api.run("train", catalogue="environments", model="m", columns=["density_mean", "web_class"])
    query = {"given": {"web_class": "knot"}, "targets": ["density_mean"]}
    posterior = api.post("/v1/models/m/query", json=query).json()["targets"]["density_mean"]
    assert posterior["mean"] == pytest.approx(by_class["knot"], rel=0.1)
    repeated_request = {
        "kind": "environment",
        "chain": "c",
        "catalogue": "environments",
        "output": "twice",
    }
    assert "already has" in api.post("/v1/jobs", json=repeated_request, expect=400).text


def test_two_samples_have_separate_biases_and_improve_correlation(completed_chain):
    api, haloes = completed_chain
    random = np.random.default_rng(1)
    unclustered = pd.DataFrame(random.uniform(0, SIZE, (3000, 3)), columns=TRACERS["position"])
    api.upload("half", haloes[:6000].to_csv(index=False))
    api.upload(
        "diluted", pd.concat([haloes[6000:][TRACERS["position"]], unclustered]).to_csv(index=False)
    )
    samples = [{**TRACERS, "catalogue": name} for name in ("half", "diluted")]
    both = run_birth(api, "both", **{**SMALL_REQUEST, "tracers": samples})
    run_birth(api, "one", **{**SMALL_REQUEST, "tracers": samples[:1]})
    assert both["fitted"]["bias_1"] / both["fitted"]["bias"] == pytest.approx(2 / 3, abs=0.12)
    one, two = (
        fetch_table(api, f"chains/{name}/power", truth="u_field") for name in ("one", "both")
    )
    assert (two.mean_correlation - one.mean_correlation)[2:8].mean() > 0.01
    assert np.allclose(
        fetch_table(api, "chains/both/tracers", population=1).real_x[-3000:],
        unclustered.x,
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("rest_frame", "speed", "apex_angles"),
    [("heliocentric", 369.82, (264.021, 48.253)), ("local_group", 620, (271.9, 29.6))],
)
def test_positions_are_independent_of_coordinates_and_frame(
    completed_chain, rest_frame, speed, apex_angles
):
    api, haloes = completed_chain
    observed = observe_haloes(haloes)
    galactic = SkyCoord(observed.ra, observed.dec, unit="deg").galactic
    apex = np.cos(galactic.separation(SkyCoord(*apex_angles, unit="deg", frame="galactic")).rad)
    cz = SPEED_OF_LIGHT * ((1 + observed.z) * (1 - speed * apex / SPEED_OF_LIGHT) - 1)
    table = observed.assign(l=galactic.l.deg, b=galactic.b.deg, cz=cz)
    api.upload("observed", table.to_csv(index=False), replace="true")
    equatorial_format = {"sky": ["ra", "dec", "z"]}
    galactic_format = {
        "sky": ["l", "b", "cz"],
        "coordinates": "galactic",
        "frame": rest_frame,
        "redshift_unit": "km/s",
    }
    for name, tracers in [("equatorial", equatorial_format), ("galactic", galactic_format)]:
        status = run_birth(
            api,
            name,
            catalogue="observed",
            tracers=tracers,
            box={"mesh": 24},
            samples=4,
            replace=True,
        )
        offsets = (
            fetch_table(api, f"chains/{name}/tracers")[["x", "y", "z"]] - status["box"]["observer"]
        )
        expected = (
            healpy.ang2vec(observed.ra.to_numpy(), observed.dec.to_numpy(), lonlat=True)
            * observed[["apparent"]].to_numpy()
        )
        assert np.allclose(offsets, expected, atol=2e-3)
        assert (status["box"]["size"] - np.ptp(expected, axis=0) >= 60).all()
        assert status["tracers"][0]["sky_fraction"] > 0.99


def test_survey_converges_on_coarse_mesh(completed_chain):
    api, _ = completed_chain
    random = np.random.default_rng(2)
    count = 30000
    wedge = {
        "ra": random.uniform(120, 240, count),
        "dec": np.degrees(np.arcsin(random.uniform(0, 0.9, count))),
        "z": 0.1 * np.cbrt(random.uniform(size=count)),
    }
    api.upload("wedge", pd.DataFrame(wedge).to_csv(index=False))
    tracers = {"sky": ["ra", "dec", "z"], "bias": 1.5}
    run_birth(api, "coarse", catalogue="wedge", tracers=tracers, box={"mesh": 16}, samples=20)
    mean, sd = (fetch_field(api, "coarse/fields/initial", stat=stat) for stat in ("mean", "sd"))
    assert np.abs(mean).max() < 4 * sd.max()  # unclustered input: no edge artefacts


@pytest.fixture(scope="module")
def large_universe(daemon):
    """Returns a client that owns a 600 Mpc/h universe, its observed haloes and its true field."""
    api = daemon.create_user()
    box = {"size": 600, "mesh": 64}
    api.run("simulate", catalogue="u", haloes=150000, box=box, bias=1.5, trees=False, seed=5)
    haloes = fetch_table(api, "catalogues/u/rows", columns="x,y,z,vx,vy,vz")
    truth = (
        fetch_table(api, "catalogues/u_field/rows", columns="initial").to_numpy().reshape((64,) * 3)
    )
    return api, observe_haloes(haloes, 300, 280), truth


def run_sky_chain(api, rows, mesh, samples=10, **tracers):
    api.upload("observed", rows[["ra", "dec", "z"]].to_csv(index=False), replace="true")
    tracers = {"sky": ["ra", "dec", "z"], "redshift": 0, **tracers}
    box = {"size": 600, "mesh": mesh, "observer": [300] * 3}
    request = {"tracers": tracers, "box": box, "samples": samples, "keep": 0, "replace": True}
    return run_birth(api, "sky", catalogue="observed", **request)["fitted"]


def downsample_field(field, mesh):
    """Truncates `field` to the modes of a coarser `mesh`, and samples it at those cell centres."""
    wavenumbers = np.fft.fftfreq(mesh, 1 / mesh).astype(int)
    selected = np.ix_(wavenumbers, wavenumbers, np.arange(mesh // 2 + 1))
    phase = np.exp(1j * np.pi * sum(selected) * (1 / mesh - 1 / len(field)))
    return np.fft.irfftn(np.fft.rfftn(field)[selected] * phase) * (mesh / len(field)) ** 3


def get_offsets_from_centre(mesh):
    return (np.indices((mesh,) * 3) + 0.5) * 600 / mesh - 300


def test_posterior_sd_is_calibrated_on_coarse_mesh(large_universe):
    api, observed, truth = large_universe
    run_sky_chain(api, observed[observed.dec > 0], 20, samples=20)
    offsets = get_offsets_from_centre(20)
    is_observed = (np.linalg.norm(offsets, axis=0) < 280) & (offsets[2] > 0)
    mean, sd = (fetch_field(api, "sky/fields/initial", stat=stat) for stat in ("mean", "sd"))
    assert ((downsample_field(truth, 20) - mean) / sd)[is_observed].std() == pytest.approx(
        1, abs=0.15
    )


def test_bias_slope_is_recovered(large_universe):
    """Randomising the angles of a fraction of the haloes lowers their bias by that fraction."""
    api, observed, _ = large_universe
    random = np.random.default_rng(6)
    scattered = random.random(len(observed)) < 0.6 * (1 - observed.apparent / 280)
    mixed = observed.copy()
    mixed.loc[scattered, ["ra", "dec"]] = random.permutation(observed[scattered][["ra", "dec"]])
    constant, increasing = (
        run_sky_chain(api, rows, 40, 1, bias_slope="estimate") for rows in (observed, mixed)
    )
    assert constant["bias_slope"] == pytest.approx(0, abs=0.15)
    assert increasing["bias_slope"] - constant["bias_slope"] == pytest.approx(
        1.5 * 0.6 / 2.8, abs=0.12
    )


def test_selection_applies_at_real_space_distance(large_universe):
    """A selection evaluated at the redshift-space distance causes Kaiser's rocket effect.

    The reference is the same tracers at their real-space distances. Only the velocity that the
    tracers constrain can be corrected for. Without any correction the slope is 0.34.
    """
    api, observed, truth = large_universe
    steps = np.linspace(0, 0.12, 400)
    distances = FlatLambdaCDM(100, 0.3111).comoving_distance(steps).value

    def compute_selection(distance):
        return np.exp(-1.2 * (1 + np.sin(distance / 25)))

    api.upload(
        "selection",
        pd.DataFrame({"z": steps, "n": compute_selection(distances)}).to_csv(index=False),
    )
    selected = observed[
        np.random.default_rng(7).random(len(observed)) < compute_selection(observed.real)
    ]
    real_space_rows = selected[selected.real < 270].assign(
        z=lambda rows: np.interp(rows.real, distances, steps)
    )
    means = []
    for rows, line_of_sight in [(selected, "radial"), (real_space_rows, "none")]:
        run_sky_chain(
            api, rows, 40, 3, selection="selection", bias=1.5, line_of_sight=line_of_sight
        )
        means.append(fetch_field(api, "sky/fields/initial"))

    offsets = get_offsets_from_centre(40)
    distance = np.linalg.norm(offsets, axis=0)
    wavenumbers = np.array(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(40, 15)] * 3, indexing="ij"))
    modes = (
        1j
        * wavenumbers
        * np.fft.fftn(downsample_field(truth, 40))
        / np.maximum((wavenumbers**2).sum(0), 1e-9)
    )
    outflow = 0.52 * (np.fft.ifftn(modes, axes=(1, 2, 3)).real * offsets).sum(0) / distance
    rocket, inner = outflow * 1.2 / 25 * np.cos(distance / 25), distance < 250
    slope = np.polyfit(rocket[inner], (means[0] - means[1])[inner], 1)[0]
    assert abs(slope) < 0.2


def run_weighted_chain(api, model, table, **request):
    api.upload("weighted", table.to_csv(index=False), replace="true")
    tracers = {"position": ["x", "y", "z"], "bias": 1.5, "weight": "w"}
    request |= {"catalogue": "weighted", "box": {"size": SIZE, "mesh": 16}, "tracers": tracers}
    status = run_birth(api, "w", **request, model=model, samples=40, replace=True)
    return (
        status,
        fetch_field(api, "w/fields/initial"),
        fetch_field(api, "w/fields/initial", stat="sd"),
    )


@pytest.mark.parametrize("model", ["birth", "lognormal"])
def test_weights_correct_incompleteness_at_any_scale(completed_chain, model):
    api, haloes = completed_chain
    complete = haloes[["x", "y", "z"]].assign(w=1.0)
    is_undersampled = complete.x < SIZE / 2
    observed = complete.assign(w=1.0 + is_undersampled)[
        ~is_undersampled | (complete.index % 2 == 0)
    ]
    _, truth, _ = run_weighted_chain(api, model, complete)
    _, unweighted, _ = run_weighted_chain(api, model, observed.assign(w=1.0))
    _, mean, sd = run_weighted_chain(api, model, observed)
    deficit = (truth - unweighted)[:8].mean()
    assert deficit == pytest.approx(np.log(2) / 2 / 1.5, rel=0.3)
    assert abs((truth - mean)[:8].mean()) < deficit / 5
    _, scaled_mean, scaled_sd = run_weighted_chain(api, model, observed.assign(w=observed.w / 1024))
    assert np.array_equal(scaled_mean, mean) and np.array_equal(scaled_sd, sd)


def test_mean_density_is_weighted(completed_chain):
    api, haloes = completed_chain
    table, density = haloes[["x", "y", "z"]].assign(w=4.0), 4 * len(haloes) / SIZE**3
    status, mean, _ = run_weighted_chain(api, "lognormal", table)
    assert status["fitted"]["mean_density"] == pytest.approx(density)
    _, given, _ = run_weighted_chain(api, "lognormal", table, likelihood={"mean_density": density})
    assert np.corrcoef(given.ravel(), mean.ravel())[0, 1] > 0.95
    assert given.std() == pytest.approx(mean.std(), rel=0.02)
    scaled_weight, unit_weight = (
        run_weighted_chain(api, "lognormal", rows, likelihood={"mean_density": "sample"})[0][
            "parameters"
        ]
        for rows in (table, table.assign(w=1.0))
    )
    assert scaled_weight["mean_density"]["mean"] == pytest.approx(
        4 * unit_weight["mean_density"]["mean"]
    )


def test_partial_nested_mask_matches_healpy(completed_chain, tmp_path):
    api, haloes = completed_chain
    observed = observe_haloes(haloes)
    mask = np.where(np.arange(768) % 5, 0.8, healpy.UNSEEN)
    healpy.write_map(tmp_path / "mask.fits", mask, nest=True, coord="G", partial=True, dtype=float)
    api.upload("mask", tmp_path / "mask.fits")
    api.upload("all", observed.to_csv(index=False))
    tracers = {"sky": ["ra", "dec", "z"], "mask": "mask"}
    status = run_birth(api, "masked", catalogue="all", tracers=tracers, box={"mesh": 16}, samples=2)
    galactic = SkyCoord(observed.ra, observed.dec, unit="deg").galactic
    is_masked = healpy.ang2pix(8, galactic.l.deg, galactic.b.deg, nest=True, lonlat=True) % 5 == 0
    assert status["tracers"][0]["left_out"] == {"outside_mask": is_masked.sum()}
    assert (
        fetch_table(api, "chains/masked/tracers").row.tolist()
        == np.flatnonzero(~is_masked).tolist()
    )


@pytest.mark.slow
def test_hmc_samples_the_same_posterior(completed_chain):
    api, _ = completed_chain
    request = {**SMALL_REQUEST, "box": {"size": SIZE, "mesh": 16}, "samples": 150}
    run_birth(api, "direct", **request)
    status = run_birth(api, "hmc", **request, sampler={"i": 3}, target_ess=60)
    assert status["converged"] and 0.5 < status["acceptance"] < 1
    sds = [fetch_field(api, f"{name}/fields/initial", stat="sd") for name in ("direct", "hmc")]
    difference = fetch_field(api, "direct/fields/initial") - fetch_field(api, "hmc/fields/initial")
    assert (difference / sds[0]).std() < 0.15 and sds[1].mean() == pytest.approx(
        sds[0].mean(), rel=0.02
    )


@pytest.mark.parametrize("sampler", [None, {"integrator": "leapfrog"}])
def test_draws_are_independent_of_threads_crash_and_catalogue_deletion(start_daemon, sampler):
    outputs = []
    for threads in (1, 3):
        daemon = start_daemon("--threads", threads, "--checkpoint-seconds", 0)
        api = daemon.admin
        api.upload("observed", observe_haloes(simulate_haloes(api)).to_csv(index=False))
        request = {
            "catalogue": "observed",
            "tracers": {"sky": ["ra", "dec", "z"]},
            "box": {"mesh": 16},
        }
        run_birth(api, **request, sampler=sampler, samples=6 if threads == 3 else 12, replicas=1)
        if threads == 3:
            api.delete("/v1/catalogues/observed")
            daemon.kill()
            daemon.start()
            api.post("/v1/chains/c/extend", json={"samples": 12})
            assert api.wait("/v1/chains/c")["draws"] == 12
        paths = ["fields/initial", "fields/velocity_x", "tracers?format=csv"]
        outputs.append([api.get(f"/v1/chains/c/{path}").content for path in paths])
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("change", "expected_text", "field"),
    [
        ({"tracers": {**TRACERS, "biass": 1}}, 'did you mean "bias"', "tracers.biass"),
        ({"tracers": {"position": ["x", "y", "zz"]}}, 'unknown column "zz"', "tracers.position"),
        ({"tracers": {"position": ["x", "y"]}}, "three columns", "tracers.position"),
        ({"tracers": {"position": ["x", "y", "x"]}}, "all different", "tracers.position"),
        ({"tracers": {**TRACERS, "sky": ["x", "y", "z"]}}, "not both", "tracers.position"),
        ({"tracers": {**TRACERS, "frame": "cmb"}}, 'applies only to "sky"', "tracers.frame"),
        ({"tracers": {**TRACERS, "line_of_sight": "radial"}}, "observer", "box.observer"),
        (
            {"tracers": [TRACERS, {**TRACERS, "redshift": 1}]},
            "same for every sample",
            "tracers[1].redshift",
        ),
        (
            {"tracers": {**TRACERS, "mass": "M200"}, "model": "lognormal"},
            "not supported by the model",
            "tracers.mass",
        ),
        (
            {"tracers": {"sky": ["GLON", "GLAT", "z"]}},
            "not named like a right ascension",
            "tracers.coordinates",
        ),
        ({"box": {"mesh": 32}}, "required for a periodic box", "box.size"),
        ({"box": {"size": 100, "mesh": 33}}, "even", "box.mesh"),
        ({"cosmology": {"h": 70}}, "H0 over 100", "cosmology.h"),
        ({"cosmology": {"power_spectrum": "u"}}, 'power_spectrum "u"', "cosmology.power_spectrum"),
        (
            {"birth": {"structure_formation": "2lp"}},
            'did you mean "2lpt"',
            "birth.structure_formation",
        ),
    ],
)
def test_invalid_request_is_rejected_with_field(completed_chain, change, expected_text, field):
    api, _ = completed_chain
    response = api.post("/v1/chains", json={"name": "bad", **SMALL_REQUEST, **change}, expect=400)
    assert expected_text in response.json()["detail"]
    assert response.json()["field"] == field


def test_inconsistent_tracer_data_fails_chain_with_field(completed_chain):
    api, haloes = completed_chain
    observed = observe_haloes(haloes)
    plane = abs(SkyCoord(observed.ra, observed.dec, unit="deg").galactic.b.deg) < 8
    mask = abs(healpy.pix2ang(16, np.arange(3072), lonlat=True)[1]) > 8
    api.upload("galactic", pd.DataFrame({"observed": 1.0 * mask}).to_csv(index=False))
    sky = {"sky": ["ra", "dec", "z"]}
    for rows, tracers, size, expected_text, field in [
        (observed.assign(ra=observed.ra / 15), sky, None, "looks like hours", "tracers.angle_unit"),
        (
            observed.assign(ra=np.radians(observed.ra), dec=np.radians(observed.dec)),
            sky,
            None,
            "like radians",
            "tracers.angle_unit",
        ),
        (
            observed[~plane],
            {**sky, "mask": "galactic"},
            None,
            "in galactic coordinates and ring",
            "tracers.mask",
        ),
        (observed, sky, 100, "outside the box", "box.size"),
        (
            haloes[TRACERS["position"]],
            TRACERS,
            SIZE / 2,
            "inconsistent with a periodic box",
            "box.size",
        ),
        (
            haloes[TRACERS["position"]],
            TRACERS,
            SIZE / 3,
            "inconsistent with a periodic box",
            "box.size",
        ),
    ]:
        api.upload("invalid", rows.to_csv(index=False), replace="true")
        request = {"catalogue": "invalid", "tracers": tracers, "box": {"size": size, "mesh": 16}}
        api.post("/v1/chains", json={"name": "invalid", "replace": True, **request})
        chain = api.wait("/v1/chains/invalid", "ERROR")
        assert expected_text in chain["error"] and chain["error_field"] == field


def test_periodic_images_of_clustered_tracers_are_wrapped(completed_chain):
    api, haloes = completed_chain
    images = haloes[TRACERS["position"]] + SIZE * np.random.default_rng(8).integers(
        0, 2, (12000, 3)
    )
    api.upload("images", images.to_csv(index=False))
    run_birth(api, "images", **{**SMALL_REQUEST, "catalogue": "images", "samples": 1})
    assert np.allclose(fetch_table(api, "chains/images/tracers").x, haloes.x, atol=1e-3)


def test_coincident_tracers_fail_to_converge(completed_chain):
    api, _ = completed_chain
    api.upload("coincident", "x,y,z_rsd\n" + "5,5,5\n" * 900)
    request = {
        **SMALL_REQUEST,
        "name": "coincident",
        "catalogue": "coincident",
        "box": {"size": 200, "mesh": 16},
    }
    api.post("/v1/chains", json=request)
    assert "did not converge" in api.wait("/v1/chains/coincident", "ERROR")["error"]


def get_linear_power(api, **cosmology):
    request = {
        **SMALL_REQUEST,
        "samples": 1,
        "replace": True,
        "cosmology": {**COSMOLOGY, **cosmology},
    }
    run_birth(api, "prior", **request)
    return fetch_table(api, "chains/prior/power").linear_power


@pytest.mark.slow
def test_built_in_spectrum_matches_camb_in_other_cosmology(completed_chain):
    api, _ = completed_chain
    other = {"omega_m": 0.25, "omega_b": 0.045, "h": 0.73, "n_s": 1.0}
    parameters = camb.set_params(H0=73, ombh2=0.045 * 0.73**2, omch2=0.205 * 0.73**2, ns=1.0, mnu=0)
    parameters.set_matter_power(redshifts=[2], kmax=2)
    k, _, power = camb.get_results(parameters).get_matter_power_spectrum(1e-3, 2, 200)
    api.upload("camb", pd.DataFrame({"k": k, "P": power[0]}).to_csv(index=False))
    ratio = get_linear_power(api, **other) / get_linear_power(api, **other, power_spectrum="camb")
    assert ratio.between(0.96, 1.04).all() and ratio.std() > 1e-3


def test_real_spectra_are_accepted_or_rejected(completed_chain, data):
    api, _ = completed_chain
    built_in = get_linear_power(api)
    for name in ("PLANCK_CAMB.dat", "CLASS_power"):
        api.upload("pk", data / "spectra" / name, replace="true")
        assert (get_linear_power(api, power_spectrum="pk") / built_in).between(0.94, 1.06).all()
    api.upload("pk", data / "spectra" / "CosmicEmu_spectrum_Planck18.dat", replace="true")
    request = {"name": "bad", **SMALL_REQUEST, "cosmology": {"power_spectrum": "pk"}}
    detail = api.post("/v1/chains", json=request, expect=400).json()["detail"]
    assert "non-linear" in detail


def test_draws_have_priority_over_stored_posterior_under_quota(daemon):
    def run_chain(user):
        box = {"size": 150, "mesh": 16}
        user.run("simulate", catalogue="u", haloes=2000, box=box, trees=False, field=False)
        request = {"name": "c", "catalogue": "u", "box": box, "samples": 2, "keep": 1}
        user.post("/v1/chains", json={**request, "tracers": {"position": ["x", "y", "z"]}})
        user.wait("/v1/chains/c")
        lists = [user.get(f"/v1/{kind}").json()["results"] for kind in ("catalogues", "chains")]
        return sum(result["bytes"] for [result] in lists), user.get("/v1/chains/c/trace").json()

    byte_count, expected_trace = run_chain(daemon.create_user())
    _, trace = run_chain(daemon.create_user(storage_quota=byte_count - 4 * 16**3))
    assert trace == expected_trace
