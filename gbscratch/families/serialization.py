"""Converts an estimator to and from the bytes of the file that its family writes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gbscratch.families.base import Family


def serialize_estimator(family: Family, estimator: Any) -> bytes:
    """The contents of the file that `family.save` writes."""
    with TemporaryDirectory() as directory:
        path = Path(directory, family.model_file)
        family.save(estimator, path)
        return path.read_bytes()


def deserialize_estimator(family: Family, contents: bytes) -> Any:
    """The estimator that `family.load` reads from a file with these `contents`."""
    with TemporaryDirectory() as directory:
        path = Path(directory, family.model_file)
        path.write_bytes(contents)
        return family.load(path)
