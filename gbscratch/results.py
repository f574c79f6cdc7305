"""What `benchmark` returns: the findings, able to predict and to show their report."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gbscratch.analysis import results, suite
from gbscratch.data.frames import Frame, convert_to_pandas
from gbscratch.data.reading import named, read_table
from gbscratch.data.row_alignment import predict_data_rows
from gbscratch.data.spec import ReadOptions
from gbscratch.errors import InputError
from gbscratch.outputs import cells
from gbscratch.outputs.figures import Figure
from gbscratch.outputs.report import render_for_notebook
from gbscratch.protocol.documents import validate

Table: TypeAlias = Frame | str | Path


@dataclass(frozen=True, eq=False, repr=False)
class Results(results.Results):
    """What a benchmark found: `.verdict`, `.leaderboard`, `.trials` and `.predict`."""

    folder: Path
    """The run folder."""
    figures: tuple[Figure, ...]
    model_uri: str | None
    """The recommended model in MLflow, if it was logged."""

    def predict(self, table: Table, family: str | None = None, **reading: Any) -> pd.DataFrame:
        """Score a frame or a file: `prediction` in your own labels, then the probabilities.

        The recommended family predicts, unless `family` names another. It and the leader are
        refitted on all rows; any other family predicts with its tested model.
        It takes the `reading` options of `benchmark`, such as `encoding="cp1252"`.
        A row that is not data, such as a subtotal, has missing values in every column.
        """
        selected = self.recommended if family is None else self[family]
        if selected is None:
            raise InputError("No family finished, so this run has no model to predict with.")
        model = selected.deployment_model
        options = validate(ReadOptions, reading, origin=None)
        if isinstance(table, str | Path):
            table = read_table(table, options, expected=model.schema.sources)
            for notice in table.attrs["notices"]:
                warnings.warn(notice, stacklevel=2)
        elif reading:
            table = named(convert_to_pandas(table), "the table", options)
        notices: list[str] = []
        predict = partial(model.predict, notify=notices.append)
        predictions = predict_data_rows(predict, table, model.schema, notices.append)
        for notice in notices:
            warnings.warn(notice, stacklevel=2)
        return predictions

    def __repr__(self) -> str:
        return f"{cells.leaderboard(self).to_string(index=False)}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        return render_for_notebook(self, self.figures)


@dataclass(frozen=True, eq=False, repr=False)
class Suite(suite.Suite):
    """What a benchmark of several tables found. `suite["iris"]` is that table's Results."""

    folder: Path
    """The run folder, which holds one for each table."""
    figures: tuple[Figure, ...]

    def __repr__(self) -> str:
        return f"{self.ranks.to_string()}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        return render_for_notebook(self, self.figures)
