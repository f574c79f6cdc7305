"""Conversion of Polars and Arrow containers to pandas, and column access for frames and arrays."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

# By default, Arrow converts an integer column with nulls to float64.
_NULLABLE_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def convert_to_pandas(data: Any) -> Any:
    """Convert a Polars or Arrow table or column without losing digits. Return others unchanged."""
    if isinstance(data, np.ndarray | list | pd.DataFrame | pd.Series):
        return data
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _convert_arrow(data, [data])
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _convert_arrow(data, data.columns)
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame) and set(wrapped.schema.dtypes()) == {nw.Float64()}:
        return pd.DataFrame(wrapped.to_numpy(), columns=wrapped.columns, copy=False)  # faster
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return convert_to_pandas(wrapped.to_arrow())
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def _convert_arrow(data: Any, columns: list[Any]) -> Any:
    has_nulls = any(column.null_count and column.type in _NULLABLE_DTYPES for column in columns)
    types_mapper = _NULLABLE_DTYPES.get if has_nulls else None
    return data.to_pandas(types_mapper=types_mapper, date_as_object=False)


def get_values(column: pd.Series) -> Any:
    """Return a NumPy or pandas array. An Arrow dictionary column becomes a Categorical."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return get_values(convert_to_pandas(pa.array(column.array)))
    return column.values if isinstance(dtype, np.dtype) else column.array


def iter_columns(X: pd.DataFrame | np.ndarray) -> Iterator[Any]:
    """Yield each column of `X` as a NumPy or pandas array."""
    if isinstance(X, np.ndarray):
        return iter(X.T)
    return (get_values(column) for _, column in X.items())


def convert_to_objects(values: Any) -> np.ndarray:
    """Return the column as an array of Python scalars. Integers keep all their digits."""
    if isinstance(values, np.ndarray) and values.dtype == object:
        return values
    return pd.Series(values).astype(object).to_numpy()
