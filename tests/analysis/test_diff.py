import json
from copy import deepcopy
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from gbscratch.analysis.diff import CAUSES, diff_leaderboards, diff_runs

BOARD = """dataset,family,status,cv_mean,test,params,trees,fit_seconds
d,svm,ok,0.98,0.97,"{""C"": 1, ""kernel"": ""rbf""}",,0.1
d,histgb,ok,0.96,0.95,{},95,0.2
d,broken,failed,,,,,
"""


def moves(text):
    boards = (pd.read_csv(StringIO(each)) for each in (BOARD, text))
    return diff_leaderboards(*boards).drop(columns="dataset").to_numpy().tolist()


def test_times_rounding_and_the_order_of_parameters_are_no_change():
    text = BOARD.replace(",0.2", ",9").replace("0.98", "0.9800001")
    assert (
        moves(text.replace('""C"": 1, ""kernel"": ""rbf""', '""kernel"": ""rbf"", ""C"": 1')) == []
    )


def test_each_moved_value_and_each_new_or_lost_family_is_named():
    text = BOARD.replace("0.98", "0.980002").replace(",95,", ",90,").replace("broken", "new")
    assert moves(text) == [
        ["svm", "cv_mean", 0.98, 0.980002],
        ["histgb", "trees", 95, 90],
        ["broken", "status", "failed", "absent"],
        ["new", "status", "absent", "failed"],
    ]


def test_an_error_on_a_tiny_scale_can_move():
    boards = (pd.read_csv(StringIO(BOARD.replace("0.98", tiny))) for tiny in ("1e-8", "2e-8"))
    assert list(diff_leaderboards(*boards)["column"]) == ["cv_mean"]


@pytest.fixture(scope="module")
def run_of(judged):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "y"])

    def run(edit=lambda frame: frame, **options):
        results = judged(edit(frame), "linear", **options)
        return results.leaderboard, json.loads(json.dumps(results.summary()))

    return run


@pytest.mark.parametrize(
    ("change", "details"),
    [
        ({}, {}),
        ({"edit": lambda frame: frame**3}, {"data": "values in the table differ"}),
        ({"seed": 1}, {"splits": "other rows are held out", "protocol": "seed: 42 -> 1"}),
        ({"metric": "mae"}, {"protocol": "metric: rmse -> mae"}),
        ({"family": {"linear": {"start": {"C": 0.01}}}}, {"protocol": "linear.start.C: 1 -> 0.01"}),
    ],
)
def test_the_cause_of_a_move_is_named_and_no_other(run_of, change, details):
    diff = diff_runs(*run_of(), *run_of(**change))
    assert diff.changes[["what", "detail"]].to_numpy().tolist() == list(map(list, details.items()))
    assert set(diff.unchanged) == set(CAUSES) - set(details)
    assert diff.moved.empty == (not change)


def test_code_and_versions_are_told_apart_in_a_suite(run_of):
    board, old = run_of()
    new = deepcopy(old)
    new["versions"]["numpy"] = "99"
    new["families"]["linear"]["code_hash"] = "other"
    diff = diff_runs(board, {"datasets": {"a": old, "b": old}}, board, {"datasets": {"a": new}})
    assert diff.changes.to_numpy().tolist() == [
        ["b", "data", "removed"],
        ["a", "code", "the source behind linear"],
        ["a", "versions", f"numpy: {np.__version__} -> 99"],
    ]
