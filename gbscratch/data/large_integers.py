"""Exact handling of integers beyond 2^53, which float64 rounds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import Cells
from gbscratch.data.numbers import NUMBERS
from gbscratch.data.table import Table

_MIN_INEXACT_INTEGER = 2.0**53  # 2^53 + 1 rounds to it
_MIN_DISTINCT_FRACTION = 0.9


def has_large_integers(table: Table, name: str) -> bool:
    """Return whether a numeric column holds only integers, some of which float64 may round."""
    cells = table.cells(name)
    if not (cells.is_text or pa.types.is_integer(cells.values.type)):
        return False
    numbers = table.attempt(name, NUMBERS).values
    if not np.fmax.reduce(np.abs(numbers), initial=0) >= _MIN_INEXACT_INTEGER:
        return False
    return pc.all(pc.match_substring_regex(_select_numbers(cells, numbers), r"^-?\d+$")).as_py()


def has_integer_collisions(table: Table, name: str) -> bool:
    """Return whether float64 would merge distinct integers of a column of codes.

    A typed column that remains nearly unique as float64, such as nanosecond times, is a quantity.
    """
    if not has_large_integers(table, name):
        return False
    cells, numbers = table.cells(name), table.attempt(name, NUMBERS).values
    float_count = pd.Series(numbers).nunique()
    if not cells.is_text and float_count > _MIN_DISTINCT_FRACTION * len(table):
        return False
    return float_count < len(_select_numbers(cells, numbers).unique())


def read_exact_integers(table: Table, name: str) -> np.ndarray:
    """Return each row's Python int, or None, for a column that `has_large_integers`."""
    cells, numbers = table.cells(name), table.attempt(name, NUMBERS).values
    integers = np.full(len(numbers), None, object)
    integers[~np.isnan(numbers)] = list(map(int, _select_numbers(cells, numbers).to_pylist()))
    return cells.spread(integers)


def _select_numbers(cells: Cells, numbers: np.ndarray) -> pa.Array:
    return cells.text.filter(~np.isnan(numbers))
