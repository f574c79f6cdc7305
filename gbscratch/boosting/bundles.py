"""Bundles: features that are never unusual in the same row, as one-hot columns are, share a byte.

The byte says which of them is unusual, and how. No conflict is allowed, so nothing is lost.
"""

import numpy as np
from scipy import sparse

_MOST_BUNDLES = 32


def find_bundles(
    unusual: sparse.csc_array, features: np.ndarray, n_cells: np.ndarray, most: float
) -> list[list[int]]:
    """Positions in `features`, each in the first bundle that fits; none if `most` are too few."""
    bundles: list[list[int]] = []
    room: list[int] = []
    occupied = np.zeros(unusual.shape[0], np.uint32)  # by row, a bit for each bundle
    for position, (feature, needed) in enumerate(zip(features, n_cells.tolist(), strict=True)):
        rows = unusual.indices[_stored(unusual, feature)]
        clashes = int(np.bitwise_or.reduce(occupied[rows]))
        fitting = (b for b, left in enumerate(room) if needed <= left and not clashes >> b & 1)
        chosen = next(fitting, len(bundles))
        if chosen == len(bundles):
            if chosen >= min(most, _MOST_BUNDLES):
                return []
            bundles.append([])
            room.append(256)
        bundles[chosen].append(position)
        room[chosen] -= needed
        occupied[rows] |= np.uint32(1 << chosen)
    return bundles


def write_bundle(unusual: sparse.csc_array, members: np.ndarray, out: np.ndarray) -> None:
    """Each row's byte. A row with nothing unusual gets the first member's usual code."""
    out[:] = members["usual"][0]
    for feature, offset in members[["feature", "offset"]].tolist():
        stored = _stored(unusual, feature)
        out[unusual.indices[stored]] = unusual.data[stored] + offset


def _stored(table: sparse.csc_array, column: int) -> slice:
    return slice(table.indptr[column], table.indptr[column + 1])
