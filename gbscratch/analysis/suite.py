"""A Suite: the same families on several tables, compared by rank as Demšar (2006) advises."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Any

import pandas as pd
from scipy.stats import studentized_range

from gbscratch.analysis.comparison import ALPHA
from gbscratch.analysis.results import Results
from gbscratch.analysis.summary import FORMAT
from gbscratch.data.wording import counted
from gbscratch.errors import InputError, suggest
from gbscratch.protocol.metrics import TIE


@dataclass(frozen=True)
class SuiteVerdict:
    """What the ranks support. `str(verdict)` says it."""

    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.sentences)

    __repr__ = __str__


@dataclass(frozen=True, eq=False)
class Suite:
    """The findings on several tables. `suite["iris"]` gives the Results of one."""

    name: str
    results: tuple[Results, ...] = field(repr=False)

    def __getitem__(self, name: str) -> Results:
        if name not in self.by_name:
            raise InputError(f'This suite has no table "{name}". {suggest(name, self.by_name)}')
        return self.by_name[name]

    @cached_property
    def by_name(self) -> dict[str, Results]:
        """Each table's Results, in the experiment's order."""
        return {results.outcome.plan.name: results for results in self.results}

    @property
    def failed(self) -> bool:
        """Whether any family failed or timed out on any table."""
        return any(results.failed for results in self.results)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each table and family."""
        return self._stacked("leaderboard")

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each table, family, setting and fold."""
        return self._stacked("trials")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Tables down and families across; 1 is best. Equal scores share their mean rank.

        A failure ranks last. A family that was skipped on any table is left out.
        """
        entered = [
            [family.name for family in results.families if family.status != "skipped"]
            for results in self.results
        ]
        everywhere = [name for name in entered[0] if all(name in names for names in entered)]
        rows = {name: _ranks(results, everywhere) for name, results in self.by_name.items()}
        ranks = pd.DataFrame(rows).T
        return ranks[ranks.mean().sort_values(kind="stable").index]

    @property
    def mean_ranks(self) -> pd.Series:
        """Each family's mean rank, the best first."""
        return self.ranks.mean()

    @cached_property
    def critical_difference(self) -> float | None:
        """Nemenyi's: mean ranks further apart than this differ. None with nothing to compare."""
        tables, families = self.ranks.shape
        if families < 2:
            return None
        reach = float(studentized_range.isf(ALPHA, families, math.inf))
        return reach * math.sqrt(families * (families + 1) / (12 * tables))

    @property
    def cliques(self) -> tuple[tuple[str, ...], ...]:
        """The longest runs of two or more families whose mean ranks cannot be told apart."""
        means, cliques = self.mean_ranks, list[tuple[str, ...]]()
        for first in range(len(means) - 1):
            rest = means.iloc[first:]
            run = tuple(rest.index[rest - rest.iloc[0] <= self.critical_difference])
            if len(run) > 1 and not (cliques and run[-1] in cliques[-1]):
                cliques.append(run)
        return tuple(cliques)

    @cached_property
    def win_tie_loss(self) -> pd.DataFrame:
        """family, other, wins, ties, losses. To win a table is to leave the other behind on it."""
        rows = []
        for family, other in permutations(self.ranks.columns, 2):
            wins = sum(results.beats(family, other) for results in self.results)
            losses = sum(results.beats(other, family) for results in self.results)
            rows.append((family, other, wins, len(self.results) - wins - losses, losses))
        return pd.DataFrame(rows, columns=["family", "other", "wins", "ties", "losses"])

    @cached_property
    def verdict(self) -> SuiteVerdict:
        """Which family ranks best, and which cannot be told from it."""
        means, needed = self.mean_ranks, self.critical_difference
        if needed is None:
            return SuiteVerdict(("Fewer than two families ran on every table: none is ranked.",))
        first = _in_words(means.index[means == means.iloc[0]])
        rivals = means.index[(means > means.iloc[0]) & (means <= means.iloc[0] + needed)]
        tables = counted(len(self.results), "table")
        sentences = [
            f"The best mean rank over {tables} is {means.iloc[0]:.2f}, that of {first}.",
            f"Mean ranks must differ by {needed:.2f} to be told apart, "
            + (
                f"which leaves {_in_words(rivals)} level with it; more tables would narrow that."
                if len(rivals)
                else "and every other family is further back than that."
            ),
        ]
        entered = {family.name: None for each in self.results for family in each.families}
        if skipped := [name for name in entered if name not in means]:
            sentences.append(f"Not ranked, as skipped on some table: {_in_words(skipped)}.")
        hopeless = [n for n, each in self.by_name.items() if each.verdict.beats_baseline is False]
        if hopeless:
            sentences.insert(0, f"Nothing is shown to beat the baseline on {_in_words(hopeless)}.")
        return SuiteVerdict(tuple(sentences))

    def summary(self) -> dict[str, Any]:
        """The suite's findings and each table's summary, in a form that JSON can hold."""
        return {
            "format": FORMAT,
            "name": self.name,
            "verdict": str(self.verdict),
            "mean_ranks": self.mean_ranks.to_dict(),
            "critical_difference": self.critical_difference,
            "datasets": {name: results.summary() for name, results in self.by_name.items()},
        }

    def _stacked(self, table: str) -> pd.DataFrame:
        parts = [getattr(each, table).assign(dataset=name) for name, each in self.by_name.items()]
        return pd.concat(parts, ignore_index=True)


def _in_words(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _ranks(results: Results, families: list[str]) -> pd.Series:
    scores = results.leaderboard.set_index("family")["cv_mean"][families] * results.metric.sign
    # Sums of the same fold scores in another order differ in their last digits.
    rounded = (scores / (scores.abs().max() or 1.0) / TIE).round()
    return rounded.rank(ascending=False, na_option="bottom")
