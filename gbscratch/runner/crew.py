"""The Crew works through the backlog, with a thread for each slot.

A thread stores its slot's result and fetches the next task itself. So no worker waits, and no
finished work is at risk, while the driver scores trials or reports.
"""

import pickle
import threading
import time
import typing
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

import cloudpickle

from gbscratch.data.dataset import Dataset
from gbscratch.runner.backlog import Backlog, Stage
from gbscratch.runner.fit import Fit
from gbscratch.runner.plan import Plan
from gbscratch.runner.slot import Job, Slot, SlotLost, Stopped, TimedOut
from gbscratch.runner.store import Store
from gbscratch.runner.task import Record, Task, warm_up
from gbscratch.runner.twins import Twins

PARTING_SECONDS = 1


class AnySlot(typing.Protocol):
    """A Slot on this machine, or one on a cluster."""

    def run(self, job: Job) -> bytes:
        """As `Slot.run`."""


class Workers(typing.Protocol):
    """Where tasks run."""

    def slots(self) -> Sequence[AnySlot]:
        """Those that there are now."""

    def close(self) -> None:
        """Stops all work at once."""


class LocalWorkers:
    """A fixed number of slots on this machine."""

    def __init__(self, dataset: Dataset, jobs: int) -> None:
        # Protocol 5 writes the columns straight into the pipe, so the driver holds no copy.
        self._slots = [Slot(partial(pickle.dump, dataset, protocol=5)) for _ in range(jobs)]

    def slots(self) -> Sequence[Slot]:
        """The same ones every time."""
        return self._slots

    def close(self) -> None:
        """Kills their processes."""
        for slot in self._slots:
            slot.close()


class Crew:
    """Gets the record of each task: from the store, from a twin, or from a slot."""

    def __init__(self, plan: Plan, store: Store, workers: Workers, timeout: float | None) -> None:
        self.backlog = Backlog()
        self.size = 0
        """How many slots there were at the last look."""
        self.engine_seconds = 0.0
        """The time that engines have spent on this run's fits."""
        self._store, self._workers, self._timeout = store, workers, timeout
        self._warm_ups: Mapping[str, bytes] = {
            entrant.name: cloudpickle.dumps(partial(warm_up, entrant.family, entrant.code))
            for entrant in plan.entrants
        }
        self._twins = Twins(store)
        self._threads: dict[AnySlot, threading.Thread] = {}
        self._ended: SimpleQueue[tuple[Record, float] | Exception] = SimpleQueue()
        self._outstanding = 0

    def stored(self, task: Task) -> Record | None:
        """The task's record, if the store has it."""
        if record := self._store.get(task.key):
            self._learn(task, record)
        return record

    def order(self, tasks: Sequence[Task], stage: Stage) -> None:
        """Queues tasks, whose records will come from `collect`."""
        self._outstanding += len(tasks)
        self.backlog.add(tasks, stage)

    def collect(self, seconds: float) -> list[Record]:
        """The records made since the last call. It waits that long at most for the first."""
        self._hire()
        records: list[Record] = []
        with suppress(Empty):
            while True:
                ended = self._ended.get(block=not records, timeout=seconds)
                if isinstance(ended, Exception):
                    raise ended
                records.append(ended[0])
                self.engine_seconds += ended[1]
        self._outstanding -= len(records)
        return records

    def close(self) -> None:
        """Stops the workers, and gives a record that is being written a moment to land."""
        self.backlog.close()
        self._workers.close()
        deadline = time.monotonic() + PARTING_SECONDS
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _hire(self) -> None:
        """Puts more slots to work, as long as there are more tasks than threads."""
        slots = self._workers.slots()
        self.size = len(slots)
        self._threads = {slot: each for slot, each in self._threads.items() if each.is_alive()}
        unused = [slot for slot in slots if slot not in self._threads]
        for slot in unused[: max(0, self._outstanding - (len(slots) - len(unused)))]:
            thread = threading.Thread(target=self._serve, args=(slot,), daemon=True)
            thread.start()
            self._threads[slot] = thread

    def _serve(self, slot: AnySlot) -> None:
        try:
            while task := self.backlog.take(slot):
                twin = self._twins.find(task)
                record = twin or self._perform(slot, task)
                self._store.put(record)
                self._learn(task, record)
                seconds = record.seconds if isinstance(record, Fit) and not twin else 0.0
                self._ended.put((record, seconds))
        except SlotLost:
            self.backlog.give_back(slot)
        except Exception as error:  # such as a full disk: it ends the run, in the driver's thread
            self._ended.put(error)

    def _perform(self, slot: AnySlot, task: Task) -> Record:
        name = task.family.name
        job = Job(name, self._warm_ups[name], cloudpickle.dumps(task.perform), self._timeout)
        try:
            return pickle.loads(slot.run(job))
        except Stopped as why:
            return task.failure(str(why), "timed_out" if isinstance(why, TimedOut) else "failed")

    def _learn(self, task: Task, record: Record) -> None:
        self._twins.note(task, record)
        self.backlog.observe(task, record)
