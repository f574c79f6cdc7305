"""A Slot is one supervised worker process, which can be killed and replaced alone.

It deals in bytes and needs only the standard library: a Dask worker drives one without loading the
engines, and the command line starts processes before its own imports.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from gbscratch.runner.upkeep import is_empty

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
MOST_SPARES = 2
"""More could be wasted: only the plan tells how many fits there are, and how many cores to use."""

Process = subprocess.Popen[bytes]
_spares: list[Process] = []


class Job(NamedTuple):
    """A task as it travels. Both calls are pickled functions of the Dataset."""

    family: str
    warm_up: bytes
    """Made once in each process for each family, off the clock."""
    work: bytes
    timeout: float | None


class Stopped(Exception):
    """A job gave no result. The message says why."""


class TimedOut(Stopped):
    """A job took too long."""


class SlotLost(Exception):
    """The slot is gone for good, through no fault of its job."""


def head_start(store: str | Path, jobs: int | None) -> None:
    """Starts processes for the next run to take over, if it is sure to need them."""
    if is_empty(store):
        count = min(jobs or MOST_SPARES, MOST_SPARES)
        _spares.extend(_launch() for _ in range(count))


class Slot:
    """Does one job at a time. Its process starts with the first, and is sent the data once.

    On Linux the process ends with the thread that started it, so one thread gives it all its jobs.
    """

    def __init__(self, write_dataset: Callable[[IO[bytes]], object]) -> None:
        self._write_dataset = write_dataset
        self._process: Process | None = None
        self._warm: set[str] = set()
        self._closed = False
        self._lock = threading.Lock()

    def run(self, job: Job) -> bytes:
        """The job's pickled result. Raises Stopped if there is none, and SlotLost once closed."""
        process = self._process
        try:
            if process is None or process.poll() is not None:
                process = self._replace_process()
                assert process.stdin is not None
                pickle.dump(sys.path, process.stdin)
                self._write_dataset(process.stdin)
            if job.family not in self._warm:
                _call(process, job.warm_up)
                self._warm.add(job.family)
            return _call_within(job.timeout, process, job.work)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:  # a pipe closed
            if self._closed:
                raise SlotLost from None
            if self._process is None:
                raise Stopped(f"No worker process could be started: {error}") from None
            raise Stopped(_cause_of_death(self._process)) from None

    def close(self) -> None:
        """Kills the process at once. Any thread may call this."""
        with self._lock:
            self._closed = True
            self._discard_process()

    def _replace_process(self) -> Process:
        with self._lock:
            self._discard_process()
            if self._closed:
                raise SlotLost
            try:
                self._process = _spares.pop()
            except IndexError:
                self._process = _launch()
            return self._process

    def _discard_process(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:  # closes its pipes, whatever is left in them
                _kill(self._process)
        self._process, self._warm = None, set()


def _launch() -> Process:
    """A process that begins at once to import what fits need, so that none is timed doing so."""
    program = ("-m", "gbscratch.runner.worker", str(os.getpid()), "gbscratch.runner.fit")
    return subprocess.Popen(
        [sys.executable, "-P", "-u", *program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        process_group=0,  # Ctrl-C is for the driver, which then ends its workers
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
    )


def _call(process: Process, call: bytes) -> bytes:
    assert process.stdin is not None and process.stdout is not None
    pickle.dump(call, process.stdin)
    process.stdin.flush()
    result, error = pickle.load(process.stdout)
    if error:
        raise Stopped(error)
    return result


def _call_within(seconds: float | None, process: Process, call: bytes) -> bytes:
    if seconds is None:
        return _call(process, call)
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _kill(process)

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
    timer.start()
    try:
        return _call(process, call)
    finally:
        timer.cancel()
        timer.join()
        if expired.is_set():
            raise TimedOut(f"Stopped after {seconds:g} s")


def _kill(process: Process) -> None:
    """Ends the process, and any that its engine has started."""
    if sys.platform == "win32":
        process.kill()
    elif process.returncode is None:  # until it is waited for, no other process can have its id
        with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a dead one
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _cause_of_death(process: Process) -> str:
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=5)  # its pipes close a moment before it ends
    _kill(process)
    if (code := process.returncode) >= 0:
        return f"The worker process exited with status {code}"
    name = {each.value: each.name for each in signal.Signals}.get(-code, f"signal {-code}")
    reason = "memory ran out, or someone killed it" if name == "SIGKILL" else "the engine crashed"
    return f"The worker process died of {name}: {reason}"
