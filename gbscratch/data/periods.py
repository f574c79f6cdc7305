"""Converts pandas periods, typed or written as text, to their start times."""

import pandas as pd
import pyarrow as pa

# The first conversion registers pandas' Arrow extension type. Until then, a Parquet file's
# periods are read as integer ordinals.
pa.array(pd.array([], "period[D]"))

# Years, quarters and weeks as pandas prints them. It prints other periods as ISO 8601 dates.
_PERIOD_TEXT = r"\d{4}(Q[1-4]|-\d\d-\d\d/\d{4}-\d\d-\d\d)?"


def extract_periods(column: pd.Series) -> pd.PeriodIndex | None:
    """Return `column` as a PeriodIndex, or None unless it holds periods of one frequency."""
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype):
        is_period = getattr(dtype.pyarrow_dtype, "extension_name", None) == "pandas.period"
        return pd.PeriodIndex(pa.array(column).to_pandas()) if is_period else None
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return pd.PeriodIndex(column.astype(dtype))
    if pd.api.types.is_object_dtype(dtype) and pd.api.types.infer_dtype(column) == "period":
        return pd.PeriodIndex(column)
    return None


def parse_periods(text: pa.Array, frequency: str) -> pd.PeriodIndex | None:
    """Parse text such as 2020Q1. Return None if any non-null value has another format."""
    series = pd.Series(text, dtype="str")
    if not series.dropna().str.fullmatch(_PERIOD_TEXT).all():
        return None
    try:
        return pd.PeriodIndex(series, freq=frequency)
    except ValueError:
        return None
