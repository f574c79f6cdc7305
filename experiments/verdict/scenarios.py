"""Generated tables on which the true skill of every family is known.

The target depends on hidden columns, and each family sees them through noise of its own. Families
with equally strong noise are interchangeable, so their true skill is equal by symmetry. Stronger
noise makes a family worse, and by how much is measured on fresh rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from gbscratch.analysis.comparison import FoldScores, paired_test, with_bootstraps
from gbscratch.data.dataset import Dataset
from gbscratch.data.schema import Schema
from gbscratch.protocol.experiment import Experiment
from gbscratch.protocol.predictions import Predictions
from gbscratch.runner.plan import make_plan

MARGIN = 0.01
EFFECTS = np.array([2.0, 1.5, 1.0, 0.5])
LOGISTIC = partial(LogisticRegression, solver="liblinear", random_state=0)
TREE = partial(DecisionTreeClassifier, max_depth=6, random_state=0)


@dataclass(frozen=True)
class Scenario:
    """A kind of table, and the families that meet on it."""

    name: str
    model: Callable[[], BaseEstimator]
    metric: str
    rows: int
    families: int
    noise: float
    """How strongly the equal families' columns are blurred, against a column's own spread of 1."""
    protocol: str = "standard"
    offset: float = 0.0
    """Below 0, it makes the positive class rare, so that thresholds are chosen."""
    in_time: bool = False
    chance: float = 1.0
    """The spread of the part of the target that no column explains."""


SCENARIOS = (
    Scenario("small table", LOGISTIC, "f1", rows=500, families=7, noise=0.15),
    Scenario("two near-perfect", LOGISTIC, "f1", rows=600, families=2, noise=0.04, chance=0.1),
    Scenario("unstable trees", TREE, "accuracy", rows=1_000, families=5, noise=0.2),
    Scenario("rare positives", LOGISTIC, "f1", rows=2_000, families=3, noise=0.15, offset=-3),
    Scenario("ranking", LOGISTIC, "roc_auc", rows=8_000, families=3, noise=0.05),
    Scenario("probabilities", LOGISTIC, "log_loss", rows=1_000, families=4, noise=0.15),
    Scenario("small regression", Ridge, "rmse", rows=300, families=7, noise=0.1),
    Scenario("large regression", Ridge, "rmse", rows=10_000, families=4, noise=0.03),
    Scenario("folds in time", Ridge, "mae", rows=1_000, families=4, noise=0.1, in_time=True),
    Scenario("3 x 5 folds", Ridge, "rmse", rows=500, families=4, noise=0.1, protocol="thorough"),
)


def draw(scenario: Scenario, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Hidden columns, and the target that depends on them."""
    hidden = rng.normal(size=(rows, len(EFFECTS)))
    outcome = hidden @ EFFECTS + scenario.offset + scenario.chance * rng.normal(size=rows)
    return hidden, outcome if scenario.model is Ridge else (outcome > 0).astype(np.int64)


class Table:
    """One generated data set, split and scored as a run would."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.scenario, self.rng = scenario, rng
        self.hidden, self.y = draw(scenario, scenario.rows, rng)
        task = "regression" if scenario.model is Ridge else "binary"
        order = np.arange(scenario.rows)
        dataset = Dataset(
            name=scenario.name,
            X=pd.DataFrame(self.hidden),
            y=self.y,
            task=task,
            target="y",
            classes=(0, 1) if task == "binary" else (),
            schema=Schema(columns=()),
            row_numbers=order,
            times=order.astype(float) if scenario.in_time else None,
        )
        experiment = Experiment(
            protocol=scenario.protocol, metric=scenario.metric, margin=MARGIN, families=("linear",)
        )
        plan = make_plan(experiment, dataset)
        self.metric, self.splits = plan.metric, plan.splits
        self.judge, self.test = plan.judge(plan.entrants[0]), paired_test(plan)

    def fold_scores(self, noise: float) -> FoldScores:
        """The cross-validated scores of a new family that sees the columns through that noise."""
        decided = self.judge.decide_folds(self._cross_validate(noise)[1])
        folds = zip(self.judge.folds, decided, strict=True)
        scores = [self.metric.score_or_nan(self.y[rows], said, None) for rows, said in folds]
        return with_bootstraps(np.array(scores), self.judge, decided, seed=0)

    def true_score(self, noise: float, hidden: np.ndarray, y: np.ndarray) -> float:
        """What such a family's fold models score on fresh rows."""
        models, held_out = self._cross_validate(noise)
        X = self._blur(hidden, noise)
        answers = (
            self.judge.learn(held_out, without=fold).apply(self._predict(model, X))
            for fold, model in enumerate(models)
        )
        return float(np.mean([self.metric.score_or_nan(y, answer, None) for answer in answers]))

    def _cross_validate(self, noise: float) -> tuple[list[BaseEstimator], list[Predictions]]:
        X, folds = self._blur(self.hidden, noise), self.splits.folds
        models = [self.scenario.model().fit(X[fold.train], self.y[fold.train]) for fold in folds]
        pairs = zip(models, folds, strict=True)
        return models, [self._predict(model, X[fold.held_out]) for model, fold in pairs]

    def _blur(self, hidden: np.ndarray, noise: float) -> np.ndarray:
        return hidden + noise * self.rng.normal(size=hidden.shape)

    def _predict(self, model: BaseEstimator, X: np.ndarray) -> Predictions:
        if isinstance(model, Ridge):
            return Predictions(model.predict(X))
        probabilities = model.predict_proba(X)
        return Predictions(probabilities.argmax(axis=1), probabilities)
