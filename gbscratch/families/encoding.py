"""Learns an Encoder inside each fit, from that fit's training rows alone."""

import numpy as np
import pandas as pd

from gbscratch.families.base import Family
from gbscratch.families.encoder import LARGEST, Encoder, Levels, Numbers, TargetScale
from gbscratch.families.missing_values import counts_as_complete
from gbscratch.families.target_encoding import (
    EncodingTargets,
    compute_category_means,
    cross_fit_means,
    find_typical_category,
)

MOST_ONE_HOT_LEVELS = 20
MAX_IGNORED_FRACTION = 0.05
"""Of a column's rows, in categories under `Family.min_category_rows`."""
MOST_MERGED_SHARE = 0.01
MOST_KNOTS = 4096
TREE_RESOLUTION = 1e-7  # scikit-learn's trees never split between values closer than this


def fit_target_scale(y: np.ndarray) -> TargetScale:
    """Leaves a target as it is, unless float32 or an engine's fixed tolerances would blur it."""
    centre, spread = float(y.mean()), float(y.std())
    if spread == 0:
        return TargetScale()
    return TargetScale(
        shift=centre if abs(centre) > 1e4 * spread else 0.0,
        scale=1.0 if 1e-2 < spread < 1e12 else spread,
    )


def fit_absolute_error_scale(y: np.ndarray, weights: np.ndarray) -> TargetScale:
    """Gives the best constant an absolute error of 1: a gradient step on that loss has no units."""
    median = float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
    deviation = float(np.average(np.abs(y - median), weights=weights))
    return TargetScale(shift=median, scale=deviation or 1.0)


def fit_encoder(
    family: Family, X: pd.DataFrame, targets: EncodingTargets
) -> tuple[Encoder, np.ndarray]:
    """An Encoder for the family, and the training rows encoded.

    The array is not `encoder.encode(X)`: there a row's target mean would include its own target.
    """
    columns: list[Numbers | Levels] = []
    blocks: list[np.ndarray] = []
    categorical: list[int] = []
    shift: list[float] = []
    scale: list[float] = []
    for _, column in X.items():
        encoding, block = (
            _fit_levels(family, column, targets)
            if isinstance(column.dtype, pd.CategoricalDtype)
            else _fit_numbers(family, column)
        )
        if encoding.kind == "codes":
            categorical.append(sum(earlier.shape[1] for earlier in blocks))
        if family.standardise:
            for values in block.T:
                measured = encoding.kind in ("numbers", "target means")
                varies = measured and np.nanmin(values) < np.nanmax(values)
                shift.append(float(np.nanmean(values)) if measured else 0.0)
                scale.append((float(np.nanstd(values)) or 1.0) if varies else 1.0)
        columns.append(encoding)
        blocks.append(block)
    encoder = Encoder(
        columns=tuple(columns),
        categorical=tuple(categorical),
        shift=tuple(shift),
        scale=tuple(scale),
    )
    return encoder, encoder.join(blocks)


def _fit_numbers(family: Family, column: pd.Series) -> tuple[Numbers, np.ndarray]:
    values = column.to_numpy()
    gaps = np.isnan(values)
    finite = values[np.isfinite(values)].clip(-1e300, 1e300)  # leaves room for the sums below
    if not len(finite):
        finite = np.zeros(1)
    least, most = finite.min(), finite.max()
    step = max((most - least) / 100, 1e-5 * max(-least, most)) or 1.0
    low, high = least - step, most + step
    is_complete, median = counts_as_complete(gaps), float(np.median(finite))
    # HistGB fails on a column of nothing but gaps.
    fills = gaps.all() or not family.takes_missing
    distinct = np.unique(np.r_[finite, [low] * (-np.inf in values), [high] * (np.inf in values)])
    # A family that standardises works in float64 and needs distances, not only the order.
    ranked = max(-low, high) > LARGEST or (not family.standardise and _float32_merges(distinct))
    picks = np.linspace(0, len(distinct) - 1, min(len(distinct), MOST_KNOTS)).round().astype(int)
    encoding = Numbers(
        low=low,
        high=high,
        knots=tuple(distinct[picks]) if ranked and len(distinct) > 1 else (),
        fill=median if fills else None,
        flags_gaps=not is_complete and not family.takes_missing,
        is_complete=is_complete,
    )
    # Imputing the few missing training values too would let a tree isolate them at the median.
    block = encoding.encode(column)
    return encoding.model_copy(update={"fill": median}) if is_complete else encoding, block


def _float32_merges(distinct: np.ndarray) -> bool:
    """Whether the engines that work in float32 would take many of these values for equal."""
    merged = np.diff(distinct.astype(np.float32)) <= TREE_RESOLUTION
    return bool(merged.sum() > MOST_MERGED_SHARE * len(distinct))


def _fit_levels(
    family: Family, column: pd.Series, targets: EncodingTargets
) -> tuple[Levels, np.ndarray]:
    column = column.cat.remove_unused_categories()
    levels, codes = tuple(column.cat.categories), column.cat.codes.to_numpy(np.int64)
    fill = find_typical_category(codes, targets) if counts_as_complete(codes < 0) else None
    native = 0 < len(levels) <= family.max_levels
    sizes = np.bincount(codes[codes >= 0])
    ignored_row_count = sizes[sizes < family.min_category_rows].sum()
    is_too_sparse = ignored_row_count > MAX_IGNORED_FRACTION * sizes.sum()
    if (native or len(levels) <= MOST_ONE_HOT_LEVELS) and not is_too_sparse:
        encoding = Levels(kind="codes" if native else "one-hot", levels=levels)
        return encoding.model_copy(update={"fill": fill}), encoding.encode(column)
    category_count = len(levels) + 1  # the last one is for missing values
    codes = codes % category_count
    means = compute_category_means(codes, category_count, targets.values, targets.weights)
    encoding = Levels(kind="target means", levels=levels, means=means.tolist(), fill=fill)
    return encoding, cross_fit_means(codes, category_count, targets)
