import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from sklearn.ensemble import HistGradientBoostingRegressor


@pytest.fixture(scope="module")
def drifting():
    random, day = np.random.default_rng(0), np.arange(500)
    noise = random.normal(size=(2, len(day)))
    return pd.DataFrame(
        {"when": day, "age": day + 0.5, "x": noise[0], "target": day / 10 + noise.sum(axis=0)}
    )


def final_fit(plan):
    [entrant] = plan.entrants
    return plan.request(entrant, entrant.start, plan.splits.final, True).perform(plan.dataset)


def test_under_time_a_booster_finds_its_rounds_and_then_learns_from_all_rows(planned, drifting):
    plan = planned("histgb", frame=drifting, time="when")
    fit, split = final_fit(plan), plan.splits.final
    X, y = drifting[["age", "x"]].to_numpy(), drifting["target"].to_numpy()
    setting = {"learning_rate": 0.05, "max_depth": 4, "max_leaf_nodes": None}
    stopped = HistGradientBoostingRegressor(
        **setting, max_iter=2000, early_stopping=True, n_iter_no_change=50
    ).fit(X[split.inner], y[split.inner], X_val=X[split.validation], y_val=y[split.validation])
    assert fit.validation_loss.argmin() == stopped.validation_score_[1:].argmax()
    assert 20 < fit.rounds == fit.validation_loss.argmin() + 1
    whole = HistGradientBoostingRegressor(**setting, max_iter=fit.rounds, early_stopping=False)
    expected = whole.fit(X[split.train], y[split.train]).predict(X[split.held_out])
    np.testing.assert_allclose(fit.predictions.labels, expected)


@pytest.mark.parametrize("family", ["gbscratch", "xgboost", "lightgbm", "catboost"])
def test_under_time_every_booster_knows_the_latest_level(planned, drifting, family):
    """The level is 36 where the validation rows begin, and 40 where they end."""
    assert final_fit(planned(family, frame=drifting, time="when")).predictions.labels.mean() > 37.5


@pytest.mark.parametrize("seed", [0, 1])
def test_under_time_catboost_still_combines_categories(planned, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(8, size=(2, 1500))
    table = pd.DataFrame({"when": np.arange(1500), "a": first, "b": second})
    table["target"] = (first + second + (rng.random(1500) < 0.08)) % 2
    options = {"family": {"catboost": {"start": {"learning_rate": 0.3}}}, "categorical": ["a", "b"]}
    plan = planned("catboost", frame=table, time="when", **options)
    fit = final_fit(plan)
    assert fit.rounds < 200
    assert np.mean(fit.predictions.labels == plan.dataset.y[plan.splits.final.held_out]) > 0.8


@pytest.mark.parametrize("setting", [{"max_depth": 2}, {"learning_rate": 0.9}])
def test_under_time_catboost_resolves_the_same_parameters_twice(
    planned, drifting, monkeypatch, setting
):
    plan = planned("catboost", frame=drifting.assign(shop=list("abcde") * 100), time="when")
    [entrant], resolved = plan.entrants, []
    engine_fit = CatBoostRegressor.fit

    def record_fit(self, *args, **kwargs):
        resolved.append(engine_fit(self, *args, **kwargs).get_all_params())
        return self

    monkeypatch.setattr(CatBoostRegressor, "fit", record_fit)
    plan.request(entrant, setting, plan.splits.final).perform(plan.dataset)
    first, second = resolved
    differing = {name for name in first | second if first.get(name) != second.get(name)}
    assert differing <= {"iterations", "use_best_model", "od_type", "od_wait", "od_pval"}


@pytest.mark.parametrize(
    ("family", "start"),
    [
        ("gbscratch", {"n_estimators": 900}),
        ("histgb", {"max_iter": 900}),
        ("xgboost", {"n_estimators": 900, "early_stopping_rounds": 10}),
        ("lightgbm", {"num_iterations": 900}),
        ("catboost", {"iterations": 900}),
        ("textbook", {"n_estimators": 900}),
    ],
)
def test_under_time_the_second_training_has_the_best_round_count(planned, cancer, family, start):
    table = cancer.assign(when=np.random.default_rng(0).permutation(len(cancer)))
    options = {"family": {family: {"start": start | {"learning_rate": 0.3}}}}
    fit = final_fit(planned(family, frame=table, time="when", **options))
    assert fit.rounds == fit.validation_loss.argmin() + 1 < 200
