import string

import numpy as np
import pandas as pd
import pytest

import gbscratch

PROTOCOL = """
extends = "thorough"
splits = { folds = 3, repeats = 1 }
tpe = { trials = 9, random_trials = 4 }
early_stopping.max_rounds = 20
"""
SUITE = """
name = "<script>suite"
protocol = "short.toml"
families = ["lightgbm", "linear", "baseline"]

[[datasets]]
name = "prices"
source = "prices.csv"
target = 'cost $^$'

[[datasets]]
name = "letters"
source = "letters.csv"
target = "letter"
"""


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """A regression whose names a page would act on, and 26 classes, under a short TPE search."""
    home, rng, rows = tmp_path_factory.mktemp("suite"), np.random.default_rng(0), 260
    size = rng.normal(50, 10, rows).round(2)
    prices = {
        "<script>": size,
        "<script>console.error(1)</script>": rng.normal(size=rows).round(2),
        '"><img src=//example.invalid/a.png>': rng.normal(size=rows).round(2),
        "agent": rng.choice(["Ada Byron", "ada byron", "Grace"], rows),
        "cost $^$": (4000 * size + rng.normal(0, 9000, rows)).round(1),
    }
    pd.DataFrame(prices).to_csv(home / "prices.csv", index=False)
    place = np.arange(rows) % 26
    letters = pd.DataFrame(np.c_[place % 5, place // 5] + rng.normal(0, 0.3, (rows, 2)))
    letters = letters.add_prefix("x").assign(letter=np.array([*string.ascii_uppercase])[place])
    letters.to_csv(home / "letters.csv", index=False)
    (home / "short.toml").write_text(PROTOCOL)
    (home / "suite.toml").write_text(SUITE)
    options = {"store": home / "fits", "out": home / "run", "jobs": 1, "mlflow": False}
    return gbscratch.benchmark(home / "suite.toml", quiet=True, **options)
