"""Targets, weights and query IDs in pandas, Polars and Arrow containers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRanker, GBScratchRegressor

X = np.arange(90.0)[:, None]
CLASS_INDICES = np.arange(90) // 30


def encode_dictionary(values):
    return pa.array(values).dictionary_encode()


CATEGORY_CONTAINERS = pytest.mark.parametrize(
    "convert",
    [
        pd.Categorical,
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.DataFrame({"y": values}, dtype="category"),
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(encode_dictionary(values))),
        lambda values: pa.chunked_array([encode_dictionary(values)]),
        encode_dictionary,
    ],
)


@CATEGORY_CONTAINERS
def test_the_regressor_rejects_a_categorical_target(convert):
    with pytest.raises(ValueError, match=r"y has a categorical dtype.*GBScratchClassifier"):
        GBScratchRegressor().fit(X, convert(CLASS_INDICES))
    with pytest.raises(ValueError, match="y_val has a categorical dtype"):
        GBScratchRegressor().fit(X, CLASS_INDICES, X_val=X, y_val=convert(CLASS_INDICES))


@CATEGORY_CONTAINERS
@pytest.mark.parametrize("classes", [[0.5, 1.5, 2.25], [2**60, 2**60 + 1, 2**60 + 2]])
def test_the_classifier_accepts_any_numbers_as_declared_categories(convert, classes):
    labels = np.array(classes)[CLASS_INDICES]
    y = convert(labels)
    model = GBScratchClassifier(n_estimators=3).fit(X, y, X_val=X, y_val=y)
    assert model.predict(X).tolist() == labels.tolist()
    assert model.score(X[::-1], y) == pytest.approx(1 / 3)


def test_the_classifier_rejects_undeclared_fractions():
    with pytest.raises(ValueError, match="continuous"):
        GBScratchClassifier().fit(X, pd.Series(CLASS_INDICES + 0.5))


def test_interval_categories_are_predicted_as_strings():
    y = pd.cut(X[:, 0], [-1, 29, 59, 89])
    model = GBScratchClassifier(n_estimators=3).fit(X, y)
    assert model.predict(X).tolist() == [str(interval) for interval in y]
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "convert", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array]
)
def test_bytes_labels_are_decoded(convert, tmp_path):
    labels = np.array(["a", "b", "é"])[CLASS_INDICES].tolist()
    y = convert([label.encode() for label in labels])
    model = GBScratchClassifier(n_estimators=3, class_weight={b"a": 2})
    model.fit(X, y, X_val=X, y_val=y).save(tmp_path / "model")
    assert model.score(X, y) == model.score(X, labels) == 1
    loaded = GBScratchClassifier.load(tmp_path / "model")
    assert loaded.predict(X).tolist() == labels
    expected = GBScratchClassifier(n_estimators=3, class_weight={"a": 2}).fit(X, labels)
    np.testing.assert_array_equal(loaded.fit(X, y).predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda values: pd.Series(values, dtype="UInt64"),
        lambda values: pd.array(values, "UInt64"),
        lambda values: pd.Index(values, dtype="UInt64"),
        lambda values: pd.DataFrame({"qid": pd.array(values, "UInt64")}),
        lambda values: pd.Series(values, dtype="uint64[pyarrow]"),
        lambda values: pl.Series(values, dtype=pl.UInt64),
        lambda values: pa.array(values, pa.uint64()),
    ],
)
def test_large_query_ids_stay_distinct(coarse, convert):
    X, y = coarse(0, 300)
    query_ids = [2**63 - 15 + row // 10 for row in range(300)]
    actual = GBScratchRanker(n_estimators=3).fit(X, y > 0, qid=convert(query_ids))
    expected = GBScratchRanker(n_estimators=3).fit(X, y > 0, group=[10] * 30)
    np.testing.assert_array_equal(actual.predict(X), expected.predict(X))
    with pytest.raises(ValueError, match="qid has missing values"):
        actual.fit(X, y > 0, qid=convert([None, *query_ids[1:]]))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pa.RecordBatch.from_pandas])
@pytest.mark.parametrize(
    ("estimator_type", "target"),
    [(GBScratchRegressor, "amount"), (GBScratchClassifier, "label"), (GBScratchRanker, "grade")],
)
def test_polars_and_arrow_inputs_equal_pandas_inputs(mixed, convert, estimator_type, target):
    X, y = mixed(0, 300)
    X.loc[::9, "count"] = pd.NA
    vectors = pd.DataFrame({"amount": y, "grade": y > 0, "weight": np.linspace(1, 2, 300)})
    vectors["label"] = pd.Categorical(np.where(y > 0, "high", "low"))
    vectors["query"] = [f"q{row % 30}" for row in range(300)]

    def compute_outputs(X, vectors):
        y, weights = vectors[target], vectors["weight"]
        queries = {"qid": vectors["query"]} if estimator_type is GBScratchRanker else {}
        validation = {"X": X, "y": y, "sample_weight": weights} | queries
        validation = {f"{name}_val": value for name, value in validation.items()}
        model = estimator_type(n_estimators=3).fit(X, y, weights, **queries, **validation)
        score = model.score(X, y, **queries)
        return model.shap_values(X), model.predict(X[:1]), model.validation_loss_, score

    np.testing.assert_equal(
        compute_outputs(convert(X), convert(vectors)), compute_outputs(X, vectors)
    )
