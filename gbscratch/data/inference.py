"""Decides what each column is, and which columns are left out."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import (
    MISSING_WORDS,
    Cells,
    contains_letters,
    to_numpy,
    without_missing_words,
)
from gbscratch.data.columns import Boolean, Categorical, Column, Date, Numeric, build_date_column
from gbscratch.data.currencies import resemble_codes
from gbscratch.data.dates import DATES, SECONDS_A_DAY, DatePart
from gbscratch.data.labels import truth
from gbscratch.data.large_integers import has_integer_collisions
from gbscratch.data.layout import UNNAMED
from gbscratch.data.notation import Notation
from gbscratch.data.numbers import NUMBERS, are_whole
from gbscratch.data.numeric_times import detect_number_format
from gbscratch.data.sampling import screening_rows, some_of
from gbscratch.data.schema import Schema
from gbscratch.data.spec import DataSpec
from gbscratch.data.table import Table
from gbscratch.data.time_features import build_time_column
from gbscratch.data.units import learn_currency, learn_unit
from gbscratch.data.unparsed import DATE_HINT, describe_unparsed_format
from gbscratch.data.wording import listing, quote
from gbscratch.errors import InputError

Kind = Literal["numeric", "categorical", "boolean", "date"]

_FEW_VALUES = 10
_TIME_REASON = "orders the rows for --time"
# Beside yes and no, these are a third answer and not a gap.
_ANSWERS = {"none", "unknown"}
_GAPS_TO_PANDAS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "None", "NULL", "null", "NaN", "nan"}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|no|nr|number)\.?$|^id[\W_])|[a-z]I[Dd]$")


@dataclass(frozen=True)
class Inference:
    """What was made of a table's columns."""

    schema: Schema
    dropped: dict[str, str]
    notices: list[str]


def infer_schema(table: Table, spec: DataSpec) -> Inference:
    """Type every column but the target, and leave out those that no model should see."""
    names = table.frame.columns.drop(spec.target)
    verdicts = dict(zip(names, table.map(partial(_judge, table, spec), names), strict=True))
    dropped = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, str)}
    if spec.time is not None and (time_column := _infer_time_column(table, spec, spec.time)):
        verdicts[spec.time] = time_column
        if spec.time in dropped:
            dropped[spec.time] += f"; only its cycles are features ({', '.join(time_column.parts)})"
    columns = [verdict for verdict in verdicts.values() if not isinstance(verdict, str)]
    if not columns:
        reasons = "; ".join(f"{quote(name)}: {why}" for name, why in list(dropped.items())[:10])
        raise InputError(
            f"{table.name} has no column to predict from ({reasons or 'only the target'}). "
            "Add columns, or name some in --keep."
        )
    notices = [
        notice
        for column in columns
        if column.kind == "categorical" and column.name not in spec.categorical
        for notice in _doubts_about_levels(table, column.name)
    ]
    conventions = {notation.setting: table.convention(notation) for notation in (NUMBERS, DATES)}
    schema = Schema(
        columns=tuple(columns),
        conventions=conventions,
        na_values=table.markers.values,
        is_legacy=False,
    )
    return Inference(schema, dropped, notices)


def infer_kind(
    table: Table, name: str, remedy: str = ", or name the column in --categorical or --drop"
) -> Kind:
    """What a column holds. Numbers or dates with a few strays among them raise, with `remedy`."""
    cells = table.cells(name)
    if pa.types.is_boolean(cells.values.type):
        return "boolean"
    if pa.types.is_timestamp(cells.values.type):
        return "date"
    if not cells.is_text:
        return "categorical" if has_integer_collisions(table, name) else "numeric"
    notation = table.notation(name)
    if notation is NUMBERS and _are_lettered_codes(cells):
        return "categorical"
    if notation is not None and _is_written_in(table, name, notation, remedy):
        if notation is DATES:
            return "date"
        return "categorical" if _are_codes(table, name) else "numeric"
    return "boolean" if _are_truths(cells) else "categorical"


def is_named_like_id(name: str) -> bool:
    """Whether a name is like id, customer_id, PassengerId or "Order No"."""
    return _ID_NAME.search(name) is not None


