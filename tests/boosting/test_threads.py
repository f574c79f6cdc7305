"""The booster beside other threads, processes and signals."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gbscratch.boosting.estimators import GBScratchRegressor


def fit_and_predict(X, y):
    return GBScratchRegressor(n_estimators=10, n_jobs=2).fit(X, y).predict(X)


def test_fits_in_several_threads_do_not_meet(coarse):
    tables = [coarse(seed, 5000) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fit_and_predict, *zip(*tables, strict=True)))
    np.testing.assert_array_equal(found, [fit_and_predict(*table) for table in tables])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_after_its_parent(coarse):
    table = coarse(0, 5000)
    expected = fit_and_predict(*table)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_predict, table).get(60), expected)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_breaks_into_a_tree_and_leaves_no_thread():
    """The trees are so big that a batch of rounds would outlast the wait."""
    script = """
        import os, signal, threading, numpy as np
        from gbscratch.boosting.estimators import GBScratchRegressor
        from gbscratch.boosting.threads import Crew
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).random((200_000, 20))
        together, finished = Crew.together, []
        def interrupted(crew, job, brief):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            together(crew, lambda member: finished.append(job(member)), brief)
        Crew.together = interrupted
        try:
            GBScratchRegressor(n_estimators=10**6, max_depth=9, n_jobs=2).fit(X, X.sum(1))
        except KeyboardInterrupt:
            print(finished, [t for t in threading.enumerate() if "Pool" in t.name])
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    assert done.stdout == "[] []\n"


def test_the_kernels_stay_within_their_arrays():
    """Compiled for the plainest processor, so that the portable code is tested too."""
    folder = Path(__file__).parent
    names = ["properties", "binning", "losses", "shap", "categories"]
    names += ["planning", "ranking", "weights"]  # these use the default mode, which averages
    files = [f"test_{name}.py" for name in names]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files],
        cwd=folder,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
