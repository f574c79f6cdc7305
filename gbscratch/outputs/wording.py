"""The numbers and sentences that the terminal, the README and the report share.

Everything here is plain text: each reader of it escapes it for its own medium.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gbscratch.analysis.confidence_limits import LEVEL
from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.jackknife import MIN_INDEPENDENT_UNITS
from gbscratch.analysis.results import Results
from gbscratch.analysis.tuning import Tuning
from gbscratch.analysis.verdict import amount
from gbscratch.data.wording import counted, quote
from gbscratch.protocol.metrics import Metric
from gbscratch.runner.plan import Plan

NAMES_SHOWN = 12
MEANINGS = {
    "equivalent": '"Equivalent" is shown to be within the margin of the leader.',
    "undecided": '"Undecided" means that these folds cannot tell it from the leader.',
    "behind": '"Behind" is worse than the leader by more than the margin, and by more than chance.',
}
ABOUT_STANDINGS = (
    "Rank 1 is best. The other columns count the wins–ties–losses of the row's family over the "
    "data sets. To win is to leave the other family behind, by the verdict's test."
)


def number(value: float) -> str:
    """Four decimals for a score; for errors in the target's units, about five digits."""
    return format(value, _format_for(value))


def spread(mean: float, std: float) -> str:
    """A mean over folds, with their standard deviation to the same decimals."""
    return f"{number(mean)} ± {std:{_format_for(mean)}}"


def change(size: float, score: float) -> str:
    """A change in `score`, with its sign, to the same decimals."""
    return f"{size:+z{_format_for(score)}}"


def duration(seconds: float) -> str:
    """A time to wait, no more exact than an estimate deserves."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def setting(values: Mapping[str, Any]) -> str:
    """Parameters on one line."""
    return " ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
    )


def family_label(family: FamilyResult) -> str:
    """The family's name, and the variant that the table's size called for."""
    return f"{family.name} ({family.variant})" if family.variant else family.name


def metric_label(metric: Metric) -> str:
    """The metric's name, and which way is better."""
    return f"{metric.name} ({'higher' if metric.greater_is_better else 'lower'} is better)"


def outline(results: Results) -> str:
    """A run in one line."""
    dataset = results.dataset
    parts = [
        f"{quote(dataset.target)} from {counted(len(dataset.schema.sources), 'column')}",
        counted(len(dataset.y), "row"),
        f"{len(dataset.classes)} classes" if dataset.classes else dataset.task,
        metric_label(results.metric),
        f"{results.protocol.name} protocol",
    ]
    return " · ".join(parts)


def understood(plan: Plan) -> list[tuple[str, str]]:
    """How the table was read and how it will be judged, as (topic, text)."""
    dataset, splits, metric = plan.dataset, plan.splits, plan.metric
    target = f'"{dataset.target}", {dataset.task}'
    if dataset.task == "binary":
        target += f', positive class "{dataset.classes[1]}" ({dataset.y.mean():.0%} of rows)'
    elif dataset.task == "multiclass":
        target += f", {len(dataset.classes)} classes"
    threshold = ", at a threshold chosen on the folds" if plan.tunes_threshold else ""
    repeats = f"{splits.repeats} × " if splits.repeats > 1 else ""
    folds = f"{repeats}{len(splits.folds) // splits.repeats} folds"
    kinds = dataset.schema.kinds
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(kinds.values()).items())
    names = ", ".join(list(kinds)[:NAMES_SHOWN])
    if len(kinds) > NAMES_SHOWN:
        names += f", and {len(kinds) - NAMES_SHOWN} more (see run.json)"
    size = f"{len(dataset.y):,} rows"
    if dataset.groups is not None:
        size += f" in {counted(len(np.unique(dataset.groups)), 'independent group')}"
    return [
        ("Table", f"{dataset.name}, {size}"),
        ("Target", target),
        ("Metric", metric_label(metric) + threshold),
        (
            "Protocol",
            f"{plan.protocol.name}: {folds} on {len(splits.final.train):,} "
            f"rows, then one test on {len(splits.final.held_out):,}; seed {plan.protocol.seed}",
        ),
        ("Columns", f"{counts}: {names}"),
        *(("Dropped", f'"{name}": {reason}') for name, reason in dataset.dropped.items()),
        *(("Notice", notice) for notice in plan.notices),
    ]


