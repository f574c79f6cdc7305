"""The binned table by column, which is how rows are partitioned and routed through trees.

Columns of a sparse table stay compressed until a split needs one. It is then unpacked into a spare
slot, in place of the column that was used longest ago.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gbscratch.boosting.binning import Bins, bin_dense, bin_values
from gbscratch.boosting.blocks import chunk_rows, room_for_codes
from gbscratch.boosting.compiling import kernel, step
from gbscratch.boosting.threads import Crew

NO_ENTRIES = sparse.csc_array((0, 0))

_SPARE_BYTES = 2**24  # for unpacked columns, beyond the slots that one tree can need
_FILLED_SHARE = 0.05
_FEWEST_TO_COMPRESS = 2**21
_SURVEY = 256


class Columns(NamedTuple):
    codes: np.ndarray
    """(slot, row)."""
    slot_of: np.ndarray
    """Each feature's slot, or -1."""
    holder: np.ndarray
    """Each slot's feature, or -1."""
    last_use: np.ndarray
    """When each slot was last used; last, the time now."""
    starts: np.ndarray
    """With `entry_rows` and `entry_codes`, a sparse table's stored values in CSC form."""
    entry_rows: np.ndarray
    entry_codes: np.ndarray
    zero_codes: np.ndarray

    @property
    def is_sparse(self) -> bool:
        return len(self.starts) > 1

    def for_one_thread(self) -> "Columns":
        """Each thread unpacks its own rows, so it keeps its own account of the slots."""
        return self._replace(
            slot_of=self.slot_of.copy(), holder=self.holder.copy(), last_use=self.last_use.copy()
        )


def as_columns(X: np.ndarray | sparse.sparray) -> np.ndarray | sparse.csc_array:
    """A sparse table by column. So is a big array that is nearly all zeros, to read it once."""
    if not isinstance(X, np.ndarray):
        return X.tocsc()
    survey = X[:: 1 + len(X) // _SURVEY]
    if X.size < _FEWEST_TO_COMPRESS or np.count_nonzero(survey) > _FILLED_SHARE * survey.size:
        return X
    return _compress(X.T).T if X.flags.f_contiguous else _compress(X).tocsc()


def _compress(X: np.ndarray) -> sparse.csr_array:
    """Several times faster than SciPy's own conversion."""
    rows, columns = np.divmod(np.flatnonzero(X != 0), X.shape[1])
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_array((X[rows, columns].astype(float), columns, starts), X.shape)


def bin_columns(X: np.ndarray | sparse.sparray, bins: Bins, max_leaves: int, crew: Crew) -> Columns:
    n_rows, n_features = X.shape[0], len(bins.features)
    everything = np.arange(n_features, dtype=np.int32)
    if isinstance(X, np.ndarray):
        codes, size = room_for_codes(n_features, n_rows), chunk_rows(X.shape[1])
        crew.map(
            lambda first: bin_dense(X[first : first + size], bins, codes, first),
            range(0, n_rows, size),
        )
        slot_of = holder = everything
        entries = NO_ENTRIES
    else:
        n_slots = min(n_features, max_leaves + _SPARE_BYTES // max(n_rows, 2**16))
        codes = room_for_codes(n_slots, n_rows)
        slot_of, holder = np.full(n_features, -1, np.int32), np.full(n_slots, -1, np.int32)
        entries = X.tocsc()
    owners = np.repeat(everything[: entries.shape[1]], np.diff(entries.indptr))
    return Columns(
        codes,
        slot_of,
        holder,
        np.zeros(len(holder) + 1, np.int64),
        entries.indptr.astype(np.int64),
        entries.indices.astype(np.int32, copy=False),
        bin_values(entries.data, owners, bins),
        bin_values(np.zeros(n_features), everything, bins),
    )


def unusual_codes(
    columns: Columns, n_rows: int, usual: dict[int, int], crew: Crew
) -> sparse.csc_array:
    """(row, feature): the codes other than the `usual` one, of at least those features."""
    shape = n_rows, len(columns.slot_of)
    if columns.is_sparse:
        return sparse.csc_array((columns.entry_codes, columns.entry_rows, columns.starts), shape)

    def find(feature: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(columns.codes[feature, :n_rows] != usual[feature])
        return columns.codes[feature, rows], rows

    codes, rows = zip(*crew.map(find, usual), strict=True)
    lengths = np.zeros(shape[1] + 1, np.int64)
    lengths[1:][list(usual)] = [len(some) for some in rows]
    return sparse.csc_array((np.concatenate(codes), np.concatenate(rows), lengths.cumsum()), shape)


@step
def unpack(columns: Columns, feature: int, start: int, stop: int) -> int:
    """The slot that holds the feature's codes, at least for rows `start:stop`."""
    slot, last_use = columns.slot_of[feature], columns.last_use
    if slot < 0:
        slot = 0
        for other in range(len(columns.holder)):
            if last_use[other] < last_use[slot]:
                slot = other
        if columns.holder[slot] >= 0:
            columns.slot_of[columns.holder[slot]] = -1
        columns.slot_of[feature], columns.holder[slot] = slot, feature

        codes, zero = columns.codes[slot, start:stop], columns.zero_codes[feature]
        for i in range(len(codes)):
            codes[i] = zero
        for entry in range(columns.starts[feature], columns.starts[feature + 1]):
            if start <= columns.entry_rows[entry] < stop:
                codes[columns.entry_rows[entry] - start] = columns.entry_codes[entry]
    last_use[-1] += 1
    last_use[slot] = last_use[-1]
    return slot


@kernel
def unpacked(columns: Columns, feature: int, n_rows: int) -> int:
    """`unpack` for all rows, from Python."""
    return unpack(columns, feature, 0, n_rows)
