"""Finds the labelled summary rows that are not the sum of the rows next to them.

A label must be a summary word, alone or with a value of its column, and must not recur like a
category. Since "Total" and "Max" are also names, the row's numbers or layout must agree with it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import Any

import numpy as np

from gbscratch.data.sums import infer_precision
from gbscratch.data.table import Table
from gbscratch.data.table_profile import (
    MEAN_WORDS,
    SUMMARY_WORDS,
    TOTAL_WORDS,
    TableProfile,
    find_cells,
    match_words,
)

_STATISTICS: dict[str, Callable[..., Any]] = {
    TOTAL_WORDS: np.nansum,
    MEAN_WORDS: np.nanmean,
    "median": np.nanmedian,
    "min|minimum": np.nanmin,
    "max|maximum": np.nanmax,
    "std|sd": lambda values, axis: np.nanstd(values, axis, ddof=1),
    "count": lambda values, axis: (~np.isnan(values)).sum(axis),
}
_LABEL = re.compile(rf"(?i)(?<!\w)({SUMMARY_WORDS})(?: (?:for|of|dev))?(?!\w)")
_MAX_LABELS = 1_000
_MIN_TYPICAL_ROWS = 10  # fewer do not show a column's range, or that it is never empty


def find_labelled_summaries(
    table: Table,
    profile: TableProfile,
    is_remaining: np.ndarray,
    blocks: np.ndarray,
    categories: Mapping[str, Collection[str]],
) -> np.ndarray:
    """Return the indices of the summary rows among those that are `is_remaining`.

    `blocks` numbers the runs of rows between headers, titles and empty rows.
    """
    result = []
    has_only_label = ((~profile.is_empty).sum(axis=1) == 1) & (profile.is_empty.shape[1] > 1)
    is_block_edge = np.pad(np.diff(blocks) != 0, 1, constant_values=True)
    for name, labels in profile.labels.items():
        labels = labels[is_remaining[labels.index] & ~labels.isin(list(categories.get(name, ())))]
        is_data = is_remaining.copy()
        is_data[labels.index] = False
        is_complete = ~profile.is_empty[is_data].any(axis=0) & (is_data.sum() >= _MIN_TYPICAL_ROWS)
        text, is_misplaced = table.cells(name).levels(), name in profile.numeric_names
        for label, subset in islice(labels.groupby(labels), _MAX_LABELS):
            word, group_name = _split_label(label)
            is_group = is_data & (text == group_name) if group_name else is_data
            if not word or not is_group.any():
                continue
            is_total = re.fullmatch(TOTAL_WORDS, word) is not None
            if is_total and word != "all" and has_only_label[subset.index].all():
                result += subset.index.tolist()
                continue
            if not is_misplaced and len(np.unique(blocks[subset.index])) < len(subset):
                continue
            is_explicit = is_misplaced or group_name or word.startswith(("sub", "grand"))
            statistic = next(f for words, f in _STATISTICS.items() if re.fullmatch(words, word))
            for row in subset.index:
                numbers, group = _select_comparable(profile.numbers[row], profile.numbers[is_group])
                is_sparse = (profile.is_empty[row] & is_complete).any()
                neighbours = slice(max(row - 1, 0), row + 2)
                is_set_apart = (
                    is_explicit
                    or is_block_edge[row : row + 2].any()
                    or (~is_data[neighbours]).sum() > 1
                )
                is_match = _matches_statistic(numbers, group, statistic)
                if is_total:
                    is_plausible = is_sparse or _resembles_total(numbers, group)
                    is_summary = is_match or (is_set_apart and is_plausible and word != "all")
                elif statistic is np.nanmean:
                    is_summary = is_match and (is_set_apart or is_sparse)
                else:  # a data row often equals the maximum or the median
                    is_summary = is_match and (is_sparse or not is_remaining[neighbours].all())
                if is_summary:
                    result.append(row)
    return np.array(result, np.intp)


def has_rare_label(table: Table, sample: Table, name: str) -> bool:
    """Whether column `name` has a summary label that is not a frequent category in `sample`."""
    values = table.cells(name).text.unique().drop_null()
    labels = values.filter(match_words(values, SUMMARY_WORDS))[:_MAX_LABELS].to_pylist()
    return any(
        (not (group_name := _split_label(label)[1]) or values.index(group_name).as_py() >= 0)
        and find_cells(sample, name, [label]).sum() < _MIN_TYPICAL_ROWS
        for label in labels
    )


def _split_label(label: str) -> tuple[str, str]:
    """Return the summary word and the group in a label: ("total", "North") for "North Total"."""
    if (match := _LABEL.search(label)) is None or not re.fullmatch(SUMMARY_WORDS, match[1].lower()):
        return "", label
    return match[1].lower(), (label[: match.start()] + label[match.end() :]).strip(" :-–()*.")


def _select_comparable(row: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep the columns in which `row` has a number, and the numbers of `group` vary."""
    is_varied = np.fmin.reduce(group, axis=0) < np.fmax.reduce(group, axis=0)
    is_comparable = ~np.isnan(row) & is_varied
    return row[is_comparable], group[:, is_comparable]


def _matches_statistic(
    row: np.ndarray, group: np.ndarray, statistic: Callable[..., np.ndarray], min_count: int = 1
) -> bool:
    """Whether `row` is the rounded `statistic` of `group` in `min_count` and half the columns."""
    if not len(row):
        return False
    tolerance = np.minimum(infer_precision(row) / 2, 0.02 * np.abs(row)) + 1e-7 * np.abs(row)
    match_count = (np.abs(statistic(group, axis=0) - row) <= tolerance).sum()
    return bool(match_count >= max(min_count, len(row) / 2))


def _resembles_total(row: np.ndarray, group: np.ndarray) -> bool:
    """Whether `row` is a total that holds means, or is out of date but far above every value."""
    return len(group) >= _MIN_TYPICAL_ROWS and (
        _matches_statistic(row, group, np.nanmean, min_count=max(2, len(row)))
        or bool((np.abs(row) > 3 * np.nanmax(np.abs(group), axis=0)).any())
    )
