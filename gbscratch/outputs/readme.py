"""The run folder's README: the report's tables and figures, in Markdown."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs import cells, wording
from gbscratch.outputs.escaping import for_markdown, for_terminal
from gbscratch.outputs.figures import Figure, figures_of
from gbscratch.outputs.layout import FIGURES, dataset_folders


def render_readme(results: Results | Suite, figures: Sequence[Figure]) -> str:
    """The text of README.md."""
    blocks = [*(_suite(results) if isinstance(results, Suite) else _run(results))]
    if own := figures_of(results, figures):
        blocks += ["## Figures", "\n".join(["<p>", *map(_image, own), "</p>"])]
    return "\n\n".join(blocks) + "\n"


def _run(results: Results) -> Iterator[str]:
    yield f"# {for_markdown(results.outcome.plan.name)}"
    yield for_markdown(results.verdict)
    yield _table(cells.leaderboard(results))
    yield from map(for_markdown, wording.how_to_read(results))
    yield from map(for_markdown, wording.remarks(results))
    if len(tuning := cells.tuning(results)):
        yield from ("## Settings", _table(tuning))
        yield from map(for_markdown, wording.about_tuning(results))
    if len(metrics := cells.metrics(results, "cv")):
        yield from ("## Other metrics, on the folds", _table(metrics))
    yield "## What was run"
    topics = wording.understood(results.outcome.plan)
    yield "\n".join(f"- **{topic}:** {for_markdown(text)}" for topic, text in topics)


def _suite(suite: Suite) -> Iterator[str]:
    yield f"# {for_markdown(suite.name)}"
    yield for_markdown(suite.verdict)
    if suite.critical_difference:
        yield from (_table(cells.standings(suite)), wording.ABOUT_STANDINGS)
        yield from ("## Rank on each data set", _table(cells.ranks(suite)))
    yield from ("## Data sets", _table(cells.datasets(suite)))
    yield "\n".join(
        f"- [{for_markdown(name)}]({quote(place.as_posix())}/README.md)"
        for name, place in dataset_folders(suite, Path()).items()
    )


def _table(table: pd.DataFrame) -> str:
    rule = [":--" if name in cells.WORDS else "--:" for name in table]
    rows = [map(for_markdown, table.columns), rule, *table.map(for_markdown).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _image(figure: Figure) -> str:
    """Markdown's own images have no width, and so would not sit side by side."""
    source, text = f"{FIGURES}/{quote(figure.name)}", escape(for_terminal(figure.title))
    return f'<img src="{source}" alt="{text}" width="320" align="top">'
