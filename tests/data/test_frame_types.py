"""A frame's dtypes decide how it is read: categories, large integers, bytes and periods."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gbscratch.data.frames import convert_to_pandas
from gbscratch.data.schema import Schema
from gbscratch.errors import InputError

ROW_COUNT = 120
SEEDS = range(3)


def build_frame(**columns):
    rows = np.arange(ROW_COUNT)
    return pd.DataFrame(columns | {"other": rows + 0.5} | {"y": columns.get("y", rows % 2)})


def wrap_arrow(array):
    return pd.arrays.ArrowExtensionArray(array)


CATEGORY_FORMS = {
    "integers": pd.Categorical,
    "floats": lambda codes: pd.Categorical(codes.astype(float)),
    "text": lambda codes: pd.Categorical(codes.astype(str)),
    "mixed": lambda codes: pd.Categorical(
        [str(code) if row % 2 else code for row, code in enumerate(codes.tolist())]
    ),
    "arrow": lambda codes: wrap_arrow(pa.array(codes).dictionary_encode()),
    "arrow_text": lambda codes: wrap_arrow(pa.array(codes.astype(str)).dictionary_encode()),
}


@pytest.mark.parametrize("form", CATEGORY_FORMS)
@pytest.mark.parametrize("seed", SEEDS)
def test_category_of_numbers_is_categorical(load, form, seed):
    codes = np.random.default_rng(seed).integers(5, 35, ROW_COUNT)
    dataset = load(build_frame(c=CATEGORY_FORMS[form](codes)))
    assert dataset.X["x0"].tolist() == codes.astype(str).tolist()
    features = dataset.schema.transform(build_frame(c=codes))
    assert features["x0"].tolist() == codes.astype(str).tolist()
    assert load(build_frame(c=codes)).schema.kinds["c"] == "numeric"


@pytest.mark.parametrize("form", CATEGORY_FORMS)
def test_category_target_is_regression_only_on_request(load, form):
    codes = np.resize(np.arange(15) * 7 + 3, ROW_COUNT)
    frame = build_frame(y=CATEGORY_FORMS[form](codes))
    dataset = load(frame)
    assert dataset.task == "multiclass"
    assert [int(dataset.classes[index]) for index in dataset.y] == codes.tolist()
    assert load(frame, task="regression").y.tolist() == codes.tolist()


@pytest.mark.parametrize(
    "categories",
    [[0.5, 1.5, 2.5], [*map(str, range(20)), "other"], ["1.1", "1.10", "1.2", "1.3"]],
)
def test_every_category_of_a_target_is_a_class(load, categories):
    dataset = load(build_frame(y=pd.Categorical(np.resize(categories, ROW_COUNT))))
    assert (dataset.task, set(dataset.classes)) == ("multiclass", set(categories))


def test_category_is_not_parsed_unless_it_holds_dates(load):
    days = pd.date_range("2024-01-01", periods=ROW_COUNT)
    frame = build_frame(
        ambiguous=np.resize(["1,234", "2,345", "other"], ROW_COUNT),
        answer=np.resize(["yes", "no"], ROW_COUNT),
        day=days.astype(str),
    ).astype({"ambiguous": "category", "answer": "category", "day": "category"})
    assert list(load(frame).schema.kinds.values())[:3] == ["categorical", "categorical", "date"]


INTEGER_FORMS = {
    "numpy": np.array,
    "unsigned": lambda values: np.array(values, np.uint64),
    "nullable": lambda values: pd.array(values, "Int64"),
    "arrow": lambda values: pd.array(values, "int64[pyarrow]"),
    "object": lambda values: np.array(values, object),
    "decimal": lambda values: list(map(Decimal, values)),
    "text": lambda values: list(map(str, values)),
}


@pytest.mark.parametrize(
    ("form", "base"),
    [*((form, 2**60) for form in INTEGER_FORMS), ("numpy", 2**53), ("text", -(2**60))],
)
def test_large_integers_stay_distinct(load, form, base):
    offsets = np.random.default_rng(0).integers(0, 12, ROW_COUNT)
    values = [base + offset for offset in offsets.tolist()]
    column = INTEGER_FORMS[form](values)
    assert load(build_frame(c=column)).X["x0"].tolist() == list(map(str, values))

    dataset = load(build_frame(y=column))
    assert [int(dataset.classes[index]) for index in dataset.y] == values

    groups = load(build_frame(c=column), group="c").groups
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(offsets)[0])


@pytest.mark.parametrize("form", INTEGER_FORMS)
def test_large_labels_are_not_rounded(load, form):
    labels = [2**60 + 1, 2**61 + 1]
    dataset = load(build_frame(y=INTEGER_FORMS[form](labels * (ROW_COUNT // 2))))
    assert list(map(int, dataset.classes)) == labels


def test_large_quantities_stay_numeric(load):
    nanoseconds = 1_700_000_000 * 10**9 + np.arange(ROW_COUNT) * 10**9
    nanoseconds[1] = nanoseconds[0] + 1
    assert load(build_frame(c=nanoseconds)).schema.kinds["c"] == "numeric"
    assert load(build_frame(y=nanoseconds)).task == "regression"


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.array,
        pd.Categorical,
        lambda cells: wrap_arrow(pa.array(cells)),
        lambda cells: [cell.decode() if row % 3 else cell for row, cell in enumerate(cells)],
    ],
)
def test_bytes_are_decoded(load, convert):
    words, numbers = ["café", "tea"] * (ROW_COUNT // 2), np.arange(ROW_COUNT) / 4
    encoded = convert([word.encode() for word in words])
    dataset = load(build_frame(c=encoded, n=[b"%g" % number for number in numbers], y=encoded))
    assert dataset.classes == ("café", "tea")
    assert (dataset.X["x0"].tolist(), dataset.X["x1"].tolist()) == (words, numbers.tolist())
    assert dataset.schema.transform(build_frame(c=encoded, n=1))["x0"].tolist() == words


def test_bytes_that_are_not_utf8_stay_distinct(load):
    assert load(build_frame(c=[b"\xfe", b"\xff"] * (ROW_COUNT // 2))).X["x0"].nunique() == 2


def test_schema_of_version_0_1_keeps_reading_bytes_and_periods_as_text():
    levels = {"b": ["b'tea'"], "p": ["2020Q1"]}
    columns = [{"kind": "categorical", "name": name, "levels": levels[name]} for name in levels]
    frame = pd.DataFrame({"b": [b"tea"], "p": pd.PeriodIndex(["2020Q1"], freq="Q")})
    features = Schema.model_validate({"columns": columns}).transform(frame)
    assert list(map(list, features.values())) == list(levels.values())


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "D", "h", "min"])
def test_periods_are_dates(load, tmp_path, frequency):
    periods = pd.Series(pd.period_range("1950-01-01", periods=ROW_COUNT, freq=frequency))
    periods[3] = pd.NaT
    expected = (periods.dt.start_time - pd.Timestamp(0)).dt.total_seconds()
    frame = build_frame(c=periods)
    frame.to_parquet(tmp_path / "periods.parquet")
    for table in (frame, frame.astype({"c": object}), tmp_path / "periods.parquet"):
        dataset = load(table)
        np.testing.assert_array_equal(dataset.X["x0"], expected)
    exported = frame.assign(c=periods.astype(str))
    np.testing.assert_array_equal(dataset.schema.transform(exported)["x0"], expected)


def test_parquet_periods_are_dates_in_a_new_process(tmp_path):
    path = tmp_path / "periods.parquet"
    build_frame(c=pd.period_range("2000", periods=ROW_COUNT, freq="Q")).to_parquet(path)
    script = (
        "import sys; from gbscratch.data import loading, spec;"
        "dataset = loading.load_dataset(spec.DataSpec(source=sys.argv[1], target='y'));"
        "assert dataset.schema.kinds['c'] == 'date'"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
    ],
)
def test_polars_and_arrow_tables_are_read_like_frames(load, customers, convert):
    row_count = len(customers)
    frame = customers.assign(
        shop=pd.Categorical(np.resize(["10", "20", None], row_count)),
        account=pd.array(np.resize([2**60 + 1, 2**60 + 2, None], row_count), "Int64"),
        local=customers["joined"].dt.tz_localize("Asia/Tokyo"),
    ).sample(frac=1, random_state=0)
    expected = load(frame, target="churn")
    dataset = load(convert_to_pandas(convert(frame)), target="churn")
    assert (dataset.schema, dataset.dropped) == (expected.schema, {})
    pd.testing.assert_frame_equal(dataset.X, expected.X)
    features = expected.schema.transform(convert(frame))
    pd.testing.assert_frame_equal(pd.DataFrame(features), expected.X)


def test_types_that_pandas_lacks_are_converted_without_loss(load):
    table = pl.DataFrame(
        {
            "wide": pl.Series([2**100, 2**100 + 1, None], dtype=pl.Int128),
            "grade": pl.Series(["2", "1", None], dtype=pl.Enum(["2", "1"])),
            "y": [0, 1, 0],
        }
    )
    features = load(convert_to_pandas(table)).X.iloc[:2]
    assert features.to_dict("list") == {"x0": [str(2**100), str(2**100 + 1)], "x1": ["2", "1"]}
    views = pa.table({"c": pa.array(["a", "b", "c"], pa.string_view()), "y": [0, 1, None]})
    assert load(convert_to_pandas(views)).X["x0"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.zeros((2, 2)), "not ndarray"),
        ({"a": [1]}, "not dict"),
        (pl.Series([1]), "not Series"),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), '"a" has .*Object'),
        (pl.LazyFrame({"a": [1]}).select("b"), "Could not convert the LazyFrame"),
        (pa.table([[1], [2]], ["a", "a"]), "Could not convert the Table"),
    ],
)
def test_other_objects_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        convert_to_pandas(table)


@pytest.mark.parametrize("text_column", [{}, {"plan": "basic"}])
def test_table_is_read_without_private_pandas_api(load, monkeypatch, text_column):
    original = pd.DataFrame._iter_column_arrays

    def check_caller(frame):
        assert not sys._getframe(1).f_globals["__name__"].startswith("gbscratch")
        return original(frame)

    monkeypatch.setattr(pd.DataFrame, "_iter_column_arrays", check_caller)
    frame = build_frame(c=np.arange(ROW_COUNT) % 7, **text_column)
    features = load(frame).schema.transform(frame[3:4])
    assert {name: list(values) for name, values in features.items()} == {"x0": [3], "x1": [3.5]}
