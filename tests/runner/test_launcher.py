"""Workers behind a launcher, which runs the interpreter as a child, as in a Windows venv."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial

import cloudpickle
import psutil
import pytest

from gbscratch.runner.slot import Job, Slot, Stopped, TimedOut

# With a new session, killing the launcher's process group does not reach the interpreter.
LAUNCHER = """#!{python}
import subprocess, sys
sys.exit(subprocess.call([{python!r}, *sys.argv[1:]], start_new_session={new_session}))
"""
DRIVER = """
import cloudpickle, contextlib, ctypes, functools, os, pickle, signal, sys
from gbscratch.runner.slot import Job, Slot

def hold_gil(_):
    print(os.getpid())
    ctypes.PyDLL(None).sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.executable = sys.argv[1]
with contextlib.closing(Slot(functools.partial(pickle.dump, []))) as slot:
    slot.run(Job("family", pickle.dumps(len), cloudpickle.dumps(hold_gil), None))
"""


@pytest.fixture(params=[False, True], ids=["same session", "new session"])
def launcher(request, tmp_path):
    path = tmp_path / "python"
    path.write_text(LAUNCHER.format(python=sys.executable, new_session=request.param))
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def slot(launcher, monkeypatch):
    monkeypatch.setattr(sys, "executable", launcher)
    with closing(Slot(partial(pickle.dump, []))) as slot:
        yield slot


def run_function(slot, function, timeout=None):
    job = Job("family", pickle.dumps(len), cloudpickle.dumps(function), timeout)
    return pickle.loads(slot.run(job))


def list_process_tree(pid):
    process = psutil.Process(pid)
    return [process.parent(), process, *process.children(recursive=True)]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_exit(processes):
    deadline = time.monotonic() + 30
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    survivors = list(filter(is_alive, processes))
    for process in survivors:
        process.kill()
    assert survivors == []


def test_a_worker_runs_jobs_until_a_timeout_kills_it(slot):
    pid = run_function(slot, lambda _: os.getpid())
    assert psutil.Process(pid).ppid() != os.getpid()
    processes = list_process_tree(pid)
    with pytest.raises(TimedOut):
        run_function(slot, lambda _: signal.pause(), timeout=0.1)
    assert_all_exit(processes)


def test_a_crashed_worker_leaves_no_process(slot):
    processes = list_process_tree(run_function(slot, lambda _: os.getpid()))
    with pytest.raises(Stopped, match="status 3"):
        run_function(slot, lambda _: os._exit(3))
    assert_all_exit(processes)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_worker_that_holds_the_gil_exits_with_its_driver(launcher, signal_number):
    command = [sys.executable, "-c", DRIVER, launcher]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as driver:
        try:
            processes = list_process_tree(int(driver.stderr.readline()))
        finally:
            driver.send_signal(signal_number)
        assert_all_exit(processes)
