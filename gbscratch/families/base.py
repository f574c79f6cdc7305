"""A Family is one kind of model. This is the whole interface, for built-ins and plug-ins alike."""

import json
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, Self, TypeVar

import cloudpickle
import numpy as np
import pyarrow

from gbscratch.data.dataset import Task
from gbscratch.protocol.objective import Objective
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import EarlyStopping, Setting

Converted = TypeVar("Converted")

# The names under which the engines take a training objective.
OBJECTIVE_PARAMETERS = frozenset(
    {"objective", "objective_type", "app", "application", "loss", "loss_function", "criterion"}
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as an engine takes them."""

    X: np.ndarray
    """float64, (rows, columns), with no infinities."""
    y: np.ndarray
    """Classes as 0, 1, ... with none absent from the training rows; or float64 values."""
    weights: np.ndarray | None
    """Positive, and scaled so that those of the training rows have a mean of 1."""


@dataclass(frozen=True, eq=False)
class Training(Sample):
    """The rows to learn from, and all else that one fit may depend on."""

    setting: Setting
    seed: int
    categorical: list[int]
    """The columns of `X` that hold the codes of levels (0, 1, ..., or NaN)."""
    validation: Sample
    """Rows to stop on. It is empty unless the family `stops_early`."""
    stopping: EarlyStopping
    is_final: bool
    """Whether the model is saved and its training loss shown. Other fits can spare that work."""
    # No argument, so that a Training made from this one with other rows starts afresh.
    conversions: dict[type, tuple[Any, Any]] = field(default_factory=dict, init=False, repr=False)

    def once(
        self, family: "Family", convert: Callable[[], Converted], depending_on: Any = None
    ) -> Converted:
        """What `convert` makes of these rows, kept for the family's next fit on them.

        It is made again when `depending_on`, which holds the parameters that it uses, changes.
        """
        kind = type(family)
        if kind not in self.conversions or self.conversions[kind][0] != depending_on:
            self.conversions[kind] = depending_on, convert()
        return self.conversions[kind][1]

    @property
    def binary(self) -> bool:
        """For a classifier: whether these rows hold just two classes."""
        return bool(self.y.max() == 1)


@dataclass(frozen=True, eq=False)
class Trained:
    """What a fit returns. Losses have one entry for each round."""

    model: Any
    rounds: int | None = None
    """The rounds, or trees, that `model` predicts with."""
    validation_loss: Sequence[float] | np.ndarray | None = None
    training_loss: Sequence[float] | np.ndarray | None = None
    native_params: dict[str, Any] = field(default_factory=dict)
    """How to build this model in the engine's own library: see `recipe`."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What `Family.same_fit` needs to know of this fit, as JSON can hold it."""
    metric_name: str | None = None
    """The engine's name for the losses. The default is log loss, or the family's objective."""
    best_round: int | None = None
    """Counted from 1. The default is the round of the least validation loss."""


def recipe(kind: type, params: Mapping[str, Any], **notes: Any) -> dict[str, Any]:
    """An estimator's class under its shortest name, its parameters, and what else a fit needs."""
    packages = accumulate(kind.__module__.split("."), "{}.{}".format)
    offering = (
        name for name in packages if getattr(sys.modules.get(name), kind.__name__, 0) is kind
    )
    home = next(offering, kind.__module__)
    return {"estimator": f"{home}:{kind.__name__}", "params": dict(params), **notes}


class Family(ABC):
    """Subclass this, set `name`, and write `fit`. The docstring's first line describes it."""

    name: str
    tasks: tuple[Task, ...] = ("binary", "multiclass", "regression")
    simplicity: int = 50
    """Lower is simpler. Of families that do equally well, the simplest is recommended."""
    start: Mapping[str, Any] | None = None
    search: Mapping[str, Sequence[Any]] | None = None
    space: Mapping[str, Sequence[Any] | Mapping[str, Any]] | None = None
    """What TPE searches in place of the grid: a list of values or a range for each parameter."""
    stops_early: bool = False
    """Whether validation rows are set aside for it."""
    max_levels: float = 0
    """A column with more levels than this arrives as numbers: one-hot or target-encoded."""
    min_category_rows: int = 0
    """The engine cannot split on a smaller category. A column of such is target-encoded."""
    takes_missing: bool = False
    """If not, a gap is filled with the median and flagged in a column of its own."""
    takes_weights: bool = True
    takes_objective: bool = False
    """Whether `fit` trains and stops on absolute error when `minimizes_absolute_error`."""
    stopping_parameters: frozenset[str] = frozenset()
    """The parameters that cap the rounds or stop early. If there are any, `fit` can also train
    exactly `max_rounds` rounds without validation rows, as it must when `stops_early` is False."""
    standardise: bool = False
    model_file: str = "model.pkl.zst"
    untuned: bool = False
    """Set by the protocol of that name: the engine is to be left at its own defaults."""
    metric_objective: Objective = "squared_error"
    """Set from the run's metric if the family `takes_objective`. Classifiers ignore it."""

    def __init_subclass__(cls) -> None:
        # These describe one implementation of `fit`, so an override does not inherit them.
        if "fit" in vars(cls):
            names = {"same_fit", "takes_objective", "stopping_parameters", "min_category_rows"}
            for name in names - vars(cls).keys():
                setattr(cls, name, getattr(Family, name))

    def __init__(self, task: Task, rows: int) -> None:
        self.task = task
        self.rows = rows
        """The size of the whole data set, so that all its fits use the same `variant`."""

    @property
    def classifies(self) -> bool:
        """Whether the target is a class, and not a number."""
        return self.task != "regression"

    @property
    def minimizes_absolute_error(self) -> bool:
        """True for percentage error too, whose factor 1/|y| arrives in the rows' weights."""
        return self.metric_objective != "squared_error"

    def copy_with(self, **attributes: Any) -> Self:
        """A copy of the family with these attributes replaced."""
        family = copy(self)
        vars(family).update(attributes)
        return family

    def adapt_to_setting(self, setting: Setting) -> Self:
        """A copy of the family as it fits `setting`, whose objective overrides the metric's."""
        has_own_objective = not OBJECTIVE_PARAMETERS.isdisjoint(setting)
        return self.copy_with(
            metric_objective="squared_error" if has_own_objective else self.metric_objective,
            min_category_rows=0 if self.untuned else self.min_category_rows,
        )

    @abstractmethod
    def fit(self, training: Training) -> Trained:
        """Trains one model, on one thread."""

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        """Predicts with `Trained.model`. As it stands, this suits any scikit-learn estimator."""
        labels = np.ravel(model.predict(X))
        if self.classifies and hasattr(model, "predict_proba"):
            return Predictions(labels, probabilities=model.predict_proba(X))
        if self.classifies and hasattr(model, "decision_function"):
            return Predictions(labels, scores=model.decision_function(X))
        return Predictions(labels)

    def read_output(self, output: np.ndarray) -> Predictions:
        """Predicted values; or probabilities, of every class or of the second of two."""
        if not self.classifies:
            return Predictions(output)
        probabilities = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        return Predictions(probabilities.argmax(axis=1), probabilities)

    def shap(self, model: Any, X: np.ndarray) -> np.ndarray:
        """SHAP values of the raw output, as (rows, outputs, columns + 1), the expected value last.

        Two classes have one output. Write this only if the engine has a routine of its own.
        """
        raise NotImplementedError

    @property
    def has_shap(self) -> bool:
        """Whether it has written `shap`."""
        return type(self).shap is not Family.shap

    def save(self, model: Any, path: Path) -> None:
        """Writes `Trained.model` to one file."""
        with pyarrow.output_stream(path, compression="zstd") as file:  # forests shrink fivefold
            cloudpickle.dump(model, file)

    def load(self, path: Path) -> Any:
        """Reads what `save` wrote."""
        with pyarrow.input_stream(path, compression="zstd") as file:
            return cloudpickle.load(file)

    def parameters(self) -> Iterable[str]:
        """The names that a setting may use."""
        return [*(self.start or ()), *(self.search or ()), *(self.space or ())]

    def variant(self, setting: Setting) -> str | None:
        """A label for the cheaper method that stands in at this size, if one does."""
        return None

    def effort(self, setting: Setting) -> float:
        """A guess at a setting's cost beside the family's others, to project and order the work."""
        return 1.0

    def prediction_cost(self, saved_bytes: int) -> float:
        """A guess at the nanoseconds for one row, from the model's size. It bounds explanations.

        As it stands, this suits a model that reads all of itself for each row, as an SVM does.
        """
        return saved_bytes

    def same_fit(self, setting: Setting, facts: Mapping[str, Any], other: Setting) -> bool:
        """Whether `Trained.facts` of a fit at `setting` prove that `other` would give that fit."""
        return False

    def identity(self) -> str:
        """What tells this family from others that share its source file."""
        return json.dumps([type(self).__qualname__, self.standardise, self.untuned])

    def warm_up(self) -> None:  # noqa: B027 (optional, so not abstract)
        """Pays one-off costs, such as an import, before a process's first fit is timed."""


class Booster(Family):
    """Gradient-boosted trees. They take the start and search of the protocol's `[boosters]`."""

    simplicity = 40
    stops_early = True
    takes_missing = True
    max_levels = math.inf

    @abstractmethod
    def engine(self) -> Any:
        """The estimator class for this task. Import it here, so that only its fits pay for that."""

    def parameters(self) -> Iterator[str]:
        yield from ("learning_rate", "max_depth")  # the usual two are found without an import
        yield from self.engine()().get_params()

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        return self.read_output(model.predict_proba(X) if self.classifies else model.predict(X))

    def prediction_cost(self, saved_bytes: int) -> float:
        """A row follows one path through each tree."""
        return saved_bytes / 30

    def effort(self, setting: Setting) -> float:
        """Each level makes a tree dearer, and a lower rate needs more trees."""
        match setting:
            case {"max_depth": int(depth), "learning_rate": float(rate)} if depth > 0 and rate > 0:
                return 1.7 ** min(depth, 10) / math.sqrt(rate)
        return 1.0

    def warm_up(self) -> None:
        self.engine()
