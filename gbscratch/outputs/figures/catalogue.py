"""Which figures a run gets, under which names and captions."""

from collections.abc import Iterator
from typing import NamedTuple

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs import wording
from gbscratch.outputs.figures import columns, errors, ranks, scores, tuning
from gbscratch.outputs.figures.figure import Figure, Topic
from gbscratch.outputs.figures.panel import Panel, styled

CONFUSION_MATRICES, RESIDUAL_PLOTS = 2, 3
"""For the recommended family, and then for the best of the others."""
COSTS = {
    "fit_time": ("fit_seconds", "Score against fit time", "seconds for one fit"),
    "predict_time": (
        "predict_seconds_per_1000",
        "Score against prediction time",
        "seconds per 1,000 rows",
    ),
}
CURVES = {
    "roc": (errors.roc, "Nearer the top left corner is better."),
    "precision_recall": (errors.precision_recall, "Nearer the top right corner is better."),
    "calibration": (errors.calibration, "On the diagonal, a probability means what it says."),
    "thresholds": (errors.thresholds, "Under a flat top, the exact threshold matters little."),
}


class Entry(NamedTuple):
    """A figure that is yet to be drawn."""

    topic: Topic
    kind: str
    panel: Panel
    caption: str = ""
    family: str | None = None
    shows_rows: bool = False

    @property
    def name(self) -> str:
        """Its file."""
        return f"{self.kind}_{self.family}.png" if self.family else f"{self.kind}.png"


def draw(results: Results | Suite) -> list[Figure]:
    """The results' own figures: for a suite, not those of its data sets."""
    with styled():
        return [
            Figure(
                name=entry.name,
                topic=entry.topic,
                title=entry.panel.title,
                caption=entry.caption,
                run=None if isinstance(results, Suite) else results.outcome.plan.name,
                family=entry.family,
                shows_rows=entry.shows_rows,
                png=entry.panel.png(),
            )
            for entry in entries(results)
        ]


def entries(results: Results | Suite) -> Iterator[Entry]:
    """Every figure that the results have something for, in the order of the report."""
    if isinstance(results, Suite):
        if needed := results.critical_difference:
            yield Entry(
                "verdict", "critical_difference", ranks.critical_difference(results, needed)
            )
    elif results.leader is not None:
        for part in (_scores, _errors, _tuning, _rounds, _columns):
            yield from part(results)


def _scores(results: Results) -> Iterator[Entry]:
    if len(scores.contenders(results)) > 1:
        yield Entry("verdict", "gaps", scores.gaps(results))
    caption = "Every family is scored on the same folds, at its chosen setting."
    yield Entry("scores", "folds", scores.folds(results), caption)
    for kind, about in COSTS.items():
        caption = "Times are from one run on one machine. Lines span ± one standard deviation."
        yield Entry("scores", kind, scores.cost(results, *about), caption)


def _errors(results: Results) -> Iterator[Entry]:
    models = (each for each in scores.contenders(results) if not each.search.entrant.is_baseline)
    found = {family.name: family.diagnostics for family in models}
    recommended = results.verdict.recommended
    for place, name in enumerate(sorted(found, key=lambda name: name != recommended)):
        counts, rows = found[name].confusion, found[name].residuals
        if counts is not None and place < CONFUSION_MATRICES:
            caption = "Off the diagonal, one class is taken for another."
            yield Entry(
                "errors", "confusion", errors.confusion(results, name, counts), caption, name
            )
        if rows is not None and place < RESIDUAL_PLOTS:
            panel = errors.residuals(results, name, rows)
            caption = "A bend or a funnel is a pattern that the model misses."
            yield Entry("errors", "residuals", panel, caption, name, shows_rows=True)
    for kind, (plot, caption) in CURVES.items():
        frames = {name: getattr(diagnostics, kind) for name, diagnostics in found.items()}
        if curves := {name: frame for name, frame in frames.items() if frame is not None}:
            yield Entry("errors", kind, plot(results, curves), caption)


def _tuning(results: Results) -> Iterator[Entry]:
    tuned = wording.tunings(results)
    if not tuned:
        return
    scale = tuning.score_scale([results[name] for name in tuned], results.metric.greater_is_better)
    for name, search in tuned.items():
        if search.surface is not None:
            panel = tuning.heatmap(results, results[name], search, scale)
            yield Entry("tuning", "heatmap", panel, " ".join(search.edges), name)
    sampled = {name: search for name, search in tuned.items() if search.surface is None}
    if sampled:
        caption = "A line that still moves at the right might gain from more trials."
        yield Entry("tuning", "best_by_trials", tuning.best_so_far(results, tuned), caption)
    for name, search in sampled.items():
        yield Entry("tuning", "history", tuning.history(results, results[name], search), "", name)
    for name, search in sampled.items():
        if len(search.importances) > 1:
            panel = tuning.parameter_importance(results, results[name], search)
            yield Entry("tuning", "parameters", panel, family=name)


def _rounds(results: Results) -> Iterator[Entry]:
    for family in results.families:
        if family.status == "ok" and (curves := family.curves):
            yield Entry("rounds", "curve", tuning.rounds(results, family, curves), "", family.name)


def _columns(results: Results) -> Iterator[Entry]:
    total = len(results.dataset.schema.sources)
    shown = columns.COLUMNS_SHOWN
    cut = f"The first {shown} of {total:,} columns. " if total > shown else ""
    ranked = {family.name: family for family in results.families if family.status == "ok"}
    for name, family in ranked.items():
        if found := family.importance:
            yield Entry(
                "columns", "importance", columns.importance(results, name, found), cut, name
            )
    for name, family in ranked.items():
        if shap := family.shap:
            caption = f"{cut}Each dot is a row: how far that column moved the model's answer."
            panel = columns.beeswarm(results, name, shap)
            yield Entry("columns", "shap", panel, caption, name, shows_rows=True)
