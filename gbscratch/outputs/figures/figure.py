"""A Figure: a finished picture, and what its readers need to know of it."""

from typing import Literal

from pydantic import BaseModel, Field

Topic = Literal["verdict", "scores", "errors", "tuning", "rounds", "columns"]


class Figure(BaseModel, frozen=True):
    """One file of a run folder's `figures/`."""

    name: str = Field(pattern=r"^[^/\\]+\.png$")
    topic: Topic
    """Where it goes in the report."""
    title: str
    caption: str
    run: str | None
    """The name of the run that it shows, or None for a whole suite."""
    family: str | None
    """The one family that it shows, if it is about only one."""
    shows_rows: bool
    """Whether a mark in it stands for a single row of the table."""
    png: bytes = Field(b"", exclude=True, repr=False)
