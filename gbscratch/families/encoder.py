"""An Encoder turns a Dataset's columns into the array of numbers that a family takes.

`encoding` learns one, and it is stored as JSON.
"""

from functools import cached_property
from itertools import repeat
from typing import Literal

import numpy as np
import pandas as pd

from gbscratch.data.columns import Feature, Features
from gbscratch.protocol.documents import Section

LARGEST = 1e30  # comfortably inside float32


class Numbers(Section):
    """A numeric column."""

    kind: Literal["numbers"] = "numbers"
    low: float
    high: float
    """`low` and `high` stand in for -inf and inf."""
    knots: tuple[float, ...] = ()
    """If there are any, a value becomes its (fractional) position among them."""
    fill: float | None = None
    flags_gaps: bool = False
    is_complete: bool = False
    """Whether training had no missing value, or too few to learn from."""

    @property
    def width(self) -> int:
        """How many columns it becomes."""
        return 1 + self.flags_gaps

    def encode(self, column: Feature | pd.Series) -> np.ndarray:
        """An array of shape (rows, 1), or (rows, 2) with the flag."""
        values = given = np.asarray(column)
        if (is_infinite := np.isinf(given)).any():
            values = np.where(is_infinite, np.where(given > 0, self.high, self.low), given)
        if self.fill is not None:
            values = np.where(np.isnan(given), self.fill, values)
        if self.knots:
            values = np.interp(values, self.knots, np.arange(len(self.knots)))
        values = values.clip(-LARGEST, LARGEST)
        return np.column_stack([values, np.isnan(given)]) if self.flags_gaps else values[:, None]


class Levels(Section):
    """A categorical column. A level that training did not see counts as missing."""

    kind: Literal["codes", "one-hot", "target means"]
    levels: tuple[str, ...]
    means: tuple[tuple[float, ...], ...] = ()
    """For target means: a row for each level, and a last one for missing."""
    fill: int | None = None
    """The index of the level that replaces a missing value, if the column `is_complete`."""

    @property
    def is_complete(self) -> bool:
        """Whether training had no missing value, or too few to learn from."""
        return self.fill is not None

    @property
    def width(self) -> int:
        """How many columns it becomes."""
        if self.kind == "one-hot":
            return max(1, len(self.levels))
        return len(self.means[0]) if self.means else 1

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def codes(self, column: Feature | pd.Series) -> np.ndarray:
        """Each row's position in `levels`, or -1."""
        given = pd.Categorical(column)
        positions = map(self._positions.get, given.categories.tolist(), repeat(-1))
        return np.array([*positions, -1 if self.fill is None else self.fill])[given.codes]

    def encode(self, column: Feature | pd.Series) -> np.ndarray:
        """An array with a row for each row of the column."""
        codes = self.codes(column)
        if self.kind == "codes":
            return np.where(codes < 0, np.nan, codes)[:, None]
        if self.kind == "one-hot":
            return codes[:, None] == np.arange(self.width)
        return np.array(self.means)[codes]


class Encoder(Section):
    """The encoding of every column, then a shift and a scale if the family standardises."""

    columns: tuple[Numbers | Levels, ...]
    categorical: tuple[int, ...]
    """The positions in the output that hold codes."""
    shift: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    def encode(self, X: Features) -> np.ndarray:
        """A float64 array with a row for each row of `X`."""
        pairs = zip(self.columns, X.items(), strict=True)
        return self.join([encoding.encode(column) for encoding, (_, column) in pairs])

    def join(self, blocks: list[np.ndarray]) -> np.ndarray:
        """The encoded columns, side by side and standardised."""
        array = np.hstack(blocks, dtype=np.float64)
        if self.scale:
            array -= self.shift
            array /= self.scale
        return array


class TargetScale(Section):
    """A regression target is trained on as (y - shift) / scale."""

    shift: float = 0.0
    scale: float = 1.0
