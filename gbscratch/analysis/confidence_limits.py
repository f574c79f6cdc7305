"""Confidence limits from a score and its variance, skewed away from the bounds of the metric."""

import math

from scipy.special import betaincinv, ndtri, stdtrit

from gbscratch.analysis.jackknife import Jackknife, VarianceEstimate
from gbscratch.protocol.tallies import EPSILON

LEVEL = 0.95
_QUANTILE = (1 + LEVEL) / 2
_METRIC_RANGES = {
    "matthews_corrcoef": (1.0, -1.0),
    "brier_score": (0.0, 2.0),
    "log_loss": (0.0, -math.log(EPSILON)),
}
"""The best and worst value of each classification metric for which they are not 1 and 0."""
_PRIOR_ERROR_COUNT = 0.2
"""Misclassifications added to the variance, so that a test set with none has a sample size."""


def compute_confidence_limits(
    jackknife: Jackknife, score: float, estimate: VarianceEstimate
) -> tuple[float, float]:
    """The lower and upper limit of `score`, at LEVEL."""
    if jackknife.metric.name == "r2":
        low, high = _compute_loss_limits(1 - score, estimate)
        return 1 - high, 1 - low
    if jackknife.predictions.probabilities is None:
        return _compute_loss_limits(score, estimate)
    return _compute_classification_limits(jackknife, score, estimate)


def _compute_loss_limits(loss: float, estimate: VarianceEstimate) -> tuple[float, float]:
    """Student's t interval on the log scale. Only the upper limit depends on the heavy tail."""
    relative_error = min(math.sqrt(estimate.variance) / loss, 1.0) if loss > 0 else 0.0
    low = loss * math.exp(-stdtrit(estimate.degrees_of_freedom, _QUANTILE) * relative_error)
    high = loss * math.exp(stdtrit(estimate.tail_degrees_of_freedom, _QUANTILE) * relative_error)
    return low, high


def _compute_classification_limits(
    jackknife: Jackknife, score: float, estimate: VarianceEstimate
) -> tuple[float, float]:
    """Korn and Graubard's interval: Clopper and Pearson's, at the effective sample size.

    The score is treated as a rate: its distance from the best value, over the metric's range.
    """
    metric = jackknife.metric
    best, worst = _METRIC_RANGES.get(metric.name, (1.0, 0.0))
    span = abs(worst - best)
    rate = min(abs(score - best) / span, 1)
    cost = jackknife.compute_error_cost(estimate.error_weight) / span
    prior = _PRIOR_ERROR_COUNT * cost
    size = (rate * (1 - rate) + prior) / (estimate.variance / span**2 + prior * cost)
    degrees = [estimate.degrees_of_freedom, estimate.tail_degrees_of_freedom]
    low_size, high_size = size * (ndtri(_QUANTILE) / stdtrit(degrees, _QUANTILE)) ** 2
    low = betaincinv(low_size * rate, low_size * (1 - rate) + 1, 1 - _QUANTILE) if rate > 0 else 0
    high = betaincinv(high_size * rate + 1, high_size * (1 - rate), _QUANTILE) if rate < 1 else 1
    limits = [float(best + (worst - best) * limit) for limit in (low, high)]
    return min(limits), max(limits)
