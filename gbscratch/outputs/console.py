"""Prints lines and tables: styled on a terminal, plain in a pipe, and never read as markup."""

from collections.abc import Collection, Iterable
from functools import partial
from textwrap import fill

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gbscratch.outputs.escaping import for_encoding, for_terminal

COLUMN_GAP = 2


def plain(text: object, style: str = "") -> Text:
    """Text that Rich shows as it is."""
    return Text(for_terminal(text), style=style)


def _format_text(console: Console, text: object) -> str:
    """Return `text` with only printable characters that the console's encoding has."""
    return for_encoding(for_terminal(text), console.encoding)


def print_line(console: Console, text: str = "", style: str = "") -> None:
    """Print one line, unbroken, so that a link or a command in it can be copied."""
    console.print(Text(_format_text(console, text), style), soft_wrap=True)


def print_paragraph(console: Console, text: str, style: str = "") -> None:
    """Print text that a terminal wraps between words. In a pipe it is one line."""
    console.print(Text(_format_text(console, text), style), soft_wrap=not console.is_terminal)


def print_topics(console: Console, topics: Iterable[tuple[str, str]]) -> None:
    """Print (topic, text) pairs in two columns."""
    grid = Table.grid(Column(width=9, overflow="fold"), Column(overflow="fold"), padding=(0, 1))
    for topic, text in topics:
        if console.is_terminal:
            style = "bold yellow" if topic == "Notice" else "bold"
            grid.add_row(plain(topic, style), Text(_format_text(console, text)))
        else:
            print_line(console, f"{topic:<10}{text}")
    console.print(grid)


def print_table(console: Console, cells: pd.DataFrame, left: Collection[str]) -> None:
    """Print a table of text. The columns in `left` are words; the others are numbers."""
    format_text = partial(_format_text, console)
    cells, left = cells.map(format_text).rename(columns=format_text), list(map(format_text, left))
    if not console.is_terminal:
        columns = [_padded([name, *cells[name]], name in left) for name in cells]
        for row in zip(*columns, strict=True):
            print_line(console, "  ".join(row).rstrip())
        return
    for place, names in enumerate(_parts(cells, left, console.width)):
        if place:
            print_line(console)
        table = _rich_table(cells[names], left)
        if console.options.ascii_only:  # Rich would end a cropped cell with "…"
            for column in table.columns:
                column.overflow, column.no_wrap = "fold", False
        console.print(table)


def _parts(cells: pd.DataFrame, left: Collection[str], width: int) -> list[list[str]]:
    """The columns in groups that fit the width. Each group repeats the first column of words."""

    def needed(name: str) -> int:
        pieces = " ".join(cells[name]).split() if name in left else cells[name]
        return max(map(len, [*name.split(), *pieces])) + COLUMN_GAP

    key = [name for name in cells if name in left][:1]
    parts: list[list[str]] = [[]]
    for name in cells:
        if parts[-1] not in ([], key) and sum(map(needed, [*parts[-1], name])) - COLUMN_GAP > width:
            parts.append(key.copy())
        parts[-1].append(name)
    return parts


def _rich_table(cells: pd.DataFrame, left: Collection[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in cells:
        if name in left:
            table.add_column(Text(name), overflow="fold")
        else:  # on a narrow screen words wrap, and numbers stay whole
            heading = fill(name, max(map(len, cells[name])), break_long_words=False)
            table.add_column(Text(heading), justify="right", no_wrap=True)
    for row in cells.itertuples(index=False):
        table.add_row(*map(Text, row))
    return table


def _padded(cells: list[str], left: bool) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) if left else cell.rjust(width) for cell in cells]
