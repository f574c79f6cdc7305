"""One booster in the making: its rows laid out for the kernels, and its trees so far."""

import itertools
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.binning import Bins
from gbscratch.boosting.blocks import BLOCK, aligned_zeros, padded, room_for_scores
from gbscratch.boosting.columns import Columns
from gbscratch.boosting.derivatives import ROBUST
from gbscratch.boosting.losses import Loss, Sample, SteeredLoss
from gbscratch.boosting.outlines import room_for_outlines
from gbscratch.boosting.panels import build_panels
from gbscratch.boosting.rounds import Common, Shard, Worker, boost, replay
from gbscratch.boosting.routing import MOST_LEAVES, room_to_route
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.threads import Crew
from gbscratch.boosting.trees import Trees, room_for_trees
from gbscratch.boosting.workspace import room_to_grow, room_to_share

_BATCH_LEAVES = 2**16
_BATCH_ROUNDS = 128
_BRIEF_WORK = 5e7  # in codes and cells: about a tenth of a second


class Binned(NamedTuple):
    """Rows whose `X` has become `columns`."""

    sample: Sample
    columns: Columns


class Fit:
    def __init__(
        self,
        training: Binned,
        validation: Binned | None,
        bins: Bins,
        baseline: np.ndarray,
        loss: Loss,
        rules: Rules,
        crew: Crew,
    ) -> None:
        self.samples = training.sample, validation.sample if validation else None
        self.loss, self.crew = loss, crew
        self.trees = [room_for_trees(0, 0)]
        self.n_rounds = 0
        n_rows, columns = len(training.sample.y), training.columns
        self.common = Common(
            loss.objective,
            rules,
            bins.features["column"].copy(),
            aligned_zeros((loss.n_outputs, 2 * padded(n_rows)), np.float32),
            np.zeros((padded(n_rows) // BLOCK, 2)),
            np.zeros(rules.max_leaves),
            room_to_share(crew.size, n_rows, rules),
        )
        shards = _shards(training, baseline, crew.size)
        if validation:
            others = _shards(validation, baseline, crew.size)
        else:
            others = [shard._replace(start=0, stop=0) for shard in shards]
        panels = build_panels(columns, n_rows, bins, rules.directions, rules.min_rows, crew)
        n_cells = int(panels[0].members["n_codes"].sum())
        self._tree_work = n_rows * (len(bins.features) + 10) + n_cells * rules.max_leaves
        n_residuals = n_rows if loss.objective.kind in ROBUST else 0
        self.workers = [
            Worker(
                crew.team(member),
                room_to_grow(panel, n_rows, shard.stop - shard.start, rules),
                shard,
                other,
                aligned_zeros((loss.n_outputs + 2, BLOCK), np.float64),
                room_to_route(MOST_LEAVES),
                room_for_outlines(1),
                np.empty((2, n_residuals)),
            )
            for member, (panel, shard, other) in enumerate(zip(panels, shards, others, strict=True))
        ]
        # Any compiling happens now, in this thread, where Ctrl-C can break it off.
        boost(self.common, self.workers[0], 0, self.trees[0], np.zeros((0, 0)), np.zeros((0, 0)))

    def resume(self, trees: Trees) -> float:
        """Start from an earlier fit's trees, and return their validation loss, if there is one."""
        shard = self.workers[0].validation
        sums = np.zeros((1, padded(len(shard.y)) // BLOCK))
        for worker in self.workers:
            replay(self.loss.objective, worker, trees, sums[0])
        self.trees, self.n_rounds = [trees], trees.n_trees // self.loss.n_outputs
        return min(self._mean_losses(self.samples[1], shard, sums), default=np.inf)

    def boost(self, most: int, measure_training: bool) -> tuple[list[float], list[float]]:
        """Add up to `most` rounds, and return their training and validation losses."""
        loss, n_leaves = self.loss, self.common.rules.max_leaves
        shards = self.workers[0].training, self.workers[0].validation
        n_rounds = max(1, min(most, _BATCH_ROUNDS, _BATCH_LEAVES // (n_leaves * loss.n_outputs)))
        if isinstance(loss, SteeredLoss):
            n_rounds, n_rows = 1, len(shards[0].y)
            out = self.common.derivatives.reshape(loss.n_outputs, -1, 2)[:, :n_rows]
            loss.derive(self.samples[0], shards[0].scores[:, :n_rows], out, self.crew)

        wanted = measure_training, self.samples[1] is not None
        sums = [
            np.zeros((n_rounds * measured, padded(len(shard.y)) // BLOCK))
            for measured, shard in zip(wanted, shards, strict=True)
        ]
        copies = [room_for_trees(n_rounds * loss.n_outputs, n_leaves) for _ in self.workers]
        self.crew.together(
            lambda i: boost(self.common, self.workers[i], self.n_rounds, copies[i], *sums),
            brief=copies[0].n_trees * self._tree_work < _BRIEF_WORK,
        )
        self.trees.append(copies[0].compact())
        self.n_rounds += n_rounds
        trained, validated = map(self._mean_losses, self.samples, shards, sums)
        return trained, validated

    def _mean_losses(self, sample: Sample | None, shard: Shard, sums: np.ndarray) -> list[float]:
        if sample is None or not sums.size:
            return []
        if isinstance(self.loss, SteeredLoss):
            return [self.loss.measure(sample, shard.scores[:, : len(shard.y)])]
        total = len(sample.y) if sample.weights is None else shard.weights.sum(dtype=float)
        return (sums.sum(axis=1) * self.loss.measure_scale / total).tolist()


def _shards(rows: Binned, baseline: np.ndarray, n_threads: int) -> list[Shard]:
    sample, columns = rows
    n_rows = len(sample.y)
    weights = (np.ones(BLOCK) if sample.weights is None else sample.weights).astype(np.float32)
    scores = room_for_scores(baseline, n_rows)
    bounds = [min(padded(n_rows * i // n_threads), n_rows) for i in range(n_threads + 1)]
    return [
        Shard(columns.for_one_thread(), sample.y, weights, scores, start, stop)
        for start, stop in itertools.pairwise(bounds)
    ]
