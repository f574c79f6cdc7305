"""Gradient boosting: gradient descent in which each step is a small model.

Start with the best constant. Then, round after round:

1. ask the loss which way each row's score should move: the pseudo-residuals;
2. fit a tree to them, so that rows never seen move too;
3. ask the loss how far each leaf should go;
4. go only a share of that way, the learning rate.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state

from gbscratch.textbook.inputs import Rows, fresh, labelled_rows, new_rows, training_rows
from gbscratch.textbook.losses import Errors, Loss
from gbscratch.textbook.tree import RegressionTree


@dataclass(frozen=True)
class Step:
    """What one round adds to one score: `scale` times the learner's prediction."""

    learner: Any
    scale: float


def change(steps: list[Step], X: np.ndarray) -> np.ndarray:
    """What a round adds to the scores of these rows."""
    return np.column_stack([step.scale * step.learner.predict(X) for step in steps])


@dataclass(eq=False, repr=False, kw_only=True)
class Boosting(BaseEstimator, ABC):
    """The algorithm. `estimators` adds what is particular to numbers and to classes.

    Attributes:
        start_: The best constant for each score.
        rounds_: For each round that was kept, a `Step` for each score.
        train_loss_, validation_loss_: The mean loss after each round that was trained.
    """

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = 3
    min_samples_leaf: int = 1
    l2_regularization: float = 0.0
    min_split_gain: float = 0.0
    method: str = "gradient"
    """What a tree is fitted to: the pseudo-residuals, or with "newton" each row's Newton step."""
    learner: BaseEstimator | None = None
    """Any regressor, in place of the tree that the parameters above describe."""
    subsample: float = 1.0
    n_iter_no_change: int | None = None
    """If given, stop this many rounds after the best validation loss, and keep the best round."""
    validation_fraction: float = 0.1
    random_state: int | None = 0

    @abstractmethod
    def _choose_loss(self) -> Loss: ...

    @abstractmethod
    def _targets(self, y: np.ndarray) -> np.ndarray:
        """`y` with a column for each score."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Boosts. To stop early it watches `X_val`, or else holds out rows of its own."""
        train, validation = training_rows(self, X, y, sample_weight), None
        if X_val is not None:
            validation = labelled_rows(self, X_val, y_val, sample_weight_val)
        elif self.n_iter_no_change:
            train, validation = self._hold_out(train)

        self.loss_ = self._choose_loss()
        self.start_ = self.loss_.start(self._targets(train[1]), train[2])
        self.train_loss_: list[float] = []
        self.validation_loss_: list[float] = []
        rounds = islice(self._boost(*train), self.n_estimators)
        self.rounds_ = list(rounds) if validation is None else self._watch(rounds, *validation)
        return self

    def _boost(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Iterator[list[Step]]:
        """Yields round after round, for as long as it is asked."""
        random, loss, y = check_random_state(self.random_state), self.loss_, self._targets(y)
        F = np.tile(self.start_, (len(X), 1))
        while True:
            rows = random.permutation(len(X))[: max(1, round(self.subsample * len(X)))]
            rows.sort()
            by_score = zip((y - F).T, loss.residuals(y, F).T, loss.curvatures(F).T, strict=True)
            steps = [self._step(X[rows], Errors(*own, weights)[rows], random) for own in by_score]
            F = F + change(steps, X)
            self.train_loss_.append(np.average(loss(y, F), weights=weights))
            yield steps

    def _step(self, X: np.ndarray, errors: Errors, random: np.random.RandomState) -> Step:
        """The learner picks the direction, and the loss picks the distance."""
        target, weights = errors.residuals, errors.weights
        if self.method == "newton":
            # The tree's G is still the sum of residuals, and its H becomes the sum of curvatures.
            target, weights = target / errors.curvatures, weights * errors.curvatures
        l2 = self.l2_regularization
        if self.learner is None:
            learner = RegressionTree(self.max_depth, self.min_samples_leaf, l2, self.min_split_gain)
        else:
            learner = fresh(self.learner, random)
        learner.fit(X, target, **({} if np.all(weights == 1) else {"sample_weight": weights}))

        if isinstance(learner, RegressionTree):  # each leaf can go its own distance
            for leaf, rows in learner.leaves(X):
                leaf.value = self.loss_.step(errors[rows], np.ones(len(rows)), l2)
            return Step(learner, self.learning_rate)
        direction = learner.predict(X)
        moved = direction != 0
        distance = self.loss_.step(errors[moved], direction[moved], l2) if moved.any() else 0.0
        return Step(learner, self.learning_rate * distance)

    def _watch(
        self, rounds: Iterator[list[Step]], X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> list[list[Step]]:
        """Takes rounds until they stop helping on these rows, and returns those worth keeping."""
        taken, F, y = [], self.start_, self._targets(y)
        for steps in rounds:
            taken.append(steps)
            F = F + change(steps, X)
            self.validation_loss_.append(np.average(self.loss_(y, F), weights=weights))
            best = int(np.argmin(self.validation_loss_)) + 1
            if len(taken) - best == self.n_iter_no_change:
                break
        return taken[:best] if self.n_iter_no_change else taken

    def _hold_out(self, rows: Rows) -> tuple[Rows, Rows]:
        strata = rows[1] if hasattr(self, "classes_") else None
        X, X_val, y, y_val, weights, weights_val = train_test_split(
            *rows,
            test_size=self.validation_fraction,
            stratify=strata,
            random_state=self.random_state,
        )
        return (X, y, weights), (X_val, y_val, weights_val)

    def staged_scores(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """The scores F after each round, with a column for each score."""
        X = new_rows(self, X)
        F = self.start_
        for steps in self.rounds_:
            F = F + change(steps, X)
            yield F

    def staged_residuals(self, X: ArrayLike, y: ArrayLike) -> Iterator[np.ndarray]:
        """The pseudo-residuals before each round. On the training rows, what it was fitted to."""
        targets, F = self._targets(labelled_rows(self, X, y)[1]), self.start_[None]
        for after in self.staged_scores(X):
            yield self.loss_.residuals(targets, F)
            F = after

    def _scores(self, X: ArrayLike) -> np.ndarray:
        return deque(self.staged_scores(X), maxlen=1).pop()
