"""Finds a stored fit that provably equals one that is asked for, so that it need not be made."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple, TypeGuard

from gbscratch.protocol.protocol import Setting
from gbscratch.protocol.splits import Split
from gbscratch.runner.fit import Fit, Request
from gbscratch.runner.store import Store
from gbscratch.runner.task import Record, Task


class _Known(NamedTuple):
    key: str
    setting: Setting
    facts: dict[str, Any]


class Twins:
    """Knows the fits of one run, by family and split. The family supplies the proof."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: defaultdict[tuple[str, Split], list[_Known]] = defaultdict(list)

    def note(self, task: Task, record: Record) -> None:
        """Remembers a record that is in the store."""
        if _is_fold_fit(task) and record.status == "ok":
            known = _Known(task.key, task.setting, record.facts)
            self._known[task.family.name, task.split].append(known)

    def find(self, task: Task) -> Fit | None:
        """The task's record, if another setting has already given it."""
        if not _is_fold_fit(task):
            return None
        for known in self._known[task.family.name, task.split]:
            if task.family.same_fit(known.setting, known.facts, task.setting):
                twin = self._store.get(known.key)
                if isinstance(twin, Fit):
                    return replace(twin, key=task.key, native_params={})
        return None


def _is_fold_fit(task: Task) -> TypeGuard[Request]:
    """A model that is kept carries its own parameters, and a proof covers one training only."""
    return isinstance(task, Request) and not (task.keeps_model or task.trains_twice)
