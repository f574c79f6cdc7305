"""Lets an identical rerun see that a SQLite store has its results, without importing MLflow.

A receipt holds only while the store's files are untouched. Whatever is deleted in MLflow touches
them, and the rerun then opens the store to see what is missing.
"""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gbscratch.outputs.tracking.store import Store


class Logged(BaseModel):
    """Where a comparison is in MLflow."""

    experiment_id: str
    model_uris: dict[str, str]
    """By the name of the table."""
    skipped_models: list[str] = []
    """The tables whose model was not logged because the artifact location is remote."""
    advice: list[str]
    """What the user should mend in the store."""


class _Receipt(BaseModel):
    format: Literal[1]
    stamp: str
    logged: Logged


def write_receipt(store: Store, digest: str, logged: Logged, *, log_models: bool) -> None:
    """Note that the store now holds the results with this digest."""
    if store.file:
        receipt = _Receipt(format=1, stamp=_stamp(store, digest, log_models), logged=logged)
        Path(f"{store.file}.receipt").write_text(receipt.model_dump_json(), encoding="utf-8")


def read_receipt(store: Store, digest: str, *, log_models: bool) -> Logged | None:
    """Where these results are, if logging them was the last thing to happen to the store."""
    if store.file is None:
        return None
    try:
        receipt = _Receipt.model_validate_json(Path(f"{store.file}.receipt").read_bytes())
    except (OSError, ValidationError):
        return None
    holds = receipt.stamp == _stamp(store, digest, log_models) and not receipt.logged.advice
    return receipt.logged if holds else None


def _stamp(store: Store, digest: str, log_models: bool) -> str:
    paths = [Path(str(path)) for path in (store.file, f"{store.file}-wal", store.artifacts)]
    stats = {str(path): path.stat() for path in paths if path.exists()}
    file_states = {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}
    return json.dumps([digest, log_models, file_states])
