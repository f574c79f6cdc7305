"""The error that users can fix, and the wording that helps them fix it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the value and the remedy; the command line exits with 2."""


def suggest(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest right spelling, or else lists the choices."""
    names = {str(name).lower(): str(name) for name in known}
    if nearest := get_close_matches(str(wrong).lower(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    shown = ", ".join(list(names.values())[:20])
    return f"Choose from: {shown}{', ...' if len(names) > 20 else '.'}"
