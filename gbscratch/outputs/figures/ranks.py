"""The critical-difference diagram of a suite (Demšar, 2006)."""

import math

from gbscratch.analysis.suite import Suite
from gbscratch.outputs.figures.panel import INK, LINE, MUTED, SMALL, Panel, Style, fitted, marker
from gbscratch.outputs.palette import looks_of

LABEL_ROOM = 0.3
"""The share of the width, on each side, that the families' names take."""


def critical_difference(suite: Suite, needed: float) -> Panel:
    """Mean ranks on a ruler, with a bar across each group that cannot be told apart."""
    ranks, cliques, looks = suite.mean_ranks, suite.cliques, looks_of(suite)
    count, on_left = len(ranks), math.ceil(len(ranks) / 2)
    # Heights count lines of text, downwards from the ruler.
    first_name = 1.4 + 0.5 * len(cliques)
    top, bottom = -2.6, first_name + 1.3 * on_left - 0.5
    subtitle = f"{suite.name} · {len(suite.ranks)} data sets · 1 is best"
    panel = Panel("Critical difference of mean ranks", subtitle, LINE * (bottom - top))
    panel.right, panel.below = 0.15, 0.05
    axes = panel.axes
    length = max(count - 1, needed)
    room = length * LABEL_ROOM / (1 - 2 * LABEL_ROOM)
    axes.set(xlim=(1 - room, 1 + length + room), ylim=(bottom, top), xticks=[], yticks=[])
    axes.set_axis_off()

    ruler: Style = {"color": MUTED, "lw": 1, "marker": "|", "ms": 5}
    axes.plot(range(1, count + 1), [0] * count, **ruler)
    for rank in range(1, count + 1, math.ceil(count / 9)):
        axes.text(rank, -0.45, str(rank), ha="center", color=MUTED, size=SMALL)
    axes.plot([1, 1 + needed], [-1.6, -1.6], **ruler)
    axes.text(1, -2, f"critical difference {needed:.2f}", size=SMALL)

    for place, (family, rank) in enumerate(ranks.items()):
        is_left, look = place < on_left, looks[family]
        height = first_name + 1.3 * (place if is_left else count - 1 - place)
        end, outwards = (1 - 0.1 * room, -1) if is_left else (count + 0.1 * room, 1)
        axes.plot([rank, rank, end], [0, height, height], color=look.colour, lw=1.1)
        axes.plot([rank, end], [0, height], ls="", **marker(look))
        label = f"{fitted(family, 0.62, SMALL)} {rank:.2f}"
        align = {"ha": "right" if is_left else "left", "va": "center"}
        axes.text(end + outwards * 0.09 * room, height, label, align, size=SMALL)
    for place, clique in enumerate(cliques):
        reach = [ranks[list(clique)].min(), ranks[list(clique)].max()]
        axes.plot(reach, [0.7 + 0.5 * place] * 2, color=INK, lw=2.6, solid_capstyle="round")
    panel.add_key("cannot be told apart", color=INK, lw=2.6)
    return panel
