"""The families with exact splits, and the bounds on their work."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.families import exact
from gbscratch.families.adaboost import AdaBoost
from gbscratch.families.base import Sample
from gbscratch.families.textbook import Textbook


def test_a_sample_of_a_long_table_keeps_every_class_and_each_rows_weight():
    rows = np.arange(200_000)
    y = np.where(rows < 3, rows + 1, 0)
    family = Textbook("multiclass", len(rows))
    sample = family.sample_of(Sample(rows[:, None], y, rows + 1.0))
    assert set(sample.y) == {0, 1, 2, 3}
    assert len(sample.y) <= exact.MOST_ROWS + 3
    np.testing.assert_array_equal(sample.y, y[sample.X[:, 0]])
    np.testing.assert_allclose(sample.weights, (sample.X[:, 0] + 1) / (sample.X + 1).mean())
    assert family.variant({}) == "a sample of 5,000 rows"
    assert Textbook("binary", exact.MOST_ROWS).variant({}) is None


@pytest.mark.parametrize(("family", "rounds"), [(Textbook, 2), (AdaBoost, 6)])
def test_a_fit_stops_at_the_limit_of_work_and_says_so(final_fit, monkeypatch, family, rounds):
    monkeypatch.setattr(exact, "MOST_CELLS", 6 * exact.LEAST_CELLS_PER_TREE)
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"x": x, "y": np.digitize(x + noise / 2, [-0.5, 0.5]).astype(str)})
    _, fit = final_fit(family, frame, {"n_estimators": 20, "max_depth": 2})
    assert fit.rounds == fit.native_params["params"]["n_estimators"] == rounds
    assert "limit of work" in fit.warned[0]
