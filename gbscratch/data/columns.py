"""The four kinds of column. Each turns its cells into the features that models see."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field

from gbscratch.data.cells import find_matches, is_among, to_numpy, without_missing_words
from gbscratch.data.centuries import DEFAULT_LAST_YEAR, apply_last_year, learn_last_year
from gbscratch.data.dates import DATES, DatePart, convert_to_seconds, date_part
from gbscratch.data.labels import FALSE_WORDS, TRUE_WORDS, likeness
from gbscratch.data.local_time import LocalClock
from gbscratch.data.numbers import NUMBERS
from gbscratch.data.numeric_times import convert_numbers, describe_number_format
from gbscratch.data.periods import parse_periods
from gbscratch.data.table import Table
from gbscratch.data.units import Unit, Zone, read_in_unit, require_currency, require_zone, zone_of
from gbscratch.errors import InputError

Feature: TypeAlias = np.ndarray | pd.Categorical
Features: TypeAlias = Mapping[str, Feature] | pd.DataFrame
"""x0, x1, ... in order. For a few rows, building a frame would take longer than predicting."""


class _Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str

    @property
    def feature_names(self) -> list[str]:
        """What to call each of the features that `encode` gives."""
        return [self.name]


class Numeric(_Column):
    """Numbers, in full precision. Infinity stays infinity."""

    kind: Literal["numeric"] = "numeric"
    unit: Unit = "plain"
    largest: float = 0.0
    """The largest size in the training table."""
    currency: str | None = None
    """That of the training table, or "" if it had none. Version 0.1 did not record it."""

    def encode(self, table: Table) -> list[Feature]:
        """The numbers."""
        if self.unit == "plain" and table.holds_plain_numbers(self.name):
            return [table.read(self.name, NUMBERS)]
        numbers = read_in_unit(table, self.name, self.unit, self.largest)
        if self.unit == "duration":
            return [numbers]
        require_currency(table, self.name, self.currency)
        if self.currency is None and (cells := table.cells(self.name)).is_text:
            # Version 0.1 trained on "12,-" as a negative number.
            numbers = np.where(
                cells.spread(find_matches(cells.values, "[.,]-$")), -numbers, numbers
            )
        return [numbers]


class Boolean(_Column):
    """True and false, however they are spelt."""

    kind: Literal["boolean"] = "boolean"

    def encode(self, table: Table) -> list[Feature]:
        """1 for true and 0 for false."""
        cells = table.cells(self.name)
        words = pc.utf8_lower(without_missing_words(cells.text))
        is_true = to_numpy(is_among(words, TRUE_WORDS))
        is_known = is_true | to_numpy(is_among(words, FALSE_WORDS))
        if (is_other := ~is_known & to_numpy(words.is_valid())).any():
            raise InputError(
                f"{table.describe(self.name, is_other)}, which is neither true nor false. "
                "Correct or empty such cells."
            )
        return [cells.spread(np.where(is_known, is_true, np.nan))]


class Date(_Column):
    """Dates, with or without a time of day."""

    kind: Literal["date"] = "date"
    parts: tuple[DatePart, ...]
    zone: Zone = "utc"
    period_frequency: str | None = None
    """The frequency of a column of periods, needed to parse text such as 2020Q1."""
    last_year: int = DEFAULT_LAST_YEAR
    """The latest year that two digits stand for."""
    number_format: str | None = None
    """For a --time column of numbers: its Unix unit or its strptime layout."""
    local_clock: LocalClock | None = None
    """If set, the parts are those of local time instead of UTC."""

    @property
    def feature_names(self) -> list[str]:
        """The column's name with each part's: "joined (month)"."""
        return [f"{self.name} ({part})" for part in self.parts]

    def encode(self, table: Table) -> list[Feature]:
        """A feature for each part."""
        seconds = self.read_seconds(table)
        return [table.cells(self.name).spread(date_part(seconds, part)) for part in self.parts]

    def read_seconds(self, table: Table) -> np.ndarray:
        """Return seconds since 1970, on the column's clock, for each of its `Cells.values`."""
        if self.number_format and table.notation(self.name) is NUMBERS:
            return self._convert_numbers(table, self.number_format)
        seconds = self._parse_dates(table)
        require_zone(table, self.name, self.zone)
        return self.local_clock.convert(table, self.name, seconds) if self.local_clock else seconds

    def _convert_numbers(self, table: Table, number_format: str) -> np.ndarray:
        numbers = table.read_values(self.name, NUMBERS)
        seconds = convert_numbers(numbers, number_format)
        if (is_invalid := np.isnan(seconds) & ~np.isnan(numbers)).any():
            raise InputError(
                f"{table.describe(self.name, is_invalid)}, which is not a "
                f"{describe_number_format(number_format)} as in the training table. Convert it."
            )
        return seconds

    def _parse_dates(self, table: Table) -> np.ndarray:
        cells = table.cells(self.name)
        if self.period_frequency and cells.periods is None:
            periods = parse_periods(without_missing_words(cells.text), self.period_frequency)
            if periods is not None:
                return convert_to_seconds(periods.start_time)
        return read_dates_in_window(table, self.name, self.last_year)


