import json

import numpy as np
import pandas as pd
import pytest

from gbscratch.analysis.suite import Suite

RIDGE = "sklearn.linear_model:Ridge"


@pytest.fixture(scope="module")
def suite(judged):
    """Two equal families and a third that fails on the last table, whose metric is a score."""
    rng, results = np.random.default_rng(0), []
    for name, metric, alpha in [*((f"t{n}", "rmse", 500) for n in range(5)), ("last", "r2", -1)]:
        a = rng.normal(size=150)
        frame = pd.DataFrame({"a": a, "y": a + 0.2 * rng.normal(size=150)})
        family = {
            "one": {"estimator": RIDGE},
            "twin": {"estimator": RIDGE},
            "stiff": {"estimator": RIDGE, "start": {"alpha": alpha}},
        }
        results.append(judged(frame, *family, "baseline", family=family, name=name, metric=metric))
    return Suite("six", tuple(results))


def test_equal_scores_share_a_rank_and_a_failure_ranks_last(suite):
    expected = {"one": 1.5, "twin": 1.5, "stiff": (5 * 3 + 4) / 6, "baseline": (5 * 4 + 3) / 6}
    assert suite.mean_ranks.to_dict() == pytest.approx(expected)
    assert suite.failed and not suite["t0"].failed


def test_the_critical_difference_is_that_of_demsars_table(suite):
    assert suite.critical_difference == pytest.approx(2.569 * (4 * 5 / (6 * 6)) ** 0.5, abs=1e-3)
    assert suite.cliques == (("one", "twin", "stiff"), ("stiff", "baseline"))
    assert "that of one and twin" in str(suite.verdict) and "leaves stiff level" in str(
        suite.verdict
    )


def test_a_win_takes_the_verdicts_test(suite):
    table = suite.win_tie_loss.set_index(["family", "other"])
    assert list(table.loc["one", "twin"]) == [0, 6, 0]
    assert list(table.loc["one", "stiff"]) == [6, 0, 0]
    assert list(table.loc["stiff", "baseline"]) == [5, 0, 1]


def test_the_leaderboard_has_a_row_for_each_table_and_family(suite):
    assert len(suite.leaderboard.drop_duplicates(["dataset", "family"])) == 6 * 4
    assert list(json.loads(json.dumps(suite.summary()))["datasets"]) == list(suite.by_name)


def test_a_family_that_some_table_skips_is_named_as_unranked(judged):
    a, family = np.random.default_rng(0).normal(size=100), {"ridge": {"estimator": RIDGE}}
    results = [
        judged(pd.DataFrame({"a": a, "y": y}), "ridge", "linear", "baseline", family=family, name=n)
        for n, y in (("numbers", a), ("classes", a > 0))
    ]
    verdict = Suite("two", tuple(results)).verdict
    assert verdict.sentences[-1] == "Not ranked, as skipped on some table: ridge."
