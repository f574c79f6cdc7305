"""What installing gbscratch, or a model that it logged, asks pip to install."""

import os
import re
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import xgboost
from packaging.requirements import Requirement

from gbscratch.outputs.tracking import pyfunc

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
LOCK = (ROOT / "requirements.lock").read_text("utf-8").splitlines()
# Records the requirements file that it is asked to install.
FAKE_PYTHON = """#!/bin/sh
case "$*" in
    *"pip show"*) exit $PIP_SHOW_STATUS ;;
    *" -r "*) for path; do :; done; cp "$path" installed.txt ;;
esac
"""


def parse_requirements(lines):
    return {requirement.name: requirement for requirement in map(Requirement, lines)}


def test_the_lock_satisfies_every_requirement():
    locked = parse_requirements(LOCK)
    for requirement in map(Requirement, PROJECT["dependencies"] + EXTRAS):
        [pin] = locked[requirement.name].specifier
        assert pin.version in requirement.specifier, requirement


@pytest.mark.parametrize("name", ["numba", "llvmlite"])
def test_a_library_whose_internals_are_used_has_an_upper_bound(name):
    specifiers = parse_requirements(PROJECT["dependencies"])[name].specifier
    assert "<" in [specifier.operator for specifier in specifiers]


def test_nothing_requires_a_second_build_of_xgboost():
    for lines in (PROJECT["dependencies"] + EXTRAS, LOCK):
        assert [name for name in parse_requirements(lines) if "xgboost" in name] == ["xgboost"]


@pytest.mark.parametrize("has_xgboost", [False, True])
def test_make_installs_the_cpu_build_unless_xgboost_is_installed(tmp_path, has_xgboost):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("python", "pip"):
        (tmp_path / ".venv/bin" / name).write_text(FAKE_PYTHON)
        (tmp_path / ".venv/bin" / name).chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = {"PATH": os.environ["PATH"], "PIP_SHOW_STATUS": str(int(not has_xgboost))}
    command = ["make", "setup", "PYTHON=.venv/bin/python"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    installed = parse_requirements((tmp_path / "installed.txt").read_text().splitlines())
    is_full_build = has_xgboost or os.uname().sysname == "Darwin"
    expected = {"nvidia-nccl-cu12", "xgboost"} if is_full_build else {"xgboost-cpu"}
    assert {name for name in installed if re.match("xgboost|nvidia", name)} == expected


def test_a_logged_model_pins_the_installed_build_of_xgboost(monkeypatch):
    # The installed metadata of an editable install can be older than pyproject.toml.
    monkeypatch.setattr(metadata, "requires", lambda _: PROJECT["dependencies"])
    [pin] = [line for line in pyfunc._requirements() if line.startswith("xgboost")]
    name, version = pin.split("==")
    assert metadata.version(name) == version == xgboost.__version__


def test_gbscratch_is_never_installed_by_name():
    """The name on PyPI belongs to another project."""
    assert "gbscratch" not in parse_requirements(PROJECT["dependencies"] + EXTRAS + LOCK)
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("gbscratch/**/*.py")]
    for path in paths:
        command = r"""(pipx? install|uv add)( -\S+)* ["']?gbscratch"""
        assert not re.search(command, path.read_text("utf-8")), path
