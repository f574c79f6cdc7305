"""Faults, on real processes."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import cloudpickle
import psutil
import pytest

from gbscratch.marks import differences, trace
from gbscratch.runner.slot import Job, Slot, SlotLost, Stopped, TimedOut


def job(work, timeout=None, warm_up=lambda data: None):
    return Job("family", cloudpickle.dumps(warm_up), cloudpickle.dumps(work), timeout)


def answer(slot, work, **options):
    return pickle.loads(slot.run(job(work, **options)))


def assert_ends(pid):
    """An orphan may stay a zombie in a container, but it runs no more."""
    for _ in range(600):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        threading.Event().wait(0.05)
    pytest.fail(f"Process {pid} lives on")


@pytest.fixture
def slot():
    with closing(Slot(partial(pickle.dump, ["data"]))) as slot:
        yield slot


def test_a_process_gets_its_data_and_warms_up_once_and_may_print(slot):
    def work(data):
        os.write(1, b"an engine's chatter\n")
        return data

    for _ in range(2):
        assert answer(slot, work, warm_up=lambda data: data.append("warm")) == ["data", "warm"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda _: ctypes.string_at(0), "died of SIGSEGV: the engine crashed"),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "died of SIGKILL: memory ran out"),
        (lambda _: os._exit(3), "exited with status 3"),
        (lambda _: bytearray(2**60), "MemoryError"),
        (lambda _: threading.Lock(), "cannot pickle"),
    ],
)
def test_a_fault_is_named_and_the_slot_goes_on(slot, fault, cause):
    with pytest.raises(Stopped, match=cause):
        slot.run(job(fault))
    assert answer(slot, len) == 1


def test_a_hang_is_stopped_with_all_that_it_started(slot):
    child = answer(slot, lambda _: subprocess.Popen(["sleep", "600"]).pid)
    with pytest.raises(TimedOut, match=r"Stopped after 0\.1 s"):
        slot.run(job(lambda _: ctypes.PyDLL(None).sleep(600), timeout=0.1))
    assert_ends(child)
    assert answer(slot, len, timeout=float("inf")) == 1


def test_a_process_that_died_while_idle_costs_no_job(slot):
    os.kill(pid := answer(slot, lambda _: os.getpid()), signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert answer(slot, lambda _: os.getpid()) != pid


def test_closing_stops_a_job_for_good(slot):
    pid = answer(slot, lambda _: os.getpid())
    threading.Timer(0.1, slot.close).start()
    for _ in range(2):
        with pytest.raises(SlotLost):
            slot.run(job(lambda _: signal.pause()))
    assert_ends(pid)


DRIVER = """
import cloudpickle, ctypes, functools, os, pickle, sys
from gbscratch.runner.slot import Job, Slot

def hold_the_gil(_):
    print(os.getpid())
    (ctypes.PyDLL if sys.platform == "linux" else ctypes.CDLL)(None).sleep(600)

job = Job("family", pickle.dumps(len), cloudpickle.dumps(hold_the_gil), None)
Slot(functools.partial(pickle.dump, [])).run(job)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_worker_dies_with_its_driver_and_says_nothing(ending):
    with subprocess.Popen([sys.executable, "-c", DRIVER], stderr=subprocess.PIPE) as driver:
        try:
            worker = int(driver.stderr.readline())
        finally:
            driver.send_signal(ending)
        assert driver.communicate(timeout=60) == (None, b"")
    assert_ends(worker)


HEAD_START = """
import functools, pickle, psutil, sys
from gbscratch.runner.slot import Job, Slot, head_start

head_start("full", jobs=1)
assert not psutil.Process().children()
head_start("empty", jobs=1)
assert len(spares := psutil.Process().children()) == 1 and "numpy" not in sys.modules
Slot(functools.partial(pickle.dump, [])).run(Job("family", *[pickle.dumps(len)] * 2, None))
assert psutil.Process().children() == spares
"""


def test_a_head_start_is_taken_only_on_an_empty_store_and_is_used(tmp_path):
    (tmp_path / "full" / "fits-v2").mkdir(parents=True)
    (tmp_path / "full" / "fits-v2" / "key.record").touch()
    subprocess.run([sys.executable, "-c", HEAD_START], cwd=tmp_path, check=True)


def test_a_process_can_tell_how_its_code_differs():
    code = trace(["gbscratch.runner.slot", "psutil"])
    assert differences(code | {"plug-in": "source of a file that travels"}) == []
    other = {"psutil": "0.1", "absent": "1", "gbscratch.errors": "source 0", "gone": "source 0"}
    assert differences(code | other) == [
        "no absent",
        "other code in gbscratch.errors",
        "no gone",
        f"psutil {psutil.__version__} instead of 0.1",
    ]
