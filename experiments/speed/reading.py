"""Times reading and typing a CSV file against pandas.read_csv."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.pages import outcome
from experiments.speed.timing import TURNS, fastest
from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec

ROWS = 1_000_000
BUDGET = 6.0


def numeric_table(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """Twenty measurements with six decimals."""
    table = pd.DataFrame(random.normal(size=(rows, 20)).round(6)).add_prefix("x")
    return table.assign(target=random.integers(0, 2, rows))


def mixed_table(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """A customer table: an ID, counts, amounts with gaps, categories, flags and a date."""
    days = pd.date_range("2015-01-01", "2024-12-31").strftime("%Y-%m-%d")
    columns = {
        "customer": [f"C{number:08d}" for number in random.permutation(rows)],
        "joined": random.choice(days, rows),
        "city": random.choice([f"city {number}" for number in range(5_000)], rows),
    }
    for number in range(4):
        amounts = random.lognormal(5, 1, rows).round(2)
        columns[f"amount{number}"] = np.where(random.random(rows) < 0.05, np.nan, amounts)
        columns[f"count{number}"] = random.poisson(10**number, rows)
        columns[f"plan{number}"] = random.choice(["basic", "plus", "pro", "two years"], rows)
        columns[f"flag{number}"] = random.choice(["yes", "no"], rows)
    return pd.DataFrame(columns).assign(target=random.choice(["stays", "leaves"], rows))


def measure() -> list[dict[str, str]]:
    """A row for each kind of table."""
    rows = []
    for name, make_table in (("numeric", numeric_table), ("mixed", mixed_table)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{name}.csv"
            make_table(ROWS, np.random.default_rng(0)).to_csv(path, index=False)
            spec = DataSpec(source=str(path), target="target")
            jobs = partial(pd.read_csv, path), partial(load_dataset, spec)
            # They take turns, so that a slow spell of the machine hits both.
            turns = [[fastest(job, BUDGET / TURNS) for job in jobs] for _ in range(TURNS)]
            theirs, ours = np.min(turns, axis=0)
        rows.append(
            {
                "Table": f"{name}, {ROWS:,} rows",
                "pandas.read_csv": f"{theirs:.2f} s",
                "Ours": f"{ours:.2f} s",
                "Ours / pandas": f"{ours / theirs:.2f}",
                "At most twice": outcome(ours <= 2 * theirs),
            }
        )
    return rows
