"""Scans delimited text that Arrow cannot parse as it is, and rewrites its irregular records."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gbscratch.data.dialect import Dialect
from gbscratch.data.file_content import iterate_lines
from gbscratch.data.layout import is_number_or_date
from gbscratch.data.wording import counted, quote
from gbscratch.errors import InputError

_MAX_RAGGED_MAJORITY = 1_000  # past this many, a majority of ragged rows ends the scan


@dataclass
class RecordScanner:
    """Finds the records that are ragged, or whose opening quote is a literal character."""

    name: str
    dialect: Dialect
    width: int
    numeric_columns: Sequence[int]
    detect_literal_quotes: bool
    first_line_number: int
    ragged_rows: dict[int, str] = field(default_factory=dict)
    """Row index -> the error to raise if that row turns out to be data."""
    notices: dict[str, str] = field(default_factory=dict)
    """The first notice of each kind."""
    footer_start: int | None = None
    """The index of the first row after a blank line, if only ragged rows follow it."""

    def rewrite_records(self, body: memoryview) -> memoryview | None:
        """Return `body` with every record `width` cells wide, or None if it needs no change."""
        output = io.BytesIO()
        is_changed, offset, row_index, line_number = False, 0, 0, self.first_line_number
        while offset < len(body):  # the reader restarts after a literal quote
            for lines, cells in self._iterate_records(body[offset:]):
                is_literal = self._is_literal_quote(lines, cells, line_number)
                if is_literal:
                    lines, cells = lines[:1], self._split_literally(lines[0])
                elif cells is None:
                    raise InputError(
                        f"A quote in the row at line {line_number} of {self.name} is not closed "
                        'at the end of its cell. Close it, and write a quote inside a cell as "". '
                        "If quotes are ordinary characters in this file, give --no-quotes."
                    )
                record = "".join(lines).encode()
                offset += len(record)
                if is_literal or (len(cells) != self.width and cells):
                    record = self._fit_to_width(cells, row_index, line_number).encode()
                    is_changed = True
                output.write(record)
                if not (record and cells):
                    self.footer_start = self.footer_start or row_index
                elif row_index not in self.ragged_rows:
                    self.footer_start = None
                row_index += bool(record and (cells or self.width == 1))
                line_number += len(lines)
                if is_literal:
                    break
        return memoryview(output.getvalue()) if is_changed else None

    def _iterate_records(self, text: memoryview) -> Iterator[tuple[list[str], list[str] | None]]:
        """Yield each record's lines and cells. After a quoting error, the last has no cells."""
        lines: list[str] = []

        def collect_lines() -> Iterator[str]:
            for line in iterate_lines(text):
                lines.append(line)
                yield line

        try:
            for cells in self.dialect.create_reader(collect_lines(), strict=True):
                yield lines, cells
                lines = []
        except csv.Error:
            yield lines, None

    def _is_literal_quote(self, lines: list[str], cells: list[str] | None, start: int) -> bool:
        """Whether a quote, such as an inch mark, has joined `lines` that are each a whole row."""
        if (len(lines) == 1 and cells is not None) or not self.detect_literal_quotes:
            return False
        separator = self.dialect.separator
        filled_lines = (line for line in lines if line.strip())
        are_rows = self.width > 1 and all(
            map(self._is_whole_row, islice(filled_lines, 2 if cells is None else None))
        )
        span = f"Lines {start} to {start + len(lines) - 1} of {self.name}"
        if cells is None:  # a truncated file also ends in an open quote
            is_inch_mark = re.search(rf'(^|{re.escape(separator)})"\d', lines[0]) is not None
            is_literal = are_rows and (is_inch_mark or separator == "\t") and lines[0][-1] in "\r\n"
        else:
            is_literal = are_rows and (len(lines) > 2 or bool(self.numeric_columns))
        if is_literal:
            self.notices.setdefault(
                "literal",
                f"{span} are read as separate rows, and the quote that opens a cell in line "
                f"{start} as an ordinary character. If it starts a quoted cell, give --quotes.",
            )
        elif cells is not None and "".join(cells).count(separator) >= self.width - 1:
            self.notices.setdefault(
                "multiline",
                f"{span} are read as one row, because a quoted cell runs across them. "
                "If they are separate rows, give --no-quotes.",
            )
        return is_literal

    def _split_literally(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.dialect.separator)

    def _is_whole_row(self, line: str) -> bool:
        cells = self._split_literally(line)
        return len(cells) == self.width and all(
            is_number_or_date(cells[column].strip()) for column in self.numeric_columns
        )

    def _fit_to_width(self, cells: list[str], row_index: int, line_number: int) -> str:
        """Return the record padded or cut to `width` cells, or "" if it is blank."""
        if not any(map(str.strip, cells)):
            return ""
        if len(cells) != self.width:
            self.ragged_rows[row_index] = (
                f"Line {line_number} of {self.name} has {counted(len(cells), 'cell')}, but the "
                f"table has {counted(self.width, 'column')}: "
                f"{quote(self.dialect.separator.join(cells))}. Correct that line, name it in "
                "--drop-rows, or give --separator or --skip-rows if the table was misread."
            )
            if len(self.ragged_rows) > max(_MAX_RAGGED_MAJORITY, row_index / 2):
                raise InputError(next(iter(self.ragged_rows.values())))
        return self.dialect.format_record((cells + [""] * self.width)[: self.width])
