"""Where things lie in a run folder."""

from __future__ import annotations

from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from gbscratch.outputs.escaping import for_file_name

if TYPE_CHECKING:
    from gbscratch.analysis.suite import Suite

LEADERBOARD = "leaderboard.csv"
SUMMARY = "run.json"
REPORT = "report.html"
FIGURES = "figures"
DATASETS = "datasets"
FAMILY_MODELS = Path("models", "tested")
LEADER_MODEL = Path("models", "leader")
RECOMMENDED_MODEL = Path("models", "recommended")


def dataset_folders(suite: Suite, folder: Path) -> dict[str, Path]:
    """The run folder of each of a suite's data sets, by name, within the suite's `folder`."""
    places: dict[str, Path] = {}
    for name in suite.by_name:
        stem, taken = for_file_name(name), {place.name.casefold() for place in places.values()}
        options = chain([stem], (f"{stem}_{number}" for number in count(2)))
        places[name] = folder / DATASETS / next(o for o in options if o.casefold() not in taken)
    return places
