"""A Question asks which columns a Model uses. Its answer is stored like a fit."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

from gbscratch.data.dataset import Dataset
from gbscratch.families.model import Model
from gbscratch.protocol.documents import Section
from gbscratch.runner.task import Record, Task


@dataclass(frozen=True, eq=False)
class Question(Task):
    """An explanation to be made."""

    topic: str
    model: Model
    explain: Callable[[Model, Dataset], Section]

    def __str__(self) -> str:
        return self.topic

    def perform(self, dataset: Dataset) -> Record:
        try:
            with warnings.catch_warnings(action="ignore"):  # the fit has already reported its own
                answer = self.explain(self.model, dataset)
        except (Exception, SystemExit) as error:
            return self.failure(error)
        return Record(self.key, facts={"answer": answer.model_dump_json()})
