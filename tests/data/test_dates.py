"""Compact date formats, two-digit years, and the features of the --time column."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.data.schema import Schema
from gbscratch.errors import InputError


def generate_times(seed, first_year, last_year, resolution="D", count=150):
    start, end = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    fractions = np.append(np.random.default_rng(seed).random(count - 2), [0, 1])
    return (start + pd.to_timedelta(fractions * (end - start).days, "D")).floor(resolution)


def convert_to_seconds(times):
    return [time.timestamp() for time in pd.DatetimeIndex(times)]


def build_frame(times):
    return pd.DataFrame({"t": times, "y": np.arange(len(times)) % 2})


def transform_times(schema, times):
    stored = Schema.model_validate_json(schema.model_dump_json())
    return pd.DataFrame(stored.transform(build_frame(times)))


def list_parts(dataset):
    return [name[3:-1] for name in dataset.schema.feature_names.values() if name.startswith("t (")]


@pytest.mark.parametrize(
    ("layout", "resolution"),
    [
        ("%Y%m%dT%H%M%S", "s"),
        ("%Y%m%dT%H%M%SZ", "s"),
        ("%Y%m%dT%H%M%S.%f", "s"),
        ("%Y%m%dT%H%M", "min"),
        ("%Y%m%dT%H", "h"),
        ("%Y%m%d %H:%M:%S", "s"),
        ("%d%b%Y", "D"),
        ("%d%b%y", "D"),
        ("%d%b%Y:%H:%M:%S", "s"),
        ("%d%b%y:%H:%M", "min"),
        ("%d%b%Y %H:%M:%S.%f", "s"),
    ],
)
@pytest.mark.parametrize(("seed", "change_case"), list(enumerate([str.upper, str])))
def test_compact_dates_round_trip(load, layout, resolution, seed, change_case):
    times = generate_times(seed, 1995, 2024, resolution)
    cells = list(map(change_case, times.strftime(layout)))
    dataset = load(build_frame(cells))
    assert dataset.X["x0"].tolist() == convert_to_seconds(times)
    assert transform_times(dataset.schema, cells[:1])["x0"].tolist() == [times[0].timestamp()]


def test_offset_of_the_basic_form_is_applied_and_required(load):
    dataset = load(build_frame(["20141029T120000+0200", "20141030T120000-05"]))
    expected = convert_to_seconds(["2014-10-29 10:00", "2014-10-30 17:00"])
    assert dataset.X["x0"].tolist() == expected
    with pytest.raises(InputError, match="with no time zone"):
        transform_times(dataset.schema, ["20141029T120000"])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["12MARKET34", "14DECOR22"], "categorical"),
        (["31FEB2014", "45OCT2014"], "categorical"),
        (["12345678T123456", "20141029T990000"], "categorical"),
        (["20141029", "20141030"], "numeric"),
    ],
)
def test_codes_that_resemble_compact_dates_are_not_dates(load, cells, kind):
    assert load(build_frame(cells)).schema.kinds == {"t": kind}


@pytest.mark.parametrize(
    "years", [(1945, 1999), (1935, 2005), (1960, 1975), (1975, 2024), (2015, 2024), (2020, 2060)]
)
@pytest.mark.parametrize(
    ("seed", "layout"), list(enumerate(["%d/%m/%y", "%d-%b-%y", "%m/%d/%y %H:%M"]))
)
def test_two_digit_years_round_trip(load, years, seed, layout):
    times = generate_times(seed, *years)
    cells = times.strftime(layout)
    dataset = load(build_frame(cells))
    assert dataset.X["x0"].tolist() == convert_to_seconds(times)
    assert dataset.X["x3"].tolist() == times.day_of_week.tolist()
    assert transform_times(dataset.schema, cells[-2:-1])["x0"][0] == times[-2].timestamp()


def test_century_is_learned_from_the_training_table_only(load):
    training = build_frame(generate_times(0, 1945, 1999).strftime("%d/%m/%y"))
    test = build_frame(["13/01/44", "13/01/50", "13/01/02", "13/01/2050"])
    expected = convert_to_seconds(["1944-01-13", "1950-01-13", "2002-01-13", "2050-01-13"])
    assert load(training, test).X["x0"].tolist()[-4:] == expected
    assert load(training, test[:2], time="t").times.tolist()[-2:] == expected[:2]


def test_four_digit_years_place_the_two_digit_ones(load):
    times = generate_times(0, 1920, 1960)
    cells = np.where(times.year < 1930, times.strftime("%d/%m/%Y"), times.strftime("%d/%m/%y"))
    assert load(build_frame(cells)).X["x0"].tolist() == convert_to_seconds(times)
    schema = load(build_frame(times)).schema
    assert transform_times(schema, ["13/01/50"])["x0"][0] == pd.Timestamp("1950-01-13").timestamp()


@pytest.mark.parametrize("placeholder", ["01/01/70", "01/01/1900", "31/12/9999"])
def test_placeholder_date_does_not_move_the_century(load, placeholder):
    times = generate_times(0, 2021, 2024)
    dataset = load(build_frame([*times.strftime("%d/%m/%y"), placeholder]))
    assert dataset.X["x0"].tolist()[:-1] == convert_to_seconds(times)


def test_schema_of_version_0_1_keeps_its_century():
    schema = Schema.model_validate({"columns": [{"kind": "date", "name": "t", "parts": ["time"]}]})
    expected = convert_to_seconds(["2068-01-13", "1969-01-13"])
    assert transform_times(schema, ["13/01/68", "13/01/69"])["x0"].tolist() == expected


@pytest.mark.parametrize(
    ("frequency", "count", "expected"),
    [
        ("min", 600, []),
        ("h", 100, ["hour"]),
        ("h", 24 * 20, ["weekday", "hour"]),
        ("h", 24 * 150, ["day", "weekday", "hour"]),
        ("D", 800, ["month", "day", "weekday"]),
        ("W", 200, ["month", "day"]),
        ("ME", 60, ["month"]),
        ("YS", 40, []),
    ],
)
def test_time_column_keeps_the_cycles_that_it_spans(load, frequency, count, expected):
    frame = build_frame(pd.date_range("2020-01-28 20:00", periods=count, freq=frequency))
    frame["x"] = np.arange(count) + 0.5
    dataset = load(frame, time="t")
    assert list_parts(dataset) == expected
    assert dataset.dropped["t"].startswith("orders the rows for --time")
    assert list_parts(load(frame, time="t", keep=["t"]))[0] == "time"
    assert list_parts(load(frame, time="t", drop=["t"])) == []


HOURS = pd.date_range("2024-03-01", periods=24 * 20, freq="h", unit="s")
UNIX_SECONDS = HOURS.astype("int64").to_numpy()


@pytest.mark.parametrize(
    "cells",
    [
        HOURS,
        HOURS.strftime("%d/%m/%y %H:%M"),
        UNIX_SECONDS,
        UNIX_SECONDS.astype(str),
        UNIX_SECONDS * 1e3,
        UNIX_SECONDS * 10**6,
        UNIX_SECONDS * 10**9,
        HOURS.strftime("%Y%m%d%H").astype(int),
        HOURS.strftime("%Y%m%d%H%M%S").astype(int),
    ],
)
def test_time_may_be_the_only_column(load, cells):
    dataset = load(build_frame(cells), time="t")
    assert dataset.X.to_dict("list") == {
        "x0": HOURS.day_of_week.tolist(),
        "x1": HOURS.hour.tolist(),
    }
    for times in (cells[30:31], HOURS[30:31]):
        assert transform_times(dataset.schema, times).iloc[0].tolist() == [5, 6]
    assert transform_times(dataset.schema, [None, np.nan]).isna().all(axis=None)
    assert transform_times(dataset.schema, []).shape == (0, 2)


def test_unix_time_in_another_unit_is_refused(load):
    schema = load(build_frame(UNIX_SECONDS), time="t").schema
    with pytest.raises(InputError, match=r"Unix time \(s\)"):
        transform_times(schema, UNIX_SECONDS * 1000)


def test_counter_has_no_cycles(load):
    with pytest.raises(InputError, match=r"no column to predict from.*--keep"):
        load(build_frame(np.arange(500) * 3_600), time="t")


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata", "Europe/London"])
@pytest.mark.parametrize("convert", [pd.Series, lambda times: times.astype(str)])
def test_cycles_follow_the_local_clock(load, zone, convert):
    times = pd.date_range("2024-03-05", periods=24 * 29, freq="h", tz=zone)  # DST starts
    dataset = load(build_frame(convert(times)), time="t")
    expected = pd.DataFrame(
        {"x0": times.day_of_week, "x1": times.hour + times.minute / 60}, dtype=float
    )
    pd.testing.assert_frame_equal(dataset.X, expected)
    for cells in (times, times.astype(str)):
        pd.testing.assert_frame_equal(transform_times(dataset.schema, cells), expected)
    for missing in ([None], [np.nan], []):
        assert transform_times(dataset.schema, missing).isna().all(axis=None)


def test_utc_times_are_converted_to_the_local_clock_if_it_is_known(load):
    times = pd.date_range("2024-03-05", periods=24 * 9, freq="h", tz="America/New_York")
    in_utc = times.tz_convert("UTC")
    for training in (times, times[:100].astype(str)):
        schema = load(build_frame(training), time="t").schema
        assert transform_times(schema, in_utc[:24]).iloc[:, -1].tolist() == list(range(24))
    with pytest.raises(InputError, match="local time"):
        transform_times(load(build_frame(times.astype(str)), time="t").schema, in_utc)


@pytest.mark.parametrize("dtype", ["int64", "Int64", "int64[pyarrow]", "str"])
def test_large_integer_times_keep_their_order(load, dtype):
    order = np.random.default_rng(0).permutation(60)
    frame = build_frame(pd.Series(2**60 + order).astype(dtype)).assign(x=order + 0.5)
    times = load(frame[:40], frame[40:], time="t").times
    assert np.unique(times, return_inverse=True)[1].tolist() == order.tolist()


def test_year_first_order_is_reused_in_prediction(load):
    times = generate_times(0, 1945, 2020)
    training = build_frame(times.strftime("%y/%m/%d"))
    schema = load(training, date_order="ymd").schema
    for cell, expected in {"20/01/13": "2020-01-13", "45/01/13": "1945-01-13"}.items():
        assert transform_times(schema, [cell])["x0"].tolist() == convert_to_seconds([expected])


def test_sas_date_with_four_letters_for_september(load):
    dataset = load(build_frame(["01SEP2020", "02SEPT2020"]))
    assert dataset.X["x0"].tolist() == convert_to_seconds(["2020-09-01", "2020-09-02"])
