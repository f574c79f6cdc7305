"""A Table reads the columns of a frame as numbers or dates, and settles what is ambiguous."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import TypeGuard, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from gbscratch.data.cells import Cells, contains
from gbscratch.data.dates import DATES
from gbscratch.data.frames import Frame, convert_to_pandas
from gbscratch.data.layout import unique_names
from gbscratch.data.markers import Markers
from gbscratch.data.notation import Notation, Reading
from gbscratch.data.numbers import NUMBERS, find_percentages
from gbscratch.data.sampling import some_of
from gbscratch.data.wording import quote
from gbscratch.errors import InputError, suggest

_ANY = "any"
_DECIMAL_BY_SEPARATOR = {",": ".", ";": ","}
_PROBE_VALUES = 200
_ROWS_WORTH_THREADS = 50_000
_MAX_BATCH_CONVERSION_ROWS = 100

Item = TypeVar("Item")
Result = TypeVar("Result")


def with_text_names(frame: Frame) -> pd.DataFrame:
    """`frame` with unique text names and rows numbered from 0. A named index becomes a column."""
    frame = convert_to_pandas(frame)
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    labels = frame.columns.tolist()
    frame = frame.reset_index(drop=True)
    if not _are_unique_names(tuple(labels)):
        frame.columns = unique_names(labels)
    return frame


def has_text_names(frame: object) -> TypeGuard[pd.DataFrame]:
    """Return whether `with_text_names` would only copy `frame`."""
    return (
        isinstance(frame, pd.DataFrame)
        and isinstance(index := frame.index, pd.RangeIndex)
        and (index.start, index.step, index.name) == (0, 1, None)
        and _are_unique_names(tuple(frame.columns.tolist()))
    )


@lru_cache(maxsize=8)  # a served model receives the same columns in every request
def _are_unique_names(labels: tuple[object, ...]) -> bool:
    return tuple(unique_names(labels)) == labels


def name_of(frame: pd.DataFrame) -> str:
    """What messages call `frame`: its file's name, if it was read from one."""
    return frame.attrs.get("name", "the table")


