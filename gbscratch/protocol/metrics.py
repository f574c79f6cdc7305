"""The metrics, under scikit-learn's names and with its values."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn import metrics as sk

from gbscratch.data.dataset import Task
from gbscratch.errors import InputError, suggest
from gbscratch.protocol import tallies
from gbscratch.protocol.objective import Objective
from gbscratch.protocol.predictions import Predictions

TIE = 1e-12


class Confusion(NamedTuple):
    """Weighted counts for two classes. Each is an array with an entry for every threshold."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray


@dataclass(frozen=True)
class Metric:
    """One way to score predictions."""

    name: str
    function: Callable[..., float] | None = None
    """None for a metric of labels, which is computed from counts: scikit-learn's input checks
    would take most of a rerun's time."""
    greater_is_better: bool = True
    uses_probabilities: bool = False
    ranks_rows: bool = False
    """Whether it compares the rows of one class with the others, and so needs two classes."""
    at_thresholds: Callable[[Confusion], np.ndarray] | None = None
    """The same metric at every threshold at once, if choosing a threshold for it makes sense."""
    objective: Objective = "squared_error"
    """What a regressor should minimize to do well by this metric."""
    excluded_classes: tuple[int, ...] = ()
    """Classes that no fold holds out. A macro average skips those that the scored rows lack."""

    def score(self, y: np.ndarray, predictions: Predictions, weights: np.ndarray | None) -> float:
        """The metric of `predictions` against the true `y`."""
        if self.function is None:
            return float(self._count_labels(y, predictions, tallies.once(len(y), weights))[0])
        given = predictions.probabilities if self.uses_probabilities else predictions.labels
        with warnings.catch_warnings():
            # A class that is never predicted, or absent from these rows, is no news to report.
            warnings.simplefilter("ignore", UserWarning)
            return float(self.function(y, given, sample_weight=weights))

    def resampled(
        self, y: np.ndarray, predictions: Predictions, resamples: tallies.Resamples
    ) -> np.ndarray:
        """The score in each resample of the rows; NaN where it has no value."""
        probabilities = predictions.probabilities
        with np.errstate(invalid="ignore", divide="ignore"):
            if probabilities is None:
                scores = tallies.of_errors(self.name, y, predictions.labels, resamples)
            elif self.ranks_rows:
                scores = tallies.of_ranking(self.name, y, probabilities, resamples)
            elif self.uses_probabilities:
                scores = resamples.mean(tallies.row_losses(self.name, y, probabilities))
            else:
                scores = self._count_labels(y, predictions, resamples)
        return np.where(np.isfinite(scores), scores, np.nan)

    def _count_labels(
        self, y: np.ndarray, predictions: Predictions, resamples: tallies.Resamples
    ) -> np.ndarray:
        return tallies.of_labels(self.name, y, predictions.labels, resamples, self.excluded_classes)

    def score_or_nan(
        self, y: np.ndarray, predictions: Predictions, weights: np.ndarray | None
    ) -> float:
        """`score`, for rows that nobody has checked can be scored by this metric."""
        return float(self.resampled(y, predictions, tallies.once(len(y), weights))[0])

    @property
    def sign(self) -> int:
        """1 for a score and -1 for an error: times this, more is better."""
        return 1 if self.greater_is_better else -1

    def compute_gap(self, best_scores: np.ndarray, other_scores: np.ndarray) -> float:
        """The mean amount by which `other_scores` are worse than `best_scores`; 0 for a tie."""
        if math.isclose(best_scores.mean(), other_scores.mean(), rel_tol=TIE):
            return 0.0
        return float((self.sign * (best_scores - other_scores)).mean())

    def scale_margin(self, margin: float, best_score: float) -> float:
        """`margin` in the metric's units: absolute for a score, relative for an error."""
        return margin if self.greater_is_better else margin * best_score

    def best(self, scores: Sequence[float] | np.ndarray) -> int:
        """The position of the best score. Of those that tie, the first wins; NaN never does."""
        gains = np.nan_to_num(self.sign * np.asarray(scores), nan=-np.inf)
        # Errors on a tiny scale differ by less than TIE without being tied.
        return int(np.argmax(gains >= gains.max() - TIE * min(1.0, abs(gains.max()))))


def _f1(c: Confusion) -> np.ndarray:
    return 2 * c.tp / (2 * c.tp + c.fp + c.fn)


