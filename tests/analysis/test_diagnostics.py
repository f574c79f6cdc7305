import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from gbscratch.analysis.diagnostics import diagnose
from gbscratch.protocol.predictions import Predictions

rng = np.random.default_rng(0)
ROWS = np.arange(4000)


@pytest.fixture(scope="module", params=[2, 3])
def calibrated(request, plan_of):
    """Weighted rows whose classes are drawn from the very probabilities that are predicted."""
    p = softmax(1.5 * rng.normal(size=(len(ROWS), request.param)), axis=1)
    y = (rng.random((len(ROWS), 1)) > p.cumsum(axis=1)).sum(axis=1)
    weights = rng.integers(0, 3, len(ROWS))
    plan = plan_of(pd.DataFrame({"a": p[:, 0], "w": weights, "y": y}), weight="w")
    return y, p, weights, diagnose(plan.dataset, plan.metric, ROWS, Predictions(p.argmax(1), p), 0)


def test_the_curves_enclose_scikit_learns_areas(calibrated):
    y, p, weights, found = calibrated
    actual, given = (y, p[:, 1]) if p.shape[1] == 2 else (np.eye(3)[y], p)
    area = metrics.roc_auc_score(actual, given, sample_weight=weights)
    assert metrics.auc(*found.roc.T.to_numpy()) == pytest.approx(area, abs=0.002)
    precision = metrics.average_precision_score(actual, given, sample_weight=weights)
    assert found.precision_recall["precision"].mean() == pytest.approx(precision, abs=0.005)
    assert max(len(found.roc), len(found.precision_recall)) <= 200


def test_true_probabilities_lie_on_the_diagonal(calibrated):
    calibration = calibrated[-1].calibration
    assert np.ptp(calibration["predicted"]) > 0.4
    np.testing.assert_allclose(calibration["observed"], calibration["predicted"], atol=0.08)


def test_the_score_at_a_threshold_is_scikit_learns(calibrated):
    y, p, weights, found = calibrated
    if p.shape[1] > 2:
        assert found.thresholds is None
        return
    assert len(found.thresholds) <= 200
    for threshold, f1 in found.thresholds.to_numpy()[::40]:
        assert f1 == pytest.approx(metrics.f1_score(y, p[:, 1] > threshold, sample_weight=weights))


def test_residuals_are_a_sample_of_actual_less_predicted(plan_of):
    plan = plan_of(pd.DataFrame(rng.normal(size=(len(ROWS), 2)), columns=["a", "y"]))
    found = diagnose(plan.dataset, plan.metric, ROWS, Predictions(plan.dataset.y / 3), 0)
    assert len(found.residuals) == 1000 and found.confusion is None
    np.testing.assert_allclose(found.residuals["residual"], 2 * found.residuals["predicted"])
