"""Losses: what each allows as a target, where it starts, and how the kernels are to work it out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from gbscratch.boosting import derivatives
from gbscratch.boosting.derivatives import Objective
from gbscratch.boosting.threads import Crew

# Far from the optimum an exponential loss has almost no hessian, and Newton's step is wild.
MAX_LOG_STEP = 10.0

_MIN_TIED_FRACTION = 0.05  # of the total weight, at the most frequent target value
_SMOOTHING_FRACTION = 0.03  # of the other rows' median distance from that value


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to learn from or to validate on."""

    X: np.ndarray | sparse.sparray
    y: np.ndarray
    """float64. Classes are 0, 1, ..."""
    weights: np.ndarray | None = None
    """All above zero."""
    queries: np.ndarray | None = None
    """For ranking, the number of each row's query."""
    weight_scale: float = 1.0
    """The user's weights are `weights * weight_scale`."""

    def rows(self, mask: np.ndarray) -> "Sample":
        weights, queries = (None if a is None else a[mask] for a in (self.weights, self.queries))
        return Sample(self.X[mask], self.y[mask], weights, queries, self.weight_scale)


class Loss:
    objective: Objective
    n_outputs = 1
    max_step = np.inf
    logarithmic = False
    """Whether a score is the logarithm of the prediction."""
    measure_scale = 1.0

    def check(self, y: np.ndarray, name: str) -> None:
        """Raise if the loss is not defined on these targets."""

    def start(self, sample: Sample) -> np.ndarray:
        """The best constant score for each output."""
        raise NotImplementedError

    def category_targets(self, y: np.ndarray) -> list[np.ndarray]:
        """What to average over the rows of a level, to give the level a number."""
        return [y]

    def row_hessian(self, sample: Sample) -> float:
        """The order of size of one row's hessian, which gives a penalty its scale."""
        return 1.0


class SteeredLoss(Loss):
    """A loss that is worked out between rounds, outside the kernel that grows the trees."""

    objective = Objective(derivatives.GIVEN)

    def derive(self, sample: Sample, scores: np.ndarray, out: np.ndarray, crew: Crew) -> None:
        """Write gradients and hessians to `out[output, row]`, for `scores[output, row]`."""
        raise NotImplementedError

    def measure(self, sample: Sample, scores: np.ndarray) -> float:
        raise NotImplementedError


class SquaredError(Loss):
    objective = Objective(derivatives.SQUARED)

    def start(self, sample: Sample) -> np.ndarray:
        return np.array([np.average(sample.y, weights=sample.weights)])


class Quantile(Loss):
    def __init__(self, level: float, sample: Sample | None = None) -> None:
        width = _compute_smoothing_width(sample, level) if sample else 0.0
        self.objective = Objective(derivatives.QUANTILE, float(level), width)

    def start(self, sample: Sample) -> np.ndarray:
        return np.array([_quantile(sample.y, self.objective.parameter, sample.weights)])


class AbsoluteError(Quantile):
    measure_scale = 2.0

    def __init__(self, sample: Sample | None = None) -> None:
        super().__init__(0.5, sample)


class Huber(Loss):
    def __init__(self, delta: float | None, sample: Sample) -> None:
        if delta is None:
            # 1.345 standard deviations, judged by the median deviation, costs 5% on normal errors.
            deviations = abs(sample.y - _quantile(sample.y, 0.5, sample.weights))
            delta = 2 * (_quantile(deviations, 0.5, sample.weights) or deviations.mean() or 1.0)
        self.objective = Objective(derivatives.HUBER, float(delta))

    def start(self, sample: Sample) -> np.ndarray:
        y, delta = sample.y, self.objective.parameter

        def pull(value: float) -> float:
            return np.average(np.clip(y - value, -delta, delta), weights=sample.weights)

        median, reach = _quantile(y, 0.5, sample.weights), 2 * delta
        if not pull(median - reach) > 0 > pull(median + reach):  # flat, or delta is below rounding
            return np.array([median])
        return np.array([optimize.brentq(pull, median - reach, median + reach, xtol=1e-12 * delta)])


class Tweedie(Loss):
    """Power 1 is the Poisson loss, and power 2 the gamma loss."""

    max_step = MAX_LOG_STEP
    logarithmic = True

    def __init__(self, power: float) -> None:
        self.objective = Objective(derivatives.TWEEDIE, float(power))

    def check(self, y: np.ndarray, name: str) -> None:
        if self.objective.parameter == 2 and y.min() <= 0:
            raise ValueError(f"The gamma loss needs {name} above zero, but it has {y.min():g}.")
        if y.min() < 0:
            raise ValueError(f"This loss needs {name} of zero or more, but it has {y.min():g}.")

    def start(self, sample: Sample) -> np.ndarray:
        if not sample.y.any():
            raise ValueError("This loss needs some y above zero, but all are zero.")
        return np.log([np.average(sample.y, weights=sample.weights)])

    def row_hessian(self, sample: Sample) -> float:
        return np.exp((2 - self.objective.parameter) * self.start(sample)[0])


