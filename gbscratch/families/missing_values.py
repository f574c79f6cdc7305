"""Missing values in a column that was complete in training. They are imputed, with a warning."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gbscratch.data.columns import Features
from gbscratch.data.dataset import Dataset
from gbscratch.data.schema import Schema
from gbscratch.data.wording import counted, quote

MIN_MISSING_ROWS = 5
MIN_MISSING_FRACTION = 0.01


def counts_as_complete(is_missing: np.ndarray) -> bool:
    """Whether too few values are missing to learn from: a tree would route them arbitrarily."""
    return bool(is_missing.sum() < min(MIN_MISSING_ROWS, MIN_MISSING_FRACTION * len(is_missing)))


def describe_new_missing_values(
    schema: Schema, X: Features, is_complete: Sequence[bool], table_name: str
) -> list[str]:
    """A warning for each column with missing values in `X` whose feature `is_complete`."""
    features = zip(schema.feature_sources.values(), X.items(), is_complete, strict=True)
    counts = {
        name: int(np.count_nonzero(pd.isna(values)))
        for name, (_, values), was_complete in features
        if was_complete
    }
    return [
        f"{quote(name)} is missing in {counted(count, 'row')} of {table_name}, and never or almost "
        "never in training. A typical value is used instead."
        for name, count in counts.items()
        if count
    ]


def describe_missing_test_values(dataset: Dataset) -> list[str]:
    """`describe_new_missing_values` for the rows of a separate test table."""
    if (is_test := dataset.in_test_file) is None:
        return []
    is_complete = [counts_as_complete(x.isna().to_numpy()[~is_test]) for _, x in dataset.X.items()]
    X = dataset.X[is_test]
    return describe_new_missing_values(dataset.schema, X, is_complete, "the test table")
