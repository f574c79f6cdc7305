"""A column gives the same model in every container and dtype that can hold its values."""

import datetime
import itertools
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gbscratch.boosting.estimators import GBScratchRegressor

ROW_COUNT = 400


@pytest.fixture(params=range(2))
def codes(request):
    """Integers from 0 to 39. The target is a non-monotonic function of them."""
    return np.random.default_rng(request.param).permutation(ROW_COUNT) % 40


def make_frame(values):
    return pd.DataFrame({"value": values})


def make_objects(values):
    return pd.Series(list(values), dtype=object)


def fit_model(X, codes, **params):
    return GBScratchRegressor(n_estimators=5, min_samples_leaf=5, **params).fit(X, np.sin(codes))


def assert_equivalent(X, reference, codes, **params):
    """Assert equal predictions on the training rows, in a batch and one row at a time."""
    expected = fit_model(reference, codes, **params).predict(reference)
    assert len(set(expected)) > 3
    model = fit_model(X, codes, **params)
    np.testing.assert_array_equal(model.predict(X), expected)
    np.testing.assert_array_equal([model.predict(X[i : i + 1])[0] for i in range(8)], expected[:8])


def add_missing(values):
    return [None if index % 7 == 0 else value for index, value in enumerate(values)]


@pytest.mark.parametrize(
    "convert",
    [
        lambda index, value: Decimal(str(value)) if value else 0,
        lambda index, value: Fraction(value),
        lambda index, value: int(value) if value.is_integer() else value,
        lambda index, value: np.float32(value) if index % 2 else Decimal(value),
        lambda index, value: str(value) if index == 3 else value,
    ],
    ids=["decimal_after_fillna", "fraction", "int_and_float", "numpy_scalars", "numeric_string"],
)
def test_an_object_column_of_numbers_is_numeric(codes, convert):
    objects = make_objects(add_missing(convert(*item) for item in enumerate((codes / 4).tolist())))
    reference = make_frame(np.array(add_missing(codes / 4), float))
    assert_equivalent(make_frame(objects), reference, codes)
    assert_equivalent(make_frame(objects).to_numpy(), reference, codes)


@pytest.mark.parametrize(("marker", "count"), [("?", 1), ("n/a", 100), (b"-", 3)])
@pytest.mark.parametrize("convert", [int, float, Decimal])
def test_a_marker_among_numbers_is_reported_with_its_column(codes, convert, marker, count):
    X = make_frame(make_objects(map(convert, codes.tolist())))
    model = fit_model(X, codes)
    X.iloc[:count, 0] = marker
    for call in (lambda: fit_model(X, codes), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="Column 'value' must hold numbers") as error:
            call()
        assert repr(marker) in str(error.value)
    assert fit_model(X, codes, categorical_features=["value"]).feature_importances_ == [1]


@pytest.mark.parametrize(
    "convert",
    [
        lambda index, code: f"shop {code}" if code else 0,
        lambda index, code: f"{code:03}",
        lambda index, code: code if code < 20 else f"A{code}",
        lambda index, code: f"shöp {code}".encode(),
    ],
    ids=["text_after_fillna", "digit_strings", "mixed_codes", "bytes"],
)
def test_an_object_column_of_codes_is_categorical(codes, convert):
    objects = make_objects(convert(*item) for item in enumerate(codes.tolist()))
    assert_equivalent(make_frame(objects), make_frame(objects.astype("category")), codes)


def test_rare_strings_among_one_fill_value_are_categories():
    X = make_frame(make_objects(["a", "b"] * 5 + [0] * 390))
    y = np.array([1, 2] * 5 + [0] * 390)
    model = GBScratchRegressor(n_estimators=1, learning_rate=1, min_samples_leaf=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)


