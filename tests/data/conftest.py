import numpy as np
import pandas as pd
import pytest

from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec


@pytest.fixture
def customers():
    """A typed table with a column of every kind."""
    random, rows = np.random.default_rng(0), 150
    return pd.DataFrame(
        {
            "spend": random.normal(500, 2000, rows).round(2),
            "visits": random.integers(0, 30_000, rows),
            "plan": random.choice(["basic", "pro plus", "café", "a, b"], rows),
            "active": random.random(rows) < 0.5,
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 700, rows), "D"),
            "churn": random.choice(["no", "yes"], rows),
        }
    )


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, exactly as given, and returns the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    """Loads a frame, a path, or the text of a file. The target is "y" unless another is named."""

    def load(table, test_frame=None, **options):
        options = {"target": "y"} | options
        if isinstance(table, pd.DataFrame):
            return load_dataset(DataSpec(**options), table, test_frame)
        path = save(table) if isinstance(table, str | bytes) else table
        return load_dataset(DataSpec(source=str(path), **options), test_frame=test_frame)

    return load


@pytest.fixture
def load_column(load):
    """Loads some cells as the column "c" of a file that also has a number and a target."""

    def load_column(cells, name="c", **options):
        rows = np.arange(len(cells))
        table = pd.DataFrame({name: cells, "other": rows + 0.5, "y": rows % 2})
        return load(table.to_csv(index=False), **options)

    return load_column
