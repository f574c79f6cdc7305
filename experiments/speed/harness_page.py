"""Turns the measurements of the harness into its page."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

from experiments.pages import markdown, outcome, write_page

Figures = dict[str, Any]


class Finding(NamedTuple):
    """A row of the page's table."""

    what: str
    target: str
    measured: str
    met: bool


def _against_script(part: Figures) -> Iterator[Finding | str]:
    script, equal, scores = part["script"], part["equal_scores"], part["scores"]
    for what, seconds, least in (
        ("From an empty store", part["empty"], 1.3),
        ("The same command again", part["again"], 10),
    ):
        measured = f"{script / seconds:.2f}× ({seconds:.1f} s against {script:.1f} s)"
        yield Finding(what, f"at least {least}× the script", measured, script / seconds >= least)
    yield Finding(
        "Fold scores equal to the script's", "all", f"{equal} of {scores}", equal == scores
    )
    yield (
        f"`against_script` runs {', '.join(part['families'])} on breast cancer under `standard`, "
        "by the command and by [a plain script](../../experiments/speed/script.py). The script has "
        "the same folds and grids, runs each family's fits in parallel with joblib, and logs every "
        "trial to MLflow. The command does that too, and also explains the models, refits the "
        "leader, and writes the figures and the report. Each starts in an empty folder, with no "
        f"MLflow store. A time is the whole process's, and the best of {part['turns']} turns."
    )
    yield (
        f"The same fits, made apart from the command, keep each core inside the engines for "
        f"{part['engines']:.1f} s. That is {part['engines'] / part['empty']:.0%} of the command's "
        f"time, so with no work of its own the harness would be {script / part['engines']:.2f}× "
        "the script."
    )


def _pruning(part: Figures) -> Iterator[Finding | str]:
    pruned, whole = part["pruned"], part["unpruned"]
    saving = whole["core_seconds"] / pruned["core_seconds"]
    measured = f"{saving:.1f}× ({pruned['core_seconds']:.0f} against {whole['core_seconds']:.0f})"
    yield Finding(
        "Pruning under `thorough`", "at least 2× fewer core-seconds", measured, saving >= 2
    )
    for name, (mean, noise) in whole["best"].items():
        score = pruned["best"][name][0]
        measured = f"{score:.4f} against {mean:.4f} ± {noise:.4f}"
        met = abs(score - mean) <= noise
        yield Finding(f"Best F1 with pruning: {name}", "within fold noise", measured, met)
    yield (
        "`pruning` runs `thorough` on breast cancer as shipped, and with `tpe.prune = false`: "
        f"{pruned['fits']:,} fits against {whole['fits']:,}. Core-seconds are the user and system "
        "time of the driver and its workers. Fold noise is the standard deviation over the folds "
        "of the best unpruned setting."
    )


def _busy_workers(part: Figures) -> Iterator[Finding | str]:
    inside, available = part["engine_seconds"], part["worker_seconds"]
    measured = f"{inside / available:.1%} ({inside:.0f} s of {available:.0f} s)"
    what = f"Workers' time inside the engines, {part['rows']:,} rows"
    yield Finding(what, "at least 90%", measured, inside / available >= 0.9)
    yield (
        f"`busy_workers` runs {', '.join(part['families'])} under `standard` on a generated table "
        "of 10 columns. The time inside the engines is that of their `fit` and `predict`. It is "
        "set against the workers times the seconds from reading the table to the last fit, so "
        "start-up, idling, encoding, saving and explanations all count against it."
    )


def _help(part: Figures) -> Iterator[Finding | str]:
    for what, seconds in (
        ("`gbscratch --help`", part["help"]),
        ("A misspelt option", part["misspelt"]),
    ):
        yield Finding(what, "under 0.3 s", f"{seconds:.2f} s", seconds < 0.3)
    yield "`help` takes the best of five runs of the whole process."


def _scale(part: Figures) -> Iterator[Finding | str]:
    small, large = part["small"], part["large"]
    measured = f"{large['bytes'] / 1e9:.1f} GB, in {large['seconds']:.0f} s"
    what = f"{large['rows']:,} rows by 30 columns under `quick`"
    yield Finding(what, "within 8 GB", measured, large["bytes"] <= 8e9)
    linear = large["rows"] / small["rows"]
    for what, key, scale, unit in (
        ("Memory", "bytes", 1e9, "GB"),
        ("The harness's own time", "own_seconds", 1, "s"),
    ):
        growth = large[key] / small[key]
        measured = f"{growth:.1f}× ({small[key] / scale:.1f} to {large[key] / scale:.1f} {unit})"
        what += f", from {small['rows']:,} rows"
        yield Finding(what, f"at most {linear:g}×", measured, 0 < growth <= linear)
    yield (
        "`scale` runs the default families on a generated CSV file, through to the report and "
        "MLflow. Memory is the peak of the summed resident sizes of the driver and its workers, "
        "read ten times a second; a shared library counts once for each. The harness's own time "
        "is the core-seconds of all those processes, less the time inside the engines."
    )


PARTS = {
    "against_script": _against_script,
    "pruning": _pruning,
    "busy_workers": _busy_workers,
    "help": _help,
    "scale": _scale,
}


def write(figures: Figures, folder: Path) -> None:
    """Each part gives rows of the table, and a paragraph of method."""
    said = [each for name, say in PARTS.items() for each in say(figures[name])]
    rows = [
        {"": row.what, "Target": row.target, "Measured": row.measured, "Result": outcome(row.met)}
        for row in said
        if isinstance(row, Finding)
    ]
    method = [
        "`make speed` writes this page, with one worker for each core. "
        "`python -m experiments.speed PART` measures only the parts that are named.",
        *(each for each in said if isinstance(each, str)),
    ]
    paragraphs = [
        fill(each, 100, break_long_words=False, break_on_hyphens=False) for each in method
    ]
    heading = ["# The speed of the harness", f"Measured on {figures['machine']}."]
    write_page(folder / "harness.md", [*heading, markdown(rows), "## Method", *paragraphs])
