import os
import time
from dataclasses import asdict

import numpy as np
import pytest

from gbscratch.errors import InputError
from gbscratch.runner.fit import Fit, execute
from gbscratch.runner.store import Store
from gbscratch.runner.task import Record
from gbscratch.runner.upkeep import is_empty, prune, usage


@pytest.fixture(scope="module")
def fit(planned):
    plan = planned("lightgbm", protocol="reference")
    [entrant] = plan.entrants
    return execute(plan.dataset, plan.request(entrant, entrant.start, plan.splits.final, True))


def test_a_fit_comes_back_as_it_went_in(fit, tmp_path):
    Store(tmp_path).put(fit)
    assert fit.saved_estimator and fit.training_loss is not None
    np.testing.assert_equal(asdict(Store(tmp_path).get(fit.key)), asdict(fit))


def test_a_failure_is_not_stored(tmp_path):
    Store(tmp_path).put(Fit("abc", "failed", "no luck"))
    assert Store(tmp_path).get("abc") is None


def test_a_damaged_record_is_never_served(fit, tmp_path):
    store = Store(tmp_path)
    store.put(fit)
    [path] = tmp_path.glob("*/*")
    whole = path.read_bytes()
    for at in [*range(0, len(whole), len(whole) // 100), len(whole) - 1]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert store.get(fit.key) is None
    assert store.damaged == {fit.key}


def test_a_record_under_another_key_is_not_served(fit, tmp_path):
    Store(tmp_path).put(fit)
    [path] = tmp_path.glob("*/*")
    path.rename(path.with_stem("abc"))
    assert Store(tmp_path).get("abc") is None


def test_pruning_goes_by_last_use_and_spares_what_is_not_a_record(tmp_path):
    store = Store(tmp_path)
    assert is_empty(tmp_path) and usage(tmp_path / "absent") == (0, 0)
    for key in ("used", "unused"):
        store.put(Record(key, facts={"answer": "42"}))
    size = usage(tmp_path).bytes // 2
    for name in ("notes.txt", "abandoned.draft"):
        (store.folder / name).write_text("1234")
    for path in store.folder.iterdir():
        os.utime(path, (0, time.time() - 10 * 86_400))
    (store.folder / "being written.draft").touch()
    assert store.get("used").facts == {"answer": "42"}

    assert prune(tmp_path, unused_days=11) == (0, 4)
    assert prune(tmp_path, unused_days=9) == (1, size)
    assert usage(tmp_path) == (1, size) and store.get("used") and not is_empty(tmp_path)
    assert prune(tmp_path, unused_days=0) == (1, size)
    assert {path.stem for path in store.folder.iterdir()} == {"notes", "being written"}
    with pytest.raises(InputError, match="-1 days"):
        prune(tmp_path, unused_days=-1)


def test_a_store_that_cannot_be_written_is_an_input_error(fit, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Cannot write to the fit store"):
        Store(tmp_path / "file").put(fit)
