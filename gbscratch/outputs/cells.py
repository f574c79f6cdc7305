"""The tables that the terminal, the README and the report share, as frames of plain text.

A table of families is indexed by their names. A column that no row fills is left out.
"""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs import wording
from gbscratch.outputs.wording import number, spread

WORDS = ("family", "verdict", "setting", "surface", "data set", "metric", "leader", "recommended")
"""The columns that hold words. The others hold numbers."""

Row = dict[str, str | None]


def leaderboard(results: Results) -> pd.DataFrame:
    """The ranking, with each family's verdict and its test score."""
    lines = results.leaderboard.set_index("family").to_dict("index")
    return _frame({each.name: _standing(each, lines[each.name]) for each in results.families})


def tuning(results: Results) -> pd.DataFrame:
    """What the search gained for each family, and the setting that it chose."""
    rows: dict[str, Row] = {}
    for family in results.families:
        if family.status != "ok" or family.search.entrant.is_baseline or not family.best.setting:
            continue
        search, score = family.tuning, family.best.mean
        rows[family.name] = {
            "family": wording.family_label(family),
            f"start CV {results.metric.name}": (
                spread(family.start.mean, family.start.std) if search else None
            ),
            "gain": wording.change(search.gain, score) if search else None,
            "net gain": wording.change(search.net_gain, score) if search else None,
            "surface": search.shape if search else None,
            "setting": wording.setting(family.best.setting),
        }
    return _frame(rows)


def metrics(results: Results, part: Literal["cv", "test"]) -> pd.DataFrame:
    """The further metrics, on the folds or on the test rows."""
    rows: dict[str, Row] = {}
    for family, metric, score in results.metrics[["family", "metric", part]].to_numpy():
        row = rows.setdefault(family, {"family": wording.family_label(results[family])})
        row[metric] = None if pd.isna(score) else number(score)
    return _frame(rows)


def standings(suite: Suite) -> pd.DataFrame:
    """Each family's mean rank, and its wins, ties and losses against each other family."""
    others: Row = {f"vs {other}": None for other in suite.mean_ranks.index}
    rows = {
        family: {"family": family, "mean rank": f"{mean:.2f}", **others}
        for family, mean in suite.mean_ranks.items()
    }
    for family, other, *counts in suite.win_tie_loss.itertuples(index=False):
        rows[family][f"vs {other}"] = "–".join(map(str, counts))
    return _frame(rows)


def ranks(suite: Suite) -> pd.DataFrame:
    """Each family's rank on each data set."""
    return suite.ranks.map("{:g}".format).reset_index(names="data set")


def datasets(suite: Suite) -> pd.DataFrame:
    """What was found on each data set."""
    rows: dict[str, Row] = {
        name: {
            "data set": name,
            "rows": f"{len(results.dataset.y):,}",
            "metric": results.metric.name,
            "leader": results.leader.name if results.leader else None,
            "CV": number(results.leader.best.mean) if results.leader else None,
            "recommended": results.verdict.recommended,
            "notices": str(len(wording.notices(results, with_cells=True))),
        }
        for name, results in suite.by_name.items()
    }
    return _frame(rows)


def _standing(family: FamilyResult, line: Mapping[str, Any]) -> Row:
    row: Row = {"#": str(family.rank or "-"), "family": wording.family_label(family)}
    if family.status != "ok":
        return {**row, "verdict": family.status}
    interval = family.test_interval
    return {
        **row,
        "verdict": line["verdict"],
        f"CV {line['metric']}": spread(family.best.mean, family.best.std),
        "CV at 0.5": None if family.threshold is None else number(line["cv_mean_at_half"]),
        "test": number(family.test),
        "test interval": "{} to {}".format(*map(number, interval)) if interval else None,
        "trees": None if family.trees is None else f"{family.trees:,}",
        "fit s": f"{family.fit_seconds:.2f}",
    }


def _frame(rows: Mapping[str, Row]) -> pd.DataFrame:
    cells = pd.DataFrame(list(rows.values()), list(rows), dtype=object)
    return cells.dropna(axis="columns", how="all").fillna("")
