"""Finds the rows of a matrix that are the sum of the rows above them, and scores each match.

A match's evidence is -log10 of the estimated probability that an ordinary row matches as well.
It is small in a column of few distinct values, and large for a sum far outside the usual range.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MAX_DECIMALS = 8
_MIN_CHAIN_EVIDENCE = 2.5
_FIRST_WINDOW_ROWS = 64


def infer_precision(values: np.ndarray) -> np.ndarray:
    """Return the unit of the last decimal of each value: 1 for 40, and 0.01 for 0.25."""
    precision = np.full(values.shape, 10.0**-_MAX_DECIMALS)
    for decimals in range(_MAX_DECIMALS - 1, -1, -1):
        is_exact = np.abs(np.round(values, decimals) - values) <= 1e-12 * np.abs(values)
        precision[is_exact] = 10.0**-decimals
    return precision


@dataclass(frozen=True)
class SumMatches:
    """How some rows compare with the sums above them. Each array has an entry for each row."""

    evidence: np.ndarray
    """0 where no column has two or more addends and matches."""
    matched_fraction: np.ndarray
    """The fraction of the row's numbers that match."""


class PrefixSums:
    """Compares rows of `values` (a matrix with NaN for empty cells) with sums of ranges."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        addends = np.vstack([np.zeros(values.shape[1]), np.nan_to_num(values)])
        self._sums, self._addend_counts = addends.cumsum(axis=0), (addends != 0).cumsum(axis=0)
        sample = np.nan_to_num(values[:: max(len(values) // 200, 1)])
        self._precision = infer_precision(sample).min(axis=0, initial=1.0)

    def compare(self, rows: np.ndarray, starts: np.ndarray, min_addends: int = 2) -> SumMatches:
        """Compare each of `rows` with the sum from its entry in `starts` up to the row above it."""
        values, sums = self.values[rows], self._sums[rows] - self._sums[starts]
        addend_counts = self._addend_counts[rows] - self._addend_counts[starts]
        errors = np.abs(values - sums)
        # The addends may have been rounded after summing: allow about 3.5 standard deviations.
        tolerances = self._precision * np.sqrt(addend_counts) + 1e-7 * np.abs(sums)
        is_match = (errors <= tolerances + 0.5) & (addend_counts > 0)
        # The total may also have fewer decimals than its addends.
        rounding = infer_precision(values[is_match]) / 2
        is_match[is_match] = errors[is_match] <= tolerances[is_match] + rounding

        number_counts = np.maximum((~np.isnan(values)).sum(axis=1), 1)
        evidence = np.zeros(values.shape)
        is_scored = is_match & (addend_counts >= min_addends)
        for column in np.flatnonzero(is_scored.any(axis=0)).tolist():
            subset = np.flatnonzero(is_scored[:, column])
            radius = errors[subset, column] + self._precision[column] / 2
            probability = self._estimate_probability(column, np.abs(sums[subset, column]), radius)
            evidence[subset, column] = -np.log10(np.minimum(probability * number_counts[subset], 1))
        # Columns may be correlated, so each counts half as much as the next stronger one.
        weights = 0.5 ** np.arange(values.shape[1])[::-1]
        return SumMatches(np.sort(evidence) @ weights, is_match.sum(axis=1) / number_counts)

    def find_chain(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that each sum all rows since the previous one, and their evidence."""
        rows: list[int] = []
        evidence: list[float] = []
        start, window, row_count = 0, _FIRST_WINDOW_ROWS, len(self.values)
        while start < row_count:
            candidates = np.arange(start, min(start + window + 1, row_count))
            matches = self.compare(candidates, np.full(len(candidates), start), min_addends=3)
            is_sum = matches.matched_fraction >= 0.5
            # In a doubling series, consecutive rows each equal the sum of all before them.
            padded = np.pad(is_sum & (matches.evidence > 0), 1)
            is_total = is_sum & (matches.evidence >= _MIN_CHAIN_EVIDENCE)
            is_total = (is_total & ~padded[:-2] & ~padded[2:])[:window]
            if is_total.any():
                offset = int(is_total.argmax())
                rows.append(start + offset)
                evidence.append(matches.evidence[offset] - np.log10(offset))  # for the rows tried
                start, window = self._skip_higher_totals(rows), _FIRST_WINDOW_ROWS
            elif start + window >= row_count:
                break
            else:
                window *= 8
        return np.array(rows, np.intp), np.array(evidence)

    def _skip_higher_totals(self, subtotals: list[int]) -> int:
        """Return the row after the last of `subtotals`, or after the total of the last few."""
        start = subtotals[-1] + 1
        if start == len(self.values):
            return start
        sums = np.nancumsum(self.values[subtotals[:-100:-1]], axis=0)
        is_close = np.isclose(sums, self.values[start], rtol=1e-3, atol=0) & (sums != 0)
        return start + bool((2 * is_close.sum(axis=1) >= self.values.shape[1]).any())

    def _estimate_probability(
        self, column: int, sums: np.ndarray, radius: np.ndarray
    ) -> np.ndarray:
        """The probability that a value of `column` is within `radius` of each of `sums`."""
        magnitudes = self._sorted_magnitudes[column]
        upper, lower, tail = np.searchsorted(magnitudes, [sums + radius, sums - radius, sums / 2])
        # The values above half of the sum are taken as spread evenly over a range of that size.
        smoothed_count = np.maximum(len(magnitudes) - tail, 1) * 2 * radius / (sums + radius)
        return np.maximum(upper - lower - 1, smoothed_count) / len(magnitudes)

    @cached_property
    def _sorted_magnitudes(self) -> list[np.ndarray]:
        return [np.sort(np.abs(column[~np.isnan(column)])) for column in self.values.T]
