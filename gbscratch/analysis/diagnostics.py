"""How a model is right and wrong: the data of its plots, from its out-of-fold predictions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from gbscratch.data.dataset import Dataset
from gbscratch.protocol.judge import scores_by_threshold
from gbscratch.protocol.metrics import Metric, find_metric
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.splits import Rows

CURVE_POINTS = 200
SCATTER_POINTS = 1_000
CALIBRATION_BINS = 10
MOST_CURVE_ROWS = 200_000
"""Curves need a sort for each class, so a larger table gives them a random sample."""


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Small frames, with rows weighted as the table says. What does not suit the task is None."""

    confusion: pd.DataFrame | None = None
    """Actual classes down, predicted classes across."""
    roc: pd.DataFrame | None = None
    """false_positive_rate, true_positive_rate. For several classes, their mean against the rest."""
    precision_recall: pd.DataFrame | None = None
    """recall, precision. For several classes, likewise."""
    calibration: pd.DataFrame | None = None
    """predicted, observed, rows: of the positive class, or of several the likeliest."""
    thresholds: pd.DataFrame | None = None
    """threshold, and a column named for the metric; for F1 if the metric takes no threshold."""
    residuals: pd.DataFrame | None = None
    """predicted, and residual: the actual value less the predicted, for a sample of rows."""


def diagnose(
    dataset: Dataset, metric: Metric, rows: Rows, predictions: Predictions, seed: int
) -> Diagnostics:
    """The Diagnostics of predictions for those rows."""
    y, labels = dataset.y[rows], predictions.labels
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights[rows]
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
    if predictions.probabilities is None:
        some = shuffled[:SCATTER_POINTS]
        residuals = {"predicted": labels[some], "residual": y[some] - labels[some]}
        return Diagnostics(residuals=pd.DataFrame(residuals))

    count = len(dataset.classes)
    confusion = pd.DataFrame(
        np.bincount(y * count + labels, weights, count**2).reshape(count, count),
        pd.Index(dataset.classes, name="actual"),
        pd.Index(dataset.classes, name="predicted"),
    )
    some = shuffled[:MOST_CURVE_ROWS]
    sample = _Sample(y[some], predictions.probabilities[some], weights[some])
    if len(np.unique(sample.y)) < 2:
        return Diagnostics(confusion, calibration=sample.calibration())
    return Diagnostics(
        confusion,
        sample.roc(),
        sample.precision_recall(),
        sample.calibration(),
        sample.thresholds(metric) if sample.is_binary else None,
    )


@dataclass(frozen=True, eq=False)
class _Sample:
    y: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray

    @property
    def is_binary(self) -> bool:
        return self.probabilities.shape[1] == 2

    def roc(self) -> pd.DataFrame:
        across = np.linspace(0, 1, CURVE_POINTS - 1) ** 2  # good models differ near 0
        curves = (roc_curve(*each, sample_weight=self.weights) for each in self._against_rest())
        up = np.mean([np.interp(across, false, true) for false, true, _ in curves], axis=0)
        return pd.DataFrame({"false_positive_rate": [0, *across], "true_positive_rate": [0, *up]})

    def precision_recall(self) -> pd.DataFrame:
        across, heights = np.arange(1, CURVE_POINTS + 1) / CURVE_POINTS, []
        for each in self._against_rest():
            precision, recall, _ = precision_recall_curve(*each, sample_weight=self.weights)
            # Precision is not linear between two thresholds: take the first that has the recall.
            heights.append(precision[::-1][np.searchsorted(recall[::-1], across)])
        return pd.DataFrame({"recall": across, "precision": np.mean(heights, axis=0)})

    def calibration(self) -> pd.DataFrame:
        claimed = np.ones_like(self.y) if self.is_binary else self.probabilities.argmax(axis=1)
        predicted = self.probabilities[np.arange(len(claimed)), claimed]
        edges = np.quantile(predicted, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
        _, bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)
        weight = np.bincount(bins, self.weights)
        return pd.DataFrame(
            {
                "predicted": np.bincount(bins, self.weights * predicted) / weight,
                "observed": np.bincount(bins, self.weights * (self.y == claimed)) / weight,
                "rows": np.bincount(bins),
            }
        )

    def thresholds(self, metric: Metric) -> pd.DataFrame | None:
        metric = metric if metric.at_thresholds else find_metric("f1", "binary")
        cuts, scores = scores_by_threshold(metric, self.y, self.probabilities[:, 1], self.weights)
        if not len(cuts):
            return None
        evenly = np.searchsorted(cuts, np.linspace(cuts[0], cuts[-1], CURVE_POINTS - 1))
        kept = np.unique([*evenly, metric.best(scores)])
        return pd.DataFrame({"threshold": cuts[kept], metric.name: scores[kept]})

    def _against_rest(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for label in [1] if self.is_binary else np.unique(self.y):
            yield self.y == label, self.probabilities[:, label]
