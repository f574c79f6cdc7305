"""A Schema turns a table into the columns that models see."""

from functools import cache
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict

from gbscratch.data.columns import Categorical, Column, Feature
from gbscratch.data.frames import Frame
from gbscratch.data.table import Table, has_text_names, with_text_names
from gbscratch.data.wording import counted, listing, quote
from gbscratch.errors import InputError, suggest


class Schema(BaseModel):
    """The columns of the training table that are used, and how its text was read."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    columns: tuple[Column, ...]
    conventions: dict[str, str | None] = {}
    """The decimal mark and the date order, for tables that do not show their own."""
    na_values: tuple[str, ...] = ()
    """The markers of --na-values, which also apply in prediction."""
    is_legacy: bool = True
    """Whether version 0.1 learned it, so that cells must be read as that version did."""

    @property
    def sources(self) -> list[str]:
        """The user's names of the columns that a table needs."""
        return [column.name for column in self.columns]

    @property
    def kinds(self) -> dict[str, str]:
        """The user's name -> numeric, categorical, boolean or date."""
        return {column.name: column.kind for column in self.columns}

    @property
    def feature_names(self) -> dict[str, str]:
        """x0, x1, ... -> the name to show, such as "age" or "joined (month)"."""
        return _numbered([name for column in self.columns for name in column.feature_names])

    @property
    def feature_sources(self) -> dict[str, str]:
        """x0, x1, ... -> the user's column that it comes from. A date gives several."""
        return _numbered([column.name for column in self._feature_columns])

    @property
    def _feature_columns(self) -> list[Column]:
        return [column for column in self.columns for _ in column.feature_names]

    def transform(self, frame: Frame) -> dict[str, Feature]:
        """The features of each row of `frame`, whose columns are matched by name."""
        table = self.open_table(frame if has_text_names(frame) else with_text_names(frame))
        self.require_sources(table)
        return self.encode(table)

    def open_table(self, frame: pd.DataFrame) -> Table:
        """A Table that parses the cells of `frame` with the conventions of the training table."""
        return Table(
            frame,
            self.conventions,
            self.sources,
            na_values=self.na_values,
            is_legacy=self.is_legacy,
        )

    def require_sources(self, table: Table) -> None:
        """Raise unless `table` has every column that is needed."""
        if missing := [name for name in self.sources if name not in table]:
            spare = table.frame.columns.difference(self.sources, sort=False)
            raise InputError(
                f"No column {listing(missing)} in {table.name}. Add or rename what is missing. "
                f"{suggest(missing[0], spare) if len(spare) else ''}".strip()
            )

    def encode(self, table: Table) -> dict[str, Feature]:
        """The features of a table that is known to have the columns."""
        encoded = table.map(lambda column: column.encode(table), self.columns)
        return _numbered([feature for each in encoded for feature in each])

    def about_new_levels(self, features: dict[str, Feature], table_name: str) -> list[str]:
        """A notice for each column with new levels: a recoded one would quietly lose its effect."""
        notices: list[str] = []
        if all(column.kind != "categorical" for column in self.columns):
            return notices
        for column, feature in zip(self._feature_columns, features.values(), strict=True):
            if not (isinstance(column, Categorical) and isinstance(feature, pd.Categorical)):
                continue
            if new := column.new_levels(feature.categories.tolist()):
                rows = counted(int(feature.isin(new).sum()), "row")
                notices.append(
                    f"In {rows} of {table_name}, {quote(column.name)} has a level that training "
                    f"never saw: {listing(new)}. If it is a known one renamed, change it back."
                )
        return notices


def _numbered(items: list) -> dict:
    return dict(zip(_list_feature_keys(len(items)), items, strict=True))


@cache
def _list_feature_keys(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))
