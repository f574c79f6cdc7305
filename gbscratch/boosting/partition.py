"""Partition: which of a thread's rows are in each leaf of the growing tree.

A leaf's rows are words of 64 bits, each for 64 neighbouring rows, and words with no row are left
out. One vector comparison splits a word. Only the smaller child's rows are then listed one by one,
since only they are added to a histogram.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gbscratch.boosting.compiling import inlined, step
from gbscratch.boosting.conditions import moving
from gbscratch.boosting.lanes import as_bits, at, count_bits, load, store

WORD = 64
LIST_SLACK = 64
"""Listing writes, and prefetching reads, this far past the last row. What lies there is no row."""

_OFFSETS = np.arange(WORD, dtype=np.uint32)


class Partition(NamedTuple):
    bits: np.ndarray
    firsts: np.ndarray
    """The row of each word's lowest bit."""
    spans: np.ndarray
    """(leaf, 2): where its words start and stop."""
    n_used: np.ndarray


def room_to_partition(own_rows: int, n_rows: int, max_leaves: int) -> Partition:
    # Only a smaller child takes new room, and a row is in one at most log2(n_rows) times.
    size = min(max_leaves * (own_rows // WORD + 1), own_rows * n_rows.bit_length()) + 1
    spans = np.zeros((max_leaves, 2), np.int64)
    return Partition(
        np.empty(size, np.int64), np.empty(size, np.uint32), spans, np.zeros(1, np.int64)
    )


@step
def gather_in_root(partition: Partition, start: int, stop: int) -> None:
    """Put rows `start:stop` in leaf 0, a word after another. Sampling may then clear some bits."""
    n_words = -((start - stop) // WORD)
    for i in range(n_words):
        left = stop - start - i * WORD
        partition.bits[i] = -1 if left >= WORD else (1 << left) - 1
        partition.firsts[i] = start + i * WORD
    partition.spans[0, 0], partition.spans[0, 1], partition.n_used[0] = 0, n_words, n_words


@inlined
def forget_closed(partition: Partition, open_leaves: np.ndarray, leaf: int) -> None:
    """Free the words past those of `leaf` and the open leaves, for the next split to use again."""
    n_used = partition.spans[leaf, 1]
    for other in open_leaves:
        n_used = max(n_used, partition.spans[other, 1])
    partition.n_used[0] = n_used


@step
def divide_rows(
    partition: Partition, codes: np.ndarray, split: Any, new: int, smaller: int
) -> None:
    """Share the rows of `split.leaf` with leaf `new`. The larger of the two keeps their place."""
    bits, firsts, spans, n_used = partition
    start, stop = _span(spans, split.leaf)
    low, high, subset = split.low, split.high, split.subset
    kept, added, flip = np.uint64(start), np.uint64(n_used[0]), 0 if smaller == new else -1
    for i in range(start, stop):
        word, first = at(bits, i), at(firsts, i)
        few = word & (as_bits(moving(load(codes, first, WORD), low, high, subset)) ^ flip)
        bits[kept], firsts[kept], bits[added], firsts[added] = word ^ few, first, few, first
        kept += np.uint64(word != few)
        added += np.uint64(few != 0)
    larger = split.leaf + new - smaller
    spans[larger, 0], spans[larger, 1] = start, kept
    spans[smaller, 0], spans[smaller, 1], n_used[0] = n_used[0], added, added


@step
def list_rows(partition: Partition, leaf: int, rows: np.ndarray) -> int:
    """Write a leaf's rows in order, and return how many they are."""
    n_listed = 0
    for i in range(*_span(partition.spans, leaf)):
        word, first, position = at(partition.bits, i), at(partition.firsts, i), np.uint64(n_listed)
        n_listed += count_bits(word)
        if word == -1:
            store(rows, position, load(_OFFSETS, 0, WORD) + first)
            continue
        while word:  # six at a time, whatever is left: a spare write costs less than a wrong branch
            for _ in range(6):
                rows[position] = first + trailing_zeros(word)
                word &= word - 1
                position += np.uint64(1)
    return n_listed


@inlined
def _span(spans: np.ndarray, leaf: int) -> tuple[int, int]:
    return spans[leaf, 0], spans[leaf, 1]
