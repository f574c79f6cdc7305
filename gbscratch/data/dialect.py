"""The syntax of delimited text: its separator, quotes and backslash escapes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from gbscratch.data import limits
from gbscratch.data.file_content import count_character, iterate_lines


@dataclass(frozen=True)
class Dialect:
    """How the cells of a record are delimited."""

    separator: str
    has_quotes: bool = True
    has_escapes: bool = False

    def create_reader(self, lines: Iterator[str], **options: Any) -> Any:
        """Return a `csv.reader` of `lines` in this dialect."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            escapechar="\\" if self.has_escapes else None,
            **options,
        )

    def format_record(self, cells: Sequence[str]) -> str:
        """Return a line that this dialect reads as `cells`."""
        if not self.has_quotes and not self.has_escapes:
            return self.separator.join(cells) + "\n"
        line = io.StringIO()
        csv.writer(line, self.create_reader(iter(())).dialect).writerow(cells)
        return line.getvalue()


@contextmanager
def allow_long_fields() -> Iterator[None]:
    """Raise the csv module's process-wide limit of 131,072 characters in a field."""
    previous_limit = csv.field_size_limit(limits.MAX_RECORD_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def detect_escapes(text: memoryview, dialect: Dialect) -> tuple[memoryview, Dialect]:
    r"""Return `text` and `dialect`, with escapes enabled if fewer records are then malformed.

    Only separators, quotes, line breaks and backslashes count as escaped, so that `\N` survives.
    """
    special = re.escape(dialect.separator).encode() + rb'"\r\n'
    if not count_character(text, "\\") or not re.search(rb"\\[%b]" % special, text):
        return text, dialect
    if not (error_count := _count_malformed_records(text, dialect)):
        return text, dialect
    protected = memoryview(re.sub(rb"(\\[\\%b])|(\\)" % special, rb"\1\2\2", bytes(text)))
    escaping = replace(dialect, has_escapes=True)
    if _count_malformed_records(protected, escaping) < error_count:
        return protected, escaping
    return text, dialect


def _count_malformed_records(text: memoryview, dialect: Dialect) -> int:
    """Count the records that have a quoting error, or differ from the commonest width."""
    reader = dialect.create_reader(iterate_lines(text), strict=True)
    widths: Counter[int] = Counter()
    error_count = 0
    while True:
        try:
            widths.update(len(cells) for cells in reader if cells)
            return error_count + widths.total() - max(widths.values(), default=0)
        except csv.Error:  # the reader resumes at the next line
            error_count += 1
