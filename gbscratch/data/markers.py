"""Matches cells against the missing-value markers of --na-values."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np

_ZERO_FRACTIONS = ("", ".0", ",0", ".00", ",00")  # ",000" could be a thousands group


class Markers:
    """A set of markers. A numeric marker matches by value: -200 matches -200.0 and "-200,0"."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = tuple(dict.fromkeys(str(value).strip() for value in values))

    def __bool__(self) -> bool:
        return bool(self.values)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The numeric markers, each also as a float32 column would store it."""
        numbers = []
        for value in self.values:
            with suppress(ValueError):
                numbers.append(float(value.replace(",", ".")))
        with np.errstate(over="ignore"):
            rounded = np.array(numbers, np.float32)
        # A rounded integer is another valid integer: 99999999 would match 100000000.
        is_inexact = [not number.is_integer() or abs(number) > 2**63 for number in numbers]
        return np.append(numbers, rounded[is_inexact])

    @cached_property
    def spellings(self) -> list[str]:
        """The texts that are markers whatever the column's kind and decimal mark."""
        integers = [int(n) for n in self.numbers.tolist() if n.is_integer() and abs(n) < 2**53]
        return [*self.values, *(f"{n}{zeros}" for n in integers for zeros in _ZERO_FRACTIONS)]

    def mask_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """Return `numbers` with NaN in place of each marker."""
        return np.where(np.isin(numbers, self.numbers), np.nan, numbers) if self.values else numbers
