"""Results: everything that a run has to show, worked out from its fits."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from gbscratch.analysis import tables
from gbscratch.analysis.comparison import paired_test
from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.summary import FORMAT
from gbscratch.analysis.verdict import Verdict, baseline_among, reach_verdict
from gbscratch.data.dataset import Dataset
from gbscratch.errors import InputError, suggest
from gbscratch.families.model import Model
from gbscratch.marks import SOURCE
from gbscratch.protocol.metrics import Metric
from gbscratch.protocol.protocol import Protocol
from gbscratch.runner.driver import Outcome
from gbscratch.runner.fingerprint import digest
from gbscratch.runner.selection import rank_searches


@dataclass(frozen=True, eq=False)
class Results:
    """The findings of one run. `results["svm"]` gives those about one family."""

    outcome: Outcome = field(repr=False)
    families: tuple[FamilyResult, ...] = field(repr=False)
    """The ranked families from best to worst, then the others."""

    def __getitem__(self, name: str) -> FamilyResult:
        known = {family.name: family for family in self.families}
        if name not in known:
            raise InputError(f'This run has no family "{name}". {suggest(name, known)}')
        return known[name]

    @property
    def dataset(self) -> Dataset:
        """The table as it was understood."""
        return self.outcome.plan.dataset

    @property
    def protocol(self) -> Protocol:
        """The rules of the run."""
        return self.outcome.plan.protocol

    @property
    def metric(self) -> Metric:
        """What the scores measure."""
        return self.outcome.plan.metric

    @property
    def leader(self) -> FamilyResult | None:
        """The family with the best cross-validated score; None if every family failed."""
        return next((family for family in self.families if family.rank == 1), None)

    @property
    def failed(self) -> bool:
        """Whether any family failed or timed out."""
        return any(family.status in ("failed", "timed_out") for family in self.families)

    @property
    def candidates_tested(self) -> int:
        """How many different models have been scored on these test rows, in this run and others."""
        return self.outcome.candidates

    @property
    def notices(self) -> tuple[str, ...]:
        """What the user should know: the plan's notices, then any that the fits gave rise to."""
        notices = list(self.outcome.plan.notices)
        for family in self._ranked:
            if family.reason:
                notices.append(f"{family.name}: {family.reason}")
            notices += [f"{family.name} warned: {warning}" for warning in family.final.warned]
            notices += family.search.unexplained
            if (refit := family.search.refit) and refit.error:
                notices.append(
                    f"{family.name} could not be refitted on all rows, so its tested model "
                    f"predicts. {refit.error}"
                )
        return tuple(notices)

    @cached_property
    def verdict(self) -> Verdict:
        """Which family to ship, and how sure one can be."""
        return reach_verdict(self.outcome.plan, self._ranked)

    def beats(self, family: str, other: str) -> bool:
        """Whether the verdict's test leaves `other` behind `family`. Any score beats a failure."""
        scores = {each.name: each.fold_scores for each in self._ranked}
        if family not in scores or other not in scores:
            return family in scores
        baseline = baseline_among(self._ranked)
        test = paired_test(self.outcome.plan)
        return test.between(scores, family, other, baseline).word == "behind"

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Further metrics of the same predictions: family, metric, cv, test."""
        return tables.metrics(self.outcome.plan, self._ranked)

    @cached_property
    def importances(self) -> pd.DataFrame:
        """The score that each family loses when each column is shuffled, with its spread."""
        return tables.importances(self.outcome.plan, self._ranked)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each family, the best first."""
        return tables.leaderboard(self.outcome.plan, self.families, self.verdict)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each family, setting and fold."""
        return tables.trials(self.outcome.plan, self.families)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each family's out-of-fold and test predictions, by row."""
        return tables.predictions(self.outcome.plan, self.families)

    @property
    def models(self) -> dict[str, Model]:
        """Each ranked family's model, as it was tested."""
        return {family.name: family.model for family in self._ranked}

    @property
    def recommended(self) -> FamilyResult | None:
        """The family that predicts by default: the verdict's, or the leader if it names none."""
        name = self.verdict.recommended
        return self.leader if name is None else self[name]

    @property
    def refitted(self) -> Model | None:
        """The leader's model in `models/leader/`, trained on all rows."""
        return self.leader.deployment_model if self.leader else None

    def summary(self) -> dict[str, Any]:
        """What was run, on what, and with which versions, in a form that JSON can hold."""
        plan, dataset = self.outcome.plan, self.dataset
        libraries = {
            name: mark
            for entrant in plan.entrants
            for name, mark in entrant.code.items()
            if not mark.startswith(SOURCE)
        }
        libraries |= {name: version(name) for name in ("gbscratch", "optuna")}
        splits = (*plan.splits.folds, plan.splits.final)
        return {
            "format": FORMAT,
            "name": plan.name,
            "dataset": dataset.name,
            "protocol": self.protocol.model_dump(mode="json", exclude_none=True),
            "task": dataset.task,
            "target": dataset.target,
            "positive": dataset.classes[1] if dataset.task == "binary" else None,
            "classes": list(dataset.classes),
            "metric": self.metric.name,
            "margin": plan.margin,
            "rows": len(dataset.y),
            "test_rows": len(plan.splits.final.held_out),
            "features": dict(dataset.schema.kinds),
            "dropped": dataset.dropped,
            "notices": list(self.notices),
            "fits": {"computed": self.outcome.computed, "reused": self.outcome.reused},
            "candidates_tested": self.candidates_tested,
            "data_hash": plan.data_hash,
            "splits_hash": digest(*(digest(s.train, s.validation, s.held_out) for s in splits)),
            "scoring_hash": _scoring_hash(),
            "versions": dict(sorted(libraries.items())),
            "leader": self.leader and self.leader.name,
            "recommended": self.verdict.recommended,
            "verdict": str(self.verdict),
            "detectable_gap": self.verdict.detectable,
            "families": {family.name: _describe(family) for family in self.families},
        }

    @property
    def _ranked(self) -> list[FamilyResult]:
        return [family for family in self.families if family.status == "ok"]


def _describe(family: FamilyResult) -> dict[str, Any]:
    entrant = family.search.entrant
    return {
        "status": family.status,
        "reason": family.reason,
        "variant": family.variant,
        "start": entrant.start,
        "search": entrant.search,
        "space": to_jsonable_python(entrant.space),
        "native_params": family.native_params if family.status == "ok" else None,
        "code_hash": digest(
            sorted(mark for mark in entrant.code.values() if mark.startswith(SOURCE))
        ),
    }


def _scoring_hash() -> str:
    """Covers the code that can move a score or a verdict without a new fit."""
    folders = (files(f"gbscratch.{name}").iterdir() for name in ("protocol", "analysis"))
    sources = [file for folder in folders for file in folder if file.name.endswith(".py")]
    return digest(*sorted(file.read_bytes() for file in sources))


def analyse(outcome: Outcome) -> Results:
    """Ranks the families of a finished run."""
    ranked = rank_searches(outcome.plan, outcome.searches)
    families = [FamilyResult(search, rank) for rank, search in enumerate(ranked, start=1)]
    families += [FamilyResult(search, None) for search in outcome.searches if search not in ranked]
    return Results(outcome, tuple(families))
