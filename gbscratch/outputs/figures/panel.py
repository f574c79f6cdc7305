"""A Panel: one narrow plot, with its title above and its key below, laid out in inches.

A layout engine would draw each figure twice. Here only the left margin is measured.
"""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from gbscratch.outputs.escaping import for_terminal
from gbscratch.outputs.palette import Look

Style = dict[str, Any]
"""Properties of a matplotlib line."""

INK, MUTED, FAINT = "#1f2933", "#566270", "#e4e7eb"
SHADES = LinearSegmentedColormap.from_list("shades", ["#fffdf5", "#c7e6d7", "#4ba8b8"])
"""Ordered by lightness, and pale enough throughout to write on."""
WIDTH = 3.8
"""At this width, the text is still readable when a phone shows the whole figure."""
FONT_SIZE, SMALL = 8.5, 7.5
EDGE, LINE = 0.1, 0.17
LONGEST_LABEL = 1.6
# matplotlib's own font has no Chinese, Japanese or Korean. Each system ships one of these.
WIDER_FONTS = ("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS", "Microsoft YaHei")
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a "$" in a user's name is a dollar sign
    "font.size": FONT_SIZE,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#c3cad2",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # or matplotlib measures every label to place a title that we do not use
    "axes.formatter.limits": (-4, 6),
    "grid.color": FAINT,
    "lines.linewidth": 1.4,
    "lines.solid_capstyle": "butt",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 1,
    "figure.dpi": 200,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's own matplotlib settings are."""
    installed = fontManager.get_font_names()
    fonts = ["DejaVu Sans", *(name for name in WIDER_FONTS if name in installed)]
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        matplotlib.rcParams["font.family"] = fonts
        warnings.filterwarnings("ignore", "Glyph .* missing")  # one for each letter of a name
        font_log = logging.getLogger("matplotlib.font_manager")
        font_log.addFilter(_is_news)
        try:
            yield
        finally:
            font_log.removeFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """Some of the wider fonts have no bold, which is nothing that a user could act on."""
    return "font weight" not in record.getMessage()


class Panel:
    """Draw on `axes`, add to the key, and take the `png`."""

    def __init__(
        self, title: str, subtitle: str, height: float = 2.2, look: Look | None = None
    ) -> None:
        """`height` is that of the axes. A panel about one family has its `look` by the title."""
        self.title, self.subtitle = title, subtitle
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.across = MaxNLocator(6, steps=[1, 2, 5, 10])
        self.axes.xaxis.set_major_locator(self.across)
        self.axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        self.right, self.below = 0.2, 0.45
        """The room beside the axes, and under them for their labels."""
        self._height, self._look = height, look
        self._key: list[tuple[str, Style]] = []

    def add_key(self, label: str, **style: Any) -> None:
        """Explain a mark, given as the properties of a line; without any, add a plain note."""
        self._key.append((fitted(label, WIDTH - 0.5, SMALL), style))

    def add_series(self, family: str, look: Look, x: Any, y: Any, **style: Any) -> None:
        """Draw one family's line among others. The better families come first, and lie on top."""
        place = len(self._key)
        staggered = (0.04 + 0.05 * (place % 8), 0.4)  # lines that coincide still show each marker
        style = {"markevery": staggered, "zorder": 3 - place / 100, "lw": 1.2, **style}
        self.axes.plot(x, y, **marker(look, 7), **style)
        self.add_key(family, **marker(look))

    def name_rows(self, labels: Sequence[object]) -> None:
        """Label the heights 0, 1, ... from the top down."""
        self.axes.set_yticks(range(len(labels)), [fitted(label) for label in labels], color=INK)
        self.axes.set_ylim(len(labels) - 0.5, -0.5)
        self.axes.spines["left"].set_visible(False)

    def png(self) -> bytes:
        """Lay the panel out, and draw it."""
        axes, key = self.axes, list(self._flowed_key())
        bottom = EDGE + self.below + LINE * (key[-1][0] + 1 if key else 0)
        widths = (
            widest([label.get_text()], float(label.get_fontsize()))
            for label in axes.get_yticklabels()
        )
        left = EDGE + 0.06 + max(widths, default=0) + (LINE if axes.get_ylabel() else 0)
        top = bottom + self._height
        height = top + 0.58 + (0.1 if axes.yaxis.get_major_formatter().get_offset() else 0)
        self.figure.set_size_inches(WIDTH, height)
        across = (WIDTH - self.right - left) / WIDTH
        axes.set_position((left / WIDTH, bottom / height, across, self._height / height))

        inches, room = self.figure.dpi_scale_trans, WIDTH - 2 * EDGE
        axes.set_xlabel(fitted(axes.get_xlabel(), across * WIDTH + self.right))
        axes.set_ylabel(fitted(axes.get_ylabel(), self._height + 0.3))
        axes.xaxis.set_label_coords(left + across * WIDTH / 2, bottom - self.below + 0.22, inches)
        axes.yaxis.set_label_coords(EDGE + 0.12, (bottom + top) / 2, inches)
        indent = 0.19 if self._look else 0
        if self._look:
            badge = Line2D(
                [EDGE + 0.07], [height - 0.18], transform=inches, **marker(self._look, 10)
            )
            self.figure.add_artist(badge)
        title = fitted(self.title, (room - indent) / 1.15, 10)  # bold is wider
        self._write(EDGE + indent, height - 0.23, title, size=10, weight="bold")
        self._write(EDGE, height - 0.41, fitted(self.subtitle, room, SMALL), size=SMALL, c=MUTED)
        for row, x, label, style in key:
            y = bottom - self.below - LINE * (row + 0.5)
            if style:
                sample = {"color": MUTED, "markevery": [1], "transform": inches, **style}
                self.figure.add_artist(Line2D([x, x + 0.09, x + 0.18], [y] * 3, **sample))
            self._write(x + (0.22 if style else 0), y - 0.035, label, size=SMALL)
        file = io.BytesIO()
        self.figure.savefig(file, format="png", metadata={"Software": None})
        return file.getvalue()

    def _flowed_key(self) -> Iterator[tuple[int, float, str, Style]]:
        """Each entry with its row and its distance from the left edge, filled in like words."""
        row, x = 0, EDGE
        for label, style in self._key:
            width = widest([label], SMALL) + (0.22 if style else 0)
            if x + width > WIDTH - EDGE:
                row, x = row + 1, EDGE
            yield row, x, label, style
            x += width + 0.13

    def _write(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x, y, text, transform=self.figure.dpi_scale_trans, **style)


def marker(look: Look, size: float = 8) -> Style:
    """The properties of a line that make a family's marker."""
    # matplotlib stretches an outline to fill the size; this undoes it, so all weigh the same.
    reach = max(abs(coordinate) for corner in look.marker for coordinate in corner)
    shape = {"marker": list(look.marker), "ms": size * reach}
    return {"color": look.colour, **shape, "mec": "white", "mew": 0.4}


def widest(labels: Iterable[str], size: float = FONT_SIZE) -> float:
    """The width of the longest label, in inches."""
    font = FontProperties(size=size)
    widths = (text_to_path.get_text_width_height_descent(text, font, False)[0] for text in labels)
    return max(widths, default=0) / 72


def fitted(label: object, room: float = LONGEST_LABEL, size: float = FONT_SIZE) -> str:
    """One line that fits in `room` inches. Long names tend to differ at the ends, which stay."""
    whole = text = for_terminal(label)
    kept = len(whole)
    while (width := widest([text], size)) > room and kept > 2:
        kept = max(2, min(kept - 1, int(kept * room / width)))
        text = f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"
    return text
