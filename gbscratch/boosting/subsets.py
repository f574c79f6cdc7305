"""Subsets: how a node divides the levels of a category.

The best division in two is a cut of the levels in order of their own Newton steps (Fisher, 1958).
Sorted so, the levels are scanned like any other feature's bins.
"""

from typing import Any, NamedTuple

import numpy as np

from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.histogram import Units
from gbscratch.boosting.lanes import load, repeat, store
from gbscratch.boosting.rules import Rules

MOST_CODES = 32
_PRIOR_ROWS = 10  # each level's step is drawn towards the node's, as if by this many rows


class SortedLevels(NamedTuple):
    order: np.ndarray
    """The codes that the node has rows of, lowest step first."""
    steps: np.ndarray
    sums: np.ndarray
    """Running sums of their cells."""


def room_to_sort_levels() -> SortedLevels:
    sums = np.zeros(4 * MOST_CODES, np.int64)  # a vector of cells may start at the last one
    return SortedLevels(np.zeros(MOST_CODES, np.int64), np.zeros(MOST_CODES), sums)


@step
def sort_levels(
    cells: np.ndarray, leaf: Any, units: Units, rules: Rules, levels: SortedLevels
) -> int:
    """Fill in `levels` from one feature's `cells`, and return how many there are."""
    order, steps, sums = levels
    mean = leaf.gradient / leaf.hessian
    prior = _PRIOR_ROWS * leaf.hessian / (leaf.hessian & units.count_mask)
    n_levels = 0
    for code in range(len(cells) // 2):
        gradient, hessian = cells[2 * code], cells[2 * code + 1]
        if hessian:
            surplus, i = (mean * hessian - gradient) / (hessian + prior), n_levels
            if (hessian & units.count_mask) < rules.min_rows:
                surplus = 0.0  # too few rows to be a leaf are too few to say where they belong
            while i and steps[i - 1] > surplus:
                steps[i], order[i] = steps[i - 1], order[i - 1]
                i -= 1
            steps[i], order[i] = surplus, code
            n_levels += 1
    running = repeat((0,), 2)
    for i in range(n_levels):
        running = running + load(cells, 2 * order[i], 2)
        store(sums, 2 * i, running)
    return n_levels


@inlined
def subset_of(codes: np.ndarray) -> int:
    bits = 0
    for code in codes:
        bits |= 1 << code
    return bits
