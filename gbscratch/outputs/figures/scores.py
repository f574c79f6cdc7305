"""Figures that set the families side by side: their gaps, their folds and their cost."""

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from gbscratch.analysis.comparison import ALPHA
from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.results import Results
from gbscratch.analysis.verdict import amount
from gbscratch.outputs import wording
from gbscratch.outputs.figures.panel import FAINT, INK, MUTED, SMALL, Panel, marker, widest
from gbscratch.outputs.palette import looks_of

ROW_HEIGHT = 0.25
MARGIN_COLOUR = "#d3e9e6"


def contenders(results: Results) -> list[FamilyResult]:
    """The ranked families, without a baseline so far behind that it would squeeze them together."""
    ranked = [family for family in results.families if family.status == "ok"]
    comparisons = results.verdict.comparisons
    near = [
        family
        for family in ranked
        if not family.search.entrant.is_baseline or comparisons[family.name].word != "behind"
    ]
    return near or ranked


def gaps(results: Results) -> Panel:
    """Each family's gap to the leader, with the interval that decides its verdict."""
    families, verdict, looks = contenders(results), results.verdict, looks_of(results)
    panel = _by_family(results, "Gap to the leader", families)
    axes = panel.axes
    assert verdict.margin is not None
    axes.axvspan(-verdict.margin, verdict.margin, color=MARGIN_COLOUR, lw=0, zorder=0)
    axes.axvline(0, color=MUTED, lw=0.8)
    axes.use_sticky_edges = False
    for row, family in enumerate(families):
        comparison, look = verdict.comparisons[family.name], looks[family.name]
        axes.plot([comparison.low, comparison.high], [row, row], color=look.colour, lw=1.8)
        axes.plot(comparison.gap, row, **marker(look, 10))
    _write_beside(panel, [verdict.comparisons[family.name].word for family in families])
    axes.set_xlabel(f"{results.metric.name} lost (right is worse)")
    panel.add_key(f"{1 - ALPHA:.0%} interval", lw=1.8)
    panel.add_key(f"margin, ±{amount(verdict.margin)}", color=MARGIN_COLOUR, lw=7)
    return panel


def folds(results: Results) -> Panel:
    """Each family's score on each fold, at its chosen setting."""
    families, looks = contenders(results), looks_of(results)
    panel = _by_family(results, f"Each fold's {results.metric.name}", families, least_height=2.2)
    for row, family in enumerate(families):
        best, look = family.best, looks[family.name]
        # Each fold has its own height, so that tied folds stay visible.
        heights = row + np.linspace(-0.2, 0.2, len(best.fold_scores))
        panel.axes.barh(row, 2 * best.std, 0.7, left=best.mean - best.std, color=FAINT)
        panel.axes.plot(best.fold_scores, heights, ls="", **marker(look, 6.5))
        panel.axes.plot([best.mean] * 2, [row - 0.35, row + 0.35], color=INK)
    panel.axes.use_sticky_edges = False
    _write_beside(panel, [wording.number(family.best.mean) for family in families])
    panel.axes.set_xlabel(wording.metric_label(results.metric))
    panel.add_key("mean", marker="|", ms=8, mew=1.4, color=INK, ls="")
    panel.add_key("± one standard deviation", color=FAINT, lw=7)
    return panel


def cost(results: Results, column: str, title: str, unit: str) -> Panel:
    """The score against one of the leaderboard's times."""
    panel = Panel(title, results.dataset.name)
    axes, looks = panel.axes, looks_of(results)
    seconds = results.leaderboard.set_index("family")[column]
    for family in contenders(results):
        best, look, time = family.best, looks[family.name], seconds[family.name]
        reach = [best.mean - best.std, best.mean + best.std]
        axes.plot([time, time], reach, color=look.colour, lw=1, alpha=0.5)
        axes.plot(time, best.mean, zorder=3, **marker(look, 10))
        panel.add_key(family.name, ls="", **marker(look))
    axes.set(
        xscale="log", xlabel=f"{unit} (log scale)", ylabel=wording.metric_label(results.metric)
    )
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.6, high * 1.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 50 else (1,), numticks=7))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid()
    return panel


def _by_family(
    results: Results, title: str, families: list[FamilyResult], least_height: float = 1.2
) -> Panel:
    subtitle = results.dataset.name
    for family in results.families:
        if family.status == "ok" and family not in families:
            subtitle += f" · the baseline scores {wording.number(family.best.mean)}"
    panel = Panel(title, subtitle, max(ROW_HEIGHT * len(families), least_height))
    panel.name_rows([family.name for family in families])
    panel.across.set_params(nbins=4)
    panel.axes.grid(axis="x")
    return panel


def _write_beside(panel: Panel, labels: list[str]) -> None:
    panel.right = 0.2 + widest(labels, SMALL)
    beside = panel.axes.get_yaxis_transform()
    for row, label in enumerate(labels):
        panel.axes.text(1.03, row, label, transform=beside, va="center", size=SMALL)
