"""Whole runs, on real worker processes."""

import copy
import ctypes
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from gbscratch.analysis.results import analyse
from gbscratch.errors import InputError
from gbscratch.families.base import Family, Trained
from gbscratch.families.importance import permutation_importance
from gbscratch.families.registry import DEFAULT_FAMILIES
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.explaining import importance_steps
from gbscratch.runner.fit import execute
from gbscratch.runner.store import Store

SMALL = {
    "lightgbm": {"search": {"max_depth": [2, 4]}},
    "forest": {"start": {"n_estimators": 10}, "search": {"min_samples_leaf": [2, 5]}},
    "svm": {"search": {"C": [0.1, 1]}},
}
BASE = make_experiment(protocol="reference", families=list(SMALL), family=SMALL)


def scores(outcome):
    return analyse(outcome).trials.filter(regex="^(?!.*seconds)")


@pytest.fixture(scope="module")
def first(planned, tmp_path_factory):
    store, seen = tmp_path_factory.mktemp("store"), []
    return run(planned(base=BASE), store, jobs=1, on_progress=seen.append), store, seen


def test_a_fresh_run_on_two_jobs_gives_the_scores_of_one(planned, first, tmp_path):
    store = shutil.copytree(first[1], tmp_path / "copy")
    outcome = run(planned(base=BASE), store, jobs=2, fresh=True)
    assert (outcome.computed, outcome.reused) == (first[0].computed, 0)
    pd.testing.assert_frame_equal(scores(outcome), scores(first[0]), check_exact=True)
    made = (analyse(each).predictions for each in (outcome, first[0]))
    pd.testing.assert_frame_equal(*made, check_exact=True)


def test_the_test_rows_features_change_no_cv_score_and_no_choice(planned, cancer, first, tmp_path):
    before, frame = first[0], cancer.copy()
    rows = before.plan.splits.final.held_out
    frame.iloc[rows, :-1] = np.random.default_rng(0).normal(size=(len(rows), 6)) * 100
    after = run(planned(base=BASE, frame=frame), tmp_path, jobs=1)
    pd.testing.assert_frame_equal(scores(after), scores(before), check_exact=True)
    old, new = (analyse(outcome).leaderboard for outcome in (before, after))
    assert list(old["params"]) == list(new["params"])
    assert (old["test"] > new["test"]).all()


def test_a_second_run_starts_no_process_and_changes_nothing(planned, first, monkeypatch):
    outcome, store, _ = first
    monkeypatch.delattr(subprocess, "Popen")
    again = run(planned(base=BASE), store)
    assert (again.computed, again.reused) == (0, outcome.computed)
    assert again.candidates == outcome.candidates and again.engine_seconds == 0
    pd.testing.assert_frame_equal(analyse(again).leaderboard, analyse(outcome).leaderboard)
    for old, new in zip(outcome.searches, again.searches, strict=True):
        assert (old.importance, old.shap) == (new.importance, new.shap)


def test_a_run_computes_only_what_is_new_or_damaged(planned, first, tmp_path):
    outcome, store = first[0], shutil.copytree(first[1], tmp_path / "copy")
    cut_short, garbled = (
        next(store.rglob(f"{fit.key}.*")) for fit in outcome.searches[2].best.fits[:2]
    )
    cut_short.write_bytes(b"")
    garbled.write_bytes(garbled.read_bytes()[::-1])
    more = run(planned("baseline", *reversed(SMALL), base=BASE), store, jobs=1)
    assert (more.computed, more.reused, more.damaged) == (2 * 5 + 1 + 2, outcome.computed - 2, 2)
    assert more.searches[1].best.mean == outcome.searches[2].best.mean


def test_every_family_has_its_importance_and_the_best_booster_its_shap_values(first):
    plan, searches = first[0].plan, first[0].searches
    rows, seed = plan.splits.final.held_out, plan.protocol.seed
    for search in searches:
        model = search.model(search.final)
        assert search.importance == permutation_importance(
            model, plan.dataset, rows, plan.metric, seed
        )
        assert search.final.predict_seconds > 0
    assert [search.entrant.name for search in searches if search.shap] == ["lightgbm"]


def test_an_explanation_follows_the_names_and_the_metric(planned, cancer, first, tmp_path):
    store = shutil.copytree(first[1], tmp_path / "copy")
    renamed = cancer.rename(columns={"worst symmetry": "other"})
    outcome = run(planned(base=BASE, frame=renamed), store, jobs=1)
    assert outcome.computed == 0
    assert "other" in {*outcome.searches[0].importance.columns} & {
        *outcome.searches[0].shap.columns
    }
    keys = set()
    for metric in ("f1", "accuracy"):
        search = copy.copy(outcome.searches[2])
        search.plan = planned(base=BASE, frame=renamed, metric=metric)
        keys.add(next(importance_steps(search))[0].key)
    assert len(keys) == 2


def test_progress_adds_up(first):
    outcome, _, seen = first
    projected = next(progress for progress in seen if progress.starts_done)
    assert projected.start_scores.keys() == SMALL.keys() and projected.seconds_left > 0
    assert projected.done < projected.total - 5 and abs(seen[0].total - outcome.computed) <= 1
    assert any(line.startswith("lightgbm: fold 1 at ") for each in seen for line in each.running)
    assert seen[-1].done == seen[-1].total == outcome.computed


