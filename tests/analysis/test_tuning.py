import numpy as np
import pandas as pd
import pytest

from gbscratch.analysis.tuning import unbiased_gain

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(250, 3)), columns=["a", "b", "c"])
FRAME = X.assign(y=X["a"] + 0.5 * rng.normal(size=250))
RIDGE = "sklearn.linear_model:Ridge"


@pytest.fixture
def tuned(judged):
    def tuning(protocol="standard", **spec):
        return judged(FRAME, "mine", protocol=protocol, family={"mine": spec})["mine"].tuning

    return tuning


def test_the_best_of_twelve_equals_gains_as_measured_but_not_net():
    luck = np.random.default_rng(0).normal(size=(200, 12, 5))
    gains = luck - luck[:, :1]
    assert gains.mean(axis=2).max(axis=1).mean() > 0.6
    assert np.mean([unbiased_gain(each, 0) for each in gains]) == pytest.approx(0, abs=0.1)


def test_a_search_over_seeds_is_a_plateau_with_little_net_gain(tuned):
    seeds = {"start": {"random_state": 0}, "search": {"random_state": list(range(12))}}
    tuning = tuned(estimator="sklearn.tree:ExtraTreeRegressor", **seeds)
    means = [trial.mean for trial in tuning.search.trials]
    assert tuning.gain == pytest.approx(means[0] - min(means))
    assert tuning.net_gain < tuning.gain - 0.02
    assert (tuning.shape, tuning.edges) == ("plateau", ())


def test_a_real_gain_survives_and_a_rising_edge_is_flagged(tuned):
    search = {"alpha": [100, 1000, 10000, "broken"], "fit_intercept": [True, False]}
    tuning = tuned(estimator=RIDGE, start={"alpha": 10000}, search=search)
    surface = tuning.surface
    assert tuning.net_gain == pytest.approx(tuning.gain, rel=0.05)
    assert list(surface.tied.all(axis=1)) == [True, False, False, False]
    assert surface.scores.iloc[surface.best] == tuning.best.mean
    assert surface.scores.loc["broken"].isna().all()
    assert tuning.shape == "cliff"
    assert tuning.edges == ("The best alpha, 100, is at the grid's edge: try less.",)


def test_a_best_cell_inside_a_cliff_is_no_edge(tuned):
    search = {"n_neighbors": [1, 10, 140, 150]}
    tuning = tuned(estimator="sklearn.neighbors:KNeighborsRegressor", search=search)
    assert (tuning.shape, tuning.edges) == ("cliff", ())


def test_cells_that_run_out_of_rounds_are_marked(judged, tmp_path):
    protocol = tmp_path / "short.toml"
    protocol.write_text('extends = "standard"\nearly_stopping = { max_rounds = 12, patience = 2 }')
    spec = {"start": {"learning_rate": 0.01}, "search": {"learning_rate": [0.01, 1.0]}}
    results = judged(FRAME, "histgb", protocol=protocol, family={"histgb": spec})
    assert list(results["histgb"].tuning.surface.capped.iloc[:, 0]) == [True, False]


def test_a_pruned_search_has_a_history_and_importances_but_no_surface(tuned):
    space = {
        "alpha": {"low": 1.0, "high": 1e4, "log": True},
        "tol": {"low": 1e-6, "high": 1e-3, "log": True},  # the exact solver ignores it
    }
    tuning = tuned("thorough", estimator=RIDGE, start={"alpha": 1000.0}, space=space)
    history = tuning.history
    assert len(history) == 40 and set(history["state"]) == {"complete", "pruned"}
    complete = history["score"].where(history["state"] == "complete")
    assert list(history["best_so_far"]) == list(complete.cummin().ffill())
    assert not history["tied"][complete.isna()].any()
    assert (tuning.surface, tuning.shape) == (None, None)
    assert 0.9 * tuning.gain < tuning.net_gain <= tuning.gain
    assert tuning.importances["alpha"] > tuning.importances["tol"]
