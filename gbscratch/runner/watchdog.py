"""Kills a worker process when its driver or launcher exits.

Usage: python -m gbscratch.runner.watchdog WORKER_PID ANCESTOR_PID...

It is a process because a thread of the worker cannot run while an engine holds the GIL.
"""

import sys
import time
from contextlib import suppress

import psutil

POLL_INTERVAL_SECONDS = 0.2


def watch_worker(worker_pid: int, ancestor_pids: list[int]) -> None:
    """Wait until the worker or one of its ancestors exits, then kill the worker if it is alive."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_pid)
        with suppress(psutil.NoSuchProcess):
            processes = [worker, *map(psutil.Process, ancestor_pids)]
            while all(map(_is_alive, processes)):
                time.sleep(POLL_INTERVAL_SECONDS)
        worker.kill()


def _is_alive(process: psutil.Process) -> bool:
    # is_running() detects a reused PID, but is true for a zombie.
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


if __name__ == "__main__":
    watch_worker(int(sys.argv[1]), [int(pid) for pid in sys.argv[2:]])
