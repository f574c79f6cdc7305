"""The binned table by row, which is how histograms read it. Each thread has a panel of features.

A histogram costs one addition for each stored code, so a panel stores as few as it can:
- A feature that mostly has one code stores only the others. The sums for the usual code are what is
  left of the node's total.
- Such features share a byte, as a bundle, if no two are unusual in the same row.
- Features with few codes share a byte, as its digits. One addition then serves them all.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gbscratch.boosting.binning import Bins
from gbscratch.boosting.blocks import aligned_zeros
from gbscratch.boosting.bundles import find_bundles, write_bundle
from gbscratch.boosting.columns import NO_ENTRIES, Columns, unpacked, unusual_codes
from gbscratch.boosting.compiling import kernel
from gbscratch.boosting.threads import Crew

BYTE_CELLS = 276
"""The cells set aside for one byte: more than 256, so that bytes fall in different cache sets."""

WIDEST_STRIP = 32
"""Bytes that are tallied in one pass over the rows. Their cells fit in the second-level cache."""

_SPARSE_SHARE = 0.15  # a feature is sparse if no more rows than this have an unusual code
_ROW_COST = 4  # of visiting a row's sparse entries at all, in additions
_ENTRY_COST = 2  # of each of them
_ROWS_PER_JOINT_CELL = 24  # with fewer, separating a byte's digits costs more than it saves
_SAMPLE = 4096

MEMBER = np.dtype(
    [
        ("feature", "i4"),
        ("column", "i4"),
        ("n_codes", "i4"),
        ("unordered", "i4"),
        ("direction", "i4"),  # of a monotonic constraint
        ("cell", "i4"),  # where its cells start in a histogram
        ("tally", "i4"),  # where its own cells, or its byte's, start in the tallies
        ("usual", "i4"),  # the code that is not stored, or -1 for a digit
        ("byte", "i4"),
        ("offset", "i4"),  # in a bundle, what is added to its code
        ("lowest", "i4"),  # its digit is `code - lowest`: 1, unless some values are missing
        ("place", "i4"),  # the place value of its digit
        ("span", "i4"),  # the number of values that its byte takes
    ]
)


class Panel(NamedTuple):
    members: np.ndarray
    strips: np.ndarray
    """(strip, row, byte). Byte `b` of the panel is in strip `b // width`."""
    n_bytes: int
    parts: np.ndarray
    """Where the members of each strip start, then the sparse ones if any, and last their number."""
    starts: np.ndarray
    """With `entries`, the tally cells of each row's unusual codes, in CSR form."""
    entries: np.ndarray


