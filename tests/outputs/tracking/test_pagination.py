from functools import partialmethod

import pytest
from mlflow import MlflowClient

from gbscratch.outputs.tracking.experiments import (
    end_abandoned_runs,
    open_experiment,
    our_experiments,
)
from gbscratch.outputs.tracking.view import WRITER_TAG


@pytest.fixture(autouse=True)
def limit_page_size(monkeypatch):
    """The real searches, with one result on each page."""

    def search_one(client, search, *args, **kwargs):
        return search(client, *args, **kwargs | {"max_results": 1})

    for name in ("search_experiments", "search_runs", "search_logged_models"):
        monkeypatch.setattr(
            MlflowClient, name, partialmethod(search_one, getattr(MlflowClient, name))
        )


def test_every_page_of_experiments_and_runs_is_read(own_store):
    client = own_store.connect()
    experiment_ids = [open_experiment(client, own_store, name) for name in "abc"]
    tags = {WRITER_TAG: own_store.writer()}
    run_ids = [client.create_run(each, tags=tags).info.run_id for each in experiment_ids]
    assert len(our_experiments(client)) == 3
    end_abandoned_runs(client, own_store)
    assert [client.get_run(run_id).info.status for run_id in run_ids] == ["KILLED"] * 3


def test_a_run_and_a_model_on_a_later_page_are_reused(own_store, log_churn):
    client, model_uri = own_store.connect(), log_churn().model_uri
    run_id = client.get_logged_model(model_uri.removeprefix("models:/")).source_run_id
    client.create_logged_model("1", "newer", run_id)
    newer_run = client.create_run("1", tags=client.get_run(run_id).data.tags)
    client.set_terminated(newer_run.info.run_id, "FAILED")
    assert log_churn().model_uri == model_uri
