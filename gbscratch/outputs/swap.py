"""Replaces a folder in one step, without losing an earlier run or a file that we did not write.

A manifest in the folder lists what we wrote, with checksums. It is what makes a folder ours.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from gbscratch.errors import InputError

MANIFEST = "manifest.json"
_SCRATCH = ".{}.scratch"
_EARLIER = "{}.being-replaced"


class Manifest(BaseModel):
    """What a run wrote."""

    format: Literal["gbscratch-manifest/1"]
    digest: str
    """Equal for two runs with the same results."""
    files: dict[str, str]
    """Each file's path within the folder, and its SHA-256."""


def check_replaceable(folder: Path) -> None:
    """Raise InputError unless `folder` is new, empty or an earlier run's, and can be written."""
    remedy = "Nothing was changed. Name a new folder with --out."
    resolved = folder.resolve()
    try:
        if resolved.exists() and not resolved.is_dir():
            raise InputError(f'"{folder}" is a file, and a run needs a folder. {remedy}')
        if resolved.exists() and any(resolved.iterdir()) and _manifest(resolved) is None:
            raise InputError(f'"{folder}" holds files that are not a gbscratch run. {remedy}')
        if Path.cwd().is_relative_to(resolved) or resolved.is_mount():
            raise InputError(
                f'"{folder}" is the working folder, holds it, or is a mount point, so it cannot '
                f'be replaced. Name a folder inside it, such as --out "{folder / "run"}".'
            )
        resolved.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=resolved.parent).close()
    except OSError as error:
        raise InputError(f'Cannot write "{folder}": {error.strerror}. {remedy}') from error


def replace_folder(folder: Path, digest: str, fill: Callable[[Path], None]) -> Path | None:
    """Have `fill` write a new folder aside, then put it in the place of `folder`.

    Files that someone else put there stay at their paths. Returns where the earlier run is
    kept, if it differs from this one or was edited.
    """
    resolved = folder.resolve()
    try:
        with FileLock(_beside(resolved, ".{}.lock")):
            _settle(resolved)  # what a killed process left
            try:
                _swap(resolved, digest, fill)
            finally:
                kept = _settle(resolved)
    except OSError as error:
        raise InputError(
            f'Cannot write "{folder}": {error.strerror or error}. Any earlier run is whole. Make '
            "room or name another folder with --out, and run the command again; the fits are kept."
        ) from error
    return kept


def _swap(folder: Path, digest: str, fill: Callable[[Path], None]) -> None:
    staged = _beside(folder, _SCRATCH) / "new"
    staged.mkdir(parents=True)
    fill(staged)
    checksums = {name: _checksum(staged / name) for name in _files(staged)}
    manifest = Manifest(format="gbscratch-manifest/1", digest=digest, files=checksums)
    (staged / MANIFEST).write_text(json.dumps(manifest.model_dump(), indent=2) + "\n")
    if folder.exists():
        folder.rename(_beside(folder, _EARLIER))
    staged.rename(folder)


def _settle(folder: Path) -> Path | None:
    """Complete or undo a swap, wherever it stopped. This too may be stopped and repeated."""
    earlier, scratch, kept = _beside(folder, _EARLIER), _beside(folder, _SCRATCH), None
    if earlier.exists() and not folder.exists():
        earlier.rename(folder)
    elif earlier.exists():
        _carry_over(earlier, folder)
        if _adds_nothing(earlier, folder):
            scratch.mkdir(exist_ok=True)
            earlier.rename(scratch / "old")  # so that half a run is never in sight
        else:
            names = (folder.with_name(f"{folder.name}.{number}") for number in count(1))
            kept = earlier.rename(next(name for name in names if not os.path.lexists(name)))
    if scratch.exists():
        shutil.rmtree(scratch)
    return kept


def _carry_over(earlier: Path, folder: Path) -> None:
    """Move the files that we did not write, unless their paths are now taken."""
    manifest = _manifest(earlier)
    for name in _files(earlier):
        if not (manifest and name in manifest.files) and not os.path.lexists(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (earlier / name).rename(folder / name)


def _adds_nothing(earlier: Path, folder: Path) -> bool:
    """Whether `earlier` is empty, or is the same run as `folder` and was not edited."""
    old, new, names = _manifest(earlier), _manifest(folder), _files(earlier)
    if old is None or new is None or old.digest != new.digest:
        return not names
    return all(n == MANIFEST or old.files.get(n) == _checksum(earlier / n) for n in names)


def _beside(folder: Path, pattern: str) -> Path:
    """A path on the same file system, to and from which a rename is atomic."""
    return folder.with_name(pattern.format(folder.name))


def _manifest(folder: Path) -> Manifest | None:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return None


def _files(folder: Path) -> list[str]:
    """The files and links under `folder`, relative to it."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _checksum(path: Path) -> str:
    if path.is_symlink():
        return "link"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
