"""Categories: the features that a categorical column gives.

The commonest levels each get a code, and a node may split off any subset of them. A column with
many more levels also gives the mean target of each row's level. So that this mean cannot leak a
row's own label, a training row gets it from the rows before it in a shuffled order. New rows get it
from all the training rows. A pair of columns also gives the number of its level's other rows.
"""

from collections.abc import Iterator

import numpy as np

from gbscratch.boosting.binning import Feature
from gbscratch.boosting.compiling import kernel
from gbscratch.boosting.edges import dense_edges
from gbscratch.boosting.losses import Sample
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.subsets import MOST_CODES

_RARE_SHARE = 0.02  # target means pay once more rows than this have a level without a code
_STATISTIC_BINS = 64  # finer bins only resolve the noise of the shuffled order
_PRIOR_ROWS = 3.0  # each level's mean starts from the overall mean, as if from this many rows
_SAMPLE = 4000


class LevelStatistics:
    """Statistics by level. A column holds level numbers from 1, and 0 where it is missing."""

    def __init__(self, sample: Sample, targets: list[np.ndarray], rules: Rules) -> None:
        weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        self._X, self._weights, self._rules = sample.X, weights / weights.mean(), rules
        self._targets = [y - np.average(y, weights=weights) for y in targets]
        self._shuffled = np.random.default_rng(rules.seed).permutation(len(weights))

    def features(self, column: int, n_levels: int) -> list[Feature]:
        levels, rules = self._X[:, column].astype(np.intp), self._rules
        counts = np.bincount(levels, minlength=n_levels + 1)
        by_count = 1 + np.argsort(-counts[1:], kind="stable")[: min(MOST_CODES - 1, rules.max_bins)]
        common = by_count[counts[by_count] >= rules.min_rows]
        ranks = np.zeros(n_levels + 1, np.uint8)
        ranks[common] = 1 + np.arange(len(common))
        features = [Feature(column, np.arange(len(common) - 1) + 0.5, ranks, unordered=True)]
        if counts[1:].sum() - counts[common].sum() <= _RARE_SHARE * len(levels):
            return features
        weights = np.bincount(levels, self._weights, len(counts)) + _PRIOR_ROWS
        statistics = [
            np.bincount(levels, self._weights * y, len(counts)) / weights for y in self._targets
        ]
        for by_level in [*statistics, counts] if column >= rules.first_pair else statistics:
            # Edges between the levels' final means keep a big level's running mean in one bin.
            spread = by_level[levels[self._shuffled[:_SAMPLE]], None]
            edges = dense_edges(spread, slice(None), min(_STATISTIC_BINS, rules.max_bins))[0]
            if by_level is counts:
                edges = np.append(0.5, edges)[: rules.max_bins - 1]
            codes = 1 + np.searchsorted(edges, by_level)
            features.append(Feature(column, edges, codes.astype(np.uint8)))
        return features

    def order(self, trains: np.ndarray, seed: int) -> np.ndarray:
        """The rows that train in a shuffled order, and then the others."""
        order = self._shuffled
        if seed != self._rules.seed:
            order = np.random.default_rng(seed).permutation(len(trains))
        return np.concatenate([order[trains[order]], np.flatnonzero(~trains)])

    def by_row(self, column: int, order: np.ndarray, trains: np.ndarray) -> Iterator[np.ndarray]:
        """Each statistic for each row, from other rows. A target counts only if its row trains."""
        levels, weights = self._X[:, column].astype(np.intp), self._weights * trains
        for y in self._targets:
            yield running_means(levels, y, weights, order)
        yield np.bincount(levels)[levels] - 1


def running_means(
    levels: np.ndarray, y: np.ndarray, weights: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """For each row, the mean of a centred `y` over its level's earlier rows in `order`."""
    sums, means = np.zeros((levels.max() + 1, 2)), np.empty(len(y))
    sums[:, 1] = _PRIOR_ROWS
    _run_through(order, levels, y, weights, sums, means)
    return means


@kernel
def _run_through(
    order: np.ndarray,
    levels: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    ordered: np.ndarray,
) -> None:
    for row in order:
        so_far = sums[levels[row]]
        ordered[row] = so_far[0] / so_far[1]
        so_far[0] += weights[row] * y[row]
        so_far[1] += weights[row]
