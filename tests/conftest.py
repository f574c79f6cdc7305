import os
import socket
from functools import partial

import numpy as np
import pandas as pd
import pytest

import gbscratch
from gbscratch.outputs.tracking.store import Store

# Tests write to stores of their own, never to the tracking server of whoever runs them.
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Tests also call MLflow directly, and may import it before it can detect pytest.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}

SMALL_EXPERIMENT = """
name = "churn"
families = ["histgb", "svm", "broken", "baseline"]

[data]
source = 'churn $^$ <script>.csv'
target = "left"

[family.histgb]
start = { learning_rate = 0.3, max_depth = 2 }
search = { learning_rate = [0.3, 0.5], max_depth = [1, 2] }

[family.svm]
start = { kernel = "rbf", C = 1 }
search = { kernel = ["rbf"], C = [0.1, 1] }

[family.broken]
estimator = "sklearn.neighbors:KNeighborsClassifier"
start = { n_neighbors = 100000 }
"""


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Keeps the lock for remote MLflow stores apart from that of whoever runs the tests."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def churn():
    """A small table whose names and labels a spreadsheet, a page or a terminal would act on."""
    rng, rows = np.random.default_rng(0), 240
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(rows)],
            "[red]spend": rng.normal(50, 10, rows).round(2),
            "<b>calls": rng.integers(0, 30, rows),
            "plan": rng.choice(["007", "7b", "None"], rows),
            "joined": (np.datetime64("2020-01-01") + rng.integers(0, 900, rows)).astype(str),
            "paperless": rng.choice(["yes", "no"], rows),
        }
    )
    risk = table["[red]spend"] / 5 + 3 * (table["plan"] == "007") + rng.normal(0, 1.5, rows)
    return table.assign(left=np.where(risk > risk.quantile(0.75), "=1+1", "stayed"))


@pytest.fixture(scope="session")
def run_churn(churn, tmp_path_factory):
    """Calls `benchmark` on the churn experiment. Every call shares one store of fits."""
    home = tmp_path_factory.mktemp("churn")
    churn.to_csv(home / "churn $^$ <script>.csv", index=False)
    (home / "churn.toml").write_text(SMALL_EXPERIMENT)
    options = {"store": home / "fits", "out": home / "run", "jobs": 1, "mlflow": False}
    return partial(gbscratch.benchmark, home / "churn.toml", **options)


@pytest.fixture(scope="session")
def churn_results(run_churn):
    return run_churn(quiet=True)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The file of an MLflow store with no runs. A copy opens much sooner than a new one."""
    store = Store(f"sqlite:///{tmp_path_factory.mktemp('empty')}/mlflow.db")
    store.connect()
    return store.file


@pytest.fixture
def no_figures(monkeypatch):
    """Spares a test the drawing, which is most of a small run."""
    monkeypatch.setattr("gbscratch.api.make_figures", lambda *_: ())


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
