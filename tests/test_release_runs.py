"""Run directories and models written by gbscratch 0.1.0 open, and predict as they did.

`release_0_1_0/` is never rewritten. That release produced it from `inputs/`, on Python 3.11:

    PYTHONPATH=. gbscratch run TASK.toml --no-mlflow --out TASK
    PYTHONPATH=. gbscratch predict TASK new.csv [--family NAME]
"""

import io
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from gbscratch.cli import app

SAMPLES = Path(__file__).with_name("release_0_1_0")
CASES = [
    pytest.param(task, family, predictions, id=f"{task}-{family}")
    for task in ("regression", "binary")
    for family, predictions in pd.read_csv(SAMPLES / f"{task}_predictions.csv").groupby("family")
]


@pytest.mark.parametrize(("task", "family", "expected"), CASES)
def test_a_released_model_predicts_as_it_did(task, family, expected, monkeypatch):
    if task == "regression" and family in ("plug_in", "default"):
        if sys.version_info[:2] != (3, 11):
            pytest.skip("The plug-in is pickled as Python 3.11 bytecode.")
        monkeypatch.syspath_prepend(SAMPLES / "inputs")
    options = [] if family == "default" else ["--family", family]
    arguments = ["predict", str(SAMPLES / task), str(SAMPLES / "inputs/new.csv"), *options]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(result.stdout)),
        expected.drop(columns="family").reset_index(drop=True),
        rtol=1e-9,
    )


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_released_run_can_be_compared_with_a_current_one(task, churn_results):
    result = CliRunner().invoke(app, ["diff", str(SAMPLES / task), str(churn_results.folder)])
    assert result.exit_code == 0, result.output
    assert ("textbook" if task == "regression" else "adaboost") in result.stdout
