"""What is logged of a comparison, as plain data: where each family stands, and the report."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.families.model import Model
from gbscratch.outputs.digest import run_digest
from gbscratch.outputs.escaping import for_markdown
from gbscratch.outputs.figures import Figure, figures_of
from gbscratch.outputs.layout import REPORT
from gbscratch.outputs.palette import looks_of
from gbscratch.outputs.report import render_report
from gbscratch.outputs.tracking.entries import (
    FAMILY_TAG,
    SECONDS,
    Entry,
    family_entry,
    known_numbers,
    score_names,
)
from gbscratch.outputs.tracking.view import COLOR_TAG, DIGEST_TAG

_FROM_LEADERBOARD = ("rank", "gap", "gap_low", "gap_high", "test_low", "test_high")


@dataclass(frozen=True)
class Standing:
    """A family's run, and what this comparison adds to it."""

    entry: Entry
    tags: Mapping[str, str]
    metrics: Mapping[str, float]
    build_files: Callable[[bool], Mapping[str, bytes]]
    """Returns the artifacts by path. Its argument is whether they may show rows of the table."""
    model: Model | None = None


@dataclass(frozen=True)
class Board:
    """A comparison, and the columns of its saved view."""

    name: str
    experiment: str
    digest: str
    note: str
    columns: Sequence[str]
    standings: Sequence[Standing]


def experiment_name(table: str, suite: str | None) -> str:
    """The MLflow experiment of a table, which may be one of a suite's."""
    return table if suite is None else f"{suite}/{table}"


def make_boards(found: Results | Suite, figures: Sequence[Figure]) -> Iterator[Board]:
    """A board for each table, then a suite's own."""
    if isinstance(found, Results):
        yield _table_board(found, None, figures)
        return
    for results in found.results:
        yield _table_board(results, found.name, figures_of(results, figures))
    yield _suite_board(found, figures)


def _table_board(results: Results, suite: str | None, figures: Sequence[Figure]) -> Board:
    digest, looks, standings = run_digest(results), looks_of(results), []
    for family, cells in zip(results.families, results.leaderboard.to_dict("records"), strict=True):
        tags = {
            DIGEST_TAG: digest,
            COLOR_TAG: looks[family.name].colour,
            "verdict": cells["verdict"] if family.status == "ok" else family.status,
            "recommended": str(cells["recommended"]).lower(),
            **({"reason": family.reason} if family.reason else {}),
        }
        metrics = {name: cells[name] for name in _FROM_LEADERBOARD} | _further(results, family)
        build_files = partial(_build_family_files, results, family, figures)
        model = family.deployment_model if family is results.recommended else None
        entry = family_entry(family.search)
        standings.append(Standing(entry, tags, known_numbers(metrics), build_files, model))
    scores = ["rank", *score_names(results.metric.name), "trees", SECONDS]
    columns = ["tags.`verdict`", *(f"metrics.`{name}`" for name in scores), "params.`setting`"]
    name, note = results.outcome.plan.name, for_markdown(results.verdict)
    return Board(name, experiment_name(name, suite), digest, note, columns, standings)


def _suite_board(suite: Suite, figures: Sequence[Figure]) -> Board:
    digest = run_digest(suite)
    standings = [
        Standing(
            Entry(name, {FAMILY_TAG: name}, origin=digest),
            {DIGEST_TAG: digest},
            {"rank": rank, "mean_rank": mean_rank},
            partial(_comparison_files, suite, figures) if rank == 1 else lambda _: {},
        )
        for rank, (name, mean_rank) in enumerate(suite.mean_ranks.items(), start=1)
    ]
    columns = ["metrics.`rank`", "metrics.`mean_rank`"]
    return Board(suite.name, suite.name, digest, for_markdown(suite.verdict), columns, standings)


def _further(results: Results, family: FamilyResult) -> dict[str, Any]:
    further: dict[str, Any] = {}
    for row in results.metrics[results.metrics["family"] == family.name].itertuples():
        if row.metric != results.metric.name:
            cv_mean, _, test, _ = score_names(row.metric)
            further |= {cv_mean: row.cv, test: row.test}
    return further


def _build_family_files(
    results: Results, family: FamilyResult, figures: Sequence[Figure], with_rows: bool
) -> dict[str, bytes]:
    if family.status != "ok":
        return {}
    files = {"native_params.json": json.dumps(family.native_params, indent=2).encode()}
    for figure in figures:
        if figure.family == family.name and figure.name.startswith("heatmap"):
            files["heatmap.png"] = figure.png
    if family is results.leader:
        files |= _comparison_files(results, figures, with_rows)
    return files


def _comparison_files(
    found: Results | Suite, figures: Sequence[Figure], rows: bool
) -> dict[str, bytes]:
    """In a folder of their own, since one run can lead several comparisons."""
    shown = [figure for figure in figures_of(found, figures) if rows or not figure.shows_rows]
    files = {figure.name: figure.png for figure in shown}
    files[REPORT] = render_report(found, figures, with_rows=rows).encode()
    folder = f"comparison/{run_digest(found)}"
    return {f"{folder}/{name}": content for name, content in files.items()}
