"""Keeps users' text as text, wherever a program that reads our output might act on it."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet evaluates a cell that starts with one of these, unless it is a number or a sign.
_FORMULA = re.compile(r"\s*(?![+-](\d+\.?\d*)?\Z)[=+\-@]")
# What can act beyond its own cell: any "=" formula, a function call, DDE or an external reference.
_EXECUTABLE = re.compile(r"\s*(=|[+\-@].*?([^\W\d_][\d._]*+\s*+\(|[|!\[\\]))", re.DOTALL)
_CONTROL_IN_CSV = re.compile(r"(?![\t\n]|\r\n)[\x00-\x1f\x7f-\x9f]")
_ASCII_EQUIVALENTS = {"±": "+/-", "×": "x", "–": "-", "—": "-", "−": "-", "…": "...", "²": "2"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&$~#@]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def for_terminal(text: object) -> str:
    """One line, with control characters spelt out so that they cannot drive the terminal."""
    return _CONTROL.sub(_escape_match, str(text))


def escape_controls_in_csv(text: str) -> str:
    """Like `for_terminal`, but keep tabs and line endings."""
    return _CONTROL_IN_CSV.sub(_escape_match, text)


def for_encoding(text: str, encoding: str | None) -> str:
    """Replace each character that `encoding` lacks by an ASCII equivalent or a backslash escape."""
    if text.isascii() or encoding is None:
        return text
    for character, equivalent in _ASCII_EQUIVALENTS.items():
        if not character.encode(encoding, "ignore"):
            text = text.replace(character, equivalent)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def for_markdown(text: object) -> str:
    """One line that renders as written, in a paragraph or in a table's cell."""
    return _MARKDOWN.sub(r"\\\g<0>", for_terminal(text))


def for_spreadsheet(value: object) -> object:
    """Text that would run as a formula gets a leading apostrophe; all else is unchanged."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def is_executable(value: object) -> bool:
    """Whether a spreadsheet could run something from `value`. It cannot from "+44 20 7946"."""
    return isinstance(value, str) and _EXECUTABLE.match(value) is not None


def for_file_name(text: str) -> str:
    """A single, visible component of a path."""
    encoding = sys.getfilesystemencoding()
    text = text.encode(encoding, "replace").decode(encoding)
    return re.sub(r"[^\w.-]+", "_", text).strip("._")[:80] or "table"


def write_csv(
    table: pd.DataFrame, destination: Path | TextIO, id_column: str | None = None
) -> None:
    """Write a CSV in which no cell or header is a formula.

    Joins depend on `id_column`, so only its executable cells are changed.
    """
    import numpy as np  # not at the top, since `--help` imports this module

    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        escape = _escape_id if name == id_column else for_spreadsheet
        # Series.map would infer a dtype, and turn the integers next to a missing value into floats.
        safe[name] = np.frompyfunc(escape, 1, 1)(table[name].to_numpy(object))
    safe.rename(columns=for_spreadsheet).to_csv(destination, index=False, lineterminator="\n")


def _escape_id(value: object) -> object:
    return f"'{value}" if is_executable(value) else value


def _escape_match(match: re.Match[str]) -> str:
    return repr(match[0])[1:-1]
