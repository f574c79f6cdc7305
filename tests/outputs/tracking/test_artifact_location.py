"""A SQLite store whose experiments send their artifacts to a real server on loopback."""

import shutil
import socket
from base64 import b64encode
from contextlib import ExitStack, chdir

import pytest

from gbscratch import benchmark
from gbscratch.outputs.tracking.store import Store
from gbscratch.outputs.tracking.ui import serving


@pytest.fixture(scope="module")
def server(empty_store, tmp_path_factory):
    """The server's artifact URI, and the directory in which it stores artifacts."""
    directory = tmp_path_factory.mktemp("server")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    store = Store(f"sqlite:///{shutil.copy(empty_store, directory)}")
    with ExitStack() as stack:
        with chdir(directory):
            stack.enter_context(serving(store, port))
        uri = f"http://127.0.0.1:{port}/api/2.0/mlflow-artifacts/artifacts"
        yield uri, directory / "mlartifacts"


@pytest.fixture
def create_remote_experiment(server, own_store, tmp_path):
    """Creates an experiment with artifacts on the server, and returns their directory."""
    uri, directory = server

    def create(name):
        own_store.connect().create_experiment(name, f"{uri}/{tmp_path.name}/{name}")
        return directory / tmp_path.name / name

    return create


def test_a_remote_location_gets_the_model_only_with_log_models(
    create_remote_experiment, log_churn, capsys
):
    directory = create_remote_experiment("churn")
    for _ in range(2):  # the second run uses the receipt
        assert log_churn(families=["svm"], quiet=False).model_uri is None
        assert "without --log-models" in capsys.readouterr().out
    assert list(directory.rglob("report.html")) and not list(directory.rglob("model.json"))

    assert log_churn(families=["svm"], log_models=True).model_uri
    assert list(directory.rglob("model.json"))


def test_each_experiment_of_a_suite_is_judged_by_its_own_location(
    create_remote_experiment, own_store, tmp_path
):
    (tmp_path / "suite.toml").write_text(
        'protocol = "quick"\nfamilies = ["linear"]\ndata.source = "sklearn:diabetes"\n'
        'datasets = [{ name = "local" }, { name = "remote" }]'
    )
    remote_directory = create_remote_experiment("suite")
    create_remote_experiment("suite/remote")
    paths = {"out": tmp_path / "run", "store": tmp_path / "fits"}
    suite = benchmark(tmp_path / "suite.toml", jobs=1, quiet=True, **paths)
    assert suite["local"].model_uri and suite["remote"].model_uri is None
    row_figures = [figure.png for figure in suite.figures if figure.shows_rows]

    def contains_rows(directory):
        contents = [path.read_bytes() for path in directory.rglob("*") if path.is_file()]
        return any(
            png == data or b64encode(png) in data for png in row_figures for data in contents
        )

    assert len(list(remote_directory.rglob("report.html"))) == 2
    assert contains_rows(own_store.artifacts) and not contains_rows(remote_directory)


@pytest.mark.parametrize(
    ("artifact_uri", "expected"),
    [
        ("/data/mlruns/1", True),
        ("file:///data/mlruns/1", True),
        ("file:///C:/data/mlruns", True),
        (r"C:\data\mlruns", True),
        ("file://host.invalid/share", False),
        ("file:////host.invalid/share", False),
        (r"\\host.invalid\share", False),
        ("mlflow-artifacts:/1", False),
        ("dbfs:/mlflow/1", False),
        ("s3://bucket/1", False),
        ("http://localhost/artifacts", False),
    ],
)
def test_only_a_path_on_this_machine_is_local(artifact_uri, expected):
    assert Store("sqlite:///mlflow.db").is_local_location(artifact_uri) == expected
    assert not Store("https://host.invalid").is_local_location(artifact_uri)


def test_a_model_is_logged_without_the_users_project_files(
    own_store, log_churn, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_UV_AUTO_DETECT", "true")
    names = {"uv.lock", "pyproject.toml", ".python-version"}
    for name in names:
        (tmp_path / name).write_text("# private")
    log_churn()
    logged_names = {path.name for path in own_store.artifacts.rglob("*")}
    assert "MLmodel" in logged_names and not logged_names & names
