"""Memory, growth with the rows, and start-up. Each figure comes from a process of its own.

Memory is read from /proc, so it is measured on Linux only.
"""

import ctypes
import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from experiments.speed import cases
from experiments.speed.engines import ENGINES, OURS

TABLES = {
    "dense, 100,000 × 28": lambda: cases.dense(100_000, 28, "binary"),
    "dense, 1,000,000 × 28": lambda: cases.dense(1_000_000, 28, "binary"),
    "dense, 10,000,000 × 28": lambda: cases.dense(10_000_000, 28, "binary"),
    "dense, 20,000 × 1,000": lambda: cases.dense(20_000, 1_000, "binary"),
    "sparse, 200,000 × 1,000": lambda: cases.words(200_000, 1_000, 30, "binary", weighted=True),
    "flights, 327,346 × 9": cases.flights,
}

_START_UP = """
import time, sklearn.datasets
X, y = sklearn.datasets.load_breast_cancer(return_X_y=True)
start = time.perf_counter()
from gbscratch import GBScratchClassifier
GBScratchClassifier().fit(X, y)
print(time.perf_counter() - start)
"""


def memory() -> Iterator[dict[str, Any]]:
    for table in TABLES if sys.platform == "linux" else ():
        for engine in (OURS, "lightgbm"):
            yield {"table": table, "engine": engine} | _python("-m", __spec__.name, table, engine)


def start_up() -> dict[str, float]:
    """Seconds to import and fit, beyond importing scikit-learn."""
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (_python("-c", _START_UP, NUMBA_CACHE_DIR=cache) for _ in range(6))
    return {"first": first, "later": min(later)}


def _python(*arguments: str, **environment: str) -> Any:
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _resident() -> float:
    """Freed memory goes back to the system first, or a fit could use it without being seen to."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return _megabytes("VmRSS")


def _measure_fit(table: str, engine: str) -> dict[str, float]:
    X, y = TABLES[table]()
    with_table = _resident()
    model = ENGINES[engine](X, True).model.set_params(n_jobs=2)
    model.fit(X[:500], y[:500])  # loads the engine's code
    before = _resident()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "fit_mb": _megabytes("VmHWM") - before,
        "code_mb": before - with_table,
    }


if __name__ == "__main__":
    print(json.dumps(_measure_fit(*sys.argv[1:])))
