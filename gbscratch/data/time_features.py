"""Selects the calendar features of the --time column."""

import numpy as np

from gbscratch.data.columns import Date, build_date_column
from gbscratch.data.dates import DATES, SECONDS_A_DAY, DatePart, date_part
from gbscratch.data.local_time import learn_local_clock
from gbscratch.data.numbers import NUMBERS
from gbscratch.data.numeric_times import detect_number_format
from gbscratch.data.roles import read_times
from gbscratch.data.table import Table

_CYCLE_DAYS: dict[DatePart, int] = {"month": 365, "day": 31, "weekday": 7, "hour": 1}


def build_time_column(table: Table, name: str, keep_absolute: bool) -> Date | None:
    """Return a Date with the cyclic parts of the --time column, or None if it has no useful part.

    With `keep_absolute`, a numeric time also keeps its "time" part.
    """
    times = read_times(table, name)
    if table.notation(name) is NUMBERS:
        if (number_format := detect_number_format(times)) is None:
            return None
        column = Date(name=name, parts=(), number_format=number_format)
    else:
        column = build_date_column(table, name, ())
        if column.zone == "other":
            clock = learn_local_clock(table.cells(name), table.read_values(name, DATES))
            column = column.model_copy(update={"local_clock": clock})
    if not (parts := _select_cyclic_parts(column.read_seconds(table))):
        return None
    return column.model_copy(update={"parts": ("time", *parts) if keep_absolute else parts})


def _select_cyclic_parts(seconds: np.ndarray) -> tuple[DatePart, ...]:
    """Return the parts that vary and whose cycle is spanned. Others would only encode the trend."""
    span_days = np.ptp(seconds) / SECONDS_A_DAY
    days = np.unique(np.floor(seconds / SECONDS_A_DAY))
    # In a monthly series, the day and the weekday vary only as an artefact of the calendar.
    is_monthly = np.diff(days).min(initial=31) >= 28
    return tuple(
        part
        for part, cycle_days in _CYCLE_DAYS.items()
        if span_days >= cycle_days
        and not (is_monthly and part in ("day", "weekday"))
        and np.ptp(date_part(seconds if part == "hour" else days * SECONDS_A_DAY, part)) > 0
    )
