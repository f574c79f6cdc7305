import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from gbscratch.families.encoder import Encoder
from gbscratch.families.encoding import fit_encoder
from gbscratch.families.forest import Forest
from gbscratch.families.histgb import HistGB
from gbscratch.families.svm import SVM
from gbscratch.families.target_encoding import EncodingTargets


def encode(family, values, y=None):
    X = pd.DataFrame({"x0": values})
    y = np.arange(len(X)) % 2 if y is None else y
    folds = KFold(3, shuffle=True, random_state=0)
    targets = EncodingTargets(y[:, None], np.ones(len(y)), lambda: list(folds.split(y)))
    return fit_encoder(family("binary", len(X)), X, targets)


def test_ordinary_numbers_reach_a_tree_untouched():
    values = np.r_[np.random.default_rng(0).normal(size=50_000), np.nan]
    np.testing.assert_array_equal(encode(HistGB, values)[1][:, 0], values)


@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + np.arange(100_000),
        np.r_[-np.inf, np.arange(100.0), 1e39, 1e299, np.inf],
        np.arange(100) * 1e-12,
        np.array([-np.inf, 5, np.inf]),
    ],
)
def test_distinct_values_stay_in_order_in_float32(values):
    encoded = encode(Forest, values)[1][:, 0].astype(np.float32)
    assert np.isfinite(encoded).all()
    assert (np.diff(encoded) > 1e-7).all()


def test_gaps_are_filled_flagged_and_standardised_by_the_training_rows():
    encoder, encoded = encode(SVM, [1.0, 2.0, 9.0, np.nan])
    columns = np.array([[1, 2, 9, 2], [0, 0, 0, 1]]).T
    np.testing.assert_allclose(encoded, (columns - columns.mean(0)) / columns.std(0))
    np.testing.assert_allclose(encoder.encode(pd.DataFrame({"x0": [np.nan]})), encoded[3:])


@pytest.mark.parametrize(("family", "levels"), [(HistGB, 3), (Forest, 3), (HistGB, 300), (SVM, 30)])
def test_levels_match_by_text_and_an_unseen_one_is_missing(family, levels):
    names = [f"level {number}" for number in range(levels)]
    # "unseen" is in the type, as a level of held-out rows is, and in no training row.
    encoder, _ = encode(family, pd.Categorical([*names, None] * 15, categories=[*names, "unseen"]))
    stored = Encoder.model_validate_json(encoder.model_dump_json())
    new = pd.DataFrame({"x0": pd.Categorical(["level 1", "unseen", None, "a", "level 2"])})
    first, unseen, missing, _, second = stored.encode(new)
    np.testing.assert_array_equal(unseen, missing)
    assert not np.array_equal(first, second)
    alone = encoder.encode(pd.DataFrame({"x0": pd.Categorical(["level 1"])}))
    np.testing.assert_array_equal(alone[0], first)


def test_a_training_rows_target_mean_does_not_hold_its_own_target():
    rng = np.random.default_rng(0)
    values, y = (
        pd.Categorical(rng.integers(1000, size=3000).astype(str)),
        rng.integers(2, size=3000),
    )
    encoder, encoded = encode(Forest, values, y)
    assert roc_auc_score(y, encoded) == pytest.approx(0.5, abs=0.04)
    assert roc_auc_score(y, encoder.encode(pd.DataFrame({"x0": values}))) > 0.75
