"""AdaBoost, which came first: reweight the rows in place of fitting residuals.

Each round fits a classifier to the weighted rows, gives it a say that grows with its accuracy, and
makes the rows that it got wrong heavier. That turns out to be boosting on the loss exp(-y F), with
y = ±1. Beyond two classes this is the variant called SAMME.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from gbscratch.textbook.inputs import labelled_rows, new_rows, training_rows
from gbscratch.textbook.tree import ClassificationTree

LEAST_ERROR = 1e-16
"""A tree that is never wrong would have an infinite say."""


@dataclass(eq=False, repr=False)
class AdaBoost(ClassifierMixin, BaseEstimator):
    """A weighted vote of small trees.

    Attributes:
        trees_, errors_, says_: Each round's tree, its weighted error, and its weight in the vote.
    """

    n_estimators: int = 50
    max_depth: int | None = 1

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds trees, and stops after one that is perfect or no better than a guess."""
        X, y, weights = training_rows(self, X, y, sample_weight)
        wrong_answers = max(1, len(self.classes_) - 1)
        self.trees_, self.errors_, self.says_ = [], [], []
        for _ in range(self.n_estimators):
            tree = ClassificationTree(self.max_depth).fit(X, y, weights)
            wrong = tree.predict(X) != y
            error = np.average(wrong, weights=weights)
            say = np.log(wrong_answers * (1 - error) / max(error, LEAST_ERROR)) / 2
            self.trees_.append(tree)
            self.errors_.append(error)
            self.says_.append(say)
            if error == 0 or say <= 0:
                break
            weights = _reweighted(weights, wrong, say)
        return self

    def staged_weights(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[np.ndarray]:
        """Given the training rows, their weights after each round."""
        X, y, weights = labelled_rows(self, X, y, sample_weight)
        for tree, say in zip(self.trees_, self.says_, strict=True):
            weights = _reweighted(weights, tree.predict(X) != y, say)
            yield weights

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The class that leads the vote after each round."""
        X = new_rows(self, X)
        votes = np.zeros((len(X), len(self.classes_)))
        for tree, say in zip(self.trees_, self.says_, strict=True):
            votes += say * (tree.predict(X)[:, None] == self.classes_)
            yield self.classes_[votes.argmax(axis=1)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class that wins the vote."""
        return deque(self.staged_predict(X), maxlen=1).pop()


def _reweighted(weights: np.ndarray, wrong: np.ndarray, say: float) -> np.ndarray:
    """Under the new weights the last tree is as good as a guess, so the next must differ."""
    weights = weights * np.exp(np.where(wrong, say, -say))
    return weights / weights.sum()
