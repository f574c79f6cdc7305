"""Finds the MLflow experiment to log to, also when the last one was deleted or moved."""

from __future__ import annotations

import shlex
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from gbscratch.outputs.escaping import for_file_name
from gbscratch.outputs.tracking.pagination import fetch_all_pages
from gbscratch.outputs.tracking.store import Store
from gbscratch.outputs.tracking.view import WRITER_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

LOGGED_AT_TAG = "gbscratch.logged_at"
HOME_TAG = "gbscratch.artifacts"


def open_experiment(client: MlflowClient, store: Store, name: str) -> str:
    """The id of the first of NAME, "NAME (2)", ... that can take runs. A new one is created."""
    candidate, numbers = name, count(2)
    while found := client.get_experiment_by_name(candidate):
        if found.lifecycle_stage == "active" and _former_home(found, store) is None:
            if LOGGED_AT_TAG not in found.tags:
                client.set_experiment_tag(found.experiment_id, LOGGED_AT_TAG, 0)
            return found.experiment_id
        candidate = f"{name} ({next(numbers)})"  # a deleted experiment keeps its name
    # Without its kind, the UI opens on its pages for language models.
    tags = {"mlflow.experimentKind": "custom_model_development", LOGGED_AT_TAG: "0"}
    if store.artifacts is None:
        return client.create_experiment(candidate, tags=tags)
    location = (store.artifacts / for_file_name(candidate)).as_uri()
    return client.create_experiment(candidate, location, tags | {HOME_TAG: str(store.artifacts)})


def our_experiments(client: MlflowClient) -> list[Experiment]:
    """The experiments that gbscratch has logged to, the latest last."""
    found = fetch_all_pages(
        client.search_experiments, filter_string=f"tags.`{LOGGED_AT_TAG}` != ''"
    )
    return sorted(found, key=lambda experiment: int(experiment.tags[LOGGED_AT_TAG]))


def end_abandoned_runs(client: MlflowClient, store: Store) -> None:
    """Mark as KILLED the runs that a dead process left open. Hold the store's lock to call this.

    A live process holds that lock while it has a run open, so no run of this writer is in use.
    """
    if ids := [experiment.experiment_id for experiment in our_experiments(client)]:
        search = f"attributes.status = 'RUNNING' and tags.`{WRITER_TAG}` = '{store.writer()}'"
        for run in fetch_all_pages(client.search_runs, ids, search):
            if run.info.end_time is None:  # otherwise it had ended, and the user has resumed it
                client.set_terminated(run.info.run_id, "KILLED")


def mending_advice(client: MlflowClient, store: Store) -> list[str]:
    """How to mend each folder of artifacts that is no longer where MLflow looks for it."""
    homes = {_former_home(experiment, store) for experiment in our_experiments(client)}
    return [
        f"This MLflow store was moved. Its earlier runs look for their figures and models in "
        f"{home}. To open them, link that path to the new one: "
        f"{shlex.join(['mkdir', '-p', str(home.parent)])} && "
        f"{shlex.join(['ln', '-s', str(store.artifacts), str(home)])}"
        for home in sorted(filter(None, homes))
        if not home.exists()
    ]


def _former_home(experiment: Experiment, store: Store) -> Path | None:
    """Where its artifacts go, if that is no longer beside the store. MLflow cannot change it."""
    if store.artifacts is None or HOME_TAG not in experiment.tags:
        return None
    home = Path(experiment.tags[HOME_TAG])
    return None if home.resolve() == store.artifacts.resolve() else home
