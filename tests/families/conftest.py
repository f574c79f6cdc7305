from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from gbscratch.data.loading import load_dataset
from gbscratch.families.model import Model
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.fit import execute
from gbscratch.runner.plan import make_plan


@pytest.fixture
def final_fit():
    """Makes a family's final fit in this process, on the column "y" of a frame."""

    def fit(family, frame, start=None, rounds=40, **options):
        experiment = make_experiment(families=[family], target="y", **options)
        plan = make_plan(experiment, load_dataset(experiment.data, frame))
        [entrant] = plan.entrants
        small = {"forest": {"n_estimators": 20}, "adaboost": {"n_estimators": 5}}.get(family, {})
        setting = entrant.start | small | (start or {})
        request = plan.request(entrant, setting, plan.splits.final, keeps_model=True)
        stopping = request.stopping.model_copy(update={"max_rounds": rounds, "patience": 5})
        with threadpool_limits(1):
            made = execute(plan.dataset, replace(request, stopping=stopping))
        assert made.error is None
        return plan, made

    return fit


@pytest.fixture(scope="session")
def mixed_table():
    """Makes a table for a task: `a` and `level` decide `y`, `gaps` helps, and `noise` does not."""

    def make(task, rows=300):
        rng = np.random.default_rng(0)
        a, gaps, noise, error = rng.normal(size=(4, rows))
        level = rng.choice(["u", "v", "w"], rows)
        signal = 2 * a + 2 * (level == "v") + 0.5 * gaps + 0.3 * error
        cuts = {"binary": [0.7], "multiclass": [-0.3, 1.7]}.get(task)
        columns = {"gaps": np.where(rng.random(rows) < 0.1, np.nan, gaps), "level": level}
        y = np.digitize(signal, cuts) if cuts else signal
        return pd.DataFrame({**columns, "noise": noise, "a": a, "y": y})

    return make


@pytest.fixture
def final_model(final_fit):
    """Like `final_fit`, but gives the plan and the Model."""

    def make(*arguments, decision=None, **options):
        plan, fit = final_fit(*arguments, **options)
        data = plan.dataset
        parts = (data.schema, data.target, data.classes, fit.adapter, decision or Decision())
        return plan, Model(plan.entrants[0].family, {}, *parts, fit.saved_estimator)

    return make


@pytest.fixture
def score_test_rows():
    """The plan's metric for a final fit."""

    def score(plan, fit):
        return plan.judge(plan.entrants[0]).score(plan.splits.final.held_out, fit.predictions)

    return score
