import shutil
from dataclasses import replace

import pytest

from gbscratch.outputs.figures import catalogue, make_figures


@pytest.fixture
def drawn(monkeypatch):
    """The results that had to be drawn."""
    calls = []
    monkeypatch.setattr(catalogue, "draw", lambda results: calls.append(results) or [])
    return calls


@pytest.fixture
def copy(churn_results, tmp_path):
    shutil.copytree(churn_results.folder / "figures", tmp_path / "figures")
    return tmp_path


def test_an_identical_rerun_draws_nothing(run_churn, churn_results, drawn):
    pictures = {path: path.read_bytes() for path in churn_results.folder.glob("figures/*")}
    run_churn(quiet=True)
    assert drawn == [] and len(pictures) > 10
    assert {path: path.read_bytes() for path in pictures} == pictures


def test_a_suite_takes_the_figures_of_all_its_data_sets(suite, drawn):
    figures = make_figures(suite, suite.folder)
    assert drawn == [] and {figure.run for figure in figures} == {None, "prices", "letters"}


@pytest.mark.parametrize("name", ["roc.png", "index.json"])
@pytest.mark.parametrize("harm", ["edit", "remove"])
def test_damaged_figures_are_drawn_again(churn_results, copy, drawn, name, harm):
    path = copy / "figures" / name
    if harm == "edit":
        path.write_bytes(path.read_bytes()[:-9])
    else:
        path.unlink()
    make_figures(churn_results, copy)
    assert drawn == [churn_results]


def test_the_same_fits_with_new_times_are_drawn_again(churn_results, copy, drawn):
    slower = replace(churn_results)
    slower.leaderboard["fit_seconds"] *= 2
    make_figures(churn_results, copy)
    make_figures(slower, copy)
    assert drawn == [slower]
