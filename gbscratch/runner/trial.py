"""A Trial is one setting of a search, with its fits and their scores."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting
from gbscratch.protocol.splits import Split
from gbscratch.runner.fit import Fit
from gbscratch.runner.lineup import Entrant
from gbscratch.runner.plan import Plan
from gbscratch.runner.task import Task


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, fitted on every fold unless it was pruned."""

    number: int
    setting: Setting
    fits: tuple[Fit, ...]
    fold_scores: np.ndarray
    """All NaN if any of its fits failed."""
    pruned: bool = False
    """Whether it was dropped after its first folds. Its fits and scores are those folds' only."""
    warm_up: Predictions | None = None
    """The raw predictions of `Splits.warm_up`, if there is such a split and its fit succeeded."""

    @property
    def mean(self) -> float:
        """The cross-validated score."""
        return float(self.fold_scores.mean())

    @property
    def std(self) -> float:
        """The standard deviation over the folds, with ddof=0."""
        return float(self.fold_scores.std())

    @property
    def trees(self) -> float | None:
        """The mean number of rounds kept in a fold."""
        rounds = [fit.rounds for fit in self.fits if fit.rounds is not None]
        return float(np.mean(rounds)) if rounds else None

    @property
    def fit_seconds(self) -> float:
        """The time spent training, over all folds."""
        return sum(fit.fit_seconds for fit in self.fits)

    @property
    def failure(self) -> Fit | None:
        """Its first fit that failed, if any did."""
        return next((fit for fit in self.fits if fit.status != "ok"), None)

    @property
    def predictions(self) -> list[Predictions]:
        """The raw predictions of each fold."""
        return [fit.predictions for fit in self.fits if fit.predictions]

    def without_predictions(self) -> "Trial":
        """The same scores in a fraction of the memory."""
        fits = tuple(replace(fit, predictions=None) for fit in self.fits)
        return replace(self, fits=fits, warm_up=None)


def untried(number: int, setting: Setting) -> Trial:
    """A trial with no fit yet."""
    return Trial(number, setting, (), np.empty(0))


def extend(
    plan: Plan, entrant: Entrant, trials: Sequence[Trial], folds: int
) -> Generator[Sequence[Task], list[Any], list[Trial]]:
    """Asks in one batch for the fits that these trials lack on the first folds, and scores them."""
    splits, warm_up = plan.splits.folds[:folds], plan.splits.warm_up

    def list_pending(trial: Trial) -> tuple[Split, ...]:
        needs_warm_up = not trial.fits and not entrant.is_baseline
        return (warm_up, *splits) if warm_up and needs_warm_up else splits[len(trial.fits) :]

    lacking = [(trial, split) for trial in trials for split in list_pending(trial)]
    made = iter((yield [plan.request(entrant, trial.setting, split) for trial, split in lacking]))
    judge = plan.judge(entrant)
    judge = replace(judge, folds=judge.folds[:folds])
    extended = []
    for trial in trials:
        new_fits = {split: next(made) for split in list_pending(trial)}
        if warm_up in new_fits:
            trial = replace(trial, warm_up=new_fits.pop(warm_up).predictions)
        fits = (*trial.fits, *new_fits.values())
        trial = replace(trial, fits=fits, fold_scores=np.full(folds, np.nan))
        if not trial.failure:
            trial = replace(trial, fold_scores=judge.fold_scores(trial.predictions, trial.warm_up))
        extended.append(trial)
    return extended
