"""Finds the rows of a table that are not data: repeated headers, annotations and totals."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gbscratch.data.annotations import HEADING, AnnotationFinder, format_cells
from gbscratch.data.cells import to_numpy
from gbscratch.data.layout import UNNAMED, unique_names
from gbscratch.data.table import Table
from gbscratch.data.table_profile import find_cells
from gbscratch.data.totals import find_totals
from gbscratch.data.wording import counted, quote
from gbscratch.errors import InputError

_HEADER, _TOTAL, _USER_DROPPED = "repeated header", "total", "row named in --drop-rows"
_MAX_LISTED_ROWS = 5


@dataclass(frozen=True)
class NonDataRows:
    """The result of `find_non_data_rows`."""

    mask: np.ndarray
    """bool: True for each row that is not data."""
    indices_by_kind: dict[str, np.ndarray]
    notices: list[str]


def find_non_data_rows(
    table: Table, categories: Mapping[str, Collection[str]] | None = None
) -> NonDataRows:
    """Classify the rows of `table`, honouring `drop_rows` and `keep_rows` in its frame's `attrs`.

    `categories` maps each column that was categorical in training to its categories.
    """
    is_kept, keep_notices = _match_rows(table, "keep_rows")
    is_dropped, drop_notices = _match_rows(table, "drop_rows")
    mask = np.zeros(len(table), bool)
    indices_by_kind: dict[str, np.ndarray] = {}

    def record_rows(kind: str, indices: Sequence[int] | np.ndarray) -> None:
        indices = np.unique(np.asarray(indices, np.intp))
        if len(indices := indices[~(mask | is_kept)[indices]]):
            mask[indices] = True
            indices_by_kind[kind] = indices

    record_rows(_USER_DROPPED, np.flatnonzero(is_dropped))
    if len(table) > 1 and table.frame.shape[1] and not is_kept.all():
        headers = _find_repeated_headers(table)
        record_rows(_HEADER, headers)
        annotations = AnnotationFinder(table, headers, mask.copy(), categories or {}).find_all()
        for kind, indices in annotations.items():
            record_rows(kind, indices)
        record_rows(_TOTAL, find_totals(table, mask, is_kept, categories or {}))
    notices = [_describe_rows(table, kind, indices) for kind, indices in indices_by_kind.items()]
    if len(table) > 1 and not (mask[-1] or is_kept[-1]):
        notices += _warn_about_last_row(table, categories or {})
    return NonDataRows(mask, indices_by_kind, notices + keep_notices + drop_notices)


def check_ragged_rows(frame: pd.DataFrame, ragged_rows: Mapping[int, str]) -> None:
    """Raise the message of the first of `ragged_rows` (index -> message) that may be data."""
    if not ragged_rows:
        return
    non_data = find_non_data_rows(Table(frame))
    # Within the data, a short line of words may be the rest of a row that a line break split.
    is_explained = non_data.mask.copy()
    is_explained[non_data.indices_by_kind.get(HEADING, [])] = False
    for index, message in ragged_rows.items():
        if index >= len(frame) or not is_explained[index]:
            raise InputError(message)


def _match_rows(table: Table, option: str) -> tuple[np.ndarray, list[str]]:
    """Return the mask of the rows that `option` names, and a notice for each unused pattern."""
    flag = f"--{option.replace('_', '-')}"
    mask, notices = np.zeros(len(table), bool), []
    for selector in table.frame.attrs.get(option) or ():
        if re.fullmatch(r"-?\d+(-\d+)?", selector):
            raise InputError(
                f"{flag} takes the text of a cell, not the row number {quote(selector)}. "
                f"To match that value, give COLUMN={selector}."
            )
        column, has_column, pattern = selector.partition("=")
        columns = [column]
        if not has_column or column not in table:
            columns, pattern = list(table.frame), selector
        is_match = np.full(len(table), selector == "*")
        for column in () if selector == "*" else columns:
            cells = table.cells(column)
            like_pattern = re.sub(r"[%_\\]", r"\\\g<0>", pattern).replace("*", "%")
            is_match |= cells.spread(
                to_numpy(pc.match_like(cells.text.fill_null(""), like_pattern))
            )
        if not is_match.any():
            notices.append(f"{flag} {quote(selector)} matches no row of {table.name}.")
        mask |= is_match
    return mask, notices


def _find_repeated_headers(table: Table) -> list[int]:
    """Return the indices of the rows that repeat the column names, as in stacked tables."""
    frame, names = table.frame, list(table.frame)
    name = next((name for name in names if not name.startswith(UNNAMED)), None)
    if name is None or all(map(str.isdecimal, names)):  # numbers may equal their column's name
        return []
    if pd.api.types.is_numeric_dtype(frame[name].dtype):
        return []
    is_name = find_cells(table, name, [name, f'"{name}"'])  # quotes survive after a byte-order mark
    return [
        index
        for index in np.flatnonzero(is_name).tolist()
        if unique_names(cell.strip('\ufeff"') for cell in format_cells(frame, index)) == names
    ]


def _describe_rows(table: Table, kind: str, indices: np.ndarray) -> str:
    if kind == _HEADER:
        return f"Skipped {counted(len(indices), 'repeat')} of the header in {table.name}."
    row_numbers = ", ".join(str(i + 1) for i in table.frame.index[indices[:_MAX_LISTED_ROWS]])
    row_numbers += ", ..." if len(indices) > _MAX_LISTED_ROWS else ""
    first_row = quote(", ".join(filter(None, format_cells(table.frame, indices[0]))))
    location = f"{table.name} (data row{'s' * (len(indices) > 1)} {row_numbers})"
    if kind == _USER_DROPPED:
        return f"Set aside {counted(len(indices), 'row')} of {location} for --drop-rows."
    return (
        f"Set aside {counted(len(indices), kind)} of {location}, starting with {first_row}. "
        "If such a row is data, name it in --keep-rows."
    )


def _warn_about_last_row(table: Table, categories: Mapping[str, Collection[str]]) -> list[str]:
    """Return a notice if the last row is kept although it alone in its column says "Total"."""
    return [
        f"The last row of {table.name} says {quote(text)}, but its numbers are no totals, so it "
        "is read as data. If it is not, name it in --drop-rows."
        for name, text in zip(table.frame, format_cells(table.frame, len(table) - 1), strict=True)
        if re.fullmatch(r"(?i)(grand )?(totals?|sum):?", text)
        and text not in categories.get(name, ())
        and find_cells(table, name, [text]).sum() == 1
    ]
