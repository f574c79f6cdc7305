"""Work that is shared or skipped changes no prediction."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec
from gbscratch.families import folds, forest_trees
from gbscratch.families.folds import prepare
from gbscratch.families.forest import Forest
from gbscratch.families.histgb import HistGB
from gbscratch.families.registry import BUILT_IN
from gbscratch.families.svm import SVM
from gbscratch.protocol.protocol import load_protocol
from gbscratch.protocol.splits import make_splits

PROTOCOL = load_protocol("standard")
STOPPING = PROTOCOL.early_stopping.model_copy(update={"max_rounds": 6})


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def arguments(mixed_table):
    """Makes what `prepare` takes for a table's first fold."""

    def make(kind, task="binary", weighted=False, rows=300):
        frame = mixed_table(task, rows)
        if weighted:
            frame["w"] = np.random.default_rng(1).integers(0, 9, len(frame))
        dataset = load_dataset(DataSpec(target="y", weight="w" if weighted else None), frame)
        return kind(task, rows), dataset, make_splits(dataset, PROTOCOL).folds[0], 42

    return make


def outcome(family, fold, setting, is_final=False):
    trained = family.fit(fold.training(setting, STOPPING, is_final))
    made = fold.predict(family, trained.model)
    return trained, (made.labels, made.probabilities, trained.rounds, trained.validation_loss)


def test_a_fold_is_shared_only_by_fits_that_would_encode_it_alike(arguments):
    family, dataset, split, seed = arguments(HistGB)
    fold = prepare(family, dataset, split, seed)
    assert prepare(HistGB("binary", 300), dataset, replace(split), seed) is fold
    for other in [
        (SVM("binary", 300), dataset, split, seed),
        (family, replace(dataset, y=1 - dataset.y), split, seed),
        (family, dataset, replace(split, inner=split.inner[::-1]), seed),
        (family, dataset, replace(split, held_out=split.held_out[1:]), seed),
        (family, dataset, split, 1),
    ]:
        assert prepare(*other) is not fold


def test_a_family_that_writes_to_its_rows_spoils_no_later_fit(arguments):
    fold = prepare(*arguments(HistGB, weighted=True))
    first = fold.training({}, STOPPING, False)
    arrays = (first.X, first.y, first.weights, first.validation.X)
    before = [array.copy() for array in arrays]
    for array in arrays:
        array[:] = 0
    second = fold.training({}, STOPPING, False)
    np.testing.assert_equal([second.X, second.y, second.weights, second.validation.X], before)


def test_the_folds_kept_stay_within_their_bound(arguments, monkeypatch):
    given = arguments(HistGB)
    monkeypatch.setattr(folds.Fold, "footprint", folds.MOST_KEPT_BYTES // 2)
    kept = [prepare(*given[:3], seed) for seed in range(3)]
    assert prepare(*given[:3], 2) is kept[2]
    assert prepare(*given[:3], 0) is not kept[0]
    monkeypatch.setattr(folds.Fold, "footprint", folds.MOST_KEPT_BYTES + 1)
    assert prepare(*given[:3], 3) is not prepare(*given[:3], 3)


def test_rows_are_converted_again_for_other_parameters_or_other_rows(arguments):
    family, *_ = given = arguments(HistGB)
    first, second = (prepare(*given).training({}, STOPPING, False) for _ in range(2))
    converted = first.once(family, object, depending_on=255)
    assert second.once(family, object, depending_on=255) is converted
    assert replace(second, X=-second.X).once(family, object, depending_on=255) is not converted
    assert second.once(family, object, depending_on=16) is not converted


@pytest.mark.parametrize(
    ("name", "rebinning"),
    [
        ("histgb", [{"max_bins": 4}, {"max_bins": 4, "class_weight": "balanced"}]),
        ("xgboost", [{"max_bin": 4}, {"tree_method": "approx"}]),
        ("lightgbm", [{"min_data_in_leaf": 100}, {"max_bin": 4}, {"class_weight": "balanced"}]),
        ("catboost", [{"border_count": 4}, {"subsample": 0.5}]),
    ],
)
def test_a_fit_on_a_used_fold_equals_one_on_a_fresh_fold(arguments, name, rebinning):
    family, *_ = given = arguments(BUILT_IN[name], "multiclass", weighted=True)
    for setting in [*rebinning, {"max_depth": 2}, {"max_depth": 3, "learning_rate": 0.5}]:
        used, fresh = prepare(*given), prepare.__wrapped__(*given)
        np.testing.assert_equal(*(outcome(family, fold, setting)[1] for fold in (used, fresh)))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_folds_forest_is_scikit_learns_to_the_last_bit(arguments, monkeypatch, task, weighted):
    monkeypatch.setattr(forest_trees, "MOST_UNPACKED_NODES", 40)
    family, *_ = given = arguments(Forest, task, weighted)
    for setting, is_lean in [
        ({"max_features": "sqrt"}, True),
        ({"max_features": 0.7, "min_samples_leaf": 5, "max_depth": 4, "max_samples": 90}, True),
        ({"min_samples_leaf": 0.1}, False),
        ({"bootstrap": False}, False),
    ]:
        (lean, made), (plain, expected) = (
            outcome(family, prepare(*given), setting | {"n_estimators": 4}, is_final)
            for is_final in (False, True)
        )
        assert isinstance(lean.model, forest_trees.Grove) == is_lean
        assert lean.facts == plain.facts
        np.testing.assert_equal(made, expected)


@pytest.mark.parametrize(
    ("kind", "common", "name", "values"),
    [
        (Forest, {"n_estimators": 3}, "max_features", ["sqrt", "log2", 2, 0.4, 0.5, 1, 1.0, None]),
        (Forest, {"n_estimators": 3, "min_samples_leaf": 15}, "max_depth", [*range(1, 8), None]),
        (HistGB, {"min_samples_leaf": 30, "max_features": 0.5}, "max_depth", [*range(1, 7), None]),
    ],
)
def test_fits_that_are_said_to_be_the_same_are(arguments, kind, common, name, values):
    family, *_ = given = arguments(kind)
    settings = [common | {name: value} for value in values]
    fits = [(setting, *outcome(family, prepare(*given), setting)) for setting in settings]
    claims = 0
    for setting, trained, made in fits:
        assert not family.same_fit(setting, trained.facts, setting | {"min_samples_leaf": 2})
        assert not family.same_fit(setting, trained.facts, setting | {name: "nonsense"})
        for other, _, expected in fits:
            if other is not setting and family.same_fit(setting, trained.facts, other):
                claims += 1
                np.testing.assert_equal(made, expected)
    assert claims >= 6


def test_a_subclass_with_its_own_fit_inherits_no_claim_of_sameness():
    class Deeper(HistGB):
        def fit(self, training):
            return super().fit(
                replace(training, setting={"max_iter": training.setting["max_depth"]})
            )

    claim = ({"max_depth": 4}, {"deepest": 1}, {"max_depth": 6})
    assert HistGB("binary", 9).same_fit(*claim)
    assert not Deeper("binary", 9).same_fit(*claim)
