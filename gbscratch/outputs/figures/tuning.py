"""Figures of the search for a setting, and of a booster's rounds."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from gbscratch.analysis.family_result import Curves, FamilyResult
from gbscratch.analysis.results import Results
from gbscratch.analysis.tuning import Tuning
from gbscratch.outputs import wording
from gbscratch.outputs.figures.panel import (
    FONT_SIZE,
    INK,
    MUTED,
    SHADES,
    Panel,
    fitted,
    marker,
    widest,
)
from gbscratch.outputs.palette import Look, looks_of

TIED, CAPPED = "≈", "†"
# The colour scale spans at least this many fold deviations, so that a plateau looks like one.
MIN_SCALE_IN_DEVIATIONS = 4
GRID_WIDTH = 2.8


def score_scale(families: Sequence[FamilyResult], greater_is_better: bool) -> ScalarMappable:
    """One colour scale for all heatmaps, darkest at the best cell of any."""
    sign = 1 if greater_is_better else -1
    scores = sign * np.array([trial.mean for family in families for trial in family.trials])
    noise = np.median([family.best.std for family in families])
    best = np.nanmax(scores)
    # The worst cells fall off the scale, so that one cliff does not flatten every other panel.
    span = max(best - np.nanquantile(scores, 0.15), MIN_SCALE_IN_DEVIATIONS * noise) or 1e-3
    low, high = sorted([sign * best, sign * (best - span)])
    return ScalarMappable(Normalize(low, high), SHADES if greater_is_better else SHADES.reversed())


def heatmap(results: Results, family: FamilyResult, tuning: Tuning, scale: ScalarMappable) -> Panel:
    """The mean score of every cell of a family's grid."""
    surface = tuning.surface
    assert surface is not None
    scores, tied, capped, best = surface.scores, surface.tied, surface.capped, surface.best
    if scores.shape[1] > scores.shape[0]:  # cells are wider than tall, so the longer side runs down
        scores, tied, capped, best = scores.T, tied.T, capped.T, best and (best[1], best[0])
    rows, columns = scores.shape
    title = f"{wording.family_label(family)}: a {tuning.shape}"
    subtitle = f"mean CV {results.metric.name} · darker is better"
    panel = Panel(title, subtitle, max(1.8, 0.15 * rows), looks_of(results)[family.name])
    axes, room = panel.axes, GRID_WIDTH / columns
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, scores, cmap=scale.cmap, ec="white", lw=1.2).set_norm(scale.norm)
    needed = widest([f"{TIED} {wording.number(family.best.mean)}{CAPPED} "])
    size = FONT_SIZE * min(1, room / needed)
    for cell, score in np.ndenumerate(scores.to_numpy(float)):
        text = "failed" if math.isnan(score) else wording.number(score)
        text = f"{TIED} {text}" if tied.iat[cell] and cell != best else text
        text += CAPPED if capped.iat[cell] else ""
        weight = "bold" if cell == best else "normal"
        axes.text(cell[1], cell[0], text, ha="center", va="center", size=size, weight=weight)
    if best:
        corner = best[1] - 0.5, best[0] - 0.5
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=INK, lw=1.5, clip_on=False))
    panel.name_rows([fitted(value, 0.7) for value in scores.index])
    across = scores.columns if scores.columns.name else []  # a lone column is no parameter
    axes.set_xticks(range(len(across)), [fitted(value, room) for value in across], color=INK)
    axes.set(xlabel=scores.columns.name, ylabel=scores.index.name)
    axes.spines["bottom"].set_visible(False)
    panel.right = 0.12
    if best:
        panel.add_key("best", marker="s", mfc="none", color=INK, ls="")
    panel.add_key(f"{TIED} cannot be told from the best")
    if capped.any(axis=None):
        panel.add_key(f"{CAPPED} hit the round cap")
    return panel


def history(results: Results, family: FamilyResult, tuning: Tuning) -> Panel:
    """Each trial's score, in the order tried."""
    look, trials = looks_of(results)[family.name], tuning.history
    panel = _by_trial(results, f"{family.name}: search history", results.dataset.name, look)
    styles = {
        "complete": {"ls": "", **marker(look, 6.5)},
        "pruned": {"ls": "", "marker": "o", "ms": 3.5, "mfc": "none", "mew": 0.7, "color": MUTED},
    }
    for state, style in styles.items():
        if len(some := trials[trials["state"] == state]):
            panel.axes.plot(some.index + 1, some["score"], zorder=3, **style)
            panel.add_key("pruned (first folds)" if state == "pruned" else state, **style)
    panel.axes.step(trials.index + 1, trials["best_so_far"], where="post", color=INK, lw=1)
    panel.add_key("best so far", color=INK, lw=1)
    return panel


def best_so_far(results: Results, tunings: dict[str, Tuning]) -> Panel:
    """Each family's best score against the trials spent."""
    panel = _by_trial(results, "Best score by trials spent", results.dataset.name)
    for name, tuning in tunings.items():
        best, look = tuning.history["best_so_far"], looks_of(results)[name]
        panel.add_series(name, look, best.index + 1, best, drawstyle="steps-post")
    return panel


def parameter_importance(results: Results, family: FamilyResult, tuning: Tuning) -> Panel:
    """Each parameter's share in what sets the best trials apart."""
    look, shares = looks_of(results)[family.name], tuning.importances
    subtitle = f"by Optuna, from {len(tuning.history)} trials"
    panel = Panel(
        f"{family.name}: parameter importance", subtitle, max(0.25 * len(shares), 1.0), look
    )
    panel.axes.barh(range(len(shares)), list(shares.values()), 0.68, color=look.colour)
    panel.name_rows(list(shares))
    panel.axes.set(xlim=(0, 1), xlabel="share")
    panel.across.set_params(nbins=2)
    panel.axes.xaxis.set_major_formatter(PercentFormatter(1))
    panel.axes.grid(axis="x")
    return panel


def rounds(results: Results, family: FamilyResult, curves: Curves) -> Panel:
    """The final fit's training and validation loss, by round."""
    look, best = looks_of(results)[family.name], curves.best_round
    subtitle = f"best {best:,}, stopped at {curves.last_round:,}, kept {curves.kept_round:,}"
    panel = Panel(f"{family.name}: loss by round", subtitle, 1.6, look)
    axes, numbers = panel.axes, np.arange(1, curves.last_round + 1)
    lines = {"validation": (curves.validation, "-"), "training": (curves.training, "--")}
    for label, (losses, dashes) in lines.items():
        if losses is not None:
            axes.plot(numbers, losses, color=look.colour, ls=dashes)
            panel.add_key(label, color=look.colour, ls=dashes)
    axes.plot(best, curves.validation[best - 1], "o", color=INK, ms=4)
    panel.add_key("best", marker="o", color=INK, ms=4, ls="")
    axes.axvline(curves.last_round, color=MUTED, lw=1, ls=":")
    panel.add_key("stop", lw=1, ls=":")
    axes.set(xlabel="round", ylabel=curves.loss)
    axes.set_ylim(bottom=0)
    panel.across.set_params(integer=True)
    axes.grid(axis="y")
    return panel


def _by_trial(results: Results, title: str, subtitle: str, look: Look | None = None) -> Panel:
    panel = Panel(title, subtitle, 1.8, look)
    panel.axes.set(xlabel="trials spent", ylabel=f"mean CV {results.metric.name}")
    panel.across.set_params(integer=True)
    panel.axes.grid(axis="y")
    return panel
