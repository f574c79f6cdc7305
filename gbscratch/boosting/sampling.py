"""Sampling: which rows a tree sees, and which columns a node may split on.

Each draw is a hash of the seed and of what it decides, so no thread's draws depend on another's.
"""

import numpy as np

from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.lanes import at
from gbscratch.boosting.partition import WORD
from gbscratch.boosting.rules import Rules

_SURVEY = 2048  # rows from which the threshold of gradient sampling is estimated


@inlined
def mix(key: int, item: int) -> np.int64:
    """A new key from a key and a number, by the SplitMix64 finaliser."""
    bits = np.uint64(key) + np.uint64(item + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))


@inlined
def uniform(key: int, item: int) -> float:
    """A draw from 0 to 1."""
    return mix(key, item) * 2.0**-63


@step
def sample_uniformly(rate: float, key: int, start: int, stop: int, bits: np.ndarray) -> None:
    """Clear the bits of the rows among `start:stop` that are not chosen."""
    for i, first in enumerate(range(start, stop, WORD)):
        chosen = np.int64(0)
        for bit in range(WORD):
            chosen |= np.int64(uniform(key, first + bit) < rate) << bit
        bits[i] &= chosen


@inlined
def _importance(derivatives: np.ndarray, row: int, balance: float) -> float:
    gradient, hessian = np.float64(at(derivatives, 2 * row)), at(derivatives, 2 * row + 1)
    return np.sqrt(gradient**2 + (balance * hessian) ** 2)


@step
def gradient_threshold(
    derivatives: np.ndarray, n_rows: int, rate: float, key: int
) -> tuple[float, float]:
    """For minimal variance sampling: the importance from which rows are certain, and its balance.

    A row's importance joins its gradient and its hessian, the latter at the typical leaf value.
    """
    stride = max(n_rows // _SURVEY, 1)
    survey = range(mix(key, -2) % stride, n_rows, stride)
    gradient, hessian = 1e-100, 1e-100
    for row in survey:
        gradient += abs(derivatives[2 * row])
        hessian += derivatives[2 * row + 1]
    balance, threshold = 0.3 * gradient / hessian, gradient / len(survey) / rate
    for _ in range(6):
        expected = 1e-9
        for row in survey:
            expected += min(_importance(derivatives, row, balance) / threshold, 1.0)
        threshold *= expected / (rate * len(survey))
    return threshold, balance


@step
def sample_by_gradient(
    derivatives: np.ndarray,
    threshold: float,
    balance: float,
    key: int,
    start: int,
    stop: int,
    bits: np.ndarray,
) -> None:
    """Choose rows in proportion to their importance, and weight them so that sums are unbiased."""
    for i, first in enumerate(range(start, stop, WORD)):
        chosen, own = np.int64(0), derivatives[2 * first :]
        for bit in range(WORD):
            chance = min(_importance(own, bit, balance) / threshold, 1.0)
            is_chosen = uniform(key, first + bit) < chance
            weight = is_chosen / max(chance, 1e-30)
            own[2 * bit] *= weight
            own[2 * bit + 1] *= weight
            chosen |= np.int64(is_chosen) << bit
        bits[i] &= chosen


@step
def sample_columns(rules: Rules, key: int, allowed: np.ndarray) -> None:
    """Keep a random choice of the allowed columns: the same share of them as of all columns."""
    remaining = 0
    for column in range(len(allowed)):
        remaining += allowed[column]
    wanted = -(-remaining * rules.columns_per_node // len(allowed))
    for column in range(len(allowed)):
        if allowed[column]:
            allowed[column] = uniform(key, column) * remaining < wanted
            wanted -= allowed[column]
            remaining -= 1