def key_facts(results: Results) -> list[tuple[str, str]]:
    """The verdict at a glance, as (topic, text)."""
    verdict, leader = results.verdict, results.leader
    if leader is None:
        return []
    gaps = {"Margin": verdict.margin, "Detectable gap": verdict.detectable}
    return [
        ("Leader", leader.name),
        (f"Its CV {results.metric.name}", number(leader.best.mean)),
        *((topic, amount(gap)) for topic, gap in gaps.items() if gap is not None),
    ]


def how_to_read(results: Results) -> list[str]:
    """The paragraphs that go under the leaderboard."""
    count = counted(results.candidates_tested, "candidate")
    paragraphs = [
        "Ranked by CV, never by test. ± is the standard deviation over folds. The test interval "
        f"is a {LEVEL:.0%} confidence interval, and these test rows have scored {count} so far.",
        *explain_missing_intervals(results),
    ]
    if results.outcome.plan.tunes_threshold:
        paragraphs.append(
            "The classes are uneven, so each family is scored at a threshold chosen on the folds. "
            '"CV at 0.5" is its score without one.'
        )
    used = {each.word for each in results.verdict.comparisons.values()}
    if meanings := [meaning for word, meaning in MEANINGS.items() if word in used]:
        paragraphs.append(" ".join(meanings))
    return paragraphs


def explain_missing_intervals(results: Results) -> list[str]:
    """A sentence on why ranked families have no test interval, if any has none."""
    ranked = [family for family in results.families if family.status == "ok"]
    names = [family.name for family in ranked if family.test_interval is None]
    if not names:
        return []
    dataset = results.dataset
    units = "rows" if dataset.groups is None else "groups"
    if dataset.times is not None:
        units = "time blocks" if dataset.groups is None else "groups or time blocks"
    subject = "" if len(names) == len(ranked) else f" for {', '.join(names)}"
    sentence = (
        f"There is no test interval{subject}: the test set has fewer than {MIN_INDEPENDENT_UNITS} "
        f"independent {units}, too few for a reliable one."
    )
    if dataset.times is not None:
        sentence += " Rows with the same time, or with autocorrelated errors, form one block."
    return [sentence]


def tunings(results: Results) -> dict[str, Tuning]:
    """The search of each ranked family that tried several settings."""
    ranked = (family for family in results.families if family.status == "ok")
    return {family.name: family.tuning for family in ranked if family.tuning}


def about_gains(results: Results) -> str:
    """How to read the gains, and the surfaces if there are any."""
    gains = (
        "The gain is over the start setting; the net gain leaves out the luck of picking the best."
    )
    shapes = " On a plateau few settings are behind the best, and on a cliff many are."
    return gains + shapes if any(each.shape for each in tunings(results).values()) else gains


def about_tuning(results: Results) -> list[str]:
    """How to read the gains, then a note on each best setting that lies on its grid's edge."""
    tuned = tunings(results)
    edges = [f"{name}: {note}" for name, tuning in tuned.items() for note in tuning.edges]
    return [about_gains(results), *edges] if tuned else []


def remarks(results: Results) -> list[str]:
    """Why each family without a score has none, and the notices that came from the fits."""
    failures = [
        f"{family.name} {family.status.replace('_', ' ')}: {family.reason}"
        for family in results.families
        if family.status != "ok"
    ]
    known = results.outcome.plan.notices
    return failures + [notice for notice in results.notices if notice not in known]


def notices(results: Results, with_cells: bool) -> list[str]:
    """Every notice and remark. Unless `with_cells`, none that quotes a value of the table."""
    dataset, about_table = results.dataset, results.outcome.plan.notices
    names = [*dataset.schema.sources, *dataset.dropped, dataset.target, *dataset.classes]
    kept = [each for each in about_table if with_cells or _quotes_only(names, each)]
    if withheld := len(about_table) - len(kept):
        kept.append(f"Left out of this copy: {counted(withheld, 'notice')} quoting the table.")
    return kept + remarks(results)


def _quotes_only(names: Iterable[object], notice: str) -> bool:
    for name in names:
        notice = notice.replace(quote(name), "")
    return '"' not in notice


def _format_for(value: float) -> str:
    size = abs(value)
    return ".2e" if 0 < size < 0.001 else f",.{4 if size < 10 else 2 if size < 1000 else 0}f"
