"""Target encoding: replaces each category with the mean target of its rows.

The smoothing is that of scikit-learn's `TargetEncoder(smooth="auto")`, which takes no weights.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gbscratch.protocol.splits import Rows


@dataclass(frozen=True, eq=False)
class EncodingTargets:
    """The training rows' targets, in the form that the categorical encoders learn from."""

    values: np.ndarray
    """(rows, outputs): the number, or an indicator for the positive class or for each class."""
    weights: np.ndarray
    make_folds: Callable[[], list[tuple[Rows, Rows]]]
    """Gives the cross-fitting folds: the rows to average over, and the rows to encode."""


def build_target_matrix(y: np.ndarray, is_classification: bool) -> np.ndarray:
    """`EncodingTargets.values` for a target that is a number, or class indices from 0."""
    if is_classification and y.max() > 1:
        return y[:, None] == np.arange(y.max() + 1)
    return y[:, None]


def compute_category_means(
    codes: np.ndarray, category_count: int, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(category_count, outputs): weighted means, shrunk to the overall mean by empirical Bayes."""
    totals = np.bincount(codes, weights, category_count)
    columns = []
    for y in values.T:
        overall_mean = np.average(y, weights=weights)
        residuals = y - overall_mean
        signal = totals * np.average(residuals**2, weights=weights)
        with np.errstate(invalid="ignore"):  # NaN for an absent category or a constant target
            offsets = np.bincount(codes, weights * residuals, category_count) / totals
            squares = weights * (residuals - offsets[codes]) ** 2
            noise = np.bincount(codes, squares, category_count) / totals
            columns.append(overall_mean + np.nan_to_num(offsets * signal / (signal + noise)))
    return np.column_stack(columns)


def cross_fit_means(codes: np.ndarray, category_count: int, targets: EncodingTargets) -> np.ndarray:
    """(rows, outputs): each row's category mean, computed without that row's fold."""
    encoded = np.empty(targets.values.shape)
    for source, encoded_rows in targets.make_folds():
        if len(source):
            means = compute_category_means(
                codes[source], category_count, targets.values[source], targets.weights[source]
            )
            encoded[encoded_rows] = means[codes[encoded_rows]]
        else:  # the earliest rows have no history, so their categories are indistinguishable
            weights = targets.weights[encoded_rows]
            encoded[encoded_rows] = np.average(targets.values[encoded_rows], 0, weights)
    return encoded


def find_typical_category(codes: np.ndarray, targets: EncodingTargets) -> int:
    """Of the categories at least half as frequent as the mode, the one of most average target."""
    is_present = codes >= 0
    codes, values, weights = (
        array[is_present] for array in (codes, targets.values, targets.weights)
    )
    totals = np.bincount(codes, weights)
    frequent = np.flatnonzero(totals >= totals.max() / 2)
    sums = np.column_stack([np.bincount(codes, weights * y) for y in values.T])
    offsets = sums[frequent] / totals[frequent, None] - sums.sum(axis=0) / totals.sum()
    return int(frequent[np.abs(offsets).sum(axis=1).argmin()])
