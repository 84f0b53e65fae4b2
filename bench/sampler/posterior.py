"""An independent JAX implementation of the lognormal posterior of a mock from mock.bench.

The coordinates are scaled Fourier modes, as in cosmod, so a gradient is one FFT pair. Where a mode
and its conjugate are both stored, the transform reads only their Hermitian part; the other part is
an independent Gaussian that does not affect the field.
"""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import arviz
import jax
import jax.numpy as jnp
import numpy as np

from support.harness import BUILD_DIR


def run_mock(
    directory: Path,
    cells_per_side: int,
    density: float,
    is_masked: bool,
    draw_count: int,
    *mass: str,
) -> None:
    """Creates a mock and runs cosmod's default sampler on it, with `mass` if it is given."""
    directory.mkdir(parents=True, exist_ok=True)
    command = [
        BUILD_DIR / "bench/sampler/mock.bench",
        directory,
        cells_per_side,
        density,
        int(is_masked),
        draw_count,
        *mass,
    ]
    output = subprocess.run(
        [str(argument) for argument in command], check=True, stdout=subprocess.PIPE
    )
    (directory / "run.json").write_bytes(output.stdout)


class Posterior:
    """`mass` is "prior" for S⁻¹, or "fourier" for S⁻¹ + b²⟨λ⟩."""

    def __init__(self, directory: Path, mass: str) -> None:
        self.run = json.loads((directory / "run.json").read_text())
        self.trace = arviz.from_netcdf(directory / "trace.nc")
        self.counts = np.load(directory / "counts.npy")
        self.truth = self.run["growth"] * np.load(directory / "truth.npy")
        self.bias = self.run["bias"]
        is_masked = (directory / "completeness.npy").exists()
        completeness = np.load(directory / "completeness.npy") if is_masked else np.float32(1)

        cell_volume = self.run["spacing"] ** 3
        variance = np.load(directory / "power.npy") / cell_volume
        self.multiplicity = np.full(variance.shape[2], 2, np.float32)
        self.multiplicity[[0, -1]] = 1
        cell_variance = np.sum(self.multiplicity * variance, dtype=float) / self.counts.size
        self.offset = float(-(self.bias**2) * cell_variance / 2)
        self.expected = self.run["density"] * cell_volume * completeness
        mean_curvature = self.bias**2 * float(self.counts.mean()) if mass == "fourier" else 0
        self.prior_fraction = (1 / (1 + mean_curvature * variance))[..., None]
        self.scale = np.sqrt(
            variance * self.prior_fraction[..., 0] / (self.multiplicity * self.counts.size)
        )

        self.bin_indices = np.load(directory / "bins.npy").astype(int)
        name_parts = [name.split("_") for name in self.trace.posterior.data_vars]
        self.bin_count = sum(parts[0] == "power" for parts in name_parts)
        self.cells = tuple(np.array([p[1:] for p in name_parts if p[0] == "cell"], int).T)
        self.wave_indices = tuple(np.array([p[1:4] for p in name_parts if p[-1] == "re"], int).T)

    def compute_last_bin_ratio(self, monitored: float) -> float:
        """Returns the power in the last bin divided by cosmod's, to show a sampler's bias."""
        last_bin = self.bin_count - 1
        volume = self.counts.size * self.run["spacing"] ** 3
        power = monitored * volume / np.sum(self.multiplicity * (self.bin_indices == last_bin))
        return float(
            power / self.run["growth"] ** 2 / self.trace.posterior[f"power_{last_bin}"].mean()
        )

    def get_initial_position(self) -> jax.Array:
        """Returns the coordinates of the true field, a posterior draw that needs no burn-in."""
        noise = np.random.default_rng(0).normal(size=(*self.scale.shape, 2))
        noise = (noise / np.sqrt(self.prior_fraction)).view(complex)[..., 0]
        cells_per_side = len(self.counts)
        hermitian = np.fft.rfftn(np.fft.irfftn(noise, (cells_per_side,) * 3, (0, 1, 2)))
        modes = np.fft.rfftn(self.truth, norm="forward") / np.where(self.scale > 0, self.scale, 1)
        modes = modes + noise - hermitian
        return jnp.asarray(np.stack([modes.real, modes.imag], -1).ravel(), jnp.float32)

    def compute_field(self, position: jax.Array) -> jax.Array:
        parts = position.reshape(*self.scale.shape, 2) * (self.scale * self.counts.size)[..., None]
        return jnp.fft.irfftn(jax.lax.complex(parts[..., 0], parts[..., 1]), self.counts.shape)

    def compute_log_density(self, position: jax.Array) -> jax.Array:
        """Each summand is centred, to limit rounding errors in single precision."""
        exponent = self.bias * self.compute_field(position) + self.offset
        true_exponent = self.bias * self.truth + self.offset
        centre = np.mean(self.counts * true_exponent - self.expected * np.exp(true_exponent))
        likelihood = self.counts * exponent - self.expected * jnp.exp(exponent) - centre
        prior = self.prior_fraction * position.reshape(*self.scale.shape, 2) ** 2 - 1
        return jnp.sum(likelihood) - jnp.sum(prior) / 2

    def compute_monitors(self, field: jax.Array) -> dict[str, Any]:
        """Returns the quantities that cosmod monitors, up to constant factors."""
        modes = jnp.fft.rfftn(field, norm="forward")
        squares = (self.multiplicity * jnp.abs(modes) ** 2).ravel()
        return {
            "power": jax.ops.segment_sum(squares, self.bin_indices.ravel(), self.bin_count),
            "cell": field[self.cells],
            "mode": jnp.concatenate([modes[self.wave_indices].real, modes[self.wave_indices].imag]),
        }
