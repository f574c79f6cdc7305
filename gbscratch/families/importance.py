"""Permutation importance: the score that a Model loses when one of the user's columns is shuffled.

Its cost is bounded by counts alone, never by a clock, so that the result is the same anywhere.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.families.folds import rows_that_count
from gbscratch.families.model import Model
from gbscratch.protocol.documents import Section
from gbscratch.protocol.metrics import Metric
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.splits import Rows

BUDGET_NANOSECONDS = 4e9
FEWEST_ROWS, MOST_ROWS = 200, 2_000
FEWEST_COLUMNS, MOST_COLUMNS = 20, 100
FEWEST_REPEATS, MOST_REPEATS = 3, 5
SCREENING_ROWS = 50
MOST_STACKED_ROWS, MOST_STACKED_CELLS = 20_000, 2_000_000
NO_COLUMNS = np.empty(0, np.int64)


class Importance(Section):
    """What shuffling each column costs, most costly first."""

    metric: str
    columns: tuple[str, ...]
    mean: tuple[float, ...]
    """Positive if the metric worsens, be it a score or an error."""
    std: tuple[float, ...]
    """Over the repeats, with ddof=0."""
    rows: int
    repeats: int
    untried: int
    """How many columns were set aside, as those that move the model's output least."""


def permutation_importance(
    model: Model, dataset: Dataset, rows: Rows, metric: Metric, seed: int
) -> Importance:
    """The importance of the columns on `rows`, which the model must not have been trained on."""
    random = np.random.default_rng(seed)
    names, rows = dataset.schema.sources, rows_that_count(dataset, rows)
    most_rows, most_columns, repeats = _bounds(model, len(rows), len(names))
    scored, weights = _sample(dataset, rows, most_rows, random)
    # Scored rows may be rich in rare classes, so values are taken from a plain sample.
    donors = scored if len(scored) == len(rows) else random.choice(rows, len(scored), False)
    X, values = (model.adapter.encoder.encode(dataset.X.iloc[each]) for each in (scored, donors))
    shuffler = _Shuffler(model, X, values)
    columns = _screen(shuffler, np.arange(len(names)), most_columns, random)

    orders = [random.permutation(len(scored)) for _ in range(repeats)]
    changes = [(NO_COLUMNS, orders[0]), *product(columns, orders)]
    known: dict[bytes, float] = {}

    def score(raw: Predictions) -> float:
        """Many shuffles change no label, and on a small table a score is dearer than predicting."""
        decided = model.decision.apply(raw)
        judged = decided.probabilities if metric.uses_probabilities else decided.labels
        if (key := sha256(np.asarray(judged).tobytes()).digest()) not in known:
            known[key] = metric.score(dataset.y[scored], decided, weights)
        return known[key]

    intact, *shuffled = map(score, shuffler.predictions(changes))
    scores = np.reshape(shuffled, (len(columns), repeats))
    lost = intact - scores if metric.greater_is_better else scores - intact
    order = np.argsort(-lost.mean(axis=1), kind="stable")
    return Importance(
        metric=metric.name,
        columns=tuple(names[column] for column in columns[order]),
        mean=lost.mean(axis=1)[order].tolist(),
        std=lost.std(axis=1)[order].tolist(),
        rows=len(scored),
        repeats=repeats,
        untried=len(names) - len(columns),
    )


def _bounds(model: Model, rows: int, columns: int) -> tuple[int, int, int]:
    """The most rows, the most columns and the repeats. Rows give way first, and columns last."""
    affordable = int(BUDGET_NANOSECONDS / model.row_cost)
    few_rows = min(rows, FEWEST_ROWS)
    columns = min(
        columns, np.clip(affordable // (few_rows * FEWEST_REPEATS), FEWEST_COLUMNS, MOST_COLUMNS)
    )
    repeats = np.clip(affordable // (few_rows * columns), FEWEST_REPEATS, MOST_REPEATS)
    rows = np.clip(affordable // (columns * repeats), FEWEST_ROWS, MOST_ROWS)
    return int(rows), int(columns), int(repeats)


def _sample(
    dataset: Dataset, rows: Rows, most: int, random: np.random.Generator
) -> tuple[Rows, np.ndarray | None]:
    """At most `most` rows, as evenly from each class as can be, weighted to stand for them all."""
    if len(rows) <= most:
        return rows, None if dataset.weights is None else dataset.weights[rows]
    rows = random.permutation(rows)
    labels = dataset.y[rows] if dataset.classes else np.zeros(len(rows), np.int64)
    place_in_class = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    taken = np.argsort(place_in_class, kind="stable")[:most]
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    labels_taken, weights_taken = labels[taken], weights[taken]
    stands_for = np.bincount(labels, weights)[labels_taken]
    stands_for /= np.bincount(labels_taken, weights_taken)[labels_taken]
    return rows[taken], weights_taken * stands_for


@dataclass(frozen=True, eq=False)
class _Shuffler:
    """Encoded rows. Each cell is encoded alone, so it can as well be shuffled afterwards."""

    model: Model
    X: np.ndarray
    values: np.ndarray
    """As many rows again, from which shuffled cells are taken."""

    def predictions(self, changes: Sequence[tuple[Any, np.ndarray]]) -> Iterator[Predictions]:
        """For each (columns, order): the raw predictions with those columns in that order."""
        model, (rows, width) = self.model, self.X.shape
        at_once = max(1, min(MOST_STACKED_ROWS, MOST_STACKED_CELLS // width) // rows)
        for first in range(0, len(changes), at_once):
            batch = changes[first : first + at_once]
            stack = np.repeat(self.X[None], len(batch), axis=0)
            for copy, (columns, order) in zip(stack, batch, strict=True):
                encoded = np.isin(model.column_sources, columns)
                copy[:, encoded] = self.values[:, encoded][order]
            stacked = stack.reshape(-1, width)
            raw = model.adapter.predict_encoded(model.family, model.estimator, stacked)
            for start in range(0, len(stacked), rows):
                yield _part(raw, slice(start, start + rows))


def _screen(
    shuffler: _Shuffler, columns: np.ndarray, most: int, random: np.random.Generator
) -> np.ndarray:
    """The `most` columns that move the output most, found by shuffling ever smaller groups."""
    few = _Shuffler(shuffler.model, shuffler.X[:SCREENING_ROWS], shuffler.values[:SCREENING_ROWS])
    while len(columns) > most:
        groups = np.array_split(random.permutation(columns), min(len(columns), 2 * most))
        order = random.permutation(len(few.X))
        intact, *shuffled = map(
            _output, few.predictions([(each, order) for each in [NO_COLUMNS, *groups]])
        )
        moved = np.array([np.abs(each - intact).mean() for each in shuffled])
        ranked = np.concatenate([groups[k] for k in np.argsort(-moved, kind="stable")])
        columns = np.sort(ranked[: max(most, len(columns) // 2)])
    return columns


def _part(raw: Predictions, rows: slice) -> Predictions:
    return Predictions(**{name: each[rows] for name, each in vars(raw).items() if each is not None})


def _output(raw: Predictions) -> np.ndarray:
    """The finest that the model gives. A class that it never saw has scores of -inf."""
    finest = next(each for each in (raw.scores, raw.probabilities, raw.labels) if each is not None)
    return np.nan_to_num(finest, neginf=0.0)
