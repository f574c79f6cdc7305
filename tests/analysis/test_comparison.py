from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.verdict import simulation
from experiments.verdict.scenarios import SCENARIOS
from gbscratch.analysis.comparison import FoldScores, PairedTest, paired_test, with_bootstraps
from gbscratch.protocol.metrics import find_metric
from gbscratch.protocol.predictions import Predictions

SCORE = PairedTest(find_metric("f1", "binary"), 0.01, 1, 1e5, 0.25, resolution=2e-6)
ERROR = replace(SCORE, metric=find_metric("rmse", "regression"), resolution=0.0)
BEST = np.array([0.90, 0.80, 0.85, 0.95, 0.75])
WOBBLE = np.array([1.0, -1.0, 0.5, -0.5, 0.0])
rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": rng.normal(size=750), "t": np.arange(750), "y": rng.normal(size=750)})


def test_the_interval_is_nadeau_and_bengios_over_all_pairs():
    gaps = 0.02 + 0.01 * WOBBLE
    models = dict(zip("abcd", map(FoldScores, [BEST, BEST, BEST - gaps, BEST - gaps]), strict=True))
    corrected = stats.sem(gaps) * np.sqrt(1 + 5 * 0.25)
    found = SCORE.against_leader(models, baseline="d")
    # Three families make three pairs, each two-sided; the baseline is met by one of three.
    expected = stats.t.interval(1 - 0.05 / 3, 4, 0.02, corrected)
    assert (found["c"].low, found["c"].high) == pytest.approx(expected)
    assert found["d"].low == pytest.approx(stats.t.ppf(0.025 / 3, 4, 0.02, corrected))


@pytest.mark.parametrize(
    ("gap", "noise", "word"),
    [
        (0.003, 0.001, "equivalent"),  # certain, but too small to matter
        (0.003, 0.02, "undecided"),
        (0.009, 0.001, "undecided"),
        (0.03, 0.03, "undecided"),
        (0.03, 0.001, "behind"),
    ],
)
def test_the_words_are_the_same_for_a_score_and_for_an_error_on_any_scale(gap, noise, word):
    gaps = gap + noise * WOBBLE
    assert SCORE.compare(FoldScores(BEST), FoldScores(BEST - gaps), 2).word == word
    for scale in (1e-9, 1e6):
        best = BEST / BEST.mean() * scale
        assert ERROR.compare(FoldScores(best), FoldScores(best + gaps * scale), 2).word == word


def test_equal_scores_prove_equivalence_only_on_enough_rows(plan_of):
    def word(rows):
        frame = pd.DataFrame({"a": rng.random(rows), "y": np.arange(rows) % 2})
        test = paired_test(plan_of(frame, metric="accuracy"))
        assert test.resolution == pytest.approx(1 / (0.8 * rows))
        return test.compare(FoldScores(BEST), FoldScores(BEST), 2).word

    assert (word(100), word(1000)) == ("undecided", "equivalent")


def test_folds_that_agree_by_luck_do_not_hide_the_noise_of_the_rows(plan_of):
    plan = plan_of(FRAME, metric="mae")
    judge, y = plan.judge(plan.entrants[0]), plan.dataset.y
    errors = rng.random((2, 5, 120))
    errors += np.array([1.0, 1.02])[:, None, None] - errors.mean(axis=2, keepdims=True)
    models = []
    for own in errors:
        made = [Predictions(y[rows] + each) for rows, each in zip(judge.folds, own, strict=True)]
        models.append(with_bootstraps(judge.fold_scores(made), judge, made, seed=0))
    found = paired_test(plan).compare(*models, pairs=2)
    assert (found.word, found.gap) == ("undecided", pytest.approx(0.02))
    by_rows = stats.sem(errors[1] - errors[0], axis=None)
    assert found.high - found.gap == pytest.approx(1.96 * 1.5 * by_rows, rel=0.1)


def test_the_overlap_follows_the_folds(plan_of):
    repeated = paired_test(plan_of(FRAME, protocol="thorough", margin=0.05))
    assert (repeated.overlap, repeated.repeats, repeated.margin) == (0.25, 3, 0.05)
    in_time = paired_test(plan_of(FRAME, protocol="thorough", time="t"))
    assert (in_time.overlap, in_time.repeats) == (pytest.approx(1 / 3), 1)


def test_a_slice_of_the_simulation_errs_seldom(monkeypatch):
    monkeypatch.setattr(simulation, "PILOT_TABLES", 2)
    scenario = next(each for each in SCENARIOS if each.name == "folds in time")
    rates = pd.DataFrame(simulation.simulate(scenario, tables=20, seed=0)).mean(numeric_only=True)
    assert rates["equal_called_behind"] <= 0.1 and rates["worse_called_equivalent"] <= 0.1
    assert 0.55 <= rates["stated_gap_found"] < 1
    assert rates["share_of_gap_measured"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("family_count", [1, 3])
def test_the_baselines_interval_is_two_sided_at_95_percent(family_count):
    gaps = 0.02 + 0.01 * WOBBLE
    models = {str(index): FoldScores(BEST) for index in range(family_count)}
    result = SCORE.against_leader(models | {"d": FoldScores(BEST - gaps)}, baseline="d")["d"]
    expected = stats.t.interval(1 - 0.05 / family_count, 4, 0.02, 1.5 * stats.sem(gaps))
    assert (result.low, result.high) == pytest.approx(expected)
    assert result.word == "behind"  # the test itself stays one-sided


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("metric", ["f1", "accuracy", "roc_auc", "log_loss", "rmse"])
@pytest.mark.parametrize("group", [None, "who"])
def test_duplicated_rows_give_the_paired_test_of_the_distinct_rows(plan_of, seed, metric, group):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=60) if metric == "rmse" else np.arange(60) % 3 == 0
    distinct = pd.DataFrame({"a": rng.normal(size=60), "b": rng.normal(size=60), "y": y})
    duplicated = pd.concat([distinct] * 50)
    if group:
        duplicated = duplicated.assign(who=duplicated.index, b=rng.normal(size=3_000))
    expected = paired_test(plan_of(distinct, metric=metric))
    result = paired_test(plan_of(duplicated, metric=metric, group=group))
    for name in ("fold_rows", "overlap", "resolution"):
        assert getattr(result, name) == pytest.approx(getattr(expected, name))


@pytest.mark.parametrize("seed", range(3))
def test_duplicated_rows_prove_no_equivalence(judged, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2
    distinct = pd.DataFrame({"a": 8 * y + rng.normal(size=60), "b": rng.normal(size=60), "y": y})
    family = {"lda": {"estimator": "sklearn.discriminant_analysis:LinearDiscriminantAnalysis"}}
    expected, result = (
        judged(table, "linear", "lda", family=family).verdict
        for table in (distinct, pd.concat([distinct] * 50))
    )
    assert [each.word for each in result.comparisons.values()] == ["leader", "undecided"]
    assert result.detectable == pytest.approx(expected.detectable, rel=0.1)
