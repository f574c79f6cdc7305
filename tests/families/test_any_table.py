"""Every family takes every table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from gbscratch.families.registry import BUILT_IN, DEFAULT_FAMILIES
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.contract import check_family

LEARNERS = [name for name in DEFAULT_FAMILIES if name != "baseline"]
SMALL = {
    "forest": {"start": {"n_estimators": 10}},
    "adaboost": {"start": {"n_estimators": 5}},
    "textbook": {"start": {"learning_rate": 0.5, "max_depth": 1}},
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_family_passes_the_contract(name):
    checks = check_family(name, make_experiment(protocol="reference", family=SMALL))
    assert len(checks) >= 12
    assert [check for check in checks if not check.passed] == []


@pytest.mark.parametrize("name", BUILT_IN)
def test_awkward_columns_and_a_class_of_one_row(final_fit, name):
    rng, rows = np.random.default_rng(0), 900
    y = rng.choice(["a", "c", "d"], rows)
    y[5] = "b"
    frame = pd.DataFrame(
        {
            "size [m²]": rng.normal(size=rows),
            "a,b": rng.choice(["x", "y", None], rows),
            "levels": rng.integers(400, size=rows).astype(str),
            "one value": np.where(np.arange(rows) == 7, 1.0, np.nan),
            "y": y,
        }
    )
    _, fit = final_fit(name, frame, rounds=5, categorical=["levels"], keep=["one value"])
    output = (
        fit.predictions.scores if name in ("svm", "adaboost") else fit.predictions.probabilities
    )
    assert output.shape == (180, 4)
    assert np.isfinite(output).all()


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("first", "seen"), [(300, (0, 1, 2)), (330, (1, 2))])
def test_a_class_that_first_appears_late_keeps_the_columns_in_line(final_fit, name, first, seen):
    x = np.random.default_rng(0).normal(size=400)
    y = np.where(x > 0, "c", "b")
    # It starts among a booster's validation rows, or else among the test rows.
    y[first::9] = "a"
    plan, fit = final_fit(name, pd.DataFrame({"x": x, "t": np.arange(400), "y": y}), time="t")
    actual = plan.dataset.y[plan.splits.final.held_out]
    assert fit.adapter.seen == seen
    assert np.mean(fit.predictions.labels[actual > 0] == actual[actual > 0]) > 0.9


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "baseline"])
def test_both_ends_of_every_range_in_thorough_fit(final_fit, mixed_table, name):
    frame = mixed_table("multiclass", rows=150)
    plan, _ = final_fit(name, frame, rounds=1, protocol="thorough")
    for end, choice in (("low", 0), ("high", -1)):
        setting = {
            parameter: values[choice] if isinstance(values, list) else getattr(values, end)
            for parameter, values in plan.entrants[0].space.items()
        }
        assert final_fit(name, frame, setting, rounds=2)[1].predictions is not None


EXTREMES = {
    "unix times": lambda signal: 1.7e9 + np.round(20 * signal),
    "beyond float32": lambda signal: 1e39 * signal,
    "tiny": lambda signal: 1e-12 * signal,
    "infinities": lambda signal: np.where(abs(signal) > 1.5, np.sign(signal) * np.inf, signal),
}


@pytest.mark.parametrize("kind", EXTREMES)
@pytest.mark.parametrize("name", LEARNERS)
def test_no_family_loses_a_signal_held_in_extreme_values(final_fit, name, kind):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=400)
    frame = pd.DataFrame({"x": EXTREMES[kind](signal), "y": signal > 0})
    plan, fit = final_fit(name, frame, rounds=10, keep=["x"], keep_duplicates=True)
    assert np.mean(fit.predictions.labels == plan.dataset.y[plan.splits.final.held_out]) > 0.93


@pytest.mark.parametrize("kind", list(EXTREMES)[:3])
@pytest.mark.parametrize("name", LEARNERS)
def test_no_family_loses_a_target_of_extreme_values(final_fit, name, kind):
    signal = np.random.default_rng(0).normal(size=400)
    frame = pd.DataFrame({"x": signal, "y": EXTREMES[kind](signal)})
    start = None if name in ("forest", "svm") else {"learning_rate": 0.3}
    plan, fit = final_fit(name, frame, start, rounds=20, task="regression")
    assert r2_score(plan.dataset.y[plan.splits.final.held_out], fit.predictions.labels) > 0.85
