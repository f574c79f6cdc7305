"""The manual's examples run, its links lead somewhere, and its figures are the reports'."""

import inspect
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import gbscratch
from gbscratch.cli import app
from gbscratch.protocol.experiment import load_experiment
from gbscratch.protocol.protocol import load_protocol

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(*languages):
    for page in MANUAL:
        for language, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8")):
            if language in languages:
                yield page, language, code


def customers(rows, seed):
    random = np.random.default_rng(seed)
    tenure, plan = random.integers(0, 60, rows), random.choice(["basic", "plus"], rows)
    leaves = tenure + 20 * (plan == "plus") + random.normal(0, 10, rows) < 35
    return pd.DataFrame(
        {
            "customer": random.integers(0, 100, rows),
            "tenure": tenure,
            "spend": random.gamma(2, 20, rows).round(2),
            "plan": plan,
            "notes": random.choice(["", "called"], rows),
            "Churn": np.where(leaves, "yes", "no"),
        }
    )


@pytest.mark.usefixtures("no_figures")
def test_the_commands_and_the_python_examples_run(tmp_path, monkeypatch):
    """In one folder and in the pages' order, with fewer default families to be quick."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gbscratch.runner.lineup.DEFAULT_FAMILIES", ("svm", "baseline"))
    (tmp_path / "experiments").symlink_to(ROOT / "experiments")
    frame, next_month = customers(200, 0), customers(20, 1).drop(columns="Churn")
    frame.to_csv("churn.csv", index=False)
    next_month.to_csv("next_month.csv", index=False)
    X, y = frame[["tenure", "plan"]], frame["Churn"]
    names, commands = {"frame": frame, "next_month": next_month, "X": X, "y": y}, 0
    for page, language, code in examples("python", "sh"):
        if language == "python" and not code.startswith(">>>"):  # tests/textbook runs that one
            exec(compile(code, str(page), "exec"), names)
        for line in re.findall(r"(?m)^(?:\.venv/bin/)?gbscratch (.*)", code):
            if "--scheduler" not in line:  # tests/runner starts a cluster
                done = CliRunner().invoke(app, shlex.split(line, comments=True))
                assert done.exit_code == 0, f"{page.name}: gbscratch {line}\n{done.output}"
                commands += 1
    assert commands >= 7
    assert len(pd.read_csv("scored.csv")) == len(next_month)


def test_the_toml_examples_load(tmp_path):
    found = [code for _, _, code in examples("toml")]
    assert found
    for code in found:
        (file := tmp_path / "example.toml").write_text(code, "utf-8")
        if "extends" in tomllib.loads(code):
            assert load_protocol(str(file), "").name == "example"
        else:
            assert load_experiment(file).load_protocol()


def test_every_link_leads_to_a_file_and_its_heading():
    for page in [*MANUAL, *ROOT.glob("reports/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), f"{page}: {link}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page}: {link}"


def test_the_readmes_figures_stand_in_the_reports_that_it_cites():
    rows = re.findall(r"(?m)^\|(.*)\]\((reports/\S+\.md)\)", MANUAL[0].read_text("utf-8"))
    assert len(rows) >= 3
    for text, report in rows:
        stated = set(re.findall(r"\d+\.\d+", (ROOT / report).read_text("utf-8")))
        assert set(re.findall(r"\d+\.\d+", text)) <= stated, text


def test_every_public_name_has_a_docstring_and_every_option_its_help():
    for name in gbscratch.__all__:
        public = getattr(gbscratch, name)
        assert public.__doc__, name
        for member, value in inspect.getmembers(public) if inspect.isclass(public) else ():
            function = getattr(value, "fget", None) or getattr(value, "func", value)
            if member[0] != "_" and getattr(function, "__module__", "").startswith("gbscratch"):
                assert inspect.getdoc(value), f"{name}.{member}"
    for command in typer.main.get_command(app).commands.values():
        assert command.help
        assert all(option.help for option in command.params), command.name
