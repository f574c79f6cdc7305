import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def coarse():
    """Makes tables with so few values in each column that binning loses nothing."""

    def make(seed, n_rows=1500, missing=0.0):
        random = np.random.default_rng(seed)
        X = random.integers(0, [40, 25, 60, 3, 2, 200], (n_rows, 6)).astype(float)
        signal = np.sin(X[:, 0] / 6) + X[:, 1] * X[:, 3] / 25 - X[:, 2] / 40 + X[:, 4] - 0.5
        gaps = random.random(X.shape) < missing
        X[gaps] = np.nan
        return X, signal + gaps[:, 0] + random.normal(0, 0.3, n_rows)

    return make


@pytest.fixture
def mixed():
    """Makes frames with every kind of column, and a number that depends on them."""

    def make(seed, n_rows=3000):
        random = np.random.default_rng(seed)
        town, colour = random.integers(0, 60, n_rows), random.integers(0, 3, n_rows)
        frame = pd.DataFrame(
            {
                "size": random.normal(size=n_rows),
                "age": np.where(random.random(n_rows) < 0.2, np.nan, random.random(n_rows)),
                "flag": random.random(n_rows) < 0.4,
                "count": pd.array(random.poisson(2, n_rows), "Int64"),
                "town": [f"town {number}" for number in town],
                "colour": pd.Categorical.from_codes(colour - 1, ["red", "blue"]),
                **{f"rare {i}": random.random(n_rows) * (town == i) for i in range(12)},
            }
        )
        signal = frame["size"] + frame["age"].fillna(2) + np.sin(town * 7.0) + (colour == 2)
        return frame, (signal - 1.2 + random.normal(0, 0.3, n_rows)).to_numpy()

    return make
