"""Routing: how rows find their leaves, and take their values.

A block of rows goes through a tree together, as sets of bits, so that one vector instruction does a
split for all of them. Each distinct condition is tested once for all the trees that use it. A
shallow tree's outline gives the digits of each row's leaf number; a deeper tree gets them from its
leaves' sets. A few rows, or a very big tree, are quicker to walk.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbscratch.boosting.blocks import BLOCK, aligned_empty
from gbscratch.boosting.compiling import inlined, kernel, step
from gbscratch.boosting.conditions import Answers, check_conditions, moves, room_for_answers
from gbscratch.boosting.lanes import at, convert, load, look_up, store
from gbscratch.boosting.outlines import TABLE, Outlines, follow_outline
from gbscratch.boosting.rowsets import (
    SET,
    all_if,
    load_eight,
    load_set,
    store_eight,
    store_set,
    transpose,
)
from gbscratch.boosting.trees import Trees

MOST_LEAVES = 256  # that a byte can number
FEWEST_ROWS = 16

_WIDTH = 16


class Router(NamedTuple):
    """Room to route a block in."""

    answers: Answers
    members: np.ndarray
    """For each leaf, the set of its rows."""
    leaves: np.ndarray
    """Each row's leaf number."""
    nodes: np.ndarray


def room_to_route(n_conditions: int) -> Router:
    return Router(
        room_for_answers(n_conditions),
        aligned_empty(((MOST_LEAVES + 8) * SET,), np.uint8),
        aligned_empty((BLOCK,), np.uint8),
        np.empty(BLOCK, np.int32),
    )


@step
def add_tree(
    splits: np.ndarray,
    condition_of: np.ndarray,
    values: np.ndarray,
    outlines: Outlines,
    t: int,
    router: Router,
    scores: np.ndarray,
) -> None:
    """Add a tree's values to the scores of the block whose conditions have been tested."""
    moved, leaves = router.answers.moved, router.leaves
    if outlines.tests[t, 0]:
        digits = follow_outline(outlines.tests[t], moved)
    else:
        _divide_block(splits, condition_of, moved, router.members)
        digits = _find_digits(router.members, len(splits), leaves)
    store_eight(leaves, 0, transpose(digits))

    n_whole = 0
    if len(splits) <= TABLE:
        values, n_whole = outlines.values[t], len(scores) // _WIDTH * _WIDTH
        held = load(values, 0, TABLE)
        for i in range(0, n_whole, _WIDTH):
            found = look_up(values, held, load(leaves, i, _WIDTH))
            store(scores, i, load(scores, i, _WIDTH) + convert(found, np.float64))
    rest, leaves = scores[n_whole:], leaves[n_whole:]
    for i in range(len(rest)):
        rest[i] += values[leaves[i]]


@inlined
def _divide_block(
    splits: np.ndarray, condition_of: np.ndarray, moved: np.ndarray, members: np.ndarray
) -> None:
    store_set(members, 0, all_if(1))
    for k in range(1, len(splits)):
        rows = load_set(members, splits[k].leaf * SET)
        leaving = rows & load_set(moved, condition_of[k] * SET)
        store_set(members, splits[k].leaf * SET, rows ^ leaving)
        store_set(members, k * SET, leaving)


@inlined
def _find_digits(members: np.ndarray, n_leaves: int, digits: np.ndarray) -> Any:
    """Eight leaves at a time differ in their three lowest digits, and share the others."""
    ones = twos = fours = nobody = all_if(0)
    for k in range(8):
        store_set(members, (n_leaves + k) * SET, nobody)
        store_set(digits, k * SET, nobody)
    for first in range(0, n_leaves, 8):
        a, b, c, d, e, f, g, h = load_eight(members, first * SET)
        ones, twos, fours = ones | b | d | f | h, twos | c | d | g | h, fours | e | f | g | h
        everyone, higher = a | b | c | d | e | f | g | h, first
        while higher:
            digit = trailing_zeros(higher) * SET
            store_set(digits, digit, load_set(digits, digit) | everyone)
            higher &= higher - 1
    return (ones, twos, fours) + load_eight(digits, 0)[3:]  # noqa: RUF005 (Numba cannot unpack)


@inlined
def _descend(
    splits: np.ndarray, node: int, codes: np.ndarray, slot_of: np.ndarray, row: int
) -> np.int64:
    split = splits[np.uint64(node)]
    code = at(codes, at(slot_of, split.feature) * codes.shape[1] + row)
    mask = moves(code, split.low, split.high, split.subset)
    return split.left + ((split.right - split.left) & mask)


@step
def walk_rows(
    splits: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    slot_of: np.ndarray,
    first: int,
    nodes: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add a tree's values to a block of scores. Rows go down in step, so their loads overlap."""
    nodes[:] = deepest = splits[0].right
    while deepest > 0:
        deepest = 0
        for i in range(len(scores)):
            if nodes[i] > 0:
                nodes[i] = _descend(splits, nodes[i], codes, slot_of, first + i)
                deepest = max(deepest, nodes[i])
    for i in range(len(scores)):
        scores[i] += values[-nodes[i]]


@kernel
def walk_trees(
    trees: Trees, codes: np.ndarray, slot_of: np.ndarray, nodes: np.ndarray, scores: np.ndarray
) -> None:
    """Add all the trees' values to the scores of a few rows, with the trees going down in step."""
    for row in range(scores.shape[1]):
        for t in range(len(nodes)):
            nodes[t] = trees.splits[trees.starts[t]].right
        deepest = 1
        while deepest > 0:
            deepest = 0
            for t in range(len(nodes)):
                if nodes[t] > 0:
                    node = _descend(trees.splits, trees.starts[t] + nodes[t], codes, slot_of, row)
                    nodes[t], deepest = node, max(deepest, node)
        for first in range(0, len(nodes), len(scores)):
            for k in range(len(scores)):
                scores[k, row] += trees.values[trees.starts[first + k] - nodes[first + k]]


@kernel
def route_trees(
    trees: Trees,
    codes: np.ndarray,
    slot_of: np.ndarray,
    first: int,
    stop: int,
    scores: np.ndarray,
    conditions: np.ndarray,
    condition_of: np.ndarray,
    outlines: Outlines,
    router: Router,
) -> None:
    """Add the trees' values to `scores[:, first:stop]`, the rows that `codes` are of."""
    for start in range(first, stop, BLOCK):
        check_conditions(conditions, codes, slot_of, start - first, router.answers)
        for output in range(len(scores)):  # one at a time, so that its scores stay in the cache
            block = scores[output, start : min(start + BLOCK, stop)]
            for t in range(output, len(trees.starts) - 1, len(scores)):
                tree = slice(trees.starts[t], trees.starts[t + 1])
                splits, values = trees.splits[tree], trees.values[tree]
                if len(splits) > MOST_LEAVES:
                    walk_rows(splits, values, codes, slot_of, start - first, router.nodes, block)
                else:
                    add_tree(splits, condition_of[tree], values, outlines, t, router, block)
