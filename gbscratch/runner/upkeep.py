"""The files of the fit store: where they lie, how much they hold, and how to thin them out.

It needs only the standard library, so that the command line can use it at once.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gbscratch.errors import InputError

FORMAT = 2
RECORD, DRAFT = ".record", ".draft"
DAY = 86_400
DRAFT_LIFE = 3_600
"""The seconds after which no run can still be writing a draft."""


class Usage(NamedTuple):
    """A number of stored fits and explanations, and their size on disk."""

    records: int
    bytes: int


def records_folder(store: Path) -> Path:
    """Where this version keeps its records."""
    return store / f"fits-v{FORMAT}"


def is_empty(store: str | Path) -> bool:
    """Whether a run will certainly have fits to make."""
    return not any(records_folder(Path(store)).glob(f"*{RECORD}"))


def usage(store: str | Path) -> Usage:
    """What the store holds."""
    return _total(list(_files(store)))


def prune(store: str | Path, unused_days: float) -> Usage:
    """Removes the records that no run has used for that many days, and says how much that was."""
    if not unused_days >= 0:
        raise InputError(f"Cannot prune what is {unused_days:g} days old. Give 0 days or more.")
    now = time.time()
    stale = [
        (path, stat)
        for path, stat in _files(store)
        if now - stat.st_mtime >= (unused_days * DAY if path.suffix == RECORD else DRAFT_LIFE)
    ]
    for path, _ in stale:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot remove {path}: {error.strerror}. Check its rights."
            ) from error
    return _total(stale)


def _files(store: str | Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Only the files that a store of some version wrote, whatever else the folder holds."""
    for suffix in (RECORD, DRAFT):
        for path in Path(store).glob(f"fits-v*/*{suffix}"):
            with suppress(FileNotFoundError):  # another run has just renamed or pruned it
                yield path, path.stat()


def _total(files: list[tuple[Path, os.stat_result]]) -> Usage:
    records = sum(path.suffix == RECORD for path, _ in files)
    return Usage(records, sum(stat.st_size for _, stat in files))
