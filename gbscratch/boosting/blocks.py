"""Blocks of rows, and buffers that are laid out for vector instructions."""

import math
from typing import Any

import numpy as np

BLOCK = 1024
"""Rows are worked on in blocks of this many: a bit for each fills two cache lines."""


def padded(n_rows: int) -> int:
    return -(-n_rows // BLOCK) * BLOCK


def chunk_rows(n_columns: int) -> int:
    """How many rows to bin at a time, for their codes to stay in the cache."""
    return BLOCK * max(1, min(16, 2**18 // (BLOCK * n_columns)))


def aligned_empty(shape: tuple[int, ...], dtype: type, allocate: Any = np.empty) -> np.ndarray:
    """An array that starts on a cache line, so that vector loads do not straddle two."""
    raw = allocate(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    return aligned_empty(shape, dtype, np.zeros)


def room_for_codes(n_features: int, n_rows: int) -> np.ndarray:
    # The extra cache line keeps the features of one block from competing for the same cache sets.
    return aligned_zeros((n_features, padded(n_rows) + 64), np.uint8)


def room_for_scores(baseline: np.ndarray, n_rows: int) -> np.ndarray:
    """(output, row), with a few spare rows so that each output's scores start on a cache line."""
    scores = aligned_empty((len(baseline), -(-n_rows // 8) * 8), np.float64)
    scores[:] = baseline[:, None]
    return scores
