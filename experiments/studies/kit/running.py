"""Runs the studies, writes what they find, and logs it to MLflow."""

import re
import sys
import time
from importlib import import_module
from pathlib import Path

from experiments.studies.kit.finding import Finding, Unsupported
from experiments.studies.kit.tables import Unavailable
from experiments.studies.kit.writing import update_index, write_finding
from gbscratch.errors import suggest
from gbscratch.outputs.figures.panel import styled
from gbscratch.outputs.tracking.entries import Entry
from gbscratch.outputs.tracking.runs import RunLogger
from gbscratch.outputs.tracking.store import Store

STUDIES = (
    "by_hand",
    "round_by_round",
    "against_scikit_learn",
    "losses",
    "rate_against_trees",
    "averaging_against_adding",
    "plateau_and_cliff",
    "the_other_knobs",
    "forest_or_boosting",
    "what_the_libraries_add",
    "the_following_year",
)
"""Each is a module of `experiments.studies` with a function `study() -> Finding`."""


def main(names: list[str], folder: Path) -> int:
    """Runs the named studies, or all. The status is 1 if one failed, and 2 for an unknown name."""
    for name in names:
        if name not in STUDIES:
            print(f'There is no study "{name}". {suggest(name, STUDIES)}', file=sys.stderr)
            return 2
    status = 0
    for name in names or STUDIES:
        began = time.perf_counter()
        try:
            with styled():
                finding = import_module(f"experiments.studies.{name}").study()
                files = write_finding(name, finding, folder)
        except Unavailable as error:
            print(f"{name}: skipped, and left as it was. {error}", flush=True)
        except Unsupported as error:
            print(f"{name}: failed, and left as it was. {error}", file=sys.stderr)
            status = 1
        else:
            update_index(name, finding, folder, STUDIES)
            log(name, finding, files)
            seconds = time.perf_counter() - began
            print(f"{name} ({seconds:.0f} s): {finding.figure.get_suptitle()}", flush=True)
    return status


def log(name: str, finding: Finding, files: list[Path]) -> None:
    """One run of the experiment "studies", with the computed figures and the study's files."""
    metrics = {re.sub(r"[^\w.]+", "_", row.figure): row.computed for row in finding.published}
    entry = Entry(name, {"finding": finding.figure.get_suptitle()}, {}, metrics)
    store = Store.from_environment()
    try:
        RunLogger(store).log_files(
            "studies", entry, {file.name: file.read_bytes() for file in files}
        )
    except Exception as error:  # each kind of store fails in its own way
        print(f"{name}: not logged to MLflow at {store}: {store.reason(error)}", file=sys.stderr)
