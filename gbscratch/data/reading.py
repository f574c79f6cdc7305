"""Reads a file into a frame of named columns."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from gbscratch.data import formats
from gbscratch.data.arff_files import read_arff
from gbscratch.data.arrow_files import read_feather, read_parquet
from gbscratch.data.cells import blank_rows
from gbscratch.data.delimited import read_delimited
from gbscratch.data.file_content import decode_to_utf8, load_content
from gbscratch.data.json_lines import read_json_lines
from gbscratch.data.non_data_rows import check_ragged_rows
from gbscratch.data.sources import file_name, locate
from gbscratch.data.spec import ReadOptions
from gbscratch.data.stata_files import read_stata
from gbscratch.data.workbook import read_workbook
from gbscratch.errors import InputError


def read_table(
    source: str | Path,
    options: ReadOptions,
    sha256: str | None = None,
    expected: Sequence[str] = (),
) -> pd.DataFrame:
    """The table at a path or URL, with a row for each of its rows. Text stays text.

    `expected` are column names that help to find the header and the sheet. The frame's `attrs`
    hold `notices` for the user, and what `Table` needs to know in order to read the cells.
    """
    name = file_name(source)
    try:
        content, suffix = load_content(locate(source, sha256), name)
    except OSError as error:
        raise InputError(f"Could not read {name}: {error}. Check the file.") from error
    file_format = formats.identify_format(content, suffix, name)
    try:
        frame = _parse_content(content, file_format, name, options, expected)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{name} is not a whole {file_format} file ({error}). Copy or export it again."
        ) from error
    ragged_rows = frame.attrs.pop("ragged_rows", {})
    frame.attrs.setdefault("notices", [])
    if file_format in (formats.DELIMITED, formats.WORKBOOK):
        frame = _without_padding(frame)
    if not len(frame):
        raise InputError(f"{name} has column names but no rows. Export it again with its data.")
    frame = named(frame, name, options)
    check_ragged_rows(frame, ragged_rows)
    return frame


def named(frame: pd.DataFrame, name: str, options: ReadOptions) -> pd.DataFrame:
    """`frame` with what `Table` needs in order to read its cells, and to speak of it."""
    frame = frame.copy(deep=False)
    frame.attrs |= {"name": name} | options.model_dump(
        include={"decimal", "date_order", "na_values", "drop_rows", "keep_rows"}
    )
    return frame


def _parse_content(
    content: memoryview, file_format: str, name: str, options: ReadOptions, expected: Sequence[str]
) -> pd.DataFrame:
    match file_format:
        case formats.PARQUET:
            return read_parquet(content, name)
        case formats.FEATHER:
            return read_feather(content, name)
        case formats.STATA:
            return read_stata(content, name)
        case formats.WORKBOOK:
            return read_workbook(content, name, options, expected)
    text = decode_to_utf8(content, name, options.encoding)
    match file_format:
        case formats.ARFF:
            return read_arff(text, name)
        case formats.JSON_LINES:
            return read_json_lines(text, name)
    return read_delimited(text, name, options, expected)


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    """Cut off the empty rows below the table. Those within it stay, so that no row moves up."""
    if not len(frame) or not blank_rows(frame.iloc[-1:]).size:
        return frame
    filled = frame.index.delete(blank_rows(frame))
    return frame.iloc[: filled[-1] + 1 if len(filled) else 0]
