"""Which columns of a table are evidence by default."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support.models import Model


@pytest.mark.parametrize(
    "get_moments",
    [
        pytest.param(lambda x, c: (3 * x + 0.3 * c**2, 0.1 + 0 * c), id="curvature"),
        pytest.param(lambda x, c: (3 * x, 0.2 * np.exp(c / 2)), id="scatter"),
        pytest.param(lambda x, c: (x * np.sign(c), 0.3 + 0 * c), id="interaction"),
    ],
)
def test_column_without_pairwise_dependence_is_evidence(api, get_moments):
    random = np.random.default_rng(0)
    x, c, position = random.normal(size=(3, 1200))
    table = pd.DataFrame({"x": x, "c": c, "position": position})
    model = Model.train_on_table(api, table.assign(y=random.normal(*get_moments(x, c))), members=3)
    rows = pd.DataFrame({"x": [1, 1], "c": [-1.5, 1.5], "position": [50, 50]})
    predicted = model.post_table("predict", rows, stats="mean,sd")
    mean, sd = get_moments(rows.x, rows.c)
    assert list(predicted["y.mean"]) == approx(list(mean), abs=0.2)
    assert list(predicted["y.sd"]) == approx(list(sd), abs=0.1)
    assert list(predicted.flag) == [0, 0]
