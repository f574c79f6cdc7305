import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from gbscratch.errors import InputError
from gbscratch.protocol.metrics import METRICS, find_metric
from gbscratch.protocol.predictions import Predictions

SCORERS = {
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "log_loss": "neg_log_loss",
    "brier_score": "neg_brier_score",
}


class Replay(ClassifierMixin, BaseEstimator):
    def predict(self, given):
        return given.labels

    def predict_proba(self, given):
        return given.probabilities


@pytest.mark.parametrize(
    ("task", "name"), [(task, metric.name) for task in METRICS for metric in METRICS[task]]
)
def test_each_metric_is_scikit_learns_scorer_of_that_name(task, name):
    rng, classes = np.random.default_rng(0), 2 if task == "binary" else 3
    y, weights = rng.integers(classes, size=200), rng.random(200)
    probabilities = rng.dirichlet(np.ones(classes), size=200)
    predictions = Predictions(probabilities.argmax(axis=1), probabilities)
    scorer = "roc_auc_ovr" if (task, name) == ("multiclass", "roc_auc") else SCORERS.get(name, name)
    assert scorer in get_scorer_names()
    model = Replay()
    model.classes_ = np.arange(classes)

    metric = find_metric(scorer, task)
    expected = get_scorer(scorer)(model, predictions, y, sample_weight=weights)
    sign = 1 if metric.greater_is_better else -1
    assert metric.name == name
    assert sign * metric.score(y, predictions, weights) == pytest.approx(expected, rel=1e-12)


def test_the_first_of_tied_scores_wins_and_nan_never_does():
    f1, rmse = find_metric(None, "binary"), find_metric(None, "regression")
    assert f1.best([np.nan, 0.9, 0.9 + 1e-13, 0.8]) == 1
    assert f1.best([0.9, 0.9 + 1e-9]) == 1
    assert rmse.best([np.nan, 2.0, 1.0, 1.0]) == 2
    assert rmse.best([2e-14, 1e-14]) == 1


@pytest.mark.parametrize(
    ("name", "task", "hint"),
    [
        ("rocauc", "binary", "roc_auc"),
        ("f1", "multiclass", "f1_macro"),
        ("f1", "regression", "mae"),
    ],
)
def test_a_metric_that_does_not_fit_offers_one_that_does(name, task, hint):
    with pytest.raises(InputError, match=f"for a {task} task.*{hint}"):
        find_metric(name, task)
