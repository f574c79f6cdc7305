"""Boosting rounds: derivatives, then a tree for each output, then the new scores and losses."""

from typing import NamedTuple

import numpy as np

from gbscratch.boosting.blocks import BLOCK
from gbscratch.boosting.columns import Columns, unpack
from gbscratch.boosting.compiling import inlined, kernel, merged, step
from gbscratch.boosting.conditions import check_conditions
from gbscratch.boosting.derivatives import GIVEN, ROBUST, Objective, derive, measure
from gbscratch.boosting.growing import grow
from gbscratch.boosting.histogram import Units, choose_units
from gbscratch.boosting.lanes import evens, load, odds, repeat, total
from gbscratch.boosting.outlines import Outlines, draw_outline
from gbscratch.boosting.partition import Partition, gather_in_root
from gbscratch.boosting.robust_leaves import restore_monotony, robust_value
from gbscratch.boosting.routing import MOST_LEAVES, Router, add_tree, walk_rows
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.sampling import (
    gradient_threshold,
    mix,
    sample_by_gradient,
    sample_uniformly,
)
from gbscratch.boosting.threads import Team, meet
from gbscratch.boosting.trees import Trees, link
from gbscratch.boosting.workspace import Grower, Shared, count_rows, leaf_value, show_rows

_PAIRS = 16
_OWN_CONDITIONS = np.arange(-1, MOST_LEAVES, dtype=np.int32)


class Shard(NamedTuple):
    """The training or the validation rows, of which one thread looks after `start:stop`."""

    columns: Columns
    y: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    """(output, row)."""
    start: int
    stop: int


class Common(NamedTuple):
    """What all the threads of a fit have in common."""

    objective: Objective
    rules: Rules
    column_of: np.ndarray
    derivatives: np.ndarray
    """(output, 2 * row) in float32: gradient and hessian in turn, padded to whole blocks."""
    magnitudes: np.ndarray
    """(block, 2): sums of absolute derivatives, in blocks that do not depend on the threads."""
    robust_values: np.ndarray
    shared: Shared


class Worker(NamedTuple):
    team: Team
    grower: Grower
    training: Shard
    validation: Shard
    block_floats: np.ndarray
    router: Router
    outline: Outlines
    residuals: np.ndarray


