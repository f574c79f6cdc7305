"""Conversion of datetime, date, period and duration columns to seconds, whatever their unit."""

import datetime
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gbscratch.boosting.frames import convert_to_objects

DATETIME_TYPES = datetime.date, np.datetime64
DURATION_TYPES = datetime.timedelta, np.timedelta64
TEMPORAL_TYPES = *DATETIME_TYPES, *DURATION_TYPES, pd.Period, datetime.time

_NAIVE, _ZONED, _DURATION = "naive datetimes", "zoned datetimes", "durations"


def is_temporal(values: Any) -> bool:
    """Return whether a column has a temporal dtype, or any temporal value among its objects."""
    if values.dtype != object:
        return values.dtype.kind in "mM" or isinstance(values.dtype, pd.PeriodDtype)
    value_types = set(map(type, values[~pd.isna(values)]))
    return any(issubclass(value_type, TEMPORAL_TYPES) for value_type in value_types)


@dataclass
class TimeEncoder:
    """Encodes a value as the seconds since `origin`. A period is represented by its start."""

    kind: str | None
    """Naive datetimes, zoned datetimes or durations; None if every training value was missing."""
    origin: int
    """The median training value in seconds. Subtracting it preserves fractions of a second."""

    @classmethod
    def fit(cls, values: Any) -> Self:
        kind, times = _convert_to_times(values)
        seconds = _split_seconds(times[~np.isnat(times)])[0]
        return cls(kind, int(np.median(seconds))) if len(seconds) else cls(None, 0)

    def transform(self, values: Any) -> np.ndarray:
        kind, times = _convert_to_times(values)
        if self.kind not in (None, kind) and not np.isnat(times).all():
            raise ValueError(f"was fitted with {self.kind}, but now holds {kind}")
        seconds, fractions = _split_seconds(times)
        return (seconds - self.origin) + fractions


def _split_seconds(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whole seconds as int64, and the remaining fractions, which are NaN for NaT."""
    times = times.astype(np.result_type(times, f"{times.dtype.kind}8[s]"))  # seconds or finer
    tick = np.ones((), times.dtype.str.replace("M", "m"))
    ticks_per_second = np.timedelta64(1, "s") // tick
    seconds, ticks = np.divmod(times.view(np.int64), ticks_per_second)
    return seconds, np.where(np.isnat(times), np.nan, ticks / ticks_per_second)


def _convert_to_times(values: Any) -> tuple[str, np.ndarray]:
    """Return the column's kind, and its values as datetime64 (UTC if zoned) or timedelta64."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.to_timestamp()
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return _ZONED, values.tz_convert(None).to_numpy()
    if values.dtype.kind in "mM":
        return _NAIVE if values.dtype.kind == "M" else _DURATION, np.asarray(values)
    objects = convert_to_objects(values)
    is_present = ~pd.isna(objects)
    kinds = set(map(_get_kind, objects[is_present])) or {_NAIVE}
    if len(kinds) > 1:
        raise ValueError(f"mixes {' and '.join(sorted(kinds))}")
    scalars = np.full(len(objects), None)
    scalars[is_present] = [*map(_convert_scalar, objects[is_present])]
    if kinds == {_DURATION}:
        return _DURATION, pd.to_timedelta(scalars).to_numpy()
    return kinds.pop(), pd.to_datetime(scalars, utc=True, cache=False).tz_convert(None).to_numpy()


def _get_kind(value: Any) -> str:
    if not isinstance(value, TEMPORAL_TYPES):
        raise ValueError(f"must hold datetimes or durations, but holds {value!r}")
    if isinstance(value, (*DURATION_TYPES, datetime.time)):
        return _DURATION
    return _ZONED if getattr(value, "tzinfo", None) else _NAIVE


def _convert_scalar(value: Any) -> Any:
    """Replace a period by its start, and a time of day by the duration since midnight."""
    if isinstance(value, datetime.time):
        return datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    return value.start_time if isinstance(value, pd.Period) else value