class Table:
    """The columns of `frame`, each read at most once. Its index numbers the rows in messages.

    Where text such as 1,234 or 01/02/2024 can be read in two ways, the first of these decides:
    the user's option, the rest of the column, the other columns, and the `learned` conventions
    of the training table. Without any of them, reading stops with a message.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        learned: Mapping[str, str | None] | None = None,
        used: Iterable[str] | None = None,
        *,
        na_values: Iterable[str] = (),
        is_legacy: bool = False,
    ) -> None:
        """If only some columns are `used`, the others have no say in what is ambiguous.

        `na_values` are added to those in `frame.attrs`. `is_legacy` is for models of version 0.1,
        which read bytes and periods as they print, and never tried a learned "ymd".
        """
        self.markers = Markers([*na_values, *(frame.attrs.get("na_values") or ())])
        self._is_legacy = is_legacy
        self.frame, self._used = frame, frame if used is None else used
        self.name = name_of(frame)
        self._learned = learned or {}
        self._cells: dict[str, Cells] = {}
        self._probes: dict[tuple[str, Notation], dict[str, Reading]] = {}
        self._readings: dict[tuple[str, Notation], dict[str, Reading]] = {}
        self._shown: dict[Notation, str | None] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self._is_plain

    def only(self, positions: np.ndarray) -> "Table":
        """The table of some of the rows, which keep their numbers."""
        frame = self.frame.iloc[positions]
        return Table(frame, self._learned, na_values=self.markers.values, is_legacy=self._is_legacy)

    def map(self, work: Callable[[Item], Result], columns: Iterable[Item]) -> list[Result]:
        """`work` for each column, in order. Long ones use every core: Arrow frees the GIL."""
        if len(self) < _ROWS_WORTH_THREADS:
            return [work(column) for column in columns]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(work, columns))

    def require(self, column: str, option: str) -> None:
        """Raise unless the table has the column that `option` names."""
        if column not in self:
            remedy = suggest(column, self.frame.columns)
            if self.frame.shape[1] == 1 and "separator" in self.frame.attrs:
                remedy = f"Its only column is {quote(self.frame.columns[0])}: give --separator."
            raise InputError(f'No column "{column}" in {self.name} for {option}. {remedy}')

    def cells(self, column: str) -> Cells:
        """The cells of a column."""
        if column not in self._cells:
            self._cells[column] = Cells(self.frame[column], self.markers, not self._is_legacy)
        return self._cells[column]

    def holds_plain_numbers(self, column: str) -> bool:
        """Whether the column is a NumPy array of numbers, which needs no reading."""
        return self._is_plain[column]

    def notation(self, column: str) -> Notation | None:
        """The notation that most of a sample of the column's values are in, if there is one."""
        for notation in (NUMBERS, DATES):
            if any(
                reading.is_mostly_readable for reading in self._probe(column, notation).values()
            ):
                return notation
        return None

    def attempt(self, column: str, notation: Notation) -> Reading:
        """The reading of each of the column's `Cells.values`, some of which may be unreadable."""
        readings = self._best_readings(column, notation)
        first, *others = readings.values()
        if all(np.array_equal(first.values, other.values, equal_nan=True) for other in others):
            return first
        if (convention := self._tie_breaker(column, notation)) in readings:
            return readings[convention]
        differs = ~np.isclose(first.values, others[0].values, rtol=0, atol=0, equal_nan=True)
        raise InputError(
            f"{self.describe(column, differs)}, a {notation.noun} that can be read in two ways. "
            f"Give {notation.remedy}."
        )

    def read(self, column: str, notation: Notation, remedy: str = "") -> np.ndarray:
        """The column as float64, with NaN only where a value is missing."""
        if notation is NUMBERS and self.holds_plain_numbers(column):
            numbers = self._converted_columns.get(column)
            if numbers is None:
                numbers = np.array(self.frame[column].to_numpy(), np.float64)
            return self.markers.mask_numbers(numbers)
        return self.cells(column).spread(self.read_values(column, notation, remedy))

    def read_values(self, column: str, notation: Notation, remedy: str = "") -> np.ndarray:
        """Like `read`, with an entry for each of the column's `Cells.values`."""
        reading = self.attempt(column, notation)
        if reading.unreadable.any():
            raise InputError(
                f"{self.describe(column, reading.unreadable)}, which is not a {notation.noun}. "
                f"Correct or empty such cells{remedy}."
            )
        return reading.values

    def convention(self, notation: Notation) -> str | None:
        """The convention that was stated, or that the columns show, or else the learned one."""
        if notation not in self._shown:
            self._shown[notation] = self._stated(notation) or self._shown_by_columns(notation)
        return self._shown[notation] or self._learned.get(notation.setting)

    def describe(self, column: str, is_meant: np.ndarray) -> str:
        """Where the first of some `Cells.values` is and what it says, to start a message."""
        return self.describe_row(column, int(self.cells(column).spread(is_meant).argmax()))

    def describe_row(self, column: str, position: int) -> str:
        """Where a cell is and what it says, to start a message."""
        value = self.frame[column].iloc[position]
        shown = "empty" if pd.isna(value) is True else quote(str(value).strip())
        row = self.frame.index[position] + 1
        return f"In data row {row:,} of {self.name}, {quote(column)} is {shown}"

    @cached_property
    def _is_plain(self) -> dict[str, bool]:
        dtypes = zip(self.frame.columns.tolist(), self.frame.dtypes.tolist(), strict=True)
        return {name: isinstance(dtype, np.dtype) and dtype.kind in "fiu" for name, dtype in dtypes}

    @cached_property
    def _converted_columns(self) -> dict[str, np.ndarray]:
        """The plain numeric columns of a short table, which cost less together than as Series."""
        is_plain = list(self._is_plain.values())
        if len(self) > _MAX_BATCH_CONVERSION_ROWS or 3 * sum(is_plain) < 2 * len(is_plain):
            return {}
        matrix = self.frame.to_numpy(np.float64 if all(is_plain) else object).T[is_plain]
        return dict(zip(compress(self._is_plain, is_plain), matrix.astype(float), strict=True))

    def _stated(self, notation: Notation) -> str | None:
        return self.frame.attrs.get(notation.setting)

    def _probe(self, column: str, notation: Notation) -> dict[str, Reading]:
        if (column, notation) not in self._probes:
            values = some_of(self.cells(column).values, _PROBE_VALUES)
            learned = None if self._is_legacy else self._learned.get(notation.setting)
            conventions = dict.fromkeys(
                filter(None, (*notation.conventions, learned, self._stated(notation)))
            )
            self._probes[column, notation] = _read_each_way(values, notation, conventions)
        return self._probes[column, notation]

    def _best_readings(self, column: str, notation: Notation) -> dict[str, Reading]:
        """The column under each convention that explains as much of it as any other does."""
        if (column, notation) not in self._readings:
            stated, values = self._stated(notation), self.cells(column).values
            probes = _fittest(self._probe(column, notation))
            conventions = notation.conventions if _ANY in probes else tuple(probes)
            if len(values) <= _PROBE_VALUES and not stated:
                readings = probes  # the probe covered the whole column
            else:
                readings = _read_each_way(values, notation, [stated] if stated else conventions)
            self._readings[column, notation] = {
                convention: self._mask_markers(column, notation, reading)
                for convention, reading in _fittest(readings).items()
            }
        return self._readings[column, notation]

    def _mask_markers(self, column: str, notation: Notation, reading: Reading) -> Reading:
        """Mask markers that only parsing reveals, such as "-999,90" or "$(200)"."""
        cells = self.cells(column)
        if not (self.markers and cells.is_text):
            return reading
        if notation is NUMBERS:
            is_marker = np.isin(reading.values, self.markers.numbers) & ~find_percentages(
                cells.values
            )
        else:
            markers = pa.array(self.markers.values, pa.large_string())
            is_marker = np.isin(reading.values, notation.read(markers, "ymd").values)
        return replace(reading, values=np.where(is_marker, np.nan, reading.values))

    def _shown_by_columns(self, notation: Notation) -> str | None:
        shown = set()
        for column in self._used:
            if self.cells(column).is_text and self.notation(column) is notation:
                (convention, reading), *rivals = self._best_readings(column, notation).items()
                if convention != _ANY and not rivals and not reading.unreadable.any():
                    shown.add(convention)
        return shown.pop() if len(shown) == 1 else None

    def _tie_breaker(self, column: str, notation: Notation) -> str | None:
        """The convention for a column that does not show its own, if one can be trusted."""
        known = self.convention(notation)
        # What training showed cannot turn this file's likely decimal mark into one of thousands.
        likely = _DECIMAL_BY_SEPARATOR.get(self.frame.attrs.get("separator", ""))
        is_learned = notation is NUMBERS and known and not self._shown[notation]
        if (
            is_learned
            and likely
            and likely != known
            and contains(self.cells(column).values, likely)
        ):
            return None
        return known or self._usual(column, notation)

    def _usual(self, column: str, notation: Notation) -> str:
        """1.234 is a fraction, except in the files that writers of decimal commas export."""
        is_doubtful = self.frame.attrs.get("separator") in (";", "\t")
        is_plain = notation is NUMBERS and not contains(self.cells(column).values, ",")
        return "." if is_plain and not is_doubtful else ""


def _read_each_way(
    values: pa.Array, notation: Notation, conventions: Iterable[str]
) -> dict[str, Reading]:
    readings = {}
    for convention in conventions:
        readings[convention] = notation.read(values, convention)
        if readings[convention].is_universal:
            return {_ANY: readings[convention]}
    return readings


def _fittest(readings: dict[str, Reading]) -> dict[str, Reading]:
    faults = {
        convention: np.count_nonzero(reading.unreadable) for convention, reading in readings.items()
    }
    return {c: reading for c, reading in readings.items() if faults[c] == min(faults.values())}
