"""Tests that the synthetic universe has its documented statistics."""

import io

import numpy as np
import pytest

from support.derive import get_error_detail, read_catalogue

SMALL_REQUEST = {"haloes": 2000, "box": {"mesh": 16}}


def read_column(api, name, column_name):
    response = api.get(
        f"/v1/catalogues/{name}/rows", params={"columns": column_name, "format": "npy"}
    )
    return np.load(io.BytesIO(response.content))[column_name]


def compute_cross_slope(field, reference, size, k_max, weight=lambda mu: 1):
    """Returns the regression slope of `field` on `reference` for modes below `k_max`."""
    axis = 2 * np.pi * np.fft.fftfreq(len(field), size / len(field))
    kx, ky, kz = np.meshgrid(axis, axis, axis, indexing="ij")
    k = np.sqrt(kx**2 + ky**2 + kz**2)
    is_selected = (k > 0) & (k < k_max)
    field_modes = np.fft.fftn(field)[is_selected]
    reference_modes = np.fft.fftn(reference)[is_selected] * weight(kz[is_selected] / k[is_selected])
    return np.sum(field_modes * reference_modes.conj()).real / np.sum(np.abs(reference_modes) ** 2)


@pytest.mark.parametrize(("bias", "redshift", "growth"), [(1.5, 0, 1), (2.2, 1, 0.608)])
def test_halo_bias_growth_and_kaiser_factor_match_request(api, bias, redshift, growth):
    size, mesh = 1000, 64
    box = {"size": size, "mesh": mesh}
    api.run(
        "simulate", catalogue="u", haloes=200000, box=box, bias=bias, redshift=redshift, trees=False
    )
    initial, final = (
        read_column(api, "u_field", c).reshape([mesh] * 3) for c in ("initial", "final")
    )

    def compute_contrast(*axes):
        points = [read_column(api, "u", axis) for axis in axes]
        assert np.min(points) >= 0
        assert np.max(points) < size
        counts = np.histogramdd(points, bins=mesh, range=[(0, size)] * 3)[0]
        return counts / counts.mean() - 1

    def compute_slope(field, reference, **options):
        return compute_cross_slope(field, reference, size, 0.04, **options)

    assert compute_slope(final, initial) == pytest.approx(growth, rel=0.05)
    assert compute_slope(compute_contrast("x", "y", "z"), final) == pytest.approx(bias, rel=0.04)
    rate = (0.3111 / (0.3111 + 0.6889 / (1 + redshift) ** 3)) ** 0.55
    kaiser = compute_slope(
        compute_contrast("x", "y", "z_rsd"), final, weight=lambda mu: bias + rate * mu**2
    )
    assert kaiser == pytest.approx(1, rel=0.04)


def test_galaxies_have_point_masses_and_correlated_scatter(api):
    api.run("simulate", catalogue="u", trees=False, field=False)
    haloes = read_catalogue(api, "u")
    assert 0.02 < (haloes.BlackHoleMass == 0).mean() < 0.3
    assert (haloes.BlackHoleMass == 1.48e5).mean() > 0.1
    assert ((haloes.StellarMass == 0) == (haloes.VelDisp == 0)).all()
    assert (haloes.StellarMass == 0).any()
    critical_density = 277.5 * 0.6766**2  # Msun / kpc^3
    enclosed = 200 * critical_density * 4 / 3 * np.pi * haloes.R200**3
    np.testing.assert_allclose(haloes.M200, enclosed, rtol=1e-3)
    logs = np.log10(haloes[haloes.M200 > 1e11][["M200", "StellarMass", "VelDisp"]])
    stars, dispersion = (
        logs[c] - np.polynomial.Polynomial.fit(logs.M200, logs[c], 5)(logs.M200)
        for c in ("StellarMass", "VelDisp")
    )
    assert 0.12 < stars.std() < 0.3
    assert 0.55 < np.corrcoef(stars, dispersion)[0, 1] < 0.85


def test_trees_have_depth_first_ids_and_roots_match_haloes(api):
    api.run("simulate", catalogue="u", **SMALL_REQUEST)
    trees, haloes = read_catalogue(api, "u_trees").set_index("GalaxyID"), read_catalogue(api, "u")
    shared_columns = ["M200", "NumOfSubhalos", "StellarMass", "Vmax"]
    assert trees[trees.SnapNum == 28][shared_columns].equals(
        haloes.set_index("GalaxyID")[shared_columns]
    )
    assert set(trees.SnapNum) == {*range(12, 17), *range(23, 29)}
    last_progenitors, top_leaves = dict(zip(trees.index, trees.index, strict=True)), {}
    for galaxy, descendant in trees.DescendantID[::-1].items():
        last_progenitors[descendant] = max(last_progenitors[descendant], last_progenitors[galaxy])
        top_leaves.setdefault(galaxy, galaxy)
        if descendant == galaxy - 1 and trees.index[0] <= descendant:
            top_leaves[descendant] = top_leaves[galaxy]
    assert trees.LastProgID.to_dict() == last_progenitors
    assert trees.TopLeafID.to_dict() == top_leaves
    assert (trees.LastProgID > trees.TopLeafID).any()


def test_output_is_independent_of_thread_count(start_daemon):
    def read_tables(threads, seed):
        api = start_daemon("--threads", threads).admin
        api.run("simulate", catalogue="u", seed=seed, **SMALL_REQUEST)
        return [
            api.get(f"/v1/catalogues/u{suffix}/rows?format=npy").content
            for suffix in ("", "_trees", "_field")
        ]

    expected = read_tables(1, 7)
    assert read_tables(3, 7) == expected
    assert all(a != b for a, b in zip(read_tables(1, 8), expected, strict=True))


def test_synthetic_label_propagates_to_derived_catalogues(api):
    api.run("simulate", catalogue="u", **SMALL_REQUEST)
    api.run("sql", catalogue="cut", query="SELECT M200 FROM u")
    api.run("history", catalogue="past", trees="u_trees", columns=["M200"], snapshots=[27])
    for name in ("u", "u_trees", "u_field", "cut", "past"):
        assert "Synthetic" in api.get(f"/v1/catalogues/{name}").json()["notes"]["synthetic"]


def test_invalid_request_is_rejected_on_submission(api):
    api.upload("u_trees", "a\n1\n")
    assert "u_trees" in get_error_detail(api, "simulate", 409, catalogue="u")
    assert "haloes" in get_error_detail(api, "simulate", catalogue="v", halos=5)
    assert "snapshots" in get_error_detail(api, "simulate", catalogue="v", snapshots=[29])
    assert "memory" in get_error_detail(api, "simulate", 413, catalogue="v", box={"mesh": 4096})
