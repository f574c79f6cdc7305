"""MLflow's settings are process-wide, so these tests start a new interpreter."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from gbscratch.outputs.tracking.ui import serving

PRELUDE = """
import logging, os, sys, threading, warnings
import scipy.special, sklearn  # their imports set filters and KMP_* variables

def reject_network_access(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("Network access:", args, file=sys.stderr, flush=True)
        os._exit(1)

def get_process_state():
    return dict(os.environ), list(warnings.filters)

sys.addaudithook(reject_network_access)
"""
BENCHMARK = """
thread_names = set()
enter = warnings.catch_warnings.__enter__

def record_thread(self):
    thread_names.add(threading.current_thread().name)
    return enter(self)

state = get_process_state()
from gbscratch import benchmark
assert get_process_state() == state
warnings.catch_warnings.__enter__ = record_thread
results = benchmark("sklearn:iris", families=["linear"], jobs=1, quiet=True)
assert results.model_uri and get_process_state() == state
# The loader's thread pools call pandas, and end before the first fit.
assert {name for name in thread_names if "ThreadPoolExecutor" not in name} == {"MainThread"}

import mlflow.telemetry
assert mlflow.telemetry.get_telemetry_client() is None
assert not mlflow.is_tracking_uri_set()
levels = [logging.getLogger(name).level for name in ("mlflow", "alembic")]
assert levels == [logging.INFO, logging.WARNING]
"""
MLFLOW_IMPORTED_FIRST = """
import mlflow.telemetry
from gbscratch.outputs.tracking.entries import Entry
from gbscratch.outputs.tracking.runs import RunLogger
from gbscratch.outputs.tracking.store import Store

records = []
mlflow.telemetry.get_telemetry_client().add_record = records.append  # nothing is sent
logging.getLogger("mlflow").setLevel(logging.ERROR)
os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = "7"
state = get_process_state()
RunLogger(Store.from_environment()).log_files("ours", Entry("run", {}), {"a.txt": b""})
assert records == [] and get_process_state() == state
assert logging.getLogger("mlflow").level == logging.ERROR
mlflow.MlflowClient("sqlite:///mlflow.db").create_experiment("theirs")
assert len(records) == 1
"""
LOAD_MODEL = """
os.environ["DO_NOT_TRACK"] = "true"
import mlflow.pyfunc

variables = {name for name in os.environ if "MLFLOW" in name}
mlflow.pyfunc.load_model(sys.argv[1])
assert {name for name in os.environ if name.startswith("MLFLOW")} <= variables
"""


@pytest.fixture
def run_script(empty_store, tmp_path):
    """Runs without MLFLOW_* variables, and without those of pytest or CI that disable telemetry."""
    shutil.copy(empty_store, tmp_path)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}

    def run(script, *arguments):
        command = [sys.executable, "-c", PRELUDE + script, *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    return run


def test_a_benchmark_has_no_telemetry_and_leaves_the_process_state_unchanged(run_script):
    run_script(BENCHMARK)


def test_the_users_mlflow_configuration_applies_only_to_their_own_calls(run_script):
    run_script(MLFLOW_IMPORTED_FIRST)


def test_loading_a_model_sets_no_mlflow_variable(run_script, store, logged):
    [model_file] = store.artifacts.rglob("MLmodel")
    run_script(LOAD_MODEL, str(model_file.parent))


def test_the_ui_server_has_telemetry_disabled(own_store, free_port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    monkeypatch.setenv("DO_NOT_TRACK", "true")  # a failure of this test must send nothing
    with serving(own_store, free_port) as server:
        assert psutil.Process(server.pid).environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
