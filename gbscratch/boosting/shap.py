"""TreeSHAP: each column's exact Shapley share of a row's score.

A column that is left out sends a row down both sides of a split, in the shares that the training
rows took. So for each column j on its branch, a leaf's value is multiplied by o[j] (1 if the row
meets the branch's conditions on j) when j is known, and by z[j] (the share of training rows that
do) when it is not. The Shapley value of such a product is

    (o[i] - z[i]) * the integral from 0 to 1 of the product over j != i of (1 - t) z[j] + t o[j].

The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly.
"""

import functools
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.blocks import BLOCK
from gbscratch.boosting.compiling import kernel, step
from gbscratch.boosting.conditions import moves
from gbscratch.boosting.trees import Trees


class Room(NamedTuple):
    quadrature: np.ndarray
    """(number of points, point, 2): positions and weights."""
    covers: np.ndarray
    """(3, split): the training rows under its entry's leaf, and the shares that stay and move."""
    columns: np.ndarray
    shares: np.ndarray
    """z, for each of the branch's `columns`."""
    meets: np.ndarray
    """o, by (column, row)."""
    product: np.ndarray


def room_for_shap(trees: Trees, n_columns: int) -> Room:
    n_leaves = int(np.diff(trees.starts).max(initial=1))
    longest = min(n_leaves, n_columns, _deepest(trees, np.zeros(n_leaves, np.int64))) + 1
    return Room(
        _quadrature(longest // 2).copy(),
        np.empty((3, n_leaves)),
        np.empty(longest, np.int64),
        np.empty(longest),
        np.empty((longest, BLOCK), bool),
        np.empty(BLOCK),
    )


@functools.cache
def _quadrature(most_points: int) -> np.ndarray:
    table = np.zeros((most_points + 1, most_points, 2))
    for n_points in range(1, most_points + 1):
        positions, weights = np.polynomial.legendre.leggauss(n_points)
        table[n_points, :n_points] = np.column_stack([(positions + 1) / 2, weights / 2])
    return table


@kernel
def _deepest(trees: Trees, depths: np.ndarray) -> int:
    deepest = 0
    for t in range(len(trees.starts) - 1):
        splits, depths[0] = trees.splits[trees.starts[t] : trees.starts[t + 1]], 0
        for k in range(1, len(splits)):
            depths[k] = depths[splits[k].leaf] = depths[splits[k].leaf] + 1
            deepest = max(deepest, depths[k])
    return deepest


@kernel
def add_shap_values(
    trees: Trees,
    codes: np.ndarray,
    column_of: np.ndarray,
    first: int,
    stop: int,
    room: Room,
    out: np.ndarray,
) -> None:
    """Add to `out[output, column, first:stop]`, for the rows that `codes` are of."""
    for start in range(first, stop, BLOCK):
        rows = slice(start, min(start + BLOCK, stop))
        for t in range(len(trees.starts) - 1):
            tree = slice(trees.starts[t], trees.starts[t + 1])
            splits, values, counts = trees.splits[tree], trees.values[tree], trees.counts[tree]
            _cover(splits, counts, room.covers)
            expected, own_rows = 0.0, slice(start - first, rows.stop - first)
            for leaf in range(len(splits)):
                length = _trace(splits, leaf, codes, column_of, own_rows, room)
                _share_out(values[leaf], length, room, out[t % len(out)], rows)
                expected += values[leaf] * (counts[leaf] / room.covers[0, 0] if length else 1.0)
            bias = out[t % len(out), -1, rows]
            for i in range(len(bias)):
                bias[i] += expected


@step
def _cover(splits: np.ndarray, counts: np.ndarray, covers: np.ndarray) -> None:
    under = covers[0]
    for k in range(len(splits)):
        under[k] = counts[k]
    for k in range(len(splits) - 1, 0, -1):
        stay, move = under[splits[k].leaf], under[k]
        covers[1, k], covers[2, k] = stay / (stay + move), move / (stay + move)
        under[splits[k].leaf] += move


@step
def _trace(
    splits: np.ndarray,
    leaf: int,
    codes: np.ndarray,
    column_of: np.ndarray,
    rows: slice,
    room: Room,
) -> int:
    """Fill in the columns of a leaf's branch, with their z and o; return how many they are."""
    length = 0
    for k in range(len(splits) - 1, 0, -1):
        split, moved = splits[k], k == leaf
        if not (moved or split.leaf == leaf):
            continue
        leaf, j = split.leaf, 0
        while j < length and room.columns[j] != column_of[split.feature]:
            j += 1
        own, meets, low, high = (
            codes[split.feature, rows],
            room.meets[j],
            split.low,
            split.high,
        )
        subset = split.subset
        if j == length:
            room.columns[j], room.shares[j] = column_of[split.feature], 1.0
            meets[: len(own)] = True
            length += 1
        room.shares[j] *= room.covers[1 + moved, k]
        for i in range(len(own)):
            meets[i] &= (moves(own[i], low, high, subset) != 0) == moved
    return length


@step
def _share_out(value: float, length: int, room: Room, out: np.ndarray, rows: slice) -> None:
    n_points, product = (length + 1) // 2, room.product[: rows.stop - rows.start]
    for point in range(n_points):
        t, weight = room.quadrature[n_points, point, 0], room.quadrature[n_points, point, 1]
        product[:] = value * weight
        for j in range(length):
            meets, unmet = room.meets[j], (1 - t) * room.shares[j]
            for i in range(len(product)):
                product[i] *= unmet + t if meets[i] else unmet
        for j in range(length):
            meets, z, target = room.meets[j], room.shares[j], out[room.columns[j], rows]
            if_met, if_unmet = (1 - z) / ((1 - t) * z + t), -1 / (1 - t)
            for i in range(len(product)):
                target[i] += product[i] * (if_met if meets[i] else if_unmet)
