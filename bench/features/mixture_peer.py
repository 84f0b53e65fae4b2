"""The peer of single queries: scikit-learn's Gaussian mixture, conditioned with NumPy and SciPy.

It works on log10 of the columns. It has no bounds, point masses or rounding, and reads and writes
no JSON, so it does less work than cosmod.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

Array = np.ndarray[Any, Any]
Ranges = Mapping[str, tuple[float, float]]
LN10 = np.log(10)


def normalise_weights(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@dataclass
class Mixture:
    """Conditioning on arrays of values adds a leading axis before the component axis."""

    columns: dict[str, int]
    weights: Array  # [component]
    means: Array  # [component, column]
    covariances: Array  # [component, column, column]

    @classmethod
    def fit(cls, logs: pd.DataFrame, components: int) -> Mixture:
        """Runs two EM iterations, since a query's time depends only on the mixture's size."""
        with warnings.catch_warnings(action="ignore"):
            fit = GaussianMixture(components, max_iter=2, reg_covar=1e-3, random_state=0).fit(logs)
        columns = {name: index for index, name in enumerate(logs)}
        return cls(columns, fit.weights_, fit.means_, fit.covariances_)

    def marginalize(self, names: Sequence[str]) -> Mixture:
        indices = np.array([self.columns[name] for name in names])
        columns = {name: index for index, name in enumerate(names)}
        covariances = self.covariances[:, indices[:, None], indices]
        return Mixture(columns, self.weights, self.means[..., indices], covariances)

    def condition(self, name: str, value: float | Array, targets: Sequence[str]) -> Mixture:
        evidence_index, remainder = self.columns[name], self.marginalize(targets)
        variances = self.covariances[:, evidence_index, evidence_index]
        cross_covariances = self.covariances[
            :, evidence_index, [self.columns[target] for target in targets]
        ]
        slopes = cross_covariances / variances[:, None]
        offsets = np.log10(value)[..., None] - self.means[:, evidence_index]
        return Mixture(
            remainder.columns,
            normalise_weights(
                np.log(self.weights) - (np.log(variances) + offsets**2 / variances) / 2
            ),
            remainder.means + offsets[..., None] * slopes,
            remainder.covariances - slopes[:, :, None] * cross_covariances[:, None, :],
        )

    @property
    def standard_deviations(self) -> Array:
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    def compute_moments(self) -> Array:
        """Returns the first two raw moments of each logarithm and of each value."""
        means, variances = self.means, self.standard_deviations**2
        values = 10 ** (means + LN10 * variances / 2)
        terms = np.array(
            [means, means**2 + variances, values, values**2 * 10 ** (LN10 * variances)]
        )
        return (self.weights[..., None] * terms).sum(-2)

    def compute_summary(self, probabilities: Sequence[float]) -> tuple[Array, Array]:
        """The moments, and quantiles by damped Newton steps from the Gaussian guess."""
        moments, standard_deviations, weights = (
            self.compute_moments(),
            self.standard_deviations,
            self.weights[..., None],
        )
        sd = np.sqrt(moments[1] - moments[0] ** 2)
        levels = np.reshape(probabilities, (-1,) + (1,) * sd.ndim)
        quantiles = moments[0] + sd * ndtri(levels)
        for _ in range(20):
            standard = (quantiles[..., None, :] - self.means) / standard_deviations
            excess = (weights * ndtr(standard)).sum(-2) - levels
            density = (weights / standard_deviations * np.exp(-(standard**2) / 2)).sum(
                -2
            ) / np.sqrt(2 * np.pi)
            quantiles -= np.clip(excess / density, -sd / 2, sd / 2)
            if np.abs(excess).max() < 1e-5:
                break
        return moments, 10**quantiles

    def compute_densities(self, bins: int) -> Array:
        edges = np.linspace(self.means.min(0) - 1, self.means.max(0) + 1, bins + 1)
        return np.diff(
            self.weights @ ndtr((edges[:, None] - self.means) / self.standard_deviations), axis=0
        )

    def compute_log_terms(self, points: Array) -> Array:
        """Returns weighted log densities [point, component], up to an additive constant."""
        whiteners = np.linalg.inv(np.linalg.cholesky(self.covariances))
        standardised = whiteners @ points.T - whiteners @ self.means[..., None]
        scales = np.log(self.weights + 1e-300) + np.log(np.einsum("kii->ki", whiteners)).sum(1)
        return scales - np.einsum("kip,kip->pk", standardised, standardised) / 2

    def compute_joint_density(self, bins: int) -> Array:
        axes = np.linspace(self.means.min(0) - 1, self.means.max(0) + 1, bins).T
        return np.exp(self.compute_log_terms(np.stack(np.meshgrid(*axes), -1).reshape(-1, 2))).sum(
            1
        )

    def compute_covariance(self) -> Array:
        offsets = self.means - self.weights @ self.means
        return np.tensordot(self.weights, self.covariances, 1) + self.weights * offsets.T @ offsets

    def find_mode(self, start_count: int) -> Array:
        """Runs Carreira-Perpiñán's fixed-point iteration from the densest component means."""
        precisions = np.linalg.inv(self.covariances)
        natural_means = (precisions @ self.means[..., None])[..., 0]
        scales = np.log(self.weights + 1e-300) + np.linalg.slogdet(precisions)[1] / 2
        points = self.means[np.argsort(scales)[-start_count:]]
        for _ in range(200):
            offsets = points - self.means[:, None]
            terms = scales - np.einsum("kpi,kpi->pk", offsets @ precisions, offsets) / 2
            responsibilities, previous = normalise_weights(terms), points
            natural_mean = (
                responsibilities @ natural_means - LN10
            )  # the density is that of the values
            points = np.linalg.solve(
                np.tensordot(responsibilities, precisions, 1), natural_mean[..., None]
            )[..., 0]
            if np.abs(points - previous).max() < 1e-5:
                break
        return points[logsumexp(terms, 1).argmax()]

    def sample(self, row_count: int, ranges: Ranges) -> Array:
        """Samples by rejection. The columns in `ranges` must be first; they are drawn first."""
        random, range_count = np.random.default_rng(0), len(ranges)
        low, high = np.log10(np.reshape(list(ranges.values()), (-1, 2))).T[..., None]
        factors = np.linalg.cholesky(self.covariances)
        parts: list[Array] = []
        proposal_count = accepted_count = 0
        while accepted_count < row_count:
            batch_size = (
                int(1.02 * (row_count - accepted_count) * proposal_count / accepted_count) + 100
                if accepted_count
                else row_count
            )
            proposal_count += batch_size
            counts = random.multinomial(batch_size, self.weights)
            for count, mean, factor in zip(counts, self.means[..., None], factors, strict=True):
                standardised = random.standard_normal((range_count, count))
                values = mean[:range_count] + factor[:range_count, :range_count] @ standardised
                standardised = standardised[:, ((values >= low) & (values <= high)).all(0)]
                remainder = random.standard_normal((len(mean) - range_count, standardised.shape[1]))
                parts.append(mean + factor @ np.vstack([standardised, remainder]))
                accepted_count += standardised.shape[1]
        return np.hstack(parts).T[random.permutation(accepted_count)[:row_count]]

    def compute_probability(self, ranges: Ranges, error: float) -> float:
        """Divides the tolerance `error` among the components, in quadrature."""
        low, high = np.log10(list(ranges.values())).T
        marginal, component_error = (
            self.marginalize(list(ranges)),
            error / np.sqrt(len(self.weights)),
        )
        return sum(
            weight
            * multivariate_normal.cdf(
                high, mean, covariance, lower_limit=low, abseps=3 * component_error / weight
            )
            for weight, mean, covariance in zip(
                marginal.weights, marginal.means, marginal.covariances, strict=True
            )
        )

    def compute_information(self, rows: int) -> float:
        draws = self.sample(rows, {})
        first, second = (
            np.exp(self.marginalize([name]).compute_log_terms(draws[:, [index]])).sum(1)
            for name, index in self.columns.items()
        )
        return float(np.log(np.exp(self.compute_log_terms(draws)).sum(1) / (first * second)).mean())
