"""The exact published figures, computed by our code. Some move with scikit-learn's version.

tests/analysis/test_published.py holds the rest of the breast cancer table.
"""

import doctest
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

from experiments.studies import against_scikit_learn, by_hand, losses, round_by_round
from experiments.studies.averaging_against_adding import ON_GAUSSIANS
from experiments.studies.plateau_and_cliff import RBF_GRID
from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.fit import execute
from gbscratch.runner.plan import make_plan


@pytest.mark.parametrize(("script", "count"), [(by_hand, 22), (round_by_round, 1), (losses, 9)])
def test_the_worked_examples_come_out_as_published(script, count):
    published = script.study().published
    assert len(published) == count
    assert [row for row in published if not row.agrees] == []


def test_against_scikit_learn_only_the_wrong_figures_and_a_tie_differ():
    published = against_scikit_learn.study().published
    differing = {row.figure: row.computed for row in published if not row.agrees}
    assert len(published) == 9
    assert differing == {
        "breast cancer: training accuracy": pytest.approx(0.994728, abs=5e-7),
        "breast cancer: training log loss": pytest.approx(0.052445, abs=5e-7),
        "make_regression: trees for an MSE under 5": 213,
        "diabetes: test R2": pytest.approx(0.451, abs=0.005),  # the range that ties allow
    }


def test_ten_gaussian_features():
    X, y = make_hastie_10_2(n_samples=12_000, random_state=1)
    errors = {}
    for name, family in ON_GAUSSIANS.items():
        model = resolve_name(family["estimator"])(**family["start"]).fit(X[:2000], y[:2000])
        errors[name] = round(100 * (1 - model.score(X[2000:], y[2000:])), 2)
    assert errors == {
        "stump": 45.93,
        "tree": pytest.approx(24.45, abs=0.5),  # its small nodes are full of equal splits
        "adaboost_stumps": 11.60,
        "boosted_stumps": 11.07,
    }


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


class BreastCancer:
    """One family under the reference protocol. Its fits are made here, which spares a worker."""

    def __init__(self, family):
        experiment = make_experiment(
            source="sklearn:breast_cancer", protocol="reference", families=[family]
        )
        self.plan = make_plan(experiment, load_dataset(experiment.data))
        [self.entrant] = self.plan.entrants
        self.judge = self.plan.judge(self.entrant)

    def fit(self, setting, split):
        request = self.plan.request(self.entrant, self.entrant.start | setting, split)
        return execute(self.plan.dataset, request)

    def cv(self, setting):
        predictions = [self.fit(setting, fold).predictions for fold in self.plan.splits.folds]
        return self.judge.fold_scores(predictions).mean()

    def test(self, setting):
        final = self.plan.splits.final
        return self.judge.score(final.held_out, self.fit(setting, final).predictions)


def test_the_cliff_of_the_rbf_svm():
    svm = BreastCancer("svm")
    assert round(np.ptp([svm.cv(cell) for cell in ParameterGrid(RBF_GRID)]), 4) == 0.2107


def test_where_histgb_stops_and_how_its_tied_cell_tests():
    histgb = BreastCancer("histgb")
    start = histgb.fit({}, histgb.plan.splits.final)
    assert (start.validation_loss.argmin() + 1, start.rounds) == (85, 95)
    assert round(histgb.test({"learning_rate": 0.05, "max_depth": 3}), 3) == 0.966


@pytest.mark.parametrize(
    ("name", "rate", "depth", "cv"),
    [("lightgbm", 0.02, 4, 0.9756), ("xgboost", 0.05, 3, 0.9719), ("catboost", 0.02, 6, 0.9825)],
)
def test_the_other_engines_score_as_plain_calls_do(name, rate, depth, cv):
    if name == "xgboost" and not xgboost.__version__.startswith("3.2."):
        pytest.skip(f"The figure is XGBoost 3.2's, and {xgboost.__version__} grows other trees.")
    engine, setting = BreastCancer(name), {"learning_rate": rate, "max_depth": depth}
    assert (round(engine.cv(setting), 4), round(engine.test(setting), 4)) == (cv, 0.9655)


def test_the_example_in_the_docs():
    page = Path(__file__).parents[2] / "docs/textbook.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed
