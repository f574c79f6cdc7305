"""The target: its task, its classes, and which class is the positive one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from gbscratch.data import limits
from gbscratch.data.cells import MISSING_WORDS, to_numpy
from gbscratch.data.dataset import Label, Task
from gbscratch.data.inference import Kind, infer_kind
from gbscratch.data.labels import are_true_and_false, find_label, likeness, truth
from gbscratch.data.large_integers import has_large_integers, read_exact_integers
from gbscratch.data.numbers import NUMBERS, are_whole
from gbscratch.data.sentinels import refuse_sentinels
from gbscratch.data.table import Table
from gbscratch.data.units import learn_currency
from gbscratch.data.wording import listing, quote
from gbscratch.errors import InputError, suggest

_MOST_NUMBERED_CLASSES = 10
_MOST_DOUBTFUL_CODES = 100
_BOOLEANS = {"true", "false"}


@dataclass(frozen=True)
class Target:
    """What is predicted."""

    name: str
    task: Task
    classes: tuple[Label, ...]

    def encode(self, labels: pd.Series, source: str) -> np.ndarray:
        """`Dataset.y` for labels from `read_labels`, none of which is missing."""
        if self.task == "regression":
            return labels.to_numpy(np.float64)
        codes, found = pd.factorize(labels)
        positions = [find_label(label, self.classes) for label in found.tolist()]
        if None in positions:
            raise InputError(
                f"{quote(self.name)} has the class {quote(found[positions.index(None)])} in "
                f"{source}, but not in the training table. Correct or remove those rows."
            )
        return np.array(positions, np.int64)[codes]


def read_labels(
    table: Table, name: str, task: Task | None, known: Sequence[Label] = ()
) -> tuple[pd.Series, list[str]]:
    """Each row's target, as a number, a boolean or text, or missing; and notices about them.

    A test table is given the `known` classes. A `category` column gives `category` labels.
    """
    if task == "regression" or not table.cells(name).is_category:
        return _parse_labels(table, name, task, known)
    labels, notices = _parse_labels(table, name, task or "multiclass", known)
    return labels.astype("category"), notices


def _parse_labels(
    table: Table, name: str, task: Task | None, known: Sequence[Label]
) -> tuple[pd.Series, list[str]]:
    cells = table.cells(name)
    kind = "numeric" if task == "regression" else infer_kind(table, name, remedy="")
    if _has_large_integer_classes(table, name, kind, task):
        return pd.Series(read_exact_integers(table, name), dtype=object), []
    if kind == "numeric":
        numbers = table.read(name, NUMBERS, ", since regression needs numbers" if task else "")
        if np.isinf(numbers).any():
            is_infinite = np.isinf(table.attempt(name, NUMBERS).values)
            raise InputError(
                f"{table.describe(name, is_infinite)}, but a target must be finite. "
                "Correct or empty such cells."
            )
        has_declared_classes = bool(known) or (cells.is_category and task != "regression")
        if table.frame.attrs.get("na_values") is None and not has_declared_classes:
            refuse_sentinels(numbers, name, table.name)
        if task in ("binary", "multiclass"):
            learn_currency(table, name)  # raises for a mixture, which would merge classes
        if not cells.is_text or task == "regression":
            return pd.Series(numbers), []
        if any(isinstance(label, str) for label in known):
            return _read_text_labels(table, name, kind, known)
        if not known and (twins := _spelt_alike(table, name, is_stated=task is not None)):
            labels, notices = _read_text_labels(table, name, kind, known)
            return labels, [
                f"{listing(twins)} in {quote(name)} are the same number, and are kept apart as "
                "classes. If they are one class, write them alike.",
                *notices,
            ]
        return pd.Series(numbers), []
    if kind == "date" and task is None:
        raise InputError(
            f"The target {quote(name)} holds dates. Turn them into a number, such as days of "
            "waiting, or give --task multiclass."
        )
    if pa.types.is_boolean(cells.values.type):
        return pd.Series(to_numpy(cells.values), dtype="boolean"), []
    labels, notices = _read_text_labels(table, name, kind, known)
    # As pandas reads them. The text "False" would be true to the user's program.
    if kind == "boolean" and {label.lower() for label in labels.dropna().unique()} == _BOOLEANS:
        labels = labels.astype(object).map(truth, na_action="ignore").astype("boolean")
    return labels, notices


def infer_target(
    labels: pd.Series,
    name: str,
    task: Task | None,
    positive: Label | None,
    weights: np.ndarray | None = None,
) -> Target:
    """The Target that the training labels call for, unless `task` and `positive` overrule.

    With `weights`, one per label, the default positive class is chosen by total weight.
    """
    counts = labels.value_counts(sort=False)
    counts = counts[counts > 0]
    if len(counts) < 2:
        raise InputError(
            f"The target {quote(name)} has only one value, {listing(_as_labels(counts.index))}, "
            "so there is nothing to predict. Check --target, or add rows of another class."
        )
    task = task or _infer_task(name, counts.index, len(labels))
    if task == "binary" and len(counts) > 2:
        raise InputError(
            f"--task binary needs two classes, but {quote(name)} has {len(counts):,}: "
            f"{listing(_as_labels(counts.index))}. Merge them, or give --task multiclass."
        )
    if positive is not None and task != "binary":
        raise InputError(
            f"--positive is for two classes, but {quote(name)} has {len(counts):,} values and the "
            f"task is {task}. Leave it out."
        )
    if task == "regression":
        return Target(name, task, ())
    if len(counts) > limits.MAX_CLASSES:
        raise InputError(
            f"The target {quote(name)} has {len(counts):,} classes, and the limit is "
            f"{limits.MAX_CLASSES:,}. Check --target and --task, or merge the rare classes."
        )
    rows = dict(sorted(zip(_as_labels(counts.index), counts.tolist(), strict=True)))
    if task == "multiclass":
        return Target(name, task, tuple(rows))
    if weights is not None:
        rows = {label: weights[labels.to_numpy() == label].sum() for label in rows}
    chosen = _usual_positive(rows) if positive is None else _find_class(positive, list(rows), name)
    return Target(name, task, tuple(sorted(rows, key=lambda label: label == chosen)))


def in_own_type(classes: tuple[Label, ...], y: np.ndarray, column: pd.Series) -> tuple[Label, ...]:
    """The classes of a typed column, whose "1" is to be predicted as "1" and not as 1."""
    if not classes or isinstance(classes[0], str) or pd.api.types.is_numeric_dtype(column):
        return classes
    written = column.iloc[np.unique(y, return_index=True)[1]].tolist()
    return tuple(map(str.strip, written)) if {*map(type, written)} == {str} else classes


def _has_large_integer_classes(table: Table, name: str, kind: Kind, task: Task | None) -> bool:
    """Return whether the labels are integer classes that float64 would round."""
    cells = table.cells(name)
    is_text_label = cells.is_text and kind != "numeric"
    if task == "regression" or is_text_label or not has_large_integers(table, name):
        return False
    if kind == "categorical":
        return True
    return task is not None or len(cells.values.drop_null().unique()) <= _MOST_NUMBERED_CLASSES


def _spelt_alike(table: Table, name: str, is_stated: bool) -> list[str]:
    """Classes that only their spelling tells apart, such as the sections 1.1 and 1.10."""
    numbers = pd.Series(table.read_values(name, NUMBERS))
    if are_whole(numbers.to_numpy()) or not (is_stated or numbers.nunique() <= 2):
        return []
    numbers = numbers.set_axis(table.cells(name).text.to_pylist()).dropna()
    distinct = numbers[~numbers.index.duplicated()]
    return list(distinct.index[distinct.duplicated(keep=False)])


def _read_text_labels(
    table: Table, name: str, kind: Kind, known: Sequence[Label]
) -> tuple[pd.Series, list[str]]:
    """Spellings of one class, such as Yes, "yes " and Y, become the commonest of them."""
    levels = pd.Series(table.cells(name).levels())
    counts = levels.value_counts()
    if len(counts) > 10 * limits.MAX_CLASSES:
        return levels, []  # refused by infer_target, whatever is merged
    words = [level for level in counts.index if level in MISSING_WORDS]
    gaps = [word for word in words if find_label(word, known) is None]
    is_typed = kind in ("boolean", "numeric") or all(map(_is_number, counts.index.drop(words)))
    key = truth if kind == "boolean" and gaps == words else str.casefold
    classes = counts.index.drop(gaps if is_typed else [])
    commonest: dict[object, str] = {}
    for level in classes:
        commonest.setdefault(key(level), level)
    label_of = dict.fromkeys(counts.index) | {level: commonest[key(level)] for level in classes}

    spellings = defaultdict(list)
    for spelling, level in table.cells(name).spellings():
        if (label := label_of[level]) is not None:
            spellings[label].append(spelling)
    notices = [
        f"{listing(variants)} in {quote(name)} are read as one class, {quote(label)}."
        for label, variants in spellings.items()
        if len(variants) > 1
    ]
    if gaps and not is_typed and len(commonest) > 2:
        notices.append(
            f"{listing(gaps)} in {quote(name)} is read as a class. If it means that the target is "
            "not known, empty those cells."
        )
    return levels.map(label_of), notices


def _is_number(text: str) -> bool:
    return isinstance(likeness(text), float) or text.isdecimal()


def _as_labels(values: pd.Index) -> list[Label]:
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    if values.dtype == np.float64 and are_whole(values.to_numpy()):
        return [int(value) for value in values]
    return values.tolist()


def _infer_task(name: str, values: pd.Index, rows: int) -> Task:
    if len(values) == 2:
        return "binary"
    if values.dtype != np.float64:
        if len(values) > max(rows / 2, _MOST_NUMBERED_CLASSES):
            raise InputError(
                f"The target {quote(name)} has {len(values):,} different texts in {rows:,} rows, "
                f"such as {quote(values[0])}. Check --target, or give --task."
            )
        return "multiclass"
    if not are_whole(values.to_numpy()):
        return "regression"
    if len(values) <= _MOST_NUMBERED_CLASSES:
        return "multiclass"
    lowest, highest = int(values.min()), int(values.max())
    fills_range = lowest in (0, 1) and highest - lowest + 1 == len(values)
    if fills_range and len(values) <= _MOST_DOUBTFUL_CODES:
        raise InputError(
            f"The target {quote(name)} holds every whole number from {lowest} to {highest}. Give "
            "--task multiclass if they are codes, or --task regression if they are counts."
        )
    return "regression"


def _usual_positive(rows: dict[Label, float]) -> Label:
    """1, true or yes, unless it holds over two thirds of the rows; otherwise the rarer class."""
    if are_true_and_false(list(rows)):
        true = next(filter(truth, rows))
        if 3 * rows[true] <= 2 * sum(rows.values()):
            return true
    return min(reversed(rows), key=rows.__getitem__)


def _find_class(wanted: Label, classes: list[Label], name: str) -> Label:
    if (position := find_label(wanted, classes)) is None:
        raise InputError(
            f'--positive "{wanted}" is not a class of "{name}". {suggest(wanted, classes)}'
        )
    return classes[position]
