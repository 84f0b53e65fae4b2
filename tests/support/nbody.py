"""A small particle-mesh simulation and standard reconstruction, independent of the daemon's code.

Lengths are in Mpc/h. A velocity is dx/dD, for the linear growth factor D.
"""

import numpy as np
from scipy import fft
from scipy.integrate import quad
from scipy.ndimage import map_coordinates
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from support.birth import wrap_offsets

BOX_SIZE = 200
OMEGA_M = 0.3111  # the daemon's default


def compute_expansion_rate(a):
    return np.sqrt(OMEGA_M / a**3 + 1 - OMEGA_M)


def compute_growth_factor(a):
    def integrate_growth(end):
        integral = quad(lambda x: (x * compute_expansion_rate(x)) ** -3, 0, end)[0]
        return compute_expansion_rate(end) * integral

    return integrate_growth(a) / integrate_growth(1)


def compute_growth_speed(a):
    """Returns dD/d(ln a)."""
    return (compute_growth_factor(1.001 * a) - compute_growth_factor(0.999 * a)) / 0.002


def make_wave_vectors(cell_count):
    k = (2 * np.pi * fft.fftfreq(cell_count, BOX_SIZE / cell_count)).astype("f4")
    return np.ix_(k, k, abs(k[: cell_count // 2 + 1]))


def make_cell_centres(cell_count):
    return (np.indices((cell_count,) * 3).reshape(3, -1).T + 0.5) * BOX_SIZE / cell_count


def compute_contrast(positions, cell_count):
    """Returns the density contrast of `positions`, by cloud-in-cell assignment."""
    coordinates = positions.T * cell_count / BOX_SIZE - 0.5
    lower = np.floor(coordinates).astype(int)
    indices = np.array([lower, lower + 1]) % cell_count
    weights = np.array([1 + lower - coordinates, coordinates - lower])
    counts = np.zeros(cell_count**3)
    for i, j, k in np.ndindex(2, 2, 2):
        cells = (indices[i, 0] * cell_count + indices[j, 1]) * cell_count + indices[k, 2]
        counts += np.bincount(cells, weights[i, 0] * weights[j, 1] * weights[k, 2], counts.size)
    return (counts / counts.mean() - 1).astype("f4").reshape((cell_count,) * 3)


def compute_displacement(contrast, positions, kernel=1):
    """Returns the Zel'dovich displacement of `contrast`, filtered by `kernel`, at `positions`."""
    wave_vectors = make_wave_vectors(len(contrast))
    potential = kernel * fft.rfftn(contrast) / (sum(k**2 for k in wave_vectors) + 1e-12)
    coordinates = positions.T * len(contrast) / BOX_SIZE - 0.5
    fields = [fft.irfftn(1j * k * potential) for k in wave_vectors]
    return np.array([map_coordinates(f, coordinates, order=1, mode="grid-wrap") for f in fields]).T


def evolve_particles(initial_field, scale_factors):
    """Takes FastPM steps, and yields positions and velocities at each of `scale_factors[1:]`."""
    lattice = make_cell_centres(len(initial_field))
    velocities = compute_displacement(initial_field, lattice)
    positions = lattice + compute_growth_factor(scale_factors[0]) * velocities
    growth = [compute_growth_factor(a) for a in scale_factors]
    momentum = [a * a * compute_expansion_rate(a) * compute_growth_speed(a) for a in scale_factors]
    for i in range(1, len(scale_factors)):
        half_step, alpha = (growth[i] - growth[i - 1]) / 2, momentum[i - 1] / momentum[i]
        positions = (positions + half_step * velocities) % BOX_SIZE
        force = compute_displacement(compute_contrast(positions, 2 * len(initial_field)), positions)
        velocities = alpha * velocities + (1 - alpha) / (growth[i] - half_step) * force
        positions = (positions + half_step * velocities) % BOX_SIZE
        yield positions, velocities


def find_haloes(positions, velocities, min_particle_count=10):
    """Returns the centres, velocities and particle counts of the friends-of-friends groups."""
    count = len(positions)
    linking_length = 0.22 * BOX_SIZE / np.cbrt(count)
    pairs = KDTree(positions, boxsize=BOX_SIZE).query_pairs(linking_length, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    labels = connected_components(graph, directed=False)[1]
    _, first_members, sizes = np.unique(labels, return_index=True, return_counts=True)
    offsets = wrap_offsets(positions - positions[first_members][labels], BOX_SIZE)
    means = np.array([np.bincount(labels, x) / sizes for x in [*offsets.T, *velocities.T]]).T
    is_halo = sizes >= min_particle_count
    centres = (positions[first_members] + means[:, :3]) % BOX_SIZE
    return centres[is_halo], means[is_halo, 3:], sizes[is_halo]


def truncate_field(field, cell_count):
    """Returns the modes of `field` that a coarser mesh resolves, sampled at its cell centres."""
    frequencies = fft.fftfreq(cell_count, 1 / cell_count).astype(int)
    indices = np.ix_(frequencies, frequencies, np.arange(cell_count // 2 + 1))
    phases = np.exp(1j * np.pi * sum(indices) * (1 / cell_count - 1 / len(field)))
    return fft.irfftn(fft.rfftn(field)[indices] * phases) * (cell_count / len(field)) ** 3


def run_standard_reconstruction(positions, cell_count, bias, growth_rate, smoothing_radius):
    """Returns the reconstructed contrast of a periodic box whose line of sight is z."""
    wave_vectors = make_wave_vectors(cell_count)
    k_squared = sum(k**2 for k in wave_vectors) + 1e-12
    response = bias + growth_rate * wave_vectors[2] ** 2 / k_squared
    kernel = np.exp(-k_squared * smoothing_radius**2 / 2) / response
    contrast, lattice = compute_contrast(positions, cell_count), make_cell_centres(cell_count)
    tracer_shift = compute_displacement(contrast, positions, kernel) * [1, 1, 1 + growth_rate]
    lattice_shift = compute_displacement(contrast, lattice, kernel)
    shifted_contrast = compute_contrast(positions - tracer_shift, cell_count)
    return shifted_contrast - compute_contrast(lattice - lattice_shift, cell_count)
