"""Finds the table among the first rows of a file, and names its columns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from gbscratch.data.cells import MISSING_WORDS
from gbscratch.data.wording import counted, listing, quote
from gbscratch.errors import InputError

HEAD_ROWS = 100
"""How many rows the layout is judged from."""

UNNAMED = "Unnamed: "

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[-+−($€£]*[.,]?\d[-+\d.,:/\s'eET%$€£)]*")


@dataclass(frozen=True)
class Layout:
    """Where the data starts, and what its columns are called."""

    first_data_row: int
    names: list[str]
    notices: list[str]


def find_layout(
    name: str,
    head: Sequence[Row],
    header: bool | None,
    may_skip: bool,
    expected: Sequence[str],
    may_split_numbers: bool = False,
) -> Layout:
    """The layout of a file that starts with the rows `head`.

    `may_skip` allows titles above the header. `expected` are names that the table should have.
    `may_split_numbers` says that an unquoted decimal comma would have been read as a separator.
    """
    rows = [[cell.strip() for cell in row] for row in head]
    filled = [position for position, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{name} holds no table. Check the file, and --skip-rows if you gave it.")
    top = filled[0]
    if header is None and _trained_without_header(expected, rows[top]):
        header = False
    if header is False:
        return Layout(top, [str(position) for position in range(len(rows[top]))], [])

    notices = []
    index = _find_header_above_row_names(rows, filled, expected, may_split_numbers)
    if index is not None:
        rows[index] = ["", *rows[index]]
        notices.append(
            f"The header of {name} is one cell shorter than its rows, so their first cells are "
            "read as row names, as R writes them."
        )
    if may_skip:
        top = _header_position(rows, filled, expected)
    if header is None and _looks_like_data(rows[top], rows[top + 1 :], expected):
        raise InputError(
            f"The first row of {name} looks like data, not column names: {listing(rows[top])}. "
            "Give --no-header if it is data, or --header if these are the names."
        )
    if titles := [" ".join(filter(None, row)) for row in rows[:top] if any(row)]:
        notices.append(
            f"Skipped {counted(len(titles), 'row')} above the header of {name}, from "
            f"{quote(titles[0])}. If that is wrong, give --skip-rows."
        )
    if header is None and all(map(_NUMBER_OR_DATE.fullmatch, filter(None, rows[top]))):
        notices.append(
            f"The numbers in the first row of {name} are read as column names. "
            "If they are data, give --no-header."
        )
    return Layout(top + 1, unique_names(rows[top]), notices)


def unique_names(labels: Iterable[object]) -> list[str]:
    """Column names as text. Blank and repeated ones are named as pandas.read_csv names them."""
    written = [
        unicodedata.normalize("NFC", str(label)).replace("\xa0", " ").strip()
        or f"{UNNAMED}{position}"
        for position, label in enumerate(labels)
    ]
    reserved = set(written)
    names: dict[str, None] = {}
    suffixes: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for name in written:
        if name in names:
            numbered = (f"{name}.{repeat}" for repeat in suffixes[name])
            name = next(new for new in numbered if new not in reserved and new not in names)
        names[name] = None
    return list(names)


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def is_number_or_date(cell: str) -> bool:
    """Whether `cell` could be in a column of numbers or dates. A missing value could."""
    return not cell or cell in MISSING_WORDS or _NUMBER_OR_DATE.fullmatch(cell) is not None


def find_numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    """Return the indices of the columns in which most of `rows` have a number or a date."""
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return [
        index
        for index, cells in enumerate(columns)
        if 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(cell.strip())) for cell in cells) > len(cells)
    ]


def _find_header_above_row_names(
    rows: Sequence[Row], filled: Sequence[int], expected: Sequence[str], may_split_numbers: bool
) -> int | None:
    """Return the index of a header that has no cell for the rows' names, as in R's write.table."""
    width, _ = usual_width(rows)
    first_wide = next(i for i, index in enumerate(filled) if len(rows[index]) == width)
    if not first_wide or len(header := rows[filled[first_wide - 1]]) != width - 1:
        return None
    body = [rows[index] for index in filled[first_wide:] if len(rows[index]) == width]
    if _holds(body[0], expected) or not all(header) or _looks_like_data(header, [], expected):
        return None
    if not (_holds(header, expected) or _looks_like_data(body[0], body[1:], ())):
        return None
    # A trailing separator, a missing last name or a decimal comma also adds a cell to each row.
    names = [row[0] for row in body]
    if may_split_numbers and all(map(str.isdecimal, names)):
        are_names = len(names) >= 5 and names == [str(i + 1) for i in range(len(names))]
    else:
        are_names = all(name.isdecimal() or not is_number_or_date(name) for name in names)
    if not are_names or len(set(names)) < len(names) or not any(row[-1] for row in body):
        return None
    return filled[first_wide - 1]


def _trained_without_header(expected: Sequence[str], row: Row) -> bool:
    """Whether the names that are wanted are positions, and `row` does not hold them."""
    is_positions = len(expected) > 1 and all(
        name.isdecimal() and int(name) < len(row) for name in expected
    )
    return is_positions and not set(expected) <= set(row)


def _header_position(rows: Sequence[Row], filled: Sequence[int], expected: Sequence[str]) -> int:
    """The first row as wide as the table, unless that is data already. Titles are narrower."""
    width, _ = usual_width(rows)
    most_cells = max(sum(map(bool, row)) for row in rows)
    wide = [
        position
        for position in filled
        if len(rows[position]) == width and 2 * sum(map(bool, rows[position])) > most_cells
    ]
    if naming := [position for position in wide[:10] if _holds(rows[position], expected)]:
        return naming[0]
    if wide and not _looks_like_data(rows[wide[0]], rows[wide[0] + 1 :], expected):
        return wide[0]
    return filled[0]


def _holds(row: Row, expected: Sequence[str]) -> bool:
    """Whether `row` holds all the expected names, and not just numbers that equal them."""
    counts_up = [cell for cell in row if cell] == [str(i) for i in range(sum(map(bool, row)))]
    is_telling = counts_up or not all(map(_NUMBER_OR_DATE.fullmatch, expected))
    return bool(expected) and is_telling and set(expected) <= set(unique_names(row))


def _looks_like_data(row: Row, below: Sequence[Row], expected: Sequence[str]) -> bool:
    """Whether some cell of `row` is like those under it, and none is a word over numbers."""
    if _holds(row, expected):
        return False
    body = [other for other in below if len(other) == len(row) and other != row]
    is_like_body = False
    for position, cell in enumerate(row):
        if cell in MISSING_WORDS or not cell:
            continue
        column = [other[position] for other in body if other[position]]
        numbers = sum(1 for value in column if _NUMBER_OR_DATE.fullmatch(value))
        if _NUMBER_OR_DATE.fullmatch(cell) or cell in column:
            is_like_body = True
        elif 2 * numbers > len(column):
            return False
    return is_like_body
