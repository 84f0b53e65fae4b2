"""The clustering job, against sums over all pairs, sums over all points, and closed forms."""

import io

import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.special import eval_legendre

SIZE = 100
XYZ = ["x", "y", "z"]
BOX = {"position": XYZ, "size": SIZE}
EDGES = [0, 0.5, 2, 5, 11, 23, 50]


def upload_points(api, name, positions, columns=XYZ, **extra_columns):
    table = pd.DataFrame(positions, columns=columns).assign(**extra_columns)
    body = io.BytesIO()
    np.save(body, table.to_records(index=False))
    api.upload(name, body.getvalue(), replace="true")


def measure(api, catalogue="points", **request):
    api.run("clustering", catalogue=catalogue, output="result", replace=True, **request)
    return pd.read_csv(io.StringIO(api.get("/v1/catalogues/result/rows?format=csv").text))


def draw_clusters(seed, parent_count=100, mean_members=5, sd=2.0, size=SIZE):
    """A Thomas process, whose correlation is a Gaussian of variance 2 sd^2."""
    random = np.random.default_rng(seed)
    parents = random.uniform(0, size, (random.poisson(parent_count), 3))
    centres = np.repeat(parents, random.poisson(mean_members, len(parents)), axis=0)
    return (centres + random.normal(0, sd, centres.shape)) % size


def sum_pairs(first, second, bins, weights=(None, None), size=None, axis=2, is_projected=False):
    """Returns the weight of all pairs in `bins` of (s, mu) or (rp, pi), over their total weight."""
    separation = second[None] - first[:, None]
    if size:
        separation -= size * np.round(separation / size)
        direction = np.eye(3)[axis]
    else:
        direction = second[None] + first[:, None]
        direction /= np.linalg.norm(direction, axis=-1, keepdims=True)
    s_squared = (separation**2).sum(axis=-1)
    pi = abs((separation * direction).sum(axis=-1))
    first_weights, second_weights = (
        np.ones(len(points)) if w is None else w
        for points, w in zip((first, second), weights, strict=True)
    )
    is_pair = ~np.eye(len(first), dtype=bool) if first is second else np.ones_like(pi, bool)
    products = np.outer(first_weights, second_weights)[is_pair]
    s_squared, pi = s_squared[is_pair], pi[is_pair]
    values = (
        (np.sqrt(np.maximum(s_squared - pi**2, 0)), pi)
        if is_projected
        else (np.sqrt(s_squared), pi / np.sqrt(np.maximum(s_squared, 1e-300)))
    )
    inside = values[0] < bins[0][-1]
    if is_projected:
        inside &= pi < bins[1][-1]
    values = [value[inside] for value in values]
    return np.histogram2d(*values, bins, weights=products[inside])[0] / products.sum()


@pytest.mark.parametrize("axis", range(3))
def test_box_statistics_equal_sums_over_all_pairs(api, axis):
    points = draw_clusters(axis)
    upload_points(api, "points", points - [0, SIZE / 2, 0])
    request = BOX | {"edges": EDGES, "line_of_sight": XYZ[axis]}
    pair_count = len(points) * (len(points) - 1) / 2
    shells = 4 * np.pi / 3 * np.diff(np.power(EDGES, 3)) / SIZE**3
    mu = np.linspace(0, 1, 8)
    dd = sum_pairs(points, points, [EDGES, mu], size=SIZE, axis=axis)

    xi = measure(api, **request)
    assert list(xi.low) == EDGES[:-1] and list(xi.high) == EDGES[1:]
    assert list(xi.pairs) == list(np.round(dd.sum(axis=1) * pair_count))
    assert np.allclose(xi.value, dd.sum(axis=1) / shells - 1, rtol=1e-9)

    expected = dd / (shells[:, None] / 7) - 1
    assert np.allclose(
        measure(api, statistic="xi_s_mu", mu_bins=7, **request).value, expected.T.flat
    )
    multipoles = measure(api, statistic="xi_multipoles", mu_bins=7, **request)
    fine_mu = (np.arange(7000) + 0.5) / 7000
    for ell in (0, 2, 4):
        coefficients = (2 * ell + 1) * eval_legendre(ell, fine_mu).reshape(7, -1).mean(axis=1) / 7
        assert np.allclose(
            multipoles[multipoles.ell == ell].value, expected @ coefficients, 1e-4, 1e-5
        )

    dd = sum_pairs(points, points, [EDGES, [0, 20]], size=SIZE, axis=axis, is_projected=True)[:, 0]
    annuli = 40 * np.pi * np.diff(np.square(EDGES)) / SIZE**3
    assert np.allclose(
        measure(api, statistic="wp", pi_max=20, **request).value, 40 * (dd / annuli - 1)
    )


