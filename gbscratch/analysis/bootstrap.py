"""Resampling: how a score would move if its rows, or whole groups of them, were drawn anew."""

from dataclasses import dataclass

import numpy as np

from gbscratch.analysis.blocks import assign_random_blocks
from gbscratch.analysis.confidence_limits import compute_confidence_limits
from gbscratch.analysis.jackknife import MAX_RANKING_CUTS, Jackknife
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.splits import Rows
from gbscratch.protocol.tallies import Resamples


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """A score's shifts in resamples. Equal rows and seeds give equal draws, so models pair up."""

    shifts: np.ndarray
    """NaN where a resample has no score, as ROC AUC has none without both classes."""
    blocks: int
    """How many independent parts were drawn from."""


def resample(judge: Judge, rows: Rows, predictions: Predictions, seed: int, size: int) -> Bootstrap:
    """`size` resamples. More groups than that are dealt into as many blocks, to bound the cost."""
    dataset, weights = judge.dataset, judge.weights(rows)
    rng, blocks = np.random.default_rng(seed), min(dataset.count_groups(rows), size)
    drawn = rng.integers(blocks, size=(size, blocks)) + blocks * np.arange(size)[:, None]
    draws = np.bincount(drawn.ravel(), minlength=size * blocks).reshape(size, blocks)
    resamples = Resamples(
        block=assign_random_blocks(dataset.get_group_ids(rows), blocks, rng),
        draws=np.vstack([np.ones(blocks), draws]),  # first the rows as they are
        weights=np.ones(len(rows)) if weights is None else weights,
        most_cuts=MAX_RANKING_CUTS,
    )
    scores = judge.metric.resampled(dataset.y[rows], predictions, resamples)
    return Bootstrap(scores[1:] - scores[0], blocks)


def interval(
    judge: Judge, rows: Rows, predictions: Predictions, seed: int
) -> tuple[float, float] | None:
    """The confidence interval of a score; None with too few independent groups or time blocks."""
    dataset, weights = judge.dataset, judge.weights(rows)
    score = judge.score(rows, predictions)
    weights = np.ones(len(rows)) if weights is None else weights / weights.max()
    is_scored = weights > 0
    rows, probabilities = rows[is_scored], predictions.probabilities
    predictions = Predictions(
        predictions.labels[is_scored], None if probabilities is None else probabilities[is_scored]
    )
    jackknife = Jackknife(judge.metric, dataset.y[rows], predictions, weights[is_scored])
    group_ids = None if dataset.groups is None else dataset.groups[rows]
    times = None if dataset.times is None else dataset.times[rows]
    estimate = jackknife.estimate_variance(group_ids, times, seed)
    return None if estimate is None else compute_confidence_limits(jackknife, score, estimate)
