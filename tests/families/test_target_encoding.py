"""Target means follow the protocol's groups, times and weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec
from gbscratch.families.folds import prepare
from gbscratch.families.forest import Forest
from gbscratch.families.lightgbm import LightGBM
from gbscratch.protocol.protocol import load_protocol
from gbscratch.protocol.splits import make_splits

SEEDS = [0, 1]


def encode_shops(table, **options):
    """The training rows of the final split, and the encoded values of their "shop"."""
    table = table.assign(shop=[f"s{code:03}" for code in table["shop"]])
    spec = DataSpec(target="y", categorical=("shop",), keep_duplicates=True, **options)
    dataset = load_dataset(spec, table)
    split = make_splits(dataset, load_protocol("standard")).final
    fold = prepare(Forest(dataset.task, len(table)), dataset, split, 42)
    return table.iloc[split.train], fold


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("target_type", ["continuous", "binary", "multiclass"])
def test_independent_rows_are_encoded_as_by_scikit_learn(seed, target_type):
    rng = np.random.default_rng(seed)
    shop = rng.integers(150, size=600)
    y = shop % 3 + rng.normal(size=600)
    bins = {"binary": [1], "multiclass": [0.5, 1.5]}.get(target_type)
    train, fold = encode_shops(
        pd.DataFrame({"shop": shop, "y": np.digitize(y, bins) if bins else y})
    )
    oracle = TargetEncoder(target_type=target_type, cv=KFold(5, shuffle=True, random_state=42))
    np.testing.assert_allclose(
        fold.train.X, oracle.fit_transform(train[["shop"]], train["y"]), atol=1e-12
    )
    np.testing.assert_allclose(
        np.array(fold.adapter.encoder.columns[0].means)[:-1].T, oracle.encodings_, atol=1e-12
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rows_mean_excludes_its_whole_group(seed):
    patient = np.repeat(np.arange(400), 5)
    y = np.random.default_rng(seed).integers(2, size=400)[patient]
    table = pd.DataFrame({"shop": patient // 2, "patient": patient, "y": y})
    train, fold = encode_shops(table, group="patient")
    assert roc_auc_score(train["y"], fold.train.X[:, 0]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rows_mean_does_not_depend_on_later_rows(seed):
    rng = np.random.default_rng(seed)
    shop, day = rng.integers(40, size=1000), rng.integers(100, size=1000)
    table = pd.DataFrame({"shop": shop, "day": day, "y": shop + rng.normal(size=1000)})
    train, fold = encode_shops(table, time="day")
    _, changed = encode_shops(table.assign(y=table["y"] + 100 * (day >= 40) * shop), time="day")
    is_earlier = (train["day"] < 40).to_numpy()
    np.testing.assert_array_equal(fold.train.X[is_earlier], changed.train.X[is_earlier])
    assert r2_score(train["y"][~is_earlier], fold.train.X[~is_earlier, 0]) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
def test_means_are_weighted(seed):
    rng = np.random.default_rng(seed)
    shop, is_heavy = rng.integers(30, size=3000), rng.random(3000) < 0.5
    y = np.where(is_heavy, shop, -shop) + rng.normal(size=3000)
    table = pd.DataFrame({"shop": shop, "w": np.where(is_heavy, 1000, 1), "y": y})
    _, fold = encode_shops(table, weight="w")
    means = np.ravel(fold.adapter.encoder.columns[0].means)[:-1]
    np.testing.assert_allclose(means, np.arange(30), atol=0.8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("category_count", "size"), [(60, 10), (12, 20)])
@pytest.mark.parametrize("family", ["lightgbm", "histgb"])
def test_a_booster_learns_from_categories_of_few_rows(
    final_fit, score_test_rows, family, category_count, size, seed
):
    rng = np.random.default_rng(seed)
    shop = np.repeat(np.arange(category_count), size)
    y = rng.normal(0, 10, category_count)[shop] + rng.normal(size=len(shop))
    table = pd.DataFrame({"shop": shop, "x": rng.normal(size=len(shop)), "y": y})
    fitted = final_fit(family, table, {"learning_rate": 0.3}, categorical=["shop"], metric="r2")
    assert score_test_rows(*fitted) > 0.8


def test_a_subclass_with_its_own_fit_still_receives_category_codes(final_fit):
    class RecordsCategories(LightGBM):
        name = "records_categories"

        def fit(self, training):
            return replace(super().fit(training), facts={"categorical": training.categorical})

    table = pd.DataFrame({"shop": np.arange(300) % 60, "y": np.linspace(0, 1, 300)})
    _, fit = final_fit(RecordsCategories, table, categorical=["shop"])
    assert fit.facts["categorical"] == [0]
