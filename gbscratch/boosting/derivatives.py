"""The built-in losses row by row: their gradients and hessians by the score, and their values.

Each loop is plain enough for the compiler to vectorise, given an `exp` that it can see into.
"""

import math
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.blocks import BLOCK
from gbscratch.boosting.compiling import inlined, step

GIVEN, SQUARED, QUANTILE, HUBER, TWEEDIE, BINARY, SOFTMAX = range(7)
ROBUST = QUANTILE, HUBER
"""Losses whose leaf values come from the rows themselves, and not from a Newton step."""

_LOG2_E = 1 / math.log(2)
_LN_2 = math.log(2)
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in a float's lowest bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_LARGEST = 1e37  # of a derivative, which is kept in single precision


class Objective(NamedTuple):
    kind: int
    """GIVEN if Python works out the derivatives."""
    parameter: float = 0.0
    """The quantile, Huber's delta, or Tweedie's power."""
    smoothing_width: float = 0.0
    """If positive, the quantile gradient falls linearly to 0 for residuals below this size."""


@inlined
def exp(x: float) -> float:
    """e to the x within 1e-11, held between 1e-30 and 1e30."""
    x = -69.0 if x < -69.0 else 69.0 if x > 69.0 else x
    shifted = np.float64(x * _LOG2_E + _ROUNDER)
    rest = x - (shifted - _ROUNDER) * _LN_2
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return series * np.int64((shifted.view(np.int64) + 1023) << 52).view(np.float64)


@inlined
def _first_weight(weights: np.ndarray, rows: slice) -> int:
    """Unweighted rows share one block of ones."""
    return rows.start if len(weights) > BLOCK else 0


@inlined
def _put(out: np.ndarray, i: int, gradient: float, hessian: float, weight: float) -> None:
    out[2 * i], out[2 * i + 1] = gradient * weight, hessian * weight


@step
def derive(
    objective: Objective,
    y: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    rows: slice,
    work: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """Write a block of `derivatives[output, 2 * row]` (gradient) and the next (hessian)."""
    kind, parameter = objective.kind, objective.parameter
    y, weights, score = y[rows], weights[_first_weight(weights, rows) :], scores[0, rows]
    out = derivatives[0, 2 * rows.start :]
    if kind == SQUARED:
        for i in range(len(y)):
            _put(out, i, score[i] - y[i], 1.0, weights[i])
    elif kind == QUANTILE and objective.smoothing_width > 0:
        for i in range(len(y)):
            ramp = min(abs(score[i] - y[i]) / objective.smoothing_width, 1.0)
            _put(out, i, ((score[i] > y[i]) - parameter) * ramp, 1.0, weights[i])
    elif kind == QUANTILE:
        for i in range(len(y)):
            _put(out, i, (score[i] > y[i]) - parameter, 1.0, weights[i])
    elif kind == HUBER:
        for i in range(len(y)):
            _put(out, i, min(max(score[i] - y[i], -parameter), parameter), 1.0, weights[i])
    elif kind == TWEEDIE:
        for i in range(len(y)):
            seen = min(weights[i] * y[i] * exp((1 - parameter) * score[i]), _LARGEST)
            expected = min(weights[i] * exp((2 - parameter) * score[i]), _LARGEST)
            _put(out, i, expected - seen, (2 - parameter) * expected + (parameter - 1) * seen, 1.0)
    elif kind == BINARY:
        for i in range(len(y)):
            odds_against = exp(-score[i])
            p = 1 / (1 + odds_against)
            _put(out, i, p - y[i], p * p * odds_against, weights[i])
    elif kind == SOFTMAX:
        _softmax(scores, rows, work)
        # K scores have K - 1 degrees of freedom; without this factor the K steps overshoot.
        redundancy = len(scores) / (len(scores) - 1)
        for k in range(len(scores)):
            share, out = work[k], derivatives[k, 2 * rows.start :]
            for i in range(len(y)):
                _put(
                    out,
                    i,
                    share[i] - (y[i] == k),
                    redundancy * share[i] * (1 - share[i]),
                    weights[i],
                )


@step
def _softmax(scores: np.ndarray, rows: slice, work: np.ndarray) -> None:
    """Write class `k`'s probabilities to `work[k]`; two more rows are to work in."""
    n_rows = rows.stop - rows.start
    top, total = work[-1, :n_rows], work[-2, :n_rows]
    top[:], total[:] = -np.inf, 0.0
    for k in range(len(scores)):
        score = scores[k, rows]
        for i in range(n_rows):
            top[i] = score[i] if score[i] > top[i] else top[i]
    for k in range(len(scores)):
        score, share = scores[k, rows], work[k]
        for i in range(n_rows):
            share[i] = exp(score[i] - top[i])
            total[i] += share[i]
    for i in range(n_rows):
        total[i] = 1 / total[i]
    for k in range(len(scores)):
        share = work[k]
        for i in range(n_rows):
            share[i] *= total[i]


@step
def measure(
    objective: Objective,
    y: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    rows: slice,
    work: np.ndarray,
) -> float:
    """The weighted sum of a block's losses, each as scikit-learn's metric of that name has it."""
    kind, parameter = objective.kind, objective.parameter
    y, weights, score = y[rows], weights[_first_weight(weights, rows) :], scores[0, rows]
    if kind == SOFTMAX:
        _softmax(scores, rows, work)
    total = 0.0
    for i in range(len(y)):
        error = y[i] - score[i]
        if kind == SQUARED:
            loss = error * error
        elif kind == QUANTILE:
            loss = max(parameter * error, (parameter - 1) * error)
        elif kind == HUBER:
            inside = min(abs(error), parameter)
            loss = inside * (abs(error) - inside / 2)
        elif kind == TWEEDIE:
            loss = _deviance(y[i], score[i], parameter)
        elif kind == BINARY:
            loss = math.log(1 + exp(score[i] * (1 - 2 * y[i])))
        else:
            loss = -math.log(work[int(y[i]), i])
        total += weights[i] * loss
    return total


@inlined
def _deviance(y: float, score: float, power: float) -> float:
    if power == 1:
        return 2 * (y * (math.log(max(y, 1e-300)) - score - 1) + exp(score))
    if power == 2:
        return 2 * (score - math.log(y) + y * exp(-score) - 1)
    a, b = 1 - power, 2 - power
    return 2 * (y**b / (a * b) - y * exp(a * score) / a + exp(b * score) / b)