def _judge(table: Table, spec: DataSpec, name: str) -> Column | str:
    """How a column is used, or the reason why it is not."""
    set_apart = {
        spec.group: "names the entities for --group",
        spec.time: _TIME_REASON,
        spec.weight: "holds the weights for --weight",
    }
    if name in spec.drop:
        return "named in --drop"
    if name in set_apart and name not in spec.keep:
        return set_apart[name]
    if name in spec.categorical:
        return _describe(table, name, "categorical")
    kind = (
        _infer_category_kind(table, name)
        if table.cells(name).is_category
        else infer_kind(table, name)
    )
    reason = None if name in spec.keep else _reason_to_drop(table, name, kind)
    return reason or _describe(table, name, kind)


def _infer_time_column(table: Table, spec: DataSpec, name: str) -> Date | None:
    """Return the calendar features of the --time column, unless another option decides its use."""
    if name in (*spec.drop, *spec.categorical, spec.group, spec.weight):
        return None
    if name in spec.keep and table.notation(name) is not NUMBERS:
        return None  # an ordinary date column
    return build_time_column(table, name, keep_absolute=name in spec.keep)


def _are_lettered_codes(cells: Cells) -> bool:
    sample = without_missing_words(some_of(cells.values, 200)).drop_null()
    return contains_letters(sample) and resemble_codes(sample.to_pylist())


def _infer_category_kind(table: Table, name: str) -> Kind:
    """Return "categorical", or "date" for dates: as categories, no future date would be known."""
    is_date = table.notation(name) is DATES and not table.attempt(name, DATES).unreadable.any()
    return "date" if is_date else "categorical"


def _is_written_in(table: Table, name: str, notation: Notation, remedy: str) -> bool:
    reading, cells = table.attempt(name, notation), table.cells(name)
    if not reading.unreadable.any():
        return True
    if cells.is_category:
        return False
    # "1, 2, 3, 4+" and a mix of ticket numbers are levels. Measurements with a typo are not.
    is_read = ~np.isnan(reading.values)
    read_rows, stray_rows = cells.spread(is_read).sum(), cells.spread(reading.unreadable).sum()
    strays = len(cells.values.filter(reading.unreadable).unique())
    is_measured = len(np.unique(reading.values[is_read])) > _FEW_VALUES and read_rows > stray_rows
    if is_measured and (strays <= _FEW_VALUES or stray_rows <= 0.01 * read_rows):
        table.read(name, notation, remedy)
    return False


def _are_codes(table: Table, name: str) -> bool:
    """Whether whole numbers are written as no quantity is: 007, or with more digits than fit."""
    numbers, text = table.attempt(name, NUMBERS).values, table.cells(name).values
    if len(table.attempt(name, NUMBERS).currencies) > 1 and len(text.unique()) <= _FEW_VALUES:
        return True  # a short price list
    if not are_whole(numbers):
        return False
    if has_integer_collisions(table, name):
        return True
    padded = text.filter(pc.starts_with(text, "0"))
    return pc.match_substring_regex(padded, r"^0\d+$").true_count > 0


def _are_truths(cells: Cells) -> bool:
    if len(cells.values) > 100:
        return False
    words = set(pc.utf8_lower(cells.values).drop_null().to_pylist())
    words -= MISSING_WORDS - _ANSWERS
    # Single letters count only in their pairs: F and Y may stand for anything.
    is_spelt_out = any(len(word) > 1 for word in words) or words in ({"t", "f"}, {"y", "n"})
    return is_spelt_out and set(map(truth, words)) == {True, False}


def _describe(table: Table, name: str, kind: Kind) -> Column:
    if kind == "numeric":
        unit, largest = learn_unit(table, name)
        return Numeric(name=name, unit=unit, largest=largest, currency=learn_currency(table, name))
    if kind == "boolean":
        return Boolean(name=name)
    if kind == "date":
        parts: tuple[DatePart, ...] = ("time", "month", "day", "weekday")
        has_clock = (table.attempt(name, DATES).values % SECONDS_A_DAY > 0).any()
        parts += ("hour",) if has_clock else ()
        return build_date_column(table, name, parts)
    text = table.cells(name).text
    levels = text.unique().drop_null().sort()
    reading = NUMBERS.read(levels, ".")
    is_numbered = reading.is_mostly_readable and not reading.unreadable.any()
    if is_numbered:
        levels = without_missing_words(levels).drop_null()
    names = tuple(levels.to_pylist())
    lost = _GAPS_TO_PANDAS.intersection(names)
    gap_level = min(lost) if len(lost) == 1 and not text.null_count else None
    return Categorical(name=name, levels=names, is_numbered=is_numbered, gap_level=gap_level)


