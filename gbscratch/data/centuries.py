"""Assigns two-digit years to centuries, through a 100-year window learned in training."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from gbscratch.data.dates import SECONDS_A_DAY
from gbscratch.data.notation import Reading

DEFAULT_LAST_YEAR = 2068
"""The end of the POSIX window, in which dates are first parsed."""

_MAX_CONTIGUOUS_GAP_YEARS = 40
_MIN_ANCHOR_YEARS = 3  # fewer four-digit years may be placeholders, such as 1900


def learn_last_year(reading: Reading) -> int:
    """Return the last year of the window that keeps the dates contiguous and as late as possible.

    The window is centred on them, so that new dates a little earlier or later stay next to them.
    """
    seconds, is_short = reading.values, reading.has_two_digit_year
    if is_short is None:
        extremes = [
            np.fmin.reduce(seconds, initial=np.nan),
            np.fmax.reduce(seconds, initial=np.nan),
        ]
        return _centre_window(_list_years(np.array(extremes)))
    short_years, anchors = _list_years(seconds[is_short]), _list_years(seconds[~is_short])
    if len(anchors) < _MIN_ANCHOR_YEARS:
        anchors = anchors[:0]
    last_years = range(DEFAULT_LAST_YEAR, DEFAULT_LAST_YEAR - 100, -1)
    candidates = [_move_into_window(short_years, last_year) for last_year in last_years]
    best = min(candidates, key=lambda years: (np.ptp(np.append(years, anchors)), np.ptp(years)))
    if np.diff(np.sort(best)).max(initial=0) > _MAX_CONTIGUOUS_GAP_YEARS:
        return DEFAULT_LAST_YEAR  # no window makes them contiguous
    return _centre_window(best)


def apply_last_year(reading: Reading, last_year: int) -> np.ndarray:
    """Return `reading.values` with two-digit years moved into the window ending in `last_year`."""
    is_short = reading.has_two_digit_year
    if is_short is None or last_year == DEFAULT_LAST_YEAR:
        return reading.values
    seconds = reading.values.copy()
    is_short = is_short & (seconds >= datetime(last_year + 1, 1, 1, tzinfo=UTC).timestamp())
    months = _convert_to_months(seconds[is_short])
    years = _extract_years(months)
    moved = months + 12 * (_move_into_window(years, last_year) - years)
    seconds[is_short] += (moved.astype("datetime64[s]") - months).astype(np.float64)
    return seconds


def _centre_window(years: np.ndarray) -> int:
    if not len(years) or np.ptp(years) >= 100:
        return DEFAULT_LAST_YEAR
    return min(int(years.min() + years.max()) // 2 + 50, DEFAULT_LAST_YEAR)


def _move_into_window(years: np.ndarray, last_year: int) -> np.ndarray:
    return last_year - (last_year - years) % 100


def _list_years(seconds: np.ndarray) -> np.ndarray:
    days = pd.unique(np.floor(seconds / SECONDS_A_DAY))
    return np.unique(_extract_years(_convert_to_months(days[~np.isnan(days)] * SECONDS_A_DAY)))


def _convert_to_months(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]")


def _extract_years(months: np.ndarray) -> np.ndarray:
    return months.astype(np.int64) // 12 + 1970
