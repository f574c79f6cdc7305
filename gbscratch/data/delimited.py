"""Reads CSV and other delimited text. Every cell stays text; its meaning is decided later."""

import csv
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gbscratch.data import limits
from gbscratch.data.dialect import Dialect, allow_long_fields, detect_escapes
from gbscratch.data.file_content import LINE, count_character, iterate_lines, split_blocks
from gbscratch.data.layout import HEAD_ROWS, find_layout, find_numeric_columns, usual_width
from gbscratch.data.records import RecordScanner
from gbscratch.data.spec import ReadOptions
from gbscratch.data.wording import quote
from gbscratch.errors import InputError

# Where two fit equally well the first wins, since commas may also be decimal marks.
_SEPARATORS = ("\t", ";", "|", ",")
_BLOCK_BYTES = 2**21
_MAX_HEAD_CELLS = 1_000_000


@allow_long_fields()
def read_delimited(
    text: memoryview, name: str, options: ReadOptions, expected: Sequence[str]
) -> pd.DataFrame:
    """The table in UTF-8 `text`.

    A row with too few or too many cells is padded or cut, and listed in `attrs["ragged_rows"]`.
    """
    lines_above = options.skip_rows or 0
    text = _drop_lines(text, lines_above)
    _check_line_lengths(text, name)
    has_quotes = options.quotes is not False
    separator = _stated_separator(options.separator) or _find_separator(text, has_quotes, expected)
    quotes = count_character(text, '"') if has_quotes else 0
    if quotes:
        text = _close_up_quotes(text, separator)
    text, dialect = detect_escapes(text, Dialect(separator, has_quotes))

    head = _head(text, dialect)
    rows = [row for _, row in head]
    limits.check_shape(name, 0, usual_width(rows)[0])
    may_skip, may_split_numbers = options.skip_rows is None, separator == "," and not quotes
    layout = find_layout(name, rows, options.header, may_skip, expected, may_split_numbers)
    header_lines = head[layout.first_data_row - 1][0] if layout.first_data_row else 0
    body = _drop_lines(text, header_lines)

    width = len(layout.names)
    may_be_too_long = len(body) > min(limits.MAX_CELLS, limits.MAX_ROWS * width)
    lines = count_character(body[:-1], "\n") + 1 if quotes or may_be_too_long else 0
    limits.check_shape(name, lines, width)
    has_multiline_cells = quotes > 0 or dialect.has_escapes
    table = None
    attrs: dict[Hashable, Any] = {"notices": layout.notices, "separator": separator}
    with suppress(pa.ArrowInvalid):  # the scan below finds the cause
        table = _parse(body, dialect, layout.names, has_multiline_cells)
    # Arrow lets a quote that is never closed swallow the rows below it.
    if table is None or (quotes and (table.num_rows != lines or quotes % 2)):
        scanner = RecordScanner(
            name,
            dialect,
            width,
            numeric_columns=find_numeric_columns(rows[layout.first_data_row :], width),
            detect_literal_quotes=options.quotes is None,
            first_line_number=lines_above + header_lines + 1,
        )
        rewritten = scanner.rewrite_records(body)
        if rewritten is not None or table is None:
            body = body if rewritten is None else rewritten
            table = _parse(body, dialect, layout.names, True, limits.MAX_RECORD_BYTES)
        attrs["notices"] += scanner.notices.values()
        attrs |= {"ragged_rows": scanner.ragged_rows, "footer_start": scanner.footer_start}

    frame = table.to_pandas()
    frame.attrs = attrs
    return frame


def _check_line_lengths(text: memoryview, name: str) -> None:
    """Refuse a line that is too long to split into cells. Only such a line fills whole blocks."""
    length = 0
    for block in split_blocks(text):
        length = 0 if re.search(rb"[\r\n]", block) else length + len(block)
        if length > limits.MAX_RECORD_BYTES:
            raise InputError(
                f"{name} has a line longer than the limit of {limits.MAX_RECORD_BYTES:,} bytes. "
                "Check that it is a table with a line for each row."
            )


def _drop_lines(text: memoryview, count: int) -> memoryview:
    first_kept = next(islice(LINE.finditer(text), count, None), None)
    return text[first_kept.start() if first_kept else len(text) :]


def _head(text: memoryview, dialect: Dialect) -> list[tuple[int, list[str]]]:
    """The first rows, each with the number of the line that it ends on."""
    reader = dialect.create_reader(iterate_lines(text), skipinitialspace=dialect.separator != " ")
    head, cell_count = [], 0
    try:
        for row in islice(reader, HEAD_ROWS):
            head.append((reader.line_num, row))
            if (cell_count := cell_count + len(row)) > _MAX_HEAD_CELLS:
                break
    except csv.Error:
        pass  # the wrong separator, or a fault that parsing reports with its line
    return head


def _stated_separator(separator: str | None) -> str | None:
    if separator in ("tab", r"\t"):
        return "\t"
    if separator is not None and not re.fullmatch(r"[\t -!#-~]", separator):
        raise InputError(f'--separator takes one character or "tab", not {quote(separator)}.')
    return separator


def _find_separator(text: memoryview, has_quotes: bool, expected: Sequence[str]) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[int, bool, bool]:
        head = [row for _, row in _head(text, Dialect(separator, has_quotes))]
        width, rows = usual_width(head)
        if width > 1:
            return rows, False, False
        # Notes may outnumber the rows. Where nothing cuts them, a comma keeps the column whole.
        has_header = any(len(row) > 1 and {*expected} <= {*row} for row in head if expected)
        return 0, has_header, separator == ","

    return max(_SEPARATORS, key=fit)


def _close_up_quotes(text: memoryview, separator: str) -> memoryview:
    """Remove the spaces around quoted cells, after which Arrow would not see the quotes."""
    mark = re.escape(separator).encode()
    if separator == " " or not re.search(mark + rb' +"', text[:_BLOCK_BYTES]):
        return text
    quoted_cell = rb'(?m)(^|%b) *("[^"]*+(?:""[^"]*+)*+") *' % mark
    return memoryview(re.sub(quoted_cell, rb"\1\2", bytes(text)))


def _parse(
    body: memoryview,
    dialect: Dialect,
    names: list[str],
    has_multiline_cells: bool,
    min_block_bytes: int = _BLOCK_BYTES,
) -> pa.Table:
    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(dialect.separator, "").strip() else "skip"

    # A block must hold the longest row, and is slow if it holds only a few.
    block_size = max(min_block_bytes, 2_000 * len(names))
    return pyarrow.csv.read_csv(
        pa.BufferReader(body or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char='"' if dialect.has_quotes else False,
            escape_char="\\" if dialect.has_escapes else False,
            newlines_in_values=has_multiline_cells,
            ignore_empty_lines=len(names) > 1,  # in a single column, they are missing values
            invalid_row_handler=skip_if_blank,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