def test_a_number_and_its_string_are_one_category(codes):
    strings = make_frame(codes.astype(str))
    mixed = make_frame(make_objects([*codes[:200].tolist(), *codes[200:].astype(str).tolist()]))
    assert_equivalent(mixed, strings, codes)
    spellings = [strings, mixed, make_frame(codes), make_frame(codes.astype(float))]
    spellings += [make_frame([Decimal(f"{code}.00") for code in codes])]
    for training in spellings:
        model = fit_model(training, codes, categorical_features=[0])
        for X in spellings:
            np.testing.assert_array_equal(model.predict(X), model.predict(training))
        missing = model.predict(make_frame([None]))
        assert model.predict(make_frame([99])) == model.predict(make_frame(["99"])) == missing


def test_different_strings_of_one_number_stay_distinct():
    X = make_frame(["10", "010", "10.0", "1.1", "1.10"] * 20)
    y = np.arange(100) % 5
    model = GBScratchRegressor(n_estimators=1, learning_rate=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)


def test_bytes_match_their_decoded_strings(codes):
    strings = [f"é{code}" for code in codes]
    model = fit_model(make_frame([string.encode() for string in strings]), codes)
    expected = fit_model(make_frame(strings), codes).predict(make_frame(strings))
    np.testing.assert_array_equal(model.predict(make_frame(strings)), expected)


INTEGER_CONTAINERS = {
    "nullable": lambda values: make_frame(pd.array(values, "Int64")),
    "arrow_dtype": lambda values: make_frame(pd.array(values, "int64[pyarrow]")),
    "object": lambda values: make_frame(make_objects(values)),
    "decimal": lambda values: make_frame([value and Decimal(value) for value in values]),
    "rows": lambda values: [[value] for value in values],
    "polars": lambda values: pl.DataFrame({"value": values}),
    "arrow": lambda values: pa.table({"value": values}),
}


@pytest.mark.parametrize("params", [{}, {"categorical_features": [0]}])
@pytest.mark.parametrize("container", INTEGER_CONTAINERS)
def test_large_integers_with_missing_values_stay_distinct(codes, container, params):
    """Two clusters, so that no common offset makes them small."""
    values = add_missing((np.where(codes < 20, -(2**62), 2**62) + codes).tolist())
    reference = make_frame(np.array(add_missing(codes), float))
    assert_equivalent(INTEGER_CONTAINERS[container](values), reference, codes, **params)


@pytest.mark.parametrize("offset", [np.int64(2**53), np.int64(-(2**63)), np.uint64(2**64 - 50)])
def test_large_integers_in_numpy_dtypes_stay_distinct(codes, offset):
    values = offset + codes.astype(offset.dtype)
    assert_equivalent(values[:, None], codes[:, None], codes)
    assert_equivalent(make_frame(values).assign(x=0.5), make_frame(codes).assign(x=0.5), codes)


def test_large_integer_categories_stay_distinct_in_a_small_batch(codes):
    dtype = pd.CategoricalDtype(2**60 + np.arange(1000))
    X = make_frame(pd.Categorical.from_codes(np.r_[-1, codes[1:]], dtype=dtype))
    model = fit_model(X, codes)
    np.testing.assert_array_equal(model.predict(X[:9]), model.predict(X)[:9])


