"""The compiled-code cache, on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gbscratch.boosting

SCRIPT = """
import numpy as np
from gbscratch.boosting.edges import dense_edges
print(dense_edges(np.array([[1.0], [2.0]]), slice(None), 255)[0])
"""


@pytest.fixture
def copy(tmp_path):
    folder = tmp_path / "gbscratch" / "boosting"
    source = Path(gbscratch.boosting.__file__).parent
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder.parent / "__init__.py").touch()
    return folder


def run(folder, **environment):
    """What the script printed, and whether it had to compile."""
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment
    command, root = [sys.executable, "-c", SCRIPT], folder.parents[1]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True)
    return done.stdout.decode().strip(), done.stderr.count(b"compiling the booster") == 1


def test_code_is_compiled_once_and_again_after_any_edit(copy):
    assert run(copy) == ("[1.5]", True)
    assert run(copy) == ("[1.5]", False)
    with (copy / "lanes.py").open("a") as file:
        file.write("# edited\n")
    assert run(copy) == ("[1.5]", True)


@pytest.mark.skipif(sys.platform != "linux", reason="relies on XDG_CACHE_HOME")
def test_it_works_where_no_folder_is_writable(copy):
    """A file in the way stops even the root user from making a cache folder."""
    (copy / "__pycache__").touch()
    assert run(copy, XDG_CACHE_HOME=str(copy / "__pycache__")) == ("[1.5]", True)
    assert not list(copy.parents[1].rglob("*.nbi"))
