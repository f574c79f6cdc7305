"""Reads JSON Lines: one object for each row. Nested objects become columns such as `a.b`."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gbscratch.data import limits
from gbscratch.data.file_content import iterate_lines
from gbscratch.data.layout import unique_names
from gbscratch.data.wording import quote
from gbscratch.errors import InputError


def read_json_lines(text: memoryview, name: str) -> pd.DataFrame:
    """Return the records in UTF-8 `text`. Values keep their JSON types, which a column may mix."""
    columns: dict[str, list[Any]] = {}
    row_count = 0
    for line_number, line in enumerate(iterate_lines(text), 1):
        if line.isspace():
            continue
        try:
            record = dict(_flatten_object(json.loads(line)))
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"Line {line_number} of {name} is not a complete JSON object: "
                f"{quote(line.strip())}. gbscratch reads JSON Lines, with one object on each "
                "line, but no other JSON."
            ) from error
        new_keys = [key for key in record if key not in columns]
        limits.check_shape(name, row_count + 1, len(columns) + len(new_keys))
        columns |= {key: [None] * row_count for key in new_keys}
        for key, values in columns.items():
            values.append(record.get(key))
        row_count += 1
    if not columns:
        raise InputError(f"{name} holds no table. Check the file.")
    return pd.DataFrame(columns, dtype=object).set_axis(unique_names(columns), axis="columns")


def _flatten_object(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_object(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value) if isinstance(value, list) else value
