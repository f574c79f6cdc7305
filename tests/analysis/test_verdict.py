import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
NOISE = rng.normal(size=300)
STRAIGHT = X.assign(y=X["a"] + 0.5 * NOISE)
RIDGE = "sklearn.linear_model:Ridge"
BROKEN = {"estimator": RIDGE, "start": {"alpha": -1}}


def ridge(alpha, simplicity):
    return {"estimator": RIDGE, "start": {"alpha": alpha}, "simplicity": simplicity}


@pytest.mark.parametrize(
    ("alpha", "margin", "word", "shipped", "said"),
    [
        (20, 0.2, "equivalent", "plain", "equivalent to the leader, fancy"),
        (20, 0.02, "undecided", "plain", "undecided, not shown to be equivalent"),
        (20, 0.001, "undecided", "fancy", "its lead over plain is undecided"),
        (2000, 0.01, "behind", "fancy", "every other family is behind"),
    ],
)
def test_the_simplest_family_inside_the_margin_is_shipped(
    judged, alpha, margin, word, shipped, said
):
    family = {"plain": ridge(alpha, 1), "fancy": ridge(1, 2)}
    results = judged(STRAIGHT, *family, "baseline", family=family, margin=margin)
    board, verdict = results.leaderboard.set_index("family"), results.verdict
    assert board["verdict"].to_dict() == {"fancy": "leader", "plain": word, "baseline": "behind"}
    assert list(board.index[board["recommended"]]) == [verdict.recommended] == [shipped]
    assert verdict.margin == pytest.approx(margin * board["cv_mean"]["fancy"])
    first, second = verdict.sentences
    assert first.startswith(f"Ship {shipped}: ") and said in first
    assert "smallest gap in rmse" in second and verdict.detectable > verdict.margin


def test_that_nothing_beats_the_baseline_is_said_first_and_it_is_never_shipped(judged):
    verdict = judged(X.assign(y=NOISE), "linear", "baseline", margin=0.1).verdict
    assert verdict.sentences[0].startswith("Nothing beats the baseline")
    assert (verdict.beats_baseline, verdict.recommended) == (False, "linear")
    tree = {"tree": {"estimator": "sklearn.tree:DecisionTreeRegressor"}}
    verdict = judged(X.assign(y=NOISE), "tree", "baseline", family=tree).verdict
    assert verdict.recommended is None and "hip" not in str(verdict)


def test_a_tiny_table_states_no_gap_beyond_the_metrics_range(judged):
    tiny = X.assign(y=NOISE > 0).head(20)
    assert "too small to detect any gap" in str(judged(tiny, "linear", "svm", "baseline").verdict)


def test_failed_families_get_no_word(judged):
    results = judged(STRAIGHT, "linear", "broken", family={"broken": BROKEN})
    assert list(results.leaderboard["verdict"].fillna("")) == ["leader", ""]
    assert results.verdict.detectable is None and "Only linear" in str(results.verdict)
    results = judged(STRAIGHT, "broken", family={"broken": BROKEN})
    assert json.loads(json.dumps(results.summary()))["verdict"].startswith("No family finished")
    assert results.metrics.empty


def test_a_skipped_family_needs_no_mending(judged):
    family = {"broken": BROKEN, "tree": {"estimator": "sklearn.tree:DecisionTreeClassifier"}}
    for other, remedy in (("broken", "mend the others"), ("tree", "add families")):
        results = judged(STRAIGHT, "linear", other, family={other: family[other]})
        assert remedy in str(results.verdict)


@pytest.mark.skipif("GBSCRATCH_DATA" not in os.environ, reason="needs the real tables")
def test_linear_is_behind_on_letters(judged):
    letters = pd.read_csv(Path(os.environ["GBSCRATCH_DATA"], "letter.csv"), nrows=2000)
    letters = letters.rename(columns={letters.select_dtypes("str").columns[0]: "y"})
    forest = {"forest": {"start": {"n_estimators": 40}}}
    verdict = judged(letters, "linear", "forest", family=forest).verdict
    assert (verdict.comparisons["linear"].word, verdict.recommended) == ("behind", "forest")
