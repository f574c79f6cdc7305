"""Writes predictions to a file, and never over a file that holds anything else."""

import io
import os
import re
import stat
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import pandas as pd
from pyarrow import parquet

from gbscratch.data.cells import as_written
from gbscratch.data.table import Table
from gbscratch.data.wording import counted, quote
from gbscratch.errors import InputError
from gbscratch.outputs.escaping import escape_controls_in_csv, is_executable, write_csv

Notify = Callable[[str], object]

_OUR_COLUMN = re.compile(r"prediction|probability_.*", re.DOTALL)


def with_id(predictions: pd.DataFrame, table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The predictions, and after them the column of `table` that says whose each row is."""
    Table(table).require(column, "--id")
    if column in predictions:
        raise InputError(f'--id "{column}" is also the name of a predicted column. Rename it.')
    ids = table[column]
    if pd.api.types.infer_dtype(ids) in ("mixed", "mixed-integer"):  # Parquet needs one type
        ids = ids.map(as_written, na_action="ignore")
    return predictions.join(ids)


def check_scored_file(out: Path, source: Path, id_column: str | None = None) -> None:
    """Raise InputError unless `out` is a new file, or one that holds only earlier predictions."""
    remedy = "Nothing was changed. Name a new file with --out."
    if out.suffix not in (".csv", ".parquet"):
        raise InputError(f'"{out}" ends in neither .csv nor .parquet. {remedy}')
    if not out.exists():
        return
    if source.exists() and out.samefile(source):
        raise InputError(f'"{out}" is the input itself. {remedy}')
    if not _holds_only_predictions(out, id_column):
        raise InputError(f'"{out}" exists, and is not a file of predictions. {remedy}')


def print_predictions(
    predictions: pd.DataFrame, stream: TextIO, id_column: str | None, notify: Notify
) -> None:
    """Write CSV to standard output: exactly to a file, and safely to what may be a terminal."""
    buffer = io.StringIO()
    _write_predictions_csv(predictions, buffer, id_column, notify)
    exact_text = buffer.getvalue()
    text = exact_text if _is_regular_file(stream) else escape_controls_in_csv(exact_text)
    encoding = stream.encoding if stream.isatty() else "utf-8"
    content = text.encode(encoding, "backslashreplace")
    if content.decode(encoding) != exact_text:
        notify(
            "Characters that a terminal would act on or cannot show are printed as backslash "
            "escapes. Give --out for the exact labels and IDs."
        )
    stream.flush()
    stream.buffer.write(content)
    stream.buffer.flush()


def write_scored_file(
    predictions: pd.DataFrame,
    out: Path,
    id_column: str | None = None,
    notify: Notify = warnings.warn,
) -> None:
    """Write `out` whole or not at all."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
            staged = Path(scratch, out.name)
            if out.suffix == ".csv":
                _write_predictions_csv(predictions, staged, id_column, notify)
            else:
                predictions.to_parquet(staged, index=False)
            staged.replace(out)
    except OSError as error:
        raise InputError(
            f'Cannot write "{out}": {error.strerror}. Name another file with --out.'
        ) from error


def _write_predictions_csv(
    predictions: pd.DataFrame, destination: Path | TextIO, id_column: str | None, notify: Notify
) -> None:
    write_csv(predictions, destination, id_column)
    if id_column is not None and (changed := list(filter(is_executable, predictions[id_column]))):
        notify(
            f"{counted(len(changed), 'value')} of {quote(id_column)}, such as {quote(changed[0])}, "
            "got a leading apostrophe, so that a spreadsheet cannot run them as formulas. "
            "A .parquet file for --out keeps them exact."
        )


def _is_regular_file(stream: TextIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:  # an in-memory stream has no descriptor
        return False


def _holds_only_predictions(path: Path, id_column: str | None) -> bool:
    try:
        if path.suffix == ".csv":
            names = list(pd.read_csv(path, nrows=0))
        else:
            names = parquet.read_schema(path).names
    except (OSError, ValueError):
        return False
    return "prediction" in names and all(map(_OUR_COLUMN.fullmatch, set(names) - {id_column}))
