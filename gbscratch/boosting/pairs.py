"""Pairs: two categorical columns as one more, with a level for each combination in training.

Trees cannot single out the combinations of hundreds of levels, but a pair's target means can. To
all that follows, a pair is a categorical column after the user's own.
"""

import itertools
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.categories import running_means
from gbscratch.boosting.subsets import MOST_CODES

_CANDIDATES = 16  # columns; those with most levels
_SURVEY = 50_000  # rows
_CLEAR = 4  # standard errors, so that none of a hundred useless pairs is likely to pass


class Pair(NamedTuple):
    first: int
    second: int
    keys: np.ndarray
    """The combinations that training saw, in rising order."""

    def levels(self, X: np.ndarray) -> np.ndarray:
        """Each row's level number, or 0 for a new combination."""
        keys = _keys(X[:, self.first], X[:, self.second])
        places = np.searchsorted(self.keys, keys)
        return (places + 1) * (self.keys.take(places, mode="clip") == keys)


def with_pairs(X: np.ndarray, pairs: list[Pair]) -> np.ndarray:
    return np.vstack([X.T, *(pair.levels(X) for pair in pairs)]).T if pairs else X


def share_out(credit: np.ndarray, pairs: list[Pair], n_columns: int) -> np.ndarray:
    """Move each pair's row of `credit` to those of its two columns, half to each."""
    if not pairs:
        return credit
    for position, pair in enumerate(pairs, n_columns):
        credit[[pair.first, pair.second]] += credit[position] / 2
    return np.delete(credit, slice(n_columns, n_columns + len(pairs)), axis=0)


def find_pairs(
    X: np.ndarray, y: np.ndarray, n_levels: dict[int, int], most: int, seed: int
) -> list[Pair]:
    """Those whose means say most about `y`, beyond what the single columns' means say."""
    columns = sorted(n_levels, key=lambda column: -n_levels[column])[:_CANDIDATES]
    candidates = [
        (a, b) for a, b in itertools.combinations(columns, 2) if n_levels[a] >= MOST_CODES
    ]
    if not candidates:
        return []
    rows = np.random.default_rng(seed).permutation(len(y))[:_SURVEY]
    survey = {column: X[rows, column] for column in columns}
    y, ones = y[rows] - y[rows].mean(), np.ones(len(rows))

    def means(keys: np.ndarray) -> np.ndarray:
        levels = np.unique(keys, return_inverse=True)[1]
        return running_means(levels, y, ones, np.arange(len(y)))

    singles = np.column_stack([ones, *map(means, survey.values())])
    news = np.column_stack([y, *(means(_keys(survey[a], survey[b])) for a, b in candidates)])
    news -= singles @ np.linalg.lstsq(singles, news)[0]
    # The error is taken row by row, as a rare class or a long tail makes it uneven.
    products = news[:, 1:] * news[:, :1]
    evidence = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-6 * y.var() + 1e-300)
    best = [i for i in np.argsort(-evidence, kind="stable")[:most] if evidence[i] > _CLEAR]
    chosen = (candidates[i] for i in sorted(best))
    return [Pair(a, b, np.unique(_keys(X[:, a], X[:, b]))) for a, b in chosen]


def _keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) << 32 | second.astype(np.int64)
