"""NumPy and SciPy equivalents of the analyses of a chain. Each reads files and writes one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from benchmark import Context
from scipy import fft
from scipy.ndimage import map_coordinates

WEB_SMOOTHING, WEB_THRESHOLD = 4, 0.2
WEB_CLASSES = np.array([b"void", b"sheet", b"filament", b"knot"])
CORES = 2


class SavedChain:
    """A periodic chain's results, fetched as .npy files. Its rows are those of positions.npy."""

    def __init__(self, context: Context, name: str, size: float, samples: int) -> None:
        self.directory, self.size, self.samples = context.directory, size, range(samples)
        for field in ("initial", "final"):
            for stat in ("mean", "sd"):
                context.run_cosmoctl(f"field {name} {field} --stat {stat} -o {field}.{stat}.npy")
            for i in self.samples:
                context.run_cosmoctl(f"field {name} {field} --sample {i} -o {field}.{i}.npy")
        context.run_cosmoctl(f"tracers {name} -o tracers.npy")
        tracers = self.load_array("tracers")
        self.tracer_columns = tracers.dtype.names or ()
        for column in self.tracer_columns:
            np.save(self.directory / f"tracers.{column}.npy", tracers[column])
        self.mesh = len(self.load_array("final.mean"))

    def load_array(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.directory / f"{name}.npy"))

    def save_table(self, columns: dict[str, np.ndarray]) -> None:
        table = np.rec.fromarrays(list(columns.values()), names=list(columns))  # type: ignore[call-overload]
        np.save(self.directory / "peer.npy", table)

    def compute_wave_vector(self) -> list[np.ndarray]:
        k = (2 * np.pi * fft.fftfreq(self.mesh, self.size / self.mesh)).astype("f4")
        return [k[:, None, None], k[:, None], abs(k[: self.mesh // 2 + 1])]

    def write_tracers(self) -> None:
        self.save_table({name: self.load_array(f"tracers.{name}") for name in self.tracer_columns})

    def write_power(self) -> None:
        k = np.sqrt(sum(component**2 for component in self.compute_wave_vector()))
        bin_indices = np.rint(k * self.size / (2 * np.pi)).astype(np.intp).ravel()
        multiplicities = np.full(k.shape, 2, "f4")
        multiplicities[..., [0, -1]] = 1

        def compute_mode_power(name: object) -> np.ndarray:
            modes = fft.rfftn(self.load_array(f"initial.{name}"), workers=CORES)
            return np.asarray(modes.real**2 + modes.imag**2)

        count = np.bincount(bin_indices, multiplicities.ravel())
        samples = sum(map(compute_mode_power, self.samples)) / len(self.samples)
        sums = {"k": k, "mean_power": compute_mode_power("mean"), "sample_power": samples}
        self.save_table(
            {
                name: np.bincount(bin_indices, (x * multiplicities).ravel()) / count
                for name, x in sums.items()
            }
        )

    def interpolate_fields(self, names: list[str]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Returns the positions with the fields `names`, and the positions in cell units."""
        positions = self.load_array("positions")
        columns = {axis: positions[axis] for axis in "xyz"}
        cells = np.array(list(columns.values())) * (self.mesh / self.size) - 0.5

        def interpolate_field(name: str) -> np.ndarray:
            return np.asarray(
                map_coordinates(self.load_array(name), cells, order=1, mode="grid-wrap")
            )

        with ThreadPoolExecutor(CORES) as pool:
            return columns | dict(
                zip(names, pool.map(interpolate_field, names), strict=True)
            ), cells

    def write_values(self) -> None:
        self.save_table(
            self.interpolate_fields(["initial.mean", "initial.sd", "final.mean", "final.sd"])[0]
        )

    def write_environment(self) -> None:
        """Counts collapsing axes by Descartes' rule, many times faster than `eigvalsh`."""
        wave_vector = self.compute_wave_vector()
        square = np.maximum(sum(component**2 for component in wave_vector), np.float32(1e-12))
        kernel = np.exp(-0.5 * WEB_SMOOTHING**2 * square) / square

        def classify_web(name: object) -> np.ndarray:
            modes = fft.rfftn(self.load_array(f"final.{name}")) * kernel
            xx, yy, zz, xy, xz, yz = (
                fft.irfftn(modes * (wave_vector[i] * wave_vector[j])) - WEB_THRESHOLD * (i == j)
                for i, j in [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
            )
            trace = xx + yy + zz > 0
            minors = xx * yy + xx * zz + yy * zz > xy**2 + xz**2 + yz**2
            determinant_sign = xx * (yy * zz - yz**2) + xz * (xy * yz - yy * xz) > xy * (
                xy * zz - yz * xz
            )
            return np.asarray(trace.astype("u1") + (trace == minors) + (minors == determinant_sign))

        columns, cells = self.interpolate_fields(["final.mean", "final.sd"])
        with ThreadPoolExecutor(CORES) as pool:
            mean, *samples = pool.map(classify_web, ["mean", *self.samples])
        nearest = tuple(np.rint(cells).astype(np.intp) % self.mesh)
        fraction = np.mean([sample == mean for sample in samples], axis=0)
        self.save_table(
            columns | {"class": WEB_CLASSES[mean[nearest]], "probability": fraction[nearest]}
        )
