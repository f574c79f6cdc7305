"""Ranks the families by cross-validated score, and selects the one to recommend."""

from collections.abc import Sequence

from gbscratch.runner.plan import Plan
from gbscratch.runner.search import Search


def rank_searches(plan: Plan, searches: Sequence[Search]) -> list[Search]:
    """The searches that have a best setting and no failure, best first. A tie keeps the order."""
    scores = {search: search.best.mean for search in searches if search.contends and search.best}
    ranked = []
    while scores:
        ranked.append(list(scores)[plan.metric.best(list(scores.values()))])
        del scores[ranked[-1]]
    return ranked


def select_recommended(plan: Plan, ranked: Sequence[Search]) -> Search | None:
    """The simplest family within `plan.margin` of `ranked[0]`, never the baseline.

    Of equally simple families, the one with the better score is selected.
    """
    scores = {search: search.best.fold_scores for search in ranked if search.best}
    if not scores:
        return None
    leader_scores = scores[ranked[0]]
    margin = plan.metric.scale_margin(plan.margin, float(leader_scores.mean()))
    candidates = [
        search
        for search in scores
        if not search.entrant.is_baseline
        and plan.metric.compute_gap(leader_scores, scores[search]) <= margin
    ]
    return min(candidates, key=lambda search: search.entrant.family.simplicity, default=None)
