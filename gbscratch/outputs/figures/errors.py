"""Figures of how the models are right and wrong, from their out-of-fold predictions."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm

from gbscratch.analysis.results import Results
from gbscratch.outputs.figures.panel import (
    FONT_SIZE,
    INK,
    MUTED,
    SHADES,
    Panel,
    Style,
    fitted,
    marker,
    widest,
)
from gbscratch.outputs.palette import looks_of

Curves = Mapping[str, pd.DataFrame]
"""A frame for each family, whose first two columns are drawn across and up."""

MOST_COUNTED_CLASSES = 10
MOST_NAMED_CLASSES = 30
MATRIX_WIDTH = 2.7
GUIDE: Style = {"color": MUTED, "lw": 0.8, "ls": ":"}


def confusion(results: Results, family: str, counts: pd.DataFrame) -> Panel:
    """What each class is taken for. A cell's shade is its share of the actual class."""
    classes, look = len(counts), looks_of(results)[family]
    weighted = "" if results.dataset.weights is None else "weighted "
    subtitle = f"{weighted}rows, shaded by their share of the actual class"
    height = min(2.1 + 0.1 * classes, 3.1)
    panel = Panel(f"{family}: confusion matrix", subtitle, height, look)
    axes, edges = panel.axes, np.arange(classes + 1) - 0.5
    shares = counts.div(counts.sum(axis="columns"), axis="index").fillna(0)
    is_large = classes > MOST_COUNTED_CLASSES
    # Among many classes each mistake is a small share, and has no number to show it.
    colours, norm = ("bone_r", PowerNorm(0.4, 0, 1)) if is_large else (SHADES, PowerNorm(1, 0, 1))
    mesh = axes.pcolormesh(edges, edges, shares, cmap=colours, norm=norm, ec="white", lw=0)
    if is_large:
        for share in (0.01, 0.05, 0.25, 1):
            shade = mesh.to_rgba(np.array(share))
            panel.add_key(f"{share:.0%}", marker="s", ms=7, color=shade, ls="")
    else:
        _write_counts(panel, counts)

    step, room = math.ceil(classes / MOST_NAMED_CLASSES), MATRIX_WIDTH / classes
    places, size = range(0, classes, step), min(FONT_SIZE, 68 * room * step)
    labels = [fitted(label, 0.85, size) for label in counts.index[::step]]
    is_turned = widest(labels, size) > 1.05 * room * step
    axes.set_xticks(places, labels, color=INK, size=size, rotation=90 * is_turned)
    axes.set_yticks(places, labels, color=INK, size=size)
    axes.set(xlabel="predicted", ylabel="actual", ylim=(classes - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    panel.right = 0.12
    panel.below += max(0, widest(labels, size) - 0.1) if is_turned else 0
    return panel


def _write_counts(panel: Panel, counts: pd.DataFrame) -> None:
    cells = counts.map(lambda count: f"{count:,.0f}" if count >= 10 else f"{count:.2g}").to_numpy()
    longest = max(cells.flat, key=len)
    size = min(10, FONT_SIZE * 0.8 * MATRIX_WIDTH / len(cells) / widest([longest]))
    for (row, column), text in np.ndenumerate(cells):
        if text != "0" or len(cells) == 2:
            panel.axes.text(column, row, text, ha="center", va="center", size=size)


def roc(results: Results, curves: Curves) -> Panel:
    """The true positive rate against the false."""
    panel = _lines(results, "ROC curve", _of_which_class(results, "mean over the classes"), curves)
    panel.axes.plot([0, 1], [0, 1], **GUIDE)
    panel.add_key("chance", **GUIDE)
    return panel


def precision_recall(results: Results, curves: Curves) -> Panel:
    """Precision against recall."""
    subtitle = _of_which_class(results, "mean over the classes")
    return _lines(results, "Precision against recall", subtitle, curves)


def calibration(results: Results, curves: Curves) -> Panel:
    """How often a prediction comes true, against the probability that it was given."""
    subtitle = _of_which_class(results, "of each row's likeliest class")
    panel = _lines(results, "Calibration", subtitle, curves, markevery=1, lw=1)
    panel.axes.set(xlabel="predicted probability", ylabel="observed share")
    panel.axes.axline((1, 1), slope=1, **GUIDE)
    panel.add_key("perfect", **GUIDE)
    return panel


def thresholds(results: Results, curves: Curves) -> Panel:
    """The score at each threshold, with a marker at the one that each family uses."""
    metric = next(iter(curves.values())).columns[1]
    subtitle = _of_which_class(results, "")
    panel = _lines(results, f"{metric} against the threshold", subtitle, curves)
    chosen = {name: cut for name in curves if (cut := results[name].threshold) is not None}
    for name, cut in chosen.items():
        foot, look = panel.axes.get_xaxis_transform(), looks_of(results)[name]
        panel.axes.plot(cut, 0.03, transform=foot, **marker(look))
    if chosen:
        panel.add_key("On the axis: the chosen thresholds")
    else:
        panel.axes.axvline(0.5, **GUIDE)
    panel.axes.set_xlim(-0.03, 1.03)
    return panel


def residuals(results: Results, family: str, rows: pd.DataFrame) -> Panel:
    """Each row's error against its prediction."""
    look = looks_of(results)[family]
    panel = Panel(f"{family}: residuals", f"{len(rows):,} out-of-fold rows", look=look)
    axes = panel.axes
    axes.plot(rows["predicted"], rows["residual"], "o", ms=2.6, mew=0, alpha=0.5, c=look.colour)
    axes.axhline(0, color=INK, lw=0.8)
    axes.set(xlabel=f"predicted {results.dataset.target}", ylabel="actual less predicted")
    panel.across.set_params(nbins=4)
    axes.grid()
    return panel


def _lines(results: Results, title: str, subtitle: str, curves: Curves, **style: float) -> Panel:
    panel, looks = Panel(title, subtitle), looks_of(results)
    for name, curve in curves.items():
        panel.add_series(name, looks[name], curve.iloc[:, 0], curve.iloc[:, 1], **style)
    across, up = (name.replace("_", " ") for name in curve.columns[:2])
    panel.axes.set(xlabel=across, ylabel=up)
    panel.axes.grid()
    return panel


def _of_which_class(results: Results, of_several: str) -> str:
    dataset = results.dataset
    return f'positive class "{dataset.classes[1]}"' if dataset.task == "binary" else of_several
