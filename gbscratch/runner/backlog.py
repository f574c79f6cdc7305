"""The tasks that wait for a slot, and the order in which they get one."""

import math
import threading
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from gbscratch.runner.fit import Fit, Request
from gbscratch.runner.progress import Pace
from gbscratch.runner.task import Record, Task


class Stage(IntEnum):
    """The lower goes first."""

    START = 0
    """The start settings give a first leaderboard, and show how long each family's fits take."""
    FINISH = 1
    """Final fits and explanations complete a family, which can then be logged and drawn."""
    SEARCH = 2


class _Lane(NamedTuple):
    """Tasks that share their encoded rows, and so are best done by one slot in a row."""

    stage: Stage
    family: str
    split: str


class Backlog:
    """Safe to share among threads. A taker is whatever stands for one slot."""

    def __init__(self) -> None:
        self._lanes: dict[_Lane, list[Task]] = {}
        self._last: dict[object, _Lane] = {}
        self._running: dict[object, Task] = {}
        self._paces: defaultdict[str, Pace] = defaultdict(Pace)
        self._changed = threading.Condition()
        self._closed = False

    @property
    def running(self) -> list[Task]:
        """The tasks that have been taken, and are not done."""
        with self._changed:
            return list(self._running.values())

    def seconds_for(self, tasks: Iterable[Task]) -> float:
        """The projected time of those of the tasks that are fits."""
        with self._changed:
            fits = (task for task in tasks if isinstance(task, Request))
            return sum(self._paces[fit.family.name].seconds_for(effort(fit)) for fit in fits)

    def seconds_per_fit(self, family: str) -> float:
        """The mean time of the family's fits so far."""
        with self._changed:
            return self._paces[family].seconds_per_fit

    def observe(self, task: Task, record: Record) -> None:
        """Learns how long a family's fits take, from one that was made or was in the store."""
        if isinstance(record, Fit):
            with self._changed:
                self._paces[task.family.name].observe(effort(task), record.seconds)

    def add(self, tasks: Iterable[Task], stage: Stage) -> None:
        """Queues the tasks."""
        with self._changed:
            for task in tasks:
                split = task.split.name if isinstance(task, Request) else ""
                lane = self._lanes.setdefault(_Lane(stage, task.family.name, split), [])
                insort(lane, task, key=effort)
            self._changed.notify_all()

    def take(self, taker: object) -> Task | None:
        """Waits for the taker's next task; None once closed. Its last task counts as done."""
        with self._changed:
            self._running.pop(taker, None)
            self._changed.wait_for(lambda: self._lanes or self._closed)
            if self._closed:
                return None
            lane = self._last[taker] = self._next_lane(taker)
            task = self._running[taker] = self._lanes[lane].pop()
            if not self._lanes[lane]:
                del self._lanes[lane]
            return task

    def give_back(self, taker: object) -> None:
        """Queues again the task of a taker that is gone."""
        with self._changed:
            self.add([self._running.pop(taker)], self._last.pop(taker).stage)

    def close(self) -> None:
        """Sends every taker away."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _next_lane(self, taker: object) -> _Lane:
        """The slowest families go first, so that short fits fill the end of the run."""
        occupied = Counter(self._last[other] for other in self._running)
        busy_families = {lane.family for lane in occupied}

        def place(lane: _Lane) -> tuple[bool, Stage, bool, float, int]:
            pace = self._paces[lane.family]
            # A family's first fit may be compiling code, which a second slot would only repeat.
            warming = not pace.fits and lane.family in busy_families
            seconds = pace.seconds_per_fit if pace.fits else math.inf
            return warming, lane.stage, lane != self._last.get(taker), -seconds, occupied[lane]

        return min(self._lanes, key=place)


def effort(task: Task) -> float:
    """The family's guess at a fit's cost, beside that of its other fits."""
    return task.family.effort(task.setting) if isinstance(task, Request) else 1.0
