"""Adapts in-memory tables: Polars and Arrow tables to pandas, and MultiIndex labels to names."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import pandas as pd
import pyarrow as pa

from gbscratch.data.layout import unique_names
from gbscratch.data.wording import quote
from gbscratch.errors import InputError


class NativeFrame(Protocol):
    """A table of another library, such as a Polars frame or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Frame: TypeAlias = pd.DataFrame | NativeFrame

# pandas cannot index Arrow's view types.
_VIEW_REPLACEMENTS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def convert_to_pandas(table: object, expected: str = "a pandas DataFrame") -> pd.DataFrame:
    """Return `table` as a pandas frame, collecting it if it is lazy.

    Columns keep their Arrow types, so integers with nulls are not rounded to float64. For any
    other object, raise an InputError that names the `expected` types.
    """
    if isinstance(table, pd.DataFrame):
        return table
    try:
        arrow = _convert_to_arrow(table, expected)
    except InputError:
        raise
    except Exception as error:  # each backend has its own exception types
        raise InputError(f"Could not convert the {type(table).__name__}: {error}") from error
    return convert_arrow_table(arrow)


def convert_arrow_table(arrow: pa.Table) -> pd.DataFrame:
    """Return `arrow` as a pandas frame of Arrow-typed columns with unique names."""
    # Parquet keeps only text dictionaries. pandas' metadata records its other `category` columns.
    categorical_names = {
        column["field_name"]
        for column in (arrow.schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical"
    }
    for index, field in enumerate(arrow.schema):
        if field.name in categorical_names and pa.types.is_primitive(field.type):
            arrow = arrow.set_column(index, field.name, arrow.column(index).dictionary_encode())
    arrow = arrow.rename_columns(unique_names(arrow.column_names))
    # pyarrow stores the unnamed index of a pandas frame as an extra column.
    fields = [
        field.with_type(_VIEW_REPLACEMENTS[field.type]) if _is_view(field.type) else field
        for field in arrow.schema
        if not field.name.startswith("__index_level_")
    ]
    arrow = arrow.select([field.name for field in fields]).cast(pa.schema(fields))
    return arrow.replace_schema_metadata().to_pandas(types_mapper=pd.ArrowDtype)


def resolve_tuple_names(options: Mapping[str, object], frame: pd.DataFrame | None) -> dict:
    """Return `options` with each tuple that labels a MultiIndex column replaced by its name."""
    labels = [] if frame is None else frame.columns.tolist()
    names = dict(zip(labels, unique_names(labels), strict=True))

    def resolve_name(label: object) -> object:
        return names.get(label, str(label)) if isinstance(label, tuple) else label

    resolved = dict(options)
    for option in ("target", "group", "time", "weight"):
        if option in options:
            resolved[option] = resolve_name(options[option])
    for option in ("drop", "keep", "categorical"):
        if isinstance(value := options.get(option), list | tuple):
            is_one_label = isinstance(value, tuple) and value in labels
            resolved[option] = list(map(resolve_name, [value] if is_one_label else value))
    return resolved


def _is_view(data_type: pa.DataType) -> bool:
    return pa.types.is_string_view(data_type) or pa.types.is_binary_view(data_type)


def _convert_to_arrow(table: Any, expected: str) -> pa.Table:
    import narwhals as nw  # deferred: files and pandas frames do not need it

    if isinstance(table, pa.RecordBatch):
        table = pa.Table.from_batches([table])
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"A table must be {expected}, not {type(table).__name__}. "
            "Polars frames and Arrow tables are accepted too."
        )
    for name, dtype in frame.schema.items():
        if dtype == nw.Object:
            raise InputError(f"Column {quote(name)} has the dtype Object. Cast or drop it.")
        if dtype in (nw.Int128, nw.UInt128):  # Arrow has no such type
            frame = frame.with_columns(frame[name].cast(nw.String))
    return frame.to_arrow()
