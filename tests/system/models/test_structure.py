"""The default learner on chains of dependence, and at the rare end of a table."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model


def draw_markov_chain(random, row_count, length, state_count):
    """Returns rows of a second-order chain, and their log-likelihoods."""
    transitions = random.dirichlet([0.4] * state_count, (length, state_count, state_count))
    states = np.zeros((row_count, length + 2), int)
    log_likelihoods = np.zeros(row_count)
    for index in range(length):
        probabilities = transitions[index, states[:, index], states[:, index + 1]]
        drawn = (random.random((row_count, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
        states[:, index + 2] = drawn
        log_likelihoods += np.log(probabilities[np.arange(row_count), drawn])
    return pd.DataFrame(states[:, 2:][:, random.permutation(length)]), log_likelihoods


@pytest.mark.parametrize("state_count", [2, 3])
def test_default_learner_follows_long_chains(api, state_count):
    random = np.random.default_rng(0)
    table, log_likelihoods = draw_markov_chain(random, 3000, 30, state_count)
    table = table.map(lambda state: "abc"[state]).add_prefix("V").assign(x=random.normal(size=3000))
    model = Model.train_on_table(api, table[:2000], members=1)
    test = table[2000:].drop(columns="x")
    scores = model.score_rows(test)
    classic = Model.train_on_table(api, table[:2000], name="classic", learner="learnspn", members=1)
    assert np.median(scores - classic.score_rows(test)) > 0
    assert np.median(scores - log_likelihoods[2000:]) > -1.2
    draws = model.draw_samples(3000, given={"V0": table.V0[0]})
    expected = table[table.V0.eq(table.V0[0])]
    assert (draws.V1 == "a").mean() == approx((expected.V1 == "a").mean(), abs=0.05)


def test_rare_massive_end_is_calibrated(api):
    """The relation flattens among the 1% most massive haloes."""
    random = np.random.default_rng(0)
    ranks = []
    for _ in range(6):
        mass = np.r_[11.5 + random.exponential(0.4, 2000), random.uniform(13.8, 14.3, 300)]
        stars = np.minimum(mass - 2, 0.4 * mass + 5.9) + random.normal(0, 0.15, len(mass))
        table = 10 ** pd.DataFrame({"M200": mass, "Ms": stars})
        model = Model.train_on_table(api, table[:2000])
        bounds = model.post_table("predict", table[2000:], targets="Ms", stats="q0.025,q0.5,q0.975")
        ranks.append((table.Ms[2000:].to_numpy()[:, None] < bounds.to_numpy()[:, :3]).mean(axis=0))
    low, median, high = np.mean(ranks, axis=0)
    assert high - low > 0.88
    assert median == approx(0.5, abs=0.2)
