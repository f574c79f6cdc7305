"""Trees, as lists of splits.

All rows start in leaf 0, and split `k` moves some rows of an earlier leaf to the new leaf `k`:
those whose code is outside `low..high`, which covers a threshold and the side for missing values
(code 0), or outside a subset of categories.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbscratch.boosting.compiling import kernel, step

SPLIT = np.dtype(
    [
        ("feature", "<i4"),
        ("leaf", "<i4"),
        ("left", "<i4"),  # the split that the rows that stay meet next, or minus their leaf
        ("right", "<i4"),  # the same for the rows that move; in entry 0, the root
        ("subset", "u4"),  # if not 0, the codes that stay, a bit each, in place of low and high
        ("low", "u1"),
        ("high", "u1"),
    ],
    align=True,
)


class Trees(NamedTuple):
    """Tree `t` has entries `starts[t]:starts[t + 1]`, one for each leaf and the split that made it.

    A round has a tree for each output in turn, and that for each of the averaged boosters.
    """

    starts: np.ndarray
    splits: np.ndarray
    values: np.ndarray
    """float32, with the learning rate applied."""
    counts: np.ndarray
    """The training rows in each leaf."""
    gains: np.ndarray

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    def some(self, first: int, stop: int) -> "Trees":
        entries = slice(self.starts[first], self.starts[stop])
        return Trees(
            self.starts[first : stop + 1] - entries.start, *(part[entries] for part in self[1:])
        )

    def compact(self) -> "Trees":
        """A copy without the room that was left for more leaves."""
        return Trees(self.starts, *(part[: self.starts[-1]].copy() for part in self[1:]))

    def leaf_numbers(self) -> np.ndarray:
        """Each entry's number within its tree. All but entry 0 hold a split."""
        return np.arange(len(self.splits)) - np.repeat(self.starts[:-1], np.diff(self.starts))

    def conditions(self) -> tuple[np.ndarray, np.ndarray]:
        """A split for each distinct condition, in order of feature; and each entry's condition."""
        splits = self.splits
        # A range is numbered with its top bit set, apart from every subset.
        ranges = 2**32 + 256 * splits["low"].astype(np.int64) + splits["high"]
        keys = np.where(splits["subset"], splits["subset"], ranges) + splits["feature"] * np.int64(
            2**33
        )
        _, examples, condition_of = np.unique(keys, return_index=True, return_inverse=True)
        return splits.take(examples), condition_of.astype(np.int32)


def room_for_trees(n_trees: int, max_leaves: int) -> Trees:
    size = n_trees * max_leaves
    starts = np.zeros(n_trees + 1, np.int64)
    return Trees(
        starts, np.zeros(size, SPLIT), np.zeros(size, np.float32), np.zeros(size), np.zeros(size)
    )


def join(parts: Sequence[Trees]) -> Trees:
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    arrays = list(zip(*parts, strict=True))[1:]
    return Trees(starts, *(np.concatenate(pieces, dtype=pieces[0].dtype) for pieces in arrays))


def average(boosters: Sequence[Trees], n_outputs: int) -> Trees:
    """The mean of boosters with equally many rounds, as one: a round of each in turn."""
    if len(boosters) == 1:
        return boosters[0]
    trees = join(boosters)
    order = np.arange(trees.n_trees).reshape(len(boosters), -1, n_outputs).swapaxes(0, 1).ravel()
    sizes = np.diff(trees.starts)[order]
    starts = np.concatenate([[0], sizes.cumsum()])
    entries = np.arange(starts[-1]) + np.repeat(trees.starts[order] - starts[:-1], sizes)
    trees.values[:] /= len(boosters)
    return Trees(starts, *(part.take(entries) for part in trees[1:]))


@step
def link(splits: np.ndarray) -> None:
    """Derive one tree's pointers from its list of splits."""
    for k in range(len(splits)):
        splits[k].right = -k
    for k in range(len(splits) - 1, 0, -1):
        source = splits[splits[k].leaf]
        splits[k].left, source.right = source.right, k


@kernel
def link_all(trees: Trees) -> None:
    for t in range(len(trees.starts) - 1):
        link(trees.splits[trees.starts[t] : trees.starts[t + 1]])
