"""What a column is taken to be, and what its cells are read as."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError

NAN, INF = np.nan, np.inf
MEASURES = [f"{number}.25" for number in range(30)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "NA", "n/a", "?", "", "#DIV/0!", "2"], [1, NAN, NAN, NAN, NAN, NAN, 2]),
        (["inf", "-Infinity", "1e39", "NaN"], [INF, -INF, 1e39, NAN]),
        (["1700000000.1", "1700000001.2"], [1700000000.1, 1700000001.2]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1'234.5", "1 234.5", "1e-3"], [1234.5, 1234.5, 0.001]),
        (["−3.5", "(3.5)", "3.5-", "+2"], [-3.5, -3.5, -3.5, 2]),
        (["$1,200.50", "-$3", "$-4", "5 $"], [1200.5, -3, -4, 5]),
        (["€1,200.50", "-€3", "€-4", "5 €"], [1200.5, -3, -4, 5]),
        (["12%", "2.5 %"], [0.12, 0.025]),
    ],
)
def test_spellings_of_numbers(load_column, cells, numbers):
    dataset = load_column(cells)
    assert dataset.schema.kinds["c"] == "numeric"
    np.testing.assert_array_equal(dataset.X["x0"], numbers)


@pytest.mark.parametrize("content", ["c;y\n1.234;0\n12;1\n", 'c,y\n"1,234",0\n12,1\n'])
def test_a_mark_that_nothing_explains_needs_its_option(load, content):
    with pytest.raises(InputError, match="--decimal"):
        load(content)
    assert {load(content, decimal=mark).X["x0"][0] for mark in ".,"} == {1.234, 1234}


def test_day_and_month_that_nothing_explains_need_their_option(load_column):
    cells = ["01/02/03", "04/05/06"]
    with pytest.raises(InputError, match=r'"01/02/03".*--date-order'):
        load_column(cells)
    for order, month_and_day in {"dmy": [2, 1], "mdy": [1, 2], "ymd": [2, 3]}.items():
        assert load_column(cells, date_order=order).X.loc[0, ["x1", "x2"]].tolist() == month_and_day


def test_a_stated_order_is_never_overruled(load_column):
    with pytest.raises(InputError, match="13/01/2024"):
        load_column([f"{day}/01/2024" for day in range(1, 15)], date_order="mdy")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-17T18:30:00",
        "2024-03-17 20:30:00+02:00",
        "17/03/2024 18:30",
        "3/17/2024 6:30:00 PM",
        "17 Mar 2024, 18:30:00.000",
        "17.03.2024 19:30 +0100",
    ],
)
def test_a_moment_becomes_features(load_column, cell):
    dataset = load_column([cell, "", "NA"])
    moment = pd.Timestamp("2024-03-17 18:30")
    named = dataset.X.rename(columns=dataset.schema.feature_names).drop(columns="other")
    assert named.iloc[0].to_dict() == {
        "c (time)": moment.timestamp(),
        "c (month)": 3,
        "c (day)": 17,
        "c (weekday)": moment.weekday(),
        "c (hour)": 18.5,
    }
    assert named.iloc[1:].isna().all(axis=None)


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "None", "Gd", "null"],
        ["007", "7", "012"],
        ["yes", "no", "None"],
        ["F", "M"],
        ["1", "2", "3", "4+"],
        ["1.2.10", "1.3.11"],
        ["=1+1", "<script>"],
        ["90071992547409921", "90071992547409922"],
    ],
)
def test_levels_are_kept_as_written(load_column, cells):
    column = load_column([*cells, ""]).X["x0"]
    assert column.tolist()[:-1] == cells
    assert column.isna().tolist()[-1]
    assert list(column.cat.categories) == sorted(cells)


@pytest.mark.parametrize("stray", ["12..5", "about 3", "1,5"])
def test_a_stray_among_measurements_is_named(load_column, stray):
    with pytest.raises(InputError, match=f'row 31 .*"c" is "{stray}".*--categorical'):
        load_column([*MEASURES, stray])
    assert load_column([*MEASURES, stray], drop=["c"]).dropped == {"c": "named in --drop"}


def test_a_typed_number_among_decimal_commas_is_not_multiplied(load):
    cells = [f"{number},5" for number in range(20)]
    with pytest.raises(InputError, match=r"1\.234"):
        load(pd.DataFrame({"c": [*cells, 1.234], "y": np.arange(21) % 2}))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("c", [""] * 40, "empty"),
        ("c", ["3.5"] * 40, "constant"),
        ("c", ["same"] * 40, "constant"),
        ("", range(5, 200, 5), "row numbers"),
        ("c", range(40, 0, -1), "row numbers"),
        ("c", range(1001, 1401), "row numbers"),
        ("CustomerId", range(7000, 9000, 50), "an ID"),
        ("c", [f"C-{number}" for number in range(40)], "an ID"),
        ("c", [f"the {number % 30}th time I called them" for number in range(40)], "free text"),
    ],
)
def test_useless_columns_are_left_out_unless_kept(load_column, name, cells, reason):
    shown = name or "Unnamed: 0"
    assert load_column(list(cells), name).dropped[shown].startswith(reason)
    assert load_column(list(cells), name, keep=[shown]).schema.sources == [shown, "other"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", range(1950, 2020)),
        ("seen", range(1_700_000_000, 1_700_000_400)),
        ("paid", range(7000, 9000, 50)),
        ("flag", ["1", ""] * 20),
    ],
)
def test_columns_that_only_resemble_useless_ones_are_used(load_column, name, cells):
    assert load_column(list(cells), name).schema.kinds[name] == "numeric"


def test_thousands_of_levels_are_used(load_column):
    cells = [f"level {number % 5_000}" for number in range(6_000)]
    assert load_column(cells).X["x0"].tolist() == cells


def test_a_long_table_with_uneven_gaps_is_read_whole(load, save):
    random, rows = np.random.default_rng(0), 200_000
    table = pd.DataFrame(
        {
            "a": np.where(np.arange(rows) % 2, random.normal(size=rows).round(6), np.nan),
            "sparse": np.where(abs(np.arange(rows) - 100_300) < 300, np.arange(rows) / 8, np.nan),
            "name": "C" + pd.Series(range(rows)).astype("str"),
            "y": random.integers(0, 2, rows),
        }
    )
    dataset = load(save(table.to_csv(index=False)))
    assert list(dataset.dropped) == ["name"]
    np.testing.assert_array_equal(dataset.X, table[["a", "sparse"]])


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (pd.array([1, None, 5], "Int64"), "numeric"),
        (pd.array([1.5, None, 5], "Float32"), "numeric"),
        (pd.to_timedelta([1, None, 5], "s"), "numeric"),
        (pd.array([1, None, "5"], object), "numeric"),
        (pd.array([True, None, False], "boolean"), "boolean"),
        (pd.Categorical(["b", None, "a"]), "categorical"),
        (pd.array([1, None, "a"], object), "categorical"),
        (pd.Series([[1], None, [2, 3]]), "categorical"),
        (pd.to_datetime(["2024-01-01", None, "2024-02-01"]).tz_localize("Asia/Tokyo"), "date"),
        (pd.PeriodIndex(["2024-01", None, "2024-02"], freq="M"), "date"),
    ],
)
def test_the_types_of_a_frame(load, column, kind):
    dataset = load(pd.DataFrame({"c": column, "y": [0, 1, 0]}))
    assert dataset.schema.kinds == {"c": kind}
    assert dataset.X["x0"].isna().tolist() == [False, True, False]