def _reason_to_drop(table: Table, name: str, kind: Kind) -> str | None:
    cells = table.cells(name)
    if cells.values.null_count == len(cells.values):
        return "empty"
    if kind in ("categorical", "boolean"):
        return _reason_to_drop_levels(cells, len(table))
    values = table.read_values(name, DATES if kind == "date" else NUMBERS)
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"
    # One value with gaps is not constant: whether it is there may matter.
    if values[-1] == values[0] and (values == values[0]).all():
        return "constant"
    if kind == "numeric" and are_whole(values):
        return _reason_to_drop_whole_numbers(name, cells.spread(values))
    return None


def _reason_to_drop_levels(cells: Cells, rows: int) -> str | None:
    levels = _count_levels(cells.text)
    if levels == 1:
        return "constant"
    if levels < _FEW_VALUES:
        return None
    filled = cells.spread(to_numpy(cells.values.is_valid())).sum()
    spaces = pc.mean(pc.count_substring(some_of(cells.text.drop_null(), 1_000), " ")).as_py()
    if spaces >= 4 and levels > filled / 2:
        return describe_unparsed_format(cells) or "free text"
    if levels > 0.9 * rows:
        return (
            describe_unparsed_format(cells) or "an ID or a name: nearly every row has its own value"
        )
    return None


def _count_levels(text: pa.Array) -> int:
    """The number of distinct values, to within 1%."""
    screened = screening_rows(len(text))
    if screened is not None and len(text.take(screened).unique()) == len(screened):
        return len(text)
    return len(text.unique())


def _reason_to_drop_whole_numbers(name: str, numbers: np.ndarray) -> str | None:
    if (is_missing := np.isnan(numbers)).any():
        if is_missing.mean() > 0.1:
            return None
        numbers = numbers[~is_missing]
    rows, lowest, highest = len(numbers), numbers.min(), numbers.max()
    counts_up = np.mean(np.diff(numbers[:1_000]) == 1) > 0.9
    if name.startswith(UNNAMED) and (counts_up or _are_distinct(numbers)):
        return "row numbers"
    if rows < _FEW_VALUES:
        return None
    # Years and Unix times count up too, but years are few and Unix times are huge.
    starts_at_one = lowest in (0, 1) and highest <= 1.1 * rows
    if (starts_at_one or (counts_up and rows > 300 and highest < 10**8)) and _are_distinct(numbers):
        return "row numbers"
    if is_named_like_id(name) and _are_distinct(numbers):
        if detect_number_format(numbers) == "%Y%m%d":
            return f"looks like dates written as integers. {DATE_HINT}"
        return "an ID: nearly every row has its own value"
    return None


def _are_distinct(numbers: np.ndarray) -> bool:
    least = 0.9 * len(numbers)
    return np.ptp(numbers) + 1 > least and len(np.unique(numbers)) > least


def _doubts_about_levels(table: Table, name: str) -> list[str]:
    """Notices for a column that may have become categorical by a slip of the keyboard."""
    cells = table.cells(name)
    notation = None if cells.is_category else table.notation(name)
    if notation and (strays := table.attempt(name, notation).unreadable).any():
        return [
            f"{table.describe(name, strays)}, so that column is read as categories, although most "
            f"of its values are {notation.noun}s."
        ]
    levels = cells.text.unique().drop_null()
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(levels, "NFKC")), ".").to_pylist()
    for key, spellings in Counter(folded).most_common(1):
        if spellings > 1:
            alike = [level for level, other in zip(levels, folded, strict=True) if other == key]
            return [
                f"{quote(name)} has levels that look alike and are kept apart: {listing(alike)}."
            ]
    return []
