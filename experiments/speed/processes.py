"""Runs the product as its users do: in a process, in a folder of its own."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

COMMAND = (sys.executable, "-m", "gbscratch")


@contextmanager
def empty_folder() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


def timed(command: Sequence[str], folder: Path, status: int = 0) -> float:
    """The seconds of a whole process, which must end with that status."""
    folder.mkdir(exist_ok=True)
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - began
