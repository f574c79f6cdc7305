"""Conditions: which rows a split moves. For one row, for a vector of rows, and for a block."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbscratch.boosting.blocks import BLOCK, aligned_empty
from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.lanes import at, load, view, where
from gbscratch.boosting.rowsets import (
    SET,
    all_if,
    load_eight,
    selector,
    store_eight,
    store_set,
    transpose,
)

_KEPT = 16  # categorical features whose digits are at hand


class Answers(NamedTuple):
    moved: np.ndarray
    """For each condition, the set of rows that it would move."""
    digits: np.ndarray
    """The digits of the codes of some features, each in the place `feature % _KEPT`."""
    holders: np.ndarray


def room_for_answers(n_conditions: int) -> Answers:
    return Answers(
        aligned_empty((max(n_conditions, 1) * SET,), np.uint8),
        aligned_empty((_KEPT * BLOCK,), np.uint8),
        np.empty(_KEPT, np.int32),
    )


@inlined
def moves(code: int, low: int, high: int, subset: int) -> np.int64:
    """All ones if a split moves a row with this code, or else 0.

    A choice made on a boolean would be compiled to a branch, which new rows mispredict.
    """
    if subset:
        return ((np.int64(subset) >> min(code, 63)) & 1) - 1
    return (np.int64(np.uint8(high - low)) - np.int64(np.uint8(code - low))) >> 63


@inlined
def moving(codes: Any, low: int, high: int, subset: int) -> Any:
    """`moves` for lanes of codes, as a mask."""
    if not subset:
        return codes - low > high - low
    nearest, left = codes | 255, np.int64(subset)
    while left:
        nearest = min(nearest, codes ^ trailing_zeros(left))
        left &= left - 1
    return nearest > 0


@step
def check_conditions(
    conditions: np.ndarray, codes: np.ndarray, slot_of: np.ndarray, first: int, answers: Answers
) -> None:
    """Fill in `answers.moved` for the block from row `first` of `codes[slot_of[feature]]`."""
    answers.holders[:] = -1
    for c in range(len(conditions)):
        split = conditions[c]
        start = at(slot_of, split.feature) * codes.shape[1] + first
        if split.subset:
            digits = _digits(codes, start, split.feature, answers)
            moved = _outside_subset(np.int64(split.subset), 0, digits)
        else:
            moved = _outside_range(codes, start, split.low, split.high)
        store_set(answers.moved, c * SET, moved)


@inlined
def _outside_range(codes: np.ndarray, start: int, low: int, high: int) -> Any:
    moved = view(all_if(0), np.uint8)
    for bit in range(8):
        outside = moving(load(codes, start + bit * SET, SET), low, high, 0)
        moved = where(outside, moved + (1 << bit), moved)
    return view(moved, np.int64)


@inlined
def _digits(codes: np.ndarray, start: int, feature: int, answers: Answers) -> Any:
    place = feature & (_KEPT - 1)
    if answers.holders[place] != feature:
        answers.holders[place] = feature
        store_eight(answers.digits, place * BLOCK, transpose(load_eight(codes, start)))
    return load_eight(answers.digits, place * BLOCK)


@inlined
def _lacks(subset: int, code: int, digits: Any) -> Any:
    return all_if(~subset >> code)


_outside_subset = functools.reduce(selector, range(5), _lacks)  # subsets are of 32 codes
