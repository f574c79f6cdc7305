"""Bounds on the work of a family that sorts every column anew for every tree."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gbscratch.data.sampling import at_random
from gbscratch.families.base import Family, Sample
from gbscratch.protocol.protocol import Setting

MOST_ROWS = 5_000
MOST_CELLS = 100_000_000
"""Rows times columns times trees, in one fit: some tens of seconds."""
LEAST_CELLS_PER_TREE = 20_000
"""A tree on a smaller table costs about as much."""


class ExactSplits(Family):
    """It learns from a sample of a long table, and takes fewer rounds on a wide one."""

    def variant(self, setting: Setting) -> str | None:
        return f"a sample of {MOST_ROWS:,} rows" if self.rows > MOST_ROWS else None

    def sample_of(self, rows: Sample) -> Sample:
        """Up to MOST_ROWS of the rows, and one more for each class that those would lack."""
        if len(rows.y) <= MOST_ROWS:
            return rows
        kept = at_random(np.arange(len(rows.y)), MOST_ROWS)
        if self.classifies:
            classes, firsts = np.unique(rows.y, return_index=True)
            kept = np.r_[kept, firsts[~np.isin(classes, rows.y[kept])]]
        weights = None if rows.weights is None else rows.weights[kept] / rows.weights[kept].mean()
        return Sample(rows.X[kept], rows.y[kept], weights)


def fit_affordably(
    model: Any,
    rows: Sample,
    rounds_trained: Callable[[], int],
    trees_per_round: int = 1,
    **watched: Any,
) -> None:
    """Fits within MOST_CELLS, by lowering `n_estimators`. A fit that this cuts short says so."""
    wanted = model.n_estimators
    most = max(1, MOST_CELLS // (trees_per_round * max(rows.X.size, LEAST_CELLS_PER_TREE)))
    model.set_params(n_estimators=min(wanted, most)).fit(rows.X, rows.y, rows.weights, **watched)
    if rounds_trained() == most < wanted:
        warnings.warn(
            "It reached its limit of work for this many columns and classes. More rounds might "
            "score better.",
            stacklevel=2,
        )
