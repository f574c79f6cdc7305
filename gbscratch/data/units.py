"""Units: percentages, currencies, durations, time zones. A cell in another one is refused.

20 for 20%, or a clock that has lost its zone, would be read without a fault and predicted wrongly.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import (
    Cells,
    contains,
    find_matches,
    to_numpy,
    without_missing_words,
)
from gbscratch.data.currencies import CREDIT, DEBIT, extract_currencies
from gbscratch.data.numbers import NUMBERS, find_percentages
from gbscratch.data.sampling import some_of
from gbscratch.data.table import Table
from gbscratch.data.wording import quote
from gbscratch.errors import InputError

Unit = Literal["plain", "percent", "duration"]
Zone = Literal["none", "utc", "other"]

_LARGEST_FRACTION = 2.0
_UTC_NAMES = ("UTC", "Etc/UTC", "GMT", "+00:00")
_ZONE_IN_TEXT = r"([ T:]\d\d?(:\d\d)+|\d{{8}}T(\d\d)+)(\.\d+)?( ?[AaPp][Mm])? ?({})$"
_ZONE_SAMPLE = 1_000
_LEGACY_CURRENCIES = {"$", "EUR", "GBP", "¥", "INR"}


def learn_unit(table: Table, name: str) -> tuple[Unit, float]:
    """A numeric column's unit, and the largest size that is written in it."""
    cells, values = table.cells(name), table.read_values(name, NUMBERS)
    unit: Unit = "duration" if cells.is_duration else "plain"
    if (is_percent := _mask_percentages(table, name)).any():
        unit, values = "percent", values[is_percent]
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    if np.isinf(largest):
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return unit, float(largest)


def _mask_percentages(table: Table, name: str) -> np.ndarray:
    """`find_percentages`, without scanning the text of a column that parsed as plain numbers."""
    values = table.cells(name).values
    is_plain = table.attempt(name, NUMBERS).is_plain
    return np.zeros(len(values), bool) if is_plain else find_percentages(values)


def read_in_unit(table: Table, name: str, unit: Unit, largest: float) -> np.ndarray:
    """Each row's number, for a column of which `learn_unit` said this."""
    if unit == "duration":
        return _read_durations(table, name)
    numbers = table.read(name, NUMBERS)
    if unit == "plain" and table.holds_plain_numbers(name):
        return numbers
    cells = table.cells(name)
    is_percent = _mask_percentages(table, name)
    if cells.is_duration:
        problem = "a duration, but the training table held plain numbers. Convert it to their unit"
        _refuse(table, name, to_numpy(cells.values.is_valid()), problem)
    elif unit == "percent":
        # A spreadsheet or a frame holds 20% as 0.2, which is right as it is.
        sizes = np.abs(table.read_values(name, NUMBERS))
        is_large = np.isfinite(sizes) & (sizes > np.clip(1, 2 * largest, 10 * largest))
        problem = "but the column holds percentages. Give it its % sign, or write it as a fraction"
        _refuse(table, name, is_large & ~is_percent, problem)
    elif largest > _LARGEST_FRACTION:
        problem = f"but the training table held plain numbers up to {largest:g}. Write it as there"
        _refuse(table, name, is_percent, problem)
    return numbers


def learn_currency(table: Table, name: str) -> str:
    """Return a numeric column's currency, or "". Raise if its amounts are not comparable."""
    if table.cells(name).is_text and not table.attempt(name, NUMBERS).is_plain:
        _check_debit_signs(table, name)
    return require_currency(table, name, "")


def require_currency(table: Table, name: str, expected: str | None) -> str:
    """Return the column's currency. Raise if it has several, or another than `expected`.

    "" expects any one. None is for models of version 0.1, which accept a mixture of symbols.
    """
    currencies = () if table.holds_plain_numbers(name) else table.attempt(name, NUMBERS).currencies
    if not currencies or (expected is None and set(currencies) <= _LEGACY_CURRENCIES):
        return ""
    currency = expected or currencies[0]
    if currencies != (currency,):
        is_other = pc.not_equal(extract_currencies(table.cells(name).values), currency)
        problem = (
            f"but the training table held amounts in {currency}. Convert it to that currency"
            if expected
            else f"in another currency than the {currency} of other rows. Convert the column to "
            "one currency, or name it in --drop"
        )
        _refuse(table, name, to_numpy(is_other.fill_null(False)), problem)
    return currency


