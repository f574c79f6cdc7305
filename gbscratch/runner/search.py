"""One family's search: its start setting, its grid or its space, then the final fit."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

from optuna.distributions import BaseDistribution, CategoricalDistribution

from gbscratch.families.importance import Importance
from gbscratch.families.model import Model
from gbscratch.families.shap import Shap
from gbscratch.marks import omit_own_package
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.protocol import Setting
from gbscratch.protocol.splits import NO_ROWS
from gbscratch.runner import studies
from gbscratch.runner.fit import Fit
from gbscratch.runner.lineup import Entrant
from gbscratch.runner.plan import Plan
from gbscratch.runner.task import Steps
from gbscratch.runner.trial import Trial, extend, untried

Point = dict[str, str]
"""A cell of the grid: a value for each searched parameter, as JSON."""


class Search:
    """Says which fits a family needs next, and keeps what the run finds out about it."""

    def __init__(self, plan: Plan, entrant: Entrant) -> None:
        self.plan, self.entrant = plan, entrant
        self.study = studies.make_study(plan)
        """Under TPE it lacks the start, which may lie outside the space."""
        self.trials: list[Trial] = []
        """In the order asked. Only the start and the best keep their predictions."""
        self.start: Trial | None = None
        self.best: Trial | None = None
        self.final: Fit | None = None
        """The best setting on all training rows, with its model and its test predictions."""
        self.start_fit: Fit | None = None
        """The start setting on all training rows, if the family stops early."""
        self.refit: Fit | None = None
        """The best setting on all rows, if the family leads or is recommended."""
        self.failure: Fit | None = None
        """The fit that put the family out of the run."""
        self.importance: Importance | None = None
        self.shap: Shap | None = None
        """Only for the best of the families that can give SHAP values."""
        self.unexplained: list[str] = []
        """A sentence for each explanation that could not be made."""

        search = entrant.search
        cells = product(*([json.dumps(value) for value in values] for values in search.values()))
        self.grid: list[Point] = [dict(zip(search, cell, strict=True)) for cell in cells]
        self._start = self.point(entrant.start)
        self._others = [point for point in self.grid if point != self._start]
        self._budget = plan.protocol.tpe.trials if entrant.space else 1 + len(self._others)
        self._asked = 0

    @property
    def contends(self) -> bool:
        """Whether it takes part, and has not failed so far."""
        return not self.entrant.skipped and self.failure is None

    @property
    def ranked(self) -> bool:
        """Whether it has finished well, and so has a place in the leaderboard."""
        return self.contends and self.final is not None

    @property
    def fits_to_come(self) -> int:
        """About how many fits it has yet to ask for."""
        if not self.contends or self.best:
            return 0
        folds = [len(self.plan.splits.folds), *(len(trial.fits) for trial in self.trials[1:])]
        finals = 2 if self.entrant.family.stops_early and self._budget > 1 else 1
        return (self._budget - self._asked) * sum(folds) // len(folds) + finals

    @cached_property
    def decision(self) -> Decision:
        """The threshold and calibration of the best setting, learned from all the folds."""
        assert self.best is not None
        return self.plan.judge(self.entrant).learn(self.best.predictions)

    def model(self, fit: Fit) -> Model:
        """The Model in the final fit or the refit."""
        assert self.best and fit.adapter and fit.saved_estimator is not None
        dataset = self.plan.dataset
        return Model(
            family=self.entrant.family,
            setting=self.best.setting,
            schema=dataset.schema,
            target=dataset.target,
            classes=dataset.classes,
            adapter=fit.adapter,
            decision=self.decision,
            saved_estimator=fit.saved_estimator,
            dependencies=omit_own_package(self.entrant.code),
            reference_outputs=fit.reference_outputs,
        )

    def point(self, setting: Setting) -> Point:
        """Where a setting lies on the grid."""
        return {
            name: json.dumps(setting[name]) if name in setting else studies.UNSET
            for name in self.entrant.search
        }

    def steps(self) -> Steps:
        """The whole search, a batch of fits at a time."""
        # Picking the constant that suits the metric is no tuning, so it is the baseline's start.
        points = [self._start, *self._others]
        opening = len(points) if self.entrant.is_baseline else 1
        yield from self._try_start() if self.entrant.space else self._try_cells(points[:opening])
        self.start = self._best_trial()
        self.failure = self.start.failure
        if self.failure:
            return
        yield from self._sample() if self.entrant.space else self._try_cells(points[opening:])
        self.best = self._best_trial()

        final = self.plan.splits.final
        requests = [self.plan.request(self.entrant, self.best.setting, final, keeps_model=True)]
        stops_early = self.entrant.family.stops_early
        if stops_early and self.best is not self.start:
            untested = replace(final, held_out=NO_ROWS)
            requests.append(self.plan.request(self.entrant, self.start.setting, untested))
        fits = yield requests
        self.final, self.start_fit = fits[0], fits[-1] if stops_early else None
        self.failure = None if fits[0].status == "ok" else self.final

    def refit_steps(self) -> Steps:
        """The best setting once more, with the test rows among its training rows."""
        assert self.best is not None
        plan, setting = self.plan, self.best.setting
        [self.refit] = yield [plan.request(self.entrant, setting, plan.splits.everything, True)]

    def _try_start(self) -> Steps:
        start, folds = self._new_trial({}), len(self.plan.splits.folds)
        self._keep((yield from extend(self.plan, self.entrant, [start], folds)))

    def _try_cells(self, points: Sequence[Point]) -> Steps:
        space: dict[str, BaseDistribution] = {
            name: CategoricalDistribution(sorted({at[name] for at in [self._start, *self.grid]}))
            for name in self._start
        }
        for point in points:
            self.study.enqueue_trial(point)
        yield from self._try(space, len(points), rungs=[])

    def _sample(self) -> Steps:
        space = {name: studies.distribution(each) for name, each in self.entrant.space.items()}
        while left := self._budget - self._asked:
            batch = min(left, self.plan.protocol.tpe.batch)
            yield from self._try(space, batch, studies.rungs(self.plan))

    def _try(self, space: dict[str, BaseDistribution], count: int, rungs: list[int]) -> Steps:
        """Takes a batch of trials up the rungs together, so that no timing can sway the study."""
        tickets = [self.study.ask(space) for _ in range(count)]
        trials = {ticket: self._new_trial(studies.chosen(ticket.params)) for ticket in tickets}
        for rung, folds in enumerate([*rungs, len(self.plan.splits.folds)]):
            extended = yield from extend(
                self.plan, self.entrant, [trials[ticket] for ticket in tickets], folds
            )
            for ticket, trial in zip(tickets, extended, strict=True):
                may_lag = rung < len(rungs) and not trial.failure
                trials[ticket] = replace(
                    trial, pruned=may_lag and studies.lags(ticket, trial, rung)
                )
            tickets = [
                each for each in tickets if not (trials[each].pruned or trials[each].failure)
            ]
        for ticket, trial in trials.items():
            studies.tell(ticket, trial)
        self._keep(trials.values())

    def _new_trial(self, chosen: Setting) -> Trial:
        self._asked += 1
        return untried(self._asked - 1, self.entrant.start | chosen)

    def _keep(self, trials: Iterable[Trial]) -> None:
        self.trials += trials
        needed = (self.start, self._best_trial())
        self.trials = [
            each if each in needed else each.without_predictions() for each in self.trials
        ]

    def _best_trial(self) -> Trial:
        """A tie goes to the first cell of the grid, or with no grid to the first trial.

        A start that lies off the grid comes last.
        """
        order = [*self.grid, self._start]
        whole = [trial for trial in self.trials if not trial.pruned]
        whole.sort(key=lambda trial: order.index(self.point(trial.setting)))
        return whole[self.plan.metric.best([trial.mean for trial in whole])]
