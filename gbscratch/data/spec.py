"""What the user says about a table: the `[data]` table of an experiment, and the command line."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ReadOptions(BaseModel):
    """Settings for what a file cannot tell about itself. Most files need none."""

    # Without a header, columns are named 0, 1, ..., and labels are often numbers.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    header: bool | None = Field(None, description="Whether the table has a row of column names.")
    skip_rows: int | None = Field(None, ge=0, description="The number of lines above the table.")
    encoding: str | None = Field(None, description="The encoding of a text file, if not UTF-8.")
    separator: str | None = Field(None, description='The character between cells, or "tab".')
    decimal: Decimal | None = Field(None, description="The decimal mark: a point or a comma.")
    date_order: DateOrder | None = Field(None, description="How to read a date like 01/02/2024.")
    sheet: str | None = Field(None, description="The sheet of a workbook that holds the table.")
    na_values: tuple[str, ...] | None = Field(None, description="Further markers of missing cells.")
    quotes: bool | None = Field(None, description="Whether double quotes enclose cells.")
    drop_rows: tuple[str, ...] | None = Field(
        None, description="Rows that are not data, each as TEXT or COLUMN=TEXT; * is a wildcard."
    )
    keep_rows: tuple[str, ...] | None = Field(
        None, description="Rows that are data although they look like totals or notes."
    )


class DataSpec(ReadOptions):
    """Where a table is, what to predict, and the part that each column plays."""

    source: str | None = Field(None, description="A path, a URL, or sklearn:NAME.")
    sha256: str | None = Field(None, description="The file's SHA-256; required with a URL.")
    target: str | None = Field(None, description="The column to predict.")
    task: Literal["binary", "multiclass", "regression"] | None = Field(
        None, description="The kind of prediction, if not the one that the target suggests."
    )
    positive: bool | str | None = Field(None, description="The positive class of a binary task.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out.")
    keep: tuple[str, ...] = Field((), description="Columns to use that would be left out.")
    categorical: tuple[str, ...] = Field((), description="Columns whose values are codes.")
    group: str | None = Field(None, description="A column of entities that no split may divide.")
    time: str | None = Field(None, description="A column that orders rows from past to future.")
    weight: str | None = Field(None, description="A column of row weights.")
    test: str | None = Field(None, description="A separate file of test rows.")
    keep_duplicates: bool = Field(False, description="Split copied rows like any others.")
