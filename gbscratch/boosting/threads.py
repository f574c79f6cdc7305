"""Threads. A Crew runs Python-level jobs; inside a kernel, its threads form a Team that can meet.

They are plain Python threads that live for one call, so the booster is safe after a fork and from
several threads at once, which OpenMP and Numba's own thread pools are not.
"""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Self, TypeVar

import joblib
import numpy as np
from numba import types
from numba.extending import intrinsic

from gbscratch.boosting.compiling import step

Item = TypeVar("Item")
Result = TypeVar("Result")

_SPACING = 16  # keeps each thread's counter on a cache line of its own
_SPINS = 2000  # before a waiting thread offers its core to others

_give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


_cores = functools.cache(joblib.cpu_count)  # it reads the container's limits from files


def thread_count(n_jobs: int | None, worth: float) -> int:
    """The threads to use: what `n_jobs` allows, but no more than the job is `worth`."""
    if worth < 2 or n_jobs == 1:
        return 1
    cores = _cores()
    if n_jobs is None:
        # joblib sets this in its workers, so that a parallel search does not crowd the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        n_jobs = int(limit) if limit.isdigit() else cores
    return max(1, min(n_jobs if n_jobs > 0 else cores + 1 + n_jobs, cores, int(worth)))


class Team(NamedTuple):
    member: int
    size: int
    signals: np.ndarray
    """How many meetings each member has come to; last, whether the work is called off."""


class Crew:
    def __init__(self, size: int, shares_jobs: bool = True) -> None:
        """Jobs on a few rows are mostly Python, and run faster on one thread."""
        self.size, self._shares_jobs = size, shares_jobs and size > 1
        self._pool = ThreadPoolExecutor(size)
        self._signals = np.zeros((size + 1) * _SPACING, np.int64)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._signals[self.size * _SPACING] = 1
        self._pool.shutdown(cancel_futures=True)

    def team(self, member: int) -> Team:
        return Team(member, self.size, self._signals)

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Do short, independent jobs."""
        return list(self._pool.map(job, items) if self._shares_jobs else map(job, items))

    def together(self, job: Callable[[int], Result], brief: bool) -> list[Result]:
        """Run `job(member)` on every thread at once. The caller only waits, so it hears Ctrl-C."""
        if brief and self.size == 1:
            return [job(0)]
        running = [self._pool.submit(job, member) for member in range(self.size)]
        while (state := wait(running, 0.1, FIRST_EXCEPTION)).not_done:
            for finished in state.done:
                finished.result()
        return [finished.result() for finished in running]


@step
def meet(team: Team) -> None:
    """Wait until the whole team is here. What each wrote before is then visible to all."""
    signals = team.signals
    meeting = signals[team.member * _SPACING] + 1
    _publish(signals[team.member * _SPACING :], meeting)
    for other in range(team.size):
        spins = 0
        while True:
            if _observe(signals[team.size * _SPACING :]):
                raise InterruptedError
            if _observe(signals[other * _SPACING :]) >= meeting:
                break
            spins += 1
            if spins > _SPINS:
                _give_way()


@intrinsic
def _publish(_: Any, array: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = context.make_array(array)(context, builder, values[0]).data
        builder.store_atomic(values[1], first, "release", 8)

    return types.void(array, types.int64), emit


@intrinsic
def _observe(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = context.make_array(array)(context, builder, values[0]).data
        return builder.load_atomic(first, "acquire", 8)

    return types.int64(array), emit
