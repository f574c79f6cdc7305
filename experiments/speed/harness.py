"""Measures the harness against its speed targets."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow
import pyarrow.csv
from joblib import cpu_count

from experiments.speed import script
from experiments.speed.processes import COMMAND, empty_folder, timed
from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import Outcome, run
from gbscratch.runner.plan import make_plan

TURNS = 3
PRUNED = ("histgb", "xgboost", "lightgbm", "svm")
BOOSTERS = ("gbscratch", "histgb", "xgboost", "lightgbm", "catboost")
BUSY_ROWS = 30_000
SCALE_ROWS = {"small": 100_000, "large": 1_000_000}
BENCHMARK = """
import json, os, gbscratch
results = gbscratch.benchmark("table.csv", "target", protocol="quick")
assert not results.failed, results.leaderboard[["family", "reason"]]
own = sum(os.times()[:4]) - results.outcome.engine_seconds
print(json.dumps({"own_seconds": own, "engine_seconds": results.outcome.engine_seconds}))
"""


def against_script() -> dict[str, Any]:
    """The script and the command take turns, each in an empty folder."""
    families = tuple(script.FAMILIES)
    command = (*COMMAND, "run", "sklearn:breast_cancer", "--families", ",".join(families))
    seconds: dict[str, list[float]] = {"script": [], "empty": [], "again": [], "engines": []}
    for _ in range(TURNS):
        with empty_folder() as theirs, empty_folder() as ours:
            seconds["script"].append(timed((sys.executable, script.__file__, *families), theirs))
            seconds["empty"].append(timed(command, ours))
            seconds["again"].append(timed(command, ours))
            files = (theirs / "trials.csv", ours / "runs/breast_cancer/trials.csv")
            pairs = pd.concat(map(_scores, files), axis=1).to_numpy()
            fits = _run("sklearn:breast_cancer", ours / "apart", families)
            seconds["engines"].append(fits.engine_seconds / cpu_count())
    return {name: min(each) for name, each in seconds.items()} | {
        "families": families,
        "turns": TURNS,
        "scores": len(pairs),
        "equal_scores": int(np.isclose(*pairs.T, rtol=0, atol=1e-12).sum()),
    }


def pruning() -> dict[str, Any]:
    """`thorough` as shipped, and with pruning turned off."""
    figures = {}
    for name, change in (("pruned", ""), ("unpruned", "tpe.prune = false")):
        with empty_folder() as home:
            protocol = home / f"{name}.toml"
            protocol.write_text(f'extends = "thorough"\n{change}\n')
            before = sum(os.times()[:4])
            outcome = _run("sklearn:breast_cancer", home / "store", PRUNED, protocol=protocol)
        figures[name] = {
            "core_seconds": sum(os.times()[:4]) - before,
            "fits": outcome.computed,
            "best": {
                each.entrant.name: (each.best.mean, each.best.std) for each in outcome.searches
            },
        }
    return figures


def busy_workers() -> dict[str, Any]:
    """The boosters' grids. Their fits are the shortest, so the harness weighs most on them."""
    with empty_folder() as home:
        table = _write_table(home / "table.csv", BUSY_ROWS, columns=10)
        # This compiles the booster's kernels if they are not compiled yet, which happens only once.
        _run("sklearn:breast_cancer", home / "warm", BOOSTERS[:1], protocol="quick")
        began = time.perf_counter()
        outcome = _run(str(table), home / "store", BOOSTERS, target="target")
        return {
            "rows": BUSY_ROWS,
            "families": BOOSTERS,
            "worker_seconds": (time.perf_counter() - began) * cpu_count(),
            "engine_seconds": outcome.engine_seconds,
        }


def idle_command() -> dict[str, Any]:
    """What the command says without doing anything."""
    asked = {"help": (("--help",), 0), "misspelt": (("run", "table.csv", "--traget", "y"), 2)}
    with empty_folder() as home:
        return {
            name: min(timed((*COMMAND, *arguments), home, status) for _ in range(5))
            for name, (arguments, status) in asked.items()
        }


def scale() -> dict[str, Any]:
    """A whole benchmark under `quick`, from the CSV file to MLflow, at two sizes."""
    return {name: _whole_benchmark(rows) for name, rows in SCALE_ROWS.items()}


def _whole_benchmark(rows: int) -> dict[str, Any]:
    command = (sys.executable, "-c", BENCHMARK)
    with empty_folder() as home, (home / "output").open("w") as output:
        _write_table(home / "table.csv", rows, columns=30)
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=home, stdout=output)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        figures = json.loads((home / "output").read_text().splitlines()[-1])
        return figures | {"rows": rows, "seconds": time.perf_counter() - began, "bytes": peak}


def _run(source: str, store: Path, families: tuple[str, ...], **options: Any) -> Outcome:
    experiment = make_experiment(source=source, families=list(families), **options)
    outcome = run(make_plan(experiment, load_dataset(experiment.data)), store)
    if failed := [each.failure.error for each in outcome.searches if each.failure]:
        raise RuntimeError(failed[0])
    return outcome


def _scores(file: Path) -> pd.Series:
    """The scores in a trials.csv, by family, cell of the script's grid, and fold."""

    def cell(family: str, params: str) -> str:
        return json.dumps([json.loads(params)[name] for name in script.FAMILIES[family][1]])

    trials = pd.read_csv(file)
    trials["cell"] = list(map(cell, trials["family"], trials["params"]))
    return trials.set_index(["family", "cell", "fold"])["score"]


def _write_table(path: Path, rows: int, columns: int) -> Path:
    """Normal columns. The class follows steps in four of them, with noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((columns, rows)).round(4)
    signal = 2.0 * (X[0] > 0) + 1.5 * (X[1] > 0.5) * (X[2] > -0.5) - (X[3] > 0) - 0.8
    table = {f"x{number}": column for number, column in enumerate(X)}
    table["target"] = (signal + random.logistic(scale=0.5, size=rows) > 0).astype(int)
    pyarrow.csv.write_csv(pyarrow.table(table), path)
    return path