def check_target_unit(tables: Sequence[Table], name: str) -> list[str]:
    """A notice if the target is converted. Raises unless all tables have the first one's unit."""
    unit, largest = learn_unit(tables[0], name)
    currency = learn_currency(tables[0], name)
    for table in tables:
        read_in_unit(table, name, unit, largest)
    for table in tables[1:]:
        require_currency(table, name, currency)
    if unit == "plain":
        return []
    converted = "fractions: 0.25 is 25%" if unit == "percent" else "in seconds"
    return [f"Predictions of {quote(name)}, and their errors, are {converted}."]


def zone_of(cells: Cells) -> Zone:
    """The time zone that a column of dates states. One with no value agrees with any, as UTC."""
    values = cells.values
    if pa.types.is_timestamp(values.type) and values.null_count < len(values):
        return "none" if cells.zone is None else "utc" if cells.zone in _UTC_NAMES else "other"
    text = without_missing_words(some_of(values.drop_null(), _ZONE_SAMPLE).cast(pa.large_string()))

    def count(zones: str) -> int:
        return pc.match_substring_regex(text, _ZONE_IN_TEXT.format(zones)).true_count

    in_utc = count(r"Z|UTC|GMT|[-+]00:?(00)?")
    if count(r"Z|UTC|GMT|[-+]\d\d:?(\d\d)?") > in_utc:
        return "other"
    return "utc" if in_utc or text.null_count == len(text) else "none"


def require_zone(table: Table, name: str, learned: Zone) -> None:
    """Raise if one of the two tables tells local times, and the other does not say where."""
    cells = table.cells(name)
    zones = {learned, zone_of(cells)}
    if zones == {"none", "other"}:
        problem = {
            "other": "with no time zone, but the training table had one. Add the zone",
            "none": "with a time zone, but the training table had none. Remove the zone",
        }[learned]
        _refuse(table, name, to_numpy(cells.values.is_valid()), problem)
    elif "other" in zones and cells.is_text:
        problem = "with no time zone, but other rows have one. Add the zone"
        _refuse(table, name, find_matches(cells.values, _ZONE_IN_TEXT.format("")), problem)


def _check_debit_signs(table: Table, name: str) -> None:
    """DR is positive beside CR, but on a bank statement with no CR it is the negative side."""
    cells = table.cells(name)
    if not (contains(cells.values, "D") or contains(cells.values, "d")):
        return
    is_debit = find_matches(cells.values, DEBIT)
    is_unmarked = ~is_debit & (np.abs(table.read_values(name, NUMBERS)) > 0)
    if is_unmarked.any() and not find_matches(cells.values, CREDIT).any():
        problem = "but no amount has CR, so its sign is unknown. Give negative ones a minus sign"
        _refuse(table, name, is_debit, problem)


def _read_durations(table: Table, name: str) -> np.ndarray:
    """In seconds. A bare number could be in any unit: pandas saves days, and JSON milliseconds."""
    cells = table.cells(name)
    if cells.is_duration:
        return table.read(name, NUMBERS)
    text = pd.Series(without_missing_words(cells.text), dtype="str")
    # pandas would skip a decimal comma, and read "1,5 h" as 15 hours.
    spelt = text.where(text.str.contains(r"[:A-Za-z]") & ~text.str.contains(r"\d,\d"))
    seconds = pd.to_timedelta(spelt, errors="coerce").dt.total_seconds()
    problem = 'but the training table held durations. Write it as one, such as "02:07:44"'
    _refuse(table, name, (seconds.isna() & text.notna()).to_numpy(), problem)
    return cells.spread(seconds.to_numpy())


def _refuse(table: Table, name: str, is_meant: np.ndarray, problem: str) -> None:
    if is_meant.any():
        raise InputError(f"{table.describe(name, is_meant)}, {problem}.")
