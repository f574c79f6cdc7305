"""The slots of a Dask cluster. Its workers need no shared disk: only the driver has the store."""

import logging
import pickle
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property

import dask
from distributed import Client, Future, KilledWorker
from distributed.utils import silence_logging_cmgr
from distributed.versions import VersionMismatchWarning

from gbscratch.errors import InputError
from gbscratch.marks import differences, trace
from gbscratch.runner.depot import LOOK_SECONDS, Depot, run_job
from gbscratch.runner.plan import Plan
from gbscratch.runner.slot import Job, SlotLost, Stopped
from gbscratch.runner.task import one_line

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60
LARGE_TASK_WARNING = "distributed.admin.large-graph-warning-threshold"
MOST_LOSSES = 3
"""A job that this many workers have died under is taken to be the cause."""
DISCONNECTED = (OSError, RuntimeError, CancelledError)
"""What Dask raises when the other end is gone."""


class Cluster:
    """Offers a slot for each thread of each Dask worker, as workers come and go."""

    def __init__(self, address: str, plan: Plan, jobs: int | None) -> None:
        self._address, self._dataset, self._jobs = address, plan.dataset, jobs
        self._code = trace([Depot.__module__, "gbscratch.runner.worker"])
        self._code.pop("distributed")  # Dask has its own rules for its versions
        for entrant in plan.entrants:
            self._code |= entrant.code
        self._vetted: set[str] = set()
        self._depots: dict[str, Future] = {}
        self._sending = threading.Lock()
        self._losses: defaultdict[int, set[str]] = defaultdict(set)
        self._last_staffed = time.monotonic()
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # a bad address fails in many ways
            raise InputError(
                f'Cannot reach a Dask scheduler at "{address}" ({one_line(error)}). Start one with '
                "`dask scheduler`, or omit --scheduler to run on this machine."
            ) from error
        # A job holds row numbers or a model, and is large on purpose. Faults get our own message.
        self._quiet = ExitStack()
        self._quiet.enter_context(dask.config.set({LARGE_TASK_WARNING: "1TB"}))
        self._quiet.enter_context(silence_logging_cmgr(logging.CRITICAL))

    def slots(self) -> Sequence["RemoteSlot"]:
        """Those that there are now. Raises InputError if a worker has other code, or none comes."""
        try:
            threads = self._client.nthreads()
            self._vet(threads.keys() - self._vetted)
        except DISCONNECTED as error:
            raise InputError(
                f"Lost the Dask scheduler at {self._address}. The fits stored so far are kept: "
                "start it again, and repeat the command."
            ) from error
        self._vetted &= threads.keys()
        if self._vetted:
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > WORKERLESS_SECONDS:
            raise InputError(
                f"The Dask scheduler at {self._address} has had no worker for {WORKERLESS_SECONDS} "
                "seconds. Start some with `dask worker`, and repeat the command."
            )
        workers = [worker for worker in threads if worker in self._vetted]
        slots = [RemoteSlot(self, worker, n) for worker in workers for n in range(threads[worker])]
        return slots[: self._jobs]

    def close(self) -> None:
        """Disconnects, upon which Dask cancels this run's jobs and drops its data."""
        with self._quiet:
            self._client.close()

    def run(self, worker: str, job: Job) -> bytes:
        """As `Slot.run`, on that worker."""
        if not self._has(worker):
            raise SlotLost
        with suppress(*DISCONNECTED, KilledWorker, KeyError):  # KeyError: no such worker any more
            future = self._client.submit(
                run_job, self._depot(worker), job, workers=[worker], pure=False
            )
            # Dask would let a job wait for ever for a worker that has retired.
            while future.done() or self._has(worker):
                with suppress(TimeoutError):
                    if isinstance(result := future.result(LOOK_SECONDS), Stopped):
                        raise result
                    return result
        self._depots.pop(worker, None)
        lost = self._losses[hash(job.work)]
        lost.add(worker)
        if len(lost) >= MOST_LOSSES:
            raise Stopped(f"{MOST_LOSSES} Dask workers died while running it")
        raise SlotLost

    def _has(self, worker: str) -> bool:
        with suppress(*DISCONNECTED):
            return worker in self._client.nthreads()
        return False

    def _depot(self, worker: str) -> Future:
        with self._sending:
            if worker not in self._depots:
                depot = Depot(self._pickled_dataset)
                self._depots[worker] = self._client.scatter(depot, workers=[worker], hash=False)
            return self._depots[worker]

    @cached_property
    def _pickled_dataset(self) -> bytes:
        return pickle.dumps(self._dataset, protocol=5)

    def _vet(self, workers: set[str]) -> None:
        """Their fits would be stored under the driver's versions, so they must have those."""
        if not workers:
            return
        found = self._client.run(differences, self._code, workers=list(workers), on_error="return")
        refused = []
        for worker, answer in sorted(found.items()):
            if not answer:
                self._vetted.add(worker)
            elif not isinstance(answer, OSError):  # which would only mean that it has just left
                has = (
                    ", ".join(answer) if isinstance(answer, list) else f"no gbscratch ({answer!r})"
                )
                refused.append(f"The Dask worker {self._name(worker)} has {one_line(has)}.")
        if refused:
            remedy = "Give every worker the same environment as this machine, or stop those named."
            raise InputError("\n".join([*refused, remedy]))

    def _name(self, worker: str) -> str:
        known = self._client.scheduler_info(n_workers=-1)["workers"]
        name = known.get(worker, {}).get("name", worker)
        return worker if name == worker else f'"{name}" at {worker}'


@dataclass(frozen=True)
class RemoteSlot:
    """One thread of one Dask worker."""

    cluster: Cluster
    worker: str
    thread: int

    def run(self, job: Job) -> bytes:
        """As `Slot.run`."""
        return self.cluster.run(self.worker, job)
