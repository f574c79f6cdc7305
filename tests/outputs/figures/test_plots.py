from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from gbscratch.outputs.figures import errors, tuning
from gbscratch.outputs.figures.catalogue import entries
from gbscratch.outputs.figures.panel import Panel, fitted, styled, widest


def panels_of(results):
    with styled():
        return {entry.name.removesuffix(".png"): entry.panel for entry in entries(results)}


@pytest.fixture(scope="module")
def panels(churn_results):
    return panels_of(churn_results)


@pytest.fixture(scope="module")
def prices(suite):
    return panels_of(suite["prices"])


def cells_of(panel):
    return {text.get_position(): text.get_text() for text in panel.axes.texts}


def rows_of(panel):
    return [label.get_text() for label in panel.axes.get_yticklabels()]


@pytest.mark.parametrize("name", ["histgb", "svm"])
def test_a_heatmap_shows_every_setting_and_frames_the_best(churn_results, panels, name):
    family, panel = churn_results[name], panels[f"heatmap_{name}"]
    cells = cells_of(panel)
    scores = sorted(text.strip("≈ †") for text in cells.values())
    assert scores == sorted(f"{trial.mean:.4f}" for trial in family.trials)
    [frame] = panel.axes.patches
    column, row = frame.get_center()
    assert cells[column, row] == f"{family.best.mean:.4f}"
    assert rows_of(panel)[int(row)] == str(family.best.setting[panel.axes.get_ylabel()])


def test_a_heatmap_keeps_each_mark_on_its_cell_when_it_is_turned(churn_results):
    def frame(values):
        return pd.DataFrame(values, pd.Index(["p"], name="a"), pd.Index([1, 2, 3, 4], name="b"))

    family = churn_results["histgb"]
    surface = replace(
        family.tuning.surface,
        scores=frame([[0.5, 0.9, 0.8, np.nan]]),
        tied=frame([[False, True, True, False]]),
        capped=frame([[True, False, False, False]]),
        best=(0, 1),
    )
    search = SimpleNamespace(surface=surface, shape="cliff")
    panel = tuning.heatmap(churn_results, family, search, tuning.score_scale([family], True))
    assert cells_of(panel) == {
        (0, 0): "0.5000†",
        (0, 1): "0.9000",
        (0, 2): "≈ 0.8000",
        (0, 3): "failed",
    }
    assert panel.title == "histgb: a cliff"


def test_heatmaps_share_one_scale(panels):
    meshes = [panels[f"heatmap_{name}"].axes.collections[0] for name in ("histgb", "svm")]
    assert meshes[0].get_clim() == meshes[1].get_clim()


@pytest.mark.parametrize("greater_is_better", [True, False])
def test_a_plateau_looks_flat_even_beside_a_cliff(greater_is_better):
    sign = 1 if greater_is_better else -1
    plateau = [0.5 - sign * 0.0005 * step for step in range(11)]
    trials = [SimpleNamespace(mean=mean, std=0.01) for mean in [*plateau, 0.5 - sign * 0.4]]
    scale = tuning.score_scale([SimpleNamespace(trials=trials, best=trials[0])], greater_is_better)
    assert abs(scale.norm(plateau[0]) - scale.norm(plateau[-1])) == pytest.approx(0.125)
    assert sum(scale.to_rgba(plateau[0])) < sum(scale.to_rgba(plateau[-1]))


def test_curves_mark_the_best_round_and_the_stop(churn_results, panels):
    validation, training, best, stop = panels["curve_histgb"].axes.lines
    losses = validation.get_ydata()
    assert best.get_xydata().tolist() == [[losses.argmin() + 1, losses.min()]]
    assert stop.get_xdata()[0] == len(training.get_ydata()) == churn_results["histgb"].trees + 50


