from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from gbscratch.boosting.categories import LevelStatistics
from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor
from gbscratch.boosting.losses import Sample


def test_a_rows_statistic_sees_neither_its_own_label_nor_any_held_out():
    """Swapping the labels of two rows of different levels leaves the overall mean alone."""
    random = np.random.default_rng(0)
    levels, y = random.integers(0, 10, (300, 1)).astype(float), random.random(300)
    trains = np.arange(300) < 200

    def means(y):
        statistics = LevelStatistics(Sample(levels, y), [y], SimpleNamespace(seed=0))
        return next(statistics.by_row(0, statistics.order(trains, 0), trains))

    pair = [0, int(np.flatnonzero(levels != levels[0])[0])]
    swapped = y.copy()
    swapped[pair] = y[pair[::-1]]
    np.testing.assert_allclose(means(swapped)[pair], means(y)[pair], atol=1e-9)
    assert not np.allclose(means(swapped), means(y))
    np.testing.assert_allclose(means(np.r_[y[:200], y[:199:-1]]), means(y), atol=1e-9)


@pytest.mark.parametrize("n_noise_columns", [0, 5])
def test_an_id_with_random_labels_teaches_nothing(n_noise_columns):
    random = np.random.default_rng(n_noise_columns)
    X = pd.DataFrame(random.normal(size=(30_000, n_noise_columns)))
    X["id"] = pd.Categorical(random.integers(0, 4000, len(X)))
    y = random.random(len(X)) < 0.4
    found = GBScratchClassifier().fit(X[:10_000], y[:10_000]).predict_proba(X[10_000:])
    constant = np.full(20_000, y[:10_000].mean())
    assert log_loss(y[10_000:], found) < log_loss(y[10_000:], constant) + 0.01


@pytest.mark.parametrize("n_levels", [2, 7, 100, 1000])
def test_the_effects_of_levels_are_learned(n_levels):
    random = np.random.default_rng(0)
    effects, levels = random.normal(size=n_levels), random.integers(0, n_levels, 30_000)
    y = effects[levels] + random.normal(0, 0.2, len(levels))
    model = GBScratchRegressor(categorical_features=[0]).fit(levels[:, None], y)
    assert model.score(np.arange(n_levels)[:, None], effects) > 0.97


def test_several_classes_learn_from_many_levels():
    levels = np.random.default_rng(0).integers(0, 500, 10_000)
    X = pd.DataFrame({"word": [f"w{level}" for level in levels]})
    model = GBScratchClassifier(n_estimators=20).fit(X[:8000], levels[:8000] % 4)
    assert model.score(X[8000:], levels[8000:] % 4) > 0.98


def test_the_way_that_levels_are_held_does_not_matter(mixed):
    X, y = mixed(0)
    model = GBScratchRegressor(n_estimators=20).fit(X, y)
    expected, backwards = model.predict(X), sorted(set(X["town"]), reverse=True)
    for dtype in (object, "string", pd.CategoricalDtype(backwards)):
        other = X.astype({"town": dtype, "colour": object})
        np.testing.assert_array_equal(model.predict(other), expected)
        np.testing.assert_array_equal(model.predict(other[:9]), expected[:9])
        refitted = GBScratchRegressor(n_estimators=20).fit(other, y)
        np.testing.assert_array_equal(refitted.predict(X), expected)


@pytest.mark.parametrize("n_rows", [1, 200])
def test_an_unseen_level_counts_as_missing(mixed, n_rows):
    X, y = mixed(0)
    model, X = GBScratchRegressor(n_estimators=20).fit(X, y), X[:n_rows]
    unseen = model.predict(X.assign(town="Atlantis", colour="green"))
    np.testing.assert_array_equal(unseen, model.predict(X.assign(town=None, colour=np.nan)))
    assert not np.array_equal(unseen, model.predict(X))


def test_rows_of_text_and_numbers_need_no_frame(mixed):
    X, y = mixed(0)
    model = GBScratchRegressor(n_estimators=5).fit(X, y)
    np.testing.assert_array_equal(model.predict(X.to_numpy().tolist()), model.predict(X))
    unnamed = GBScratchRegressor(n_estimators=5).fit(X.to_numpy(), y)
    np.testing.assert_array_equal(unnamed.predict(X.to_numpy()), model.predict(X))


@pytest.mark.parametrize("dtype", ["string", "category", object])
def test_one_row_equals_its_place_in_a_batch(mixed, dtype):
    X, y = mixed(0)
    X["town"] = X["town"].astype("string").mask(X.index % 3 == 0).astype(dtype)
    X.loc[1, "count"] = pd.NA
    model = GBScratchRegressor(n_estimators=5).fit(X, y)
    alone = [model.predict(X[i : i + 1])[0] for i in range(4)]
    np.testing.assert_array_equal(alone, model.predict(X)[:4])


def test_codes_where_text_was_fitted_are_refused(mixed):
    X, y = mixed(0)
    with pytest.raises(ValueError, match="'town' was fitted with levels such as 'town 0'"):
        GBScratchRegressor(n_estimators=2).fit(X, y).predict(X.assign(town=3))


@pytest.mark.parametrize("seed", range(3))
def test_a_split_finds_the_best_subset_of_levels(seed):
    random = np.random.default_rng(seed)
    levels = random.integers(0, 8, 8000)
    y = random.normal(size=8)[levels] + random.normal(size=len(levels))
    stump = GBScratchRegressor(
        n_estimators=1, max_depth=1, learning_rate=1, categorical_features=[0]
    )
    errors = []
    for subset in range(1, 2**7):
        inside = (subset >> levels) % 2 == 1
        errors.append(inside.sum() * y[inside].var() + (~inside).sum() * y[~inside].var())
    found = stump.fit(levels[:, None], y).predict(levels[:, None])
    assert np.sum((y - found) ** 2) == pytest.approx(min(errors))
