"""LambdaRank: a logistic loss on each pair of a query's rows, weighted by what NDCG it is worth."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gbscratch.boosting.compiling import kernel, step
from gbscratch.boosting.losses import MAX_LOG_STEP, Sample, SteeredLoss
from gbscratch.boosting.threads import Crew

_TOP = 30  # a pair counts if one of its rows ranks this high; NDCG hardly feels the rest
_MOST_RELEVANT = 31


class Queries(NamedTuple):
    starts: np.ndarray
    ranking: np.ndarray
    """The rows of each query in turn, best score first."""
    gains: np.ndarray
    discounts: np.ndarray
    ideal: np.ndarray
    """Each query's discounted gain in the best order."""


def index_queries(sample: Sample, top: int) -> Queries:
    assert sample.queries is not None
    ranking = np.lexsort((-sample.y, sample.queries))
    sizes = np.unique(sample.queries, return_counts=True)[1]
    starts = np.concatenate([[0], sizes.cumsum()])
    discounts = 1 / np.log2(np.arange(sizes.max()) + 2)
    queries = Queries(starts, ranking, 2**sample.y - 1, discounts, np.ones(len(sizes)))
    return queries._replace(ideal=_discounted_gains(queries, top))


def _discounted_gains(queries: Queries, top: int) -> np.ndarray:
    starts = queries.starts[:-1]
    ranks = np.arange(len(queries.ranking)) - np.repeat(starts, np.diff(queries.starts))
    worth = queries.gains[queries.ranking] * queries.discounts[ranks] * (ranks < top)
    return np.add.reduceat(worth, starts)


def mean_ndcg(queries: Queries, scores: np.ndarray, top: int, weights: np.ndarray | None) -> float:
    """Tied rows rank in their given order, and a query with nothing relevant scores 1."""
    _rank_all(queries, scores)
    found = _discounted_gains(queries, top)
    ndcg = np.divide(found, queries.ideal, np.ones(len(found)), where=queries.ideal > 0)
    if weights is not None:
        sums = np.add.reduceat(weights[queries.ranking], queries.starts[:-1])
        weights = sums / np.diff(queries.starts)
    return float(np.average(ndcg, weights=weights))


class LambdaRank(SteeredLoss):
    max_step = MAX_LOG_STEP

    def __init__(self, ndcg_at: int) -> None:
        self._ndcg_at = ndcg_at
        self._indexed: WeakKeyDictionary[Sample, dict[int, Queries]] = WeakKeyDictionary()

    def check(self, y: np.ndarray, name: str) -> None:
        if y.min() < 0 or y.max() > _MOST_RELEVANT:
            raise ValueError(
                f"{name} must be relevance grades from 0 to {_MOST_RELEVANT}, "
                f"but runs from {y.min():g} to {y.max():g}."
            )

    def start(self, sample: Sample) -> np.ndarray:
        return np.zeros(1)

    def derive(self, sample: Sample, scores: np.ndarray, out: np.ndarray, crew: Crew) -> None:
        top = max(_TOP, self._ndcg_at)
        queries = self._queries(sample, top)
        bounds = [len(queries.ideal) * member // crew.size for member in range(crew.size + 1)]

        def derive_some(member: int) -> None:
            work = np.empty((5, len(queries.discounts)))
            _derive(queries, *bounds[member : member + 2], top, scores[0], work, out[0])

        crew.together(derive_some, brief=True)
        if sample.weights is not None:
            out[0] *= sample.weights[:, None]

    def measure(self, sample: Sample, scores: np.ndarray) -> float:
        top = self._ndcg_at
        return 1 - mean_ndcg(self._queries(sample, top), scores[0], top, sample.weights)

    def _queries(self, sample: Sample, top: int) -> Queries:
        index_by_top = self._indexed.setdefault(sample, {})
        if top not in index_by_top:
            index_by_top[top] = index_queries(sample, top)
        return index_by_top[top]


@step
def _rank(rows: np.ndarray, scores: np.ndarray) -> None:
    """Shell sort, which is quick on the nearly right order of the round before."""
    gap = len(rows)
    while gap > 1:
        gap = 1 if gap < 30 else gap // 3
        for i in range(gap, len(rows)):
            row = rows[i]
            while i >= gap and (scores[rows[i - gap]], row) < (scores[row], rows[i - gap]):
                rows[i] = rows[i - gap]
                i -= gap
            rows[i] = row


@kernel
def _rank_all(queries: Queries, scores: np.ndarray) -> None:
    for q in range(len(queries.ideal)):
        _rank(queries.ranking[queries.starts[q] : queries.starts[q + 1]], scores)


@kernel
def _derive(
    queries: Queries,
    first: int,
    last: int,
    top: int,
    scores: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    score, strength, gain, gradient, hessian = work[0], work[1], work[2], work[3], work[4]
    for q in range(first, last):
        rows = queries.ranking[queries.starts[q] : queries.starts[q + 1]]
        _rank(rows, scores)
        for i, row in enumerate(rows):
            score[i], gain[i] = scores[row], queries.gains[row] / max(queries.ideal[q], 1e-300)
            strength[i] = math.exp(max(score[i] - score[0], -600.0))
            gradient[i] = hessian[i] = 0.0

        spread, pull = score[0] > score[len(rows) - 1], 0.0
        for i in range(min(top, len(rows))):
            own_gradient = own_hessian = 0.0
            for j in range(i + 1, len(rows)):
                worth = (gain[i] - gain[j]) * (queries.discounts[i] - queries.discounts[j])
                if spread:  # close pairs are the ones that a small step can swap
                    worth /= 0.01 + score[i] - score[j]
                upset = strength[j] / (strength[i] + strength[j])
                push = worth * (upset if worth > 0 else 1 - upset)
                curvature = abs(worth) * upset * (1 - upset)
                gradient[j] += push
                hessian[j] += curvature
                own_gradient -= push
                own_hessian += curvature
                pull += 2 * abs(push)
            gradient[i] += own_gradient
            hessian[i] += own_hessian

        # A query with many wrong pairs gets a louder voice, but only logarithmically.
        voice = math.log1p(pull) / math.log(2) / pull if pull > 0 else 1.0
        for i, row in enumerate(rows):
            out[row, 0], out[row, 1] = gradient[i] * voice, hessian[i] * voice
