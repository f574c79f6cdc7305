"""Turns the times of every feature and interface into their page."""

from pathlib import Path
from typing import Any

from experiments.pages import markdown, write_page

METHOD = """\
## Method

`python -m experiments.speed features interfaces` writes this page. The tables are generated, have
18 columns (3,000 if sparse), and were used to tune nothing. A time is the fastest of the runs that
fit in about a second, or in fifteen for `gbscratch predict` and its script. A ratio is the peer's
time over ours, so above 1 we are faster.

The estimators and LightGBM grow 100 trees of depth 6 on 255 bins at rate 0.1, on every core.
LightGBM has no staged prediction, so it predicts one round at a time.

The harness compares gbscratch and the baseline under `quick`, and logs to MLflow. A command's time
is its whole process's. The script reads the same file with pandas, scores it with a pickled
booster of the same size, and writes a CSV file. The bare engine is that model, on a frame
that is already typed; `Results.predict` also matches, checks and types each column, and answers
with a frame in your labels. Both served models run under `mlflow models serve` and take JSON.
"""


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{1000 * seconds:.3g} ms"


def _table(records: list[dict[str, Any]], with_peers: bool) -> str:
    rows: dict[str, dict[str, str]] = {}
    for each in records:
        row = rows.setdefault(each["feature"], {"": each["feature"]})
        if with_peers:
            row["Peer"] = each.get("peer", "")
        ratio = f" ({each['theirs'] / each['ours']:.2g}×)" if "theirs" in each else ""
        row[f"{each['rows']:,} rows"] = _time(each["ours"]) + ratio
    return markdown(list(rows.values()))


def write(figures: dict[str, Any], folder: Path) -> None:
    blocks = [
        "# The speed of every feature",
        f"Measured on {figures['machine']}.",
        "## The estimators, beside LightGBM",
        _table(figures["features"], with_peers=False),
        "## The harness",
        _table(figures["interfaces"], with_peers=True),
        METHOD,
    ]
    write_page(folder / "features.md", blocks)
