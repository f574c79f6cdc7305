"""Optuna's side of a search. Trials are asked for and told here, and fitted elsewhere."""

import json
from collections.abc import Mapping
from typing import Any

import optuna
from optuna import distributions
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import TrialState

from gbscratch.protocol.metrics import TIE
from gbscratch.protocol.protocol import Range, Setting
from gbscratch.runner.plan import Plan
from gbscratch.runner.trial import Trial

UNSET = ""
"""In place of a choice: the start setting leaves this parameter to the engine."""
FIRST_RUNG = 2
"""The folds on which a trial is first judged."""
REDUCTION = 5
"""A trial goes on from a rung if it is in the best part, of this many, of those seen there.

More go on than that suggests, because the sampler improves; and those that do are the dearer ones.
"""


def make_study(plan: Plan) -> optuna.Study:
    """A study in memory. The same scores, told in the same order, lead to the same trials."""
    protocol, verbosity = plan.protocol, optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(
            direction="maximize" if plan.metric.greater_is_better else "minimize",
            sampler=optuna.samplers.TPESampler(
                n_startup_trials=protocol.tpe.random_trials, seed=protocol.seed
            ),
            pruner=optuna.pruners.SuccessiveHalvingPruner(1, REDUCTION),
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def distribution(dimension: Range | list[Any]) -> BaseDistribution:
    """Choices become JSON, because Optuna takes no lists, and confuses 1 with 1.0."""
    if not isinstance(dimension, Range):
        return distributions.CategoricalDistribution([json.dumps(value) for value in dimension])
    if dimension.whole:
        return distributions.IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)


def chosen(params: Mapping[str, Any]) -> Setting:
    """The values that a trial's parameters stand for."""
    return {
        name: json.loads(value) if isinstance(value, str) else value
        for name, value in params.items()
        if value != UNSET
    }


def rungs(plan: Plan) -> list[int]:
    """The numbers of folds after which a trial may be pruned: two, and then one whole repeat."""
    stops = {FIRST_RUNG, plan.protocol.splits.folds} if plan.protocol.tpe.prune else set()
    return sorted(stop for stop in stops if stop < len(plan.splits.folds))


def lags(ticket: optuna.Trial, trial: Trial, rung: int) -> bool:
    """Whether the trial trails too many of the others that were scored on the same folds."""
    # Scores on few rows often tie, and the pruner lets all ties go on. Here the earlier one wins.
    handicap = TIE * trial.number * (abs(trial.mean) or 1.0)
    maximises = ticket.study.direction == StudyDirection.MAXIMIZE
    score = trial.mean - handicap if maximises else trial.mean + handicap
    ticket.report(score, step=REDUCTION**rung)  # the step at which the pruner sees that rung
    return ticket.should_prune()


def tell(ticket: optuna.Trial, trial: Trial) -> None:
    """Tells the study how a trial ended."""
    if trial.failure or trial.pruned:
        ticket.study.tell(ticket, state=TrialState.PRUNED if trial.pruned else TrialState.FAIL)
    else:
        ticket.study.tell(ticket, trial.mean)