def read_dates_in_window(table: Table, name: str, last_year: int, hint: str = "") -> np.ndarray:
    """Like `Table.read_values` for dates, with no two-digit year later than `last_year`."""
    table.read_values(name, DATES, hint)  # raises for invalid cells
    return apply_last_year(table.attempt(name, DATES), last_year)


def build_date_column(table: Table, name: str, parts: tuple[DatePart, ...]) -> Date:
    """Return a Date that reads new tables the way the training `table` is written."""
    cells = table.cells(name)
    return Date(
        name=name,
        parts=parts,
        zone=zone_of(cells),
        last_year=learn_last_year(table.attempt(name, DATES)),
        period_frequency=None if cells.periods is None else cells.periods.freqstr,
    )


class Categorical(_Column):
    """Levels, kept as they are written."""

    kind: Literal["categorical"] = "categorical"
    levels: tuple[str, ...]
    """Those of the training table."""
    is_numbered: bool = False
    """Whether the levels are numbers, among which NA means that there is none."""
    gap_level: str | None = None
    """What a gap stands for, if training had none but had a level that pandas reads as one."""

    @property
    def has_twins(self) -> bool:
        """Whether only their spelling tells some levels apart, as with 7 and 007."""
        return len(self._spellings) < len(self.levels)

    def encode(self, table: Table) -> list[Feature]:
        """The levels, new ones included."""
        cells = table.cells(self.name)
        text = without_missing_words(cells.text) if self.is_numbered else cells.text
        if self.gap_level is not None:
            text = text.fill_null(self.gap_level)
        return [cells.levels(self._respell(text))]

    def new_levels(self, levels: list[str]) -> list[str]:
        """Those of `levels` that the training table lacks."""
        return [level for level in levels if level not in self._known]

    def _respell(self, text: pa.Array) -> pa.Array:
        """Undo what typing does to a level: a spreadsheet or a frame turns "007" into 7."""
        new = self.new_levels(text.unique().drop_null().to_pylist())
        if not new:
            return text
        known = pa.array([self._spellings.get(likeness(level)) for level in new], text.type)
        return pc.coalesce(known.take(pc.index_in(text, pa.array(new, text.type))), text)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.levels)

    @cached_property
    def _spellings(self) -> dict[str | float, str]:
        """The level behind each likeness that only one level has."""
        alike = defaultdict(list)
        for level in self.levels:
            alike[likeness(level)].append(level)
        return {key: levels[0] for key, levels in alike.items() if len(levels) == 1}


Column = Annotated[Numeric | Boolean | Date | Categorical, Field(discriminator="kind")]