def test_many_large_integers_are_split_as_accurately_as_small_ones():
    offsets = np.random.default_rng(0).permutation(6000)[:, None]
    y = (offsets[:, 0] // 700) % 2
    actual, expected = (
        GBScratchRegressor(n_estimators=50).fit(X[:5000], y[:5000]).score(X[5000:], y[5000:])
        for X in (2**62 + offsets, offsets)
    )
    assert actual == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("prefix", [None, "shop "])
def test_dictionary_and_category_columns_are_categorical(codes, prefix):
    values = add_missing([f"{prefix}{code}" if prefix else code for code in codes.tolist()])
    dictionary = pa.array(values).dictionary_encode()
    chunks = [pa.array(chunk).dictionary_encode() for chunk in (values[:50], values[50:])]
    reference = make_frame(make_objects(values))
    expected = fit_model(reference, codes, categorical_features=[0]).predict(reference)
    for X in (
        make_frame(pd.Categorical(values)),
        make_frame(pd.arrays.ArrowExtensionArray(dictionary)),
        pa.table({"value": pa.chunked_array(chunks)}),
    ):
        model = fit_model(X, codes)
        np.testing.assert_array_equal(model.predict(X), expected)
        np.testing.assert_array_equal(model.predict(X[1:2]), expected[1:2])


def make_dates(codes):
    return pd.Series(
        pd.to_datetime(np.array(add_missing(codes), float), unit="D", origin="1969-12-20")
    )


NAIVE_CONVERSIONS = [
    *(lambda dates, unit=unit: make_frame(dates.dt.as_unit(unit)) for unit in ("s", "ms", "ns")),
    *(lambda dates, unit=unit: make_frame(dates.dt.to_period(unit)) for unit in ("D", "h", "ns")),
    lambda dates: make_frame(dates.dt.date),
    lambda dates: make_frame(dates.astype(object)),
    lambda dates: make_frame(dates.dt.to_period("D").astype(object)),
    lambda dates: make_frame(dates.astype("timestamp[us][pyarrow]")),
    lambda dates: make_frame(dates.astype("date32[pyarrow]")),
    lambda dates: dates.to_numpy("datetime64[D]")[:, None],
    lambda dates: pl.from_pandas(make_frame(dates.dt.as_unit("us"))).cast(pl.Date),
]
ZONED_CONVERSIONS = [
    lambda dates: make_frame(dates.dt.tz_localize("UTC")),
    lambda dates: make_frame(
        dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").astype(object)
    ),
    lambda dates: pa.table({"value": pa.array(dates).cast(pa.timestamp("ns", "America/Lima"))}),
]
DURATION_CONVERSIONS = [
    lambda dates: make_frame((dates - pd.Timestamp(0)).dt.as_unit("s")),
    lambda dates: make_frame((dates - pd.Timestamp(0)).astype(object)),
    lambda dates: pl.from_pandas(make_frame((dates - pd.Timestamp(0)).dt.as_unit("ms"))),
]


@pytest.mark.parametrize(
    "conversions", [NAIVE_CONVERSIONS, ZONED_CONVERSIONS, DURATION_CONVERSIONS]
)
def test_temporal_columns_do_not_depend_on_unit_or_time_zone(codes, conversions):
    tables = [convert(make_dates(codes)) for convert in conversions]
    reference = make_frame(np.array(add_missing(codes), float))
    model = fit_model(tables[0], codes)
    for X in tables:
        assert_equivalent(X, reference, codes)
        np.testing.assert_array_equal(model.predict(X), model.predict(tables[0]))


@pytest.mark.parametrize("frequency", ["Y", "Q-MAR", "M", "W", "2D", "min", "us", "ns"])
def test_periods_of_any_frequency_are_ordered(codes, frequency):
    periods = pd.period_range("2024-01-01", periods=40, freq=frequency)[codes]
    assert_equivalent(make_frame(periods), make_frame(codes), codes)


def test_nanoseconds_stay_distinct_next_to_the_extreme_timestamps(codes):
    times = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(codes, unit="ns"))
    times = times.mask(codes == 0, pd.Timestamp.min).mask(codes == 39, pd.Timestamp.max)
    assert_equivalent(make_frame(times), make_frame(codes), codes)


def test_a_column_of_lists_is_reported(codes):
    with pytest.raises(ValueError, match="Column 'value' must hold scalar values"):
        fit_model(pl.DataFrame({"value": codes[:, None].tolist()}), codes)


