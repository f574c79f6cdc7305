"""Binning: each value becomes a one-byte code, and trees only ever see codes.

Code 0 is a missing value, and 1, 2, ... are the bins in rising order. A numeric column gives one
feature. A categorical column gives a few, each of which has a code for each level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.blocks import aligned_zeros
from gbscratch.boosting.compiling import inlined, kernel
from gbscratch.boosting.lanes import as_bits, at, count_bits, load

BUCKET = 16
"""Edges are searched in two vector comparisons: for the bucket of 16, and then within it."""

_TILE = 64  # rows binned at a time, so that a row-major table is read from the cache

FEATURE = np.dtype(
    [
        ("column", "<i8"),
        ("n_edges", "<i8"),
        ("edges", "<i8"),  # where its part of `Bins.edges` starts
        ("lookup", "<i8"),  # where its part of `Bins.lookup` starts
        ("n_levels", "<i8"),  # the length of that part: 0 for a numeric feature
        ("unordered", "<i8"),  # whether a split takes any subset of the codes, not all up to one
    ],
    align=True,
)


class Feature(NamedTuple):
    column: int
    edges: np.ndarray
    lookup: np.ndarray | None = None
    """The code for a missing or unseen level, and then for each level."""
    unordered: bool = False


class Bins(NamedTuple):
    """All the features, packed for the kernels."""

    features: np.ndarray
    edges: np.ndarray
    """For each feature, the last edge of 16 buckets and then its edges, padded with infinity."""
    single_edges: np.ndarray
    """The same, rounded down to float32: they cut values of that type in the same places."""
    lookup: np.ndarray

    def feature(self, number: int) -> Feature:
        column, n_edges, edges, lookup, n_levels, unordered = self.features[number].item()
        by_level = self.lookup[lookup : lookup + n_levels] if n_levels else None
        return Feature(column, self.edges[edges + BUCKET :][:n_edges], by_level, bool(unordered))


def pack(features: Sequence[Feature]) -> Bins:
    records = np.zeros(len(features), FEATURE)
    records["column"] = [feature.column for feature in features]
    records["unordered"] = [feature.unordered for feature in features]
    records["n_edges"] = n_edges = np.array([len(feature.edges) for feature in features])
    room = (n_edges // BUCKET + 2) * BUCKET
    records["edges"] = starts = room.cumsum() - room

    owner = np.repeat(np.arange(len(features)), n_edges)
    rank = np.arange(len(owner)) - (n_edges.cumsum() - n_edges)[owner]
    given = np.concatenate([feature.edges for feature in features])
    edges = np.full(room.sum(), np.inf)
    edges[starts[owner] + BUCKET + rank] = given
    closes = rank % BUCKET == BUCKET - 1
    edges[starts[owner[closes]] + rank[closes] // BUCKET] = given[closes]

    lookups = [feature.lookup for feature in features if feature.lookup is not None]
    records["n_levels"] = [0 if f.lookup is None else len(f.lookup) for f in features]
    records["lookup"] = records["n_levels"].cumsum() - records["n_levels"]
    return make_bins(records, edges, np.concatenate([np.empty(0, np.uint8), *lookups]))


def make_bins(features: np.ndarray, edges: np.ndarray, lookup: np.ndarray) -> Bins:
    """From copies of the arrays, laid out as the kernels need them."""
    double, single = (aligned_zeros(edges.shape, dtype) for dtype in (np.float64, np.float32))
    with np.errstate(over="ignore"):
        double[:] = single[:] = edges
        np.nextafter(single, -np.inf, out=single, where=single > double)
    return Bins(features.astype(FEATURE), double, single, np.array(lookup))


@inlined
def _bucket(edges: np.ndarray, value: float) -> int:
    return BUCKET * count_bits(as_bits(load(edges, 0, BUCKET) < value))


@inlined
def _code_in_bucket(edges: np.ndarray, bucket: int, value: float) -> int:
    below = count_bits(as_bits(load(edges, BUCKET + bucket, BUCKET) < value))
    return bucket + below + (value == value)


@inlined
def _code(bins: Bins, feature: int, value: float) -> int:
    own = bins.edges[bins.features[feature].edges :]
    return _code_in_bucket(own, _bucket(own, value), value)


def bin_dense(X: np.ndarray, bins: Bins, codes: np.ndarray, offset: int) -> None:
    """Write the code of row `i` to `codes[feature, offset + i]`."""
    if X.dtype == np.float32:
        _bin_dense(X, bins.features, bins.single_edges, bins.lookup, codes, offset)
    else:
        _bin_dense(np.asarray(X, float), bins.features, bins.edges, bins.lookup, codes, offset)


@kernel
def _bin_dense(
    X: np.ndarray,
    features: np.ndarray,
    edges: np.ndarray,
    lookup: np.ndarray,
    codes: np.ndarray,
    offset: int,
) -> None:
    tile = _TILE if X.strides[0] > X.strides[1] else len(X)
    for first in range(0, len(X), tile):
        for f in range(len(features)):
            feature, out = features[f], codes[f, offset + first :]
            values, own = X[first : first + tile, feature.column], edges[feature.edges :]
            if feature.n_levels:
                by_level = lookup[feature.lookup :]
                for i in range(len(values)):
                    out[i] = at(by_level, int(values[i]))
            elif feature.n_edges == 1:
                edge = own[BUCKET]
                for i in range(len(values)):
                    out[i] = (values[i] == values[i]) + (values[i] > edge)
            elif feature.n_edges <= BUCKET:
                for i in range(len(values)):
                    out[i] = _code_in_bucket(own, 0, values[i])
            else:  # in two loops, whose steps the processor can overlap
                for i in range(len(values)):
                    out[i] = _bucket(own, values[i])
                for i in range(len(values)):
                    out[i] = _code_in_bucket(own, np.int64(out[i]), values[i])


@kernel
def bin_sparse(
    X: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    feature_of: np.ndarray,
    bins: Bins,
    codes: np.ndarray,
) -> None:
    """`bin_dense` for rows in CSR form. `feature_of` each column is -1 if it is not wanted."""
    n_rows = len(starts) - 1
    for f in range(len(bins.features)):
        codes[f, :n_rows] = _code(bins, f, 0.0)
    for row in range(n_rows):
        for entry in range(starts[row] - starts[0], starts[row + 1] - starts[0]):
            f = feature_of[columns[entry]]
            if f >= 0:
                codes[f, row] = _code(bins, f, X[entry])


@kernel
def _bin_entries(X: np.ndarray, features: np.ndarray, bins: Bins, codes: np.ndarray) -> None:
    for i in range(len(X)):
        codes[i] = _code(bins, features[i], X[i])


def bin_values(values: np.ndarray, features: np.ndarray, bins: Bins) -> np.ndarray:
    """The code of each value, given the feature that it is of."""
    codes = np.empty(len(values), np.uint8)
    _bin_entries(np.asarray(values, np.float64), np.asarray(features, np.int32), bins, codes)
    return codes
