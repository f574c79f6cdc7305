"""Brings a store up to date with entries and boards. What it already has is not logged again."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gbscratch.outputs.tracking import experiments, view
from gbscratch.outputs.tracking.boards import Board, Standing
from gbscratch.outputs.tracking.editable_tags import migrate_legacy_tags, update_editable_tags
from gbscratch.outputs.tracking.entries import Entry
from gbscratch.outputs.tracking.environment import isolate_mlflow
from gbscratch.outputs.tracking.pagination import fetch_all_pages
from gbscratch.outputs.tracking.receipt import Logged, write_receipt
from gbscratch.outputs.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Metric, Run

KEY_TAG = "gbscratch.key"
PARENT_TAG = "mlflow.parentRunId"


class RunLogger:
    """Writes to one store. It changes only the runs and models of its own `Store.writer`.

    Models and artifacts that show rows go to a remote artifact location only if `log_models`.
    """

    def __init__(self, store: Store, *, log_models: bool = False) -> None:
        self._store, self._log_models = store, log_models
        self._client = store.connect()

    def log_files(self, experiment: str, entry: Entry, files: Mapping[str, bytes]) -> None:
        """Log one run, outside any comparison, with files as its artifacts."""
        with self._writing():
            self._upload(self._find_or_log(self._open(experiment), entry), files)

    def log_boards(self, digest: str, boards: Iterable[Board]) -> Logged:
        """Log comparisons: any family that is missing, where each stands, and the model."""
        model_uris, skipped_models = {}, []
        with self._writing():
            for board in boards:
                experiment_id = self._open(board.experiment)
                if uri := self._log_board(experiment_id, board):
                    model_uris[board.name] = uri
                elif any(standing.model is not None for standing in board.standings):
                    skipped_models.append(board.name)
            advice = experiments.mending_advice(self._client, self._store)
            logged = Logged(
                experiment_id=experiment_id,
                model_uris=model_uris,
                skipped_models=skipped_models,
                advice=advice,
            )
            write_receipt(self._store, digest, logged, log_models=self._log_models)
        return logged

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with isolate_mlflow(), self._store.lock():
            experiments.end_abandoned_runs(self._client, self._store)
            yield

    def _open(self, experiment: str) -> str:
        return experiments.open_experiment(self._client, self._store, experiment)

    def _allows_rows(self, artifact_uri: str) -> bool:
        return self._log_models or self._store.is_local_location(artifact_uri)

    def _log_board(self, experiment_id: str, board: Board) -> str | None:
        from gbscratch.outputs.tracking.pyfunc import log_model  # imports MLflow

        migrate_legacy_tags(self._client, experiment_id)  # before its runs are updated
        model_uri, writer = None, self._store.writer()
        for standing in board.standings:
            run = self._find_or_log(experiment_id, standing.entry)
            self._log_standing(run, standing)
            if standing.model is not None:
                model_uri = log_model(
                    self._client, run, standing.model, writer=writer, allows_rows=self._allows_rows
                )
        view_state = view.view_state(board.digest, writer, board.columns)
        tags = {view.NOTE_TAG: board.note, view.VIEW_TAG: view_state}
        update_editable_tags(self._client, experiment_id, tags)
        self._client.set_experiment_tag(experiment_id, experiments.LOGGED_AT_TAG, _now())
        return model_uri

    def _find_or_log(self, experiment_id: str, entry: Entry) -> Run:
        """The entry's run. One that an interruption cut short is replaced."""
        runs = self._tagged(experiment_id, KEY_TAG, entry.key)
        for run in runs:
            if run.info.status == "KILLED":
                for part in [*self._tagged(experiment_id, PARENT_TAG, run.info.run_id), run]:
                    self._client.delete_run(part.info.run_id)
        whole = next((run for run in runs if run.info.status == entry.status), None)
        return whole or self._log(experiment_id, entry, {KEY_TAG: entry.key})

    def _tagged(self, experiment_id: str, tag: str, value: str) -> list[Run]:
        search = f"tags.`{tag}` = '{value}' and tags.`{view.WRITER_TAG}` = '{self._store.writer()}'"
        return fetch_all_pages(self._client.search_runs, [experiment_id], search)

    def _log(self, experiment_id: str, entry: Entry, links: dict[str, str]) -> Run:
        from mlflow.entities import Param

        tags = {**entry.tags, **links, view.WRITER_TAG: self._store.writer()}
        run = self._client.create_run(experiment_id, tags=tags, run_name=entry.name)
        status = "KILLED"
        try:
            params = [Param(key, str(value)) for key, value in entry.params.items()]
            series = {key: [value] for key, value in entry.metrics.items()}
            points = _points(series, first_step=0) + _points(entry.curves, first_step=1)
            self._client.log_batch(run.info.run_id, points, params)
            for trial in entry.trials:
                self._log(experiment_id, trial, {PARENT_TAG: run.info.run_id})
            status = entry.status
        finally:
            self._client.set_terminated(run.info.run_id, status)
        return run

    def _log_standing(self, run: Run, standing: Standing) -> None:
        from mlflow.entities import RunTag

        known = run.data.metrics  # logging a value again would add a point to its history
        news = {key: [value] for key, value in standing.metrics.items() if known.get(key) != value}
        preserved_tags = run.data.tags.keys() & {view.COLOR_TAG}  # the UI lets users change it
        tags = [RunTag(key, standing.tags[key]) for key in standing.tags.keys() - preserved_tags]
        self._client.log_batch(run.info.run_id, _points(news, first_step=0), tags=tags)
        self._upload(run, standing.build_files(self._allows_rows(run.info.artifact_uri)))

    def _upload(self, run: Run, files: Mapping[str, bytes]) -> None:
        with TemporaryDirectory() as scratch:
            for name, content in files.items():
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(content)
            self._client.log_artifacts(run.info.run_id, scratch)


def _points(series: Mapping[str, Sequence[float]], first_step: int) -> list[Metric]:
    from mlflow.entities import Metric

    now = _now()
    return [
        Metric(key, value, now, step)
        for key, values in series.items()
        for step, value in enumerate(values, first_step)
    ]


def _now() -> int:
    return int(time.time() * 1000)