def cell_counts(members: np.ndarray) -> np.ndarray:
    """Rounded up, so that each feature's cells start on a cache line."""
    return -(-members["n_codes"] // 4) * 4


def build_panels(
    columns: Columns, n_rows: int, bins: Bins, directions: np.ndarray, min_rows: int, crew: Crew
) -> list[Panel]:
    members = np.zeros(len(bins.features), MEMBER)
    members["feature"] = np.arange(len(members))
    members["column"] = bins.features["column"]
    members["n_codes"] = bins.features["n_edges"] + 2
    members["unordered"] = bins.features["unordered"]
    members["direction"] = directions[members["column"]]

    if columns.is_sparse:
        members["usual"], stored = columns.zero_codes, np.diff(columns.starts)
        is_sparse, useful = stored <= _SPARSE_SHARE * n_rows, stored >= min_rows
    else:
        share = np.empty(len(members))
        _find_usual_codes(columns.codes, n_rows, members, share, np.empty(256, np.int64))
        members["lowest"] = columns.codes[:, :n_rows].min(axis=1) > 0
        is_sparse, useful = share <= _SPARSE_SHARE, members["n_codes"] - members["lowest"] > 1
        if (1 - share / _SPARSE_SHARE)[is_sparse & useful].sum() < _ROW_COST * crew.size:
            is_sparse[:] = False

    groups = _group_into_bytes(members[useful & ~is_sparse], n_rows)
    scattered = members[useful & is_sparse]
    unusual = NO_ENTRIES
    if len(scattered):
        usual = dict(scattered[["feature", "usual"]].tolist())
        unusual = unusual_codes(columns, n_rows, usual, crew)
        if bundles := _group_into_bundles(unusual, scattered):
            groups, scattered = groups + bundles, scattered[:0]
    return crew.map(
        lambda thread: _panel(
            # Unpacking a sparse table's columns writes to the slots, which threads would share.
            _one_slot(columns) if columns.is_sparse else columns,
            unusual,
            n_rows,
            groups[thread :: crew.size],
            scattered[thread :: crew.size].copy(),
        ),
        range(crew.size),
    )


def _one_slot(columns: Columns) -> Columns:
    own = columns.for_one_thread()
    return own._replace(codes=own.codes[:1].copy(), holder=own.holder[:1])


def _group_into_bytes(members: np.ndarray, n_rows: int) -> list[np.ndarray]:
    """Join the widest feature that is left with as many of the narrowest as fit."""
    members = members[np.argsort(members["n_codes"] - members["lowest"], kind="stable")]
    widths = (members["n_codes"] - members["lowest"]).tolist()
    limit = min(256, n_rows // _ROWS_PER_JOINT_CELL)
    order, ends, places = [], [], []
    spans: list[int] = []
    narrow, wide = 0, len(widths) - 1
    while narrow <= wide:
        order.append(wide)
        places.append(1)
        span, wide = widths[wide], wide - 1
        while narrow <= wide and span * widths[narrow] <= limit:
            order.append(narrow)
            places.append(span)
            span, narrow = span * widths[narrow], narrow + 1
        ends.append(len(order))
        spans += [span] * (len(order) - len(spans))
    members = members[order]
    members["place"], members["span"], members["usual"] = places, spans, -1
    alone = members["span"] == members["n_codes"] - members["lowest"]  # its byte is just its code
    members["lowest"][alone], members["span"][alone] = 0, members["n_codes"][alone]
    return np.split(members, ends)[:-1]


def _group_into_bundles(unusual: sparse.csc_array, members: np.ndarray) -> list[np.ndarray]:
    """All of the members, if that takes fewer additions than their entries would; or else none."""
    per_row = np.diff(unusual.indptr)[members["feature"]].sum() / unusual.shape[0]
    most = _ROW_COST + _ENTRY_COST * per_row
    found = find_bundles(unusual, members["feature"], cell_counts(members), most)
    bundles = [members[positions] for positions in found]
    for bundle in bundles:
        bundle["offset"] = _first_cells(bundle)
    return bundles


def _first_cells(members: np.ndarray) -> np.ndarray:
    return cell_counts(members).cumsum() - cell_counts(members)


def _panel(
    columns: Columns,
    unusual: sparse.csc_array,
    n_rows: int,
    groups: list[np.ndarray],
    scattered: np.ndarray,
) -> Panel:
    packed = np.frombuffer(bytearray().join(group.data for group in groups), MEMBER)
    packed["byte"] = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    # A power of two, so that no row straddles two cache lines.
    width = min(1 << max(len(groups) - 1, 0).bit_length(), WIDEST_STRIP)
    strips = aligned_zeros((-(-len(groups) // width), n_rows, width), np.uint8)
    packed["tally"] = packed["byte"] % width * BYTE_CELLS + packed["offset"]
    digits = packed[: np.count_nonzero(packed["usual"] < 0)]  # the bundles come last
    if columns.is_sparse:
        for i, feature in enumerate(digits["feature"].tolist()):
            slot = np.array([unpacked(columns, feature, n_rows)], np.int32)
            _pack_digits(columns.codes, slot, digits[i : i + 1], strips)
    else:
        _pack_digits(columns.codes, digits["feature"].copy(), digits, strips)
    for byte in dict.fromkeys(packed["byte"][len(digits) :].tolist()):
        write_bundle(unusual, groups[byte], strips[byte // width, :, byte % width])

    scattered["tally"] = _first_cells(scattered)
    starts, entries = _cells_by_row(unusual, n_rows, scattered)

    members = np.concatenate([packed, scattered])
    members["cell"] = _first_cells(members)
    parts = np.searchsorted(packed["byte"], np.arange(len(strips) + 1) * width)
    if len(scattered) or not len(strips):  # some part has to add up the rows
        parts = np.append(parts, len(members))
    return Panel(members, strips, len(groups), parts, starts, entries)


def _cells_by_row(
    unusual: sparse.csc_array, n_rows: int, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if not len(members):
        return np.zeros(n_rows + 1, np.int64), np.zeros(0, np.uint32)
    own = unusual[:, members["feature"]]
    own.data = np.repeat(members["tally"].astype(np.uint32), np.diff(own.indptr)) + own.data
    by_row = own.tocsr()
    return by_row.indptr.astype(np.int64), by_row.data


@kernel
def _find_usual_codes(
    codes: np.ndarray, n_rows: int, members: np.ndarray, share: np.ndarray, counts: np.ndarray
) -> None:
    """Each feature's commonest code in a sample of rows, and the share that have another."""
    sample = range(0, n_rows, 1 + n_rows // _SAMPLE)
    for feature in range(len(members)):
        counts[:] = 0
        for row in sample:
            counts[codes[feature, row]] += 1
        usual = 0
        for code in range(len(counts)):
            if counts[code] > counts[usual]:
                usual = code
        members[feature].usual, share[feature] = usual, 1 - counts[usual] / len(sample)


@kernel
def _pack_digits(
    codes: np.ndarray, slots: np.ndarray, members: np.ndarray, out: np.ndarray
) -> None:
    for first in range(0, out.shape[1], 256):
        for i in range(len(members)):
            lowest, place = members[i].lowest, members[i].place
            source = codes[slots[i], first:]
            strip, byte = divmod(members[i].byte, out.shape[2])
            target = out[strip, first : first + 256, byte]
            for row in range(len(target)):
                target[row] += (source[row] - lowest) * place
