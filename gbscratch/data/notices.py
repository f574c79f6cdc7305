"""Notices: what a Dataset suggests, but only its user can judge."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.data.inference import is_named_like_id
from gbscratch.data.leaks import find_leaks
from gbscratch.data.numbers import are_whole
from gbscratch.data.sampling import at_random, select_independent_rows
from gbscratch.data.spec import DataSpec
from gbscratch.data.wording import counted, listing, quote

_FEW_ROWS = 100
_RARE_CLASS_ROWS = 10
_SAMPLE_ROWS = 5_000
_MOST_REGIONS = 60  # such as the states and territories of the US, which are no entities
# The years 2000 to 2039, in seconds since 1970 and in days since 1900.
_UNIX_TIMES = (946_684_800, 2_208_988_800)
_SPREADSHEET_DAYS = (36_526, 51_136)
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|zip|zipcode|postcode)$)|[a-z]Code$")


def review(dataset: Dataset, spec: DataSpec) -> Dataset:
    """`dataset`, which already has its `groups`, with the notices about its training rows added."""
    rows = select_independent_rows(dataset)
    leaks = find_leaks(dataset, rows)
    notices = _too_few_rows(dataset, rows) + leaks + _doubts_about_columns(dataset, spec, rows)
    return replace(dataset, notices=(*dataset.notices, *notices), leak_warnings=tuple(leaks))


def _doubts_about_columns(dataset: Dataset, spec: DataSpec, rows: np.ndarray) -> list[str]:
    sample = at_random(rows, _SAMPLE_ROWS)
    kinds = dataset.schema.kinds
    dates = [name for name, kind in kinds.items() if kind == "date"]
    serials, codes, entities = [], [], []
    for feature, name in dataset.schema.feature_sources.items():
        column = dataset.X[feature]
        if kinds[name] == "numeric":
            numbers = column.iloc[sample].dropna().to_numpy()
            if _lie_within(numbers, _UNIX_TIMES):
                dates.append(name)
            elif _lie_within(numbers, _SPREADSHEET_DAYS):
                serials.append(name)
            elif _looks_like_codes(name, numbers):
                codes.append(name)
        if kinds[name] in ("numeric", "categorical") and spec.group is None:
            distinct_rows = column if dataset.groups is None else column.iloc[rows]
            if _looks_like_entities(name, distinct_rows):
                entities.append(name)

    notices = []
    if dates and spec.time is None and spec.test is None:
        notices.append(
            f"There are dates in {listing(dates)}. If the model is to predict the future, "
            "give --time, so that it is also tested on the future."
        )
    if serials:
        notices.append(
            f"The numbers in {listing(serials)} may be a spreadsheet's dates, and are read as "
            "numbers. If they are dates, format them as such and save the file again."
        )
    if codes:
        notices.append(
            f"The whole numbers in {listing(codes)} look like codes. If their order means "
            "nothing, name them in --categorical."
        )
    if entities:
        notices.append(
            f"Values of {listing(entities)} repeat like those of a customer or a patient. If the "
            "model is to score new ones, give --group, so that it is also tested on new ones."
        )
    return notices


def _too_few_rows(dataset: Dataset, rows: np.ndarray) -> list[str]:
    notices = []
    unit = "row" if dataset.groups is None else "independent group"
    if (count := dataset.count_groups(rows)) < _FEW_ROWS:
        notices.append(
            f"With only {counted(count, unit)}, the scores say little about which model is best."
        )
    if dataset.task != "regression":
        counts = zip(dataset.classes, dataset.count_groups_by_class(rows), strict=True)
        limit = min(_RARE_CLASS_ROWS, count)  # a class that occurs in every group is not rare
        rare = [f"{quote(label)} ({counted(n, unit)})" for label, n in counts if n < limit]
        if rare:
            notices.append(
                f"Very rare classes of {quote(dataset.target)}: {', '.join(rare[:10])}"
                f"{', ...' if len(rare) > 10 else '.'} They can hardly be learned or scored, and "
                "one that is too rare to split stays in training."
            )
    return notices


def _lie_within(numbers: np.ndarray, limits: tuple[float, float]) -> bool:
    return len(numbers) >= 10 and limits[0] <= numbers.min() and numbers.max() <= limits[1]


def _looks_like_codes(name: str, numbers: np.ndarray) -> bool:
    if not are_whole(numbers):
        return False
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < 3 or len(values) > len(numbers) / 2:
        return False
    if is_named_like_id(name) or _CODE_NAME.search(name):
        return True
    # Large amounts that repeat are round ones. Codes are not.
    return bool(np.median(numbers) >= 10_000 and np.average(values % 5 == 0, weights=counts) < 0.6)


def _looks_like_entities(name: str, column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        distinct = len(column.cat.categories)
        is_likely = is_named_like_id(name) or distinct > max(_MOST_REGIONS, len(column) / 100)
    elif is_likely := is_named_like_id(name):
        distinct = column.nunique()
    return is_likely and 20 <= distinct <= 0.8 * column.count()
