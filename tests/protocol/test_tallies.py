from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

from gbscratch.protocol.metrics import METRICS, find_metric
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.tallies import Resamples

OF_LABELS = {
    **{kind: getattr(sk, f"{kind}_score") for kind in ("f1", "precision", "recall")},
    "f1_macro": partial(sk.f1_score, average="macro"),
    "f1_weighted": partial(sk.f1_score, average="weighted"),
    "precision_macro": partial(sk.precision_score, average="macro"),
    "recall_macro": partial(sk.recall_score, average="macro"),
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "matthews_corrcoef": sk.matthews_corrcoef,
}
CASES = [(task, metric) for task, metrics in METRICS.items() for metric in metrics]


def sample(task, rng, rows=60):
    if task == "regression":
        y = 1e6 + rng.normal(size=rows)
        return y, Predictions(y + rng.normal(size=rows))
    classes = 2 if task == "binary" else 4
    y = rng.integers(min(classes, 3), size=rows)  # of four classes, one never occurs
    votes = rng.integers(0, 3, (rows, classes)) + np.eye(classes)[y] + np.eye(classes)[0]  # ties
    return y, Predictions(votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("task", "metric"), CASES, ids=[f"{t}-{m.name}" for t, m in CASES])
def test_a_resample_scores_as_scikit_learn_scores_its_rows(task, metric):
    rng = np.random.default_rng(0)
    y, predictions = sample(task, rng)
    weights, block, draws = (
        rng.random(len(y)),
        np.arange(len(y)) % 6,
        np.array([[2, 0, 1, 3, 0, 1]]),
    )
    rows = np.repeat(np.arange(len(y)), draws[0, block])
    probabilities = None if task == "regression" else predictions.probabilities[rows]
    drawn = y[rows], Predictions(predictions.labels[rows], probabilities), weights[rows]
    [found] = metric.resampled(y, predictions, Resamples(block, draws, weights, 100))
    assert found == pytest.approx(metric.score(*drawn), abs=1e-9)
    assert metric.score_or_nan(*drawn) == pytest.approx(found, abs=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_counted_metrics_are_scikit_learns_also_where_classes_are_missing(task):
    rng = np.random.default_rng(0)
    for rows in [1, 2, 2, 3, 3, 5, 5, 40]:
        y, labels = rng.integers(2 if task == "binary" else 4, size=(2, rows))
        weights = rng.random(rows) if rows % 2 else None
        for metric in (each for each in METRICS[task] if not each.uses_probabilities):
            expected = OF_LABELS[metric.name](y, labels, sample_weight=weights)
            assert metric.score(y, Predictions(labels), weights) == pytest.approx(expected)


def test_a_metric_with_no_value_is_nan():
    one_class = np.ones(3, dtype=int), Predictions(np.ones(3, dtype=int), np.full((3, 2), 0.5))
    assert np.isnan(find_metric("roc_auc", "binary").score_or_nan(*one_class, None))
    constant = np.full(3, 0.1), Predictions(np.zeros(3))
    assert np.isnan(find_metric("r2", "regression").score_or_nan(*constant, None))
