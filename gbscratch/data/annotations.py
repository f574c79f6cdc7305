"""Finds annotations: description rows under a header, and titles, headings and footnotes.

A row is an annotation only if it has text that does not belong in its column, and no cell that
does. What belongs is learned from a sample of each column.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from gbscratch.data.cells import MISSING_WORDS, as_written
from gbscratch.data.layout import UNNAMED
from gbscratch.data.table import Table
from gbscratch.data.table_profile import find_cells, sample_slices

DESCRIPTION, NOTE, HEADING = "description row", "note", "section heading"

_SAMPLE_ROWS = 200
_MAX_DESCRIPTION_ROWS = 5
_MAX_NOTE_ROWS = 200
_MAX_HEADING_CANDIDATES = 1_000
# A number, an amount or a date, possibly censored ("<0.1") or mistyped ("12..5").
_NUMERIC = re.compile(r"[-+−<>≤≥~=($€£¥₹ ]*[.,]?\d[-+\d.,:/\s'’eETZ%$€£¥₹)]*|(?i:[-+]?inf(inity)?)")
_KEYWORD = re.compile(
    r"(?i)((data )?sources?|(foot)?notes?|quellen?|fuentes?|fonte|anmerkung(en)?|hinweis) ?:"
)
_NOTE_MARKER = re.compile(
    r"(?i)[#*†‡©¹²³]+\s*[^\W\d_]|#+\s|(//|--)\s*\w|[-=_*`]{3,}$|\x1a$|(\(\w\)|\[\w\]|\d\))\s+\w"
    r"|\(?\d+ (rows?|row\(s\)|records?)\b|page \d|end of |confidential|copyright"
    r"|(report )?(generated|exported|printed|downloaded|extracted|last updated)\b"
)


def format_cells(frame: pd.DataFrame, index: int) -> list[str]:
    """Return the row at `index` as trimmed text, with "" for an empty cell."""
    # frame.iloc[index] would cast the cells to a common dtype, which fails for large integers.
    cells = (frame.iat[index, column] for column in range(frame.shape[1]))
    return _format_values(np.fromiter(cells, object))


def _format_values(values: pd.Series | np.ndarray) -> list[str]:
    cells = zip(values.tolist(), pd.isna(values).tolist(), strict=True)
    return ["" if is_empty else as_written(value).strip() for value, is_empty in cells]


def _get_shape(text: str) -> str:
    """Return "a a-0" for "Ann Lee-42"."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", text))


@dataclass(frozen=True)
class _ColumnProfile:
    """A sample of a column's values, without the rows that are being judged."""

    values: Sequence[str]
    is_numeric: bool

    @cached_property
    def is_categorical(self) -> bool:
        return not self.is_numeric and 0 < 4 * len(set(self.values)) <= len(self.values)

    def resembles(self, text: str) -> bool:
        """Whether `text` could be a value of the column, or the start of a truncated one."""
        if self.is_numeric:
            return not re.search(r"[^\W\d_]", text) or _NUMERIC.fullmatch(text) is not None
        if self.is_categorical:
            return any(value.startswith(text) for value in self.values)
        shapes = set(map(_get_shape, self.values))
        is_free_text = len(shapes) > max(3, len(self.values) / 5)
        return is_free_text or any(shape.startswith(_get_shape(text)) for shape in shapes)

    def is_prose(self, text: str) -> bool:
        """Whether `text` is a phrase or a question, in a column that has none."""
        word_count = max((len(value.split()) for value in self.values), default=0)
        has_more_words = len(text.split()) > word_count + 1
        return not self.resembles(text) and (
            self.is_numeric or has_more_words or re.search(r'[:?](\s|$)|^\{"', text) is not None
        )


