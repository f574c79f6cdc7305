import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gbscratch.errors import InputError
from gbscratch.runner.ledger import Ledger


@pytest.fixture(scope="module")
def candidates(planned, searched, cancer):
    """Three different models, on the same test rows."""
    changes = [{}, {"family": {"svm": {"start": {"C": 3}}}}, {"frame": cancer.iloc[:, 1:]}]
    return [searched(planned("svm", protocol="quick", **change)) for change in changes]


def test_runs_at_once_count_each_candidate_once_and_the_count_outlives_the_store(
    candidates, tmp_path
):
    store = tmp_path / "store"
    store.mkdir()
    with ThreadPoolExecutor(6) as runs:
        list(runs.map(lambda search: Ledger(store, search.plan).enter(search), candidates * 4))
    shutil.rmtree(store)
    assert [Ledger(store, search.plan).count() for search in candidates] == [3, 3, 3]


def test_only_other_test_rows_start_a_new_count(planned, candidates, tmp_path):
    Ledger(tmp_path / "store", candidates[0].plan).enter(candidates[0])
    same = planned("forest", metric="roc_auc", protocol="thorough")
    assert Ledger(tmp_path / "store", same).count() == 1
    assert Ledger(tmp_path / "store", planned("svm", seed=1)).count() == 0


def test_a_ledger_that_cannot_be_written_is_an_input_error(candidates, tmp_path):
    (tmp_path / "store.tested").write_text("mine")
    with pytest.raises(InputError, match="counts the uses of the test rows"):
        Ledger(tmp_path / "store", candidates[0].plan).enter(candidates[0])


def test_a_model_is_counted_once_across_edits_and_upgrades(planned, searched, tmp_path):
    for version in ("1.0", "1.1"):
        plan = planned("svm", protocol="quick")
        plan.entrants[0].code.update({"scikit-learn": version, "gbscratch.errors": version})
        ledger = Ledger(tmp_path / "store", plan)
        ledger.enter(searched(plan))
    assert ledger.count() == 1
