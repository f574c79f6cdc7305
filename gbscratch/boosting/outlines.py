"""Outlines: a tree of up to six levels, laid out as a complete one, to route rows with no branch.

Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. A row's leaf number then has a
binary digit for each level: the answer of the node that its earlier digits select. For a set of
rows, selecting is one bitwise instruction for each node.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from gbscratch.boosting.blocks import aligned_zeros
from gbscratch.boosting.compiling import inlined, kernel, step
from gbscratch.boosting.lanes import at, load, repeat, store, where
from gbscratch.boosting.rowsets import SET, all_if, load_set, selector
from gbscratch.boosting.trees import Trees

TABLE = 64
"""The leaves of six levels. Their values fit in four vector registers."""

_LAST_NODES = np.arange(TABLE, 2 * TABLE, dtype=np.int32)


class Outlines(NamedTuple):
    tests: np.ndarray
    """(tree, node): where its condition's set of rows starts. Node 0 is 1 if the tree fits."""
    values: np.ndarray
    """(tree, leaf number). A tree that does not fit keeps the numbers of its own first leaves."""
    nodes: np.ndarray
    """Room for the node of each leaf of one tree."""


def room_for_outlines(n_trees: int) -> Outlines:
    return Outlines(
        np.zeros((n_trees, TABLE), np.uint32),
        aligned_zeros((n_trees, TABLE), np.float32),
        np.empty(TABLE, np.int64),
    )


@step
def draw_outline(
    splits: np.ndarray, condition_of: np.ndarray, values: np.ndarray, outlines: Outlines, t: int
) -> None:
    """Below a leaf that ends early, all numbers have its value, so any test will do there."""
    tests, table, nodes = outlines.tests[t], outlines.values[t], outlines.nodes
    tests[:], nodes[0] = 0, 1
    for k in range(1, len(splits)):
        node = nodes[splits[k].leaf]
        if node >= TABLE:
            for leaf in range(min(len(splits), TABLE)):
                table[leaf] = values[leaf]
            return
        tests[node] = condition_of[k] * SET
        nodes[splits[k].leaf], nodes[k] = 2 * node, 2 * node + 1
    last_nodes, found = load(_LAST_NODES, 0, TABLE), repeat((np.float32(0),), TABLE)
    for k in range(len(splits)):
        levels_below = leading_zeros(nodes[k]) - leading_zeros(np.int64(TABLE))
        found = where(last_nodes >> levels_below == nodes[k], values[k], found)
    store(table, 0, found)
    tests[0] = 1


@kernel
def draw_outlines(trees: Trees, condition_of: np.ndarray, outlines: Outlines) -> None:
    for t in range(len(trees.starts) - 1):
        tree = slice(trees.starts[t], trees.starts[t + 1])
        draw_outline(trees.splits[tree], condition_of[tree], trees.values[tree], outlines, t)


@inlined
def _answer(given: tuple[np.ndarray, np.ndarray], node: int, digits: Any) -> Any:
    tests, moved = given
    return load_set(moved, at(tests, node))


_below_1, _below_2, _below_3, _below_4, _below_5 = (
    functools.reduce(selector, reversed(range(depth)), _answer) for depth in range(1, 6)
)


@inlined
def follow_outline(tests: np.ndarray, moved: np.ndarray) -> Any:
    """For each of eight binary digits, from the lowest, the rows whose leaf number has it."""
    given = tests, moved
    a = _answer(given, 1, ())
    b = _below_1(given, 1, (a,))
    c = _below_2(given, 1, (a, b))
    d = _below_3(given, 1, (a, b, c))
    e = _below_4(given, 1, (a, b, c, d))
    f = _below_5(given, 1, (a, b, c, d, e))
    return f, e, d, c, b, a, all_if(0), all_if(0)
