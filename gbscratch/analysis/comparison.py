"""The paired test that tells a gap between two cross-validated scores from noise.

It is Nadeau and Bengio's corrected t-test, with Bonferroni's correction. docs/verdict.md gives the
reasons, and experiments/verdict measures how often it errs.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from gbscratch.analysis.bootstrap import Bootstrap, resample
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.metrics import Metric
from gbscratch.protocol.predictions import Predictions
from gbscratch.runner.plan import Plan

ALPHA = 0.05
"""The chance that any of several equals is called behind."""
POWER = 0.8
"""The chance that a gap of the detectable size is found."""
FOLD_RESAMPLES = 200

Word = Literal["leader", "equivalent", "undecided", "behind"]


@dataclass(frozen=True, eq=False)
class FoldScores:
    """A model's score in each fold and, if its predictions are at hand, the bootstrap of each."""

    scores: np.ndarray
    bootstraps: tuple[Bootstrap, ...] = ()

    @property
    def mean(self) -> float:
        """The cross-validated score."""
        return float(self.scores.mean())


def with_bootstraps(
    scores: np.ndarray, judge: Judge, decided: Sequence[Predictions], seed: int
) -> FoldScores:
    """Fold scores, and how much each owes to the luck of its rows."""
    folds = enumerate(zip(judge.folds, decided, strict=True))
    bootstraps = (resample(judge, *fold, seed + number, FOLD_RESAMPLES) for number, fold in folds)
    return FoldScores(scores, tuple(bootstraps))


@dataclass(frozen=True)
class Comparison:
    """How far one model falls short of the best, in the metric's units."""

    word: Word
    gap: float
    """Above 0 is worse, for errors too."""
    low: float
    high: float
    margin: float
    detectable: float
    """The smallest true gap that is called behind with a chance of POWER."""

    @property
    def is_close(self) -> bool:
        """Whether the measured gap lies inside the margin."""
        return self.gap <= self.margin


@dataclass(frozen=True)
class _Noise:
    """The variance of a mean gap, in two parts with their degrees of freedom.

    Five folds give only four degrees. But the part that comes from the luck of the rows is known
    closely from the bootstrap, so only what the folds show beyond it rests on those four.
    """

    of_rows: float
    beyond: float
    row_freedom: float
    fold_freedom: float
    least_error: float

    def bound(self, level: float) -> float:
        """How far chance takes the gap one way, at that level of confidence."""
        variance = self.of_rows + self.beyond
        share = self.of_rows / variance if variance else 0.0
        # Satterthwaite's rule.
        freedom = 1 / (share**2 / self.row_freedom + (1 - share) ** 2 / self.fold_freedom)
        return float(stdtrit(freedom, level)) * max(math.sqrt(variance), self.least_error)


