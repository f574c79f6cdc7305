"""A Fit is one family, one setting and one split, and a pure function of them."""

import json
import time
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gbscratch.data.dataset import Dataset
from gbscratch.families.adapter import Adapter
from gbscratch.families.base import Trained
from gbscratch.families.folds import Fold, prepare
from gbscratch.families.reference_outputs import ReferenceOutputs, record_reference_outputs
from gbscratch.families.serialization import serialize_estimator
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import EarlyStopping, Setting
from gbscratch.protocol.splits import Split
from gbscratch.runner.curves import describe_curves
from gbscratch.runner.task import Record, Status, Task, one_line


@dataclass(frozen=True, eq=False)
class Fit(Record):
    """The record of a fit. Every score that a run shows comes from such records."""

    predictions: Predictions | None = None
    """For the held-out rows, in their order, before any threshold or calibration."""
    rounds: int | None = None
    validation_loss: np.ndarray | None = None
    training_loss: np.ndarray | None = None
    loss_name: str = ""
    best_round: int = 0
    fit_seconds: float = 0.0
    """The engine's time, without the encoding that a split's fits share."""
    predict_seconds: float = 0.0
    native_params: dict[str, Any] = field(default_factory=dict)
    warned: tuple[str, ...] = ()
    adapter: Adapter | None = None
    saved_estimator: bytes | None = None
    """With `adapter` and `reference_outputs`, only if the request keeps its model."""
    reference_outputs: ReferenceOutputs | None = None

    @property
    def seconds(self) -> float:
        """Training and predicting."""
        return self.fit_seconds + self.predict_seconds


@dataclass(frozen=True, eq=False)
class Request(Task):
    """A fit to be made."""

    setting: Setting
    split: Split
    seed: int
    stopping: EarlyStopping
    keeps_model: bool

    def __str__(self) -> str:
        setting = ", ".join(f"{name}={_brief(value)}" for name, value in self.setting.items())
        return f"{self.split.name} at {setting}" if setting else self.split.name

    @property
    def trains_twice(self) -> bool:
        """Whether it finds its rounds, and then learns from the validation rows too."""
        return self.family.stops_early and self.split.in_time_order

    def perform(self, dataset: Dataset) -> Fit:
        return execute(dataset, self)

    def failure(self, cause: str | BaseException, status: Status = "failed") -> Fit:
        return Fit(**vars(super().failure(cause, status)))


def execute(dataset: Dataset, request: Request) -> Fit:
    """Makes the fit. Whatever the family raises becomes the record's error."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", UserWarning)  # such as a failure to converge
            fit = _fit(dataset, request)
    except (Exception, SystemExit) as error:
        return request.failure(error)
    return replace(fit, warned=tuple(dict.fromkeys(one_line(each.message) for each in caught)))


def _fit(dataset: Dataset, request: Request) -> Fit:
    family = request.family.adapt_to_setting(request.setting)
    request, keeps_model = replace(request, family=family), request.keeps_model
    fold, trained, fit_seconds = _train(dataset, request)
    curves = describe_curves(trained, family, fold.adapter.target.scale, keeps_model)
    if request.trains_twice:
        fold, trained, seconds = _train(dataset, _make_refit_request(request, trained))
        fit_seconds += seconds
    began = time.perf_counter()
    predictions = fold.predict(family, trained.model) if len(request.split.held_out) else None
    predict_seconds = time.perf_counter() - began
    fit = Fit(
        key=request.key,
        facts=json.loads(json.dumps(trained.facts)),
        predictions=predictions,
        rounds=None if trained.rounds is None else int(trained.rounds),
        **curves,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        native_params=json.loads(json.dumps(trained.native_params, default=repr)),
    )
    if not keeps_model:
        return fit
    saved_estimator = serialize_estimator(family, trained.model)
    del trained  # frees the estimator before its saved copy is loaded
    return replace(
        fit,
        adapter=fold.adapter,
        saved_estimator=saved_estimator,
        reference_outputs=record_reference_outputs(family, fold.adapter, saved_estimator),
    )


def _make_refit_request(request: Request, trained: Trained) -> Request:
    """The same training on all of the split's training rows, for the rounds that were kept."""
    family, setting = request.family, request.setting
    rounds = int(trained.rounds or request.stopping.max_rounds)
    return replace(
        request,
        family=family.copy_with(stops_early=False) if family.stopping_parameters else family,
        setting={name: setting[name] for name in setting if name not in family.stopping_parameters},
        split=replace(request.split, inner=request.split.train),
        stopping=request.stopping.model_copy(update={"max_rounds": rounds, "patience": rounds}),
    )


def _train(dataset: Dataset, request: Request) -> tuple[Fold, Trained, float]:
    """The encoded rows, the result of `Family.fit`, and the seconds that it took."""
    fold = prepare(request.family, dataset, request.split, request.seed)
    training = fold.training(request.setting, request.stopping, is_final=request.keeps_model)
    began = time.perf_counter()
    trained = request.family.fit(training)
    if not isinstance(trained, Trained):
        raise TypeError(f"fit returned a {type(trained).__name__}; return Trained(model)")
    return fold, trained, time.perf_counter() - began


def _brief(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
