"""Detects sentinel values in a target: numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from gbscratch.data.wording import counted, quote
from gbscratch.errors import InputError

_SENTINEL = re.compile(
    r"-?9{2,}[78]?(\.(9+|25))?|-?(7{3,}|8{3,})|-[19]|-[1-9]0{2,}"
    r"|-?(3276[78]|65535|214748364[78]|4294967295|[\d.]+e\+[2-9]\d+)"  # limits of numeric types
)
_MAX_SENTINELS_PER_TAIL = 3
_MIN_TAIL_VALUES = 5
_ISOLATION_FACTOR = 3


def refuse_sentinels(numbers: np.ndarray, name: str, table_name: str) -> None:
    """Raise if an extreme of the target `numbers` is repeated, isolated and a typical sentinel."""
    extremes = np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)
    if not any(map(_is_typical_sentinel, extremes)):
        return
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    sentinels = _find_sentinels(values, counts) + _find_sentinels(values[::-1], counts[::-1])
    if sentinels:
        texts = list(map(_format_number, sentinels))
        others = values[~np.isin(values, sentinels)]
        rows = counted(int(counts[np.isin(values, sentinels)].sum()), "row")
        raise InputError(
            f"The target {quote(name)} is {' or '.join(texts)} in {rows} of {table_name}, far from "
            f"its other values ({others[0]:g} to {others[-1]:g}). If that marks a missing value, "
            f'give --na-values={",".join(texts)}. If it is a real value, give --na-values "".'
        )


def _find_sentinels(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Return the sentinels at the start of the distinct `values`, sorted in either direction."""
    for index in range(min(_MAX_SENTINELS_PER_TAIL, len(values) - 2)):
        if counts[index] < 2 or not _is_typical_sentinel(values[index]):
            break
        if _is_isolated(values[index], values[index + 1 :]):
            return values[: index + 1].tolist()
    return []


def _is_isolated(value: float, others: np.ndarray) -> bool:
    """Compare the distance from `value` to `others[0]` with the spread of that tail of `others`."""
    tail = others[: max(_MIN_TAIL_VALUES, len(others) // 10)]
    distance = abs(value - tail[0])
    if value < 0 <= others.min():  # the only negative value
        is_nines = _format_number(value).startswith("-99")
        return is_nines or distance > _ISOLATION_FACTOR * np.median(np.abs(np.diff(tail)))
    is_price_list = (tail % 10 == 9).all()  # 9, 19, 29, 99
    return not is_price_list and distance > _ISOLATION_FACTOR * np.ptp(tail)


def _is_typical_sentinel(value: float) -> bool:
    return _SENTINEL.fullmatch(_format_number(value)) is not None


def _format_number(value: float) -> str:
    """Return the shortest text that --na-values matches with `value`, even if it was a float32."""
    with np.errstate(over="ignore"):
        is_float32 = not value.is_integer() and float(np.float32(value)) == value
    return str(np.float32(value) if is_float32 else value).removesuffix(".0")
