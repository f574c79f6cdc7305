"""The cells of one column, in the same form whether they came from text or from a typed frame."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.markers import Markers
from gbscratch.data.periods import extract_periods

MISSING_WORDS = frozenset(
    spelling
    for word in (
        *("NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "null", "nil", r"\N"),
        *("none", "missing", "unknown", "?", ".", "-", "--", "–", "—"),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    )
    for spelling in (word, word.lower(), word.upper(), word.title())
)
"""Among numbers and dates these mean that there is no value. Among words they are words."""

_SLICES, _SLICE_ROWS = 20, 250
_MAX_PYTHON_REGEX_VALUES = 16
_SCAN_BLOCK_BYTES = 2**18
# Converting a Python scalar takes Arrow longer than processing one row.
_MISSING_CODE = pa.scalar(-1, pa.int32())


class Cells:
    """A column as `values`: trimmed text, numbers, booleans or timestamps, with null for empty.

    Text that repeats is held once, so that it is also cleaned and read once. Work on `values`,
    then `spread` the result over the rows.
    """

    def __init__(
        self, column: pd.Series, markers: Markers | None = None, decode: bool = True
    ) -> None:
        """`markers` become null. Without `decode`, bytes and periods are read as they print."""
        self.is_category: bool = _is_category(column.dtype)
        self.periods = extract_periods(column) if decode else None
        if self.periods is not None:
            column = pd.Series(self.periods.start_time)
        column = _durations_or_same(column)
        values = _to_arrow(column, _decode_cell if decode else as_written)
        self.is_duration: bool = pa.types.is_duration(values.type)
        self.zone: str | None = getattr(values.type, "tz", None)
        if self.is_duration:
            values = pa.Array.from_pandas(pd.to_timedelta(column).dt.total_seconds().astype(float))
        elif pa.types.is_temporal(values.type):
            values = values.cast(pa.timestamp("us"), safe=False)  # a time with a zone becomes UTC
        self._positions: np.ndarray | None = None
        self.is_text: bool = pa.types.is_large_string(values.type)
        if self.is_text and _is_worth_encoding(values):
            encoded = _in_one_piece(values.dictionary_encode(null_encoding="encode"))
            values, self._positions = encoded.dictionary, encoded.indices.to_numpy()
        values = _in_one_piece(values)
        self._written = values
        self.values: pa.Array = _tidy(values) if self.is_text else values
        if markers and not self.is_duration:
            self._mask_markers(markers)

    def spread(self, per_value: np.ndarray) -> np.ndarray:
        """An entry for each row, from an entry for each of `values`."""
        return per_value if self._positions is None else per_value[self._positions]

    @cached_property
    def text(self) -> pa.Array:
        """`values` as text, in which 7, 7.0 and "7" are all "7"."""
        values = self.values
        if self.periods is not None:
            return pc.if_else(values.is_valid(), _as_text(pd.Series(self.periods), str), None)
        if pa.types.is_floating(values.type):
            is_whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
            whole = pc.if_else(is_whole, values, None).cast(pa.int64(), safe=False)
            return pc.coalesce(whole.cast(pa.large_string()), values.cast(pa.large_string()))
        text = values.cast(pa.large_string())
        if pa.types.is_timestamp(values.type):
            return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$", "")
        if contains(text, "."):
            return pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
        return text

    def spellings(self) -> list[tuple[str, str]]:
        """Each distinct way that a cell is written, with its `text`, in order of appearance."""
        written = self._written if self.is_text else self.text
        pairs = pa.table([written, self.text], ["written", "text"]).drop_null()
        distinct = pairs.group_by(pairs.column_names, use_threads=False).aggregate([])
        return list(zip(*distinct.to_pydict().values(), strict=True))

    def levels(self, text: pa.Array | None = None) -> pd.Categorical:
        """Each row's text, or its entry in another `text` for the values, with sorted levels."""
        text = self.text if text is None else text
        levels = text.unique().drop_null().sort()
        codes = self.spread(to_numpy(pc.index_in(text, levels).fill_null(_MISSING_CODE)))
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"), validate=False)

    def _mask_markers(self, markers: Markers) -> None:
        if pa.types.is_floating(self.values.type):
            is_marker = pa.array(np.isin(to_numpy(self.values), markers.numbers))
        else:
            is_marker = is_among(self.text, markers.spellings)
            del self.text  # cached before masking
        self.values = pc.if_else(is_marker, None, self.values)


def contains(text: pa.Array, character: str) -> bool:
    """Whether any of the text has this character. A non-ASCII one may give a false positive."""
    data, byte = _bytes(text), character.encode()[-1]
    starts = range(0, len(data), _SCAN_BLOCK_BYTES)  # a block fits the cache, and a match ends it
    return any((data[start : start + _SCAN_BLOCK_BYTES] == byte).any() for start in starts)


def contains_letters(text: pa.Array) -> bool:
    """Return whether any of the text has an ASCII letter."""
    data = _bytes(text)
    if data.max(initial=0) < ord("A"):  # plain numbers need only this one pass
        return False
    return bool(((data | 0x20) - np.uint8(ord("a")) < 26).any())


def list_characters(text: pa.Array, ignored: str) -> list[str]:
    """Return the distinct characters of the text, except the `ignored` ASCII ones."""
    return list(dict.fromkeys(_bytes(text).tobytes().translate(None, ignored.encode()).decode()))


