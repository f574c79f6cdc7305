import re
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gbscratch import benchmark
from gbscratch.cli import app
from gbscratch.outputs import terminal
from gbscratch.outputs.terminal import Terminal
from gbscratch.runner.progress import Progress

UNDER_WAY = Progress(
    done=10,
    total=50,
    reused=0,
    running=("svm: fold 2",),
    seconds_left=600,
    start_scores={"svm": (0.6, 0.01), "histgb": (0.7, 0.02)},
    starts_done=True,
    finished=(),
    failures={},
)


def tell(results, quiet=False):
    screen = Terminal(quiet)
    screen.show_plan(results.outcome.plan)
    with screen.progress(results.outcome.plan) as report:
        for progress in [replace(UNDER_WAY, starts_done=False), UNDER_WAY, UNDER_WAY]:
            report(progress)
    screen.show_results(results)


def test_piped_output_is_plain_lines(churn_results, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", 0)
    tell(churn_results)
    out, err = capsys.readouterr()
    assert not re.search(r"[\x1b\r─│━]", out + err)
    for fact in ["240 rows", 'positive class "=1+1" (25%', "[red]spend", 'Dropped   "customer_id"']:
        assert fact in out
    svm = churn_results["svm"]
    word = churn_results.verdict.comparisons["svm"].word
    assert re.search(rf"svm +{word} +{svm.best.mean:.4f} ± ", out)
    assert re.search(rf"svm +{svm.start.mean:.4f} ± \S+ +\+{svm.tuning.gain:.4f} ", out)
    assert f"Verdict   {churn_results.verdict.sentences[0]}\n" in out
    assert re.search(r"- +broken +failed\n", out) and "n_neighbors" in out
    assert err.count("svm starts at 0.6000") == 1
    assert "10/50 fits, about 10 min left, running svm: fold 2\n" in err
    assert len(re.findall(r"histgb +0.7000 ± 0.0200\nsvm +0.6000", err)) == 1


@pytest.mark.parametrize("width", [50, 80, 160])
def test_a_terminal_shows_whole_numbers_and_literal_names(
    churn_results, capsys, monkeypatch, width
):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(width)}.items():
        monkeypatch.setenv(name, value)
    tell(churn_results)
    out, err = capsys.readouterr()
    best = churn_results.leader.best
    assert "\x1b[" in out and "[red]spend" in out and "…" not in out
    assert f"{best.mean:.4f} ± {best.std:.4f}" in out
    assert "{:.4f} to {:.4f}".format(*churn_results.leader.test_interval) in out
    assert re.search(r"baseline +behind", out)
    assert "kernel=rbf" in out and "running svm: fold 2" in err


def test_a_suite_ends_with_ranks_and_a_command_that_names_one_data_set(suite, capsys):
    screen = Terminal()
    screen.show_suite(suite)
    screen.show_folder(suite, Path("out"), None)
    out = capsys.readouterr().out
    assert re.search(r"baseline +3.00 +0–0–2 +0–0–2\n", out)
    assert f"Verdict   {suite.verdict.sentences[0]}\n" in out
    assert "gbscratch predict out/datasets/prices new.csv" in out


def test_quiet_prints_nothing(churn_results, capsys):
    tell(churn_results, quiet=True)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_plain_lines_though_its_kernel_forces_colour(
    churn_results, capsys, monkeypatch
):
    monkeypatch.setenv("FORCE_COLOR", "1")
    Terminal().show_results(churn_results)
    assert "\x1b" in capsys.readouterr().out
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    Terminal().show_results(churn_results)
    shown = capsys.readouterr().out
    assert "Verdict" in shown and "\x1b" not in shown


@pytest.mark.usefixtures("no_figures")
def test_a_suspected_leak_is_shown_once_whether_quiet_or_not(churn, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    churn.assign(closed=churn["left"] != "stayed").to_csv("leaky.csv", index=False)
    warning = '"closed" alone nearly gives the target away'
    for quiet in (False, True):
        benchmark("leaky.csv", "left", families=["baseline"], jobs=1, mlflow=False, quiet=quiet)
        out, err = capsys.readouterr()
        assert (out + err).count(warning) == 1
    assert out == "" and len(err.splitlines()) == 1
    command = "run leaky.csv --target left --families baseline --jobs 1 --no-mlflow --quiet"
    assert warning in CliRunner().invoke(app, command).stderr
