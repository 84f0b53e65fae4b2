"""Synthetic tables for the benchmarks. No default of the product was tuned on them."""

import numpy as np
import pandas as pd

INPUTS = ["Mhalo", "Vpeak", "Concentration", "Spin"]
TARGETS = ["Mstar", "Mgas", "Metallicity", "Size"]


def generate_continuous(row_count: int, seed: int) -> pd.DataFrame:
    """INPUTS and TARGETS, with a lower bound, non-linear relations and heavy-tailed scatter."""
    random = np.random.default_rng(seed)
    mass = random.exponential(0.5, row_count) - 1.5
    age, spin, *noise = random.normal(0, 1, (7, row_count))
    stars = mass - np.log10(10 ** (-1.3 * mass) + 10 ** (0.6 * mass))
    stars += (0.2 - 0.08 * np.tanh(mass)) * (0.6 * age + 0.8 * noise[0])
    logs = [
        12 + mass,
        2.25 + 0.32 * mass + 0.03 * age + 0.015 * noise[1],
        0.95 - 0.1 * mass + 0.11 * age + 0.05 * noise[2],
        -1.45 + 0.22 * spin - 0.04 * age,
        10.7 + stars,
        9.8
        + 0.7 * np.tanh(mass)
        + 0.15 * spin
        - 0.1 * age
        + 0.12 * random.standard_t(5, row_count),
        -1.9 + 0.4 * np.tanh(stars + 2) + 0.08 * noise[3],
        0.6 + 0.3 * mass + 0.12 * spin + 0.1 * noise[4],
    ]
    return pd.DataFrame(10 ** np.array(logs).T, columns=INPUTS + TARGETS)


def generate_mixed(row_count: int, seed: int) -> pd.DataFrame:
    """The continuous table, plus a count, a category and a zero-inflated column."""
    table, random = generate_continuous(row_count, seed), np.random.default_rng([seed, 1])
    quenched = random.random(row_count) < 0.1 + 0.8 / (1 + 2e12 / table["Mhalo"])
    rate = 1e-9 * table["Mgas"] * random.lognormal(0, 0.5, row_count)
    return table.assign(
        Satellites=random.poisson((table["Mhalo"] / 2e11) ** 0.95),
        Central=(random.random(row_count) < 1 / (1 + table["Concentration"] / 40)).astype(np.int64),
        SFR=np.where(quenched, 0, rate),
    )


def generate_wide(row_count: int, seed: int, column_count: int = 300) -> pd.DataFrame:
    """Positive columns c0, c1, … that depend non-linearly on six latent factors."""
    loadings = np.random.default_rng(0).normal(0, 0.2, (2, 6, column_count))
    random = np.random.default_rng([seed, 2])
    factors = random.normal(0, 1, (row_count, 6))
    logs = factors @ loadings[0] + np.abs(factors) @ loadings[1] / 2
    logs += random.normal(0, 0.1, logs.shape)
    return pd.DataFrame(10**logs, columns=[f"c{index}" for index in range(column_count)])
