"""A forest's trees, grown without an estimator around each, and saved without their statistics.

Both reach into scikit-learn's private tree modules. The tests hold them to its own results, and
pyproject.toml allows only the versions that they have passed on.
"""

import math
from copy import copy
from functools import reduce
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble._forest import _generate_sample_indices
from sklearn.tree._criterion import MSE, Gini
from sklearn.tree._splitter import BestSplitter
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, DepthFirstTreeBuilder, Tree

from gbscratch.families.base import Training

MOST_UNPACKED_NODES = 10_000
"""A larger tree waits packed, in a sixth of the memory, until it has to predict."""
_LARGEST_INT32 = np.iinfo(np.int32).max
_WHOLE_PARAMETERS = {
    "n_estimators",
    "min_samples_leaf",
    "max_depth",
    "max_samples",
    "random_state",
    "n_jobs",
}


def columns_per_split(max_features: Any, columns: int) -> int | None:
    """What scikit-learn makes of `max_features`, or None for a value that it refuses."""
    match max_features:
        case "sqrt":
            return max(1, int(math.sqrt(columns)))
        case "log2":
            return max(1, int(math.log2(columns)))
        case None:
            return columns
        case int(count) if count > 0:
            return count
        case float(share) if 0 < share <= 1:
            return max(1, int(share * columns))
    return None


class Grove:
    """The very trees that `forest.fit` would grow, by the same builder from the same seeds.

    On a small table, most of that method is spent on making and checking an estimator for each.
    """

    @staticmethod
    def can_stand_in_for(forest: Any) -> bool:
        """Whether the forest departs from its defaults only in ways that a Grove follows."""
        defaults = type(forest)().get_params()
        return all(
            value == defaults[name]
            or name == "max_features"
            or (name in _WHOLE_PARAMETERS and isinstance(value, int))
            for name, value in forest.get_params().items()
        )

    def __init__(self, forest: Any, training: Training) -> None:
        forest._validate_params()
        X, y = training.X.astype(np.float32), training.y.astype(np.float64)[:, None]
        (rows, columns), leaf = X.shape, forest.min_samples_leaf
        classes = np.array([y.max() + 1 if is_classifier(forest) else 1], np.intp)
        gaps = np.isnan(X).any(axis=0)
        tried = columns_per_split(forest.max_features, columns)
        random = np.random.RandomState(forest.random_state)
        self.trees: list[Any] = []
        self.deepest = 0
        for seed in [random.randint(_LARGEST_INT32) for _ in range(forest.n_estimators)]:
            random.seed(seed)
            drawn = _generate_sample_indices(
                random, rows, forest.max_samples or rows, training.weights
            )
            random.seed(seed)
            criterion = Gini(1, classes) if is_classifier(forest) else MSE(1, rows)
            splitter = BestSplitter(criterion, tried, leaf, 0.0, random, None)
            builder = DepthFirstTreeBuilder(
                splitter, 2 * leaf, leaf, 0.0, forest.max_depth or _LARGEST_INT32, 0.0
            )
            counts = np.bincount(drawn, minlength=rows).astype(np.float64)
            tree = _empty_tree(columns, classes)
            builder.build(tree, X, y, counts, gaps if gaps.any() else None)
            self.deepest = max(self.deepest, tree.max_depth)
            self.trees.append(_pack_tree(tree) if tree.node_count > MOST_UNPACKED_NODES else tree)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The mean of the trees' leaves: (rows, classes), or (rows, 1) for a number."""
        X = X.astype(np.float32)
        trees = (each if isinstance(each, Tree) else _unpack_tree(each) for each in self.trees)
        return reduce(np.add, (tree.predict(X) for tree in trees)) / len(self.trees)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The predicted number for each row."""
        return self.predict_proba(X)[:, 0]


def pack(forest: Any) -> tuple[Any, list[dict[str, Any]]]:
    """The forest without its trees, and what each tree needs to predict, a field at a time."""
    bare = copy(forest)
    bare.estimators_ = [copy(each) for each in forest.estimators_]
    bare._sample_weight = None  # a number for every training row, which no prediction uses
    return bare, [_pack_tree(vars(each).pop("tree_")) for each in bare.estimators_]


def unpack(forest: Any, trees: list[dict[str, Any]]) -> Any:
    """A forest that predicts exactly as the packed one did."""
    for each, packed in zip(forest.estimators_, trees, strict=True):
        each.tree_ = _unpack_tree(packed)
    return forest


def _empty_tree(columns: int, classes: np.ndarray) -> Any:
    # From scikit-learn 1.10 on, a tree is told each column's number of categories.
    categories = [np.full(columns, -1, np.intp)] if hasattr(Tree, "_n_categories") else []
    return Tree(columns, classes, len(classes), *categories)


def _pack_tree(tree: Any) -> dict[str, Any]:
    is_leaf = tree.children_left == TREE_LEAF
    splits = np.flatnonzero(~is_leaf)
    # Rows are float32, so a threshold that is rounded down to float32 divides them as before.
    exact = tree.threshold[splits]
    nearest = exact.astype(np.float32)
    return {
        "columns": tree.n_features,
        "depth": tree.max_depth,
        "is_leaf": is_leaf,
        "left": _narrow(tree.children_left[splits] - splits),
        "right": _narrow(tree.children_right[splits] - splits),
        "feature": _narrow(tree.feature[splits]),
        "threshold": np.where(nearest > exact, np.nextafter(nearest, -np.inf), nearest),
        "missing_go_to_left": tree.missing_go_to_left[splits],
        "values": tree.value[is_leaf],
    }


def _unpack_tree(packed: dict[str, Any]) -> Any:
    is_leaf, leaf_values = packed["is_leaf"], packed["values"]
    splits = np.flatnonzero(~is_leaf)
    nodes = np.zeros(len(is_leaf), NODE_DTYPE)
    nodes["feature"] = nodes["threshold"] = TREE_UNDEFINED
    for side in ("left", "right"):
        nodes[f"{side}_child"] = TREE_LEAF
        nodes[f"{side}_child"][splits] = splits + packed[side]
    for field in ("feature", "threshold", "missing_go_to_left"):
        nodes[field][splits] = packed[field]
    values = np.zeros((len(nodes), *leaf_values.shape[1:]))
    values[is_leaf] = leaf_values
    _, outputs, classes = values.shape
    tree = _empty_tree(packed["columns"], np.full(outputs, classes, np.intp))
    tree.__setstate__(
        {"max_depth": packed["depth"], "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
