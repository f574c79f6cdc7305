import shutil
from functools import partial

import pytest

from gbscratch.outputs.tracking.store import Store


@pytest.fixture(scope="session")
def store(empty_store, tmp_path_factory):
    return Store(f"sqlite:///{shutil.copy(empty_store, tmp_path_factory.mktemp('tracking'))}")


@pytest.fixture(scope="session")
def logged(store, run_churn):
    """The churn benchmark, run with `store` as its MLflow store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", store.uri)
        return run_churn(mlflow=True, quiet=True)


@pytest.fixture
def own_store(empty_store, tmp_path, monkeypatch):
    """An empty store, to which this test's runs are logged."""
    store = Store(f"sqlite:///{shutil.copy(empty_store, tmp_path)}")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    return store


@pytest.fixture
def log_churn(run_churn, no_figures, tmp_path):
    """Runs the churn benchmark on one family, without figures, and logs it."""
    options = {"families": ["baseline"], "out": tmp_path / "run", "quiet": True}
    return partial(run_churn, mlflow=True, **options)
