import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from gbscratch.errors import InputError
from gbscratch.outputs.swap import check_replaceable, replace_folder


def write(folder, digest, **files):
    def fill(staged):
        for name, text in ({"table": digest} | files).items():
            (staged / name).write_text(text)

    return replace_folder(folder, digest, fill)


def contents(root):
    files = (path for path in root.rglob("[!.]*") if path.is_file())
    return {
        path.relative_to(root).as_posix(): path.read_text()
        for path in files
        if path.name != "manifest.json"
    }


def test_a_repeat_replaces_the_run_and_leaves_nothing_beside_it(tmp_path):
    write(tmp_path / "run", "a", note="computed")
    assert write(tmp_path / "run", "a", note="reused") is None
    assert contents(tmp_path) == {"run/table": "a", "run/note": "reused"}


def test_every_earlier_run_that_differs_is_kept(tmp_path):
    kept = [write(tmp_path / "run", digest) for digest in "abc"]
    assert kept == [None, tmp_path / "run.1", tmp_path / "run.2"]
    assert contents(tmp_path) == {"run/table": "c", "run.1/table": "a", "run.2/table": "b"}


@pytest.mark.parametrize("digest", ["a", "b"])
def test_files_of_others_stay_at_their_paths(tmp_path, digest):
    run = tmp_path / "run"
    write(run, "a")
    (run / "notes").mkdir()
    (run / "notes" / "mine").write_text("mine")
    (run / "link").symlink_to(run / "notes")
    write(run, digest)
    assert (run / "link" / "mine").read_text() == "mine"


def test_an_edited_file_and_one_in_our_way_are_kept(tmp_path):
    run = tmp_path / "run"
    write(run, "a")
    (run / "table").write_text("edited")
    assert (write(run, "a") / "table").read_text() == "edited"
    (run / "extra").write_text("mine")
    assert (write(run, "a", extra="ours") / "extra").read_text() == "mine"


def test_a_failure_while_writing_leaves_the_last_run_whole(tmp_path):
    def fail(staged):
        (staged / "table").write_text("half")
        raise OSError("disk full")

    write(tmp_path / "run", "a")
    with pytest.raises(InputError, match="disk full"):
        replace_folder(tmp_path / "run", "b", fail)
    assert contents(tmp_path) == {"run/table": "a"}


# Forks a writer for each line read, which is killed just before its n-th change to the disk.
KILLED_WRITER = """
import os, signal, sys
from pathlib import Path
from gbscratch.outputs.swap import replace_folder

def die_in_time(event, _):
    if event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir") and not next(steps):
        os.kill(os.getpid(), signal.SIGKILL)

for line in sys.stdin:
    step, digest, folder = line.strip().split(" ", 2)
    if not os.fork():
        steps = iter(range(int(step), -1, -1))
        sys.addaudithook(die_in_time)
        replace_folder(Path(folder), digest, lambda staged: (staged / "table").write_text(digest))
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


@pytest.mark.parametrize("digest", ["a", "b"])
def test_a_kill_at_every_step_loses_nothing(tmp_path, digest):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    expected = {"run/table": digest, "run/notes": "mine"}
    expected |= {"run.1/table": "a"} if digest == "b" else {}
    with subprocess.Popen([sys.executable, "-c", KILLED_WRITER], **pipes) as writer:
        for step in count():
            home = tmp_path / str(step)
            write(home / "run", "a")
            (home / "run" / "notes").write_text("mine")
            print(step, digest, home / "run", file=writer.stdin, flush=True)
            if int(writer.stdout.readline()) == 0:
                break
            in_sight = [text for name, text in contents(home).items() if name[0] != "."]
            assert {"a", "mine"} <= set(in_sight)
            write(home / "run", digest)
            assert contents(home) == expected
    assert step >= 6


def test_runs_at_once_all_survive(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda digest: write(tmp_path / "run", digest), "abcdef"))
    assert sorted(contents(tmp_path).values()) == list("abcdef")


def test_new_empty_and_our_own_folders_are_accepted(tmp_path):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "ours", "a")
    for name in ["new/deep", "empty", "ours"]:
        check_replaceable(tmp_path / name)
        assert write(tmp_path / name, "a") is None


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("data.csv", "is a file"),
        ("data.csv/run", "Cannot write"),
        ("site", "not a gbscratch run"),
        ("here", "working folder"),
    ],
)
def test_what_is_not_ours_is_refused(tmp_path, monkeypatch, out, cause):
    (tmp_path / "data.csv").write_text("a,b")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "manifest.json").write_text('{"digest": "x", "files": {}}')
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(InputError, match=cause):
        check_replaceable(tmp_path / out)
