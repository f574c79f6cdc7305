"""Three questions put to the verdict on each generated table, where the right answer is known."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

from experiments.verdict.scenarios import Scenario, Table, draw
from gbscratch.analysis.comparison import ALPHA, Comparison, FoldScores
from gbscratch.analysis.verdict import detectable_gap

PILOT_TABLES = 12
FRESH_ROWS = 20_000
ADDED_VARIANCES = np.array([0, *np.geomspace(0.002, 3, 12)])


def simulate(scenario: Scenario, tables: int, seed: int) -> Iterator[dict[str, Any]]:
    """A record for each of so many tables."""
    rng = np.random.default_rng(seed)
    margin, noise_for = _calibrate(scenario, rng)
    for number in range(tables):
        table = Table(scenario, rng)
        equals = [table.fold_scores(scenario.noise) for _ in range(scenario.families)]
        among_equals = _judge(table, equals)
        words = [comparison.word for comparison in among_equals.values()]
        stated = detectable_gap(among_equals)
        planted = [table.fold_scores(noise_for(gap)) for gap in (2 * margin, stated)]
        # The last of the equals gives way to a worse family, so the line-up keeps its size.
        slightly, detectably = (
            _judge(table, [*equals[:-1], worse])[str(len(equals) - 1)] for worse in planted
        )
        shortfall = table.metric.sign * (np.mean([each.mean for each in equals]) - planted[1].mean)
        yield {
            "scenario": scenario.name,
            "table": number,
            "equal_called_behind": "behind" in words,
            "worse_called_equivalent": slightly.word == "equivalent",
            "stated_gap_found": detectably.word == "behind",
            "equals_called_equivalent": words.count("equivalent") / (len(words) - 1),
            "plain_test_calls_behind": _plain_test_objects(table, equals),
            "stated_gap": stated,
            "share_of_gap_measured": shortfall / stated,
        }


def _calibrate(
    scenario: Scenario, rng: np.random.Generator
) -> tuple[float, Callable[[float], float]]:
    """The margin in the metric's units, and the noise that makes a family worse by a given gap.

    Both come from other tables than those judged, with every model scored on fresh rows.
    """
    variances, pilots = scenario.noise**2 + ADDED_VARIANCES, []
    for _ in range(PILOT_TABLES):
        table, fresh = Table(scenario, rng), draw(scenario, FRESH_ROWS, rng)
        pilots.append([table.true_score(noise, *fresh) for noise in np.sqrt(variances)])
    skill = np.mean(pilots, axis=0)
    gaps = np.maximum.accumulate(table.metric.sign * (skill[0] - skill))
    margin = table.test.margin_at(skill[0])
    return margin, lambda gap: float(np.sqrt(np.interp(gap, gaps, variances)))


def _ranked(table: Table, families: Sequence[FoldScores]) -> dict[str, FoldScores]:
    order = np.argsort([-table.metric.sign * family.mean for family in families])
    return {str(position): families[position] for position in order}


def _judge(table: Table, families: Sequence[FoldScores]) -> dict[str, Comparison]:
    return table.test.against_leader(_ranked(table, families))


def _plain_test_objects(table: Table, families: Sequence[FoldScores]) -> bool:
    """Whether a paired t-test with no correction tells any family from the leader."""
    leader, *others = (family.scores for family in _ranked(table, families).values())
    return any(ttest_rel(leader, other).pvalue < ALPHA for other in others)
