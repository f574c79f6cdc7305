"""Stops a run in which an undeclared entity column would leak the target across splits.

A cheap screen on a row sample finds columns whose repeated values nearly determine the target.
For those, `split_probe` measures how much of the score a split by that column would remove.
"""

import math
import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from gbscratch.data.dataset import Dataset
from gbscratch.data.inference import is_named_like_id
from gbscratch.data.numbers import are_whole
from gbscratch.data.sampling import at_random
from gbscratch.data.spec import DataSpec
from gbscratch.data.split_probe import compute_intraclass_correlation, encode_target, probe_splits
from gbscratch.data.wording import quote
from gbscratch.errors import InputError

_MIN_ENTITIES = 20
_MIN_SAMPLE_ROWS = 5_000
_MIN_REPEATS_IN_SAMPLE = 100
_MAX_PROBED_COLUMNS = 3
_MIN_SCORE_DROP = 0.4
"""In R², which for classes is the Brier skill score."""
# The intraclass correlation of the target that a column needs, by the other evidence about it.
_MIN_CORRELATION = 0.5
_STRONG_CORRELATION = {"regression": 0.9, "binary": 0.75, "multiclass": 0.75}
_CONSTANT_CORRELATION = 0.99
# The limits within which the target counts as a function of a numeric column.
_MAX_PERIOD = 60
_MAX_STEPS = 6
_CRITICAL_Z_SCORE = 4
_SMOOTH_AUTOCORRELATION = 0.75
_ENTITY_WORDS = {
    *("patient", "subject", "participant", "person", "student", "employee", "speaker"),
    *("customer", "client", "user", "member", "account", "household", "device", "session"),
}
_CATEGORY_WORDS = {
    *("shop", "store", "branch", "outlet", "department", "occupation", "category", "type"),
    *("post", "postal", "postcode", "zip", "zipcode", "neighborhood", "neighbourhood", "district"),
    *("town", "city", "county", "region", "state", "country", "make", "model", "brand", "product"),
    *("age", "year", "month", "week", "day", "hour", "date"),
}


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A column whose repeated values explain much of the target."""

    name: str
    column: pd.Series
    is_named_like_entity: bool
    value_count: int
    correlation: float
    """The intraclass correlation of the target within the column's values."""


def check_entity_columns(dataset: Dataset, spec: DataSpec, frame: pd.DataFrame) -> None:
    """Raise InputError if the scores would depend on recognising the entities of some column.

    `frame` is the training table as read, indexed by `dataset.row_numbers`.
    """
    row_indices = dataset.get_training_rows()
    # This size holds enough repeats even if each entity has only two rows.
    sample_size = max(_MIN_SAMPLE_ROWS, math.isqrt(2 * _MIN_REPEATS_IN_SAMPLE * len(row_indices)))
    sample = at_random(row_indices, sample_size)
    target = encode_target(dataset, sample)
    features = {name: feature for feature, name in dataset.schema.feature_sources.items()}
    columns = {
        name: dataset.X[features[name]]
        for name, kind in dataset.schema.kinds.items()
        if kind in ("numeric", "categorical")
    }
    declared = [name for name in frame if _is_declared(name, frame[name], spec)]
    declared_columns = [columns[name].iloc[sample] for name in declared if name in columns]
    dropped = frame[list(spec.drop)]
    if spec.drop and len(dropped) != len(row_indices):
        dropped = dropped.loc[dataset.row_numbers[row_indices]]
    columns |= dict(dropped.items())

    candidates = [
        candidate
        for name, column in columns.items()
        if name not in declared
        and (candidate := _screen_column(dataset, name, column, sample, target))
        and not any(_determines(other, column.iloc[sample]) for other in declared_columns)
    ]
    candidates.sort(key=lambda each: (each.is_named_like_entity, each.value_count), reverse=True)
    for candidate in candidates[:_MAX_PROBED_COLUMNS]:
        _check_candidate(dataset, spec, candidate, features.get(candidate.name))


def _is_declared(name: str, column: pd.Series, spec: DataSpec) -> bool:
    """Whether an option or the dtype says what the column is."""
    dtype = column.dtype
    is_dictionary = isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)
    is_in_option = name in (*spec.keep, *spec.categorical, spec.group, spec.time, spec.weight)
    return is_in_option or is_dictionary or isinstance(dtype, pd.CategoricalDtype)


def _determines(declared: pd.Series, column: pd.Series) -> bool:
    """Whether `column` is an attribute of `declared`: one value for each of its repeated values."""
    pairs = pd.DataFrame({"declared": declared.array, "column": column.array}).dropna()
    repeats = pairs["declared"].duplicated().sum()
    return bool(repeats >= _MIN_ENTITIES and pairs.duplicated().sum() == repeats)


