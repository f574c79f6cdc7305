"""What is logged of one family, as plain data.

It depends on no other family, so a later comparison of the same fits reuses its run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import pandas as pd

from gbscratch.analysis.family_result import FamilyResult
from gbscratch.marks import SOURCE
from gbscratch.outputs import wording
from gbscratch.protocol.protocol import Setting
from gbscratch.runner.fingerprint import digest
from gbscratch.runner.search import Search
from gbscratch.runner.trial import Trial

FAMILY_TAG = "gbscratch.family"
SECONDS = "fit_seconds"


@dataclass(frozen=True)
class Entry:
    """An MLflow run, with those nested under it."""

    name: str
    tags: Mapping[str, str]
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    trials: Sequence["Entry"] = ()
    status: str = "FINISHED"
    origin: str = ""
    """A digest of the fits and the table behind it."""

    @property
    def key(self) -> str:
        """Equal for two entries that differ only in how long their fits took."""
        scores = {name: repr(value) for name, value in self.metrics.items() if name != SECONDS}
        trials = [trial.key for trial in self.trials]
        return digest(self.name, self.tags, self.params, scores, trials, self.status, self.origin)


def score_names(metric: str) -> tuple[str, str, str, str]:
    """The names of the CV mean and deviation, the test score, and the start setting's CV mean."""
    return f"cv_{metric}_mean", f"cv_{metric}_std", f"test_{metric}", f"start_cv_{metric}_mean"


def family_entry(search: Search) -> Entry:
    """The run of a family that has finished, with a nested run for each trial."""
    family, plan, code = FamilyResult(search, None), search.plan, search.entrant.code
    versions = {name: mark for name, mark in code.items() if not mark.startswith(SOURCE)}
    versions["gbscratch"] = version("gbscratch")
    label = wording.family_label(family)
    tags = {
        FAMILY_TAG: family.name,
        "status": family.status,
        "protocol": plan.protocol.name,
        "data_hash": plan.data_hash,
        **{f"version.{library}": text for library, text in versions.items()},
    }
    if family.status != "ok":
        return Entry(label, tags, status="FAILED")
    scores = [family.best.mean, family.best.std, family.test, family.start.mean]
    metrics = dict(zip(score_names(plan.metric.name), scores, strict=True))
    others = {"threshold": family.threshold, "trees": family.trees, SECONDS: family.fit_seconds}
    dataset = plan.dataset
    return Entry(
        label,
        tags,
        params=_params(family.best.setting),
        metrics=known_numbers(metrics | others),
        curves=_curves(family),
        trials=[_trial_entry(family.name, plan.metric.name, trial) for trial in family.trials],
        # Fits do not depend on the names of columns and classes, but the logged model does.
        origin=digest(family.key, dataset.schema.model_dump(mode="json"), dataset.classes),
    )


def known_numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """The values that are neither None nor NaN."""
    return {key: float(value) for key, value in values.items() if pd.notna(value)}


def _trial_entry(family: str, metric: str, trial: Trial) -> Entry:
    mean, std, *_ = score_names(metric)
    state = "failed" if trial.failure else "pruned" if trial.pruned else "complete"
    # A pruned trial saw only the first folds, so its score must not sort among the others.
    scores = {f"partial_{mean}": trial.mean} if trial.pruned else {mean: trial.mean, std: trial.std}
    return Entry(
        f"{family} trial {trial.number}",
        {FAMILY_TAG: family, "state": state},
        params=_params(trial.setting),
        metrics=known_numbers(scores | {"trees": trial.trees, SECONDS: trial.fit_seconds}),
        status="FAILED" if trial.failure else "FINISHED",
    )


def _params(setting: Setting) -> dict[str, Any]:
    return {**setting, "setting": wording.setting(setting)}


def _curves(family: FamilyResult) -> dict[str, list[float]]:
    if (curves := family.curves) is None:
        return {}
    series = {"validation_loss": curves.validation, "training_loss": curves.training}
    return {name: losses.tolist() for name, losses in series.items() if losses is not None}
