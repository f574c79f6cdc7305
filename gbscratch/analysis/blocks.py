"""Partitions of scored rows into blocks, the units that resampling treats as independent.

A partition is an array with the block of each row, numbered from 0 without gaps.
"""

import numpy as np
import pandas as pd

MIN_TIME_BLOCKS = 4
CRITICAL_Z_SCORE = 2.5


def assign_random_blocks(
    group_ids: np.ndarray, max_blocks: int, rng: np.random.Generator
) -> np.ndarray:
    """One block per group; more than `max_blocks` groups are merged at random."""
    codes, distinct = pd.factorize(group_ids)
    return rng.permutation(len(distinct))[codes] % max_blocks


def assign_time_blocks(times: np.ndarray, max_blocks: int) -> np.ndarray:
    """One block per timestamp, in order; more than `max_blocks` are merged with adjacent ones."""
    distinct, codes = np.unique(times, return_inverse=True)
    return codes * min(max_blocks, len(distinct)) // len(distinct)


def is_autocorrelated(series: np.ndarray) -> bool:
    """Whether the lag-1 autocorrelation of `series` is significantly positive."""
    return bool(_compute_autocorrelation(series)[1] > CRITICAL_Z_SCORE / np.sqrt(len(series)))


def estimate_autocorrelation_time(series: np.ndarray) -> float:
    """The number of consecutive values of `series` that are worth one independent value.

    This is Geyer's initial positive sequence estimate, or that of a bias-corrected AR(1) fit if
    it is larger, as it is for a series that is short relative to its autocorrelation time.
    """
    autocorrelation, length = _compute_autocorrelation(series), len(series)
    pair_sums = np.add.reduceat(autocorrelation, np.arange(0, length, 2))
    by_sequence = 2 * pair_sums[np.minimum.accumulate(pair_sums) > 0].sum() - 1
    lag_one = min(autocorrelation[1] + (1 + 4 * autocorrelation[1]) / length, 1 - 1 / length)
    return max(by_sequence, (1 + lag_one) / (1 - lag_one), 1.0)


def choose_block_count(step_count: int, autocorrelation_time: float) -> int:
    """The number of contiguous blocks into which to cut a series of `step_count` steps.

    The block length is twice Carlstein's optimum for an AR(1) series, because coverage suffers
    more from the bias of short blocks than from the variance of few blocks.
    """
    memory = (autocorrelation_time - 1 / autocorrelation_time) / 2
    block_length = max(2 * (step_count * memory**2) ** (1 / 3), 1)
    return max(int(step_count / block_length), MIN_TIME_BLOCKS)


def _compute_autocorrelation(series: np.ndarray) -> np.ndarray:
    """The autocorrelation at each lag from 0; all zeros for a constant `series`."""
    centered = series - series.mean()
    autocovariance = np.correlate(centered, centered, "full")[len(series) - 1 :]
    return autocovariance / (autocovariance[0] or 1)
