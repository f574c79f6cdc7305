import re
from pathlib import Path

from gbscratch.analysis.diff import diff_runs
from gbscratch.outputs.changes import print_diff
from gbscratch.outputs.reopening import read_run


def printed(capsys, before, after):
    print_diff(diff_runs(*before, *after), Path("a"), Path("b"))
    return capsys.readouterr().out.splitlines()


def test_a_run_is_the_same_as_itself(churn_results, capsys):
    run = read_run(churn_results.folder)
    assert printed(capsys, run, run) == [
        "No row moved between a and b.",
        "Same      data, splits, protocol, code, versions",
    ]


def test_a_move_is_shown_with_its_size_and_what_changed(suite, capsys):
    board, summary = read_run(suite.folder)
    board.loc[(board["dataset"] == "letters") & (board["family"] == "linear"), "test"] -= 0.25
    for each in summary["datasets"].values():
        each["versions"]["numpy"] = "9\x1b[2J"
    lines = printed(capsys, read_run(suite.folder), (board, summary))
    first, _, _, move, _, changed, same, why = lines
    assert "Only the libraries' versions differ" in why
    assert first == "Moved between a and b: linear"
    assert re.fullmatch(r"letters +linear +test +\S+ +\S+ +-0.25", move)
    assert re.fullmatch(
        r"Changed +versions: numpy: \S+ -> 9\\x1b\[2J \(in prices, letters\)", changed
    )
    assert same == "Same      data, splits, protocol, code"
