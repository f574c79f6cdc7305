"""The program in a slot's process: it reads pickles from its input, and answers each with one.

First come the driver's import path and the Dataset. Then come calls, each a pickled function of the
Dataset, wrapped as bytes so that one which cannot be unpickled fails alone.
"""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

PR_SET_PDEATHSIG = 1


def main(driver_pid: int, modules: list[str]) -> None:
    """Imports the modules, and serves calls until its input closes."""
    _exit_with_driver(driver_pid)
    with suppress(OSError):  # when memory runs out, Linux is to kill a fit and spare the driver
        Path("/proc/self/oom_score_adj").write_text("1000")
    calls, answers = _take_pipes()
    gc.disable()  # imports leave little garbage, and much that need never be searched for it
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the driver has gone
        sys.path[:] = pickle.load(calls)
        dataset = pickle.load(calls)
        while True:
            pickle.dump(_answer(pickle.load(calls), dataset), answers)
            answers.flush()


def _answer(call: bytes, dataset: Any) -> tuple[bytes, str | None]:
    """The pickled result, or else the error."""
    try:
        return pickle.dumps(pickle.loads(call)(dataset), pickle.HIGHEST_PROTOCOL), None
    except Exception as error:
        return b"", f"{type(error).__name__}: {error}"


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keeps the two pipes from the engines: what they print goes to stderr."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _exit_with_driver(driver_pid: int) -> None:
    """Have this process killed when the driver exits, even if an engine holds the GIL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() == driver_pid:
            return
    # Other systems have no parent-death signal, and the parent may be a launcher, such as
    # python.exe in a Windows venv. The driver knows only the launcher's PID, and kills that.
    pids = map(str, (os.getpid(), os.getppid(), driver_pid))
    subprocess.Popen(
        [sys.executable, "-P", "-m", "gbscratch.runner.watchdog", *pids],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
