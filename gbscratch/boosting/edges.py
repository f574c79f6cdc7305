"""Edges: where to cut a feature into bins.

A feature with few enough values gets a bin for each, and loses nothing. Otherwise each common value
gets a bin of its own, and the other bins share the remaining rows evenly.
"""

import numpy as np
from scipy import sparse

from gbscratch.boosting.compiling import inlined, kernel, step

_FEWEST_ROWS = 3  # in a bin that merges values; finer cuts cost time and only fit noise
_SLOTS = 1024


def dense_edges(X: np.ndarray, sampled: np.ndarray | slice, max_bins: int) -> list[np.ndarray]:
    """The edges of each column. Those with many values are judged by the `sampled` rows."""
    X = X if X.dtype == np.float32 else np.asarray(X, float)
    seen = np.full((X.shape[1], _SLOTS), np.nan)
    counts = np.zeros(X.shape[1], np.int64)
    _find_few_values(X, max_bins, seen, counts)
    samples = iter(X[sampled].T[counts > max_bins])
    columns = [
        np.sort(next(samples) if count > max_bins else values[~np.isnan(values)])
        for values, count in zip(seen, counts, strict=True)
    ]
    lengths = np.array([0, *map(len, columns)])
    return _edges(np.concatenate(columns, dtype=float), lengths.cumsum(), 0, max_bins)


def sparse_edges(X: sparse.csc_array, max_bins: int) -> list[np.ndarray]:
    """The edges of each column, at the cost of its stored values."""
    ordered, starts = X.data.astype(np.float64), X.indptr.astype(np.int64)
    for column in np.flatnonzero(np.diff(starts) > 1):
        ordered[starts[column] : starts[column + 1]].sort()
    return _edges(ordered, starts, X.shape[0], max_bins)


def _edges(ordered: np.ndarray, starts: np.ndarray, n_rows: int, max_bins: int) -> list[np.ndarray]:
    lengths = np.diff(starts)
    edges = np.empty(np.minimum(lengths, max_bins).sum())
    ends = np.zeros(len(starts), np.int64)
    values, counts = np.empty(lengths.max() + 1), np.empty(lengths.max() + 1, np.int64)
    _cut_columns(ordered, starts, n_rows, max_bins, values, counts, edges, ends)
    return np.split(edges, ends[1:])[:-1]


@kernel
def _find_few_values(X: np.ndarray, most: int, seen: np.ndarray, counts: np.ndarray) -> None:
    """Fill a hash table with each column's values, until it has more than `most`."""
    for first in range(0, len(X), 256):
        for column in range(X.shape[1]):
            values = X[first : first + 256, column]
            if counts[column] > most or _are_known_flags(values, seen[column], counts[column]):
                continue
            for i in range(len(values)):
                value = np.float64(values[i] + 0.0)  # which turns -0.0 into 0.0
                slot = _slot(seen[column], value)
                if seen[column, slot] != value and not np.isnan(value):
                    seen[column, slot] = value
                    counts[column] += 1


@inlined
def _slot(table: np.ndarray, value: float) -> np.uint64:
    """Where a value is in a hash table, or else where it would go."""
    bits = np.float64(value).view(np.uint64)
    slot = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(54)
    while table[slot] != value and not np.isnan(table[slot]):
        slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
    return slot


@inlined
def _are_known_flags(values: np.ndarray, table: np.ndarray, count: int) -> bool:
    """Whether the values are all 0 or 1, and were seen before. It is far quicker than hashing."""
    if count > 2:
        return False
    zero, one, n_known = table[_slot(table, 0.0)], table[_slot(table, 1.0)], 0
    for i in range(len(values)):
        n_known += (values[i] == zero) | (values[i] == one)
    return n_known == len(values)


@kernel
def _cut_columns(
    ordered: np.ndarray,
    starts: np.ndarray,
    n_rows: int,
    max_bins: int,
    values: np.ndarray,
    counts: np.ndarray,
    edges: np.ndarray,
    ends: np.ndarray,
) -> None:
    for column in range(len(starts) - 1):
        stored = ordered[starts[column] : starts[column + 1]]
        n_values = _tally(stored, max(n_rows - len(stored), 0), values, counts)
        n_edges = _cut(values[:n_values], counts[:n_values], max_bins, edges[ends[column] :])
        ends[column + 1] = ends[column] + n_edges


@step
def _tally(ordered: np.ndarray, zeros: int, values: np.ndarray, counts: np.ndarray) -> int:
    """Write the distinct values and their counts, with the `zeros` that were not stored."""
    n_values, position = 0, 0
    while position < len(ordered) or zeros:
        value = ordered[position] if position < len(ordered) else np.nan
        if zeros and not value < 0:
            value, count, zeros = 0.0, zeros, 0
        elif np.isnan(value):  # sorted last
            break
        else:
            count = 1
            position += 1
        if n_values and values[n_values - 1] == value:
            counts[n_values - 1] += count
        else:
            values[n_values], counts[n_values] = value, count
            n_values += 1
    return n_values


@step
def _cut(values: np.ndarray, counts: np.ndarray, max_bins: int, edges: np.ndarray) -> int:
    lossless = len(values) <= max_bins
    rows_left = 0
    for count in counts:
        rows_left += count
    common = max(rows_left / max_bins, _FEWEST_ROWS)
    bins_left = max_bins
    for count in counts:
        if count >= common:
            rows_left -= count
            bins_left -= 1

    n_edges, filled = 0, 0
    for i in range(len(values) - 1):
        filled += counts[i] if counts[i] < common else 0
        # A bin closes when it has its share, or half of that if a common value comes next.
        progress = filled * bins_left * (2 if counts[i + 1] >= common else 1)
        full = progress >= rows_left and filled >= _FEWEST_ROWS
        if (lossless or full or counts[i] >= common) and n_edges < max_bins - 1:
            middle = values[i] / 2 + values[i + 1] / 2
            # The middle fails next to infinity, and between neighbouring floats.
            edges[n_edges] = middle if values[i] <= middle < values[i + 1] else values[i]
            n_edges += 1
            rows_left -= filled
            bins_left -= counts[i] < common
            filled = 0
    return n_edges
