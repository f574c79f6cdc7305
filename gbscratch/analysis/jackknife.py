"""The sampling variance of a test score, by the delete-one-block jackknife."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from gbscratch.analysis.blocks import (
    assign_random_blocks,
    assign_time_blocks,
    choose_block_count,
    estimate_autocorrelation_time,
    is_autocorrelated,
)
from gbscratch.protocol.metrics import Metric
from gbscratch.protocol.predictions import Predictions, joined
from gbscratch.protocol.tallies import Resamples

MIN_INDEPENDENT_UNITS = 20
MIN_AUTOCORRELATION_TIMES = 10
"""The length, in autocorrelation times, below which a series does not reveal its variance."""
MIN_DEGREES_OF_FREEDOM = 2
MAX_BLOCKS = 1_000
MAX_RANKING_CUTS = 200
LABEL_SMOOTHING = 0.02
"""Keeps the log loss of a hypothetical misclassification realistic."""
RANKING_ERROR_FRACTION = 0.25
"""The fraction of the other class that a typical misranked row is swapped with."""


@dataclass(frozen=True)
class VarianceEstimate:
    """The variance of a score, and how well it is known."""

    variance: float
    degrees_of_freedom: float
    """From the effective number of blocks, given their weights (Kish)."""
    tail_degrees_of_freedom: float
    """Lower where a few blocks contribute most of `variance` (Welch-Satterthwaite)."""
    error_weight: float = 0.0
    """The weight of the rows that one independent misclassification affects."""


@dataclass(frozen=True, eq=False)
class Jackknife:
    """Estimates the variance of `metric` on rows whose `weights` are all positive."""

    metric: Metric
    y: np.ndarray
    predictions: Predictions
    weights: np.ndarray

    def estimate_variance(
        self, group_ids: np.ndarray | None, times: np.ndarray | None, seed: int
    ) -> VarianceEstimate | None:
        """The variance, given dependence within groups and in time; None with too few blocks."""
        rng = np.random.default_rng(seed)
        unit_ids = np.arange(len(self.y)) if group_ids is None else group_ids
        group_blocks = assign_random_blocks(unit_ids, MAX_BLOCKS, rng)
        if group_blocks.max() + 1 < MIN_INDEPENDENT_UNITS:
            return None
        if times is None:
            return self._estimate_from_blocks(group_blocks)
        steps = assign_time_blocks(times, MAX_BLOCKS)
        autocorrelation_time = self._estimate_autocorrelation_time(steps)
        if autocorrelation_time is None:
            return None
        step_count = steps.max() + 1
        time_blocks = assign_time_blocks(
            steps, choose_block_count(step_count, autocorrelation_time)
        )
        estimate = self._estimate_from_blocks(time_blocks)
        if group_ids is not None:
            cells = assign_random_blocks(group_ids * MAX_BLOCKS + time_blocks, MAX_BLOCKS, rng)
            by_group, by_cell = map(self._estimate_from_blocks, (group_blocks, cells))
            estimate = _combine_two_way(by_group, estimate, by_cell)
        # A series that is barely long enough understates its autocorrelation and its variance.
        shortness = min(MIN_AUTOCORRELATION_TIMES * (autocorrelation_time - 1) / step_count, 1)
        return replace(estimate, variance=estimate.variance * (1 + shortness**2) ** 2)

    def compute_influences(self, blocks: np.ndarray) -> np.ndarray:
        """The centered change in the score when each block is deleted; 0 if no score is left."""
        draws = 1 - np.eye(blocks.max() + 1)
        resamples = Resamples(blocks, draws, self.weights, MAX_RANKING_CUTS)
        scores = pd.Series(self.metric.resampled(self.y, self.predictions, resamples))
        return (scores - scores.mean()).fillna(0).to_numpy()

    def compute_error_cost(self, error_weight: float) -> float:
        """The largest change in a classification score from one more row of `error_weight`.

        The row is of the rarest or the commonest class, and is predicted as either.
        """
        probabilities = np.asarray(self.predictions.probabilities)
        class_weights = pd.Series(np.bincount(self.y, self.weights, probabilities.shape[1]))
        by_weight = class_weights.sort_values(kind="stable").index
        present_count = max(int(np.count_nonzero(class_weights)), 2)
        actual, predicted = np.transpose([*product(by_weight[[-present_count, -1]], repeat=2)])
        one_hot = np.eye(len(class_weights))[predicted]
        smoothed = (1 - LABEL_SMOOTHING) * one_hot + LABEL_SMOOTHING / len(class_weights)
        extra = Predictions(predicted, one_hot if self.metric.ranks_rows else smoothed)
        resamples = Resamples(
            np.r_[np.zeros(len(self.y), dtype=np.int64), 1:5],
            np.maximum(np.eye(5), np.eye(5)[0]),  # the real rows alone, then with each extra row
            np.r_[self.weights, [error_weight] * 4],
            MAX_RANKING_CUTS,
        )
        y, predictions = np.r_[self.y, actual], joined([self.predictions, extra])
        scores = self.metric.resampled(y, predictions, resamples)
        cost = float(np.fmax.reduce(np.abs(scores - scores[0])))
        return RANKING_ERROR_FRACTION * cost if self.metric.ranks_rows else cost

    def _estimate_autocorrelation_time(self, steps: np.ndarray) -> float | None:
        """The autocorrelation time of the errors, in `steps`; None if there are too few steps."""
        step_weights = np.bincount(steps, self.weights)
        if len(step_weights) < MIN_INDEPENDENT_UNITS:
            return None
        # Residuals show dependence that a sample of skewed or 0/1 losses often hides.
        residuals = self.weights * self._compute_residuals()
        series = (
            self.compute_influences(steps),
            np.bincount(steps, residuals) / step_weights,
            np.bincount(steps, np.abs(residuals)) / step_weights,
        )
        autocorrelation_time = max(map(estimate_autocorrelation_time, series))
        is_too_short = len(step_weights) < MIN_AUTOCORRELATION_TIMES * autocorrelation_time
        if is_too_short and any(map(is_autocorrelated, series)):
            return None
        return autocorrelation_time

    def _compute_residuals(self) -> np.ndarray:
        probabilities = self.predictions.probabilities
        if probabilities is None:
            return self.y - self.predictions.labels
        return self.y - probabilities @ np.arange(probabilities.shape[1])

    def _estimate_from_blocks(self, blocks: np.ndarray) -> VarianceEstimate:
        squares = self.compute_influences(blocks) ** 2
        variance = float(squares.sum()) * (1 - 1 / len(squares))
        block_weights = np.bincount(blocks, self.weights)
        degrees, tail_degrees = map(_compute_degrees_of_freedom, (block_weights, squares))
        if self.predictions.probabilities is None:
            return VarianceEstimate(variance, degrees, min(tail_degrees, degrees))
        row_weight = np.average(self.weights, weights=self.weights)
        block_weight = np.average(block_weights, weights=block_weights)
        # The weight of an error is a row's times the design effect on the misclassification count.
        # One pseudo-error that affects a whole block makes it a block's if there is no other.
        errors = np.bincount(blocks, self.weights * (self.y != self.predictions.labels))
        error_rate = errors.sum() / block_weights.sum()
        dispersion = np.sum((errors - error_rate * block_weights) ** 2) + row_weight * block_weight
        error_weight = max(dispersion / (errors.sum() * (1 - error_rate) + row_weight), row_weight)
        # Binomial limits already allow for the skew if errors affect single rows or whole blocks.
        non_binomial = (1 - row_weight / error_weight) ** 2 * (
            1 - (error_weight / block_weight) ** 2
        )
        tail_degrees = 1 / max(non_binomial / tail_degrees, 1 / degrees)
        return VarianceEstimate(variance, degrees, tail_degrees, error_weight)


def _compute_degrees_of_freedom(sizes: np.ndarray) -> float:
    """One less than the number of equal values that would be as concentrated as `sizes`."""
    effective_count = 1 / np.sum((sizes / sizes.sum()) ** 2) if sizes.any() else len(sizes)
    return max(float(effective_count) - 1, MIN_DEGREES_OF_FREEDOM)


def _combine_two_way(
    by_group: VarianceEstimate, by_time: VarianceEstimate, by_cell: VarianceEstimate
) -> VarianceEstimate:
    """Cameron, Gelbach and Miller's two-way clustering, and no less than either way alone."""
    two_way = by_group.variance + by_time.variance - by_cell.variance
    return VarianceEstimate(
        max(two_way, by_group.variance, by_time.variance),
        min(by_group.degrees_of_freedom, by_time.degrees_of_freedom),
        min(by_group.tail_degrees_of_freedom, by_time.tail_degrees_of_freedom),
        max(by_group.error_weight, by_time.error_weight),
    )
