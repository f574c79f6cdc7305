"""What runs in a Dask worker: it keeps a run's data, and drives the same slots as a local run."""

import threading
import weakref
from typing import Any

from distributed import Status, get_worker

from gbscratch.runner.slot import Job, Slot, Stopped

LOOK_SECONDS = 0.5


class Depot:
    """One run's pickled Dataset on one Dask worker, and a slot for each of the worker's threads.

    Dask drops it when the driver disconnects, for whatever reason, and its processes then end.
    """

    def __init__(self, dataset: bytes) -> None:
        self._dataset = dataset
        self._slots: dict[int, Slot] = {}
        weakref.finalize(self, _close, self._slots)

    def __reduce__(self) -> tuple[Any, ...]:
        return Depot, (self._dataset,)

    def slot(self) -> Slot:
        """The calling thread's own."""
        dataset = self._dataset
        return self._slots.setdefault(threading.get_ident(), Slot(lambda pipe: pipe.write(dataset)))


def run_job(depot: Depot, job: Job) -> bytes | Stopped:
    """The Dask task. A fit's failure is returned, because it is no failure of the worker's."""
    worker, slot, ended = get_worker(), depot.slot(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_cancelled() -> None:  # Dask itself lets a cancelled task run to its end
        while not ended.wait(LOOK_SECONDS):
            if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                slot.close()

    threading.Thread(target=stop_if_cancelled, daemon=True).start()
    try:
        return slot.run(job)
    except Stopped as why:
        return type(why)(*why.args)  # its traceback would keep the depot alive
    finally:
        ended.set()


def _close(slots: dict[int, Slot]) -> None:
    for slot in slots.values():
        slot.close()
