"""Figures of the columns that a model uses."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from gbscratch.analysis.results import Results
from gbscratch.families.importance import Importance
from gbscratch.families.shap import Shap
from gbscratch.outputs.figures.panel import INK, MUTED, Panel, Style
from gbscratch.outputs.palette import Look, looks_of

COLUMNS_SHOWN = 10
ROW_HEIGHT = 0.2
# From pale to dark, so that it also reads in grey.
LOW_TO_HIGH = LinearSegmentedColormap.from_list("value", ["#f2c14e", "#c4546b", "#2d1e6b"])
SWARM_BINS = 50


def importance(results: Results, family: str, found: Importance) -> Panel:
    """What the score loses when one column is shuffled."""
    look = looks_of(results)[family]
    columns = found.columns[:COLUMNS_SHOWN]
    mean, std = np.array(found.mean[: len(columns)]), np.array(found.std[: len(columns)])
    subtitle = f"{found.rows:,} test rows, {found.repeats} shuffles"
    panel = _by_column(f"{family}: permutation importance", subtitle, columns, look)
    rows = np.arange(len(columns))
    panel.axes.barh(rows, mean, 0.68, color=look.colour, alpha=0.55)
    panel.axes.hlines(rows, mean - std, mean + std, color=INK, lw=1)
    panel.axes.set_xlabel(f"{found.metric} lost")
    panel.add_key("± one standard deviation", color=INK, lw=1)
    return panel


def beeswarm(results: Results, family: str, shap: Shap) -> Panel:
    """How far each column moves the model's answer, with a dot for each row."""
    look = looks_of(results)[family]
    columns = shap.columns[:COLUMNS_SHOWN]
    values = np.array(shap.values[: len(columns)], float)
    shades = np.array(shap.shades[: len(columns)], float).ravel()
    panel = _by_column(f"{family}: SHAP values", f"{values.shape[1]:,} test rows", columns, look)
    edges = np.histogram_bin_edges(values, SWARM_BINS)
    heights = np.ravel([row + _swarm(each, edges) for row, each in enumerate(values)])
    across, has_order = values.ravel(), ~np.isnan(shades)
    colours = LOW_TO_HIGH(shades[has_order])
    panel.axes.scatter(across[has_order], heights[has_order], 5, colours, lw=0)
    panel.add_key("low value", color=LOW_TO_HIGH(0.0), marker="o", ms=4, ls="")
    panel.add_key("high value", color=LOW_TO_HIGH(1.0), marker="o", ms=4, ls="")
    if not has_order.all():
        hollow: Style = {"marker": "o", "ls": "", "mfc": "none", "mew": 0.4, "color": MUTED}
        panel.axes.plot(across[~has_order], heights[~has_order], ms=2.2, **hollow)
        panel.add_key("category or missing", ms=4, **hollow)
    panel.axes.set_xlabel(shap.unit)
    return panel


def _swarm(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Heights about 0 that spread out the dots of like value, the more of them the wider."""
    bins = np.digitize(values, edges)
    heights = np.zeros(len(values))
    for each in np.unique(bins):
        count = np.sum(bins == each)
        heights[bins == each] = np.arange(count) - (count - 1) / 2
    return 0.4 * heights / max(heights.max(), 4)


def _by_column(title: str, subtitle: str, columns: tuple[str, ...], look: Look) -> Panel:
    panel = Panel(title, subtitle, max(ROW_HEIGHT * len(columns), 0.8), look)
    panel.name_rows(columns)
    panel.axes.axvline(0, color=MUTED, lw=0.8)
    panel.across.set_params(nbins=4)
    panel.axes.grid(axis="x")
    return panel
