"""Builds a Dataset from a file or a frame."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from gbscratch.data import limits
from gbscratch.data.dataset import Dataset
from gbscratch.data.entities import check_entity_columns
from gbscratch.data.grouping import group_rows
from gbscratch.data.inference import infer_schema
from gbscratch.data.notices import review
from gbscratch.data.reading import named, read_table
from gbscratch.data.roles import read_entities, read_time_order, read_weights
from gbscratch.data.rows import labelled_rows
from gbscratch.data.sources import BUNDLED_PREFIX, dataset_name, is_url, load_bundled
from gbscratch.data.spec import DataSpec
from gbscratch.data.table import Table, with_text_names
from gbscratch.data.target import in_own_type, infer_target
from gbscratch.data.units import check_target_unit
from gbscratch.data.wording import listing, quote
from gbscratch.errors import InputError


def load_dataset(
    spec: DataSpec, frame: pd.DataFrame | None = None, test_frame: pd.DataFrame | None = None
) -> Dataset:
    """The Dataset that `spec` describes. Frames take the place of `spec.source` and `spec.test`.

    The task, the classes and the columns are decided on the training table alone.
    """
    if frame is None and spec.source and spec.source.startswith(BUNDLED_PREFIX):
        spec, frame = load_bundled(spec)
    table = _open(spec, frame, spec.source, spec.sha256, [spec.target] if spec.target else [])
    target_name = spec.target or _default_target(spec, table)
    spec = spec.model_copy(update={"target": target_name})
    _check_columns(spec, table)

    parts = [labelled_rows(table, target_name, spec.task)]
    weights = None if spec.weight is None else read_weights(parts[0].table, spec.weight)
    target = infer_target(parts[0].labels, target_name, spec.task, spec.positive, weights)
    inferred = infer_schema(parts[0].table, spec)
    schema = inferred.schema
    if test_frame is None and spec.test is not None and is_url(spec.test):
        raise InputError("--test takes a path, not a URL. Download the file and name its path.")
    if test_frame is not None or spec.test is not None:
        test = _open(spec, test_frame, spec.test, None, schema.sources, schema.conventions)
        schema.require_sources(test)
        for option, name in _roles(spec).items():
            test.require(name, option)
        parts.append(labelled_rows(test, target_name, target.task, target.classes))

    tables = [part.table for part in parts]
    targets = [target.encode(part.labels, part.table.name) for part in parts]
    notices = [notice for part in parts for notice in part.notices]
    if target.task == "regression":
        notices += check_target_unit(tables, target_name)
    features = [schema.encode(table) for table in tables]
    if tables[1:]:
        notices += schema.about_new_levels(features[1], tables[1].name)
    classes = target.classes
    if "separator" not in table.frame.attrs:  # in a text file, "1" is how 1 is written
        classes = in_own_type(classes, targets[0], tables[0].frame[target_name])

    def gather(read: Callable[[Table, str], np.ndarray], name: str | None) -> np.ndarray | None:
        return None if name is None else np.concatenate([read(table, name) for table in tables])

    dataset = Dataset(
        name=dataset_name(spec.source or "table"),
        X=_stack([pd.DataFrame(each, copy=False) for each in features]),
        y=np.concatenate(targets),
        task=target.task,
        target=target_name,
        classes=classes,
        schema=schema,
        row_numbers=np.concatenate([table.frame.index for table in tables]),
        weights=gather(read_weights, spec.weight),
        times=None if spec.time is None else read_time_order(tables, spec.time),
        in_test_file=np.repeat([False, True], list(map(len, tables))) if tables[1:] else None,
        dropped=inferred.dropped,
        notices=(*notices, *inferred.notices),
    )
    entities = None if spec.group is None else read_entities(tables, spec.group)
    dataset = group_rows(dataset, spec, entities)
    check_entity_columns(dataset, spec, tables[0].frame)
    return review(dataset, spec)


def _open(
    spec: DataSpec,
    frame: pd.DataFrame | None,
    source: str | None,
    sha256: str | None,
    expected: Sequence[str],
    learned: Mapping[str, str | None] | None = None,
) -> Table:
    if frame is None:
        if source is None:
            raise InputError("There is no table to read. Give a path, a URL or sklearn:NAME.")
        return Table(read_table(source, spec, sha256, expected), learned)
    frame = with_text_names(frame)
    name = "the table" if learned is None else "the test table"
    frame.attrs = {}
    if frame.empty:
        raise InputError(f"{name.capitalize()} is empty. Give a frame with rows and columns.")
    limits.check_shape(name.capitalize(), *frame.shape)
    return Table(named(frame, name, spec), learned)


def _default_target(spec: DataSpec, table: Table) -> str:
    if spec.header is False:
        return table.frame.columns[-1]
    raise InputError(
        f"Give --target, the column to predict. {table.name} has {listing(table.frame.columns)}."
    )


def _roles(spec: DataSpec) -> dict[str, str]:
    """Option -> the one column that it names."""
    roles = {f"--{role}": getattr(spec, role) for role in ("target", "group", "time", "weight")}
    return {option: name for option, name in roles.items() if name is not None}


def _check_columns(spec: DataSpec, table: Table) -> None:
    """Every column that an option names exists, and no two options contradict each other."""
    named: dict[str, tuple[str, ...]] = {option: (name,) for option, name in _roles(spec).items()}
    named |= {"--drop": spec.drop, "--keep": spec.keep, "--categorical": spec.categorical}
    for option, names in named.items():
        for name in names:
            table.require(name, option)
            is_target_too = option != "--target" and name == spec.target
            is_dropped_too = option in ("--keep", "--categorical") and name in spec.drop
            if is_target_too or is_dropped_too:
                other = "--target" if is_target_too else "--drop"
                raise InputError(
                    f"{quote(name)} is named in both {other} and {option}. Choose one."
                )


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The features of the training table above those of the test table, with shared levels."""
    if len(frames) == 1:
        return frames[0]
    levels = {
        name: pd.CategoricalDtype(column.cat.categories.union(frames[1][name].cat.categories))
        for name, column in frames[0].select_dtypes("category").items()
    }
    return pd.concat([frame.astype(levels) for frame in frames], ignore_index=True)
