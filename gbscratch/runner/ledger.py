"""The record of which candidates have been scored on a set of test rows."""

import os
from pathlib import Path

import numpy as np

from gbscratch.errors import InputError
from gbscratch.runner.fingerprint import digest
from gbscratch.runner.plan import Plan
from gbscratch.runner.search import Search

FORMAT = 1


class Ledger:
    """A folder for each set of test rows, with an empty file for each candidate.

    Runs only ever add files, so they need no lock. It lies beside the fit store and outlives it.
    """

    def __init__(self, store: Path, plan: Plan) -> None:
        self._home = Path(f"{os.path.abspath(store)}.tested")  # noqa: PTH100 (follow no link)
        self._folder = self._home / f"v{FORMAT}-{_test_rows_hash(plan)[:32]}"

    def enter(self, search: Search) -> None:
        """Notes that a family's final model, at its threshold, has met the test rows."""
        candidate = _hash_test_predictions(search)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / candidate[:32]).touch()
        except OSError as error:
            raise InputError(
                f"Cannot write to {self._home}, which counts the uses of the test rows: "
                f"{error.strerror}. Make room, or give a --store whose parent folder you can write "
                "to. The fits stored so far are kept."
            ) from error

    def count(self) -> int:
        """How many different candidates have been entered, by any run."""
        return sum(1 for _ in self._folder.glob("[0-9a-f]" * 32))


def _hash_test_predictions(search: Search) -> str:
    """A candidate is identified by what it predicts, which an edit or an upgrade seldom changes."""
    assert search.final and search.final.predictions
    raw = search.final.predictions
    arrays = (search.decision.apply(raw).labels, raw.probabilities, raw.scores)
    outputs = np.column_stack([array for array in arrays if array is not None])
    order = np.argsort(search.plan.splits.final.held_out)
    return digest(outputs[order].astype(np.float32))  # float32 drops differences in rounding


def _test_rows_hash(plan: Plan) -> str:
    """Rows are known by place and label. To add or drop a column does not make them fresh."""
    dataset, rows = plan.dataset, np.sort(plan.splits.final.held_out)
    y = dataset.y[rows]
    if dataset.classes:  # nor does another positive class, or a class that only training holds
        _, y = np.unique(np.array(list(map(str, dataset.classes)))[y], return_inverse=True)
    return digest(dataset.row_numbers[rows], y)
