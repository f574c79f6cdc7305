"""Leaf values for the absolute, quantile and Huber losses.

Their gradients say which way to go but not how far, so each leaf's value is taken from the
residuals of its rows instead: their quantile, or for Huber one step on from their median.
"""

import numpy as np

from gbscratch.boosting.compiling import step
from gbscratch.boosting.derivatives import HUBER, Objective
from gbscratch.boosting.growing import hand_down_bounds
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.workspace import Shared, rows_shown


@step
def robust_value(
    objective: Objective,
    shared: Shared,
    leaf: int,
    y: np.ndarray,
    scores: np.ndarray,
    derivatives: np.ndarray,
    room: np.ndarray,
) -> float:
    """`room` is (2, rows). These losses' hessians are the rows' weights, sampling included."""
    n_rows, total = 0, 0.0
    for thread in range(len(shared.spans)):
        rows, n_shown = rows_shown(shared, thread, leaf)
        for row in rows[:n_shown]:
            room[0, n_rows], room[1, n_rows] = y[row] - scores[row], derivatives[2 * row + 1]
            total += room[1, n_rows]
            n_rows += 1
    if total == 0:
        return 0.0
    residuals, weights = room[0, :n_rows], room[1, :n_rows]
    is_huber, delta = objective.kind == HUBER, objective.parameter
    value = _select(residuals, weights, total * (0.5 if is_huber else objective.parameter))
    if not is_huber:
        return value
    pull = 0.0
    for i in range(n_rows):
        pull += weights[i] * min(max(residuals[i] - value, -delta), delta)
    return value + pull / total


@step
def _select(values: np.ndarray, weights: np.ndarray, wanted: float) -> float:
    """The least value with `wanted` weight at or below it, by quickselect. Reorders both arrays."""
    start, stop, random = 0, len(values), 1
    while True:
        random = random * 48271 % 2147483647
        pivot = values[start + random % (stop - start)]
        middle, below, equal = start, 0.0, 0.0
        for i in range(start, stop):  # swaps always, and advances if lower: there is no branch
            value, weight = values[i], weights[i]
            values[i], weights[i] = values[middle], weights[middle]
            values[middle], weights[middle] = value, weight
            below += weight * (value < pivot)
            equal += weight * (value == pivot)
            middle += value < pivot
        if below >= wanted and middle > start:
            stop = middle
            continue
        wanted -= below + equal
        start = middle
        for i in range(middle, stop):
            if values[i] == pivot:
                values[i], values[start] = values[start], pivot
                weights[i], weights[start] = weights[start], weights[i]
                start += 1
        if wanted <= 0 or start == stop:
            return pivot


@step
def restore_monotony(
    splits: np.ndarray,
    leaves: np.ndarray,
    rules: Rules,
    counts: np.ndarray,
    values: np.ndarray,
    room: np.ndarray,
) -> None:
    """Clip the new values as growing clipped the old, around the mean under each split."""
    sums, n_rows = room[0], room[1]
    for k in range(len(splits)):
        sums[k], n_rows[k] = values[k] * counts[k], counts[k]
    for k in range(len(splits) - 1, 0, -1):
        source = splits[k].leaf
        sums[source] += sums[k]
        n_rows[source] += n_rows[k]
        sums[k] = sums[source] / n_rows[source]
    leaves[0].lower, leaves[0].upper = -np.inf, np.inf
    for k in range(1, len(splits)):
        source, direction = leaves[splits[k].leaf], rules.directions[leaves[k].split_column]
        hand_down_bounds(
            source, leaves[k], direction, min(max(sums[k], source.lower), source.upper)
        )
    for k in range(len(splits)):
        values[k] = min(max(values[k], leaves[k].lower), leaves[k].upper)