def test_a_confusion_matrix_has_actual_classes_down(churn_results, panels):
    name = churn_results.leader.name
    panel = panels[f"confusion_{name}"]
    rows = churn_results.predictions.query("family == @name and part == 'cv'")
    counts, classes = pd.crosstab(rows["actual"], rows["prediction"]), rows_of(panel)
    assert len(cells_of(panel)) == 4
    for (across, down), text in cells_of(panel).items():
        assert int(text) == counts.loc[classes[down], classes[across]]


def test_a_family_has_one_colour_and_marker_in_every_figure(panels):
    def look(line):
        return line.get_color(), tuple(line.get_marker())

    kinds = ["gaps", "folds", "fit_time", "predict_time", "roc", "calibration", "thresholds"]
    looks = [
        {look(line) for line in panels[kind].axes.lines if isinstance(line.get_marker(), list)}
        for kind in kinds
    ]
    assert all(each == looks[0] for each in looks)
    colours, markers = zip(*looks[0], strict=True)
    assert len(set(colours)) == len(set(markers)) == len(rows_of(panels["folds"])) > 1


def test_the_column_that_sets_the_price_tops_importance_and_shap(prices):
    assert rows_of(prices["importance_linear"])[0] == "<script>"
    assert rows_of(prices["shap_lightgbm"])[0] == "<script>"
    [dots] = prices["shap_lightgbm"].axes.collections
    on_top = dots.get_offsets()[:, 1] < 0.5
    lightness = dots.get_facecolors()[on_top, :3].sum(axis=1)
    assert np.corrcoef(dots.get_offsets()[on_top, 0], lightness)[0, 1] < -0.8


def test_a_sampled_search_shows_its_trials_and_no_heatmap(suite, prices):
    family = suite["prices"]["lightgbm"]
    *dots, best = prices["history_lightgbm"].axes.lines
    shown = sorted(tuple(point) for line in dots for point in line.get_xydata())
    assert shown == [(place, trial.mean) for place, trial in enumerate(family.trials, 1)]
    assert best.get_ydata()[-1] == family.best.mean
    assert set(rows_of(prices["parameters_lightgbm"])) <= set(family.search.entrant.space)
    assert "best_by_trials" in prices and "heatmap_lightgbm" not in prices


def test_the_diagram_puts_each_family_at_its_mean_rank(suite):
    axes = panels_of(suite)["critical_difference"].axes
    starts = [line.get_xdata()[0] for line in axes.lines if isinstance(line.get_marker(), list)]
    means = suite.leaderboard.groupby("family")["rank"].mean().sort_values()
    assert starts == means.tolist()


def assert_all_text_is_inside(panel):
    panel.png()
    low, high = panel.axes.get_xlim()
    ticks = [
        label for label in panel.axes.get_xticklabels() if low <= label.get_position()[0] <= high
    ]
    labels = [panel.axes.xaxis.label, panel.axes.yaxis.label, *panel.axes.texts, *ticks]
    for text in filter(Text.get_text, [*panel.figure.texts, *labels]):
        corners = text.get_window_extent().corners()
        assert panel.figure.bbox.count_contains(corners) == 4, text


@pytest.mark.parametrize("classes", [2, 10, 26, 100])
def test_long_class_names_stay_inside_the_figure(churn_results, classes):
    names = [f"$ a class with a very long name $^{number}" for number in range(classes)]
    counts = pd.DataFrame(np.eye(classes) * 1_234_567, names, names)
    with styled():
        assert_all_text_is_inside(errors.confusion(churn_results, "svm", counts))


def test_long_titles_labels_and_keys_stay_inside_the_figure():
    with styled():
        panel = Panel("W" * 200, "W" * 200)
        panel.axes.set(xlabel="W" * 200, ylabel="W" * 200)
        panel.name_rows(["W" * 200])
        for length in (5, 30, 30, 200):
            panel.add_key("W" * length, marker="o")
        assert_all_text_is_inside(panel)


def test_a_shortened_name_keeps_both_ends():
    short = fitted("monthly_" + "x" * 5000 + "_2024", 1.5)
    assert short.startswith("monthly_") and short.endswith("_2024") and widest([short]) <= 1.5
