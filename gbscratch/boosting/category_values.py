"""Category values as built-in scalars, independent of the container or dtype that held them."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from gbscratch.boosting.frames import convert_to_objects
from gbscratch.boosting.numeric import BUILTIN_NUMBER_TYPES, is_number_type, parse_number
from gbscratch.boosting.temporal import DATETIME_TYPES, DURATION_TYPES, is_temporal

Level = str | int | float

_BUILTIN_TYPES = BUILTIN_NUMBER_TYPES | {str}
_MIDNIGHT = " 00:00:00"
_MAX_RARE_FRACTION = 0.05  # of the rows
_MIN_NUMBERS_PER_MARKER = 10  # distinct numbers per distinct non-numeric value, such as "?"


def is_categorical(values: Any) -> bool:
    """Return whether a column holds categories. If not, it must convert to numbers or times."""
    if values.dtype != object:
        return isinstance(values, pd.Categorical) or dtypes.is_string_dtype(values.dtype)
    if dtypes.infer_dtype(values) == "string":
        return True
    if is_temporal(values):
        return False
    values = values[~pd.isna(values)]
    number_types = set(filter(is_number_type, set(map(type, values))))
    is_number = np.array([type(value) in number_types for value in values], bool)
    if is_number.all() or not is_number.any():
        return not is_number.all()
    return _is_mixed_column_categorical(values[is_number], values[~is_number])


def _is_mixed_column_categorical(numbers: np.ndarray, others: np.ndarray) -> bool:
    """Distinguish codes such as [10, "10", "A"] from measurements with a few stray strings."""
    max_rare_count = max(1, _MAX_RARE_FRACTION * (len(numbers) + len(others)))
    parsed = [*map(parse_number, others)]
    marker_count = len({value for value, n in zip(others, parsed, strict=True) if n is None})
    distinct_numbers = {n for n in [*map(parse_number, set(numbers)), *parsed] if n is not None}
    if len(others) <= max_rare_count:
        return len(distinct_numbers) <= marker_count
    has_many_numeric_strings = len(parsed) - parsed.count(None) > max_rare_count
    if has_many_numeric_strings and all(number % 1 == 0 for number in distinct_numbers):
        return True
    return len(distinct_numbers) < _MIN_NUMBERS_PER_MARKER * marker_count


def factorize_categories(values: Any, normalize: bool = True) -> tuple[np.ndarray, list[Level]]:
    """Return each row's category index (-1 if missing), and the categories.

    `normalize=False` gives the representation that models of formats 1 and 2 store.
    """
    if len(values) == 1 and isinstance(values, np.ndarray) and type(values[0]) is str:
        return np.zeros(1, np.intp), [values[0]]  # fast path for one-row predictions
    if isinstance(values, pd.Categorical):
        indices, uniques = values.codes, values.categories.array
        if len(uniques) > 50 * len(indices):  # look up only the categories in use
            used_codes, indices = np.unique(indices, return_inverse=True)
            indices -= used_codes[0] < 0
            uniques = uniques.take(used_codes[used_codes >= 0])
    else:
        try:
            indices, uniques = pd.factorize(values)
        except TypeError as error:
            raise ValueError(f"must hold scalar values ({error})") from None
    if normalize and uniques.dtype.kind in "mM":
        uniques = convert_to_objects(uniques)
    categories = np.asarray(uniques).tolist()
    if not set(map(type, categories)) <= _BUILTIN_TYPES:
        categories = [*map(normalize_category if normalize else _convert_to_builtin, categories)]
    return indices, categories


def normalize_category(value: Any) -> Level:
    """Return the same built-in scalar for equal values of any type, unit or time zone."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, DURATION_TYPES):
        return str(pd.Timedelta(value))
    if isinstance(value, DATETIME_TYPES):
        time = pd.Timestamp(value)
        return str(time.tz_convert("UTC") if time.tz else time).removesuffix(_MIDNIGHT)
    number = parse_number(value) if is_number_type(type(value)) else None
    return str(value) if number is None else number


def _convert_to_builtin(value: Any) -> Level:
    if type(value) in _BUILTIN_TYPES:
        return value
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def get_aliases(category: Level) -> list[Level]:
    """Return the other spellings of a category: 10 for "10", and "10" and "10.0" for 10.

    Only a number's default formatting counts, so "010" and "1.10" have no alias. A timestamp
    at midnight has its date as an alias.
    """
    if isinstance(category, str):
        if category.endswith(_MIDNIGHT):
            return [category.removesuffix(_MIDNIGHT)]
        number = parse_number(category)
        return [number] if number is not None and str(number) == category else []
    is_integer = isinstance(category, int) or category.is_integer()
    return [str(int(category)), f"{int(category)}.0"] if is_integer else [str(category)]


def find_categories(values: Any) -> list[Level]:
    """Return the distinct categories, sorted so that the order of the rows has no effect."""
    categories = set(factorize_categories(values)[1])
    strings = {category for category in categories if isinstance(category, str)}
    numbers = categories - strings
    if strings:
        numbers = {number for number in numbers if strings.isdisjoint(get_aliases(number))}
    return [*sorted(numbers), *sorted(strings)]
