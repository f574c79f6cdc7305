"""Each family's colour and marker: the same in every figure, in the report and in MLflow."""

import cmath
import math
from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite

Outline = tuple[tuple[float, float], ...]


class Look(NamedTuple):
    """The marker alone tells families apart, for print and for readers without colour vision."""

    colour: str
    marker: Outline
    """A closed outline within the unit circle, with y upwards."""


def _outline(corners: Iterable[complex], degrees: float = 0) -> Outline:
    turned = [corner * cmath.rect(1, math.radians(degrees)) for corner in corners]
    return tuple((round(point.real, 2), round(point.imag, 2)) for point in [*turned, turned[0]])


def _polygon(sides: int, degrees: float = 90, radii: tuple[float, ...] = (1,)) -> Outline:
    """A regular polygon; with two radii, a star."""
    angles = (2 * math.pi * corner / sides for corner in range(sides))
    return _outline(map(cmath.rect, cycle(radii), angles), degrees)


_PLUS = [
    corner * 1j**arm for arm in range(4) for corner in (0.95 - 0.32j, 0.95 + 0.32j, 0.32 + 0.32j)
]
# The default families take Okabe and Ito's colours, and the others Paul Tol's.
LOOKS = {
    "gbscratch": Look("#d55e00", _polygon(10, radii=(1, 0.5))),
    "histgb": Look("#0072b2", _polygon(20, radii=(0.8,))),
    "xgboost": Look("#56b4e9", _outline(_PLUS, 45)),
    "lightgbm": Look("#009e73", _polygon(3)),
    "catboost": Look("#e69f00", _polygon(4)),
    "forest": Look("#6b5b2e", _outline(_PLUS)),
    "svm": Look("#cc79a7", _polygon(4, 45)),
    "linear": Look("#332288", _polygon(3, -90)),
    "adaboost": Look("#882255", _polygon(3, 0)),
    "textbook": Look("#999933", _polygon(3, 180)),
    "baseline": Look("#8793a1", _outline([0.9 + 0.3j, -0.9 + 0.3j, -0.9 - 0.3j, 0.9 - 0.3j])),
}
# Five colours and four markers pair up in twenty ways before one repeats.
_SPARE_COLOURS = ("#44aa99", "#aa4499", "#117733", "#cc6677", "#222255")
_SPARE_MARKERS = (
    _polygon(5, radii=(0.9,)),
    _polygon(8, radii=(1, 0.4)),
    _outline([-0.7 - 0.8j, 0.7 - 0.8j, -0.7 + 0.8j, 0.7 + 0.8j]),
    _polygon(12, radii=(1, 0.55)),
)


def looks_of(results: Results | Suite) -> dict[str, Look]:
    """The look of each family of a run, by name. It does not depend on their order."""
    others = sorted(set(results.leaderboard["family"]) - set(LOOKS))
    spares = map(Look, cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS))
    return LOOKS | dict(zip(others, spares, strict=False))
