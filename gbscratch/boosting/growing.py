"""Growing one tree: choose an open leaf, partition its rows, and search both children.

Every thread of the team runs this same loop, and keeps its own copy of the tree. It partitions only
its own share of the rows.
"""

from typing import Any

import numpy as np

from gbscratch.boosting.columns import Columns, unpack
from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.histogram import Units
from gbscratch.boosting.partition import divide_rows, forget_closed
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.sampling import mix
from gbscratch.boosting.searching import search
from gbscratch.boosting.threads import Team
from gbscratch.boosting.workspace import Grower, Shared, can_split, count_rows, leaf_value


@step
def grow(
    team: Team,
    shared: Shared,
    own: Grower,
    columns: Columns,
    own_rows: tuple[int, int],
    derivatives: np.ndarray,
    units: Units,
    rules: Rules,
    column_of: np.ndarray,
    key: int,
    needs_leaf_rows: bool,
    splits: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Grow a tree on the rows of leaf 0 into `splits` and `own.leaves`; return its size."""
    leaves, cuts, open_leaves, free_slots = own.leaves, own.cuts, own.open_leaves, own.free_slots
    root = leaves[0]
    root.depth, root.slot, root.last_split = 0, 0, 0
    root.lower, root.upper = -rules.max_step, rules.max_step
    own.histograms.alive[0, :] = True
    n_leaves, n_open, n_free = 1, 0, len(free_slots) - 1
    for i in range(n_free):
        free_slots[i] = n_free - i

    children = (0, -1)  # the leaf whose rows are tallied, and the sibling that gets the rest
    while True:
        search(team, shared, own, derivatives, units, rules, mix(key, n_leaves), children)
        for child in children:
            if child >= 0 and cuts[child].gain > 0:
                open_leaves[n_open] = child
                n_open += 1
            elif child >= 0:
                free_slots[n_free] = leaves[child].slot
                n_free += 1

        while True:  # split leaves until one has a child to search
            if n_open == 0 or n_leaves == rules.max_leaves:
                return n_leaves
            old, new = _take_next(open_leaves[:n_open], leaves, cuts, units, rules), n_leaves
            n_open, n_leaves = n_open - 1, n_leaves + 1
            cut, split = cuts[old], splits[new]
            split.feature, split.leaf, split.low, split.high = cut.feature, old, cut.low, cut.high
            split.subset = cut.subset
            gains[new], leaves[new].split_column = cut.gain, column_of[cut.feature]
            _divide(leaves, old, new, cut, units, rules)

            swap = count_rows(leaves[new], units) < count_rows(leaves[old], units)
            smaller, larger = children = (new, old) if swap else (old, new)
            go_on = n_leaves < rules.max_leaves and (
                can_split(leaves[old], units, rules) or can_split(leaves[new], units, rules)
            )
            if not needs_leaf_rows:
                forget_closed(own.partition, open_leaves[:n_open], old)
            if go_on or needs_leaf_rows:
                codes = columns.codes[unpack(columns, cut.feature, *own_rows)]
                divide_rows(own.partition, codes, split, new, smaller)
            if go_on:
                break
            free_slots[n_free] = leaves[old].slot
            n_free += 1

        n_free -= 1
        leaves[larger].slot = leaves[old].slot
        leaves[smaller].slot = free_slots[n_free]


@inlined
def _take_next(
    open_leaves: np.ndarray, leaves: np.ndarray, cuts: np.ndarray, units: Units, rules: Rules
) -> int:
    best, highest = 0, -np.inf
    for i, leaf in enumerate(open_leaves):
        priority = cuts[leaf].gain if rules.best_first else -count_rows(leaves[leaf], units)
        if priority > highest:
            best, highest = i, priority
    taken, open_leaves[best] = open_leaves[best], open_leaves[-1]
    return taken


@inlined
def _divide(leaves: np.ndarray, old: int, new: int, cut: Any, units: Units, rules: Rules) -> None:
    left, right = leaves[old], leaves[new]
    right.gradient, right.hessian = left.gradient - cut.gradient, left.hessian - cut.hessian
    left.gradient, left.hessian = cut.gradient, cut.hessian
    right.split_parent = left.last_split
    left.last_split = right.last_split = new
    left.depth = right.depth = left.depth + 1
    middle = 0.0
    if cut.direction:
        right.lower, right.upper = left.lower, left.upper
        middle = (leaf_value(left, units, rules) + leaf_value(right, units, rules)) / 2
    hand_down_bounds(left, right, cut.direction, middle)


@inlined
def hand_down_bounds(left: Any, right: Any, direction: int, middle: float) -> None:
    """Keep all that grows on one side of a monotonic split below all that grows on the other."""
    right.lower, right.upper = left.lower, left.upper
    if direction > 0:
        left.upper = right.lower = middle
    elif direction < 0:
        left.lower = right.upper = middle