@dataclass(frozen=True)
class PairedTest:
    """Compares scores that come from the same folds."""

    metric: Metric
    margin: float
    """So much of a score, or this share of the best error."""
    repeats: int
    fold_rows: float
    """The mean number of independent rows, or groups, that a fold holds out."""
    overlap: float
    """Held-out groups per training group: the variance that no number of folds averages away."""
    resolution: float
    """What one mistake costs. No standard error is less, however well the folds agree."""

    def against_leader(
        self, models: Mapping[str, FoldScores], baseline: str | None = None
    ) -> dict[str, Comparison]:
        """Each family against the first, which has the best mean."""
        leader, *others = models
        margin = self.margin_at(models[leader].mean)
        comparisons = {name: self.between(models, leader, name, baseline) for name in others}
        return {leader: Comparison("leader", 0.0, 0.0, 0.0, margin, margin), **comparisons}

    def between(
        self, models: Mapping[str, FoldScores], better: str, worse: str, baseline: str | None
    ) -> Comparison:
        """Two of a run's families, allowing for all the pairs that could have been picked."""
        rivals = len(models.keys() - {baseline} | {better})
        if worse == baseline:  # named in advance, so only the other side of its pair was picked
            return self.compare(models[better], models[worse], rivals, is_one_sided=True)
        return self.compare(models[better], models[worse], rivals * (rivals - 1))

    def compare(
        self, best: FoldScores, other: FoldScores, pairs: int, is_one_sided: bool = False
    ) -> Comparison:
        """`other` against `best`, as one of so many one-sided comparisons.

        `is_one_sided` means that `pairs` omits the reverse comparisons. The interval has two
        limits, so it always counts them.
        """
        gaps = self.metric.sign * (best.scores - other.scores)
        gap = self.metric.compute_gap(best.scores, other.scores)
        margin = self.margin_at(best.mean)
        noise = self._noise(gaps, best, other)
        reach = noise.bound(1 - ALPHA / pairs)
        word: Word = "undecided"
        if gap > max(reach, margin):
            word = "behind"
        elif gap + reach <= margin:
            word = "equivalent"
        detectable = self._detectable(noise, best, gap, pairs)
        half_width = noise.bound(1 - ALPHA / (2 * pairs)) if is_one_sided else reach
        return Comparison(word, gap, gap - half_width, gap + half_width, margin, detectable)

    def margin_at(self, best: float) -> float:
        """The margin in the metric's units, beside the best score."""
        return self.metric.scale_margin(self.margin, best)

    def _noise(self, gaps: np.ndarray, best: FoldScores, other: FoldScores) -> _Noise:
        folds, pairs = len(gaps), zip(best.bootstraps, other.bootstraps, strict=True)
        within = sum(_variance(one.shifts - two.shifts) for one, two in pairs) / folds
        beyond = max(float(gaps.var(ddof=1)) - within, 0.0)
        many = max(sum(each.blocks - 1 for each in best.bootstraps) / self.repeats, folds - 1)
        inflation = self._inflation(folds)
        return _Noise(inflation * within, inflation * beyond, many, folds - 1, self.resolution)

    def _inflation(self, folds: int) -> float:
        """From the variance of one fold's gap to that of the mean: Nadeau and Bengio's factor."""
        return 1 / folds + self.overlap

    def _detectable(self, noise: _Noise, best: FoldScores, gap: float, pairs: int) -> float:
        folds, margin = len(best.scores), self.margin_at(best.mean)
        # A model that fell further behind would differ on more rows, and so be noisier too.
        growth = self._inflation(folds) * self._variance_per_gap(best)
        # The correction guards against unstable models; a typical gap scatters as if it had none.
        typical = math.sqrt(self.repeats / folds / self._inflation(folds))
        detectable = 0.0
        for _ in range(30):  # a fixed point, which these steps reach to many digits
            wider = replace(noise, of_rows=noise.of_rows + growth * max(detectable - gap, 0))
            detectable = max(wider.bound(1 - ALPHA / pairs), margin) + typical * wider.bound(POWER)
        return detectable

    def _variance_per_gap(self, best: FoldScores) -> float:
        """What a unit of gap adds to the variance of a fold's gap, if noise is what causes it."""
        level = best.mean
        if self.resolution:
            # A changed label sometimes mends a mistake, so a gap takes more changes than it shows.
            changes = 1 / max(2 * level - 1, 0.5)
            return changes * self.resolution * len(best.scores) / self.repeats
        of_one_row = {
            "rmse": 2 * level,
            "mse": 4 * level,
            "mae": math.pi * level,
            "mape": math.pi * level,
            "r2": 4 * (1 - level),
            "log_loss": 2.0,
            "brier_score": 4 * level,
        }
        return of_one_row[self.metric.name] / self.fold_rows


def paired_test(plan: Plan) -> PairedTest:
    """The test that suits a plan's folds."""
    dataset, metric, folds = plan.dataset, plan.metric, plan.splits.folds
    fold_rows = float(np.mean([dataset.count_groups(fold.held_out) for fold in folds]))
    overlap = fold_rows / float(np.mean([dataset.count_groups(fold.train) for fold in folds]))
    resolution = 0.0
    if dataset.task != "regression" and metric.greater_is_better:
        scored = np.concatenate([fold.held_out for fold in folds[: plan.protocol.splits.folds]])
        resolution = _cost_of_one_mistake(metric, dataset.count_groups_by_class(scored))
    return PairedTest(metric, plan.margin, plan.splits.repeats, fold_rows, overlap, resolution)


def _cost_of_one_mistake(metric: Metric, counts: np.ndarray) -> float:
    """What a perfect score loses if one group of the rarest class is taken for the commonest."""
    present = np.flatnonzero(counts)
    rarest, commonest = present[np.argsort(counts[present], kind="stable")[[0, -1]]]
    # A row for each class, weighted by its count, and then the mistake.
    actual, labels = np.append(present, rarest), np.append(present, commonest)
    weights = np.append(counts[present] - (present == rarest), 1)
    score = metric.score(actual, Predictions(labels, np.eye(len(counts))[labels]), weights)
    # Precision, or recall, is blind to one kind of mistake, yet still moves a row at a time.
    return max(1 - score, 1 / counts.sum())


def _variance(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.var()) if len(defined) else 0.0
