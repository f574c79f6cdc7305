import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time

import pytest

from gbscratch.outputs.tracking.store import Store

KILLS = int(os.environ.get("GBSCRATCH_KILLS", 2))
ALL_RUNS = [
    (family + trial, "FINISHED")
    for family in ["baseline", "svm"]
    for trial in ["", " trial 0", " trial 1"]
]
LOG_A_RUN = "gbscratch.outputs.tracking.runs.RunLogger._log"


def before_a_trial_is_logged(action):
    return f"before({LOG_A_RUN!r}, lambda _, __, entry, ___: 'trial' in entry.name and {action})"


def test_two_runs_at_once_share_a_new_store(finished):
    for status, output in finished.endings:
        assert status == 0 and "Warning" not in output, output
    assert finished.runs() == ALL_RUNS
    assert len(finished.client().search_logged_models(["1"])) == 1
    assert [path.name for path in finished.path.glob("runs/[!.]*")] == ["churn"]
    assert "svm" in finished.leaderboard()


@pytest.mark.parametrize(
    ("stage", "options"),
    [
        ("gbscratch.api.load_dataset", []),
        ("gbscratch.runner.store.Store.put", ["--seed", "1"]),
        ("gbscratch.outputs.swap._checksum", []),
    ],
    ids=["reading", "fitting", "writing"],
)
def test_ctrl_c_stops_a_stage_that_would_never_end(home, finished, stage, options):
    prelude = f"before({stage!r}, lambda *_: (os.killpg(0, signal.SIGINT), time.sleep(999)))"
    status, output = home.start(*options, prelude=prelude).wait()
    assert status == 130 and "Traceback" not in output, output
    assert output.endswith("to resume, run the same command again.\n")
    assert home.leaderboard() == finished.leaderboard()


def test_ctrl_c_while_logging_leaves_no_run_running(home):
    status, output = home.start(prelude=before_a_trial_is_logged("os.killpg(0, 2)")).wait()
    assert status == 130 and "to resume" in output
    assert home.runs() == [("svm", "KILLED")]


def test_a_run_is_ended_by_another_command_only_once_its_process_is_dead(home):
    reached = home.path / "reached"
    hang = f"open({str(reached)!r}, 'w') and time.sleep(999)"
    logging = home.start(prelude=before_a_trial_is_logged(hang))
    while not reached.exists():
        assert logging.process.is_alive(), logging.wait()
        time.sleep(0.05)
    connect = "gbscratch.outputs.tracking.store.Store.lock"
    prelude = f"before({connect!r}, lambda _: print('At the lock', flush=True))"
    other = home.start("--name", "other", "--families", "baseline", prelude=prelude)
    while not (other.log.exists() and "At the lock" in other.log.read_text()):
        assert other.process.is_alive(), other.wait()
        time.sleep(0.05)
    other.process.join(1)
    assert home.runs() == [("svm", "RUNNING")]

    assert logging.kill() == []
    assert other.wait()[0] == 0
    assert home.runs() == [("svm", "KILLED")]
    home.run()
    assert home.runs() == ALL_RUNS


def test_kills_at_random_moments_resume_to_the_same_leaderboard(home, finished):
    """GBSCRATCH_KILLS=20 asks for twenty. They are spread over the length of a whole run."""

    def start_from_nothing():
        for name in [".gbscratch", "mlruns"]:
            shutil.rmtree(home.path / name, ignore_errors=True)
        (home.path / "mlflow.db").unlink()
        return home.start()

    expected, moments, length = finished.leaderboard(), random.Random(0), finished.seconds
    for kill in range(KILLS):
        share = (kill + moments.random()) / KILLS
        while True:
            command, began = start_from_nothing(), time.monotonic()
            command.process.join(share * length)
            if command.process.is_alive():
                break
            length = 0.95 * (time.monotonic() - began)  # it ended before it could be killed
        assert command.kill() == []
        assert home.leaderboard() == expected
        assert "Warning" not in home.run()
        assert home.leaderboard() == expected
        assert home.runs() == ALL_RUNS
        assert [path.name for path in home.path.glob("runs/[!.]*")] == ["churn"]


def limit_files_to(size):
    """Writing past the limit fails as it does on a full disk."""
    return f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


def test_a_full_disk_leaves_the_last_run_folder_whole(home, finished):
    prelude = f"before('gbscratch.api.write_run_folder', lambda *_: {limit_files_to(20_000)})"
    status, output = home.start("--no-mlflow", prelude=prelude).wait()
    assert status == 2 and "Traceback" not in output, output
    assert 'Cannot write "runs/churn": File too large' in output
    assert home.leaderboard() == finished.leaderboard()
    assert sorted(path.name for path in home.path.glob("runs/*")) == [".churn.lock", "churn"]


def test_a_full_disk_under_mlflow_costs_a_warning_and_is_made_good(home):
    assert "Not logged to MLflow" in home.run(
        prelude=before_a_trial_is_logged(limit_files_to(20_000))
    )
    assert home.runs() == [("svm", "RUNNING")]
    assert "Warning" not in home.run()
    assert home.runs() == ALL_RUNS


@pytest.mark.parametrize("answer", ["refuses", "is silent"])
def test_an_unreachable_server_is_given_up_and_its_password_kept(home, finished, answer):
    shutil.rmtree(home.path / "runs" / "churn" / "models")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if answer == "is silent":
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        output = home.run(MLFLOW_TRACKING_URI=f"http://ann:s3cret@{address}", no_proxy="127.0.0.1")
    assert f"Not logged to MLflow at http://ann:***@{address}" in output
    assert home.leaderboard() == finished.leaderboard()
    files = filter(lambda path: path.is_file(), home.path.parent.rglob("*"))
    assert [path for path in files if b"s3cret" in path.read_bytes()] == []


def test_an_identical_rerun_imports_little_but_notices_what_was_deleted(home):
    home.run()
    command = [sys.executable, "-X", "importtime", "-m", "gbscratch", "run", "churn.toml"]
    done = subprocess.run(command, cwd=home.path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported and not imported & {"mlflow", "matplotlib"}
    assert "models:/" in done.stdout

    shutil.rmtree(home.path / "mlruns")
    home.run()
    assert list(home.path.glob("mlruns/**/report.html")) and list(
        home.path.glob("mlruns/**/MLmodel")
    )
    assert home.runs() == ALL_RUNS

    Store(f"sqlite:///{home.path}/mlflow.db").connect().delete_experiment("1")
    home.run()
    assert home.runs("churn (2)") == ALL_RUNS


def test_a_moved_folder_logs_beside_itself_and_says_how_to_mend_the_rest(home):
    home.run()
    old = home.path
    home.path = old.rename(old.with_name("new home"))
    output = home.run()
    assert not old.exists()
    client = home.client()
    earlier, later = (client.search_runs([id_], "run_name = 'svm'")[0].info for id_ in "12")
    assert client.list_artifacts(later.run_id) and not client.list_artifacts(earlier.run_id)

    subprocess.run(re.search("mkdir .*", output)[0], shell=True, check=True)
    assert client.list_artifacts(earlier.run_id)
    assert "Warning" not in home.run()
