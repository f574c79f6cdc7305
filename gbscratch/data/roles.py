"""Reads the columns that say how rows are split and weighed: --group, --time and --weight."""

import numpy as np
import pandas as pd

from gbscratch.data.centuries import learn_last_year
from gbscratch.data.columns import Categorical, read_dates_in_window
from gbscratch.data.dates import DATES
from gbscratch.data.large_integers import has_large_integers, read_exact_integers
from gbscratch.data.numbers import NUMBERS
from gbscratch.data.table import Table
from gbscratch.data.units import learn_currency
from gbscratch.data.wording import quote
from gbscratch.errors import InputError


def read_entities(tables: list[Table], name: str) -> np.ndarray:
    """A number for each row's entity, the same in every table, or -1 where it has none."""
    levels = [tables[0].cells(name).levels()]
    for test in tables[1:]:  # which may write "0004" as 4
        levels += Categorical(name=name, levels=tuple(levels[0].categories)).encode(test)
    codes, _ = pd.factorize(pd.api.types.union_categoricals(levels))
    return codes.astype(np.int64)


def read_time_order(tables: list[Table], name: str) -> np.ndarray:
    """Return the times of the rows of all `tables`, the first of which is the training table.

    Integers that float64 would round are replaced by their ranks.
    """
    is_numeric = tables[0].notation(name) is NUMBERS
    last_year = None if is_numeric else learn_last_year(tables[0].attempt(name, DATES))
    times = np.concatenate([read_times(table, name, last_year) for table in tables])
    if is_numeric and all(has_large_integers(table, name) for table in tables):
        integers = np.concatenate([read_exact_integers(table, name) for table in tables])
        exact = pd.Series(integers).infer_objects()  # int64, which sorts faster, if they fit
        return pd.factorize(exact, sort=True)[0].astype(np.float64)
    return times


def read_times(table: Table, name: str, last_year: int | None = None) -> np.ndarray:
    """Each row's date or number. By default, `last_year` is learned from `table`."""
    hint = ", since --time needs dates or numbers"
    if table.notation(name) is NUMBERS:
        times = table.read(name, NUMBERS, hint)
    else:
        last_year = last_year or learn_last_year(table.attempt(name, DATES))
        times = table.cells(name).spread(read_dates_in_window(table, name, last_year, hint))
    _require(table, name, np.isfinite(times), "--time needs a date or a number in every row")
    return times


def read_weights(table: Table, name: str) -> np.ndarray:
    """Each row's weight."""
    weights = table.read(name, NUMBERS, ", since --weight needs numbers")
    is_valid = np.isfinite(weights) & (weights >= 0)
    _require(table, name, is_valid, "--weight needs a finite number, 0 or more, in every row")
    learn_currency(table, name)  # raises for a mixture
    if not weights.any():
        raise InputError(f"Every weight in {quote(name)} of {table.name} is 0. Check --weight.")
    return weights


def _require(table: Table, name: str, is_valid: np.ndarray, rule: str) -> None:
    if not is_valid.all():
        note = " (--na-values applies to this column too)" if table.markers else ""
        raise InputError(
            f"{table.describe_row(name, int(is_valid.argmin()))}{note}, but {rule}. "
            "Correct or remove such rows."
        )
