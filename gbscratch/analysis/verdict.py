"""The verdict: which family to ship, and how sure one can be, in plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from gbscratch.analysis.comparison import Comparison, paired_test
from gbscratch.analysis.family_result import FamilyResult
from gbscratch.runner.plan import Plan
from gbscratch.runner.selection import select_recommended


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the folds support. `str(verdict)` says it."""

    sentences: tuple[str, ...]
    comparisons: dict[str, Comparison]
    """Each ranked family against the leader, the leader first."""
    recommended: str | None = None
    margin: float | None = None
    """In the metric's units; None if no family finished."""
    detectable: float | None = None
    """The smallest gap that this table could detect; None with nothing to compare."""
    beats_baseline: bool | None = None
    """None if the baseline, or every other family, has no score."""

    def __str__(self) -> str:
        return " ".join(self.sentences)

    __repr__ = __str__


def reach_verdict(plan: Plan, ranked: Sequence[FamilyResult]) -> Verdict:
    """The verdict on the families that finished, given from best to worst."""
    if not ranked:
        return Verdict(("No family finished, so there is no verdict.",), {})
    selected = select_recommended(plan, [family.search for family in ranked])
    recommended = selected.entrant.name if selected else None
    baseline = baseline_among(ranked)
    scores = {family.name: family.fold_scores for family in ranked}
    comparisons, leader = paired_test(plan).against_leader(scores, baseline), ranked[0].name
    margin = comparisons[leader].margin
    if len(ranked) == 1:
        some_failed = sum(not entrant.skipped for entrant in plan.entrants) > 1
        remedy = "mend the others" if some_failed else "add families with --families"
        alone = f"Only {leader} has a score, so nothing is compared: {remedy}."
        return Verdict((alone,), comparisons, recommended, margin)

    close = [name for name, each in comparisons.items() if each.is_close and name != baseline]
    beats_baseline = comparisons[baseline].word == "behind" if baseline else None
    detectable = detectable_gap(comparisons, baseline)

    sentences = []
    if baseline and not beats_baseline:
        sentences.append(_nothing_beats(comparisons[baseline], leader))
    if recommended:
        opening = "If you must ship one, ship" if sentences else "Ship"
        reason = _reason(plan, comparisons, recommended, baseline, alone=len(close) == 1)
        sentences.append(f"{opening} {recommended}: {reason}.")
    sentences.append(_sensitivity(plan, detectable, margin))
    return Verdict(tuple(sentences), comparisons, recommended, margin, detectable, beats_baseline)


def baseline_among(families: Sequence[FamilyResult]) -> str | None:
    """The name of the constant baseline, if it is one of them."""
    return next((family.name for family in families if family.search.entrant.is_baseline), None)


def detectable_gap(comparisons: dict[str, Comparison], baseline: str | None = None) -> float:
    """That of the median rival to the leader. The baseline counts only if it is the only one."""
    rivals = {name: each.detectable for name, each in comparisons.items() if each.word != "leader"}
    return median([gap for name, gap in rivals.items() if name != baseline] or rivals.values())


def _nothing_beats(baseline: Comparison, leader: str) -> str:
    if baseline.word == "leader":
        return "Nothing beats the baseline: a constant that looks at no column scores best."
    lead = f"{leader} is ahead of a constant by {amount(baseline.gap)}"
    if baseline.is_close:
        return f"Nothing beats the baseline: {lead}, inside the margin."
    return f"Nothing beats the baseline beyond doubt: {lead}, which could be chance."


def _reason(
    plan: Plan, comparisons: dict[str, Comparison], name: str, baseline: str | None, alone: bool
) -> str:
    own, leader = comparisons[name], next(iter(comparisons))
    margin = f"the margin of {amount(own.margin)}"
    if not plan.metric.greater_is_better:
        margin += f" ({amount(100 * plan.margin)}% of the leader's error)"
    if own.word == "equivalent":
        return (
            f"it is the simplest family that is equivalent to the leader, {leader}, with a gap in "
            f"{plan.metric.name} of at most {amount(own.high)}, inside {margin}"
        )
    if own.word == "undecided":
        return (
            f"it is the simplest family whose measured gap to the leader, {leader}, lies inside "
            f"{margin}; the gap is {amount(own.gap)} but could be {amount(own.high)}, so it is "
            "undecided, not shown to be equivalent"
        )
    if not alone:
        return f"it leads, and no family within {margin} is simpler"
    rivals = [other for other in comparisons if other not in (name, baseline)]
    if undecided := [other for other in rivals if comparisons[other].word == "undecided"]:
        return (
            f"it leads every other family by more than {margin}, though its lead over "
            f"{', '.join(undecided)} is undecided"
        )
    return "it leads, and every other family is behind" if rivals else "only the baseline competes"


def _sensitivity(plan: Plan, detectable: float, margin: float) -> str:
    rows = "rows" if plan.dataset.groups is None else "independent rows"
    if plan.metric.greater_is_better and detectable >= 1:
        return f"This table is too small to detect any gap reliably; it needs many more {rows}."
    smallest = (
        f"The smallest gap in {plan.metric.name} that this table could reliably detect is about "
        f"{amount(detectable)}"
    )
    if detectable <= 2 * margin:
        return f"{smallest}; if smaller gaps matter to you, lower --margin."
    more = f"{smallest}; four times the {rows} would about halve it"
    if plan.splits.repeats > 1 or plan.dataset.times is not None:
        return f"{more}."
    return f"{more}, and the repeated folds of the thorough protocol would narrow it."


def amount(value: float) -> str:
    """Two significant digits, and no exponent."""
    return np.format_float_positional(max(value, 0), 2, fractional=False, trim="-")
