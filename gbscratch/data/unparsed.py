"""Recognises numbers and dates in unsupported formats, which would otherwise pass for IDs."""

import re

from gbscratch.data.cells import Cells, without_missing_words
from gbscratch.data.currencies import SYMBOLS
from gbscratch.data.sampling import some_of
from gbscratch.data.wording import quote

_SAMPLE_SIZE = 200
_MAX_TEXT_LENGTH = 60
_MIN_MATCH_FRACTION = 0.8
_MAX_UNIT_COUNT = 10

_WORD = r"[^\W\d_]{2,}\.?"
_YEAR, _DAY = r"(?:1[89]|2[01])\d\d", r"[0-3]?\d"
_CLOCK = r"[0-2]?\d[:h][0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_CALENDAR_DATES = (
    rf"{_YEAR}-?W[0-5]\d(?:-?[1-7])?|{_YEAR}-(?:[0-2]\d\d|3[0-6]\d)",  # ISO week, ordinal
    rf"{_YEAR}[- ]?(?:Q[1-4]|M\d\d?)|Q[1-4][-/ ]?{_YEAR}|[01]?\d[/.]{_YEAR}|{_YEAR}/[01]?\d",
    rf"{_YEAR}\W?[-/._ 年년] ?{_DAY}[-/._ 月월] ?{_DAY}[日일.]?",
    rf"{_DAY}[-/._ ]{_DAY}[-/._ ]{_YEAR}|{_DAY}[/.]{_DAY}[/.]\d\d|{_YEAR}[01]\d[0-3]\d(?=[ T_])",
    rf"{_DAY}(?:\.|[a-z]{{2}})?[- /]?(?:{_WORD},?[- /]?){{1,3}}(?:{_YEAR}|(?<=[- /])\d\d)",
    rf"{_WORD} +{_DAY}(?:[a-z]{{2}})?,? (?:{_CLOCK} (?:{_WORD} )?)?{_YEAR}",
    rf"{_YEAR}[- ]{_WORD}[- ]{_DAY}",
    rf"(?:0[1-9]|[12]\d|3[01]){{2}}{_YEAR}",
)
_TIME_SUFFIX = rf"(?:\D{{1,6}}{_CLOCK}(?![:\d]).*|[-_ T]\d\d\.?\d\d\.?\d\d\S*| [^\d]{{1,10}})"
_DATE = re.compile(
    rf"(?:{_WORD},? |{_CLOCK},? )?(?:{'|'.join(_CALENDAR_DATES)}){_TIME_SUFFIX}?|{_CLOCK}"
)

_NUMBER = r"(?:\d{1,3}(?:[, ']\d{3})+(?:\.\d+)?|\d{1,3}(?:[. ]\d{3})+(?:,\d+)?|\d+(?:[.,]\d+)?+)"
_UNIT = r"[^-\d\s@.,_][^\d\s@]{0,11}+(?: [a-z.]{1,8})?"
_QUANTITY = re.compile(
    rf"[-+−]?{_NUMBER} ?{_UNIT}(?: ?{_NUMBER}(?: ?{_UNIT})?){{0,3}}"  # 12.5 kg, 1h 30m
    rf"|[~<>≈≤≥±¢{SYMBOLS}]=? ?[-+−]?{_NUMBER}(?: ?{_UNIT})?"  # <0.5, $1.2M
    rf"|\D{{1,3}} {_NUMBER}(?<=[.,]\d\d)"  # R 1 234,50
    rf"|(?:\D{{1,8}} )?[-+−(]?\d[\d,']*[.,]\d+\)?|\d+ \d+/\d+|\d+ days?,? [\d:.]+"  # BTC 0.5, 1 1/2
)
_SERIAL_NUMBER = re.compile(r"\d+(?:[A-Z]+\d*)+|\d+/\d+")


DATE_HINT = "Write them as ISO 8601, such as 2020-01-03 13:05"


def describe_unparsed_format(cells: Cells) -> str | None:
    """Return a reason for dropping a column that looks like numbers or dates, or else None."""
    texts = without_missing_words(some_of(cells.text.drop_null(), _SAMPLE_SIZE)).drop_null()
    sample = texts.to_pylist()
    if dates := _select_matches(_DATE, sample):
        return f"looks like dates or times in {_describe_format(dates[0])}. {DATE_HINT}"
    # Bare digits may be either, so the other texts decide unless they are few.
    others = [text for text in sample if not text.isdecimal()]
    is_decisive = len(others) > (1 - _MIN_MATCH_FRACTION) * len(sample)
    quantities = _select_matches(_QUANTITY, others if is_decisive else sample)
    if not quantities or _resemble_serial_numbers(quantities):
        return None
    if cells.is_category:
        return "looks like numbers, but has a category dtype. Convert it to a numeric dtype"
    hint = "Write them as plain numbers in one unit"
    return f"looks like numbers in {_describe_format(quantities[0])}. {hint}"


def _select_matches(pattern: re.Pattern[str], sample: list[str]) -> list[str]:
    """Return the texts that match `pattern` if most do, and otherwise none."""
    matches = [text for text in sample if len(text) <= _MAX_TEXT_LENGTH and pattern.fullmatch(text)]
    return matches if len(matches) >= _MIN_MATCH_FRACTION * len(sample) else []


def _resemble_serial_numbers(texts: list[str]) -> bool:
    """Units are few, and quantities vary in width. 1234 AB and 1234X are not quantities."""
    units = {re.sub(r"[\W\d]", "", text) for text in texts}
    is_fixed_width = len(set(map(len, texts))) == 1
    return len(units) > min(_MAX_UNIT_COUNT, len(texts) / 2) or (
        is_fixed_width and all(map(_SERIAL_NUMBER.fullmatch, texts))
    )


def _describe_format(example: str) -> str:
    # Digits are masked, since reasons are logged to tracking servers that must not receive rows.
    masked = re.sub(r"\d", "#", example)
    return f"an unsupported format, {quote(masked)}"