class AnnotationFinder:
    """Examines the rows next to each header, the last rows, and rows with only a first cell."""

    def __init__(
        self,
        table: Table,
        header_indices: Sequence[int],
        is_excluded: np.ndarray,
        categories: Mapping[str, Collection[str]],
    ) -> None:
        self._table, self._frame = table, table.frame.copy(deep=False)
        self._frame.attrs = {}  # pandas copies them with every row and column
        self._missing_words = MISSING_WORDS | set(table.frame.attrs.get("na_values") or ())
        self._header_indices, self._is_excluded = header_indices, is_excluded
        self._categories = categories
        # Not functools.cache on bound methods: that cycle would keep the table in memory.
        self._cells_by_row: dict[int, dict[int, str]] = {}
        self._samples_by_column: dict[int, dict[int, str]] = {}

    def find_all(self) -> dict[str, list[int]]:
        """Return the indices of the annotation rows, by kind."""
        result: dict[str, list[int]] = {DESCRIPTION: [], NOTE: [], HEADING: []}
        starts = [0, *(index + 1 for index in self._header_indices)]
        stops = [*self._header_indices, len(self._frame)]
        for start, stop in zip(starts, stops, strict=True):
            result[DESCRIPTION] += self._find_descriptions(range(start, stop))
            result[NOTE] += self._find_trailing_notes(range(start, stop))
        for index in self._find_heading_candidates():
            if self._is_note(index, is_title=False, is_trailing=False):
                has_marker = self._has_marker(*next(iter(self._get_cells(index).items())), index)
                result[NOTE if has_marker else HEADING].append(index)
        return result

    def _find_descriptions(self, segment: range) -> list[int]:
        """Return the rows from the start of `segment` that describe the columns below them."""
        rows = list(islice(self._filter_filled(segment), _MAX_DESCRIPTION_ROWS + 1))
        for count, index in enumerate(rows):
            if not self._is_description(index):
                return rows[:count]
        return []

    def _is_description(self, index: int) -> bool:
        score = 0.0
        names, last_row = self._frame.columns, self._get_cells(len(self._frame) - 1)
        # An unnamed column may number all rows, descriptions included.
        cells = {
            c: t for c, t in self._get_cells(index).items() if not names[c].startswith(UNNAMED)
        }
        for column, text in cells.items():  # the last row usually spares sampling the column
            if _NUMERIC.fullmatch(text) and (
                _NUMERIC.fullmatch(last_row.get(column, "")) or self._fits(column, text, index)
            ):
                return False
        for column, text in cells.items():
            profile = self._get_profile(column, index)
            if profile.is_numeric:  # "12 kg" is a mistyped value; "kg" and "1/s" are units
                score += not re.match(r"\W?\d[\d.,]*( ?[^\W\d_]+)?$", text)
            elif profile.is_categorical and profile.is_prose(text):
                score += 0.5
        # A constant column, such as the name of the source file, says nothing about the row.
        return score >= 1 and not any(
            self._is_recurring(column, text)
            for column, text in cells.items()
            if score < 2 or len(set(self._get_profile(column, index).values)) > 1
        )

    def _find_trailing_notes(self, segment: range) -> list[int]:
        """Return the notes at the end of `segment`, with the empty rows below the data."""
        is_title = segment.stop < len(self._frame)
        last_rows = segment[: -_MAX_NOTE_ROWS - 1 : -1]
        footer_start = self._find_footer_start(last_rows)
        notes: list[int] = []
        for index in self._filter_filled(last_rows):
            column, text = next(iter(self._get_cells(index).items()))
            is_footer = index >= footer_start and not self._get_profile(column, index).resembles(
                text
            )
            if not (is_footer or self._is_note(index, is_title, is_trailing=True)):
                return notes
            notes.append(index)
        return notes if len(segment) > len(last_rows) or segment.start else []

    def _find_footer_start(self, last_rows: range) -> int:
        """Return the index of the blank line or row below which there are only short rows."""
        starts = [self._table.frame.attrs.get("footer_start") or len(self._frame)]
        if self._frame.shape[1] > 1:
            short_rows = takewhile(lambda index: len(self._get_cells(index)) <= 1, last_rows)
            starts += [index for index in short_rows if not self._get_cells(index)]
        return min(starts)

    def _is_note(self, index: int, is_title: bool, is_trailing: bool) -> bool:
        if not (cells := self._get_cells(index)):
            return False
        column, text = next(iter(cells.items()))
        has_marker = self._has_marker(column, text, index)
        if has_marker and len(cells) == 1:
            return True
        if not has_marker and len(cells) > 2:
            return False
        profile, width = self._get_profile(column, index), self._frame.shape[1]
        if profile.resembles(text) or width == 1:
            return False
        if has_marker:  # unquoted separators may have split the note into several cells
            has_data = any(self._fits(*cell, index) for cell in list(cells.items())[1:])
            return not has_data or (is_trailing and _KEYWORD.match(text) is not None)
        if len(cells) == 1:
            return profile.is_prose(text) or (is_title and not self._is_recurring(column, text))
        # A label and its value, such as "Exported by:,Ann".
        if not is_trailing:
            return False
        other_column, value = list(cells.items())[1]
        other_profile = self._get_profile(other_column, index)
        is_misplaced = other_profile.is_numeric and not other_profile.resembles(value)
        return text.endswith(":") or (profile.is_prose(text) and (width > 2 or is_misplaced))

    def _has_marker(self, column: int, text: str, index: int) -> bool:
        """Whether `text` starts like a note, in a column whose values usually do not."""
        if not (_KEYWORD.match(text) or _NOTE_MARKER.match(text)):
            return False
        values = self._get_profile(column, index).values
        marked_count = sum(bool(_KEYWORD.match(v) or _NOTE_MARKER.match(v)) for v in values)
        return marked_count <= min(3, len(values) / 3) and text not in values

    def _fits(self, column: int, text: str, index: int) -> bool:
        profile = self._get_profile(column, index)
        return bool(_NUMERIC.fullmatch(text)) if profile.is_numeric else text in profile.values

    def _is_recurring(self, column: int, text: str) -> bool:
        """Whether the column has `text` more often than once under each header."""
        if text in self._categories.get(self._frame.columns[column], ()):
            return True
        is_equal = find_cells(self._table, self._frame.columns[column], [text])
        return bool(is_equal.sum() > len(self._header_indices) + 1)

    def _find_heading_candidates(self) -> list[int]:
        """Return the rows in which only the first cell is filled."""
        width = self._frame.shape[1]
        if width == 1 or not pd.api.types.is_string_dtype(self._frame.iloc[:, 0].dtype):
            return []
        indices = np.flatnonzero(self._frame.iloc[:, -1].isna())
        for column in range(1, width - 1):
            if not len(indices):
                break
            indices = indices[self._frame.iloc[indices, column].isna().to_numpy()]
        return indices[:_MAX_HEADING_CANDIDATES].tolist()

    def _filter_filled(self, indices: range) -> Iterable[int]:
        return (i for i in indices if not self._is_excluded[i] and self._get_cells(i))

    def _get_cells(self, index: int) -> dict[int, str]:
        """Return column index -> text, for the cells of a row that are not missing."""
        if index not in self._cells_by_row:
            cells = enumerate(format_cells(self._frame, index))
            self._cells_by_row[index] = self._drop_missing(cells)
        return self._cells_by_row[index]

    def _drop_missing(self, cells: Iterable[tuple[int, str]]) -> dict[int, str]:
        return {index: text for index, text in cells if text and text not in self._missing_words}

    def _get_profile(self, column: int, judged_index: int) -> _ColumnProfile:
        sample = self._get_column_sample(column)
        values = [text for index, text in sample.items() if index != judged_index]
        if (categories := self._categories.get(self._frame.columns[column])) is not None:
            return _ColumnProfile([*islice(categories, _SAMPLE_ROWS)] * 4, is_numeric=False)
        # In a short table, description rows may outnumber the numbers below them.
        is_number = [_NUMERIC.fullmatch(value) is not None for value in values]
        first_number = is_number.index(True) if any(is_number[:_MAX_DESCRIPTION_ROWS]) else 0
        return _ColumnProfile(values, bool(values and np.mean(is_number[first_number:]) >= 0.75))

    def _get_column_sample(self, column: int) -> dict[int, str]:
        """Return row index -> text, for the sampled rows that have a value in `column`."""
        if column not in self._samples_by_column:
            texts = _format_values(self._sample.iloc[:, column])
            cells = zip(self._sample.index, texts, strict=True)
            self._samples_by_column[column] = self._drop_missing(cells)
        return self._samples_by_column[column]

    @cached_property
    def _sample(self) -> pd.DataFrame:
        """Evenly spaced rows, without those that are too sparse to be typical."""
        sample = sample_slices(self._frame, self._is_excluded, 8, _SAMPLE_ROWS // 8)
        filled_counts = sample.notna().to_numpy().sum(axis=1)
        return sample[filled_counts >= min(2, filled_counts.max(initial=0))]
