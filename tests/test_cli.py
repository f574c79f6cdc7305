import csv
import gzip
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer.main
from typer.testing import CliRunner

from gbscratch.cli import app
from gbscratch.data.spec import DataSpec, ReadOptions


@pytest.fixture
def cli(churn, tmp_path, monkeypatch):
    """Runs a command in a folder that holds churn.csv."""
    monkeypatch.chdir(tmp_path)
    # Workers started ahead of a refused run would last as long as the process, here pytest's.
    monkeypatch.setattr("gbscratch.runner.slot.head_start", lambda *_: None)
    churn.to_csv("churn.csv", index=False)
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "x.csv", "--targt", "y"]])
def test_help_and_a_misspelt_option_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "gbscratch", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "Usage: gbscratch" in done.stdout + done.stderr
    assert not imported & {"numpy", "pandas", "mlflow", "rich.console"}


@pytest.mark.parametrize(("command", "spec"), [("run", DataSpec), ("predict", ReadOptions)])
def test_every_table_option_is_on_the_command_line(command, spec):
    options = {param.name for param in typer.main.get_command(app).commands[command].params}
    assert spec.model_fields.keys() - {"source"} <= options


@pytest.mark.usefixtures("no_figures")
def test_a_run_takes_its_options_and_keeps_the_run_before(cli, churn):
    churn.rename(columns={"joined": "a,b"}).to_csv("churn.csv", index=False)
    run = "run churn.csv --target left --families baseline --no-mlflow --jobs 1"
    first = cli(f"""{run} --drop '"a,b",plan' --drop paperless""")
    assert first.exit_code == 0
    assert "Columns   2 numeric: [red]spend, <b>calls\n" in first.stdout

    assert "kept beside it, as churn.1" in cli(f"{run} --metric accuracy").stdout
    moved = cli("diff runs/churn.1 runs/churn").stdout
    assert "runs/churn: baseline\n" in moved and "cv_mean" in moved
    assert cli("diff runs/churn runs/churn").stdout.startswith("No row moved")

    assert "computed, 0 reused" in cli(f"{run} --metric accuracy --fresh").stdout
    held = len(list(Path(".gbscratch").rglob("*.record")))
    assert f"holds {held} records" in cli("store --prune 1").stdout
    assert f"Removed {held} records" in cli("store --prune 0").stdout
    assert "holds 0 records" in cli("store").stdout


def test_a_run_in_which_every_family_fails_exits_with_1_and_is_written(cli, tmp_path):
    (tmp_path / "bad.toml").write_text(
        'families = ["knn"]\n[data]\nsource = "churn.csv"\ntarget = "left"\n[family.knn]\n'
        'estimator = "sklearn.neighbors:KNeighborsClassifier"\nstart = { n_neighbors = 9999 }'
    )
    result = cli("run bad.toml --no-mlflow --jobs 1")
    assert result.exit_code == 1 and "knn failed" in result.stdout
    assert list(pd.read_csv("runs/bad/leaderboard.csv")["status"]) == ["failed"]
    assert cli("predict runs/bad churn.csv").exit_code == 2


def test_predictions_are_printed_row_for_row_as_text(cli, churn, churn_results):
    result = cli(f"predict {churn_results.folder} churn.csv --family svm")
    labels = [row["prediction"] for row in csv.DictReader(result.stdout.splitlines())]
    expected = churn_results.predict(churn, "svm")["prediction"]
    assert (
        f'"=1+1" from a probability of about {churn_results["svm"].threshold:.2g}.' in result.stderr
    )
    assert labels == list(expected.replace("=1+1", "'=1+1"))


def test_a_renamed_level_is_named_apart_from_the_predictions(cli, churn, churn_results):
    churn.head(3).assign(plan="seven").to_csv("renamed.csv", index=False)
    result = cli(f"predict {churn_results.folder} renamed.csv")
    assert 'Notice: In 3 rows of renamed.csv, "plan" has a level' in result.stderr
    assert len(result.stdout.splitlines()) == 4


