"""Users' values and counts, as they appear in messages."""

from collections.abc import Iterable

_LONGEST_VALUE = 60
_MOST_LISTED = 10


def quote(value: object) -> str:
    """A value in quotes, on one line, shortened, and with control characters spelt out."""
    text = str(value)
    if len(text) > _LONGEST_VALUE:
        text = text[:_LONGEST_VALUE] + "..."
    return '"' + "".join(char if char.isprintable() else repr(char)[1:-1] for char in text) + '"'


def listing(values: Iterable[object]) -> str:
    """The first few values in quotes, and how many more there are."""
    values = list(values)
    shown = ", ".join(map(quote, values[:_MOST_LISTED]))
    hidden = len(values) - _MOST_LISTED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
