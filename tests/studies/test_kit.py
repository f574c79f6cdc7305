import numpy as np
import pandas as pd
import pytest

from experiments.studies import by_hand, losses
from experiments.studies.kit import running
from experiments.studies.kit.drawing import canvas
from experiments.studies.kit.finding import Finding, Published
from experiments.studies.kit.variants import TargetStatistics
from gbscratch.errors import InputError


@pytest.fixture
def folder(tmp_path):
    """Results from an earlier run of three studies."""
    rows = [(name, "old", "1.0", "1") for name in ("by_hand", "losses", "the_other_knobs")]
    pd.DataFrame(rows, columns=["study", "figure", "published", "computed"]).to_csv(
        tmp_path / "figures.csv", index=False
    )
    for name, *_ in rows:
        (tmp_path / f"{name}.md").write_text(f"# Old {name}\n")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_study_replaces_its_own_results_and_no_others(folder, monkeypatch):
    figure, _ = canvas("New", height=1)
    finding = Finding(figure, ["Read."], pd.DataFrame({"a": [1]}), (Published("f", "0.50", 0.512),))
    monkeypatch.setattr(losses, "study", lambda: finding)
    logged = []
    monkeypatch.setattr(running, "log", lambda *call: logged.append(call))
    assert running.main(["losses"], folder) == 0
    assert (folder / "figures.csv").read_text().splitlines()[1:] == [
        "by_hand,old,1.0,1",
        "losses,f,0.50,0.512",
        "the_other_knobs,old,1.0,1",
    ]
    assert "| f | 0.50 | 0.512 | **no**" in (folder / "losses.md").read_text()
    index = (folder / "README.md").read_text()
    assert index.index("Old by_hand") < index.index("| New |") < index.index("Old the_other_knobs")
    [(_, _, files)] = logged
    assert sorted(files) == sorted(folder.glob("losses.*"))


def test_a_study_without_its_table_is_skipped_and_erases_nothing(folder, monkeypatch, capsys):
    def offline(url, sha256):
        raise InputError("Could not download it.")

    monkeypatch.setattr("experiments.published.locate", offline)
    before = contents(folder)
    assert running.main(["the_other_knobs"], folder) == 0
    assert "the_other_knobs: skipped" in capsys.readouterr().out
    assert contents(folder) == before


def test_a_study_whose_numbers_drift_from_its_words_fails(folder, monkeypatch, capsys):
    monkeypatch.setattr(by_hand, "RENTALS", by_hand.RENTALS + 1)
    before = contents(folder)
    assert running.main(["by_hand"], folder) == 1
    assert "The numbers do not support" in capsys.readouterr().err
    assert contents(folder) == before


def test_an_unknown_name_is_refused(folder, capsys):
    assert running.main(["by_hand", "loses"], folder) == 2
    assert 'Did you mean "losses"?' in capsys.readouterr().err


@pytest.mark.parametrize("ordered", [False, True])
def test_only_a_naive_statistic_holds_the_rows_own_target(ordered):
    levels, y = np.arange(6.0)[:, None], np.array([0, 1, 0, 1, 1, 0])
    statistics = TargetStatistics(ordered)
    with_own = (y + 0.5) / 2
    np.testing.assert_allclose(
        statistics.fit_transform(levels, y).T[0], 0.5 if ordered else with_own
    )
    new = np.r_[levels, [[np.nan]]]
    np.testing.assert_allclose(statistics.transform(new).T[0], [*with_own, 0.5])
