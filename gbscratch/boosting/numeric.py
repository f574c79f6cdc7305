"""Conversion of numeric columns to float64, including object columns and integers beyond 2^53."""

import itertools
import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd

from gbscratch.boosting.frames import convert_to_objects

BUILTIN_NUMBER_TYPES = {int, float, bool}

_MAX_EXACT_INTEGER = 2**53
_MAX_SAMPLED_VALUES = 2048  # far more than the 255 bins that a feature can have


def is_number_type(value_type: type) -> bool:
    is_number = issubclass(value_type, numbers.Real | Decimal | np.bool_)
    return is_number and value_type is not np.timedelta64  # which NumPy registers as an integer


def parse_number(value: Any) -> int | float | None:
    """Convert a number or a numeric string to a built-in number. Return None for other values."""
    if isinstance(value, str):
        try:
            return int(value) if value.strip().lstrip("+-").isdecimal() else float(value)
        except ValueError:
            return None
    if type(value) in BUILTIN_NUMBER_TYPES:
        return value
    if not is_number_type(type(value)):
        return None
    if isinstance(value, np.generic) and type(item := value.item()) in BUILTIN_NUMBER_TYPES:
        return item
    return int(value) if float(value).is_integer() and value == int(value) else float(value)


def has_large_values(array: np.ndarray) -> bool:
    """Return whether any value is in the range where float64 skips integers."""
    bounds = np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)
    return bool(bounds[0] <= -_MAX_EXACT_INTEGER or bounds[1] >= _MAX_EXACT_INTEGER)


def convert_builtin_numbers(array: np.ndarray) -> np.ndarray | None:
    """Return `array` as float64 if every element is an int, float or bool, and otherwise None."""
    return array.astype(float) if set(map(type, array.flat)) <= BUILTIN_NUMBER_TYPES else None


def convert_to_floats(values: Any) -> np.ndarray:
    """Return a numeric array with NaN for missing values. Raise ValueError for a non-number."""
    if values.dtype.kind in "fiub":
        return values if isinstance(values, np.ndarray) else values.to_numpy(float, na_value=np.nan)
    objects = convert_to_objects(values)
    if (floats := convert_builtin_numbers(objects)) is not None:
        return floats
    floats = np.full(len(objects), np.nan)
    is_present, present_numbers = _extract_numbers(objects)
    floats[is_present] = present_numbers
    return floats


def _extract_numbers(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of non-missing rows, and their exact values as an integer or object array."""
    is_present = ~pd.isna(values)
    if values.dtype.kind in "iu":
        return is_present, np.asarray(values[is_present])
    objects = convert_to_objects(values)[is_present]
    parsed = [*map(parse_number, objects)]
    if None in parsed:
        raise ValueError(f"must hold numbers, but holds {objects[parsed.index(None)]!r}")
    return is_present, np.array(parsed, object)


@dataclass
class RankEncoder:
    """Encodes a value as the number of `thresholds` below it, using exact comparisons.

    Trees depend only on the order of a feature's values, which float64 loses beyond 2^53.
    """

    thresholds: list[int | float]

    @classmethod
    def fit(cls, values: Any) -> Self | None:
        """Return an encoder if float64 would merge distinct `values`, and otherwise None."""
        if values.dtype.kind in "fb" or not has_large_values(convert_to_floats(values)):
            return None
        distinct, counts = np.unique(_extract_numbers(values)[1], return_counts=True)
        if np.diff(distinct.astype(float)).all():
            return None
        # Keep the thresholds on both sides of each quantile, which isolates the frequent values.
        indices = np.arange(len(distinct))
        if len(distinct) > _MAX_SAMPLED_VALUES:
            indices = counts.cumsum().searchsorted(
                np.linspace(1, counts.sum(), _MAX_SAMPLED_VALUES)
            )
        indices = np.unique(np.clip([indices - 1, indices], 0, len(distinct) - 2))
        neighbors = zip(distinct[indices].tolist(), distinct[indices + 1].tolist(), strict=True)
        return cls([*itertools.starmap(_compute_threshold, neighbors)])

    def transform(self, values: Any) -> np.ndarray:
        is_present, present_numbers = _extract_numbers(values)
        thresholds = np.array(self.thresholds)
        if not thresholds.dtype == present_numbers.dtype == np.int64:  # avoid a cast to float64
            thresholds = np.array(self.thresholds, object)
        ranks = np.full(len(values), np.nan)
        ranks[is_present] = thresholds.searchsorted(present_numbers)
        return ranks


def _compute_threshold(lower: int | float, upper: int | float) -> int | float:
    return (lower + upper) // 2 if type(lower) is type(upper) is int else lower
