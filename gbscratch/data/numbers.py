"""Reads numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 7%, $(3.5), USD 5 CR."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import (
    contains,
    contains_letters,
    find_matches,
    to_numpy,
    without_missing_words,
)
from gbscratch.data.currencies import SYMBOLS, list_currencies, normalize_amounts
from gbscratch.data.notation import Notation, Reading
from gbscratch.data.sampling import some_of

_CURRENCY = f"[{SYMBOLS}]"


def read_numbers(values: pa.Array, decimal: str) -> Reading:
    """The numbers in `values`, where text has `decimal` as its decimal mark."""
    if pa.types.is_timestamp(values.type):
        return Reading(np.full(len(values), np.nan), to_numpy(values.is_valid()))
    if not pa.types.is_large_string(values.type):
        return _cast(values, is_universal=True)
    if reading := _read_plain(values, decimal):
        return reading
    text = without_missing_words(values)
    has_missing_words = text.null_count > values.null_count
    return (has_missing_words and _read_plain(text, decimal)) or _read_formatted(text, decimal)


def _cast(values: pa.Array, is_universal: bool) -> Reading:
    numbers = to_numpy(values.cast(pa.float64(), safe=False))
    return Reading(numbers, np.zeros(len(values), bool), is_universal, is_plain=True)


def _read_plain(text: pa.Array, decimal: str) -> Reading | None:
    """Most columns need only Arrow's own cast, which is ten times faster than a pattern."""
    has_mark = contains(text, decimal)
    if decimal == ",":
        if contains(text, "."):
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        some_of(text, 1_000).cast(pa.float64())  # a cast is slow to fail on a whole column
        return _cast(text, is_universal=not has_mark)
    except pa.ArrowInvalid:
        return None


def _read_formatted(text: pa.Array, decimal: str) -> Reading:
    thousands = "[" + ("." if decimal == "," else ",") + " '’]"
    mark = re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}({thousands}\d{{3}})+|[1-9]\d?({thousands}\d\d)+{thousands}\d{{3}}"
    digits = rf"((\d+|{grouped})({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?"
    before, after = rf"({_CURRENCY} *){{0,2}}", rf"( *({_CURRENCY}|%))?"
    forms = (
        rf"([-+−]?{before}|{_CURRENCY} *[-+−]){digits}{after}",
        rf"{before}{digits}({after}-|- *{_CURRENCY})",
        rf"{before}\( *{before}{digits}{after} *\){after}",
        rf"{_CURRENCY} *[-–—]+|[-–—]+ *{_CURRENCY}",  # an accounting format's zero
        r"[-+−]?(?i:inf|infinity)",
    )
    written, text = text, normalize_amounts(text) if contains_letters(text) else text
    is_number = find_matches(text, f"^({'|'.join(forms)})$")
    is_invalid = ~is_number & to_numpy(text.is_valid())
    if not is_number.any():
        return Reading(np.full(len(text), np.nan), is_invalid)
    text = pc.if_else(is_number, text, None)

    # In "12,-" the dash stands for the cents.
    is_negative = find_matches(text, r"^\D*[-−(]|[^.,]-\D*$")
    bare = pc.utf8_trim(text, f"-+−–—()% {SYMBOLS}")
    for separator in {".", ",", " ", "'", "’"} - {decimal}:
        if contains(bare, separator):
            bare = pc.replace_substring(bare, separator, "")
    bare = pc.utf8_lpad(bare, 1, "0")
    size = to_numpy(pc.replace_substring(bare, decimal, ".").cast(pa.float64()))
    values = np.where(is_negative, 0 - size, size) / np.where(find_percentages(text), 100, 1)
    return Reading(values, is_invalid, currencies=list_currencies(written.filter(is_number)))


def find_percentages(values: pa.Array) -> np.ndarray:
    """Return a mask of the `values` that are text with a percent sign."""
    if not pa.types.is_large_string(values.type) or not contains(values, "%"):
        return np.zeros(len(values), bool)
    return to_numpy(pc.match_substring(values, "%").fill_null(False))


def are_whole(numbers: np.ndarray) -> bool:
    """Whether all the numbers that are not missing are finite and whole."""
    # The first few settle it for most columns.
    return not any(
        (part > np.floor(part)).any() or np.isinf(part).any() for part in np.split(numbers, [1_000])
    )


NUMBERS = Notation("number", "decimal", (".", ","), '--decimal "." or --decimal ","', read_numbers)
