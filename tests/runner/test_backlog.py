import pytest

from gbscratch.runner.backlog import Backlog, Stage
from gbscratch.runner.fit import Fit

START = {"learning_rate": 0.05, "max_depth": 4}


@pytest.fixture(scope="module")
def task(planned):
    plan = planned("histgb", "lightgbm")
    entrants = {entrant.name: entrant for entrant in plan.entrants}
    return lambda name, fold=0, **change: plan.request(
        entrants[name], START | change, plan.splits.folds[fold]
    )


@pytest.fixture
def backlog(task):
    """It knows that a fit of lightgbm takes twice as long as one of histgb."""
    backlog = Backlog()
    for name, seconds in (("histgb", 0.5), ("histgb", 1.5), ("lightgbm", 2.0)):
        backlog.observe(task(name), Fit("key", fit_seconds=seconds))
    return backlog


def test_starts_go_first_and_then_the_longest_fits(backlog, task):
    start, final = task("histgb", 1), task("histgb", 2)
    short, long, longest = task("histgb"), task("lightgbm"), task("lightgbm", max_depth=6)
    backlog.add([short, longest, long], Stage.SEARCH)
    backlog.add([final], Stage.FINISH)
    backlog.add([start], Stage.START)
    assert [backlog.take("slot") for _ in range(5)] == [start, final, longest, long, short]


def test_each_slot_stays_with_its_fold_until_it_can_only_help_another(backlog, task):
    cells = [(0, 2), (1, 2), (0, 3), (1, 3), (1, 4), (1, 5)]
    backlog.add([task("histgb", fold, max_depth=depth) for fold, depth in cells], Stage.SEARCH)
    folds = [backlog.take(slot).split.name[-1] for slot in "abbaab"]
    assert "".join(folds) == "122122"


def test_two_slots_do_not_wait_on_one_familys_warm_up(task):
    backlog = Backlog()
    backlog.add([task("histgb"), task("histgb", 1), task("lightgbm")], Stage.START)
    assert [backlog.take(slot).family.name for slot in "abc"] == ["histgb", "lightgbm", "histgb"]


def test_a_lost_slots_task_goes_to_another(backlog, task):
    backlog.add([only := task("histgb")], Stage.SEARCH)
    backlog.take("lost")
    backlog.give_back("lost")
    assert backlog.take("other") is only and backlog.running == [only]


def test_the_projection_follows_the_fits_so_far_and_allows_for_dearer_settings(backlog, task):
    assert backlog.seconds_for([task("histgb")] * 5 + [task("lightgbm")]) == pytest.approx(7)
    assert backlog.seconds_for([task("histgb", max_depth=6)]) > 1
    assert backlog.seconds_for([task("histgb", learning_rate=0.2)]) < 1
    assert backlog.seconds_for([task("histgb", learning_rate="nonsense")]) > 0
