"""What the studies' figures share, beyond the style of the run report."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct without colour vision.
COLOURS = BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
GREY = "#7b8794"


def canvas(
    title: str, rows: int = 1, columns: int = 1, height: float = 4.0, **layout: Any
) -> tuple[Figure, list[Axes]]:
    """A figure under its finding, and its panels in reading order."""
    figure = Figure((9, 0.9 * height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)
    add_title(figure, title)
    panels = list(figure.subplots(rows, columns, squeeze=False, **layout).flat)
    for panel in panels:
        panel.set_prop_cycle(color=COLOURS)
    return figure, panels


def add_title(figure: Figure, title: str) -> None:
    """States the finding above the panels, in place of any earlier one."""
    figure.suptitle(title, x=0.01, ha="left", fontsize=12, fontweight="bold", wrap=True)


def label(panel: Axes, title: str, x: str, y: str) -> None:
    """Names a panel and its axes."""
    panel.set_title(title, loc="left", fontsize=9.5)
    panel.set(xlabel=x, ylabel=y)
