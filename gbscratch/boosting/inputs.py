"""Inputs: whatever the user passes as X becomes a matrix of numbers, or an error that says why not.

A categorical column becomes level numbers: 0 for a missing or unseen level, then 1, 2, ...
"""

import contextlib
import functools
import itertools
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from gbscratch.boosting.category_values import (
    Level,
    factorize_categories,
    find_categories,
    get_aliases,
    is_categorical,
)
from gbscratch.boosting.frames import convert_to_pandas, iter_columns
from gbscratch.boosting.numeric import (
    RankEncoder,
    convert_builtin_numbers,
    convert_to_floats,
    has_large_values,
    is_number_type,
)
from gbscratch.boosting.pairs import Pair, with_pairs
from gbscratch.boosting.predicting import Matrix
from gbscratch.boosting.temporal import TEMPORAL_TYPES, TimeEncoder, is_temporal

_NON_NUMERIC_TYPES = str, bytes, type(pd.NA), *TEMPORAL_TYPES
_MAX_SMALL_FRAME_ROWS = 32  # up to here, converting the values is faster than reading the dtypes


class Layout:
    """The columns that a model was fitted on: their names, if any, and the categories' levels."""

    def __init__(
        self, n_columns: int, names: list[str] | None, levels: dict[int, list[Level]]
    ) -> None:
        self.n_columns, self.names, self.levels = n_columns, names, levels
        self.pairs: list[Pair] = []
        self.encoders: dict[int, RankEncoder | TimeEncoder] = {}
        self.normalizes_categories = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_numbers"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of version 0.1.0 lack two attributes."""
        vars(self).update({"encoders": {}, "normalizes_categories": False} | state)

    @property
    def width(self) -> int:
        """Of the matrix, in which the pairs follow the columns."""
        return self.n_columns + len(self.pairs)

    @property
    def n_levels(self) -> dict[int, int]:
        """Of each categorical column of the matrix."""
        of_pairs = {i: len(pair.keys) for i, pair in enumerate(self.pairs, self.n_columns)}
        return {i: len(known) for i, known in self.levels.items()} | of_pairs

    @functools.cached_property
    def _numbers(self) -> dict[int, dict[Level, int]]:
        return {i: dict(zip(known, itertools.count(1))) for i, known in self.levels.items()}

    @classmethod
    def learn(cls, X: Any, categorical_features: Any) -> "Layout":
        """`X` has been through `as_table`."""
        is_frame = isinstance(X, pd.DataFrame)
        layout = cls(X.shape[1], _names(X) if is_frame else None, {})
        chosen = set(layout.positions(categorical_features, "categorical_features", masks=True))
        if chosen and sparse.issparse(X):
            raise ValueError("categorical_features needs a dense X or a frame, not a sparse one.")
        if not chosen and not is_frame and _is_exact_in_float64(X):
            return layout
        for i, values in enumerate(iter_columns(X)):
            try:
                if i in chosen or is_categorical(values):
                    layout.levels[i] = find_categories(values)
                elif is_temporal(values):
                    layout.encoders[i] = TimeEncoder.fit(values)
                elif encoder := RankEncoder.fit(values):
                    layout.encoders[i] = encoder
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"Column {layout.label(i)} {error}. Replace invalid values with NaN, "
                    "or list the column in categorical_features."
                ) from None
        return layout

    def positions(self, columns: Any, parameter: str, masks: bool = False) -> list[int]:
        """The positions of columns that a parameter gives by name or position."""
        if columns is None:
            return []
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            raise ValueError(f"{parameter} must hold a list of columns, not {columns!r}.")
        columns = list(columns)
        if masks and columns and all(isinstance(flag, bool | np.bool_) for flag in columns):
            if len(columns) != self.n_columns:
                raise ValueError(
                    f"{parameter} has {len(columns)} flags for {self.n_columns} columns."
                )
            return np.flatnonzero(columns).tolist()
        for i, column in enumerate(columns):
            if isinstance(column, str) and column in (self.names or ()):
                columns[i] = (self.names or []).index(column)
            elif not (isinstance(column, numbers.Integral) and 0 <= int(column) < self.n_columns):
                raise ValueError(f"{parameter} names the column {column!r}, which X does not have.")
        return [int(column) for column in columns]

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def matrix(self, X: Any, owner: str) -> Matrix:
        """`X` has been through `as_table`. A frame's columns are matched by name."""
        if isinstance(X, pd.DataFrame) and self.names and X.columns.tolist() != self.names:
            X = self._by_name(X)
        if X.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {self.n_columns} "
                "features as input."
            )
        if not (self.levels or self.encoders) and (matrix := _get_numeric_matrix(X)) is not None:
            return matrix
        # Categories that are not normalized depend on the dtype of their column.
        if isinstance(X, pd.DataFrame) and len(X) == 1 and self.normalizes_categories:
            X = _extract_single_row(X) if self.levels else X.to_numpy(object)
        if sparse.issparse(X):
            raise ValueError(
                "This model has categorical, temporal or large-integer columns, "
                "so X cannot be sparse."
            )
        matrix = np.empty(X.shape, order="F")
        for i, values in enumerate(iter_columns(X)):
            try:
                if i in self.levels:
                    self._number_levels(values, i, matrix[:, i])
                elif i in self.encoders:
                    matrix[:, i] = self.encoders[i].transform(values)
                else:
                    matrix[:, i] = convert_to_floats(values)
            except (TypeError, ValueError) as error:
                raise ValueError(f"Column {self.label(i)} {error}.") from None
        return with_pairs(matrix, self.pairs)

    def _by_name(self, X: pd.DataFrame) -> pd.DataFrame:
        assert self.names is not None
        given = {name: i for i, name in enumerate(_names(X, among=set(self.names)))}
        if missing := [name for name in self.names if name not in given]:
            shown = ", ".join(map(repr, missing[:10])) + (", ..." if len(missing) > 10 else "")
            raise ValueError(f"X lacks columns that the model was fitted on: {shown}.")
        return X.take([given[name] for name in self.names], axis=1)

    def _number_levels(self, values: Any, column: int, out: np.ndarray) -> None:
        positions, found = factorize_categories(values, self.normalizes_categories)
        levels = self.levels[column]
        if found == levels:
            np.add(positions, 1.0, out=out)
            return
        indices = self._numbers[column]
        given = [indices.get(level) or _find_alias_index(level, indices) for level in found] + [0]
        if found and levels and not any(given) and not _are_comparable(found, levels):
            raise ValueError(
                f"was fitted with levels such as {levels[0]!r}, but now holds {found[0]!r}"
            )
        np.array(given, float).take(positions, out=out, mode="wrap")


