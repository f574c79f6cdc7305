"""The function that the manual prints rebuilds each row from run.json, with no code of ours."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from gbscratch.analysis.results import analyse
from gbscratch.data.loading import load_dataset
from gbscratch.families import forest, svm
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.plan import make_plan

MANUAL = Path(__file__).parents[2] / "docs" / "families.md"
LIBRARIES = ["histgb", "xgboost", "lightgbm", "catboost", "forest", "svm", "linear", "adaboost"]
PROTOCOL = """
extends = "standard"
splits.folds = 2
early_stopping.patience = 3
boosters = { start = { learning_rate = 0.5, max_depth = 1 }, search = { max_depth = [1, 3] } }
family.forest = { start = { n_estimators = 5 }, search = { min_samples_leaf = [1, 5] } }
family.adaboost = { start = { n_estimators = 5 }, search = { max_depth = [2, 3] } }
family.svm.search = { C = [0.1, 1] }
family.linear.search = { C = [0.01, 1] }
"""


@pytest.fixture(scope="module")
def rebuild():
    [source] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    assert "gbscratch" not in source
    exec(source, defined := {})
    with threadpool_limits(1):
        yield defined["rebuild"]


def table(task):
    X = np.random.default_rng(0).normal(size=(400, 4))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * X[:, 3]
    cuts = {"binary": [0], "multiclass": [-0.5, 0.5]}.get(task)
    frame = pd.DataFrame(X[:, :3] * [1, 10, 100], columns=list("abc"))
    return frame.assign(y=np.digitize(signal, cuts) if cuts else signal)


def divide(frame):
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    strata = y if y.dtype.kind == "i" else None
    return train_test_split(X, y, test_size=0.2, stratify=strata, random_state=42)


def test_each_librarys_row_is_rebuilt_to_the_same_test_score(rebuild, tmp_path):
    (protocol := tmp_path / "small.toml").write_text(PROTOCOL)
    frame, families = table("binary"), [*LIBRARIES, "baseline"]
    experiment = make_experiment(families=families, target="y", protocol=protocol)
    plan = make_plan(experiment, load_dataset(experiment.data, frame))
    results = analyse(run(plan, tmp_path / "fits", jobs=1))
    reported = json.loads(json.dumps(results.summary()))["families"]
    X, X_test, y, y_test = divide(frame)
    rebuilt = {
        name: f1_score(y_test, rebuild(reported[name]["native_params"], X, y).predict(X_test))
        for name in families
    }
    assert rebuilt == results.leaderboard.set_index("family")["test"].to_dict()


@pytest.mark.parametrize("name", LIBRARIES[:4])
def test_a_booster_is_rebuilt_from_levels_given_as_positions(rebuild, final_fit, name):
    frame = table("regression")
    positions = np.digitize(frame["a"], [-1, -0.5, 0, 0.5, 1]) * 5 % 6
    _, fit = final_fit(name, frame.assign(a=np.array(list("uvwxyz"))[positions]), rounds=5)
    X, X_test, y, _ = divide(frame.assign(a=positions))
    X, X_test = (pd.DataFrame(each).astype({0: int}) for each in (X, X_test))
    rebuilt = rebuild(fit.native_params, X, y).predict(X_test)
    np.testing.assert_allclose(rebuilt, fit.predictions.labels, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        *((name, {"learning_rate": 0.5}) for name in LIBRARIES[:4]),
        *((name, {}) for name in LIBRARIES[4:]),
        ("svm", {"kernel": "linear", "C": 30}),
    ],
)
def test_the_other_tasks_and_the_cheaper_methods_are_rebuilt_too(
    rebuild, final_fit, monkeypatch, name, setting, task
):
    monkeypatch.setattr(forest, "MOST_ROWS_PER_TREE", 100)
    monkeypatch.setattr(svm, "MOST_ROWS_KERNEL", 100)
    monkeypatch.setattr(svm, "MOST_COMPONENTS", 30)
    frame = table(task)
    _, fit = final_fit(name, frame, setting)
    X, X_test, y, _ = divide(frame)
    rebuilt = rebuild(fit.native_params, X, y).predict(X_test)
    np.testing.assert_allclose(np.ravel(rebuilt), fit.predictions.labels, atol=1e-3)
