"""Reads dates and times as seconds since 1970, and takes them apart into features."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import find_matches, to_numpy, without_missing_words
from gbscratch.data.notation import Notation, Reading
from gbscratch.data.sampling import some_of

DatePart = Literal["time", "month", "day", "weekday", "hour"]

SECONDS_A_DAY = 86_400

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAYS = (
    r"\d{1,4}[-/]\d\d?[-/]\d{1,4}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d(?:\d\d)?\.\d\d\.\d\d",  # but not a version, 1.2.10
    rf"\d\d?\.?[- /]{_MONTH},?[- /]\d\d(?:\d\d)?",
    rf"{_MONTH}[- /](?:\d\d?,?[- /])?\d{{4}}",
    r"(?:19|20)\d\d-\d\d",
    r"\d{8}",  # ISO 8601 basic
    rf"\d\d?{_MONTH}\d\d(?:\d\d)?|{_MONTH}(?:19|20)\d\d",  # SAS
)
_CLOCK = r"(?:[T:]|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
_BASIC_CLOCK = r"T\d\d(?:\d\d(?:\d\d(?:\.\d+)?)?)?"
_ZONE = r" ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)"
_MOMENT = rf"^(?P<day>{'|'.join(_DAYS)})(?P<clock>(?:{_CLOCK}|{_BASIC_CLOCK})(?:{_ZONE})?)?$"

_CLEAR_FORMATS = (
    *("%Y %m %d", "%Y %m"),
    *("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y"),
    *("%d %B %Y", "%B %d %Y", "%d %B %y", "%B %Y"),
    *("%Y%m%d", "%d%b%Y", "%d%b%y", "%b%Y"),
)
_FORMATS_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}


def read_dates(values: pa.Array, order: str) -> Reading:
    """The moments in `values`, where a date like 01/02/2024 is in `order`. Zones become UTC."""
    if pa.types.is_timestamp(values.type):
        return Reading(_seconds(values), np.zeros(len(values), bool), is_universal=True)
    if not pa.types.is_large_string(values.type):
        return Reading(np.full(len(values), np.nan), to_numpy(values.is_valid()), is_universal=True)
    text = without_missing_words(values)
    if (seconds := _read_iso(text)) is not None:
        return Reading(seconds, np.zeros(len(values), bool), is_universal=True)
    return _read_spelt(text, order)


def date_part(seconds: np.ndarray, part: DatePart) -> np.ndarray:
    """One feature of each moment. Trees cannot find a season or a weekend in `time` alone."""
    if part == "time":
        return seconds
    if part == "hour":
        return seconds % SECONDS_A_DAY / 3600
    days = pa.array(np.floor(seconds / SECONDS_A_DAY), from_pandas=True).cast(pa.int32())
    extract = {"month": pc.month, "day": pc.day, "weekday": pc.day_of_week}[part]
    return to_numpy(extract(days.cast(pa.date32())).cast(pa.float64()))


def convert_to_seconds(times: pd.DatetimeIndex | pd.Series) -> np.ndarray:
    """Return seconds since 1970, with NaN for NaT."""
    return _seconds(pa.array(times).cast(pa.timestamp("us"), safe=False))


def _seconds(timestamps: pa.Array) -> np.ndarray:
    return to_numpy(timestamps.cast(pa.int64()).cast(pa.float64(), safe=False)) / 1e6


def _read_iso(text: pa.Array) -> np.ndarray | None:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            some_of(text, 100).cast(kind)  # a cast is slow to fail on a whole column
            return _seconds(text.cast(kind))
    return None


def _read_spelt(text: pa.Array, order: str) -> Reading:
    # A million moments have few days and few times of day, so each of those is parsed once.
    days, clocks = (
        part.dictionary_encode(null_encoding="encode")
        for part in pc.extract_regex(text, _MOMENT).flatten()
    )
    seconds = _parse_each(days, partial(_parse_days, order=order))
    seconds += _parse_each(clocks, _parse_clocks)
    is_parsed = ~np.isnan(seconds)
    is_short = is_parsed & ~find_matches(days.dictionary, r"\d{4}")[days.indices.to_numpy()]
    return Reading(
        seconds,
        ~is_parsed & to_numpy(text.is_valid()),
        has_two_digit_year=is_short if is_short.any() else None,
    )


def _parse_each(encoded: pa.Array, parse: Callable[[pd.Series], pd.Series]) -> np.ndarray:
    if encoded.dictionary.null_count == len(encoded.dictionary):
        return np.full(len(encoded), np.nan)
    moments = parse(pd.Series(encoded.dictionary, dtype="str"))
    return convert_to_seconds(moments)[encoded.indices.to_numpy()]


def _parse_days(days: pd.Series, order: str) -> pd.Series:
    days = days.str.replace(r"[-/., ]+", " ", regex=True)
    days = days.str.replace(r"(?i)sept([ \d])", r"Sep\1", regex=True)
    return _by_first_fit(days, (*_FORMATS_BY_ORDER[order], *_CLEAR_FORMATS))


def _parse_clocks(clocks: pd.Series) -> pd.Series:
    # "mixed" reads them all, but is slow to read AM and PM.
    return _by_first_fit(
        "1970-01-01 " + clocks.str.lstrip("T:, "), ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "mixed")
    )


def _by_first_fit(text: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    parsed = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    for layout in formats:
        if len(left := text[parsed.isna()].dropna()):
            moments = pd.to_datetime(left, format=layout, utc=True, errors="coerce")
            parsed = parsed.fillna(moments.dt.as_unit("us"))
    return parsed


DATES = Notation("date", "date_order", ("dmy", "mdy"), "--date-order dmy, mdy or ymd", read_dates)
