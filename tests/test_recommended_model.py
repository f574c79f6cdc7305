"""The family that the verdict recommends is the one that predicts, in every interface."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from gbscratch import Model, benchmark
from gbscratch.cli import app

ROW_COUNT = 300
# "complex" has the best score, "simple" is within the margin, and "weak" is far behind.
FAMILIES = {
    name: {"estimator": "sklearn.linear_model:Ridge", "start": {"alpha": alpha}, "simplicity": rank}
    for name, alpha, rank in [("complex", 1e-3, 3), ("simple", 8.0, 2), ("weak", 3000.0, 1)]
}


def make_table(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=ROW_COUNT)
    return pd.DataFrame({"x": x, "y": 5 * x + rng.normal(size=ROW_COUNT)})


def predict_with_cli(run_directory, table, tmp_path, *options):
    table.to_csv(tmp_path / "new.csv", index=False)
    arguments = ["predict", str(run_directory), str(tmp_path / "new.csv"), *options]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))["prediction"]


def fit_oracle(family, table):
    x = table[["x"]].to_numpy()
    standardised = (x - x.mean()) / x.std()
    return Ridge(**FAMILIES[family]["start"]).fit(standardised, table["y"]).predict(standardised)


@pytest.fixture(scope="module")
def run_benchmark(empty_store, tmp_path_factory):
    def run(table, **options):
        directory = tmp_path_factory.mktemp("recommended")
        tracking_uri = f"sqlite:///{shutil.copy(empty_store, directory)}"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", tracking_uri)
            patch.setattr("gbscratch.api.make_figures", lambda *_: ())
            paths = {"out": directory / "run", "store": directory / "fits"}
            return benchmark(table, "y", protocol="quick", jobs=1, quiet=True, **paths, **options)

    return run


@pytest.fixture(scope="module")
def results(run_benchmark):
    results = run_benchmark(make_table(), families=list(FAMILIES), family=FAMILIES, margin=0.1)
    assert (results.leader.name, results.verdict.recommended) == ("complex", "simple")
    return results


def test_every_interface_defaults_to_the_recommended_family_on_all_rows(results, tmp_path):
    table = make_table()
    [logged_metadata] = results.folder.parent.glob("mlruns/**/model.json")
    for predictions in (
        results.predict(table)["prediction"],
        predict_with_cli(results.folder, table, tmp_path),
        Model.load(results.folder / "models/recommended").predict(table)["prediction"],
        Model.load(logged_metadata.parent).predict(table)["prediction"],
    ):
        np.testing.assert_allclose(predictions, fit_oracle("simple", table))


@pytest.mark.parametrize("family", ["complex", "simple", "weak"])
def test_a_named_family_uses_its_refit_if_it_has_one(results, tmp_path, family):
    table = make_table()
    expected = fit_oracle(family, table)
    if family == "weak":
        expected = Model.load(results.folder / "models/tested/weak").predict(table)["prediction"]
    np.testing.assert_allclose(results.predict(table, family)["prediction"], expected)
    predictions = predict_with_cli(results.folder, table, tmp_path, "--family", family)
    np.testing.assert_allclose(predictions, expected)


def test_the_leader_is_still_saved(results):
    model = Model.load(results.folder / "models/leader")
    assert (model.family_name, model.rows) == ("complex", ROW_COUNT)


def test_the_leader_predicts_if_nothing_is_recommended(run_benchmark):
    results = run_benchmark(make_table(), families=["baseline"], mlflow=False)
    assert results.verdict.recommended is None
    model = Model.load(results.folder / "models/recommended")
    assert (model.family_name, model.rows) == ("baseline", ROW_COUNT)
