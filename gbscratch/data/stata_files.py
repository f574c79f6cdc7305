"""Reads Stata's .dta files. Variables with value labels become `category` columns."""

import io
import struct

import pandas as pd

from gbscratch.data import limits
from gbscratch.errors import InputError


def read_stata(content: memoryview, name: str) -> pd.DataFrame:
    """Return the observations in a Stata file."""
    try:
        with pd.read_stata(io.BytesIO(content), iterator=True, order_categoricals=False) as reader:
            column_count = len(reader.variable_labels())
            limits.check_shape(name, 0, column_count)
            max_rows = min(limits.MAX_ROWS, limits.MAX_CELLS // max(column_count, 1))
            frame = reader.read(max_rows + 1)
    except InputError:
        raise
    except (ValueError, LookupError, struct.error, StopIteration, OverflowError) as error:
        raise InputError(f"{name} is not a valid Stata file ({error}). Export it again.") from error
    limits.check_shape(name, *frame.shape)
    # A label on only some values, such as 99 "refused", does not make a measurement categorical.
    partly_labelled = [
        label
        for label, column in frame.select_dtypes("category").items()
        if column.cat.categories.inferred_type != "string"
    ]
    return frame.astype(dict.fromkeys(partly_labelled, object))
