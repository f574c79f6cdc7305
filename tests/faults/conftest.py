"""Runs `gbscratch run` as real processes, forked from one that has paid for the imports."""

import hashlib
import json
import multiprocessing
import os
import shutil
import signal
import time
import uuid
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from gbscratch.outputs.tracking.store import Store

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "gbscratch.api",
        "gbscratch.cli",
        "gbscratch.outputs.tracking.runs",
        "mlflow.store.tracking.sqlalchemy_store",
        "gbscratch.outputs.figures.catalogue",
        "sklearn.svm",
    ]
)
EXPERIMENT = """
families = ["svm", "baseline"]
data = { source = "churn.csv", target = "left" }
family.svm = { start = { kernel = "rbf", C = 1 }, search = { kernel = ["rbf"], C = [0.1, 1] } }
"""
PROGRAM = """
import os, pkgutil, resource, signal, sys, time
os.setsid()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
os.chdir(home)
os.environ.update(environment)
for stream in (1, 2):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)

def before(name, action):
    owner, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(owner)
    original = getattr(owner, attribute)
    setattr(owner, attribute, lambda *args, **kw: (action(*args), original(*args, **kw))[1])

exec(prelude)
from gbscratch.cli import app
app(arguments)
"""


class Command:
    """A running `gbscratch`. `prelude` runs in it first, to set a fault up."""

    def __init__(self, home, arguments, prelude, environment):
        self.log = home.parent / f"{uuid.uuid4().hex}.log"
        names = {"home": home, "log": self.log, "arguments": arguments}
        names |= {"prelude": prelude, "environment": environment}
        self.process = FORKS.Process(target=exec, args=(PROGRAM, names))
        self.process.start()

    def wait(self):
        """Its exit status and all that it printed."""
        self.process.join(240)
        return self.process.exitcode, self.log.read_text()

    def kill(self):
        """Kills the driver alone, and returns the processes that outlive it."""
        children = []
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.join()
        deadline = time.monotonic() + 30
        while any(map(_is_running, children)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return list(filter(_is_running, children))


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


class Home:
    """A working folder that holds a small experiment."""

    def __init__(self, path):
        self.path, self.commands = path, []

    def start(self, *options, prelude="", **environment):
        arguments = ["run", "churn.toml", "--jobs", "1", *options]
        self.commands.append(Command(self.path, arguments, prelude, environment))
        return self.commands[-1]

    def run(self, *options, **more):
        """What a run that succeeds prints."""
        status, output = self.start(*options, **more).wait()
        assert status == 0 and "Traceback" not in output, output
        return output

    def close(self):
        for command in self.commands:
            if command.process.is_alive():
                os.killpg(command.process.pid, signal.SIGKILL)

    def leaderboard(self):
        """Without its times. The run folder must be whole."""
        folder = self.path / "runs" / "churn"
        for name, checksum in json.loads((folder / "manifest.json").read_text())["files"].items():
            assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum
        return pd.read_csv(folder / "leaderboard.csv").filter(regex="^(?!.*seconds)").to_csv()

    def client(self):
        """Opens a copy of the store, since a command may have it locked, or may replace it."""
        copy = shutil.copy(self.path / "mlflow.db", self.path.parent / f"{uuid.uuid4().hex}.db")
        return Store(f"sqlite:///{copy}").connect()

    def runs(self, experiment="churn"):
        """The name and status of each of its MLflow runs."""
        client = self.client()
        runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        return sorted((run.info.run_name, run.info.status) for run in runs)


@pytest.fixture(scope="session")
def finished(churn, tmp_path_factory):
    """A folder in which two runs started at once, with no fits and no MLflow store."""
    home = Home(tmp_path_factory.mktemp("finished") / "home")
    home.path.mkdir()
    churn.to_csv(home.path / "churn.csv", index=False)
    (home.path / "churn.toml").write_text(EXPERIMENT)
    try:
        commands = [home.start(), home.start()]
        began = time.monotonic()
        home.endings = [command.wait() for command in commands]
        home.seconds = time.monotonic() - began
    finally:
        home.close()
    return home


@pytest.fixture
def home(finished, empty_store, tmp_path):
    """A folder with that run's fits and run folder, and an MLflow store that is empty."""
    home = Home(tmp_path / "home")
    shutil.copytree(finished.path, home.path, ignore=shutil.ignore_patterns("ml*"))
    shutil.copy(empty_store, home.path / "mlflow.db")
    yield home
    home.close()
