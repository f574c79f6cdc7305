"""A loss says how wrong a score is. Boosting asks it three things.

    start       Which constant is best?
    residuals   Which way should each row's score move? This is minus the loss's derivative.
    step        How far should these rows move?

Targets `y` and scores `F` have a row for each row and a column for each score: one for a number
or for two classes, and otherwise one for each class.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, logit, softmax

LEAST_CURVATURE = 1e-16
"""A probability of exactly 0 or 1 has no curvature, and Newton's step divides by it."""


@dataclass(frozen=True)
class Errors:
    """How some rows stand on one score, at the start of a round."""

    gaps: np.ndarray
    """y - F."""
    residuals: np.ndarray
    curvatures: np.ndarray
    weights: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Errors":
        return Errors(*(column[rows] for column in vars(self).values()))


class Loss(ABC):
    """What boosting needs to know about a loss."""

    @abstractmethod
    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        """Each row's loss."""

    @abstractmethod
    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best constant for each score."""

    @abstractmethod
    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        """The pseudo-residuals."""

    def curvatures(self, F: np.ndarray) -> np.ndarray:
        """The second derivatives; 1 for a loss that has no useful ones."""
        return np.ones_like(F)

    def step(self, errors: Errors, direction: np.ndarray, l2: float) -> float:
        """The multiple of `direction` to add to the scores. Within a leaf, `direction` is all 1.

        This is Newton's step, slope over curvature: the lowest point of the parabola that
        matches the loss here.
        """
        slope = errors.weights @ (errors.residuals * direction)
        curvature = errors.weights @ (errors.curvatures * direction**2)
        return slope / (curvature + l2)


class SquaredError(Loss):
    """(y - F)², whose pseudo-residual is the plain residual. Derivatives are those of its half."""

    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return (y - F)[:, 0] ** 2

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.average(y, axis=0, weights=weights)

    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return y - F


class AbsoluteError(Loss):
    """|y - F|. Every row pulls equally hard, however far off it is."""

    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return abs(y - F)[:, 0]

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([median(y[:, 0], weights)])

    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return np.sign(y - F)

    def step(self, errors: Errors, direction: np.ndarray, l2: float) -> float:
        """No parabola fits this loss, but the exact line search is only a median."""
        return median(errors.gaps / direction, errors.weights * abs(direction))


@dataclass(frozen=True)
class Huber(Loss):
    """Squared within `delta` of the target, and absolute beyond."""

    delta: float

    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        clipped = self.residuals(y, F)
        return (clipped * (y - F - clipped / 2))[:, 0]

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The constant at which the rows' pulls cancel."""
        balance = brentq(
            lambda F: weights @ self.residuals(y[:, 0], F), y.min(), y.max(), maxiter=2000
        )
        return np.array([balance])

    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return np.clip(y - F, -self.delta, self.delta)

    def step(self, errors: Errors, direction: np.ndarray, l2: float) -> float:
        """Friedman's rule: go to the median, then on by the mean of what is left, clipped."""
        to_median = AbsoluteError().step(errors, direction, l2)
        left = self.residuals(errors.gaps, to_median * direction)
        return to_median + errors.weights @ (left * direction) / (errors.weights @ direction**2)


class LogLoss(Loss):
    """-log p(the true class), for two classes. F is the log odds, so p = 1 / (1 + exp(-F))."""

    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, F) - y * F)[:, 0]

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return logit(np.average(y, axis=0, weights=weights))

    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return y - expit(F)

    def curvatures(self, F: np.ndarray) -> np.ndarray:
        p = expit(F)
        return np.maximum(p * (1 - p), LEAST_CURVATURE)


class SoftmaxLoss(Loss):
    """-log p(the true class), for K classes. Each p is in proportion to exp(its own F)."""

    def __call__(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return -(y * log_softmax(F, axis=1)).sum(axis=1)

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        log_shares = np.log(np.average(y, axis=0, weights=weights))
        return log_shares - log_shares.mean()

    def residuals(self, y: np.ndarray, F: np.ndarray) -> np.ndarray:
        return y - softmax(F, axis=1)

    def curvatures(self, F: np.ndarray) -> np.ndarray:
        """All K scores move at once, though only K - 1 are free, so each step is shortened."""
        p, K = softmax(F, axis=1), F.shape[1]
        return np.maximum(p * (1 - p), LEAST_CURVATURE) * K / (K - 1)


def median(values: np.ndarray, weights: np.ndarray) -> float:
    """The value with half the weight on each side; midway, if that falls between two."""
    order = values.argsort()
    running = weights[order].cumsum()
    low, high = (running.searchsorted(running[-1] / 2, side) for side in ("left", "right"))
    return (values[order[low]] + values[order[high]]) / 2
