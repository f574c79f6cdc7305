"""A run folder that was written earlier must still open.

To remake it after a change of format, run this, and keep the files that the sample has now:

    gbscratch run sklearn:iris --protocol quick --families xgboost --no-mlflow --out DIR
"""

import shutil
from pathlib import Path

from sklearn.datasets import load_iris
from typer.testing import CliRunner

from gbscratch.cli import app
from gbscratch.families.model import Model
from gbscratch.outputs.reopening import model_folder
from gbscratch.outputs.swap import check_replaceable

SAMPLE = Path(__file__).with_name("sample_run")


def test_its_model_predicts():
    iris = load_iris(as_frame=True)
    answer = Model.load(model_folder(SAMPLE, "xgboost")).predict(iris.data)
    assert (answer["prediction"] == iris.target).mean() > 0.9


def test_it_can_be_compared_with_a_run_of_today(churn_results):
    result = CliRunner().invoke(app, ["diff", str(SAMPLE), str(churn_results.folder)])
    assert result.exit_code == 0 and "xgboost" in result.stdout


def test_it_is_known_for_a_run_that_may_be_replaced(tmp_path):
    check_replaceable(shutil.copytree(SAMPLE, tmp_path / "run"))
