"""Samples that spare work on a long table. They are the same on every run."""

import numpy as np
import pyarrow as pa

from gbscratch.data.dataset import Dataset

_ROWS_WORTH_SCREENING = 200_000


def some_of(values: pa.Array, size: int) -> pa.Array:
    """Up to `size` of the values. They are drawn at random, since gaps may come at set steps."""
    return values if len(values) <= size else values.take(_positions(len(values), size))


def at_random(rows: np.ndarray, size: int) -> np.ndarray:
    """Up to `size` of the rows, in a random order."""
    return rows[_positions(len(rows), min(size, len(rows)))]


def select_independent_rows(dataset: Dataset) -> np.ndarray:
    """The indices of the training rows, with only one for each group whose target is constant.

    Such a group is a single observation of the target, however many rows it has.
    """
    row_indices = dataset.get_training_rows()
    if dataset.groups is None:
        return row_indices
    group_ids = dataset.groups[row_indices]
    first_rows = np.full(group_ids.max() + 1, len(dataset.y))
    np.minimum.at(first_rows, group_ids, row_indices)
    first_in_group = first_rows[group_ids]
    has_varying_target = np.bincount(group_ids, dataset.y[row_indices] != dataset.y[first_in_group])
    return row_indices[(has_varying_target[group_ids] > 0) | (row_indices == first_in_group)]


def screening_rows(count: int) -> np.ndarray | None:
    """A tenth of the rows of a long table, in which to look for repeats before counting them all.

    If 1% of all the rows repeat another, these hold 20 repeats or more on average. So where they
    hold none, the table has under 1%, with a chance of error below one in 10^8.
    """
    if count < _ROWS_WORTH_SCREENING:
        return None
    return np.flatnonzero(np.random.default_rng(0).random(count) < 0.1)


def _positions(count: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, size, replace=False)