def find_matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the texts in which the regular expression is found."""
    if len(text) > _MAX_PYTHON_REGEX_VALUES:
        return to_numpy(pc.match_substring_regex(text, pattern).fill_null(False))
    # Arrow compiles the pattern on every call, which would dominate a one-row prediction.
    search = re.compile(pattern, re.ASCII).search
    return np.array([value is not None and bool(search(value)) for value in text.to_pylist()], bool)


def is_among(text: pa.Array, words: Iterable[str]) -> pa.Array:
    """For each text, whether it is one of `words`."""
    return pc.is_in(text, pa.array(words, pa.large_string()))


def without_missing_words(text: pa.Array) -> pa.Array:
    """`text` with null in place of NA and the like."""
    return pc.if_else(is_among(text, MISSING_WORDS), None, text)


def to_numpy(values: pa.Array) -> np.ndarray:
    """Arrow values as a NumPy array. A null among numbers becomes NaN."""
    return values.to_numpy(zero_copy_only=False)


def blank_rows(frame: pd.DataFrame) -> np.ndarray:
    """The positions of the rows in which every cell is empty."""
    positions = np.arange(len(frame))
    for _, column in frame.items():
        cells = Cells(column if len(positions) == len(frame) else column.iloc[positions])
        positions = positions[cells.spread(to_numpy(cells.values.is_null()))]
        if not positions.size:
            break
    return positions


def as_written(cell: object) -> str:
    """A typed cell as text that is read back as the same value."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(cell)):
        return f"{cell}0"  # 1.234 could pass for a thousand and more
    return str(cell)


def _decode_cell(cell: object) -> str:
    # Escaping invalid UTF-8 keeps distinct byte strings distinct.
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else as_written(cell)


def _is_category(dtype: object) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return pa.types.is_dictionary(dtype.pyarrow_dtype)
    return isinstance(dtype, pd.CategoricalDtype)


def _in_one_piece(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _durations_or_same(column: pd.Series) -> pd.Series:
    """A workbook's durations without its n/a cells, which would make text of them all."""
    if column.dtype != object or pd.api.types.infer_dtype(column) != "mixed":
        return column
    filled = column.mask(column.isin(MISSING_WORDS))
    return filled if pd.api.types.infer_dtype(filled) == "timedelta" else column


def _to_arrow(
    column: pd.Series, format_cell: Callable[[object], str]
) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.array, pd.Categorical) and column.array.categories.dtype == "str":
        codes = column.array.codes
        return pa.array(column.array.categories.array).take(pa.array(codes, mask=codes < 0))
    # Arrow would cut every time of day from a column of objects that starts with a plain date.
    if column.dtype == object and pd.api.types.infer_dtype(column) in ("date", "mixed"):
        return _as_text(column, format_cell)
    try:
        is_string = isinstance(column.dtype, pd.StringDtype)
        values = pa.array(column.array if is_string else column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # cells of several types
        return _as_text(column, format_cell)
    if pa.types.is_large_string(values.type):
        return values  # in the reader's chunks: most text is encoded, and need never be joined
    values = _in_one_piece(values)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return values
    if pa.types.is_decimal(kind) and kind.scale == 0:  # a database's integers, up to 38 digits
        try:
            return values.cast(pa.int64())
        except pa.ArrowInvalid:
            return values.cast(pa.large_string())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = values.cast(pa.float64())
        return pc.if_else(pc.is_nan(values), None, values)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind):
        return values
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_null(kind):
        return values.cast(pa.large_string())
    return _as_text(column, format_cell)


def _is_worth_encoding(text: pa.Array | pa.ChunkedArray) -> bool:
    if len(text) < 2:
        return False
    # Slices from all along the column, since drawing single rows would join its chunks.
    starts = range(0, len(text), max(len(text) // _SLICES, _SLICE_ROWS))
    slices = [_in_one_piece(text[start : start + _SLICE_ROWS]) for start in starts]
    probe = pa.chunked_array(slices, text.type)
    distinct = probe.unique()
    # Looking a number up among many takes longer than reading it again.
    is_numeric = pc.all(pc.match_substring_regex(distinct[:50], r"^-?[\d.]*$")).as_py()
    return len(distinct) < (0.2 if is_numeric else 0.99) * len(probe)


def _as_text(column: pd.Series, format_cell: Callable[[object], str]) -> pa.Array:
    text = column.astype(object).map(format_cell).mask(column.isna(), None)
    return pa.array(text, pa.large_string(), from_pandas=True)


def _bytes(text: pa.Array) -> np.ndarray:
    """All the characters of large_string values. Scanning them beats any string kernel."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.empty(0, np.uint8)
    start, stop = np.frombuffer(offsets, np.int64)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(data, np.uint8)[start:stop]


def _tidy(text: pa.Array) -> pa.Array:
    """Remove the differences that nobody can see: padding, and how accents and spaces are coded."""
    if not len(text):
        return text
    characters = _bytes(text)
    is_ascii = characters.max(initial=0) < 128
    if not is_ascii:
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), "[\xa0\u202f]", " ")
    if not is_ascii or characters.min(initial=255) <= ord(" "):
        text = pc.utf8_trim(text, " \t\r\n\0\u3000\u200b\ufeff")
    offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
    is_empty = offsets[1:] == offsets[:-1]  # true for most nulls too
    has_empty_text = is_empty.any() and (is_empty & to_numpy(text.is_valid())).any()
    return pc.if_else(is_empty, None, text) if has_empty_text else text
