from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from gbscratch.families.base import Family, Trained
from gbscratch.protocol.experiment import load_experiment, make_experiment
from gbscratch.runner.contract import check_family

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


class Sound(Family):
    name, tasks = "mine", ("regression",)

    def fit(self, training):
        return Trained(Ridge().fit(training.X, training.y, training.weights))


class Constant(Sound):
    def fit(self, training):
        return Trained(DummyRegressor().fit(training.X, training.y, training.weights))


class Unseeded(Sound):
    def fit(self, training):
        alpha = np.random.default_rng().random()
        return Trained(Ridge(alpha).fit(training.X, training.y, training.weights))


class Unweighted(Sound):
    def fit(self, training):
        return Trained(Ridge().fit(training.X, training.y))


class Forgetful(Sound):
    def load(self, path):
        return DummyRegressor().fit([[0]], [0])


class Boastful(Sound):
    takes_missing = True


class Unstoppable(Sound):
    stops_early = True

    def fit(self, training):
        return Trained(super().fit(training).model, rounds=1, validation_loss=range(100))


class Blind(Unstoppable):
    def fit(self, training):
        return Trained(super().fit(training).model, rounds=1, validation_loss=[np.nan])


class Unreadable(Sound):
    def load(self, path):
        raise ValueError("no such format")


class Hasty(Sound):
    start, search = {"alpha": 1}, {"alpha": [1, 100]}

    def fit(self, training):
        return Trained(Ridge(**training.setting).fit(training.X, training.y, training.weights))

    def same_fit(self, setting, facts, other):
        return True


class Misleading(Sound):
    def shap(self, model, X):
        return np.column_stack([X * model.coef_, np.full(len(X), model.intercept_ + 1)])[:, None]


def breaches(family, experiment=None):
    return [check.name for check in check_family(family, experiment) if not check.passed]


@pytest.mark.parametrize("name", ["extra_trees", "neural_net"])
def test_the_worked_examples_pass(name):
    experiment = load_experiment(EXPERIMENTS / f"{name}.toml")
    assert breaches(name, make_experiment(experiment, protocol="reference")) == []


@pytest.mark.parametrize(
    ("family", "clause"),
    [
        (Sound, None),
        (Constant, "beats a constant"),
        (Unseeded, "repeats itself"),
        (Unweighted, "uses weights"),
        (Forgetful, "predicts the same once saved"),
        (Boastful, "takes gaps, infinities and levels"),
        (Unstoppable, "obeys the stopping rule"),
        (Blind, "obeys the stopping rule"),
        (Hasty, "calls only equal fits the same"),
        (Misleading, "gives SHAP values that add up"),
    ],
)
def test_each_fault_breaks_its_own_clause_and_no_other(family, clause):
    assert breaches(family) == ([f"regression: {clause}"] if clause else [])


def test_a_model_that_cannot_be_loaded_is_reported_with_the_engines_words():
    [detail] = [check.detail for check in check_family(Unreadable) if not check.passed]
    assert detail == "`load` cannot read what `save` wrote: ValueError('no such format')"
