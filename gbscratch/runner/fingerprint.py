"""Fingerprints of data and of code: they change whenever a fit's result could."""

import hashlib
import json
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.families.base import Family
from gbscratch.families.estimator import EstimatorFamily
from gbscratch.families.registry import PLUG_IN_MODULE
from gbscratch.marks import imports, source_mark, trace


def digest(*parts: Any) -> str:
    """The SHA-256 of arrays, bytes and anything that JSON can hold."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.dtype.str.encode() + part.tobytes()
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True).encode()
        total.update(hashlib.sha256(part).digest())
    return total.hexdigest()


def data_hash(dataset: Dataset) -> str:
    """Covers the content and type of every column used, the task, the target and the weights."""
    columns = [
        digest(column.cat.codes.to_numpy(np.int64), list(column.cat.categories))
        if isinstance(column.dtype, pd.CategoricalDtype)
        else digest(column.to_numpy())
        for _, column in dataset.X.items()
    ]
    return digest(columns, dataset.task, len(dataset.classes), dataset.y, dataset.weights)


def fingerprint(family: Family, file: Path | None) -> dict[str, str]:
    """The marks of all the code behind a family's fits."""
    by_value, modules = {}, ["gbscratch.runner.fit"]
    if file is not None:
        by_value["plug-in"] = source_mark(file.read_bytes())
        modules += imports(file.read_bytes(), package="")
    for kind in type(family).__mro__:
        if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
            # No file tells all about such a class. Its pickle does, but only within one process.
            by_value["class"] = source_mark(cloudpickle.dumps(type(family)))
        elif kind.__module__ != PLUG_IN_MODULE:
            modules.append(kind.__module__)
    if isinstance(family, EstimatorFamily):
        modules += [family.estimator.partition(":")[0], family.engine().__module__]
        if "__main__" in modules[-2:]:
            by_value["class"] = source_mark(cloudpickle.dumps(family.engine()))
    return trace(modules) | by_value
