"""Any scikit-learn estimator as a family, from a few lines of TOML."""

import json
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from gbscratch.data.dataset import Task
from gbscratch.families.base import Family, Trained, Training, recipe


class EstimatorFamily(Family):
    """A scikit-learn estimator, named as "module:Class"."""

    def __init__(self, task: Task, rows: int, estimator: str) -> None:
        super().__init__(task, rows)
        self.estimator = estimator
        example = self.engine()()
        tags = get_tags(example)
        if tags.estimator_type not in ("classifier", "regressor"):
            raise TypeError("it is neither a classifier nor a regressor")
        classifier = tags.estimator_type == "classifier"
        self.tasks = ("binary", "multiclass") if classifier else ("regression",)
        self.takes_missing = tags.input_tags.allow_nan
        self.takes_weights = has_fit_parameter(example, "sample_weight")
        # Those that take gaps are trees, which ignore scale. Most of the others depend on it.
        self.standardise = not self.takes_missing

    def parameters(self) -> Iterable[str]:
        return self.engine()().get_params()

    def identity(self) -> str:
        return json.dumps([self.estimator, self.standardise])

    def fit(self, training: Training) -> Trained:
        ours = {"random_state": training.seed, "n_jobs": 1}
        params = {name: ours[name] for name in self.parameters() if name in ours} | training.setting
        weighting = {} if training.weights is None else {"sample_weight": training.weights}
        model = self.engine()(**params)
        model.fit(training.X, training.y, **weighting)
        return Trained(
            model, native_params=recipe(type(model), params, standardised=self.standardise)
        )

    def engine(self) -> Any:
        """The estimator class."""
        return resolve_name(self.estimator)
