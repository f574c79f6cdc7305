"""Finds rows that are copies of one another, so that no split parts them."""

import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.data.sampling import screening_rows

_LEAST_COPIED_SHARE = 0.01
_COMMON_VALUE_SHARE = 0.05
_TIMES_CHANCE = 5


def find_copies(dataset: Dataset) -> np.ndarray | None:
    """A number that only a row and its copies share, or None if copies are few or mere chance.

    Chance is measured: it is the number of repeats left once each column is shuffled by itself.
    A row that is a common value, and so no copy, gets -1.
    """
    columns = [_fingerprints(column) for _, column in dataset.X.items()]
    if dataset.times is not None:  # rows that are alike but for their time are separate events
        columns.append(_fingerprints(pd.Series(dataset.times)))
    target = _fingerprints(pd.Series(dataset.y))
    screened = screening_rows(len(target))
    if screened is not None and not _count_repeats(_combine([c.take(screened) for c in columns])):
        return None

    rows = _combine(columns)
    # Grouped by features alone: a model recognises a row whatever its target says.
    codes, _ = pd.factorize(rows)
    is_common = _is_common(np.bincount(codes))[codes]
    repeats = int(pd.Index(_combine([rows, target])[~is_common]).duplicated().sum())
    if repeats <= _LEAST_COPIED_SHARE * len(rows):
        return None
    random = np.random.default_rng(0)
    by_chance = _count_repeats(_combine([random.permutation(c) for c in (*columns, target)]))
    return np.where(is_common, -1, codes) if repeats > _TIMES_CHANCE * by_chance else None


def _fingerprints(column: pd.Series) -> np.ndarray:
    """Unsigned integers that are equal where the values are."""
    is_levels = isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.cat.codes if is_levels else column).to_numpy()
    return values.view(f"u{values.itemsize}")


def _combine(columns: list[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row. It is made in place, at a third of the cost of pandas' own."""
    rows = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        rows ^= column
        rows ^= rows >> np.uint64(32)
        rows *= np.uint64(0x9E3779B97F4A7C15)
        rows ^= rows >> np.uint64(29)
    return rows


def _is_common(counts: np.ndarray) -> np.ndarray:
    """Which distinct rows are so frequent that they are a common value and not a copy."""
    return counts > _COMMON_VALUE_SHARE * counts.sum()


def _count_repeats(rows: np.ndarray) -> int:
    _, counts = np.unique(rows, return_counts=True)
    return int((counts[~_is_common(counts)] - 1).sum())
