"""The estimator's parameters, resolved into the plain numbers that kernels take."""

from typing import NamedTuple

import numpy as np


class Rules(NamedTuple):
    learning_rate: float
    max_depth: int
    max_leaves: int
    best_first: bool
    """Whether `max_leaves` can be reached, so that the order of the splits matters."""
    random_cuts: bool
    """Whether a node tries one cut of each feature, drawn at random, and not all."""
    min_rows: int
    min_hessian: float
    min_gain: float
    l1: float
    l2: float
    max_step: float
    """The largest leaf value, before the learning rate."""
    directions: np.ndarray
    """For each column: 1 if predictions may only rise with it, -1 if only fall, or else 0."""
    monotonic: bool
    group_starts: np.ndarray
    """With `group_columns`, the groups of columns that may share a branch. Empty if all may."""
    group_columns: np.ndarray
    columns_per_node: int
    subsample: float
    by_gradient: bool
    max_bins: int
    first_pair: int
    """The columns from here on are pairs of the user's."""
    seed: int
