"""A Judge scores a family's predictions, and learns its Decision from the out-of-fold ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from gbscratch.data.dataset import Dataset
from gbscratch.protocol.decision import Calibration, Decision
from gbscratch.protocol.metrics import Confusion, Metric
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.splits import NO_ROWS, Rows


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores the predictions of one family by the rules of a run."""

    dataset: Dataset
    folds: tuple[Rows, ...]
    """Each fold's held-out rows."""
    metric: Metric
    tunes_threshold: bool
    in_time_order: bool = False
    """Whether a fold's Decision may be learned only from the folds before it."""
    warm_up_rows: Rows = field(default_factory=lambda: NO_ROWS)
    """The held-out rows of `Splits.warm_up`, which precede the first fold."""

    def score(self, rows: Rows, predictions: Predictions) -> float:
        """The metric on those rows."""
        return self.metric.score(self.dataset.y[rows], predictions, self.weights(rows))

    def fold_scores(
        self, raw: Sequence[Predictions], warm_up: Predictions | None = None
    ) -> np.ndarray:
        """The score of each fold, given the raw predictions of each fold and of `warm_up_rows`."""
        decided = self.decide_folds(raw, self.metric.uses_probabilities, warm_up)
        return np.array([self.score(*fold) for fold in zip(self.folds, decided, strict=True)])

    def decide_folds(
        self, raw: Sequence[Predictions], calibrate: bool = True, warm_up: Predictions | None = None
    ) -> list[Predictions]:
        """Each fold's predictions under the Decision that is learned without it."""
        return [
            self.learn(raw, fold, calibrate, warm_up).apply(raw[fold]) for fold in range(len(raw))
        ]

    def learn(
        self,
        raw: Sequence[Predictions],
        without: int | None = None,
        calibrate: bool = True,
        warm_up: Predictions | None = None,
    ) -> Decision:
        """The Decision that suits all the folds, or the one that scores the fold `without`."""
        folds, scores = self.folds[: len(raw)], raw[0].scores
        parts = list(zip(folds, raw, strict=True))
        if without is not None and self.in_time_order:
            parts = ([(self.warm_up_rows, warm_up)] if warm_up else []) + parts[:without]
        elif without is not None:
            parts = [parts[fold] for fold in _disjoint_folds(folds, without)]
        rows = np.concatenate([NO_ROWS, *(part_rows for part_rows, _ in parts)])
        y, weights = self.dataset.y[rows], self.weights(rows)
        weights = np.ones(len(y)) if weights is None else weights
        threshold = calibration = None
        if calibrate and scores is not None:
            calibration = Calibration(slope=1.0, offsets=(0.0,) * scores.shape[1])
        if weights.any() and np.ptp(y[weights > 0]) > 0:  # one class alone teaches nothing
            weights = weights / weights.mean()
            if self.tunes_threshold:
                evidence = np.concatenate([predictions.evidence for _, predictions in parts])
                threshold = best_threshold(self.metric, y, evidence, weights)
            if calibration is not None:
                scores = np.concatenate([np.asarray(part.scores) for _, part in parts])
                calibration = fit_calibration(y, scores, weights)
        return Decision(threshold=threshold, calibration=calibration)

    def weights(self, rows: Rows) -> np.ndarray | None:
        """The weights of those rows, if the table has any."""
        return None if self.dataset.weights is None else self.dataset.weights[rows]


def _disjoint_folds(folds: Sequence[Rows], fold: int) -> list[int]:
    """The folds that hold out none of that fold's rows: the others of its repeat."""
    taken = np.zeros(max(rows.max() for rows in folds) + 1, dtype=bool)
    taken[folds[fold]] = True
    return [other for other, rows in enumerate(folds) if not taken[rows].any()]


def best_threshold(
    metric: Metric, y: np.ndarray, evidence: np.ndarray, weights: np.ndarray
) -> float | None:
    """The best cut midway between two values of `evidence`, or None if there is none to choose."""
    cuts, scores = scores_by_threshold(metric, y, evidence, weights)
    return float(cuts[metric.best(scores)]) if len(cuts) else None


def scores_by_threshold(
    metric: Metric, y: np.ndarray, evidence: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every cut midway between two values of `evidence`, in order, and the score at each."""
    values, position = np.unique(evidence, return_inverse=True)
    if metric.at_thresholds is None or len(np.unique(y)) < 2:
        return np.empty(0), np.empty(0)
    positives = np.bincount(position, weights * (y == 1)).cumsum()
    negatives = np.bincount(position, weights * (y == 0)).cumsum()
    fn, tn = positives[:-1], negatives[:-1]
    with np.errstate(invalid="ignore", divide="ignore"):  # rows of weight 0 can empty a side
        scores = metric.at_thresholds(Confusion(positives[-1] - fn, negatives[-1] - tn, fn, tn))
    return (values[:-1] + values[1:]) / 2, scores


def fit_calibration(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Calibration:
    """The Calibration of least log loss."""
    rows, classes = scores.shape
    possible = np.isfinite(scores)  # a class that a fit never saw has a score of -inf
    finite = np.where(possible, scores, 0.0)
    spread = float(finite.std()) or 1.0
    # As in Platt's method, targets just short of 0 and 1 keep separable scores from overfitting.
    targets = possible * ((np.arange(classes) == y[:, None]) + 1 / rows)
    targets *= (weights / weights.sum())[:, None]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(parameters[0] * scores / spread + parameters[1:], axis=1)
        excess = np.exp(log_p) * targets.sum(axis=1, keepdims=True) - targets
        gradient = np.r_[(excess * finite).sum() / spread, excess.sum(axis=0)]
        return -float(targets[possible] @ log_p[possible]), gradient

    # A positive slope keeps the order of the scores, and so the model's own ROC curve.
    bounds = [(1e-3, None)] + [(None, None)] * classes
    best = minimize(loss_and_gradient, np.r_[1.0, np.zeros(classes)], jac=True, bounds=bounds).x
    return Calibration(slope=best[0] / spread, offsets=tuple(best[1:]))
