"""A Model is all that it takes to score a new table: typing, encoding, estimator and labels."""

import json
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.exceptions import InconsistentVersionWarning

from gbscratch.data.dataset import Label, Task
from gbscratch.data.frames import Frame, convert_to_pandas
from gbscratch.data.schema import Schema
from gbscratch.data.table import name_of
from gbscratch.errors import InputError
from gbscratch.families.adapter import Adapter
from gbscratch.families.base import Family
from gbscratch.families.missing_values import describe_new_missing_values
from gbscratch.families.model_metadata import (
    FORMAT,
    METADATA_FILE,
    describe_load_error,
    read_metadata,
    suggest_recovery,
)
from gbscratch.families.reference_outputs import ReferenceOutputs
from gbscratch.families.serialization import deserialize_estimator
from gbscratch.marks import differences, is_python_compatible, users_own
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting

FAMILY_FILE = "family.pkl"


def answer_table(
    predictions: Predictions, classes: tuple[Label, ...], index: pd.Index | None = None
) -> pd.DataFrame:
    """Predictions in the user's labels: `prediction`, then `probability_<label>` for each class."""
    columns = {"prediction": in_labels(predictions.labels, classes)}
    for position, label in enumerate(classes):
        columns[f"probability_{label}"] = np.asarray(predictions.probabilities)[:, position]
    return pd.DataFrame(columns, index)


def in_labels(y: np.ndarray, classes: tuple[Label, ...]) -> np.ndarray | pd.Index:
    """An encoded target as the user wrote it."""
    return pd.Index(classes).take(y) if classes else y


def _warn(notice: str) -> None:
    warnings.warn(notice, stacklevel=3)  # at the line that called `predict`


