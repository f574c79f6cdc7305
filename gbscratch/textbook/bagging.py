"""Bagging, the rival: average deep trees that never see each other's mistakes.

Each learner gets its own sample of the rows, drawn with replacement. Their errors partly cancel,
so more learners only steady the average. A sample leaves out about 37% of the rows, so every row
can be predicted by learners that never saw it: the out-of-bag score needs no held-out rows.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state

from gbscratch.textbook.inputs import fresh, new_rows, training_rows
from gbscratch.textbook.tree import ClassificationTree, RegressionTree


@dataclass(eq=False, repr=False)
class Bagging(BaseEstimator, ABC):
    """The algorithm. `learner` is by default a tree of any depth.

    Attributes:
        learners_: The fitted learners.
        oob_score_: R² or accuracy on the rows that some sample left out; NaN if under two were.
    """

    n_estimators: int = 50
    learner: BaseEstimator | None = None
    random_state: int | None = 0
    _tree: ClassVar[type[BaseEstimator]]

    @abstractmethod
    def _opinion(self, learner: Any, X: np.ndarray) -> np.ndarray:
        """What is averaged, with a row for each row."""

    @abstractmethod
    def _answer(self, average: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _score(self, y: np.ndarray, answers: np.ndarray) -> float: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fits each learner to its sample, and asks it about the other rows."""
        X, y, _ = training_rows(self, X, y)
        random = check_random_state(self.random_state)
        template = self._tree() if self.learner is None else self.learner
        self.learners_ = []
        total, count = np.zeros((len(X), 1)), np.zeros((len(X), 1))
        for _ in range(self.n_estimators):
            sample = random.randint(len(X), size=len(X))
            learner = fresh(template, random).fit(X[sample], y[sample])
            self.learners_.append(learner)
            left_out = ~np.isin(np.arange(len(X)), sample)[:, None]
            total, count = total + left_out * self._opinion(learner, X), count + left_out
        asked = count[:, 0] > 0
        answers = self._answer(total[asked] / count[asked])
        self.oob_score_ = self._score(y[asked], answers) if asked.sum() > 1 else np.nan
        return self

    def _staged_averages(self, X: ArrayLike) -> Iterator[np.ndarray]:
        X, total = new_rows(self, X), np.zeros(1)
        for count, learner in enumerate(self.learners_, start=1):
            total = total + self._opinion(learner, X)
            yield total / count

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The predictions of the first learner, of the first two, and so on."""
        return map(self._answer, self._staged_averages(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The prediction of all the learners together."""
        return deque(self.staged_predict(X), maxlen=1).pop()


class BaggedRegressor(RegressorMixin, Bagging):
    """The mean of the learners' predictions."""

    _tree = RegressionTree
    _score = staticmethod(r2_score)

    def _opinion(self, learner: Any, X: np.ndarray) -> np.ndarray:
        return learner.predict(X)[:, None]

    def _answer(self, average: np.ndarray) -> np.ndarray:
        return average[:, 0]


class BaggedClassifier(ClassifierMixin, Bagging):
    """The learners' majority vote."""

    _tree = ClassificationTree
    _score = staticmethod(accuracy_score)

    def _opinion(self, learner: Any, X: np.ndarray) -> np.ndarray:
        return learner.predict(X)[:, None] == self.classes_

    def _answer(self, average: np.ndarray) -> np.ndarray:
        return self.classes_[average.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the votes."""
        return deque(self._staged_averages(X), maxlen=1).pop()
