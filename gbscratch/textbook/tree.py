"""A decision tree: ask the one question that best divides the rows, then do so on each side.

Let G be the weighted sum of some rows' targets, and H the sum of their weights. The constant with
the least squared error is their mean, G / H, and predicting it removes G² / H of that error. So
a split gains

    G_left² / H_left  +  G_right² / H_right  -  G² / H.

An L2 penalty of λ on leaf values only turns each H into H + λ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from gbscratch.textbook.inputs import new_rows, training_rows

ROUNDING = 1e-12
"""Gains that differ by less than this share of the node's squared error are equal."""


@dataclass(frozen=True)
class Split:
    """The question "is this feature at most this threshold?"."""

    feature: int
    threshold: float
    gain: float

    def divide(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that answer yes, and those that answer no."""
        yes = X[rows, self.feature] <= self.threshold
        return rows[yes], rows[~yes]


@dataclass
class Node:
    """A leaf, unless it has a split. Its children are positions in the tree's `nodes_`."""

    value: Any
    split: Split | None = None
    children: tuple[int, ...] = ()


class RegressionTree(RegressorMixin, BaseEstimator):
    """A least-squares tree that tries every split. Of equal splits, it takes the first.

    A split is made only if it gains more than `min_split_gain`. `y` may have several columns.
    """

    def __init__(
        self,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        l2_regularization: float = 0.0,
        min_split_gain: float = 0.0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.min_split_gain = min_split_gain

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grows the tree, level by level."""
        X, y, weights = training_rows(self, X, y, sample_weight)
        self.nodes_: list[Node] = []
        queue = [(np.arange(len(X)), 0)]  # each node's rows and depth; it grows as we go
        for rows, depth in queue:
            node = Node(weights[rows] @ y[rows] / (weights[rows].sum() + self.l2_regularization))
            if depth != self.max_depth and len(rows) >= 2 * self.min_samples_leaf:
                node.split = self._best_split(X[rows], y[rows], weights[rows])
            if node.split:
                node.children = len(queue), len(queue) + 1
                queue += [(side, depth + 1) for side in node.split.divide(X, rows)]
            self.nodes_.append(node)
        return self

    def _best_split(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Split | None:
        """Sorts the rows by each feature. Running sums then give the gain of every cut at once."""
        l2, least = self.l2_regularization, self.min_samples_leaf
        if l2 == 0:
            y = y - weights @ y / weights.sum()  # changes no gain, and saves digits
        order = X.T.argsort(axis=1)
        values = np.take_along_axis(X.T, order, axis=1)

        H_left, H_right = _sums_beside_each_cut(weights[order])
        gains = np.zeros_like(H_left)  # by feature and cut
        for target in np.atleast_2d(y.T):
            G_left, G_right = _sums_beside_each_cut((weights * target)[order])
            gains += G_left**2 / (H_left + l2) + G_right**2 / (H_right + l2)
            gains -= (weights @ target) ** 2 / (weights.sum() + l2)

        n_left = np.arange(1, len(X))
        gains[:, (n_left < least) | (len(X) - n_left < least)] = -np.inf
        gains[values[:, :-1] == values[:, 1:]] = -np.inf  # no threshold parts equal values
        noise = ROUNDING * np.sum(weights @ y**2)
        if gains.max() <= self.min_split_gain + noise:
            return None
        feature, cut = np.argwhere(gains >= gains.max() - noise)[0]
        below, above = values[feature, cut : cut + 2]
        midway = min(below / 2 + above / 2, np.nextafter(above, below))
        return Split(int(feature), float(midway), float(gains[feature, cut]))

    def leaves(self, X: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
        """Each leaf from left to right, with the rows of the array `X` that reach it."""
        stack = [(0, np.arange(len(X)))]
        while stack:
            position, rows = stack.pop()
            node = self.nodes_[position]
            if node.split:
                stack += list(zip(node.children, node.split.divide(X, rows), strict=True))[::-1]
            else:
                yield node, rows

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The value of each row's leaf."""
        X = new_rows(self, X)
        predictions = np.empty((len(X), *np.shape(self.nodes_[0].value)))
        for leaf, rows in self.leaves(X):
            predictions[rows] = leaf.value
        return predictions

    @property
    def leaf_values_(self) -> np.ndarray:
        """The leaves' values, from left to right."""
        no_rows = np.empty((0, self.n_features_in_))
        return np.array([leaf.value for leaf, _ in self.leaves(no_rows)])

    def describe(self, names: Sequence[str] | None = None) -> str:
        """The tree as nested if and else. `names` are those of the features."""

        def lines(node: Node) -> list[str]:
            if node.split is None:
                return [str(np.round(node.value, 4))]
            name = f"x{node.split.feature}" if names is None else names[node.split.feature]
            yes, no = ([f"  {line}" for line in lines(self.nodes_[at])] for at in node.children)
            return [f"if {name} <= {node.split.threshold:g}:", *yes, "else:", *no]

        return "\n".join(lines(self.nodes_[0]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _sums_beside_each_cut(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each gap between neighbours in a row, the sum to its left and the sum to its right."""
    return terms.cumsum(axis=1)[:, :-1], terms[:, ::-1].cumsum(axis=1)[:, -2::-1]


class ClassificationTree(ClassifierMixin, BaseEstimator):
    """A regression tree on a 0/1 column for each class, whose squared error is Gini impurity."""

    def __init__(self, max_depth: int | None = None) -> None:
        self.max_depth = max_depth

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grows `tree_`."""
        X, y, weights = training_rows(self, X, y, sample_weight)
        self.tree_ = RegressionTree(self.max_depth).fit(X, y[:, None] == self.classes_, weights)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the row's leaf."""
        X = new_rows(self, X)
        return self.tree_.predict(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The commonest class in the row's leaf."""
        commonest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[commonest]
