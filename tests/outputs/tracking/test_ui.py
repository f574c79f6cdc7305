import shutil
import socket
import subprocess
import sys

import pytest
import requests

from gbscratch.errors import InputError
from gbscratch.outputs.tracking.store import Store
from gbscratch.outputs.tracking.ui import find_experiment, serving


@pytest.mark.usefixtures("no_figures")
def test_the_server_opens_on_the_runs_and_gets_a_model_only_on_request(
    store, logged, run_churn, free_port, tmp_path, monkeypatch, capfd
):
    shutil.copy(store.file, tmp_path)
    address = f"127.0.0.1:{free_port}"
    command = [sys.executable, "-m", "gbscratch", "ui", "--port", str(free_port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = ui.stdout.readline()
            assert link.startswith(f"http://{address}/#/experiments/1/runs?")
            assert "MLflow" in requests.get(link).text

            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cret@{address}")
            options = {"name": "remote", "families": ["baseline"], "out": tmp_path / "run"}
            assert run_churn(mlflow=True, **options).model_uri is None
            assert list(tmp_path.glob("mlartifacts/**/native_params.json"))
            assert list(tmp_path.glob("mlartifacts/**/report.html"))
            assert not list(tmp_path.glob("mlartifacts/**/MLmodel"))
            assert run_churn(mlflow=True, log_models=True, **options).model_uri
            assert list(tmp_path.glob("mlartifacts/**/MLmodel"))
        finally:
            ui.terminate()

    with pytest.raises(requests.ConnectionError):
        requests.get(link)
    out, err = capfd.readouterr()
    assert f"http://{address}/#/experiments/2/runs?" in out and "s3cret" not in out + err
    files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    assert [path for path in files if b"s3cret" in path.read_bytes()] == []


def test_a_missing_store_is_not_created(tmp_path):
    with pytest.raises(InputError, match="No runs"):
        find_experiment(Store(f"sqlite:///{tmp_path}/mlflow.db"), None)
    assert not list(tmp_path.iterdir())


def test_a_misspelt_experiment_is_corrected(store, logged):
    with pytest.raises(InputError, match='Did you mean "churn"'):
        find_experiment(store, "chrun")


def test_a_port_in_use_is_refused(store):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(InputError, match="is in use"),
        serving(store, taken.getsockname()[1]),
    ):
        pass
