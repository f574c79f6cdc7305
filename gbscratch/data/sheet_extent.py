"""Refuses an xlsx sheet whose few cells span a huge range, which Calamine would allocate whole."""

import re
import zipfile
from xml.etree import ElementTree

import pyarrow as pa

from gbscratch.data import limits
from gbscratch.data.wording import quote
from gbscratch.errors import InputError

_BYTES_PER_CELL = 32  # in Calamine's dense array
_MAX_SCANNED_BYTES = 32 * 10**6  # a larger sheet is mostly data, and slow to scan
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*><(?!/)')


def check_sheet_extent(content: memoryview, sheet_name: str, name: str) -> None:
    """Raise if a stray cell makes the sheet's range exceed `limits.MAX_UNVERIFIED_BYTES`."""
    cells = _FILLED_CELL.findall(_read_sheet_xml(content, sheet_name))
    if not cells:
        return
    row_numbers = {int(row) for _, row in cells}
    column_letters = {column.decode() for column, _ in cells}
    column_numbers = set(map(_parse_column_number, column_letters))
    height, width = (max(each) - min(each) + 1 for each in (row_numbers, column_numbers))
    if height * width * _BYTES_PER_CELL > limits.MAX_UNVERIFIED_BYTES:
        raise InputError(
            f"The sheet {quote(sheet_name)} of {name} has only {len(cells):,} values, but they "
            f"reach row {max(row_numbers):,} and column "
            f"{max(column_letters, key=_parse_column_number)}. Delete the stray cells outside "
            "the table, or give another --sheet."
        )


def _read_sheet_xml(content: memoryview, sheet_name: str) -> bytes:
    """Return the sheet's XML, or b"" if it is large or the workbook is not xlsx."""
    try:
        with zipfile.ZipFile(pa.BufferReader(content)) as archive:
            workbook, relationships = (
                ElementTree.fromstring(archive.read(f"xl/{part}"))
                for part in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind(".//{*}sheet")}
            targets = {each.get("Id"): each.attrib["Target"] for each in relationships}
            attributes = {key.rpartition("}")[2]: v for key, v in sheets[sheet_name].items()}
            target = targets[attributes["id"]]
            member = archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")
            return archive.read(member) if member.file_size <= _MAX_SCANNED_BYTES else b""
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError):
        return b""


def _parse_column_number(letters: str) -> int:
    """Return 1 for "A" and 27 for "AA"."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
