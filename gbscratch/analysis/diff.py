"""What moved between two runs, and what changed that could have moved it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gbscratch.analysis.summary import Summary

KEYS = ["dataset", "family"]
EXACT = ("status", "metric", "variant", "params", "trees", "start_trees", "verdict")
SCORES = ("cv_mean", "cv_std", "test", "start_cv_mean", "start_cv_std")
CAUSES = ("data", "splits", "protocol", "code", "versions")


@dataclass(frozen=True, eq=False)
class Diff:
    """Two runs side by side."""

    moved: pd.DataFrame
    """A row for each value that differs: dataset, family, column, before, after."""
    changes: pd.DataFrame
    """A row for each change in what was run: dataset, what (one of CAUSES), detail."""
    unchanged: tuple[str, ...]
    """The CAUSES that are the same in both."""


def diff_runs(
    board_before: pd.DataFrame, before: Summary, board_after: pd.DataFrame, after: Summary
) -> Diff:
    """Compares two runs, or suites, by their leaderboards and summaries."""
    old, new = _by_dataset(before), _by_dataset(after)
    if len(old) == len(new) == 1:
        # Two single runs are compared whatever their tables are called.
        (name,) = new
        old = {name: next(iter(old.values()))}
        board_before, board_after = (b.assign(dataset=name) for b in (board_before, board_after))
    changes = [(name, "data", "removed") for name in old if name not in new]
    changes += [(name, "data", "added") for name in new if name not in old]
    shared = [name for name in new if name in old]
    changes += [(name, *change) for name in shared for change in _changes(old[name], new[name])]
    changed = {what for _, what, _ in changes}
    return Diff(
        diff_leaderboards(board_before, board_after),
        pd.DataFrame(changes, columns=["dataset", "what", "detail"]),
        tuple(what for what in CAUSES if shared and what not in changed),
    )


def diff_leaderboards(
    before: pd.DataFrame, after: pd.DataFrame, tolerance: float = 5e-7
) -> pd.DataFrame:
    """A row for each value that differs: dataset, family, column, before, after.

    Scores within `tolerance` are equal, and times are ignored. A family that only one side has
    shows as a status of "absent" on the other.
    """
    old, new = (board.set_index(KEYS).to_dict("index") for board in (before, after))
    moves = []
    for key in old | new:
        if key not in old or key not in new:
            statuses = (side[key]["status"] if key in side else "absent" for side in (old, new))
            moves.append((*key, "status", *statuses))
            continue
        for column in (*EXACT, *SCORES):
            pair = old[key].get(column), new[key].get(column)
            if not _same(column, *pair, tolerance):
                moves.append((*key, column, *pair))
    return pd.DataFrame(moves, columns=[*KEYS, "column", "before", "after"], dtype=object)


def _same(column: str, before: Any, after: Any, tolerance: float) -> bool:
    if pd.isna(before) or pd.isna(after):
        return pd.isna(before) and pd.isna(after)
    if column == "params":
        return json.loads(before) == json.loads(after)
    if column in SCORES:
        # An error on a tiny scale can double and still move by less than the tolerance.
        return abs(before - after) <= tolerance * min(1.0, 100 * abs(before))
    return before == after


def _by_dataset(summary: Summary) -> Mapping[str, Summary]:
    return summary.get("datasets") or {summary["dataset"]: summary}


def _changes(old: Summary, new: Summary) -> Iterator[tuple[str, str]]:
    """Each cause that changed, with a line about how."""

    def among(*keys: str) -> list[str]:
        before, after = ({key: run.get(key) for key in keys} for run in (old, new))
        return list(_differences(before, after))

    if old["data_hash"] != new["data_hash"]:
        found = among("rows", "target", "task", "positive", "features")
        yield from (("data", line) for line in found or ["values in the table differ"])
    if old["splits_hash"] != new["splits_hash"]:
        found = among("test_rows")
        yield from (("splits", line) for line in found or ["other rows are held out"])
    shared = [name for name in new["families"] if name in old["families"]]
    rules = [*among("metric", "margin"), *_differences(_rules(old, shared), _rules(new, shared))]
    yield from (("protocol", line) for line in rules)
    for name in shared:
        if old["families"][name]["code_hash"] != new["families"][name]["code_hash"]:
            yield "code", f"the source behind {name}"
    if old.get("scoring_hash") != new.get("scoring_hash"):
        yield "code", "the source that scores and compares the fits"
    # A library that only one run needed explains no score that both have.
    used = old["versions"].keys() & new["versions"].keys()
    before, after = ({name: run["versions"][name] for name in sorted(used)} for run in (old, new))
    yield from (("versions", line) for line in _differences(before, after))


def _rules(run: Summary, families: list[str]) -> dict[str, Any]:
    """The protocol, with the settings as the families of both runs really had them."""
    general = {k: v for k, v in run["protocol"].items() if k not in ("boosters", "family")}
    keys = ("start", "search", "space")
    return general | {
        name: {key: run["families"][name].get(key) or {} for key in keys} for name in families
    }


def _differences(old: Summary, new: Summary, prefix: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, f"{prefix}{key}.")
        elif before != after:
            shown = ("absent" if value is None else value for value in (before, after))
            yield "{}{}: {} -> {}".format(prefix, key, *shown)
