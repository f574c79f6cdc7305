"""The model file: a NumPy `.npz` of plain arrays and one JSON description. Loading runs no code.

Kernels trust their indices, so a file is checked against everything that they assume.
"""

import dataclasses
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gbscratch.boosting.binning import Feature, pack
from gbscratch.boosting.booster import Booster
from gbscratch.boosting.category_values import normalize_category
from gbscratch.boosting.inputs import Layout
from gbscratch.boosting.numeric import RankEncoder
from gbscratch.boosting.pairs import Pair
from gbscratch.boosting.subsets import MOST_CODES
from gbscratch.boosting.temporal import TimeEncoder
from gbscratch.boosting.trees import SPLIT, Trees, link_all

FORMAT = "gbscratch booster"
VERSION = 3

_SPLIT_FIELDS = ("feature", "leaf", "low", "high", "subset")
_NEW_IN_FORMAT_2 = {"n_averaged": np.array(1), "pair_keys": np.empty(0)}
_NEW_IN_FORMAT_3 = {"encoders": [], "normalizes_categories": False}
_ENCODER_TYPES = {"rank": RankEncoder, "time": TimeEncoder}
_ENCODER_NAMES = {encoder_type: name for name, encoder_type in _ENCODER_TYPES.items()}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def write(
    path: str | os.PathLike[str], booster: Booster, layout: Layout, facts: dict[str, Any]
) -> None:
    bins, trees = booster.bins, booster.trees
    description = {
        "format": FORMAT,
        "version": VERSION,
        "n_columns": layout.n_columns,
        "names": layout.names,
        "levels": list(layout.levels.items()),
        "pairs": [[pair.first, pair.second, len(pair.keys)] for pair in layout.pairs],
        "encoders": [
            [column, _ENCODER_NAMES[type(encoder)], dataclasses.asdict(encoder)]
            for column, encoder in layout.encoders.items()
        ],
        "normalizes_categories": layout.normalizes_categories,
        "facts": _to_json(facts),
    }
    arrays: dict[str, Any] = {
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "baseline": booster.baseline,
        "n_averaged": booster.n_averaged,
        **{name: bins.features[name] for name in ("column", "n_edges", "unordered")},
        "edges": np.concatenate([bins.feature(f).edges for f in range(len(bins.features))]),
        "lookup": bins.lookup,
        "pair_keys": np.concatenate([np.empty(0, np.int64), *(p.keys for p in layout.pairs)]),
        **{name: trees.splits[name] for name in _SPLIT_FIELDS},
        **{name: getattr(trees, name) for name in ("starts", "values", "counts", "gains")},
    }
    draft = Path(f"{os.fspath(path)}.{uuid.uuid4().hex}.part")  # so that a failure spoils nothing
    try:
        # As `np.savez_compressed`, whose own level takes three times as long for a tenth less.
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> tuple[Booster, Layout, dict[str, Any]]:
    with Path(path).open("rb") as file:
        try:
            arrays = _NEW_IN_FORMAT_2 | dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            description = _NEW_IN_FORMAT_3 | json.loads(arrays["description"].tobytes())
            _require(description["format"] == FORMAT)
            if description["version"] <= VERSION:
                layout = _layout(description, arrays["pair_keys"].astype(np.int64))
                return _booster(arrays, layout), layout, _from_json(description["facts"])
        except (*_DAMAGE, OSError) as error:
            raise ValueError(
                f"{path} is not a gbscratch model, or is cut short or damaged."
            ) from error
    raise ValueError(
        f"{path} has format version {description['version']}, and this gbscratch reads up to "
        f"{VERSION}. Upgrade gbscratch."
    )


def _layout(description: dict[str, Any], pair_keys: np.ndarray) -> Layout:
    layout = Layout(description["n_columns"], description["names"], dict(description["levels"]))
    layout.normalizes_categories = description["normalizes_categories"]
    for column, name, fields in description["encoders"]:
        layout.encoders[column] = _ENCODER_TYPES[name](**fields)
    for first, second, n_keys in description.get("pairs", []):
        keys, pair_keys = np.split(pair_keys, [n_keys])
        _require(keys.shape == (n_keys,) and n_keys > 0 and {first, second} <= layout.levels.keys())
        layout.pairs.append(Pair(first, second, keys))
    return layout


def _booster(arrays: dict[str, np.ndarray], layout: Layout) -> Booster:
    columns, n_edges = arrays["column"], arrays["n_edges"]
    _require(_within(columns, layout.width) and _within(n_edges, 255))
    edges = np.split(arrays["edges"].astype(float), n_edges.cumsum())[:-1]
    features, lookup, n_levels = [], arrays["lookup"].astype(np.uint8), layout.n_levels
    for column, own_edges, unordered in zip(columns, edges, arrays["unordered"], strict=True):
        table = None
        if column in n_levels:
            table, lookup = np.split(lookup, [n_levels[column] + 1])
            _require(len(table) == n_levels[column] + 1)
            _require(table.max() <= len(own_edges) + 1)
        _require(not unordered or len(own_edges) + 2 <= MOST_CODES)
        features.append(Feature(column, own_edges, table, bool(unordered)))

    starts, baseline = arrays["starts"].astype(np.int64), arrays["baseline"].astype(float)
    sizes, numbers = (
        np.diff(starts),
        [arrays[n].astype(float) for n in ("values", "counts", "gains")],
    )
    _require(starts.ndim == 1 and starts[0] == 0 and (sizes > 0).all())
    n_averaged = int(arrays["n_averaged"])
    _require(baseline.ndim == 1 and len(baseline) > 0 and n_averaged > 0)
    _require(len(sizes) % (n_averaged * len(baseline)) == 0)
    _require(all(array.shape == (starts[-1],) for array in numbers))
    splits = np.zeros(starts[-1], SPLIT)
    for name in _SPLIT_FIELDS:
        splits[name] = arrays[name]
    trees = Trees(starts, splits, numbers[0].astype(np.float32), *numbers[1:])
    _require(_within(splits["leaf"], np.maximum(trees.leaf_numbers(), 1)))
    _require(_within(splits["feature"], len(features)))
    link_all(trees)
    return Booster(pack(features), trees, baseline, n_averaged)


def _within(values: np.ndarray, limit: Any) -> bool:
    return values.dtype.kind == "i" and bool(((values >= 0) & (values < limit)).all())


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("inconsistent contents")


def _to_json(value: Any) -> Any:
    """Dicts become lists of pairs, because JSON would turn their keys into text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        value = normalize_category(value)
    if isinstance(value, Mapping):
        return {"pairs": [[_to_json(key), _to_json(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_to_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _from_json(item) for key, item in value["pairs"]}
    return value
