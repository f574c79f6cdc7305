"""A Dataset: a table with typed columns and an encoded target, ready to be split."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from gbscratch.data.schema import Schema

Task = Literal["binary", "multiclass", "regression"]
Label = bool | int | float | str


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every array has one entry for each row of `X`."""

    name: str
    X: pd.DataFrame
    """Columns x0, x1, ...: float64 (NaN is missing), or `category` with sorted text levels."""
    y: np.ndarray
    """int64 positions in `classes`, or float64 for regression."""
    task: Task
    target: str
    classes: tuple[Label, ...]
    """The user's labels: (negative, positive), several in sorted order, or none for regression."""
    schema: Schema
    """Turns another table into the same columns as `X`."""
    row_numbers: np.ndarray
    """Each row's position among the data rows of the table that it came from, from 0."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """int64. Rows with one value stay on one side of every split: an entity, or copies of a row."""
    times: np.ndarray | None = None
    """float64, only to put the rows in order."""
    in_test_file: np.ndarray | None = None
    """bool: the rows that came from a separate test table."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The columns left out, each with its reason."""
    notices: tuple[str, ...] = ()
    leak_warnings: tuple[str, ...] = ()
    """The `notices` that report a suspected target leak. They are shown even under --quiet."""

    def get_training_rows(self) -> np.ndarray:
        """The indices of the rows that did not come from a separate test table."""
        row_indices = np.arange(len(self.y))
        return row_indices if self.in_test_file is None else row_indices[~self.in_test_file]

    def get_group_ids(self, row_indices: np.ndarray) -> np.ndarray:
        """The group of each of `row_indices`. Without `groups`, each row is its own group."""
        return row_indices if self.groups is None else self.groups[row_indices]

    def count_groups(self, row_indices: np.ndarray) -> int:
        """The number of independent groups among the distinct `row_indices`."""
        if self.groups is None:
            return len(row_indices)
        return int(np.count_nonzero(np.bincount(self.groups[row_indices])))

    def count_groups_by_class(self, row_indices: np.ndarray) -> np.ndarray:
        """For each class, the number of groups in which it occurs among `row_indices`."""
        labels, class_count = self.y[row_indices], len(self.classes)
        if self.groups is not None:
            labels = pd.unique(self.groups[row_indices] * class_count + labels) % class_count
        return np.bincount(labels, minlength=class_count)