def test_lattice_pairs_on_edges_and_duplicates_are_counted_once(api):
    lattice = np.indices((8, 8, 8)).reshape(3, -1).T * 12.5
    points = np.concatenate([lattice, lattice[:40]])
    upload_points(api, "points", points)
    edges = [0, 12.5, 25, 37.5, 50]
    dd = sum_pairs(points, points, [edges, [0, 0.5, 1]], size=SIZE)
    counts = measure(api, statistic="xi_s_mu", mu_bins=2, edges=edges, **BOX).pairs
    assert list(counts) == list(np.round(dd.T * len(points) * (len(points) - 1) / 2).flat)


def test_weighted_cross_correlation_of_filtered_rows(api):
    points = draw_clusters(4)
    random = np.random.default_rng(4)
    weights, kind = random.integers(1, 9, len(points)) / 4, random.integers(0, 2, len(points))
    upload_points(api, "points", points, w=weights, kind=kind)
    cross = {"filter": "kind=1"}
    xi = measure(api, filter="kind=0", weight="w", cross=cross, edges=EDGES, **BOX)
    samples = points[kind == 0], points[kind == 1]
    dd = sum_pairs(*samples, [EDGES, [0, 1]], (weights[kind == 0], None), SIZE)[:, 0]
    assert np.allclose(xi.value, dd * SIZE**3 / (4 * np.pi / 3 * np.diff(np.power(EDGES, 3))) - 1)


def draw_sky(random, count):
    """Returns (ra, dec, z) in a cone, and the comoving positions."""
    ra, dec = random.uniform(-40, 40, count) % 360, random.uniform(-10, 50, count)
    redshift = random.uniform(0.001, 0.03, count)
    distance = FlatLambdaCDM(100, 0.3).comoving_distance(redshift).value
    longitude, latitude = np.radians([ra, dec])
    directions = np.cos(latitude) * [np.cos(longitude), np.sin(longitude), np.tan(latitude)]
    return np.transpose([ra, dec, redshift]), (distance * directions).T


