"""Starts a lean MLflow server on this machine, and finds the link to the latest leaderboard."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

from gbscratch.errors import InputError, suggest
from gbscratch.outputs.tracking import experiments, view
from gbscratch.outputs.tracking.environment import build_server_environment, isolate_mlflow
from gbscratch.outputs.tracking.store import Store

HOST = "127.0.0.1"


def find_experiment(store: Store, name: str | None) -> tuple[str, list[str]]:
    """The id of the experiment called `name`, or else of the latest; and what needs mending."""
    no_runs = InputError(f"No runs in {store} yet. Make some with `gbscratch run`.")
    if store.file and not store.file.exists():
        raise no_runs
    try:
        with isolate_mlflow():
            client = store.connect()
            with store.lock():
                experiments.end_abandoned_runs(client, store)
            found = experiments.our_experiments(client)
            advice = experiments.mending_advice(client, store)
    except Exception as error:  # each kind of store fails in its own way
        raise InputError(
            f"Cannot open {store}: {store.reason(error)} Check MLFLOW_TRACKING_URI."
        ) from None
    ids = {each.name: each.experiment_id for each in found if view.VIEW_TAG in each.tags}
    if not ids:
        raise no_runs
    if name is not None and name not in ids:
        raise InputError(f'No experiment "{name}" in {store}. {suggest(name, ids)}')
    return ids[name or list(ids)[-1]], advice


@contextmanager
def serving(store: Store, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run the server until the block ends. It is listening when the block begins."""
    if _is_listening(port):
        raise InputError(f"Port {port} is in use. Name another, as in --port {port + 1}.")
    command = [sys.executable, "-m", "mlflow", "ui", "--host", HOST, "--port", str(port)]
    environment = build_server_environment() | {
        # Not an argument, where other users could read its password.
        "MLFLOW_BACKEND_STORE_URI": store.absolute_uri,
        # With one worker and no job runner, the server is 2 processes instead of 16.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            [*command, "--workers", "1"], env=environment, stdout=log, stderr=log
        ) as server,
    ):
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise InputError(f"MLflow did not start:\n{store.redact(log.read())[-1000:]}")
                time.sleep(0.2)
            yield server
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
