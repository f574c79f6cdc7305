import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris

from gbscratch import InputError, Model, benchmark


def test_a_named_family_predicts_what_it_was_tested_on(churn, churn_results):
    saved = churn_results.predictions.query("family == 'svm' and part == 'test'")
    rows = churn.iloc[saved["row"]]
    answer = churn_results.predict(rows, family="svm")
    assert answer.index.equals(rows.index)
    assert list(answer["prediction"]) == list(saved["prediction"])
    np.testing.assert_allclose(answer["probability_stayed"], saved["probability_stayed"])


def test_a_failed_family_cannot_predict(churn, churn_results):
    with pytest.raises(InputError, match="broken has no result"):
        churn_results.predict(churn, family="broken")


def test_results_display_their_leaderboard_and_verdict(churn_results):
    score = f"{churn_results.leader.best.mean:.4f}"
    assert score in repr(churn_results) and score in churn_results._repr_html_()
    assert str(churn_results.verdict) in repr(churn_results)
    assert repr(churn_results.leader).startswith(f"<{churn_results.leader.name}: rank 1, CV f1 0.")
    assert repr(churn_results["broken"]).startswith("<broken: failed. ")


@pytest.mark.parametrize(
    ("load", "task"), [(load_iris, "multiclass"), (load_diabetes, "regression")]
)
@pytest.mark.usefixtures("no_figures")
def test_frames_go_in_and_a_name_stays_inside_runs(load, task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = load(as_frame=True).frame
    test = frame.iloc[::5]
    results = benchmark(
        frame.drop(test.index),
        "target",
        test=test,
        name="../up",
        protocol="quick",
        families=["svm", "baseline"],
        jobs=1,
        mlflow=False,
    )
    assert (results.dataset.task, results.leader.name) == (task, "svm")
    assert results.summary()["test_rows"] == len(results.predict(test)) == len(test)
    assert results.folder == tmp_path / "runs" / "up"
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        ".gbscratch",
        ".gbscratch.tested",
        "runs",
    ]


def test_an_array_is_refused():
    with pytest.raises(InputError, match="DataFrame or a path, not ndarray"):
        benchmark(np.zeros((9, 9)), "0")


@pytest.mark.usefixtures("no_figures")
def test_an_experiments_reading_options_can_be_given_again_to_predict(churn, tmp_path, capsys):
    table, file = churn.rename(columns={"plan": "Tarif €"}), tmp_path / "table.csv"
    table.to_csv(file, index=False, encoding="cp1252", sep="~")
    (experiment := tmp_path / "export.toml").write_text(
        '[data]\nsource = "table.csv"\nencoding = "cp1252"\nseparator = "~"\nheader = true'
    )
    options = {"out": tmp_path / "run", "store": tmp_path / "fits", "mlflow": False, "jobs": 1}
    results = benchmark(experiment, "left", families=["svm"], **options)
    assert "scored.csv --header --encoding cp1252 --separator '~'" in capsys.readouterr().out
    from_file = results.predict(file, encoding="cp1252", separator="~")
    pd.testing.assert_frame_equal(from_file, results.predict(table))
    with pytest.raises(InputError, match='Did you mean "encoding"'):
        results.predict(file, encodng="cp1252")


def test_a_frame_of_text_takes_the_reading_options_too(churn, churn_results):
    written, meant = (churn.head(1).assign(**{"[red]spend": each}) for each in ("1,250", 1.25))
    answer = churn_results.predict(written, decimal=",")
    pd.testing.assert_frame_equal(answer, churn_results.predict(meant))
    assert not written.attrs


def test_predicting_a_file_says_what_was_skipped(churn, churn_results, tmp_path):
    (file := tmp_path / "new.csv").write_text("Export of May\n" + churn.to_csv(index=False))
    with pytest.warns(UserWarning, match="Skipped 1 row above the header"):
        assert len(churn_results.predict(file)) == len(churn)


def test_a_renamed_level_warns_at_the_callers_line(churn, churn_results):
    renamed = churn.replace({"plan": {"7b": "seven"}})
    for predict in (churn_results.predict, churn_results.refitted.predict):
        with pytest.warns(UserWarning, match='never saw: "seven"') as caught:
            predict(renamed)
        assert [warning.filename for warning in caught] == [__file__]


def test_an_array_cannot_be_scored(churn_results):
    with pytest.raises(InputError, match="must be a pandas DataFrame, not ndarray"):
        churn_results.predict(np.zeros((9, 9)))


PLUG_IN = """
from sklearn.linear_model import LogisticRegression
from gbscratch import Family, Trained
import own_helper

class Own(Family):
    start = {"C": 1.0}
    search = {"C": [1.0, 0.0]}

    def fit(self, training):
        strength = own_helper.SCALE / training.setting["C"]
        return Trained(LogisticRegression(C=strength).fit(training.X, training.y))
"""


def test_a_plug_ins_faults_are_named(churn, tmp_path, monkeypatch, no_figures):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_helper.py").write_text("SCALE = 1")
    (tmp_path / "own.py").write_text(PLUG_IN)
    options = {"families": ["own.py"], "jobs": 1, "mlflow": False, "quiet": True}
    results = benchmark(churn, target="left", **options)
    assert any("division by zero, at line 11, in Own.fit" in each for each in results.notices)

    saved = results.folder / "models" / "leader"
    assert len(Model.load(saved).predict(churn)) == len(churn)
