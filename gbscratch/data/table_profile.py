"""The numbers, empty cells and labels of a table, as arrays for the search for totals."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import Cells, find_matches, to_numpy
from gbscratch.data.notation import Reading
from gbscratch.data.numbers import NUMBERS
from gbscratch.data.table import Table
from gbscratch.errors import InputError

KEY_COLUMN_COUNT = 4
TOTAL_WORDS = (
    r"(?:grand |sub[- ]?|sous[- ])?(?:totals?|totale|totaal|totalt|totaux)"
    r"(?: general| général| generale| geral)?|sums?|overall|all"
    r"|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:ergebnis)?|ergebnis|suma|summa|somme|soma"
    r"|razem|ogółem|celkem|összesen|yhteensä|i alt|toplam|итого?|всего"
    r"|合计|合計|小计|小計|总计|總計|総計"
)
MEAN_WORDS = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio"
SUMMARY_WORDS = f"{TOTAL_WORDS}|{MEAN_WORDS}|median|minimum|min|maximum|max|std|sd|count"

_FIRST_COLUMNS, _LAST_COLUMNS = 48, 16
_MAX_ADDEND = 1e100  # sums of larger numbers may overflow


@dataclass(frozen=True)
class TableProfile:
    """The examined columns of a table. Every array has an entry for each of its rows."""

    numbers: np.ndarray
    """Shape (row_count, numeric_column_count), with NaN where there is no number."""
    is_empty: np.ndarray
    """Shape (row_count, examined_column_count)."""
    has_total_word: np.ndarray
    keys: list[np.ndarray]
    """The codes of the first columns, by which the rows may be grouped."""
    labels: dict[str, pd.Series]
    """Column -> the cells that have a summary word, by row index."""
    numeric_names: list[str]


def sample_slices(
    frame: pd.DataFrame, is_excluded: np.ndarray, slice_count: int, slice_rows: int
) -> pd.DataFrame:
    """Return evenly spaced slices from the first row to the last, indexed by row position.

    Taking single rows instead would concatenate the chunks of every Arrow column.
    """
    frame = frame.reset_index(drop=True)
    frame.attrs = {}
    if len(frame) > slice_count * slice_rows:
        starts = np.linspace(0, len(frame) - slice_rows, slice_count).astype(int)
        frame = pd.concat([frame.iloc[start : start + slice_rows] for start in starts])
    return frame[~is_excluded[frame.index]]


def select_columns(table: Table) -> list[str]:
    """Return the names of the examined columns: all, except in a very wide table."""
    names = list(table.frame)
    return names[:_FIRST_COLUMNS] + names[_FIRST_COLUMNS:][-_LAST_COLUMNS:]


def profile_table(table: Table) -> TableProfile:
    """Read the examined columns of `table`."""
    numbers, is_empty, keys, labels = {}, [], [], {}
    has_total_word = np.zeros(len(table), bool)
    for index, name in enumerate(select_columns(table)):
        cells = table.cells(name)
        is_empty.append(cells.spread(to_numpy(cells.values.is_null())))
        may_have_labels = cells.is_text
        if (reading := _read_numeric_column(table, name)) is not None:
            finite = np.where(np.abs(reading.values) < _MAX_ADDEND, reading.values, np.nan)
            numbers[name], may_have_labels = cells.spread(finite), bool(reading.unreadable.any())
        if index < KEY_COLUMN_COUNT:
            keys.append(cells.spread(to_numpy(pc.index_in(cells.text, cells.text))))
        if may_have_labels and (rows := cells.spread(match_words(cells.text, SUMMARY_WORDS))).any():
            labels[name] = pd.Series(cells.spread(to_numpy(cells.text))[rows], np.flatnonzero(rows))
            has_total_word |= cells.spread(match_words(cells.text, TOTAL_WORDS))
    matrix = np.array([*numbers.values()]).reshape(len(numbers), len(table)).T
    return TableProfile(matrix, np.array(is_empty).T, has_total_word, keys, labels, [*numbers])


def find_cells(table: Table, name: str, texts: list[str]) -> np.ndarray:
    """Return the mask of the rows whose cell in column `name` equals one of `texts`."""
    cells = table.cells(name)
    if not cells.is_text:
        return np.zeros(len(table), bool)
    matches = [pc.equal(cells.values, text).fill_null(False) for text in texts]
    return cells.spread(np.logical_or.reduce([*map(to_numpy, matches)]))


def match_words(text: pa.Array, words: str) -> np.ndarray:
    """Return the mask of the values in `text` that contain a word matching the pattern `words`."""
    # RE2's \b knows only ASCII, and its Unicode classes are slow to compile. So it only screens.
    is_match = find_matches(pc.utf8_lower(text), words)
    candidates = text.filter(is_match).dictionary_encode()
    search = re.compile(rf"(?i)(?<![^\W_])({words})(?![^\W_])").search
    has_word = np.array([bool(search(value)) for value in candidates.dictionary.to_pylist()], bool)
    is_match[is_match] = has_word[candidates.indices.to_numpy()]
    return is_match


def _read_numeric_column(table: Table, name: str) -> Reading | None:
    """Return the numbers of a column, or None if it is not numeric."""
    cells = table.cells(name)
    # A point with other than three digits after it is no thousands mark, so "," need not be tried.
    if cells.is_text and find_matches(cells.values[:16], r"\.(\d\d?|\d{4,})$").any():
        reading = NUMBERS.read(cells.values, ".")
        if reading.is_plain:
            return reading
    with suppress(InputError):  # an ambiguous decimal mark is reported when typing
        if _may_be_numeric(cells) and table.notation(name) is NUMBERS:
            return table.attempt(name, NUMBERS)
    return None


def _may_be_numeric(cells: Cells) -> bool:
    """Rule out a column of words, for which `Table.notation` would try every date format."""
    pattern = r"^[^A-Za-z]*([A-Z]{1,3}[^A-Za-z]*)?\d"  # a currency code may come first
    return not cells.is_text or bool(find_matches(cells.values[:1_000], pattern).any())
