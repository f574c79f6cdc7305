"""`make accuracy`: runs the five engines untuned on every table, and writes reports/accuracy.

Use a quiet machine. Fits are kept in the fit store, so the same command resumes.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.accuracy.ideas import IDEAS
from experiments.accuracy.page import ENGINES, LARGE_ROWS, MOST_ROWS_FOR_IDEAS, write
from experiments.accuracy.tables import SET_ASIDE, TUNING, Table
from gbscratch.analysis.results import analyse
from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.plan import make_plan

FOLDER = Path("reports/accuracy")
TWO_FOLDS = Path(__file__).with_name("two_folds.toml")


def compare(table: Table, set_aside: bool) -> list[dict[str, Any]]:
    """A record for each family: its means over the folds and the test rows."""
    loaded = table.load()
    frame, source = (loaded, None) if isinstance(loaded, pd.DataFrame) else (None, loaded)
    experiment = make_experiment(name=table.name, source=source, **table.options)
    dataset = load_dataset(experiment.data, frame)
    rows = len(dataset.y)
    experiment = make_experiment(
        experiment,
        protocol=TWO_FOLDS if rows > LARGE_ROWS else "untuned",
        metric="rmse" if dataset.task == "regression" else "log_loss",
        families=[*ENGINES, *(() if set_aside or rows > MOST_ROWS_FOR_IDEAS else IDEAS)],
    )
    about = {
        "table": table.name,
        "set_aside": set_aside,
        "rows": rows,
        "columns": dataset.X.shape[1],
        "categorical": dataset.X.select_dtypes("category").shape[1],
        "classes": len(dataset.classes),
    }
    records = []
    for family in analyse(run(make_plan(experiment, dataset))).families:
        fits = [*family.best.fits, family.final]
        means = {
            "loss": np.mean([*family.best.fold_scores, family.test]),
            "fit_seconds": np.mean([fit.fit_seconds for fit in fits]),
            "predict_seconds": np.mean([fit.predict_seconds for fit in fits]),
        }
        records.append(about | {"family": family.name} | means)
    return records


def main() -> None:
    records = []
    for table in (*TUNING, *SET_ASIDE):
        print(table.name, flush=True)
        records += compare(table, table in SET_ASIDE)
    write(pd.DataFrame(records), FOLDER)


if __name__ == "__main__":
    main()
