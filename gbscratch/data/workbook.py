"""Reads one sheet of a spreadsheet workbook."""

import io
from collections.abc import Sequence
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from gbscratch.data import limits
from gbscratch.data.cells import as_written
from gbscratch.data.layout import HEAD_ROWS, find_layout, unique_names
from gbscratch.data.sheet_extent import check_sheet_extent
from gbscratch.data.spec import ReadOptions
from gbscratch.data.wording import listing, quote
from gbscratch.errors import InputError, suggest

FilledRows = dict[int, list[Any]]
"""The rows that are not empty, by their index in the sheet."""
MergedRange = tuple[range, range]
"""The row indices and column indices of a merged cell."""


def read_workbook(
    content: memoryview, name: str, options: ReadOptions, expected: Sequence[str]
) -> pd.DataFrame:
    """The table on the stated sheet, the first that has the expected columns, or the largest."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _choose_sheet(workbook, content, name, options.sheet, expected)
    except CalamineError as error:
        raise InputError(
            f"{name} is not a workbook that can be read ({error}). Save it again as xlsx or CSV."
        ) from error
    limits.check_shape(name, sheet.height, sheet.width)
    notices = []
    if options.sheet is None and len(workbook.sheet_names) > 1:
        notices.append(
            f"Read the sheet {quote(sheet.name)} of {name}, which has "
            f"{listing(workbook.sheet_names)}. Give --sheet to read another."
        )
    rows, merged_ranges, empty_row = (
        _read_rows(sheet),
        _get_merged_ranges(sheet),
        [""] * sheet.width,
    )
    del sheet  # frees its dense array of cells

    _fill_down(rows, merged_ranges, empty_row)
    top = max(options.skip_rows or 0, min(rows, default=0))
    head = [list(map(as_written, rows.get(i, empty_row))) for i in range(top, top + HEAD_ROWS)]
    layout = find_layout(name, head, options.header, options.skip_rows is None, expected)
    names, start = layout.names, top + layout.first_data_row
    if options.header is not False:  # below a heading for several columns stand their own names
        stop = max((span.stop for span, _ in merged_ranges if start - 1 in span), default=start)
        if stop > start and stop - 1 in rows:
            names, start = unique_names(map(as_written, rows[stop - 1])), stop
    rows = {index: row for index, row in rows.items() if index >= start}
    _fill_right(rows, merged_ranges)

    frame = pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
    frame = frame.mask(frame == "", None).reindex(range(start, max(rows, default=0) + 1))
    frame = frame.reset_index(drop=True)
    frame.attrs = {"notices": notices + layout.notices}
    return frame


def _choose_sheet(
    workbook: CalamineWorkbook,
    content: memoryview,
    name: str,
    stated: str | None,
    expected: Sequence[str],
) -> CalamineSheet:
    if stated is not None and stated not in workbook.sheet_names:
        raise InputError(f'No sheet "{stated}" in {name}. {suggest(stated, workbook.sheet_names)}')

    def load_sheet(sheet_name: str) -> CalamineSheet:
        check_sheet_extent(content, sheet_name, name)
        try:
            return workbook.get_sheet_by_name(sheet_name, load_merged_cells=True)
        except MergedCellsNotSupported:  # ODS
            return workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)

    if stated is not None:
        return load_sheet(stated)
    visible_names = [
        metadata.name
        for metadata in workbook.sheets_metadata
        if metadata.visible == SheetVisibleEnum.Visible and metadata.typ == SheetTypeEnum.WorkSheet
    ]
    largest = None
    for sheet in map(load_sheet, visible_names):
        head = sheet.to_python(nrows=HEAD_ROWS)
        if expected and {as_written(cell).strip() for row in head for cell in row} >= {*expected}:
            return sheet
        largest = max(largest or sheet, sheet, key=lambda each: each.height * each.width)
    if largest is None:
        raise InputError(
            f"{name} has no visible worksheet. Give --sheet: {listing(workbook.sheet_names)}."
        )
    return largest


def _read_rows(sheet: CalamineSheet) -> FilledRows:
    """Calamine iterates from the top of the sheet, but from the first column in use."""
    rows = enumerate(sheet.iter_rows() if sheet.start else ())
    return {index: row for index, row in rows if row.count("") < len(row)}


def _get_merged_ranges(sheet: CalamineSheet) -> list[MergedRange]:
    """Return the merged ranges, clipped to the cells in use and indexed like `_read_rows`."""
    if sheet.start is None or sheet.end is None:
        return []
    try:
        corners = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []
    offset, last_row = sheet.start[1], sheet.end[0]
    return [
        (
            range(top, min(bottom, last_row) + 1),
            range(left - offset, min(right - offset + 1, sheet.width)),
        )
        for (top, left), (bottom, right) in corners
        if 0 <= left - offset < sheet.width
    ]


def _fill_down(rows: FilledRows, merged_ranges: list[MergedRange], empty_row: list[str]) -> None:
    """Copy each merged value down its first column, into the rows that are not empty."""
    for row_indices, columns in merged_ranges:
        value = rows.get(row_indices.start, empty_row)[columns.start]
        for index in filter(rows.__contains__, row_indices):
            rows[index][columns.start] = value


def _fill_right(rows: FilledRows, merged_ranges: list[MergedRange]) -> None:
    """Copy each merged value across its columns.

    A value alone in its row is a title or a note, and a column with no value of its own would
    only duplicate its neighbour: both are left as they are.
    """
    spanned_columns = {column for _, columns in merged_ranges for column in columns[1:]}
    used_columns = {c for c in spanned_columns if any(row[c] != "" for row in rows.values())}
    for row_indices, columns in merged_ranges:
        for row in filter(None, map(rows.get, row_indices)):
            if len(row) - row.count("") > 1:
                for column in used_columns.intersection(columns):
                    row[column] = row[columns.start]
