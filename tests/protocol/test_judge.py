from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gbscratch.protocol.decision import Decision
from gbscratch.protocol.judge import Judge, best_threshold, fit_calibration
from gbscratch.protocol.metrics import METRICS, find_metric
from gbscratch.protocol.predictions import Predictions

F1 = find_metric("f1", "binary")


def margins(rows, seed=0):
    rng = np.random.default_rng(seed)
    margin = rng.normal(size=rows)
    y = (rng.random(rows) < expit(2 * margin - 1.5)).astype(int)
    return y, np.column_stack([np.zeros(rows), margin])


@pytest.mark.parametrize(
    "metric", [each for each in METRICS["binary"] if each.at_thresholds], ids=lambda m: m.name
)
def test_the_threshold_is_the_best_midpoint_by_brute_force(metric):
    y, scores = margins(120)
    evidence, weights = scores[:, 1].round(1), np.random.default_rng(1).random(120)
    values = np.unique(evidence)
    cuts = (values[:-1] + values[1:]) / 2
    tried = [metric.score(y, Predictions((evidence > cut).astype(int)), weights) for cut in cuts]
    assert best_threshold(metric, y, evidence, weights) == cuts[np.argmax(tried)]


def test_a_constant_score_gets_no_threshold():
    assert best_threshold(F1, np.array([0, 1, 0]), np.full(3, 0.2), np.ones(3)) is None


def test_a_folds_own_labels_play_no_part_in_its_decision():
    y, scores = margins(300)
    folds = tuple(np.split(np.arange(300), 3))
    raw = [Predictions((scores[rows, 1] > 0).astype(int), scores=scores[rows]) for rows in folds]
    flipped = np.where(np.arange(300) < 100, 1 - y, y)
    before, after = (
        Judge(SimpleNamespace(y=labels, weights=None), folds, F1, True).decide_folds(raw)
        for labels in (y, flipped)
    )
    np.testing.assert_equal(vars(before[0]), vars(after[0]))
    assert not np.allclose(before[1].probabilities, after[1].probabilities)


def test_calibration_is_a_logistic_regression_on_the_margin_and_keeps_the_labels():
    y, scores = margins(5000)
    labels = (scores[:, 1] > 0).astype(int)
    decision = Decision(calibration=fit_calibration(y, scores, np.ones(5000)))
    decided = decision.apply(Predictions(labels, scores=scores))
    expected = LogisticRegression(C=1e6).fit(scores[:, 1:], y).predict_proba(scores[:, 1:])
    np.testing.assert_allclose(decided.probabilities, expected, atol=2e-3)
    np.testing.assert_array_equal(decided.labels, labels)


def test_calibration_never_reverses_a_model_and_its_threshold_matches_its_probabilities():
    y, scores = margins(500)
    decision = Decision(threshold=0.3, calibration=fit_calibration(1 - y, scores, np.ones(500)))
    decided = decision.apply(Predictions(y, scores=scores))
    positive = decided.probabilities[:, 1]
    np.testing.assert_array_equal(positive.argsort(), scores[:, 1].argsort())
    np.testing.assert_array_equal(decided.labels, positive > decision.probability_threshold)


def test_a_class_that_a_fit_never_saw_gets_no_probability():
    y, scores = margins(200)
    scores, y[:3] = np.column_stack([scores, np.full(200, -np.inf)]), 2
    probabilities = fit_calibration(y, scores, np.ones(200)).probabilities(scores)
    assert (probabilities[:, 2] == 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_repeat_learns_no_threshold_from_another_repeats_view_of_its_rows():
    y, scores = margins(200)
    rng = np.random.default_rng(0)
    folds = [*rng.permutation(200).reshape(4, 50), *rng.permutation(200).reshape(4, 50)]
    raw = [Predictions(y[rows], scores=scores[rows]) for rows in folds]

    def fold_scores(part):
        judge = Judge(SimpleNamespace(y=y, weights=None), tuple(folds[part]), F1, True)
        return list(judge.fold_scores(raw[part]))

    assert fold_scores(slice(8)) == fold_scores(slice(4)) + fold_scores(slice(4, 8))
