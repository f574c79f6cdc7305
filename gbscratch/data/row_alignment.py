"""Predicts for the data rows of a table, and keeps an empty output row for each other row."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gbscratch.data.cells import blank_rows
from gbscratch.data.columns import Categorical
from gbscratch.data.frames import Frame, convert_to_pandas
from gbscratch.data.non_data_rows import find_non_data_rows
from gbscratch.data.schema import Schema
from gbscratch.data.table import with_text_names
from gbscratch.data.wording import counted
from gbscratch.errors import InputError


def predict_data_rows(
    predict: Callable[[pd.DataFrame], pd.DataFrame],
    frame: Frame,
    schema: Schema,
    notify: Callable[[str], object],
) -> pd.DataFrame:
    """Return `predict`'s output with a row for each row of `frame`, empty if that is not data."""
    frame = convert_to_pandas(frame)
    table = schema.open_table(with_text_names(frame))
    schema.require_sources(table)
    categories = {c.name: c.levels for c in schema.columns if isinstance(c, Categorical)}
    non_data = find_non_data_rows(table, categories)
    for notice in non_data.notices:
        notify(notice)
    if not non_data.mask.any():
        return predict(frame)

    is_skipped = _add_adjacent_empty_rows(non_data.mask, table.frame)
    notify(f"The prediction is empty in {counted(int(is_skipped.sum()), 'row')} of {table.name}.")
    data = table.frame[~is_skipped]
    try:
        predictions = predict(data)
    except InputError:  # raise it with the row's number in the whole table
        schema.encode(schema.open_table(data))
        raise
    # Only nullable dtypes keep 1 and True as they are next to a missing value.
    if predictions["prediction"].dtype.kind in "biu":
        predictions["prediction"] = predictions["prediction"].convert_dtypes()
    predictions = predictions.set_axis(data.index).reindex(table.frame.index)
    return predictions.set_axis(frame.index)


def _add_adjacent_empty_rows(is_non_data: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """Extend `is_non_data` over the empty rows that set a title or a footer apart from the data."""
    is_data = ~is_non_data
    if frame.shape[1] > 1:  # in a single column, an empty row is a missing value
        is_data[blank_rows(frame)] = False
    gap_ids = np.cumsum(is_data)
    return ~is_data & np.isin(gap_ids, gap_ids[is_non_data])