def as_table(X: Any) -> pd.DataFrame | Matrix:
    """A frame, a two-dimensional array, or a CSR array without repeated entries."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiubmM":
        return X if X.flags.aligned else X.copy()
    X = convert_to_pandas(X)
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has no {'rows' if len(X) == 0 else 'columns'}.")
        return X
    if isinstance(X, list | tuple) or (type(X) is np.ndarray and X.dtype == object):
        cells = np.asarray(X, object)
        if cells.ndim == 2 and cells.size and (table := _convert_cells(cells)) is not None:
            return table
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    X = check_array(X, accept_sparse=True, dtype="numeric", ensure_all_finite=False, input_name="X")
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        X.check_format()
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def _names(X: pd.DataFrame, among: set[str] | None = None) -> list[str]:
    names, seen = [str(name) for name in X.columns.tolist()], set()
    for name in names:
        if name in seen and (among is None or name in among):
            raise ValueError(f"X has more than one column named {name!r}.")
        seen.add(name)
    return names


def _convert_cells(cells: np.ndarray) -> np.ndarray | None:
    """Return float64 if that is lossless, else `cells`; None if the cells have unknown types."""
    cell_types = set(map(type, cells.flat))
    if any(issubclass(cell_type, _NON_NUMERIC_TYPES) for cell_type in cell_types):
        return cells
    if not all(map(is_number_type, cell_types - {type(None)})):
        return None
    floats = cells.astype(float)
    return cells if has_large_values(floats) else floats


def _is_exact_in_float64(X: Matrix) -> bool:
    is_small_integer = X.dtype.kind in "iu" and (sparse.issparse(X) or not has_large_values(X))
    return X.dtype.kind in "fb" or is_small_integer


def _get_numeric_matrix(X: Any) -> Matrix | None:
    """Return `X` as a matrix, or None if its columns have to be converted one by one."""
    if not isinstance(X, pd.DataFrame):
        return convert_builtin_numbers(X) if X.dtype == object else X
    if len(X) <= _MAX_SMALL_FRAME_ROWS:
        array = X.to_numpy()
        return array if array.dtype.kind in "fiub" else convert_builtin_numbers(array)
    dtypes = set(X.dtypes.values)
    is_numeric = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    return X.to_numpy(np.result_type(*dtypes)) if is_numeric else None


def _extract_single_row(X: pd.DataFrame) -> np.ndarray:
    """Return a one-row frame as an array. A Series per column costs more than the prediction."""
    # `iloc` is several times faster than `to_numpy`, but casts to the columns' common dtype.
    with contextlib.suppress(ValueError):
        row = X.iloc[0]
        if row.dtype == object or (row.dtype == np.float64 and not has_large_values(row.values)):
            return row.values[None]
    return X.to_numpy(object)


def _find_alias_index(category: Level, indices: dict[Level, int]) -> int:
    return next((indices[alias] for alias in get_aliases(category) if alias in indices), 0)


def _are_comparable(first: Sequence[Level], second: Sequence[Level]) -> bool:
    """Return False if one side has only numbers, and the other only non-numeric strings."""
    if _kinds(first) & _kinds(second):
        return True
    return any(map(get_aliases, first if isinstance(first[0], str) else second))


def _kinds(levels: Sequence[Level]) -> set[bool]:
    return {isinstance(level, str) for level in levels}
