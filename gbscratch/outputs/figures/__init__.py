"""The figures of a run. They are drawn once: an identical rerun takes them from the run folder."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import gbscratch
from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs.digest import run_digest
from gbscratch.outputs.figures.figure import Figure
from gbscratch.outputs.layout import FIGURES, dataset_folders
from gbscratch.runner.fingerprint import digest

__all__ = ["Figure", "figures_of", "make_figures", "save_figures"]

INDEX = "index.json"


class _Index(BaseModel):
    """What a folder of figures holds, and what they were drawn from."""

    format: Literal["gbscratch-figures/1"] = "gbscratch-figures/1"
    key: str
    figures: list[Figure]
    checksum: str


def make_figures(results: Results | Suite, folder: Path) -> tuple[Figure, ...]:
    """Every figure that the results have something for. `folder` may hold an earlier run."""
    figures = _saved(results, folder / FIGURES)
    if figures is None:
        from gbscratch.outputs.figures.catalogue import draw  # matplotlib is slow to import

        figures = draw(results)
    if isinstance(results, Suite):
        for name, place in dataset_folders(results, folder).items():
            figures += make_figures(results.by_name[name], place)
    return tuple(figures)


def figures_of(results: Results | Suite, figures: Sequence[Figure]) -> list[Figure]:
    """Those of a suite's figures that belong to one of its runs, or to the suite itself."""
    run = None if isinstance(results, Suite) else results.outcome.plan.name
    return [figure for figure in figures if figure.run == run]


def save_figures(results: Results | Suite, figures: Sequence[Figure], folder: Path) -> None:
    """Write the results' own figures into a new run folder."""
    figures = figures_of(results, figures)
    (folder / FIGURES).mkdir()
    for figure in figures:
        (folder / FIGURES / figure.name).write_bytes(figure.png)
    index = _Index(key=_key(results), figures=figures, checksum=_checksum(figures))
    (folder / FIGURES / INDEX).write_text(index.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _saved(results: Results | Suite, folder: Path) -> list[Figure] | None:
    """The figures in `folder`, if they are whole and would be drawn the same again."""
    try:
        index = _Index.model_validate_json((folder / INDEX).read_bytes())
        if index.key != _key(results):
            return None
        figures = [
            figure.model_copy(update={"png": (folder / figure.name).read_bytes()})
            for figure in index.figures
        ]
    except (OSError, ValueError):
        return None
    return figures if _checksum(figures) == index.checksum else None


def _key(results: Results | Suite) -> str:
    """Covers the fits, their times (which the run's digest leaves out) and the code."""
    code = [path.read_bytes() for path in sorted(Path(gbscratch.__file__).parent.rglob("*.py"))]
    return digest(run_digest(results), results.leaderboard.to_csv(), version("matplotlib"), *code)


def _checksum(figures: Sequence[Figure]) -> str:
    return digest(*(part for each in figures for part in (each.model_dump(), each.png)))
