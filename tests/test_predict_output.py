"""`predict` keeps rows aligned and labels exact, and every command copes with an ASCII terminal."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from typer.testing import CliRunner

import gbscratch
from gbscratch.cli import app
from gbscratch.outputs.console import print_paragraph, print_table, print_topics
from gbscratch.outputs.scored import print_predictions, write_scored_file

NEW_ROWS = """id,brand,size
,,m²
007,Shell,50.5
008,Total,20.25
009,Esso,31.5
Total,,102.25
,,
Source: our tills
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory, random = tmp_path_factory.mktemp("fuel"), np.random.default_rng(0)
    table = pd.DataFrame(
        {"brand": random.choice(["Shell", "Total", "Esso"], 90), "size": random.uniform(9, 60, 90)}
    )
    table["y"] = (table["size"] > 35).astype(int)
    options = {"out": directory / "run", "store": directory / "fits", "jobs": 1, "mlflow": False}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gbscratch.api.make_figures", lambda *_: ())
        return gbscratch.benchmark(
            table, "y", protocol="quick", families=["linear"], quiet=True, **options
        )


@pytest.fixture
def run_predict(results, tmp_path):
    def run_predict(text, *options):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        arguments = ["predict", str(results.folder), str(tmp_path / "new.csv"), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run_predict


def read_printed(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def test_rows_that_are_not_data_get_an_empty_prediction(run_predict, tmp_path):
    result = run_predict(NEW_ROWS, "--id", "id")
    printed = read_printed(result)
    assert printed["prediction"].tolist() == ["", "1", "0", "0", "", "", ""]
    assert printed["id"].tolist() == ["", "007", "008", "009", "Total", "", "Source: our tills"]
    assert "The prediction is empty in 4 rows" in result.stderr

    run_predict(NEW_ROWS, "--out", str(tmp_path / "out.parquet"))
    assert pd.read_parquet(tmp_path / "out.parquet")["prediction"].dtype == "Int64"


def test_the_row_options_reach_predict(run_predict):
    printed = read_printed(
        run_predict(NEW_ROWS, "--drop-rows", "id=008", "--keep-rows", "id=Total")
    )
    assert printed["prediction"].tolist()[:5] == ["", "1", "", "0", "1"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Total,50\n", ["1"]),
        ("Total,\n", None),
        ("Shell,50\nTotal,\n", None),
        ("Which brand?,How big?\n{a},{b}\nEsso,50\nSource: us\n", ["", "", "1", ""]),
    ],
)
def test_a_file_with_few_rows_is_scored(run_predict, rows, expected):
    labels = read_printed(run_predict("brand,size\n" + rows))["prediction"].tolist()
    assert labels == expected if expected else all(labels)


def test_an_error_has_the_row_number_of_the_whole_file(run_predict):
    rows = "Shell,1.5\nEsso,2.5\n" * 9
    assert "data row 20" in run_predict(f"brand,size\n,m\n{rows}Esso,big\n{rows}").stderr


def test_results_predict_keeps_the_index_and_the_label_type(results):
    frame = pd.read_csv(io.StringIO(NEW_ROWS)).set_axis(list("aabbccd"))
    with pytest.warns(UserWarning, match="Set aside|is empty in 4 rows"):
        predictions = results.predict(frame)
    assert predictions.index.equals(frame.index)
    assert predictions["prediction"].astype("str").fillna("").tolist()[:3] == ["", "1", "0"]
    assert predictions["probability_1"].dtype == np.float64


def test_an_id_is_changed_only_if_it_is_executable(run_predict):
    inert = ["-Nx3k9", "+44 20 7946", "+44 (0)20 7946", "@ann", "-2+3", "a|b", "f(x)"]
    executable = ["=A1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", "+log10 (1)", " -[a.xls]b!A1"]
    for ids, expected in [(inert, inert), (executable, [f"'{text}" for text in executable])]:
        text = pd.DataFrame({"brand": "Esso", "size": 9, "id": ids}).to_csv(index=False)
        result = run_predict(text, "--id", "id")
        assert read_printed(result)["id"].tolist() == expected
        assert ('5 values of "id"' in result.stderr) == (ids is executable)


LABEL = "größe\x1b[2J\x9b"
PREDICTIONS = pd.DataFrame({"prediction": [LABEL], f"probability_{LABEL}": [1.0]})


class AsciiTerminal(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), encoding="ascii", write_through=True)

    def isatty(self):
        return True


def test_files_keep_labels_exact(tmp_path):
    write_scored_file(PREDICTIONS, tmp_path / "out.csv")
    with (tmp_path / "redirected.csv").open("w", encoding="ascii") as stream:
        print_predictions(PREDICTIONS, stream, None, pytest.fail)
    for name in ("out.csv", "redirected.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name), PREDICTIONS)


def test_a_terminal_or_a_pipe_gets_escapes_and_a_notice():
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    for stream, word in [(AsciiTerminal(), r"gr\xf6\xdfe"), (pipe, "größe")]:
        print_predictions(PREDICTIONS, stream, None, (notices := []).append)
        label = word + r"\x1b[2J\x9b"
        assert stream.buffer.getvalue().decode() == f"prediction,probability_{label}\n{label},1.0\n"
        assert "--out" in notices[0]


@pytest.mark.parametrize("width", [8, 80])
def test_an_ascii_terminal_shows_text_and_tables(width):
    console = Console(file=(stream := AsciiTerminal()), width=width)
    print_paragraph(console, "1 ± 2")
    print_topics(console, [("Notice", "größe")])
    print_table(console, pd.DataFrame({"é": ["ü"], "a ± b": ["0.912345 ± 0.012345"]}), left=["é"])
    assert b"1 +/- 2" in stream.buffer.getvalue()


def test_commands_complete_in_the_c_locale(tmp_path):
    sizes = np.random.default_rng(0).uniform(0, 9, 60)
    table = pd.DataFrame({"größe": sizes, "y": np.where(sizes > 4, "süß", "sauer")})
    table.to_csv(tmp_path / "table.csv", index=False)
    table.to_csv(tmp_path / "süß.csv", index=False)
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    script = """
import sys
import gbscratch.api
from gbscratch.cli import app
gbscratch.api.make_figures = lambda *_: ()
options = {"protocol": "quick", "families": ["linear"], "mlflow": False, "jobs": 1}
gbscratch.benchmark(sys.argv[1], "y", out="first", **options)
for command in [
    "run table.csv --target y --protocol quick --families linear --no-mlflow --jobs 1 --seed 1",
    "diff first runs/table",
    "predict runs/table table.csv",
]:
    assert not app(command.split(), standalone_mode=False)
"""
    process = subprocess.run(
        [sys.executable, "-c", script, "süß.csv"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
    )
    assert process.returncode == 0, process.stderr
    assert b"+/-" in process.stdout and "\nsüß,".encode() in process.stdout
    assert Path(tmp_path, "runs/table/report.html").exists()
