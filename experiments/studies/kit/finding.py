"""What a study returns, and the guard that ties its words to its numbers."""

from dataclasses import dataclass
from decimal import Decimal

import pandas as pd
from matplotlib.figure import Figure


class Unsupported(Exception):
    """The numbers no longer show what the study would say."""


def claim(holds: object, sentence: str) -> str:
    """The sentence, if the numbers bear it out. If not, the study fails and writes nothing."""
    if not holds:
        raise Unsupported(f'The numbers do not support "{sentence}"')
    return sentence


@dataclass(frozen=True)
class Published:
    """A published figure beside ours."""

    figure: str
    published: str
    """As it was printed, so that its last digit gives its precision."""
    computed: float
    excuse: str = "the cause is unknown"
    """Why the two may differ. It is shown only if they do."""

    @property
    def decimals(self) -> int:
        """The digits after the point in the published figure."""
        return -int(Decimal(self.published).as_tuple().exponent)

    @property
    def agrees(self) -> bool:
        """Whether ours rounds to the published figure."""
        return round(float(self.computed), self.decimals) == float(self.published)


@dataclass(frozen=True)
class Finding:
    """A study's answer. The figure's title states it."""

    figure: Figure
    reading: list[str]
    """Paragraphs of Markdown."""
    table: pd.DataFrame
    published: tuple[Published, ...] = ()
    credit: str = ""