@dataclass(frozen=True, eq=False)
class Model:
    """A trained family. The command line, Python and MLflow all predict through it."""

    family: Family
    setting: Setting
    schema: Schema
    target: str
    classes: tuple[Label, ...]
    adapter: Adapter
    decision: Decision
    saved_estimator: bytes
    """The file that `family.save` wrote. It is opened on the first prediction."""
    dependencies: dict[str, str] = field(default_factory=dict)
    """The version of each library behind the family, and the hash of each module of the user's."""
    reference_outputs: ReferenceOutputs | None = None
    """What `load` verifies. Without it, `load` requires the user's modules to be unchanged."""

    @property
    def family_name(self) -> str:
        """The name of its row in the leaderboard."""
        return self.family.name

    @property
    def task(self) -> Task:
        """Binary, multiclass or regression."""
        return self.family.task

    @property
    def rows(self) -> int:
        """How many rows it was trained on, validation rows included."""
        return self.adapter.rows

    @cached_property
    def estimator(self) -> Any:
        """The engine's own model. It takes `adapter.encoder`'s output, not the user's table."""
        return deserialize_estimator(self.family, self.saved_estimator)

    @cached_property
    def column_sources(self) -> np.ndarray:
        """For each column that the estimator takes, the position of the user's column behind it."""
        features = [len(column.feature_names) for column in self.schema.columns]
        widths = [encoding.width for encoding in self.adapter.encoder.columns]
        return np.arange(len(features)).repeat(features).repeat(widths)

    @property
    def row_cost(self) -> float:
        """A guess at the nanoseconds that predicting a row takes.

        It is rounded to a power of two, so that a few bytes more in a file change nothing.
        """
        handling = 10 * (len(self.column_sources) + len(self.classes))
        cost = self.family.prediction_cost(len(self.saved_estimator)) + handling
        return 2.0 ** round(math.log2(cost))

    def predict(self, table: Frame, notify: Callable[[str], object] | None = _warn) -> pd.DataFrame:
        """A row for each row of `table`: `prediction`, then each class's probability.

        `notify` is told of levels, and of missing values, that training never saw.
        """
        table = convert_to_pandas(table)
        X = self.schema.transform(table)
        if notify is not None:
            is_complete = [encoding.is_complete for encoding in self.adapter.encoder.columns]
            for notice in (
                *self.schema.about_new_levels(X, name_of(table)),
                *describe_new_missing_values(self.schema, X, is_complete, name_of(table)),
            ):
                notify(notice)
        if len(table):
            predictions = self.decision.apply(self.adapter.predict(self.family, self.estimator, X))
        else:  # most engines refuse an empty array
            labels = np.empty(0, np.int64 if self.classes else np.float64)
            predictions = Predictions(labels, np.empty((0, len(self.classes))))
        return answer_table(predictions, self.classes, table.index)

    def save(self, folder: str | Path) -> None:
        """Writes the Model into a folder of its own."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        reference = self.reference_outputs
        card = {
            "format": FORMAT,
            "family": self.family_name,
            "dependencies": self.dependencies,
            "setting": self.setting,
            "target": self.target,
            "classes": self.classes,
            "decision": self.decision.model_dump(mode="json"),
            "schema": self.schema.model_dump(mode="json"),
            "adapter": self.adapter.model_dump(mode="json"),
            "reference_outputs": reference and reference.model_dump(mode="json"),
        }
        (folder / METADATA_FILE).write_text(json.dumps(card), encoding="utf-8")
        (folder / FAMILY_FILE).write_bytes(cloudpickle.dumps(self.family))
        (folder / self.family.model_file).write_bytes(self.saved_estimator)

    @classmethod
    def load(cls, folder: str | Path) -> "Model":
        """Opens a saved Model. Like any pickle it can run code, so open only those you trust."""
        folder = Path(folder)
        if inner := next(folder.glob(f"models/*/{METADATA_FILE}"), None):
            raise InputError(f"{folder} is a run folder. Name a model in it: {inner.parent}")
        metadata = read_metadata(folder)
        dependencies = metadata.get("dependencies", {})
        reference = metadata.get("reference_outputs")
        _check_dependencies(folder, dependencies, has_reference_outputs=reference is not None)
        try:
            # The reference outputs decide whether another scikit-learn will do, not its version.
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
                family = cloudpickle.loads((folder / FAMILY_FILE).read_bytes())
                model = cls(
                    family=family,
                    setting=metadata["setting"],
                    schema=Schema.model_validate(metadata["schema"]),
                    target=metadata["target"],
                    classes=tuple(metadata["classes"]),
                    adapter=Adapter.model_validate(metadata["adapter"]),
                    decision=Decision.model_validate(metadata["decision"]),
                    saved_estimator=(folder / family.model_file).read_bytes(),
                    dependencies=dependencies,
                    reference_outputs=reference and ReferenceOutputs.model_validate(reference),
                )
                estimator = model.estimator  # so that a corrupted file is reported here
            outputs = model.reference_outputs
            if outputs is None or outputs.is_reproduced_by(family, model.adapter, estimator):
                return model
        except ModuleNotFoundError as error:
            raise InputError(
                f"The model in {folder} needs the module {error.name}. Install it, or name its "
                "directory in PYTHONPATH."
            ) from error
        except Exception as error:  # each engine has its own exceptions for a bad file
            raise describe_load_error(folder, error, dependencies) from error
        raise InputError(
            f"The model in {folder} no longer reproduces the predictions that were saved with it. "
            + suggest_recovery(dependencies)
        )


def _check_dependencies(
    directory: Path, dependencies: dict[str, str], has_reference_outputs: bool
) -> None:
    """Raises for the changes that the reference outputs cannot detect."""
    if not is_python_compatible(dependencies):
        raise InputError(
            f"The model in {directory} contains its family's bytecode, which runs only on the "
            f"Python that saved it, {dependencies['python']}. Use that minor version, or run the "
            "benchmark again."
        )
    if not has_reference_outputs and (changes := differences(users_own(dependencies))):
        raise InputError(
            f"The model in {directory} was trained with modules of your own, and now there is "
            f"{', '.join(changes)}. Make them importable as they were, or run the benchmark again."
        )
