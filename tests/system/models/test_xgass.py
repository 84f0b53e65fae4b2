"""The manual's fit of xGASS, compared with an independent maximum-likelihood fit."""

import os
import re
import subprocess

import numpy as np
from pytest import approx
from scipy import optimize, stats

from support.derive import read_catalogue
from support.harness import ROOT
from support.models import Model
from support.tools import require_programs


def fit_censored_relation(table):
    """Returns the mean log10 HI mass at 1e10 Msun, the slope and the scatter, by quadrature."""
    logs = np.linspace(5, 11, 1001)
    deviations = (table.MHI.to_numpy()[:, None] - 10**logs) / table.e_MHI.to_numpy()[:, None]
    is_limit = table.MHI_censored.astype(str).str.lower().isin(["1", "true"]).to_numpy()[:, None]
    likelihoods = np.where(is_limit, stats.norm.cdf(deviations), stats.norm.pdf(deviations))

    def compute_cost(parameters):
        means = parameters[0] + parameters[1] * (table.lgMstar.to_numpy()[:, None] - 10)
        priors = np.exp(-0.5 * ((logs - means) / parameters[2]) ** 2) / parameters[2]
        return -np.log((priors * likelihoods).sum(axis=1)).sum()

    bounds = [(8, 10), (-1, 1), (0.3, 1.5)]
    return tuple(optimize.minimize(compute_cost, [9, 0.2, 0.8], bounds=bounds, tol=1e-7).x)


def test_manual_example_matches_maximum_likelihood(api, data):
    require_programs("curl", "jq")
    [script] = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/observed-data.md").read_text(), re.S)
    output = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=data / "observed",
        env=os.environ | api.get_environment() | {"no_proxy": "*"},
        text=True,
    )
    points = np.loadtxt([line.strip("[]") for line in output.split()[2:]], delimiter=",")
    table = read_catalogue(api, "hi")
    for mass, _, median, uncertainty in points:
        expected = table.MHI[(table.lgMstar - mass).abs() < 0.17].median()
        assert abs(median - expected) < 3 * uncertainty < 3 * median
    settings = {"MHI": {"error": "e_MHI", "upper_limit": "MHI_censored"}}
    api.run("train", catalogue="hi", model="m", column_settings=settings, max_components=1)
    low, high = (Model(api).query_target("MHI", lgMstar=value) for value in (10, 11))
    fitted = low["log10_mean"], high["log10_mean"] - low["log10_mean"], low["log10_sd"]
    assert fitted == approx(fit_censored_relation(table), abs=0.01)