def test_survey_statistics_equal_landy_szalay(api):
    random = np.random.default_rng(5)
    (sky, data), (random_sky, randoms) = draw_sky(random, 300), draw_sky(random, 900)
    weights = random.integers(1, 9, 300) / 4
    columns = ["ra", "dec", "z"]
    upload_points(api, "points", sky, columns, w=weights)
    upload_points(api, "randoms", random_sky, columns)
    request = {"sky": columns, "randoms": "randoms", "weight": "w", "edges": [3, 8, 20, 45]}
    request["cosmology"] = {"omega_m": 0.3}

    def estimate(los_edges, **options):
        bins = [request["edges"], los_edges]
        dd = sum_pairs(data, data, bins, (weights, weights), **options)
        dr = sum_pairs(data, randoms, bins, (weights, None), **options)
        rr = sum_pairs(randoms, randoms, bins, **options)
        return (dd - 2 * dr + rr) / rr

    xi = measure(api, statistic="xi_s_mu", mu_bins=4, **request)
    assert np.allclose(xi.value, estimate(np.linspace(0, 1, 5)).T.flat, atol=1e-4)
    assert (xi.error > 0).all()
    expected = 6 * estimate(np.linspace(0, 30, 11), is_projected=True).sum(axis=1)
    assert np.allclose(
        measure(api, statistic="wp", pi_max=30, **request).value, expected, atol=1e-2
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_clustered", [False, True])
def test_errors_match_scatter_between_realisations(api, is_clustered):
    results = {"xi": [], "power": []}
    for seed in range(40):
        uniform = np.random.default_rng(seed).uniform(0, SIZE, (6000, 3))
        upload_points(api, "points", draw_clusters(seed, 2000, 3) if is_clustered else uniform)
        results["xi"].append(measure(api, edges=[1, 3, 8, 15, 24], **BOX))
        results["power"].append(measure(api, statistic="power", edges=[0.1, 0.2, 0.3], **BOX))
    for tables in results.values():
        scatter = np.std([table.value for table in tables], axis=0, ddof=1)
        ratio = np.mean([table.error for table in tables], axis=0) / scatter
        assert np.all((ratio > 0.65) & (ratio < 1.5)), ratio


def sum_power(data, randoms, size, edges, ell):
    """Returns band means of F_0 conj(F_ell) from sums over the points, with no mesh."""
    indices = np.indices((13, 13, 13)).reshape(3, -1).T - 6
    k = 2 * np.pi / size * indices[np.any(indices, axis=1)]
    norms = np.linalg.norm(k, axis=1)
    transforms = np.zeros((2, len(k)), complex)
    for sign, points in [(1, data), (-1, randoms)][: 1 + (randoms is not None)]:
        directions = (
            [[0, 0, 1]] if randoms is None else points / np.linalg.norm(points, axis=1)[:, None]
        )
        terms = sign * np.exp(-1j * points @ k.T) / len(points)
        transforms[0] += terms.sum(axis=0)
        transforms[1] += (terms * eval_legendre(ell, directions @ k.T / norms)).sum(axis=0)
    products = (2 * ell + 1) * (transforms[0] * transforms[1].conj()).real
    return np.histogram(norms, edges, weights=products)[0] / np.histogram(norms, edges)[0]


def test_box_power_equals_direct_sum(api):
    points = draw_clusters(6, 300)
    upload_points(api, "points", points)
    edges = [0.05, 0.15, 0.25, 0.37]
    power = measure(api, statistic="power", edges=edges, **BOX)
    for ell in (0, 2, 4):
        expected = SIZE**3 * (sum_power(points, None, SIZE, edges, ell) - (ell == 0) / len(points))
        assert np.allclose(power[power.ell == ell].value, expected, atol=2e-3 * power.value[0])


def test_survey_power_equals_direct_sum(api):
    data = draw_clusters(7, 200) + [20, -30, 10]
    randoms = np.random.default_rng(7).uniform(0, SIZE, (4000, 3)) + [20, -30, 10]
    upload_points(api, "points", data)
    upload_points(api, "randoms", randoms)
    edges = [0.05, 0.15, 0.245]
    geometry = {"position": XYZ, "randoms": "randoms", "line_of_sight": "radial"}
    power = measure(api, statistic="power", edges=edges, **geometry)
    size = 1.5 * np.ptp(randoms, axis=0).max()
    expected = np.concatenate([sum_power(data, randoms, size, edges, ell) for ell in (0, 2, 4)])
    expected[:2] -= 1 / len(data) + 1 / len(randoms)
    volume = power.value[0] / expected[0]
    assert volume == pytest.approx(SIZE**3, rel=0.15)  # from only 4,000 randoms
    assert np.allclose(power.value, volume * expected, atol=0.01 * power.value[0])


def test_stated_units_are_converted(api):
    points = draw_clusters(8)
    upload_points(api, "points", points)
    header = "".join(f"# - {{name: {name}, unit: kpc/h, datatype: float64}}\n" for name in XYZ)
    rows = pd.DataFrame(1000 * points, columns=XYZ).to_csv(sep=" ", index=False)
    api.upload("kpc", f"# %ECSV 1.0\n# ---\n# datatype:\n{header}{rows}")
    request = BOX | {"edges": EDGES}
    assert list(measure(api, "kpc", **request).pairs) == list(measure(api, **request).pairs)


@pytest.mark.parametrize(
    ("change", "field", "text"),
    [
        ({"edges": [1, 51]}, "edges", "half of the box"),
        ({"edges": [-1, 0, 1]}, "edges", "not logarithms"),
        ({"edges": [2, 1]}, "edges", "must increase"),
        ({"statistic": "wp", "pi_max": 60}, "pi_max", "half of the box"),
        ({"statistic": "wp"}, "pi_max", "required"),
        ({"size": None}, "size", "randoms"),
        ({"mu_bins": 5}, "mu_bins", "does not apply"),
        ({"position": ["x", "y", "zz"]}, "position", "zz"),
    ],
)
def test_invalid_request_names_its_field(api, change, field, text):
    upload_points(api, "points", draw_clusters(9))
    request = {"kind": "clustering", "catalogue": "points", "output": "o", "edges": [1, 2], **BOX}
    problem = api.post("/v1/jobs", json=request | change, expect=400).json()
    assert problem["field"] == field and text in problem["detail"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"size": 140}, "size"),
        ({"size": 70}, "size"),
        ({"size": None, "randoms": "larger"}, "randoms"),
        ({"statistic": "power", "edges": [1, 100]}, "mesh"),
    ],
)
def test_geometry_that_contradicts_the_data_fails(api, change, field):
    upload_points(api, "points", draw_clusters(10, 400))
    upload_points(api, "larger", draw_clusters(11, 400, size=SIZE / 0.7))
    request = {"catalogue": "points", "output": "o", "edges": [1, 2], **BOX}
    assert api.run("clustering", "ERROR", **request | change)["error_field"] == field