def test_a_fit_that_provably_equals_another_is_not_made(planned, tmp_path):
    class Capped(Family):
        name, start, search = "capped", {"cap": 1}, {"cap": [1, 5, 6, 7]}

        def fit(self, training):
            with (tmp_path / "made").open("a") as made:
                print(training.setting["cap"], file=made)
            model = DecisionTreeClassifier(
                max_depth=min(training.setting["cap"], 3), random_state=0
            )
            return Trained(model.fit(training.X, training.y), facts={"reached": model.get_depth()})

        def same_fit(self, setting, facts, other):
            return min(setting["cap"], other["cap"]) > facts["reached"]

    plan = planned(Capped)
    outcome = run(plan, tmp_path / "store", jobs=1)
    assert len((tmp_path / "made").read_text().split()) == outcome.computed - 2 * 5
    for trial in outcome.searches[0].trials:
        requests = [plan.request(plan.entrants[0], trial.setting, at) for at in plan.splits.folds]
        made = [execute(plan.dataset, request).predictions for request in requests]
        assert list(plan.judge(plan.entrants[0]).fold_scores(made)) == list(trial.fold_scores)


def test_a_full_disk_ends_the_run_with_a_message(planned, tmp_path):
    plan, limits = planned("svm"), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(progress):  # for this process alone, and only once its worker is up
        if progress.done:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))

    try:
        with pytest.raises(InputError, match=r"Cannot write to the fit store .* Make room"):
            run(plan, tmp_path, jobs=1, on_progress=fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    left, store = list(tmp_path.glob("*/*")), Store(tmp_path)
    assert left and all(store.get(path.stem) for path in left)


def test_a_start_off_the_grid_is_one_more_trial(first):
    trials = analyse(first[0])["forest"].trials
    assert [trial.setting["min_samples_leaf"] for trial in trials] == [1, 2, 5]


def test_a_fault_ends_only_its_own_fit(planned, cancer, tmp_path):
    def misbehaving(name, fault, at=1):
        class Faulty(Family):
            standardise = True

            def fit(self, training):
                # Of 454 training rows, one fold keeps 364 and the others 363.
                if training.setting["C"] == at and len(training.y) == 364:
                    fault()
                return Trained(LogisticRegression(**training.setting).fit(training.X, training.y))

        Faulty.name, Faulty.start, Faulty.search = name, {"C": 1}, {"C": [1, 2]}
        return Faulty

    families = [
        misbehaving("raises", lambda: 1 / 0),
        misbehaving("crashes", lambda: ctypes.string_at(0)),
        misbehaving("swells", lambda: np.ones(2**55)),
        misbehaving("hangs", lambda: time.sleep(600)),
        misbehaving("partly", lambda: 1 / 0, at=2),
    ]
    plan = planned(*families, "baseline", frame=cancer[:568])
    results = analyse(run(plan, tmp_path, jobs=1, timeout=3))
    board = results.leaderboard.set_index("family")
    assert board["status"].to_dict() == {
        "partly": "ok",
        "baseline": "ok",
        "raises": "failed",
        "crashes": "failed",
        "swells": "failed",
        "hangs": "timed_out",
    }
    assert board["rank"].isna().sum() == board["cv_mean"].isna().sum() == 4
    assert "MemoryError" in board.loc["swells", "reason"]
    assert "ZeroDivisionError" in board.loc["raises", "reason"]
    assert "SIGSEGV" in board.loc["crashes", "reason"]
    assert results.trials["error"].notna().sum() == 5
    assert results.failed and results["partly"].best.setting == {"C": 1}
    assert any("partly: 1 of 2 settings have no score" in notice for notice in results.notices)
    with pytest.raises(InputError, match="hangs has no result"):
        _ = results["hangs"].model


def test_shuffled_labels_teach_no_family_anything(planned, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=5000),
            "many": [f"level {level}" for level in rng.integers(1000, size=5000)],
            "target": rng.integers(2, size=5000),
        }
    )
    rules = tmp_path / "rules.toml"
    rules.write_text(
        'extends = "quick"\nsplits.folds = 2\nearly_stopping.max_rounds = 20\n'
        "family.forest.start.n_estimators = 10"
    )
    plan = planned(frame=frame, protocol=rules, metric="roc_auc", categorical=["many"])
    board = analyse(run(plan, tmp_path, jobs=1)).leaderboard
    assert set(board["family"]) == set(DEFAULT_FAMILIES)
    assert (abs(board["cv_mean"] - 0.5) < 0.05).all()


SCRIPT = """
import os, signal, time
from gbscratch.data.loading import load_dataset
from gbscratch.families.base import Family
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.plan import make_plan

class Sleeper(Family):
    def fit(self, training):
        print(os.getpid(), os.environ["OMP_NUM_THREADS"], flush=True)
        time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
experiment = make_experiment(source="sklearn:breast_cancer", families=[Sleeper])
try:
    run(make_plan(experiment, load_dataset(experiment.data)), jobs=1)
except KeyboardInterrupt:
    print("stopped", flush=True)
    input()
"""


def test_a_script_needs_no_main_guard_and_ctrl_c_ends_its_worker(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, "script.py"], cwd=tmp_path, text=True, **pipes
    ) as driver:
        try:
            worker, threads = driver.stderr.readline().split()
            driver.send_signal(signal.SIGINT)
            assert driver.stdout.readline() == "stopped\n"
            assert threads == "1" and not psutil.pid_exists(int(worker))
            assert driver.communicate("\n", timeout=60) == ("", "") and driver.returncode == 0
        finally:
            driver.kill()


@pytest.mark.parametrize("options", [{"jobs": 0}, {"timeout": 0}])
def test_a_senseless_limit_is_refused(planned, tmp_path, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))} is 0"):
        run(planned("svm"), tmp_path, **options)
