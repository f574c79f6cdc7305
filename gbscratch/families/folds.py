"""A Fold is one split's rows as a family takes them. It is made once for all the settings tried."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from gbscratch.data.dataset import Dataset
from gbscratch.families.adapter import Adapter
from gbscratch.families.base import Family, Sample, Training
from gbscratch.families.encoder import TargetScale
from gbscratch.families.encoding import fit_absolute_error_scale, fit_encoder, fit_target_scale
from gbscratch.families.target_encoding import EncodingTargets, build_target_matrix
from gbscratch.protocol.cross_fitting import make_cross_fitting_folds
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import EarlyStopping, Setting
from gbscratch.protocol.splits import NO_ROWS, Rows, Split

MOST_KEPT_BYTES = 256 * 2**20
MAX_PERCENTAGE_WEIGHT = 1e4
"""Relative to the weight of the median target."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Encoded rows, and the way back to the Dataset's terms."""

    adapter: Adapter
    train: Sample
    validation: Sample
    held_out: np.ndarray
    seed: int
    conversions: dict[type, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def footprint(self) -> int:
        """Its bytes, with twice as many again for what the engines convert it to."""
        samples = (self.train, self.validation)
        arrays = (self.held_out, *(array for each in samples for array in (each.X, each.y)))
        return 3 * sum(array.nbytes for array in arrays) + 100_000

    def training(self, setting: Setting, stopping: EarlyStopping, is_final: bool) -> Training:
        """What a family is given for one fit. `is_final` if its model and curves are kept."""
        train = self._lend_sample(self.train)
        training = Training(
            train.X,
            train.y,
            train.weights,
            setting=dict(setting),
            seed=self.seed,
            categorical=list(self.adapter.encoder.categorical),
            validation=self._lend_sample(self.validation),
            stopping=stopping,
            is_final=is_final,
        )
        object.__setattr__(training, "conversions", self.conversions)
        return training

    def predict(self, family: Family, model: Any) -> Predictions:
        """The model's predictions for the held-out rows."""
        return self.adapter.predict_encoded(family, model, self._lend(self.held_out))

    def _lend_sample(self, sample: Sample) -> Sample:
        weights = None if sample.weights is None else self._lend(sample.weights)
        return Sample(self._lend(sample.X), self._lend(sample.y), weights)

    def _lend(self, array: np.ndarray) -> np.ndarray:
        """A family may write to what it is given, so a Fold that is kept lends only copies."""
        return array if self.footprint > MOST_KEPT_BYTES else array.copy(order="K")


def rows_that_count(dataset: Dataset, rows: Rows) -> Rows:
    """The rows, without those of weight 0."""
    return rows if dataset.weights is None else rows[dataset.weights[rows] > 0]


def _compute_percentage_weights(y: np.ndarray, training_rows: Rows) -> np.ndarray:
    """1/|y|, under which absolute error is percentage error. It is capped for a target near 0."""
    magnitudes = np.abs(y[training_rows])
    typical = np.median(magnitudes[magnitudes > 0]) if magnitudes.any() else 1.0
    return 1 / np.maximum(np.abs(y) / typical, 1 / MAX_PERCENTAGE_WEIGHT)


def _fold_key(family: Family, dataset: Dataset, split: Split, seed: int) -> Hashable:
    categories = (family.max_levels, family.min_category_rows)
    needs = (family.stops_early, family.metric_objective, family.takes_missing, family.standardise)
    sides = (split.train, split.inner, split.validation, split.held_out)
    return dataset, seed, needs, categories, *(sha256(rows.tobytes()).digest() for rows in sides)


@cached(LRUCache(MOST_KEPT_BYTES, getsizeof=lambda fold: fold.footprint), key=_fold_key)
def prepare(family: Family, dataset: Dataset, split: Split, seed: int) -> Fold:
    """The split's rows, encoded for the family. A process keeps those that it used last."""
    rows, watched = (
        (split.inner, split.validation) if family.stops_early else (split.train, NO_ROWS)
    )
    y, weights, seen, target = dataset.y, dataset.weights, np.empty(0, np.int64), TargetScale()
    rows, watched = rows_that_count(dataset, rows), rows_that_count(dataset, watched)
    if family.classifies:
        seen = np.unique(y[rows])
        watched = watched[np.isin(y[watched], seen)]
        y = np.searchsorted(seen, y)
    else:
        if family.metric_objective == "absolute_percentage_error":
            weights = _compute_percentage_weights(y, rows) * (1 if weights is None else weights)
        target = fit_target_scale(y[rows])
        if family.minimizes_absolute_error and weights is not None:
            target = fit_absolute_error_scale(y[rows], weights[rows])
        y = (y - target.shift) / target.scale
    if family.stops_early and not len(watched):
        raise ValueError("no validation row has a weight above 0 and a class seen in training")

    def weights_of(some: Rows) -> np.ndarray | None:
        # At a mean of 1, a penalty or a least leaf weight means what it does without weights.
        return None if weights is None else weights[some] / weights[rows].mean()

    train_weights = weights_of(rows)
    targets = EncodingTargets(
        build_target_matrix(y[rows], family.classifies),
        np.ones(len(rows)) if train_weights is None else train_weights,
        make_folds=cache(partial(make_cross_fitting_folds, dataset, rows, seed)),
    )
    encoder, X = fit_encoder(family, dataset.X.iloc[rows], targets)
    adapter = Adapter(
        encoder=encoder,
        target=target,
        seen=tuple(seen.tolist()),
        class_count=len(dataset.classes),
        rows=len(split.train),
    )
    return Fold(
        adapter,
        train=Sample(X, y[rows], train_weights),
        validation=Sample(encoder.encode(dataset.X.iloc[watched]), y[watched], weights_of(watched)),
        held_out=encoder.encode(dataset.X.iloc[split.held_out]),
        seed=seed,
    )
