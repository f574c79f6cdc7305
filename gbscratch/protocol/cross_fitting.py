"""Folds within one fit's training rows, for features that are computed from the target."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from gbscratch.data.dataset import Dataset
from gbscratch.protocol.splits import NO_ROWS, Rows

FOLD_COUNT = 5
TIME_BLOCK_COUNT = 10


def make_cross_fitting_folds(dataset: Dataset, rows: Rows, seed: int) -> list[tuple[Rows, Rows]]:
    """(source, encoded) indices into `rows`. Each row is on the encoded side exactly once.

    As in the protocol's splits, the two sides share no group, and the source precedes the encoded
    rows in time. The source is empty if no row qualifies.
    """
    groups, _ = pd.factorize(rows if dataset.groups is None else dataset.groups[rows])
    if dataset.times is not None and np.ptp(times := dataset.times[rows]) > 0:
        earlier_row_counts = np.searchsorted(np.sort(times), times)
        blocks = earlier_row_counts * TIME_BLOCK_COUNT // len(rows)
        masks = [(blocks < block, blocks == block) for block in np.unique(blocks)]
    elif (group_count := groups.max() + 1) > 1:
        splitter = KFold(min(FOLD_COUNT, group_count), shuffle=True, random_state=seed)
        is_encoded = [np.isin(groups, test) for _, test in splitter.split(np.arange(group_count))]
        masks = [(~mask, mask) for mask in is_encoded]
    else:
        return [(NO_ROWS, np.arange(len(rows)))]
    return [
        (np.flatnonzero(source & ~np.isin(groups, groups[encoded])), np.flatnonzero(encoded))
        for source, encoded in masks
    ]
