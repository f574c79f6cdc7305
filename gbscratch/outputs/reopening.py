"""Reads a run folder back, without importing what it took to make one."""

import json
from pathlib import Path

import pandas as pd

from gbscratch.analysis.summary import FORMAT, READABLE_FORMATS, Summary
from gbscratch.errors import InputError, suggest
from gbscratch.families.model_metadata import read_metadata
from gbscratch.outputs.layout import (
    DATASETS,
    FAMILY_MODELS,
    LEADER_MODEL,
    LEADERBOARD,
    RECOMMENDED_MODEL,
    SUMMARY,
)


def read_run(folder: Path) -> tuple[pd.DataFrame, Summary]:
    """The leaderboard and the summary of a run folder, or of a report copied from one."""
    try:
        leaderboard = pd.read_csv(folder / LEADERBOARD, dtype={"dataset": str, "family": str})
        summary = json.loads((folder / SUMMARY).read_bytes())
        written = summary["format"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f'"{folder}" has no readable {LEADERBOARD} and {SUMMARY}. '
            "Name a folder that `gbscratch run` wrote."
        ) from error
    if written not in READABLE_FORMATS:
        raise InputError(
            f'"{folder / SUMMARY}" is in format {written}, and this version reads format {FORMAT}. '
            "Run that benchmark again."
        )
    return leaderboard, summary


def model_folder(folder: Path, family: str | None = None) -> Path:
    """The directory of the model that predicts for `family`; by default, the recommended one."""
    if not folder.is_dir():
        nearby = [path.parent.name for path in sorted(folder.parent.glob(f"*/{SUMMARY}"))]
        remedy = suggest(folder.name, nearby) if nearby else "Check the path."
        raise InputError(f'There is no folder "{folder}". {remedy}')
    if members := sorted((folder / DATASETS).glob(f"*/{SUMMARY}")):
        raise InputError(
            f'"{folder}" holds several data sets. Name one, such as "{members[0].parent}".'
        )
    saved = sorted(path.name for path in (folder / FAMILY_MODELS).glob("*"))
    if not saved:
        raise InputError(
            f'"{folder}" holds no models. Name a folder that `gbscratch run` wrote, '
            "in which a family finished."
        )
    if family is not None and family not in saved:
        raise InputError(f'No model of "{family}" in "{folder}". {suggest(family, saved)}')
    has_recommended = (folder / RECOMMENDED_MODEL).exists()  # False in format 2
    if family is None:
        default = folder / (RECOMMENDED_MODEL if has_recommended else LEADER_MODEL)
        if not default.exists():
            raise InputError(f'"{folder}" has no leader. Give --family. {suggest("", saved)}')
        return default
    refitted = [folder / RECOMMENDED_MODEL, folder / LEADER_MODEL] if has_recommended else []
    matches = (path for path in refitted if read_metadata(path)["family"] == family)
    return next(matches, folder / FAMILY_MODELS / family)
