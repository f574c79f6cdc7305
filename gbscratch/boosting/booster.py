"""A Booster: the bins, trees and starting scores that a fit leaves behind."""

import functools
from typing import Any

import numpy as np

from gbscratch.boosting.binning import Bins, make_bins
from gbscratch.boosting.predicting import Predictor
from gbscratch.boosting.trees import SPLIT, Trees


class Booster:
    def __init__(self, bins: Bins, trees: Trees, baseline: np.ndarray, n_averaged: int) -> None:
        self.bins, self.trees, self.baseline, self.n_averaged = bins, trees, baseline, n_averaged

    def __getstate__(self) -> dict[str, Any]:
        """Return plain arrays, without the cached predictor. Both pickle and skops call this."""
        arrays = {"bins": tuple(self.bins), "trees": tuple(self.trees), "baseline": self.baseline}
        return arrays | {"n_averaged": self.n_averaged}

    def __setstate__(self, state: dict[str, Any]) -> None:
        features, edges, _, lookup = state["bins"]
        arrays = features, edges, lookup, *state["trees"], state["baseline"]
        vars(self).update(vars(_unpickle(state["n_averaged"], *arrays)))

    @property
    def trees_per_round(self) -> int:
        return self.n_averaged * len(self.baseline)

    @property
    def n_rounds(self) -> int:
        return self.trees.n_trees // self.trees_per_round

    @functools.cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.bins, self.trees, self.baseline)

    def gains(self, n_columns: int) -> np.ndarray:
        """The total gain of the splits on each column."""
        columns = self.bins.features["column"][self.trees.splits["feature"]]
        return np.bincount(columns, self.trees.gains, n_columns)


def _unpickle(n_averaged: int, *arrays: np.ndarray) -> Booster:
    """Build a Booster from copies: deserialized arrays may be read-only or unaligned.

    Pickles of version 0.1.0 refer to this function by name.
    """
    features, edges, lookup, starts, splits, *leaves, baseline = map(np.array, arrays)
    trees = Trees(starts, splits.astype(SPLIT), *leaves)
    return Booster(make_bins(features, edges, lookup), trees, baseline, n_averaged)
