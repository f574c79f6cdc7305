"""The search by TPE, with real fits."""

import numpy as np
import pytest
from optuna.trial import TrialState

from gbscratch.runner.driver import run

RULES = """
extends = "thorough"
tpe = {{ trials = {trials}, random_trials = 6, prune = {prune} }}
"""


@pytest.fixture(scope="module")
def thorough(planned, cancer, tmp_path_factory):
    numbers = cancer[:100].drop(columns="target").rename(columns={"worst symmetry": "target"})

    def plan(*families, trials=14, prune="true", frame=numbers, **options):
        rules = tmp_path_factory.mktemp("rules") / "rules.toml"
        rules.write_text(RULES.format(trials=trials, prune=prune))
        return planned(*families, protocol=rules, frame=frame, **options)

    return plan


@pytest.fixture(scope="module")
def pruned(thorough, searched):
    return searched(thorough("svm"))


def course(search):
    return [(each.setting, each.pruned, list(each.fold_scores)) for each in search.trials]


def test_a_search_spends_its_budget_within_its_space(pruned):
    start, *others = pruned.trials
    assert [trial.number for trial in pruned.trials] == list(range(14))
    assert start.setting == pruned.entrant.start and len(start.fits) == 15
    assert {trial.setting["kernel"] for trial in others} == {"linear", "rbf"}
    assert all(0.01 <= trial.setting["C"] <= 100 for trial in others)
    assert {(each.pruned, len(each.fits)) for each in others} == {(True, 2), (True, 5), (False, 15)}
    states = [told.state for told in pruned.study.trials]
    assert states == [TrialState.PRUNED if each.pruned else TrialState.COMPLETE for each in others]
    assert pruned.best.mean == min(each.mean for each in pruned.trials if not each.pruned)
    assert {each for each in pruned.trials if each.predictions} == {start, pruned.best}


def test_a_trial_is_pruned_only_behind_an_earlier_one_on_the_same_folds(pruned):
    for trial in filter(lambda each: each.pruned, pruned.trials):
        folds = len(trial.fits)
        earlier = [each for each in pruned.trials[1 : trial.number] if len(each.fits) >= folds]
        assert trial.mean > min(each.fold_scores[:folds].mean() for each in earlier)


def test_pruning_spares_many_fits_and_loses_less_than_fold_noise(thorough, searched, pruned):
    whole = searched(thorough("svm", prune="false"))
    assert sum(len(trial.fits) for trial in whole.trials) == 14 * 15
    assert sum(len(trial.fits) for trial in pruned.trials) < 0.6 * 14 * 15
    assert pruned.best.mean < whole.best.mean + whole.best.std / np.sqrt(5)


def test_two_jobs_and_a_resumed_run_take_the_course_of_one_process(pruned, tmp_path):
    def interrupt(progress):
        if progress.done > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(pruned.plan, tmp_path, jobs=2, on_progress=interrupt)
    outcome = run(pruned.plan, tmp_path, jobs=1)
    assert outcome.reused > 50 and outcome.computed > 0
    assert course(outcome.searches[0]) == course(pruned)


def test_a_failed_trial_ends_only_itself_and_thresholds_allow_pruning(thorough, searched, cancer):
    frame = cancer[:100].assign(target=cancer["worst symmetry"] > 0.37)
    neighbours = {
        "estimator": "sklearn.neighbors:KNeighborsClassifier",
        "space": {"n_neighbors": {"low": 1, "high": 100}},
    }
    search = searched(
        thorough("near", trials=10, frame=frame, metric="accuracy", family={"near": neighbours})
    )
    failed = [trial for trial in search.trials if trial.failure]
    assert failed and all(each.setting["n_neighbors"] > 64 for each in failed) and search.ranked
    assert search.decision.threshold is not None
    assert any(trial.pruned for trial in search.trials)