def test_an_id_is_copied_as_written_and_its_file_can_be_written_again(cli, churn, churn_results):
    command = f"predict {churn_results.folder} churn.csv --out with_id.csv --id"
    assert [cli(f"{command} plan").exit_code for _ in range(2)] == [0, 0]
    with Path("with_id.csv").open() as file:
        assert [row["plan"] for row in csv.DictReader(file)] == list(churn["plan"])
    assert "not a file of predictions" in cli(f"{command} customer_id").stderr
    misspelt = cli(f"predict {churn_results.folder} churn.csv --id plam")
    assert misspelt.exit_code == 2 and 'Did you mean "plan"' in misspelt.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run churn.csv --target Lefft", 'Did you mean "left"'),
        ("run empty.csv --target left", "empty"),
        ("run cut.csv.gz --target left", "cut.csv.gz"),
        ("run one_class.csv --target left", "stayed"),
        ("run missing.csv --target left", "missing.csv"),
        ("run churn.csv --target left --families svn", 'Did you mean "svm"'),
        ("run churn.csv --target left --task binery", "binary"),
        ("run churn.csv --target left --out churn.csv", "is a file"),
        ("run churn.csv --target left --out .", "not a gbscratch run"),
        ("run churn.csv --target left --jobs 0", "--jobs"),
        ("run churn.csv --target left --store churn.csv --families baseline --jobs 1", "churn.csv"),
        ("run churn.csv --target left --margin 1", "margin"),
        ("store --prune -1", "-1"),
        ("predict RUN churn.csv --out churn.csv", "the input itself"),
        ("predict RUN churn.csv --out one_class.csv", "not a file of predictions"),
        ("predict RUN churn.csv --decimal x", "decimal"),
        ("predict RUN narrow.csv --out scored.csv", '"plan"'),
        ("predict . churn.csv", "holds no models"),
        ("diff RUN nowhere", "nowhere"),
        ("check-family svn", 'Did you mean "svm"'),
        ("ui", "No runs"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(
    cli, churn, churn_results, tmp_path, line, message
):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    (tmp_path / "empty.csv").touch()
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(churn.to_csv().encode())[:900])
    churn.assign(left="stayed").to_csv("one_class.csv", index=False)
    churn.drop(columns="plan").to_csv("narrow.csv", index=False)
    before = files()
    result = cli(line.replace("RUN", str(churn_results.folder)))
    assert result.exit_code == 2
    assert message in result.stderr.partition("Error: ")[2]
    assert files() == before


@pytest.mark.parametrize(
    "line",
    [
        "run URL/a.csv --target left",
        "run URL/a.toml",
        "run churn.csv --target left --test URL/a.csv",
        "run listed.toml",
        "run named.toml",
        "predict RUN URL/a.csv",
    ],
)
def test_a_refused_url_keeps_its_password(cli, churn_results, tmp_path, free_port, line):
    url = f"http://ann:s3cret@127.0.0.1:{free_port}"
    (tmp_path / "listed.toml").write_text(f'datasets = ["{url}/a.csv"]')
    (tmp_path / "named.toml").write_text(f'datasets = [{{ source = "{url}/a.csv" }}]')
    result = cli(line.replace("URL", url).replace("RUN", str(churn_results.folder)))
    assert result.exit_code == 2
    assert "Error: " in result.stderr and "s3cret" not in result.output


def test_families_are_listed(cli):
    names = [line.split()[0] for line in cli("families").stdout.splitlines()]
    assert {"gbscratch", "histgb", "catboost", "baseline"} <= set(names)


@pytest.mark.parametrize(("parameter", "status"), [(5, 0), (9999, 1)])
def test_check_family_exits_with_its_outcome(cli, tmp_path, parameter, status):
    (tmp_path / "knn.toml").write_text(
        '[family.knn]\nestimator = "sklearn.neighbors:KNeighborsClassifier"\n'
        f"start = {{ n_neighbors = {parameter} }}"
    )
    result = cli("check-family knn.toml")
    assert (result.exit_code, "FAILED" in result.stdout) == (status, bool(status))
