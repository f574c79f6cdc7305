"""A Notation is a way to write values that has rival conventions, such as 1,5 and 1.5."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Reading:
    """What some cells say under one convention."""

    values: np.ndarray
    """float64. NaN where a cell is missing or unreadable."""
    unreadable: np.ndarray
    """bool: the cells that hold something else."""
    is_universal: bool = False
    """Whether it is known that every convention reads the same, so that no other need be tried."""
    is_plain: bool = False
    """Whether no number has a percent sign, a currency or a CR or DR suffix."""
    currencies: tuple[str, ...] = ()
    """Those of the numbers, in order of appearance."""
    has_two_digit_year: np.ndarray | None = None
    """bool: the dates whose century was assumed. None if there are none."""

    @property
    def is_mostly_readable(self) -> bool:
        """Whether at least half of the cells that hold anything could be read."""
        readable = np.count_nonzero(~np.isnan(self.values))
        return bool(readable and readable >= np.count_nonzero(self.unreadable))


@dataclass(frozen=True)
class Notation:
    """Numbers or dates."""

    noun: str
    setting: str
    """The field of ReadOptions that names a convention."""
    conventions: tuple[str, ...]
    """Those that are tried when none is named."""
    remedy: str
    """How the user names one."""
    read: Callable[[pa.Array, str], Reading]
    """Reads the `values` of Cells under a convention."""
