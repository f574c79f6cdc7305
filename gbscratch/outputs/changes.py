"""What `gbscratch diff` prints."""

from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from gbscratch.analysis.diff import SCORES, Diff
from gbscratch.outputs.console import print_line, print_table, print_topics


def print_diff(diff: Diff, before: Path, after: Path) -> None:
    """Say which values moved between two runs, then what changed that could have moved them."""
    console, moved, changes = Console(), diff.moved, diff.changes
    if moved.empty:
        print_line(console, f"No row moved between {before} and {after}.")
    else:
        families = ", ".join(moved["family"].unique())
        print_line(console, f"Moved between {before} and {after}: {families}", "bold")
        table = pd.DataFrame([_move(*row) for row in moved.to_numpy()])
        print_line(console)
        print_table(console, table, left=list(table))
        print_line(console)

    topics = []
    for (what, detail), places in changes.groupby(["what", "detail"], sort=False)["dataset"]:
        topics.append(("Changed", f"{what}: {detail} (in {', '.join(places)})"))
    if diff.unchanged:
        topics.append(("Same", ", ".join(diff.unchanged)))
    if not moved.empty and set(changes["what"]) == {"versions"}:
        topics.append(("Why", "Only the libraries' versions differ, so they moved these rows."))
    print_topics(console, topics)


def _move(dataset: str, family: str, column: str, before: Any, after: Any) -> dict[str, str]:
    is_number = column in SCORES and not (pd.isna(before) or pd.isna(after))
    return {
        "data set": dataset,
        "family": family,
        "column": column,
        "before": _shown(before),
        "after": _shown(after),
        "change": f"{after - before:+.2g}" if is_number else "",
    }


def _shown(value: object) -> str:
    return "none" if pd.isna(value) else format(value, ".7g" if isinstance(value, float) else "")
