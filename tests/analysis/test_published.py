"""The published breast-cancer table, which moves with scikit-learn's version."""

from pathlib import Path

import pytest

from gbscratch.analysis.results import analyse
from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import load_experiment, make_experiment
from gbscratch.runner.driver import run
from gbscratch.runner.plan import make_plan


def test_the_reference_protocol_gives_the_published_figures(tmp_path):
    experiment = make_experiment(
        load_experiment(Path(__file__).parents[2] / "experiments/breast_cancer.toml"),
        families=["histgb", "forest", "svm"],
        family={"forest": {"search": {}}},  # its published setting is its start
    )
    results = analyse(run(make_plan(experiment, load_dataset(experiment.data)), tmp_path, jobs=1))
    rows = {
        family.name: [round(score, 6) for score in (family.best.mean, family.best.std, family.test)]
        for family in results.families
    }
    assert list(rows.items()) == [
        ("svm", [0.981015, 0.008191, 0.986111]),
        ("histgb", [0.975557, 0.011764, 0.972603]),
        ("forest", [0.971765, 0.014356, 0.958333]),
    ]
    assert results["svm"].best.setting == {"kernel": "linear", "C": 0.1}

    histgb = results["histgb"]
    assert [round(histgb.start.mean, 6), round(histgb.start.std, 6)] == [0.972139, 0.008860]
    assert histgb.start_trees == 95
    assert histgb.search.start_fit.predictions is None  # the test rows are for the choice alone
    grid = histgb.tuning.surface.scores
    assert (grid.index.name, grid.columns.name, grid.shape) == (
        "learning_rate",
        "max_depth",
        (4, 3),
    )
    assert grid.to_numpy().max() - grid.to_numpy().min() == pytest.approx(0.0052, abs=5e-5)
    # The first of two tied cells wins.
    assert grid.loc[0.02, 3] == pytest.approx(grid.loc[0.05, 3], abs=1e-12)
    assert histgb.best.setting == {"learning_rate": 0.02, "max_depth": 3}
    assert histgb.curves.kept_round == histgb.curves.last_round == histgb.curves.best_round + 10

    assert list(results.leaderboard["verdict"]) == ["leader", "undecided", "undecided"]
    assert results.verdict.recommended == "svm"
    assert (histgb.tuning.shape, histgb.tuning.edges) == ("plateau", ())
    assert results["svm"].tuning.shape == "plateau"
