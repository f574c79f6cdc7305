"""Finds totals and subtotals, by their arithmetic and their labels.

Each hypothesis proposes rows and the range that each would sum. The rows that match are removed,
and the search repeats, so that a nested total is compared with data rows only.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from gbscratch.data.sums import PrefixSums
from gbscratch.data.table import Table
from gbscratch.data.table_profile import (
    KEY_COLUMN_COUNT,
    TableProfile,
    profile_table,
    sample_slices,
    select_columns,
)
from gbscratch.data.total_labels import find_labelled_summaries, has_rare_label

_MAX_UNSCREENED_ROWS, _SCREEN_ROWS = 10_000, 1_000
_MAX_PASSES = 12
# The evidence that labelled rows need between them, and that other rows need.
_LABELLED_EVIDENCE, _UNLABELLED_EVIDENCE = 2.0, 5.0


def find_totals(
    table: Table,
    is_excluded: np.ndarray,
    is_kept: np.ndarray,
    categories: Mapping[str, Collection[str]],
) -> np.ndarray:
    """Return the indices of the totals among the rows that are not `is_excluded` or `is_kept`.

    A label among the `categories` of training does not by itself make a total.
    """
    if len(table) > _MAX_UNSCREENED_ROWS and not _may_have_totals(table, is_excluded):
        return np.empty(0, np.intp)
    indices = np.flatnonzero(~is_excluded)
    table = table.only(indices) if is_excluded.any() else table
    profile = profile_table(table)
    is_data = ~profile.is_empty.all(axis=1)
    # Rows on either side of a header, a title or an empty row may belong to different sums.
    blocks = np.cumsum(is_excluded)[indices] + np.cumsum(~is_data)
    is_total = np.zeros(len(table), bool)

    def propose_totals(is_remaining: np.ndarray) -> Iterator[np.ndarray]:
        yield from _search_sums(profile, np.flatnonzero(is_remaining), blocks)
        yield find_labelled_summaries(table, profile, is_remaining, blocks, categories)

    for _ in range(_MAX_PASSES):
        proposals = (rows[~is_kept[indices[rows]]] for rows in propose_totals(is_data & ~is_total))
        if (rows := next(filter(len, proposals), None)) is None:
            break
        is_total[rows] = True
    return indices[is_total]


def _may_have_totals(table: Table, is_excluded: np.ndarray) -> bool:
    """Screen a long table by its first and last rows, and by its first grouping column."""
    sample = Table(sample_slices(table.frame, is_excluded, 2, _SCREEN_ROWS))
    sample.frame.attrs = table.frame.attrs
    profile = profile_table(sample)
    rows = np.flatnonzero(~profile.is_empty.all(axis=1))
    if len(rows) <= 20 or any(map(len, _search_sums(profile, rows, np.zeros(len(sample))))):
        return True
    magnitudes = np.nan_to_num(np.abs(profile.numbers[rows]))
    if (magnitudes[[0, -1]] > 3 * np.quantile(magnitudes[10:-10], 0.999, axis=0)).any():
        return True
    grouping_names = [
        name
        for name in select_columns(sample)
        if sample.cells(name).is_text
        and name not in profile.numeric_names
        and 2 * len(sample.cells(name).values) < len(sample)
    ]
    return any(has_rare_label(sample, sample, name) for name in profile.labels) or any(
        has_rare_label(table, sample, name) for name in grouping_names[:1]
    )


def _search_sums(
    profile: TableProfile, rows: np.ndarray, blocks: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the totals among `rows` under each hypothesis, the most specific first."""
    if not profile.numbers.size or len(rows) < 3:
        return
    directions = [(order, PrefixSums(profile.numbers[order])) for order in (rows, rows[::-1])]
    is_empty = profile.is_empty[rows]
    partly_empty = np.flatnonzero(is_empty.any(axis=0) & (is_empty.mean(axis=0) <= 0.5))
    empty_keys = profile.is_empty[:, partly_empty[:KEY_COLUMN_COUNT]].T
    markers = [
        (profile.has_total_word, _LABELLED_EVIDENCE),
        *((mask, _UNLABELLED_EVIDENCE) for mask in np.vstack([empty_keys.any(axis=0), empty_keys])),
    ]
    for is_marked, min_evidence in markers:
        results = [
            order[_test_marked_rows(sums, is_marked[order], blocks[order], min_evidence)]
            for order, sums in directions
        ]
        yield max(results, key=len)
    for order, sums in directions:
        chain, evidence = sums.find_chain()
        if evidence.sum() >= _UNLABELLED_EVIDENCE:
            yield order[chain]
    for key in (np.zeros(len(blocks)), blocks, *profile.keys):
        for order, sums in directions:
            yield order[_test_run_ends(sums, key[order], profile.has_total_word[order])]


def _test_marked_rows(
    sums: PrefixSums, is_marked: np.ndarray, blocks: np.ndarray, min_evidence: float
) -> np.ndarray:
    """Return the marked rows that sum the rows since the previous one, if half or more do."""
    if not len(rows := np.flatnonzero(is_marked)):
        return rows
    best_rows, after_previous = rows[:0], np.r_[0, rows[:-1] + 1]
    for starts in (after_previous, np.maximum(after_previous, _find_run_starts(blocks)[rows])):
        is_tested = starts < rows  # a total of totals has no rows of its own
        matches = sums.compare(rows[is_tested], starts[is_tested])
        is_copy = ((rows - starts)[is_tested] == 1) & (matches.matched_fraction >= 0.5)
        is_match = (matches.evidence >= min_evidence / 4) | is_copy
        evidence = np.maximum(matches.evidence[is_match] - min_evidence / 4, 0).sum()
        is_accepted = 2 * is_match.sum() >= len(is_match) and evidence >= 0.75 * min_evidence
        if is_accepted and is_match.sum() > len(best_rows):
            best_rows = rows[is_tested][is_match]
    return best_rows


def _test_run_ends(sums: PrefixSums, key: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Return the rows that end or follow a run of equal `key`, and are its sum beyond doubt."""
    run_starts = _find_run_starts(key)
    rows = np.arange(1, len(key))
    is_run_end = np.r_[key[1:] != key[:-1], True]
    rows = rows[(is_run_end[1:] | is_run_end[:-1]) & (rows - run_starts[:-1] >= 2)]
    starts = run_starts[rows - 1]
    matches = sums.compare(rows, starts)
    evidence = matches.evidence - np.log10(max(len(rows), 1))
    is_certain = (evidence >= _UNLABELLED_EVIDENCE) & (matches.matched_fraction >= 0.5)
    is_confirmed = is_labelled[rows] & (evidence >= _UNLABELLED_EVIDENCE - 1)
    return rows[(is_certain & (rows - starts >= 4)) | is_confirmed]


def _find_run_starts(key: np.ndarray) -> np.ndarray:
    """Return, for each entry, the index at which its run of equal values starts."""
    is_start = np.r_[True, key[1:] != key[:-1]]
    return np.maximum.accumulate(np.where(is_start, np.arange(len(key)), 0))
