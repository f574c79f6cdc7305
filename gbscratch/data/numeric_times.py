"""Converts numbers that stand for times: Unix times, and digit strings such as 20141029."""

import numpy as np
import pandas as pd

from gbscratch.data.dates import convert_to_seconds
from gbscratch.data.sampling import at_random

# Plausible ranges, so that a counter is not taken for a time and one unit not for another.
_MIN_UNIX_SECONDS, _MAX_UNIX_SECONDS = 315_532_800, 4_102_444_800  # 1980 to 2100
_MIN_YEAR, _MAX_YEAR = 1900, 2100
_UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DIGIT_COUNTS = {"%Y%m": 6, "%Y%m%d": 8, "%Y%m%d%H": 10, "%Y%m%d%H%M": 12, "%Y%m%d%H%M%S": 14}
_SAMPLE_SIZE = 1_000


def detect_number_format(numbers: np.ndarray) -> str | None:
    """Return the strptime layout or the Unix unit in which all `numbers` are times, if any."""
    for number_format in (*_DIGIT_COUNTS, *_UNITS_PER_SECOND):
        parts = (at_random(numbers, _SAMPLE_SIZE), numbers)
        if not any(np.isnan(convert_numbers(part, number_format)).any() for part in parts):
            return number_format
    return None


def convert_numbers(numbers: np.ndarray, number_format: str) -> np.ndarray:
    """Return seconds since 1970, with NaN for numbers that are not times in `number_format`."""
    if number_format in _UNITS_PER_SECOND:
        seconds = numbers / _UNITS_PER_SECOND[number_format]
        is_valid = (seconds >= _MIN_UNIX_SECONDS) & (seconds < _MAX_UNIX_SECONDS)
        return np.where(is_valid, seconds.round(3), np.nan)
    years = numbers / 10 ** (_DIGIT_COUNTS[number_format] - 4)
    is_valid = (years >= _MIN_YEAR) & (years < _MAX_YEAR) & (numbers == np.floor(numbers))
    digits = pd.Series(np.where(is_valid, numbers, 0).astype(np.int64)).astype("str")
    return convert_to_seconds(pd.to_datetime(digits, format=number_format, errors="coerce"))


def describe_number_format(number_format: str) -> str:
    """Return the name of a format, for messages."""
    is_unix = number_format in _UNITS_PER_SECOND
    return f"Unix time ({number_format})" if is_unix else f"time in the format {number_format}"