def _is_text(values: pd.Series) -> bool:
    return values.dtype == "category" or pd.api.types.is_string_dtype(values.dropna())


def _split_words(name: str) -> list[str]:
    """The lower-case words of a name in snake case, camel case or plain words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]


def _screen_column(
    dataset: Dataset, name: str, column: pd.Series, sample: np.ndarray, target: np.ndarray
) -> _Candidate | None:
    values = column.iloc[sample]
    numbers = values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "iuf" else None
    if not (_is_text(values) if numbers is None else are_whole(numbers)):
        return None
    codes, distinct = pd.factorize(values)
    if len(distinct) < _MIN_ENTITIES or np.bincount(codes + 1).max() > len(codes) / 2:
        return None
    selected = codes >= 0
    if dataset.groups is not None:  # rows that no split separates are not repeats
        selected &= ~pd.Index(dataset.groups[sample] * (len(distinct) + 1) + codes).duplicated()
    if np.count_nonzero(np.bincount(codes[selected]) > 1) < _MIN_ENTITIES:
        return None
    correlation = float(compute_intraclass_correlation(codes[selected], target[selected]))
    if correlation < _MIN_CORRELATION:
        return None
    is_entity = is_named_like_id(name) or not _ENTITY_WORDS.isdisjoint(_split_words(name)[-1:])
    max_period = 0 if is_entity else _MAX_PERIOD
    if numbers is not None and _depends_on_order(numbers, target, max_period):
        return None
    return _Candidate(name, column, is_entity, len(distinct), correlation)


def _depends_on_order(numbers: np.ndarray, target: np.ndarray, max_period: int) -> bool:
    """Whether the mean target is a smooth, stepped or periodic function of `numbers`."""
    means = pd.DataFrame(target).groupby(numbers).mean()
    means -= means.mean()
    is_step = (means.diff() ** 2).sum(axis=1) > means.var().sum() / 4
    if is_step.sum() <= _MAX_STEPS:
        return True
    lagged = (means.reindex(means.index - period) for period in range(1, max_period + 1))
    for other in chain([means.shift()], lagged):
        is_paired = other[0].notna().to_numpy()
        if is_paired.mean() >= 0.5:
            left, right = means.to_numpy()[is_paired], other.to_numpy()[is_paired]
            threshold = min(_CRITICAL_Z_SCORE / math.sqrt(len(left)), _SMOOTH_AUTOCORRELATION)
            if np.vdot(left, right) > threshold * np.linalg.norm(left) * np.linalg.norm(right):
                return True
    return False


def _check_candidate(
    dataset: Dataset, spec: DataSpec, candidate: _Candidate, feature: str | None
) -> None:
    entity_ids, distinct = pd.factorize(candidate.column.iloc[: len(dataset.get_training_rows())])
    # A predictive category also explains the target, and so does a series that is forecast.
    is_category = not _CATEGORY_WORDS.isdisjoint(_split_words(candidate.name))
    is_constant = candidate.correlation >= _CONSTANT_CORRELATION
    if (is_category or spec.time is not None) and not is_constant:
        return
    scores = probe_splits(dataset, entity_ids, feature, spec.keep_duplicates)
    if scores is None:
        return
    has_small_entities = len(distinct) ** 2 >= len(entity_ids)
    is_strong = candidate.correlation >= _STRONG_CORRELATION[dataset.task]
    is_entity = candidate.is_named_like_entity or is_constant or (is_strong and has_small_entities)
    known_score, new_score = scores.by_other_columns, scores.new_entities
    if is_entity and feature is not None:
        known_score = max(known_score, scores.by_entity_mean)
    if known_score - new_score >= _MIN_SCORE_DROP:
        raise InputError(_format_error(spec, candidate.name, len(distinct), known_score, new_score))


def _format_error(
    spec: DataSpec, column_name: str, entity_count: int, known_score: float, new_score: float
) -> str:
    name, is_dropped = quote(column_name), column_name in spec.drop
    message = (
        f"Column {name} looks like an entity ID ({entity_count:,} values). A trial model explains "
        f"{known_score:.0%} of the variance of {quote(spec.target)} for entities seen in training, "
        f"but {new_score:.0%} for new ones. "
    )
    if is_dropped:
        message += "--drop does not prevent this, because other columns identify the entity. "
    instead_of_group = "" if spec.group is None else f" instead of {quote(spec.group)}"
    instead_of_drop = " instead of --drop" if is_dropped else ""
    return message + (
        f"To predict for new entities, give --group {name}{instead_of_group}. If the same "
        f"entities will recur, give --keep {name}{instead_of_drop}."
    )
