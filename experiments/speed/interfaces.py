"""Times the harness through each of its interfaces, on tables that nothing was tuned to."""

import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import mlflow.sklearn
import numpy as np
import pandas as pd
import requests

from experiments.speed.engines import OURS
from experiments.speed.features import SIZES, customers
from experiments.speed.processes import COMMAND, empty_folder, timed
from experiments.speed.serving import served
from experiments.speed.timing import fastest, race
from gbscratch import GBScratchClassifier, benchmark
from gbscratch.outputs.figures import make_figures
from gbscratch.outputs.report import render_report

FAMILIES = ["gbscratch", "baseline"]  # the quickest engine leaves the harness most in view
SERVED_ROWS = 1_000
BUDGET, COMMAND_BUDGET, ONCE = 1.0, 15.0, 1e-3
SCORING_SCRIPT = """
import joblib, pandas as pd
model, table = joblib.load("plain.joblib"), pd.read_csv("table.csv").drop(columns="target")
table = table.astype(dict.fromkeys(table.select_dtypes("str"), "category"))
scored = pd.DataFrame(model.predict_proba(table), columns=model.classes_)
scored.assign(prediction=model.classes_[scored.to_numpy().argmax(1)]).to_csv("plain.csv")
"""


def _alone(job: Callable[[], Any], budget: float = BUDGET) -> dict[str, Any]:
    return {"ours": fastest(job, budget)}


def _beside(
    peer: str, ours: Callable[[], Any], theirs: Callable[[], Any], budget: float = BUDGET
) -> dict[str, Any]:
    seconds = race({OURS: ours, peer: theirs}, budget)
    return {"ours": seconds[OURS], "peer": peer, "theirs": seconds[peer]}


def _time_requests(
    model_uri: str, plain: GBScratchClassifier, X: pd.DataFrame, folder: Path
) -> Iterator[tuple[str, dict[str, Any]]]:
    mlflow.sklearn.save_model(
        plain,
        "plain",
        serialization_format="cloudpickle",
        pyfunc_predict_fn="predict_proba",
        pip_requirements=[],
    )
    serve = partial(served, tracking_uri="sqlite:///mlflow.db", folder=folder)
    with serve(model_uri) as ours, serve("plain") as theirs:

        def ask(address: str, body: str) -> None:
            headers = {"Content-Type": "application/json"}
            requests.post(address, body, headers=headers).raise_for_status()

        one, many = (
            f'{{"dataframe_records": {X[:count].to_json(orient="records")}}}'
            for count in (1, SERVED_ROWS)
        )
        yield "The served model's first request", _alone(partial(ask, ours, one), ONCE)
        for name, body in (("one row", one), (f"{SERVED_ROWS:,} rows", many)):
            jobs = (partial(ask, address, body) for address in (ours, theirs))
            yield f"The served model, {name}", _beside("the bare engine, served", *jobs)


def _time_all(n_rows: int, folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    X, y = customers(n_rows)
    table = X.assign(target=np.where(y > 0.5, "leaves", "stays"))
    table.to_csv("table.csv", index=False)
    options = ["--target", "target", "--protocol", "quick", "--families", ",".join(FAMILIES)]
    run = (*COMMAND, "run", "table.csv", *options)
    yield "`gbscratch run`", {"ours": timed(run, folder)}
    yield "`gbscratch run`, again", {"ours": timed(run, folder)}

    compare = partial(benchmark, table, "target", protocol="quick", families=FAMILIES, quiet=True)
    yield "`benchmark`", _alone(partial(compare, fresh=True, out="fresh"), ONCE)
    yield "`benchmark`, again", _alone(partial(compare, out="fresh"))
    results = compare(out="fresh")
    report = _alone(lambda: render_report(results, make_figures(results, folder / "nowhere")))
    yield "The figures and the report", report
    yield "`gbscratch diff`", {"ours": timed((*COMMAND, "diff", "runs/table", "fresh"), folder)}

    plain = GBScratchClassifier(n_estimators=results.leader.search.refit.rounds, n_jobs=1)
    plain.set_params(**results.leader.best.setting).fit(X, table["target"])
    joblib.dump(plain, "plain.joblib")
    scoring = (*COMMAND, "predict", "runs/table", "table.csv", "--out", "scored.csv")
    ours, theirs = (
        partial(timed, each, folder) for each in (scoring, (sys.executable, "-c", SCORING_SCRIPT))
    )
    yield "`gbscratch predict`", _beside("a script", ours, theirs, COMMAND_BUDGET)
    for name, rows in (("`Results.predict`", X), ("`Results.predict`, one row", X[:1])):
        jobs = partial(results.predict, rows), partial(plain.predict_proba, rows)
        yield name, _beside("the bare engine", *jobs)
    yield from _time_requests(results.model_uri, plain, X, folder)


def measure() -> list[dict[str, Any]]:
    """A record for each interface and size."""
    found = []
    for n_rows in SIZES:
        with empty_folder() as folder, chdir(folder):
            times = _time_all(n_rows, folder)
            found += [{"feature": name, "rows": n_rows} | each for name, each in times]
    return found
