from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from gbscratch.data.dataset import Dataset
from gbscratch.errors import InputError
from gbscratch.protocol.protocol import load_protocol
from gbscratch.protocol.splits import make_splits

STANDARD = load_protocol("standard")


def dataset(y, **roles):
    y = np.asarray(y)
    classes = () if y.dtype.kind == "f" else tuple("abcdef"[: y.max() + 1])
    task = {0: "regression", 2: "binary"}.get(len(classes), "multiclass")
    return Dataset("t", pd.DataFrame(), y, task, "y", classes, None, np.arange(len(y)), **roles)


def boundaries(splits):
    for split in (*splits.folds, splits.final):
        yield split.train, split.held_out
        yield split.inner, split.validation
    yield splits.everything.inner, splits.everything.validation


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_rows_and_their_order_are_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=300) if classes else rng.normal(size=300)

    def divide(rows, share, seed):
        strata = y[rows] if classes else None
        return train_test_split(rows, test_size=share, stratify=strata, random_state=seed)

    splits = make_splits(dataset(y), STANDARD)
    train, test = divide(np.arange(300), 0.2, 42)
    np.testing.assert_equal((splits.final.train, splits.final.held_out), (train, test))
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=42)
    seed = np.random.RandomState(42).randint(2**32 - 1, dtype="u8")
    for fold, (kept, held) in zip(splits.folds, folds.split(train, y[train]), strict=True):
        np.testing.assert_equal((fold.train, fold.held_out), (train[kept], train[held]))
        np.testing.assert_equal([fold.inner, fold.validation], divide(train[kept], 0.1, seed))


@pytest.mark.parametrize("count", [1, 2, 6])
def test_a_class_too_rare_to_stratify_is_in_every_training_set(count):
    y = np.repeat([0, 1, 2], [50, count, 50])
    splits = make_splits(dataset(y), STANDARD)
    for train, _ in boundaries(splits):
        assert np.count_nonzero(y[train] == 1) == count
    assert '"b"' in splits.notices[0]


def test_the_rarest_class_that_is_scored_reaches_every_fold_and_the_test():
    y = np.repeat([0, 1], [200, 7])
    splits = make_splits(dataset(y), STANDARD)
    assert all(y[split.held_out].any() for split in (*splits.folds, splits.final))
    assert not splits.notices


def test_one_scoreable_class_is_refused():
    with pytest.raises(InputError, match=r"at least 7 rows in each of two classes.*100, 3"):
        make_splits(dataset(np.repeat([0, 1], [100, 3])), STANDARD)


@pytest.mark.parametrize("seed", range(4))
def test_no_group_is_divided_and_every_training_row_is_scored_once(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(60, size=500)
    y = (rng.random(500) < 0.1).astype(int) if seed % 2 else rng.normal(size=500)
    splits = make_splits(dataset(y, groups=groups), STANDARD)
    for train, held_out in boundaries(splits):
        assert len(held_out) and not set(groups[train]) & set(groups[held_out])
    scored = np.concatenate([split.held_out for split in (*splits.folds, splits.final)])
    assert sorted(scored) == list(range(500))


@pytest.mark.parametrize("moments", [12, 40, 10**6])
def test_time_trains_strictly_on_the_past(moments):
    rng = np.random.default_rng(0)
    times = rng.integers(moments, size=600).astype(float)
    splits = make_splits(dataset(rng.integers(2, size=600), times=times), STANDARD)
    for train, held_out in boundaries(splits):
        assert times[train].max() < times[held_out].min()
    assert len(splits.final.held_out) == pytest.approx(120, abs=25)
    assert (np.diff([len(fold.train) for fold in splits.folds]) > 0).all()


def test_time_leaves_out_past_rows_of_a_held_out_group():
    groups = np.arange(300)
    groups[[3, 4]] = 299
    table = dataset(np.arange(300) % 2, times=np.arange(300.0), groups=groups)
    splits = make_splits(table, STANDARD)
    assert set(range(240)) - set(splits.final.train) == {3, 4}
    assert "2 rows are left out" in splits.notices[0]
    with pytest.raises(InputError, match="share a group"):
        make_splits(replace(table, groups=np.arange(300) % 10), STANDARD)


def test_too_few_times_are_refused():
    with pytest.raises(InputError, match="distinct times"):
        make_splits(dataset(np.arange(300) % 2, times=np.arange(300.0) // 100), STANDARD)


def test_a_test_file_is_the_test_set():
    in_file = np.arange(130) >= 100
    splits = make_splits(dataset(np.arange(130) % 2, in_test_file=in_file), STANDARD)
    assert list(splits.final.held_out) == list(range(100, 130))
    assert sorted(np.concatenate([fold.held_out for fold in splits.folds])) == list(range(100))


def test_any_small_table_is_split_soundly_or_refused():
    rng, split = np.random.default_rng(0), 0
    for _ in range(150):
        rows = rng.integers(2, 60)
        y = rng.normal(size=rows) if rng.random() < 0.3 else rng.integers(3, size=rows)
        roles = {
            role: rng.integers(rng.integers(1, 2 * rows), size=rows)
            for role in ("groups", "times")
            if rng.random() < 0.4
        }
        try:
            splits = make_splits(dataset(y, **roles), STANDARD)
        except InputError:
            continue
        split += 1
        for train, held_out in boundaries(splits):
            assert len(train) and len(held_out) and not set(train) & set(held_out)
    assert split > 40


def test_repeats_begin_with_the_standard_folds_and_time_has_none():
    thorough, table = load_protocol("thorough"), dataset(np.arange(100) % 2)
    splits = make_splits(table, thorough)
    held_out = [tuple(fold.held_out) for fold in splits.folds]
    assert held_out[:5] == [tuple(fold.held_out) for fold in make_splits(table, STANDARD).folds]
    assert (splits.repeats, len(set(held_out))) == (3, 15)
    assert sorted(np.concatenate(held_out[10:])) == sorted(splits.final.train)
    in_time = make_splits(replace(table, times=np.arange(100.0)), thorough)
    assert (in_time.repeats, len(in_time.folds)) == (1, 5) and "not repeated" in in_time.notices[0]
