"""Searching two siblings: tally the smaller one's rows, and find the best cut of each.

A thread searches only its own panel of features. The threads meet twice: to see each other's rows,
and to compare their best cuts.
"""

import numpy as np

from gbscratch.boosting.compiling import merged, step
from gbscratch.boosting.histogram import Units, collect, tally_rows
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.sampling import mix, sample_columns
from gbscratch.boosting.splitting import improve_cut
from gbscratch.boosting.threads import Team, meet
from gbscratch.boosting.workspace import Grower, Shared, can_split, rows_shown, show_rows

_BATCH = 16  # features


@merged
def search(
    team: Team,
    shared: Shared,
    own: Grower,
    derivatives: np.ndarray,
    units: Units,
    rules: Rules,
    key: int,
    children: tuple[int, int],
) -> None:
    """Find the best cuts of two siblings, or of the root. The larger has the parent's histogram."""
    room, leaves, (smaller, larger) = own.histograms, own.leaves, children
    slot = leaves[smaller].slot
    show_rows(team, shared, own.partition, smaller, 0)
    parent = room.cells[slot, :0]
    if larger >= 0:
        parent = room.cells[leaves[larger].slot]
        alive, inherited = room.alive[slot], room.alive[leaves[larger].slot]
        for i in range(len(alive)):
            alive[i] = inherited[i]
    meet(team)
    for side, child in enumerate(children):
        shared.offers[team.member, side].gain, shared.offers[team.member, side].feature = 0.0, -1
        if child >= 0:
            _allow_columns(leaves, child, rules, mix(key, side), own.on_branch, own.allowed[side])

    # A part at a time, and then a batch of it at a time, so that the cells stay in the cache.
    for part in range(len(own.panel.parts) - 1):
        start, stop = own.panel.parts[part], own.panel.parts[part + 1]
        gradient = hessian = 0
        for thread in range(team.size):
            rows, n_rows = rows_shown(shared, thread, smaller)
            sums = tally_rows(own.panel, part, rows, n_rows, derivatives, units, room.tallies)
            gradient, hessian = gradient + sums[0], hessian + sums[1]
        leaves[smaller].gradient, leaves[smaller].hessian = gradient, hessian

        for first in range(start, stop, _BATCH):
            batch = slice(first, min(first + _BATCH, stop))
            members, alive = own.panel.members[batch], room.alive[slot, batch]
            collect(members, alive, room.tallies, (gradient, hessian), room.cells[slot], parent)
            for side, child in enumerate(children):
                leaf, offer = leaves[child], shared.offers[team.member, side]
                if child >= 0 and can_split(leaf, units, rules):
                    cells, alive = room.cells[leaf.slot], room.alive[leaf.slot, batch]
                    allowed, draws = own.allowed[side], mix(key, 2 + side)
                    improve_cut(
                        members, cells, alive, allowed, leaf, units, rules, own.levels, draws, offer
                    )

    meet(team)
    for side, child in enumerate(children):
        best = shared.offers[0, side]
        for thread in range(1, team.size):
            offer = shared.offers[thread, side]
            if offer.gain > best.gain or (offer.gain == best.gain and offer.feature < best.feature):
                best = offer
        if child >= 0:
            own.cuts[child] = best


@step
def _allow_columns(
    leaves: np.ndarray,
    leaf: int,
    rules: Rules,
    key: int,
    on_branch: np.ndarray,
    allowed: np.ndarray,
) -> None:
    """Mark the columns that may split a leaf: those of any group that holds its whole branch."""
    sampled = rules.columns_per_node < len(allowed)
    if len(rules.group_starts):
        on_branch[:], allowed[:] = False, False
        n_on_branch, split = 0, leaves[leaf].last_split
        while split:
            n_on_branch += not on_branch[leaves[split].split_column]
            on_branch[leaves[split].split_column] = True
            split = leaves[split].split_parent
        for g in range(len(rules.group_starts) - 1):
            group = rules.group_columns[rules.group_starts[g] : rules.group_starts[g + 1]]
            n_held = 0
            for column in group:
                n_held += on_branch[column]
            if n_held == n_on_branch:
                for column in group:
                    allowed[column] = True
    elif sampled:
        allowed[:] = True
    if sampled:
        sample_columns(rules, key, allowed)