def test_times_of_day_are_ordered(codes):
    times = [datetime.time(code // 2, 30 * (code % 2)) for code in codes]
    assert_equivalent(pl.DataFrame({"value": times}), make_frame(codes), codes)


@pytest.mark.parametrize(
    "conversions", [NAIVE_CONVERSIONS[:3], ZONED_CONVERSIONS, DURATION_CONVERSIONS]
)
def test_temporal_categories_do_not_depend_on_unit_or_time_zone(codes, conversions):
    first, *others = (convert(make_dates(codes)) for convert in conversions)
    model = fit_model(first.astype("category"), codes)
    expected = model.predict(first)
    assert len(set(expected)) > 3
    for X in others:
        np.testing.assert_array_equal(model.predict(X), expected)
        np.testing.assert_array_equal(model.predict(X[1:2]), expected[1:2])


def test_an_incompatible_temporal_column_is_reported(codes):
    dates = make_dates(codes)
    model = fit_model(make_frame(dates), codes)
    for values in (dates.dt.tz_localize("UTC"), dates - dates[1], codes, dates.astype(str)):
        with pytest.raises(ValueError, match="Column 'value'"):
            model.predict(make_frame(values))
    with pytest.raises(ValueError, match="Column 'value' must hold numbers"):
        fit_model(make_frame(codes), codes).predict(make_frame(dates))
    with pytest.raises(ValueError, match=r"Column 'value' must hold datetimes .* '\?'"):
        fit_model(make_frame(dates.astype(object).fillna("?")), codes)
    for missing in (None, np.nan):
        assert model.predict(make_frame([missing] * 2))[0] == model.predict(make_frame(dates))[0]


def test_encoded_columns_work_in_validation_shap_and_saved_models(codes, tmp_path):
    X = pd.DataFrame({"id": 2**60 + codes % 5, "day": make_dates(codes // 5)})
    reference = pd.DataFrame({"id": codes % 5, "day": np.array(add_missing(codes // 5), float)})
    y = np.sin(codes)
    model, expected = (
        GBScratchRegressor(n_estimators=5).fit(frame, y, X_val=frame[:99], y_val=y[:99])
        for frame in (X, reference)
    )
    np.testing.assert_array_equal(model.validation_loss_, expected.validation_loss_)
    model.save(tmp_path / "model")
    for restored in (
        GBScratchRegressor.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(restored.shap_values(X), expected.shap_values(reference))


def test_small_batches_equal_the_full_batch_for_any_pair_of_dtypes():
    """pandas casts the columns of a row to a common dtype, which must not change any value."""
    codes = np.arange(ROW_COUNT) % 5
    integers, dates = add_missing((2**60 + codes).tolist()), make_dates(codes)
    columns = [
        *(pd.Series(codes, dtype=dtype) for dtype in ("float32", "uint64", "bool", "Float64")),
        *(pd.Series(integers, dtype=dtype) for dtype in ("Int64", "int64[pyarrow]")),
        pd.Series(integers, dtype=object).astype("category"),
        pd.Series(codes / 10, dtype="category"),
        pd.Series(add_missing(codes.astype(str)), dtype="str"),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(integers).dictionary_encode())),
        pd.Series(map(Decimal, codes.tolist()), dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        pd.Series(pd.arrays.SparseArray(codes)),
        dates.astype("category"),
        dates.dt.tz_localize("UTC"),
        dates.dt.as_unit("ns"),
    ]
    for first, second in itertools.combinations_with_replacement(columns, 2):
        X = pd.DataFrame({"first": first, "second": second.array[::-1]})
        model = fit_model(X, codes + np.arange(ROW_COUNT) % 7)
        actual = [model.predict(X[rows]) for rows in (slice(0, 1), slice(1, 2), slice(2, 9))]
        np.testing.assert_array_equal(np.concatenate(actual), model.predict(X)[:9], str(X.dtypes))


def test_a_lazy_polars_frame_is_collected(codes):
    X = pl.DataFrame({"value": add_missing((codes / 4).tolist())})
    expected = fit_model(X.to_pandas(), codes).predict(X.to_pandas())
    np.testing.assert_array_equal(fit_model(X.lazy(), codes).predict(X.lazy()), expected)
