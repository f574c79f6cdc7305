"""Chooses the rows of a table that can be learned from, and accounts for the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbscratch.data.cells import Cells, blank_rows
from gbscratch.data.dataset import Label, Task
from gbscratch.data.non_data_rows import find_non_data_rows
from gbscratch.data.table import Table
from gbscratch.data.target import read_labels
from gbscratch.data.wording import counted, listing, quote
from gbscratch.errors import InputError


@dataclass(frozen=True)
class LabelledRows:
    """The rows that have a target."""

    table: Table
    labels: pd.Series
    notices: list[str]


def labelled_rows(
    table: Table, target: str, task: Task | None, known: Sequence[Label] = ()
) -> LabelledRows:
    """`table` without the rows that are not data, are empty, or have no target."""
    notices = list(table.frame.attrs.get("notices", ()))
    non_data = find_non_data_rows(table)
    notices += non_data.notices
    if non_data.mask.all():
        raise InputError(f"No row of {table.name} is left as data. {' '.join(non_data.notices)}")
    if non_data.mask.any():
        table = table.only(np.flatnonzero(~non_data.mask))

    labels, about_labels = read_labels(table, target, task, known)
    is_missing = labels.isna().to_numpy()
    if is_missing.all():
        raise InputError(f"No row of {table.name} has a value of {quote(target)}. Check --target.")
    if is_missing.any():
        empty = len(blank_rows(table.frame[is_missing]))
        if empty:
            notices.append(f"Skipped {counted(empty, 'empty row')} in {table.name}.")
        if unlabelled := int(is_missing.sum()) - empty:
            notices.append(
                f"Set aside {counted(unlabelled, 'row')} of {table.name} with no {quote(target)}."
                + _about_gaps(table.frame[target][is_missing])
            )
        table, labels = table.only(np.flatnonzero(~is_missing)), labels[~is_missing]
    return LabelledRows(table, labels, notices + about_labels)


def _about_gaps(missing_targets: pd.Series) -> str:
    """A sentence about the words among them, since "none" may have been meant as a value."""
    words = Cells(missing_targets).text.unique().drop_null().to_pylist()
    if not words:
        return ""
    return (
        f" {listing(words)} counts as missing there. If it is a value, give it another name and "
        "leave it out of --na-values."
    )
