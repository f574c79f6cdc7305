"""A Dask scheduler on this machine, with workers in processes and folders of their own."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from distributed import LocalCluster

from gbscratch.errors import InputError
from gbscratch.families.base import Trained
from gbscratch.families.svm import SVM
from gbscratch.runner import cluster
from gbscratch.runner.driver import run

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}


@pytest.fixture
def scheduler():
    with LocalCluster(n_workers=0, silence_logs=50, **LOCAL) as local:
        yield local


@pytest.fixture
def start_worker(scheduler, tmp_path):
    workers = []

    def start(name, **environment):
        (home := tmp_path / name).mkdir()
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--name", name, "--nthreads", "1", "--no-nanny", "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        quiet = {"stderr": subprocess.DEVNULL}
        workers.append(subprocess.Popen(command, cwd=home, env=os.environ | environment, **quiet))
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_one_process(
    planned, searched, scheduler, start_worker, tmp_path
):
    doomed, survivor = start_worker("doomed"), start_worker("survivor")
    stuck, doomed_id = tmp_path / "stuck", doomed.pid

    class Sticky(SVM):
        name, start, search = "sticky", {"C": 1}, {"C": [0.1, 1, 10]}

        def fit(self, training) -> Trained:
            if os.getppid() == doomed_id:
                stuck.touch()
                time.sleep(600)
            return super().fit(training)

    def kill_mid_fit(progress):
        if stuck.exists():
            doomed.kill()

    assert eventually(lambda: len(scheduler.scheduler.workers) == 2)
    plan, address = planned(Sticky), scheduler.scheduler_address
    [search] = run(plan, tmp_path / "store", None, None, kill_mid_fit, scheduler=address).searches
    assert doomed.wait() < 0 and search.importance and search.refit.status == "ok"
    for remote, local in zip(search.trials, searched(plan).trials, strict=True):
        assert list(remote.fold_scores) == list(local.fold_scores)
    events = [event for _, event in scheduler.scheduler.get_events("all")]
    assert sum(event["action"] == "scatter" for event in events) == 2
    assert eventually(lambda: not psutil.Process(survivor.pid).children())
    assert not list((tmp_path / "survivor").iterdir())


def test_a_worker_with_another_library_version_is_refused_by_name(
    planned, scheduler, start_worker, tmp_path
):
    (info := tmp_path / "site" / "scikit_learn-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: scikit-learn\nVersion: 0.1\n")
    start_worker("old", PYTHONPATH=os.pathsep.join([str(info.parent), *sys.path]))
    with pytest.raises(InputError, match=r'worker "old" at tcp://\S+ has scikit-learn 0\.1 inst'):
        run(planned("svm"), tmp_path / "store", scheduler=scheduler.scheduler_address)
    assert not (tmp_path / "store").exists()


def test_a_scheduler_without_workers_is_given_up(planned, scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0)
    with pytest.raises(InputError, match="has had no worker"):
        run(planned("svm"), tmp_path, scheduler=scheduler.scheduler_address)


def test_an_unreachable_scheduler_is_an_input_error(planned, free_port, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    for address in (f"127.0.0.1:{free_port}", "nonsense://127.0.0.1", ""):
        with pytest.raises(InputError, match=f'Cannot reach a Dask scheduler at "{address}"'):
            run(planned("svm"), tmp_path, scheduler=address)