def _f1_macro(c: Confusion) -> np.ndarray:
    return (_f1(c) + _f1(Confusion(*reversed(c)))) / 2


def _f1_weighted(c: Confusion) -> np.ndarray:
    return (_f1(c) * (c.tp + c.fn) + _f1(Confusion(*reversed(c))) * (c.tn + c.fp)) / sum(c)


def _accuracy(c: Confusion) -> np.ndarray:
    return (c.tp + c.tn) / sum(c)


def _balanced_accuracy(c: Confusion) -> np.ndarray:
    return (c.tp / (c.tp + c.fn) + c.tn / (c.tn + c.fp)) / 2


def _matthews(c: Confusion) -> np.ndarray:
    margins = (c.tp + c.fp) * (c.tp + c.fn) * (c.tn + c.fp) * (c.tn + c.fn)
    return (c.tp * c.tn - c.fp * c.fn) / np.sqrt(margins)


def _ranking(name: str, function: Callable[..., float], binary: bool) -> Metric:
    """The positive class against the other, or the mean of each class present against the rest."""

    def one_against_rest(y: np.ndarray, given: np.ndarray, sample_weight: np.ndarray) -> float:
        labels = [1] if binary else np.unique(y)
        each = [function(y == k, given[:, k], sample_weight=sample_weight) for k in labels]
        return float(np.mean(each))

    return Metric(name, one_against_rest, uses_probabilities=True, ranks_rows=True)


def _probability_loss(name: str, function: Callable[..., float]) -> Metric:
    def over_all_classes(y: np.ndarray, given: np.ndarray, sample_weight: np.ndarray) -> float:
        return function(y, given, sample_weight=sample_weight, labels=np.arange(given.shape[1]))

    return Metric(name, over_all_classes, greater_is_better=False, uses_probabilities=True)


_ANY_CLASSES = (
    Metric("f1_macro", at_thresholds=_f1_macro),
    Metric("f1_weighted", at_thresholds=_f1_weighted),
    Metric("accuracy", at_thresholds=_accuracy),
    Metric("balanced_accuracy", at_thresholds=_balanced_accuracy),
    Metric("matthews_corrcoef", at_thresholds=_matthews),
    Metric("precision_macro"),
    Metric("recall_macro"),
    _probability_loss("log_loss", sk.log_loss),
    _probability_loss("brier_score", sk.brier_score_loss),
)
METRICS: dict[Task, tuple[Metric, ...]] = {  # a task's first metric is its default
    "binary": (
        Metric("f1", at_thresholds=_f1),
        # Either of these two is won by an extreme threshold, so none is chosen for them.
        Metric("precision"),
        Metric("recall"),
        _ranking("roc_auc", sk.roc_auc_score, binary=True),
        _ranking("average_precision", sk.average_precision_score, binary=True),
        *_ANY_CLASSES,
    ),
    "multiclass": (
        *_ANY_CLASSES,
        _ranking("roc_auc", sk.roc_auc_score, binary=False),
        _ranking("average_precision", sk.average_precision_score, binary=False),
    ),
    "regression": (
        Metric("rmse", sk.root_mean_squared_error, greater_is_better=False),
        Metric("mse", sk.mean_squared_error, greater_is_better=False),
        Metric("mae", sk.mean_absolute_error, greater_is_better=False, objective="absolute_error"),
        Metric(
            "mape",
            sk.mean_absolute_percentage_error,
            greater_is_better=False,
            objective="absolute_percentage_error",
        ),
        Metric("r2", sk.r2_score),
    ),
}
_LONG_NAMES = {
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "brier_score_loss": "brier_score",
    "roc_auc_ovr": "roc_auc",
}


def find_metric(name: str | None, task: Task, where: str = "") -> Metric:
    """The metric of that name, or the task's default. `where` opens the message if none fits."""
    if name is None:
        return METRICS[task][0]
    known = {metric.name: metric for metric in METRICS[task]}
    known |= {long: known[short] for long, short in _LONG_NAMES.items() if short in known}
    # scikit-learn's scorers negate their errors. Here an error is shown as it is.
    if metric := known.get(name.removeprefix("neg_")):
        return metric
    averaged = f"{name}_macro"
    hint = suggest(averaged if averaged in known else name, known)
    raise InputError(f'{where}there is no metric "{name}" for a {task} task. {hint}')
