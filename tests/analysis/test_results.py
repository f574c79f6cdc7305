import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from gbscratch.analysis.results import analyse
from gbscratch.data.loading import load_dataset
from gbscratch.errors import InputError
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.plan import make_plan

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600), "w": rng.random(600)})
SIGNAL = FRAME["a"] + rng.normal(size=600)
CHURN = FRAME.assign(y=np.where(SIGNAL > 1.3, "gone", "here"))
FAMILY = {
    "lightgbm": {"search": {}},
    "svm": {"search": {"C": [0.1, 1], "kernel": ["linear", "rbf"], "gamma": [0.1, "scale"]}},
}


@pytest.fixture(scope="module")
def results_of(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")

    def results(frame, **options):
        experiment = make_experiment(
            protocol="reference",
            families=(*FAMILY, "baseline"),
            family=FAMILY,
            target="y",
            weight="w",
            **options,
        )
        return analyse(run(make_plan(experiment, load_dataset(experiment.data, frame)), store, 1))

    return results


@pytest.fixture(scope="module")
def churn(results_of):
    return results_of(CHURN)


@pytest.mark.parametrize(
    ("metric", "oracle", "column"),
    [
        ("f1", metrics.f1_score, "prediction"),
        ("roc_auc", metrics.roc_auc_score, "probability_gone"),
        ("log_loss", metrics.log_loss, "probability_gone"),
    ],
)
def test_every_score_is_scikit_learns_on_the_saved_predictions(judged, metric, oracle, column):
    def score(rows):
        given = rows[column] == "gone" if column == "prediction" else rows[column]
        return oracle(rows["actual"] == "gone", given, sample_weight=rows["weight"])

    results = judged(CHURN, *FAMILY, "baseline", protocol="quick", weight="w", metric=metric)
    for row in results.leaderboard.itertuples():
        saved = results.predictions[results.predictions["family"] == row.family]
        folds = [score(rows) for _, rows in saved.groupby("fold")]
        expected = np.mean(folds), np.std(folds), score(saved[saved["part"] == "test"])
        assert (row.cv_mean, row.cv_std, row.test) == pytest.approx(expected, abs=1e-12)
        assert list(saved.sort_values("row")["actual"]) == list(CHURN["y"])
    in_order = results.leaderboard["cv_mean"] * (-1 if metric == "log_loss" else 1)
    assert in_order.is_monotonic_decreasing


def test_the_further_metrics_are_scikit_learns_on_the_saved_predictions(churn):
    saved = churn.predictions.query("family == 'svm'")

    def score(rows):
        actual, weights = rows["actual"] == "gone", rows["weight"]
        return metrics.brier_score_loss(actual, rows["probability_gone"], sample_weight=weights)

    cv = np.mean([score(rows) for _, rows in saved.groupby("fold")])
    found = churn.metrics.set_index(["family", "metric"]).loc["svm", "brier_score"]
    assert list(found) == pytest.approx([cv, score(saved.query("part == 'test'"))])
    folds = saved.query("part == 'cv'")
    confusion = metrics.confusion_matrix(
        folds["actual"], folds["prediction"], labels=["here", "gone"], sample_weight=folds["weight"]
    )
    np.testing.assert_allclose(churn["svm"].diagnostics.confusion, confusion)


def test_a_new_metric_needs_no_new_fold(results_of, churn):
    other = results_of(CHURN, metric="accuracy")
    for family in churn.families:
        assert len({each[family.name].trials[0].fits[0].key for each in (churn, other)}) == 1
        assert family.key != other[family.name].key
    assert other.outcome.computed <= 4  # at most the final fits, and the refit


def test_a_model_predicts_what_was_scored_at_the_chosen_threshold(churn):
    tested = churn.predictions[churn.predictions["part"] == "test"]
    for name, model in churn.models.items():
        saved = tested[tested["family"] == name].set_index("row")
        answer = model.predict(CHURN.loc[saved.index.to_numpy()])
        pd.testing.assert_frame_equal(answer, saved[answer.columns].rename_axis(None))
        if name != "baseline":
            above = answer["probability_gone"] > churn[name].threshold
            assert list(above) == list(answer["prediction"] == "gone")
            assert churn[name].best.mean > churn[name].scores_at_half[0]


def test_importances_name_the_column_that_holds_the_signal(churn):
    found = churn.importances.pivot_table("mean", "family", "column")
    assert list(found.index) == ["lightgbm", "svm"] and (found["a"] > found["b"] + 0.1).all()


def test_the_leader_is_refitted_on_all_rows(churn):
    assert churn.refitted.family_name == churn.leader.name
    assert (churn.leader.model.rows, churn.refitted.rows) == (480, 600)


def test_the_baseline_is_the_best_constant_for_the_metric(judged, churn):
    assert churn["baseline"].best.setting == {"constant": "positive"}
    assert churn["baseline"].start is churn["baseline"].best
    skewed = FRAME.assign(y=np.exp(SIGNAL))
    for metric, constant in {"rmse": "mean", "mae": "median", "mape": "relative median"}.items():
        results = judged(skewed, "baseline", weight="w", metric=metric)
        assert results.leader.best.setting == {"constant": constant}


def test_a_grid_cell_is_the_best_over_further_parameters(churn):
    svm = churn["svm"]
    cells = pd.DataFrame([trial.setting | {"mean": trial.mean} for trial in svm.trials]).dropna()
    expected = cells.pivot_table("mean", "C", "kernel", aggfunc="max")
    np.testing.assert_array_equal(svm.tuning.surface.scores, expected)
    assert churn["lightgbm"].tuning is None and churn["baseline"].tuning is None


def test_the_summary_is_json_and_says_what_was_run(churn):
    summary = json.loads(json.dumps(churn.summary(), allow_nan=False))
    assert (summary["task"], summary["positive"], summary["rows"]) == ("binary", "gone", 600)
    assert summary["features"] == {"a": "numeric", "b": "numeric"}
    assert summary["protocol"]["early_stopping"]["patience"] == 10
    assert {"lightgbm", "scikit-learn", "gbscratch"} <= summary["versions"].keys()


def test_an_unknown_family_gets_the_right_spelling(churn):
    with pytest.raises(InputError, match='Did you mean "svm"'):
        churn["svn"]
