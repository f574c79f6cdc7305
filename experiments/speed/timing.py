"""Times every engine on one case: the fit, a batch of predictions, and one row."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

from experiments.machine import engine_versions
from experiments.speed.cases import CASES, Case
from experiments.speed.engines import ENGINES, OURS, Engine
from gbscratch.errors import InputError

FIT_BUDGET, PREDICT_BUDGET, ROW_BUDGET = 3.0, 0.6, 1.0
TURNS = 6
OUT_OF_THE_RACE = 2.0  # an engine this many times slower than the fastest peer gets no more turns


def fastest(job: Callable[[], Any], budget: float) -> float:
    """The least seconds over as many runs as start within the budget."""
    time.sleep(0.01)  # the last engine's OpenMP threads spin for a while
    began, best = time.perf_counter(), np.inf
    while (start := time.perf_counter()) - began < budget:
        job()
        best = min(best, time.perf_counter() - start)
    return best


def race(jobs: dict[str, Callable[[], Any]], budget: float) -> dict[str, float]:
    """Each job's least seconds. They take turns, so that a slow spell of the machine hits all."""
    best, began = dict.fromkeys(jobs, np.inf), time.perf_counter()
    for turn in range(TURNS):
        yardstick = min(seconds for name, seconds in best.items() if name != OURS)
        for name, job in jobs.items():
            if best[name] <= OUT_OF_THE_RACE * yardstick or name == OURS:
                best[name] = min(best[name], fastest(job, budget / TURNS / len(jobs) / 2))
        # A first run may include one-off costs, so only a long one is left to stand alone.
        if time.perf_counter() - began > budget and (turn or best[OURS] > budget / 2):
            break
    return best


def split(X: Any, y: np.ndarray) -> tuple[Any, Any, np.ndarray, np.ndarray]:
    """Every fifth row in order of target is a test row, so even a class of two is trained on."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    is_test = np.zeros(len(y), bool)
    is_test[shuffled[np.argsort(y[shuffled], kind="stable")][2::5]] = True
    return X[~is_test], X[is_test], y[~is_test], y[is_test]


def loss_of(engine: Engine, X: Any, y: np.ndarray) -> float:
    predicted = engine.predict(engine.prepare(X))
    if predicted.ndim == 1:
        return root_mean_squared_error(y, predicted)
    predicted = predicted.astype(float) / predicted.astype(float).sum(axis=1, keepdims=True)
    return log_loss(y, predicted, labels=range(predicted.shape[1]))


def warm_up() -> None:
    """Compile or load the booster's kernels for every form of table. Start-up is timed apart."""
    X, y = np.random.default_rng(0).random((500, 3)), np.arange(500)
    for table in (X, X.astype(np.float32), sparse.csr_matrix(X), pd.DataFrame(X).astype(str)):
        model = ENGINES[OURS](table, False).model.fit(table, y)
        model.predict(table)
        model.predict(table[:1])


def _single_rows(table: Any) -> list[Any]:
    """Given one row again and again, the processor would learn its way through the trees."""
    return [table[row : row + 1].copy() for row in range(100)]


def _in_turn(predict: Callable[[Any], Any], inputs: list[Any]) -> Callable[[], Any]:
    turns = cycle(inputs)
    return lambda: predict(next(turns))


def time_case(case: Case) -> pd.DataFrame:
    """A row for each engine and number of threads."""
    X, X_test, y, y_test = split(*case.load())
    names = [name for name in ENGINES if not (name == "histgb" and sparse.issparse(X))]
    engines = {name: ENGINES[name](X, case.task != "regression") for name in names}
    tables = {name: engine.prepare(X) for name, engine in engines.items()}
    fits = {name: partial(engine.fit, tables[name], y) for name, engine in engines.items()}

    def predictions(inputs_of: Callable[[Any], list[Any]], budget: float) -> dict[str, float]:
        jobs = {n: _in_turn(e.predict, inputs_of(tables[n])) for n, e in engines.items()}
        return race(jobs, budget)

    found = []
    for threads in (2, 1):
        for engine in engines.values():
            engine.use_threads(threads)
        with threadpool_limits(threads, "openmp"), warnings.catch_warnings(action="ignore"):
            measured = {"fit": race(fits, FIT_BUDGET)}
            measured["predict"] = predictions(lambda table: [table], PREDICT_BUDGET)
            if threads == 1 and not sparse.issparse(X):
                measured["row_frame"] = predictions(
                    lambda table: list(map(pd.DataFrame, _single_rows(table))), ROW_BUDGET
                )
            if threads == 1 and isinstance(X, np.ndarray):
                measured["row_array"] = predictions(_single_rows, ROW_BUDGET)
            measured["loss"] = {name: loss_of(e, X_test, y_test) for name, e in engines.items()}
        found.append(pd.DataFrame(measured).reset_index(names="engine").assign(threads=threads))
        # Two threads at best halve a time, so an engine this far behind cannot lead on one.
        yardstick = min(seconds for name, seconds in measured["fit"].items() if name != OURS)
        fits = {
            n: fit for n, fit in fits.items() if n == OURS or measured["fit"][n] <= 2 * yardstick
        }
    facts = {"case": case.name, "rows": X.shape[0], "columns": X.shape[1], "task": case.task}
    return pd.concat(found).assign(**facts, set_aside=case.set_aside)


def time_cases(file: Path) -> dict[str, str]:
    """Writes the times of every case, and returns the versions that were timed."""
    warm_up()
    times = []
    for case in CASES:
        print(f"  {case.name} ({case.task})", flush=True)
        try:
            times.append(time_case(case))
        except InputError as error:
            print(f"  skipped: {error}")
    pd.concat(times).to_csv(file, index=False, float_format="%.6g")
    return engine_versions()
