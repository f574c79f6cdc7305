"""Sets of a block's rows, a bit for each, so that one vector instruction serves hundreds of rows.

A byte for each row is the same as eight sets, one for each binary digit. Codes are turned into
their digits to be tested, and the digits of leaf numbers are turned back into bytes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gbscratch.boosting.blocks import BLOCK
from gbscratch.boosting.compiling import inlined
from gbscratch.boosting.lanes import load, repeat, store, view

SET = BLOCK // 8
"""The bytes in a set. Bit `j` of byte `i` stands for row `j * SET + i`."""

_WORDS = SET // 8


@inlined
def load_set(array: np.ndarray, start: int) -> Any:
    return view(load(array, start, SET), np.int64)


@inlined
def store_set(array: np.ndarray, start: int, rows: Any) -> None:
    store(array, start, view(rows, np.uint8))


@inlined
def all_if(flag: int) -> Any:
    """Every row if the lowest bit of `flag` is set, or else none."""
    return repeat((-(np.int64(flag) & 1),), _WORDS)


@inlined
def load_eight(array: np.ndarray, start: int) -> Any:
    """Eight sets' worth of an array of bytes."""
    return (
        load_set(array, start),
        load_set(array, start + SET),
        load_set(array, start + 2 * SET),
        load_set(array, start + 3 * SET),
        load_set(array, start + 4 * SET),
        load_set(array, start + 5 * SET),
        load_set(array, start + 6 * SET),
        load_set(array, start + 7 * SET),
    )


@inlined
def store_eight(array: np.ndarray, start: int, eight: Any) -> None:
    for i, rows in enumerate(eight):
        store_set(array, start + i * SET, rows)


@inlined
def transpose(eight: Any) -> Any:
    """A block's bytes as their digits, from the lowest; or the digits as bytes."""
    a, b, c, d, e, f, g, h = eight
    (a, b), (c, d), (e, f), (g, h) = _swap(a, b, 1), _swap(c, d, 1), _swap(e, f, 1), _swap(g, h, 1)
    (a, c), (b, d), (e, g), (f, h) = _swap(a, c, 2), _swap(b, d, 2), _swap(e, g, 2), _swap(f, h, 2)
    (a, e), (b, f), (c, g), (d, h) = _swap(a, e, 4), _swap(b, f, 4), _swap(c, g, 4), _swap(d, h, 4)
    return a, b, c, d, e, f, g, h


@inlined
def _swap(a: Any, b: Any, width: int) -> Any:
    """Exchange the odd runs of `width` bits in `a` with the even ones in `b`."""
    even_runs = 0x0101010101010101 * (255 // ((1 << width) + 1))
    change = ((a >> width) ^ b) & even_runs
    return a ^ (change << width), b ^ change


def selector(answer: Callable[..., Any], digit: int) -> Any:
    """Compile a function that gives each row the answer at `2 * node` or the next, by its digit.

    Both take `(given, node, digits)`, so selectors nest, and compile to one run with no branch.
    """

    def select(given: Any, node: int, digits: Any) -> Any:
        zero, one = answer(given, 2 * node, digits), answer(given, 2 * node + 1, digits)
        return zero ^ ((zero ^ one) & digits[digit])

    return inlined(select)
