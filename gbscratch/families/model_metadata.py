"""Reads `model.json`, which describes a saved Model, without importing an engine."""

import json
from pathlib import Path
from typing import Any

from gbscratch.errors import InputError
from gbscratch.marks import differences

FORMAT = 2
"""Format 1 has no reference outputs, and a subset of the fields of Schema and Adapter."""
METADATA_FILE = "model.json"


def read_metadata(directory: Path) -> dict[str, Any]:
    """The contents of `model.json` in a model's `directory`, migrated to the current format."""
    try:
        metadata = json.loads((directory / METADATA_FILE).read_bytes())
        if (model_format := metadata["format"]) == 1:
            return _migrate_format_1(metadata)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise describe_load_error(directory, error, {}) from error
    if model_format != FORMAT:
        raise InputError(
            f"The model in {directory} has format {model_format}, and this gbscratch reads formats "
            f"up to {FORMAT}. Use the version that wrote it, or run the benchmark again."
        )
    return metadata


def _migrate_format_1(metadata: dict[str, Any]) -> dict[str, Any]:
    dependencies = metadata.pop("own_code", {})
    if version := metadata.pop("scikit_learn"):
        dependencies["scikit-learn"] = version
    return metadata | {"format": 2, "dependencies": dependencies, "reference_outputs": None}


def describe_load_error(
    directory: Path, error: Exception, dependencies: dict[str, str]
) -> InputError:
    """The InputError for a model that raised `error` while it was loaded."""
    return InputError(
        f"Cannot open the model in {directory} ({type(error).__name__}: {error}). "
        + suggest_recovery(dependencies)
    )


def suggest_recovery(dependencies: dict[str, str]) -> str:
    """A hint that names what differs from the `dependencies` with which a model was saved."""
    if changes := differences(dependencies):
        return (
            f"Since it was saved, there is {', '.join(changes)}. Restore the earlier versions, or "
            "run the benchmark again."
        )
    return "Check the path and the files, or run the benchmark again to rebuild it."
