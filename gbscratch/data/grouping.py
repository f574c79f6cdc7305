"""Ties together the rows that no split may part: those of one entity, and copies of one row."""

from dataclasses import fields, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gbscratch.data.copies import find_copies
from gbscratch.data.dataset import Dataset
from gbscratch.data.spec import DataSpec
from gbscratch.data.wording import counted, quote
from gbscratch.errors import InputError


def group_rows(dataset: Dataset, spec: DataSpec, entities: np.ndarray | None) -> Dataset:
    """`dataset` with its `groups`, and the notices about them."""
    groupings, notices = [], []
    if entities is not None:
        groupings.append(entities)
        if unnamed := int(np.sum(entities < 0)):
            notices.append(
                f"{quote(spec.group)} is empty in {counted(unnamed, 'row')}. Each of them counts "
                "as an entity of its own."
            )
    if not spec.keep_duplicates and (copies := find_copies(dataset)) is not None:
        groupings.append(copies)
        repeats = int(np.sum(copies >= 0)) - len(np.unique(copies[copies >= 0]))
        notices.append(
            f"{counted(repeats, 'row')} ({repeats / len(copies):.1%}) repeat another, too many for "
            "chance. Copies stay on one side of every split, so that no row is scored by a model "
            "trained on its copy. --keep-duplicates turns this off."
        )
    if not groupings:
        return dataset
    dataset = replace(dataset, groups=_link(groupings), notices=(*dataset.notices, *notices))
    return _apart_from_test_table(dataset)


def _link(groupings: list[np.ndarray]) -> np.ndarray:
    """The smallest groups that divide no group of any grouping. A row with -1 is in none."""
    rows = np.arange(len(groupings[0]))
    leaders = []
    for codes in groupings:
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        leaders.append(np.where(codes < 0, rows, first[inverse]))
    edges = np.tile(rows, len(groupings)), np.concatenate(leaders)
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _apart_from_test_table(dataset: Dataset) -> Dataset:
    """The user has made this split, so a group that crosses it loses its training rows."""
    groups, in_test = dataset.groups, dataset.in_test_file
    if groups is None or in_test is None:
        return dataset
    is_shared = np.isin(groups, groups[in_test]) & ~in_test
    shared = int(is_shared.sum())
    if not shared:
        return dataset
    rows = f"{counted(shared, 'training row')} with a copy or an entity in the test table"
    if 2 * shared > np.sum(~in_test):
        raise InputError(
            f"There are {rows}, which is most of them. Give another --test table, or else "
            "--keep-duplicates and no --group."
        )
    values = {field.name: getattr(dataset, field.name) for field in fields(dataset)}
    kept = {
        name: value[~is_shared] for name, value in values.items() if isinstance(value, np.ndarray)
    }
    return replace(
        dataset,
        **kept,
        X=dataset.X[~is_shared].reset_index(drop=True),
        notices=(*dataset.notices, f"Set aside {rows}."),
    )
