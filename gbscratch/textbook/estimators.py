"""Boosting for numbers and for classes. They differ only in the loss, and in how F is read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from gbscratch.textbook.boosting import Boosting
from gbscratch.textbook.losses import AbsoluteError, Huber, LogLoss, Loss, SoftmaxLoss, SquaredError


@dataclass(eq=False, repr=False, kw_only=True)
class TextbookRegressor(RegressorMixin, Boosting):
    """Gradient boosting for a number. The score is the prediction."""

    loss: str = "squared_error"
    huber_delta: float = 1.0

    def _choose_loss(self) -> Loss:
        losses = {
            "squared_error": SquaredError(),
            "absolute_error": AbsoluteError(),
            "huber": Huber(self.huber_delta),
        }
        if self.loss not in losses:
            raise ValueError(f"loss must be one of {', '.join(losses)}, not {self.loss!r}.")
        return losses[self.loss]

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The start, plus every round's step."""
        return self._scores(X)[:, 0]

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The predictions after each round."""
        return (F[:, 0] for F in self.staged_scores(X))


class TextbookClassifier(ClassifierMixin, Boosting):
    """Gradient boosting on log loss. Beyond two classes, a round has a tree for each class."""

    def _choose_loss(self) -> Loss:
        if len(self.classes_) < 2:
            raise ValueError("y holds one class only. Give rows of at least two.")
        return LogLoss() if len(self.classes_) == 2 else SoftmaxLoss()

    def _targets(self, y: np.ndarray) -> np.ndarray:
        if unknown := np.setdiff1d(y, self.classes_).tolist():
            raise ValueError(f"No training row has the class {unknown[0]!r}. Leave its rows out.")
        indicators = (y[:, None] == self.classes_).astype(float)
        return indicators[:, 1:] if len(self.classes_) == 2 else indicators

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The log odds of the second class; or beyond two classes, a score for each."""
        F = self._scores(X)
        return F[:, 0] if F.shape[1] == 1 else F

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of `classes_`."""
        return _probabilities(self._scores(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The probabilities after each round."""
        return map(_probabilities, self.staged_scores(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The likeliest class after each round."""
        return (self.classes_[p.argmax(axis=1)] for p in self.staged_predict_proba(X))


def _probabilities(F: np.ndarray) -> np.ndarray:
    return expit(np.hstack([-F, F])) if F.shape[1] == 1 else softmax(F, axis=1)
