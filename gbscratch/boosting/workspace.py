"""A growing tree's state: its leaves, each thread's room to work in, and what the threads share."""

from typing import Any, NamedTuple

import numpy as np

from gbscratch.boosting.blocks import BLOCK
from gbscratch.boosting.compiling import inlined
from gbscratch.boosting.histogram import Histograms, Units, room_for_histograms
from gbscratch.boosting.panels import Panel
from gbscratch.boosting.partition import LIST_SLACK, Partition, list_rows, room_to_partition
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.splitting import CUT, newton_step
from gbscratch.boosting.subsets import SortedLevels, room_to_sort_levels
from gbscratch.boosting.threads import Team

LEAF = np.dtype(
    [
        ("gradient", "i8"),
        ("hessian", "i8"),
        ("lower", "f8"),  # bounds on its value
        ("upper", "f8"),
        ("depth", "i8"),
        ("slot", "i8"),  # of its histogram
        ("last_split", "i8"),  # the split just above it, or 0
        ("split_parent", "i8"),  # the split just above the one that made this entry, or 0
        ("split_column", "i8"),
    ]
)


class Shared(NamedTuple):
    """What the threads of a team read from each other."""

    rows: np.ndarray
    """(thread, position): lists of each thread's rows."""
    spans: np.ndarray
    """(thread, leaf, 2): where that thread's rows of that leaf start and stop."""
    offers: np.ndarray
    """(thread, child): each thread's best cut."""


class Grower(NamedTuple):
    """One thread's room to work in."""

    panel: Panel
    histograms: Histograms
    leaves: np.ndarray
    cuts: np.ndarray
    open_leaves: np.ndarray
    free_slots: np.ndarray
    allowed: np.ndarray
    on_branch: np.ndarray
    partition: Partition
    levels: SortedLevels


def room_to_share(n_threads: int, n_rows: int, rules: Rules) -> Shared:
    return Shared(
        np.zeros((n_threads, n_rows // n_threads + 1 + BLOCK + LIST_SLACK), np.uint32),
        np.zeros((n_threads, rules.max_leaves, 2), np.int64),
        np.zeros((n_threads, 4), CUT),  # two in use; the rest keep threads' cache lines apart
    )


def room_to_grow(panel: Panel, n_rows: int, own_rows: int, rules: Rules) -> Grower:
    # Taking the smallest leaf first leaves few open, so that their histograms stay in the cache.
    depth_first = min(rules.max_depth, n_rows.bit_length()) + 2
    n_slots = rules.max_leaves if rules.best_first else depth_first
    return Grower(
        panel,
        room_for_histograms(panel, n_slots),
        np.zeros(rules.max_leaves, LEAF),
        np.zeros(rules.max_leaves, CUT),
        np.zeros(n_slots, np.int64),
        np.zeros(n_slots, np.int64),
        np.ones((2, len(rules.directions)), bool),
        np.zeros(len(rules.directions), bool),
        room_to_partition(own_rows, n_rows, rules.max_leaves),
        room_to_sort_levels(),
    )


@inlined
def count_rows(leaf: Any, units: Units) -> int:
    return leaf.hessian & units.count_mask


@inlined
def leaf_value(leaf: Any, units: Units, rules: Rules) -> float:
    hessian = (leaf.hessian & ~units.count_mask) * units.hessian + rules.l2
    gradient = leaf.gradient * units.gradient if hessian else 0.0
    return newton_step(gradient, max(hessian, 1e-300), rules.l1, leaf.lower, leaf.upper)


@inlined
def can_split(leaf: Any, units: Units, rules: Rules) -> bool:
    return (
        leaf.depth < rules.max_depth
        and count_rows(leaf, units) >= 2 * rules.min_rows
        and leaf.hessian * units.hessian >= 2 * rules.min_hessian
    )


@inlined
def show_rows(team: Team, shared: Shared, partition: Partition, leaf: int, start: int) -> int:
    """List this thread's rows of a leaf for the team, from `start` on; return where they stop."""
    stop = start + list_rows(partition, leaf, shared.rows[team.member, start:])
    shared.spans[team.member, leaf, 0], shared.spans[team.member, leaf, 1] = start, stop
    return stop


@inlined
def rows_shown(shared: Shared, thread: int, leaf: int) -> tuple[np.ndarray, int]:
    """The list that starts with a thread's rows of a leaf, and how many those are."""
    start, stop = shared.spans[thread, leaf, 0], shared.spans[thread, leaf, 1]
    return shared.rows[thread, start:], stop - start
