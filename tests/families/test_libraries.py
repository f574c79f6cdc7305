"""Each family against plain calls to its library, on rows split by plain scikit-learn."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRegressor

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor
from gbscratch.data.loading import load_dataset
from gbscratch.families import forest, svm
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.fit import execute
from gbscratch.runner.plan import make_plan

TASKS = ["binary", "multiclass", "regression"]
BOOSTERS = ["gbscratch", "histgb", "xgboost", "lightgbm", "catboost"]
FAST = {"learning_rate": 0.4, "max_depth": 6}  # overfits early, so that patience runs out
VALIDATION_SEED = np.random.RandomState(42).randint(2**32 - 1, dtype="u8")


def table(task, rows=500):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    signal = X[:, 0] * 2 + X[:, 1] * X[:, 2] + X[:, 4]
    cuts = {"binary": [0], "multiclass": [-1, 1]}.get(task)
    y = np.digitize(signal, cuts) if cuts else signal
    return pd.DataFrame(X[:, :4], columns=list("abcd")).assign(y=y)


def divide(X, y, share, seed):
    strata = y if y.dtype.kind == "i" else None
    return train_test_split(X, y, test_size=share, stratify=strata, random_state=seed)


def plain_booster(name, classifies, X, y):
    X, X_val, y, y_val = divide(X, y, 0.1, VALIDATION_SEED)
    if name == "gbscratch":
        kind = GBScratchClassifier if classifies else GBScratchRegressor
        model = kind(n_estimators=2000, early_stopping=True, n_iter_no_change=5, **FAST)
        model.set_params(max_leaf_nodes=None, random_state=42, n_jobs=1)
        return model.fit(X, y, X_val=X_val, y_val=y_val)
    if name == "xgboost":
        kind = XGBClassifier if classifies else XGBRegressor
        model = kind(n_estimators=2000, early_stopping_rounds=5, n_jobs=1, **FAST)
        return model.fit(X, y, eval_set=[(X_val, y_val)], verbose=False)
    if name == "lightgbm":
        kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
        model = kind(n_estimators=2000, num_leaves=64, n_jobs=1, verbose=-1, **FAST)
        stop = lightgbm.early_stopping(5, verbose=False)
        return model.fit(X, y, eval_X=X_val, eval_y=y_val, callbacks=[stop])
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    model = kind(iterations=2000, random_seed=42, thread_count=1, allow_writing_files=False, **FAST)
    return model.fit(X, y, eval_set=(X_val, y_val), early_stopping_rounds=5, verbose=False)


def plain_output(name, classifies, X, y, X_test):
    if name == "histgb":  # it draws its own validation rows, and is read off at its best round
        kind = "Classifier" if classifies else "Regressor"
        model = getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_iter=2000, early_stopping=True, n_iter_no_change=5, max_leaf_nodes=None, **FAST
        )
        model.set_params(random_state=42).fit(X, y)
        stages = model.staged_predict_proba if classifies else model.staged_predict
        return list(stages(X_test))[model.validation_score_.argmax() - 1]
    if name == "svm":
        machine = (
            SVC() if classifies else TransformedTargetRegressor(SVR(), transformer=StandardScaler())
        )
        return make_pipeline(StandardScaler(), machine).fit(X, y).predict(X_test)
    if name == "forest":
        kind = ensemble.RandomForestClassifier if classifies else ensemble.RandomForestRegressor
        model = kind(20, max_features="sqrt", random_state=42).fit(X, y)
    else:
        model = plain_booster(name, classifies, X, y)
    return model.predict_proba(X_test) if classifies else model.predict(X_test)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", [*BOOSTERS, "forest", "svm"])
def test_a_family_predicts_what_plain_calls_to_its_library_do(final_fit, name, task):
    frame = table(task)
    _, fit = final_fit(name, frame, FAST if name in BOOSTERS else None, rounds=2000)
    X, X_test, y, _ = divide(frame.drop(columns="y").to_numpy(), frame["y"].to_numpy(), 0.2, 42)
    with threadpool_limits(1):
        expected = plain_output(name, task != "regression", X, y, X_test)
    made = fit.predictions.probabilities if expected.ndim == 2 else fit.predictions.labels
    # XGBoost's float32 probabilities are scaled to add up to 1; libsvm's tolerance is 1e-3.
    np.testing.assert_allclose(made, expected, atol=5e-3 if name == "svm" else 1e-6)


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("gbscratch", GBScratchClassifier(random_state=42, n_jobs=1)),
        ("histgb", ensemble.HistGradientBoostingClassifier(random_state=42)),
        ("xgboost", XGBClassifier(n_jobs=1)),
        ("lightgbm", lightgbm.LGBMClassifier(n_jobs=1, verbose=-1)),
        (
            "catboost",
            CatBoostClassifier(
                random_seed=42, thread_count=1, allow_writing_files=False, verbose=0
            ),
        ),
        ("forest", ensemble.RandomForestClassifier(random_state=42)),
        ("linear", make_pipeline(StandardScaler(), LogisticRegression())),
    ],
)
def test_untuned_is_the_library_out_of_the_box_on_all_the_training_rows(name, plain):
    frame = table("binary", rows=200)[["a", "b", "y"]]
    experiment = make_experiment(families=[name], target="y", protocol="untuned")
    plan = make_plan(experiment, load_dataset(experiment.data, frame))
    [entrant] = plan.entrants
    X, X_test, y, _ = divide(frame[["a", "b"]].to_numpy(), frame["y"].to_numpy(), 0.2, 42)
    with threadpool_limits(1):
        fit = execute(plan.dataset, plan.request(entrant, entrant.start, plan.splits.final))
        expected = plain.fit(X, y).predict_proba(X_test)
    assert (entrant.start, entrant.search, entrant.space) == ({}, {}, {})
    np.testing.assert_allclose(fit.predictions.probabilities, expected, atol=1e-6)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", BOOSTERS)
def test_curves_are_the_weighted_loss_of_the_kept_model(final_fit, tmp_path, name, task):
    frame = table(task).assign(w=np.random.default_rng(1).integers(1, 50, size=500))
    plan, fit = final_fit(name, frame, FAST, weight="w")
    family, dataset, split = plan.entrants[0].family, plan.dataset, plan.splits.final
    (path := tmp_path / family.model_file).write_bytes(fit.saved_estimator)
    model = family.load(path)
    for rows, curve in ((split.validation, fit.validation_loss), (split.inner, fit.training_loss)):
        made = fit.adapter.predict(family, model, dataset.X.iloc[rows])
        loss, given = (
            (log_loss, made.probabilities) if dataset.classes else (mean_squared_error, made.labels)
        )
        expected = loss(dataset.y[rows], given, sample_weight=dataset.weights[rows])
        # CatBoost tracks its training loss in low precision as it goes, which drifts a little.
        tolerance = 1e-3 if name == "catboost" and rows is split.inner else 1e-4
        assert curve[fit.rounds - 1] == pytest.approx(expected, rel=tolerance)
    assert len(fit.validation_loss) == fit.rounds + 5


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("kernel", "label"), [("linear", "liblinear"), ("rbf", "Nystroem 100")])
def test_the_svms_stand_ins_are_labelled_and_nearly_as_good(
    final_fit, monkeypatch, task, kernel, label
):
    def loss():
        plan, fit = final_fit("svm", table(task, rows=1500), {"kernel": kernel})
        error = fit.predictions.labels - plan.dataset.y[plan.splits.final.held_out]
        variant = plan.entrants[0].family.variant({"kernel": kernel})
        return variant, np.mean(error**2 if task == "regression" else error != 0)

    variant, exact = loss()
    assert variant is None
    for limit in ("MOST_ROWS_LINEAR", "MOST_ROWS_KERNEL", "MOST_COMPONENTS"):
        monkeypatch.setattr(svm, limit, 100)
    variant, cheap = loss()
    assert variant == label
    assert cheap < 1.3 * exact


def test_a_large_forest_caps_each_trees_sample_and_says_so(final_fit, monkeypatch):
    monkeypatch.setattr(forest, "MOST_ROWS_PER_TREE", 100)
    plan, fit = final_fit("forest", table("binary"))
    assert fit.native_params["params"]["max_samples"] == 100
    assert plan.entrants[0].family.variant({}) == "up to 100 rows a tree"
