"""What an earlier run left in the working folder must still open.

The samples come from this command. Only one record is kept, and the receipt's stamp is blanked:

    gbscratch run sklearn:iris --protocol quick --families linear --store fits
"""

import shutil
from pathlib import Path

import numpy as np

from gbscratch.data.loading import load_dataset
from gbscratch.outputs.figures import _Index
from gbscratch.outputs.tracking.receipt import _Receipt
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.ledger import Ledger
from gbscratch.runner.plan import make_plan
from gbscratch.runner.store import Store

SAMPLES = Path(__file__).with_name("sample_stores")


def iris_plan():
    experiment = make_experiment(source="sklearn:iris", protocol="quick", families=["linear"])
    return make_plan(experiment, load_dataset(experiment.data))


def test_a_stored_fit_gives_its_predictions(tmp_path):
    store, plan = Store(shutil.copytree(SAMPLES / "fits", tmp_path / "fits")), iris_plan()
    [file] = store.folder.iterdir()
    fit = store.get(file.stem)
    assert fit.adapter.rows == 120 and fit.saved_estimator
    assert np.mean(fit.predictions.labels == plan.dataset.y[plan.splits.final.held_out]) > 0.9


def test_the_tested_candidates_are_still_counted():
    assert Ledger(SAMPLES / "fits", iris_plan()).count() == 1


def test_the_index_of_figures_and_the_receipt_are_read():
    index = _Index.model_validate_json((SAMPLES / "index.json").read_bytes())
    assert "folds.png" in [figure.name for figure in index.figures]
    receipt = _Receipt.model_validate_json((SAMPLES / "receipt.json").read_bytes())
    assert receipt.logged.model_uris["iris"].startswith("models:/")
