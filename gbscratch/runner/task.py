"""A Task is one piece of work for a slot: a fit, or an explanation. Its result is a Record."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from textwrap import shorten
from traceback import walk_tb
from typing import Any, Literal

from gbscratch.data.dataset import Dataset
from gbscratch.families.base import Family
from gbscratch.marks import differences

Status = Literal["ok", "failed", "timed_out", "skipped"]


@dataclass(frozen=True, eq=False)
class Record:
    """How a task ended, and what it found."""

    key: str
    status: Status = "ok"
    error: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    """As JSON can hold them: an explanation itself, or the `Trained.facts` of a fit."""


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """A pure function of the Dataset, so that its record can be stored under its key."""

    key: str
    """A hash of everything that the result depends on."""
    family: Family

    @abstractmethod
    def perform(self, dataset: Dataset) -> Record:
        """Does the work, in a worker."""

    def failure(self, cause: str | BaseException, status: Status = "failed") -> Record:
        """The record of an attempt that gave no result."""
        if isinstance(cause, BaseException):
            cause = f"{type(cause).__name__}: {one_line(cause)}{self._place_of(cause)}"
        return Record(self.key, status, f"{cause} (in {self})")

    def _place_of(self, error: BaseException) -> str:
        """The last line of a plug-in that the error passed through, if there is one."""
        module = type(self.family).__module__
        places = [
            f", at line {line}, in {frame.f_code.co_qualname}"
            for frame, line in walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == module and not module.startswith("gbscratch.")
        ]
        return places[-1] if places else ""


Steps = Generator[Sequence[Task], list[Any], None]
"""Yields batches of tasks, and is sent the records of each batch, in the same order."""


def warm_up(family: Family, code: Mapping[str, str], _: Dataset) -> None:
    """Readies a worker for the family's tasks, provided that it has the code that keys them."""
    with suppress(Exception):  # whatever goes wrong here goes wrong again in the fit
        family.warm_up()
    gc.freeze()  # the libraries stay loaded, so no collection need go through them again
    if changes := differences(code):
        raise RuntimeError(f"since the run began there is {one_line(', '.join(changes))}")


def one_line(message: object) -> str:
    """An engine's message, cut to a length that suits a table."""
    return shorten(str(message), width=400, placeholder=" ...")
