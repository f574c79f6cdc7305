"""A Plan is an experiment made ready for one Dataset: checked, split, and able to key its fits."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gbscratch.data.dataset import Dataset
from gbscratch.data.spec import ReadOptions
from gbscratch.errors import InputError
from gbscratch.families.missing_values import describe_missing_test_values
from gbscratch.protocol.experiment import Experiment
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.metrics import Metric, find_metric
from gbscratch.protocol.protocol import Protocol, Setting
from gbscratch.protocol.splits import NO_ROWS, Split, Splits, make_splits
from gbscratch.runner.fingerprint import data_hash, digest
from gbscratch.runner.fit import Request
from gbscratch.runner.lineup import Entrant, line_up


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a run needs to know."""

    name: str
    dataset: Dataset
    data_hash: str
    protocol: Protocol
    metric: Metric
    margin: float
    """How far behind the leader a family may be, and still count as its equal."""
    splits: Splits
    entrants: tuple[Entrant, ...]
    reading: dict[str, Any] = field(default_factory=dict)
    """The reading options that were given, which the next file may need too."""
    about_settings: tuple[str, ...] = ()
    _hashed: dict[Split, tuple[str, str]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What the user should know about the table, its splits and the settings."""
        return (
            *self.dataset.notices,
            *describe_missing_test_values(self.dataset),
            *self.splits.notices,
            *self.about_settings,
        )

    @property
    def tunes_threshold(self) -> bool:
        """Whether the classes are so uneven that 0.5 would be an arbitrary place to cut."""
        if self.dataset.task != "binary" or self.metric.at_thresholds is None:
            return False
        rows, weights = self.splits.final.train, self.dataset.weights
        counts = np.bincount(self.dataset.y[rows], None if weights is None else weights[rows], 2)
        return bool(3 * counts.min() < counts.sum())

    def judge(self, entrant: Entrant) -> Judge:
        """What scores that entrant's predictions."""
        folds = tuple(fold.held_out for fold in self.splits.folds)
        tunes_threshold = self.tunes_threshold and not entrant.is_baseline
        warm_up_rows = self.splits.warm_up.held_out if self.splits.warm_up else NO_ROWS
        in_time_order = self.splits.final.in_time_order
        return Judge(self.dataset, folds, self.metric, tunes_threshold, in_time_order, warm_up_rows)

    def request(
        self, entrant: Entrant, setting: Setting, split: Split, keeps_model: bool = False
    ) -> Request:
        """A fit under its full key. No name is part of it, and of the metric only its objective."""
        family, seed, stopping = entrant.family, self.protocol.seed, self.protocol.early_stopping
        rows, stopping_rows = self._split_hashes(split)
        stops = (stopping.model_dump(), stopping_rows, split.in_time_order)
        key = digest(
            self.data_hash,
            entrant.code,
            family.identity(),
            family.metric_objective,
            family.variant(setting),
            setting,
            seed,
            keeps_model,
            rows,
            stops if family.stops_early else None,
        )
        return Request(key, family, setting, split, seed, stopping, keeps_model)

    def _split_hashes(self, split: Split) -> tuple[str, str]:
        if split not in self._hashed:
            # Groups and times decide how target means are cross-fitted.
            rows = digest(split.train, split.held_out, self.dataset.groups, self.dataset.times)
            self._hashed[split] = rows, digest(split.inner, split.validation)
        return self._hashed[split]


def make_plan(experiment: Experiment, dataset: Dataset) -> Plan:
    """Checks everything that can be checked without a fit, and raises InputError if it is bad."""
    protocol = experiment.load_protocol()
    metric = find_metric(experiment.metric, dataset.task, experiment.where("metric"))
    entrants = line_up(experiment, protocol, dataset)
    if all(entrant.skipped for entrant in entrants):
        reasons = " ".join(f"{entrant.name}: {entrant.skipped}" for entrant in entrants)
        raise InputError(f"No family can take this table. {reasons} Choose other families.")
    for entrant in entrants:
        if entrant.family.takes_objective:
            entrant.family.metric_objective = metric.objective
    splits = make_splits(dataset, protocol)
    held_out_labels = dataset.y[np.concatenate([fold.held_out for fold in splits.folds])]
    excluded_classes = np.setdiff1d(np.arange(len(dataset.classes)), held_out_labels)
    metric = replace(metric, excluded_classes=tuple(excluded_classes.tolist()))
    for split in (*splits.folds, splits.final):
        _require_scoreable(dataset, metric, split)
    return Plan(
        name=experiment.name or dataset.name,
        dataset=dataset,
        data_hash=data_hash(dataset),
        protocol=protocol,
        metric=metric,
        margin=experiment.margin,
        splits=splits,
        entrants=entrants,
        reading=experiment.data.model_dump(include={*ReadOptions.model_fields}, exclude_none=True),
        about_settings=_about_settings(experiment, protocol),
    )


def _about_settings(experiment: Experiment, protocol: Protocol) -> tuple[str, ...]:
    tables = [protocol.boosters, *protocol.family.values(), *experiment.family.values()]
    if protocol.search != "grid" or not any(table.space for table in tables):
        return ()
    return (
        f"No `space` is searched, since the {protocol.name} protocol walks grids. "
        "Give `search` instead, or a protocol that extends thorough.",
    )


def _require_scoreable(dataset: Dataset, metric: Metric, split: Split) -> None:
    rows = split.held_out
    if dataset.weights is not None:
        rows = rows[dataset.weights[rows] > 0]
    if len(rows) < (2 if metric.name == "r2" else 1):
        raise InputError(
            f"{split.name.capitalize()} holds out {len(rows)} rows with a weight above 0, too few "
            f"for {metric.name}. Add rows, or use a protocol with fewer folds."
        )
    if metric.ranks_rows and len(np.unique(dataset.y[rows])) < 2:
        raise InputError(
            f"The rows held out from {split.name} are all of one class, so they have no "
            f"{metric.name}. Add rows of another class, or choose --metric log_loss."
        )