class LogLoss(Loss):
    max_step = MAX_LOG_STEP
    _MOST_CATEGORY_TARGETS = 16

    def __init__(self, n_classes: int) -> None:
        self.n_classes, self.n_outputs = n_classes, 1 if n_classes == 2 else n_classes
        self.objective = Objective(derivatives.BINARY if n_classes == 2 else derivatives.SOFTMAX)

    def start(self, sample: Sample) -> np.ndarray:
        totals = np.bincount(sample.y.astype(np.intp), sample.weights, self.n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), 1e-15))
        return np.diff(logs) if self.n_classes == 2 else logs - logs.mean()

    def row_hessian(self, sample: Sample) -> float:
        return 2 / self.n_classes

    def category_targets(self, y: np.ndarray) -> list[np.ndarray]:
        if self.n_classes == 2:
            return [y]
        commonest = np.argsort(-np.bincount(y.astype(np.intp)), kind="stable")
        return [(y == k).astype(float) for k in commonest[: self._MOST_CATEGORY_TARGETS]]


class UserLoss(SteeredLoss):
    """`function(y, scores)` gives each row's gradient and hessian, and optionally its loss."""

    _NEWTON_STEPS = 50

    def __init__(self, function: Callable[..., Any], in_place_of: Loss) -> None:
        self._function, self._usual = function, in_place_of
        self.n_outputs, self.max_step = in_place_of.n_outputs, in_place_of.max_step

    def category_targets(self, y: np.ndarray) -> list[np.ndarray]:
        return self._usual.category_targets(y)

    def row_hessian(self, sample: Sample) -> float:
        scores = np.repeat(self.start(sample)[:, None], len(sample.y), axis=1)
        return np.average(self._call(sample, scores)[1], 1, sample.weights).mean()

    def gives_values(self, sample: Sample) -> bool:
        return len(self._call(sample, np.zeros((self.n_outputs, len(sample.y))))) == 3

    def start(self, sample: Sample) -> np.ndarray:
        """Newton's method on a constant, taking only steps that shrink the gradient."""

        def slopes(constant: np.ndarray) -> list[np.ndarray]:
            scores = np.repeat(constant[:, None], len(sample.y), axis=1)
            return [np.average(d, 1, sample.weights) for d in self._call(sample, scores, False)[:2]]

        constant, reach = np.zeros(self.n_outputs), 1.0
        gradient, hessian = slopes(constant)
        if gradient.any() and not hessian.any():
            raise ValueError("loss gave a hessian of 0 for every row. Return 1 in its place.")
        for _ in range(self._NEWTON_STEPS):
            step = -reach * np.divide(gradient, hessian, np.zeros_like(hessian), where=hessian > 0)
            if np.allclose(constant + step, constant, rtol=1e-10, atol=0):
                break
            with np.errstate(all="ignore"):
                tried = slopes(constant + step)
            if abs(tried[0]).sum() <= abs(gradient).sum():
                constant, (gradient, hessian), reach = constant + step, tried, min(2 * reach, 1)
            else:
                reach /= 4
        return constant

    def derive(self, sample: Sample, scores: np.ndarray, out: np.ndarray, crew: Crew) -> None:
        for side, values in enumerate(self._call(sample, scores)[:2]):
            with np.errstate(over="ignore"):
                out[..., side] = values if sample.weights is None else values * sample.weights
        if not np.isfinite(out).all():
            raise ValueError("loss gave a gradient or hessian beyond single precision.")

    def measure(self, sample: Sample, scores: np.ndarray) -> float:
        return float(np.average(self._call(sample, scores)[2], weights=sample.weights))

    def _call(self, sample: Sample, scores: np.ndarray, strict: bool = True) -> list[np.ndarray]:
        given = scores[0].copy() if self.n_outputs == 1 else scores.T.copy()
        result = self._function(sample.y.copy(), given)
        if not isinstance(result, tuple | list) or len(result) not in (2, 3):
            raise ValueError("loss must return (gradient, hessian) or (gradient, hessian, loss).")
        parts = [np.asarray(part, float) for part in result]
        for i, name in enumerate(["gradient", "hessian"]):
            if parts[i].shape != given.shape:
                raise ValueError(
                    f"loss gave a {name} of shape {parts[i].shape}, not {given.shape}."
                )
            if strict and not np.isfinite(parts[i]).all():
                raise ValueError(f"loss gave a {name} that is NaN or infinite.")
            parts[i] = np.atleast_2d(parts[i].T)
        if strict and parts[1].min() < 0:
            raise ValueError("loss gave a negative hessian. Clip it at a small positive number.")
        return parts


def _compute_smoothing_width(sample: Sample, quantile: float) -> float:
    """Return the residual size below which the quantile gradient shrinks; 0 if ties are rare.

    Scores reach a tied target value but never cross it. With a gradient that is only a sign, those
    rows would look like the rows still far from their targets, and no split would separate them.
    """
    values, value_indices, counts = np.unique(sample.y, return_inverse=True, return_counts=True)
    totals = np.bincount(value_indices, sample.weights)
    mode_index = np.argmax(totals * (counts > 1))
    min_fraction = min(_MIN_TIED_FRACTION, quantile / 2, (1 - quantile) / 2)
    is_frequent = counts[mode_index] > 1 and totals[mode_index] >= min_fraction * totals.sum()
    if not is_frequent or len(values) == 1:
        return 0.0
    distances = np.delete(abs(values - values[mode_index]), mode_index)
    return _SMOOTHING_FRACTION * _quantile(distances, 0.5, np.delete(totals, mode_index))


def _quantile(values: np.ndarray, level: float, weights: np.ndarray | None) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