@kernel
def boost(
    common: Common,
    own: Worker,
    first_round: int,
    trees: Trees,
    training_losses: np.ndarray,
    validation_losses: np.ndarray,
) -> None:
    """Fill `trees`, and the losses by (round, block) where those arrays are not empty."""
    n_outputs, training, objective = len(common.derivatives), own.training, common.objective
    for turn in range((len(trees.starts) - 1) // n_outputs):
        for first in range(training.start, training.stop, BLOCK):
            rows = slice(first, min(first + BLOCK, training.stop))
            y, weights, scores = training.y, training.weights, training.scores
            derive(objective, y, weights, scores, rows, own.block_floats, common.derivatives)

        for output in range(n_outputs):
            t = turn * n_outputs + output
            key = mix(common.rules.seed, first_round * n_outputs + t)
            _fit_tree(common, own, output, key, trees, t)
            for shard in (training, own.validation):
                _advance(shard, trees, t, own.router, own.outline)

        for shard, losses in ((training, training_losses), (own.validation, validation_losses)):
            if losses.size:
                _measure_blocks(objective, shard, own.block_floats, losses[turn])


@kernel
def replay(objective: Objective, own: Worker, trees: Trees, validation_losses: np.ndarray) -> None:
    """Bring the scores to where an earlier fit's trees leave them, and measure them there."""
    for shard in (own.training, own.validation):
        for t in range(len(trees.starts) - 1):
            _advance(shard, trees, t, own.router, own.outline)
    _measure_blocks(objective, own.validation, own.block_floats, validation_losses)


@step
def _measure_blocks(objective: Objective, shard: Shard, work: np.ndarray, out: np.ndarray) -> None:
    if objective.kind != GIVEN:
        for first in range(shard.start, shard.stop, BLOCK):
            rows = slice(first, min(first + BLOCK, shard.stop))
            out[first // BLOCK] = measure(
                objective, shard.y, shard.weights, shard.scores, rows, work
            )


@merged
def _fit_tree(common: Common, own: Worker, output: int, key: int, trees: Trees, t: int) -> None:
    rules, team, training, leaves = common.rules, own.team, own.training, own.grower.leaves
    derivatives = common.derivatives[output]
    units = _plant(
        common,
        team,
        own.grower.partition,
        (training.start, training.stop),
        len(training.y),
        derivatives,
        key,
    )
    is_robust = common.objective.kind in ROBUST
    start = trees.starts[t]
    splits, values, counts = trees.splits[start:], trees.values[start:], trees.counts[start:]
    n_leaves = grow(
        team,
        common.shared,
        own.grower,
        training.columns,
        (training.start, training.stop),
        derivatives,
        units,
        rules,
        common.column_of,
        mix(key, -1),
        is_robust,
        splits,
        trees.gains[start:],
    )
    trees.starts[t + 1] = start + n_leaves
    link(splits[:n_leaves])
    for k in range(n_leaves):
        values[k], counts[k] = leaf_value(leaves[k], units, rules), count_rows(leaves[k], units)

    if is_robust:
        n_shown = 0
        for k in range(n_leaves):
            n_shown = show_rows(team, common.shared, own.grower.partition, k, n_shown)
        meet(team)
        for k in range(team.member, n_leaves, team.size):
            common.robust_values[k] = robust_value(
                common.objective,
                common.shared,
                k,
                training.y,
                training.scores[0],
                derivatives,
                own.residuals,
            )
        meet(team)
        for k in range(n_leaves):
            values[k] = common.robust_values[k]
        if rules.monotonic:
            restore_monotony(splits[:n_leaves], leaves, rules, counts, values, own.residuals)
    for k in range(n_leaves):
        values[k] *= rules.learning_rate
        _require_finite(values[k])


@step
def _plant(
    common: Common,
    team: Team,
    partition: Partition,
    own_rows: tuple[int, int],
    n_rows: int,
    derivatives: np.ndarray,
    key: int,
) -> Units:
    """Put the tree's sample of rows in leaf 0, and choose the units of its sums."""
    rules, (start, stop) = common.rules, own_rows
    gather_in_root(partition, start, stop)
    if rules.by_gradient:
        meet(team)
        threshold, balance = gradient_threshold(derivatives, n_rows, rules.subsample, key)
        meet(team)
        sample_by_gradient(derivatives, threshold, balance, key, start, stop, partition.bits)
    elif rules.subsample < 1:
        sample_uniformly(rules.subsample, key, start, stop, partition.bits)

    for first in range(start, stop, BLOCK):
        sums = repeat((np.float32(0),), _PAIRS)
        for position in range(2 * first, 2 * (first + BLOCK), _PAIRS):
            pairs = load(derivatives, position, _PAIRS) * (1 / BLOCK)  # so that it cannot overflow
            sums = sums + max(pairs, 0 - pairs)
        block = common.magnitudes[first // BLOCK]
        block[0], block[1] = total(evens(sums)), total(odds(sums))
    meet(team)
    gradient_sum = hessian_sum = 1e-45
    for b in range(len(common.magnitudes)):
        gradient_sum += common.magnitudes[b, 0]
        hessian_sum += common.magnitudes[b, 1]
    _require_finite(gradient_sum + hessian_sum)
    return choose_units(gradient_sum * BLOCK, hessian_sum * BLOCK, n_rows)


@inlined
def _require_finite(value: float) -> None:
    if not np.isfinite(value):
        raise ValueError("The fit has diverged. Lower learning_rate.")


@step
def _advance(shard: Shard, trees: Trees, t: int, router: Router, outline: Outlines) -> None:
    """Add tree `t` to the scores of the thread's rows."""
    splits = trees.splits[trees.starts[t] : trees.starts[t + 1]]
    values, columns = trees.values[trees.starts[t] :], shard.columns
    if shard.start == shard.stop:
        return
    for k in range(1, len(splits)):
        unpack(columns, splits[k].feature, shard.start, shard.stop)
    draw_outline(splits, _OWN_CONDITIONS, values, outline, 0)
    for first in range(shard.start, shard.stop, BLOCK):
        scores = shard.scores[t % len(shard.scores), first : min(first + BLOCK, shard.stop)]
        if len(splits) > MOST_LEAVES:
            walk_rows(splits, values, columns.codes, columns.slot_of, first, router.nodes, scores)
        else:
            check_conditions(splits[1:], columns.codes, columns.slot_of, first, router.answers)
            add_tree(splits, _OWN_CONDITIONS, values, outline, 0, router, scores)
