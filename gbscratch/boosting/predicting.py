"""Predicting: what a fitted model says of new rows.

Rows are binned a chunk at a time, on only the features and edges that the trees use, and pass
through all the trees while their codes are in the cache.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from gbscratch.boosting.binning import Bins, Feature, bin_dense, bin_sparse, pack
from gbscratch.boosting.blocks import chunk_rows, padded, room_for_codes, room_for_scores
from gbscratch.boosting.outlines import draw_outlines, room_for_outlines
from gbscratch.boosting.routing import FEWEST_ROWS, room_to_route, route_trees, walk_trees
from gbscratch.boosting.shap import add_shap_values, room_for_shap
from gbscratch.boosting.threads import Crew, thread_count
from gbscratch.boosting.trees import Trees

Matrix: TypeAlias = np.ndarray | sparse.sparray
Job: TypeAlias = Callable[[np.ndarray, int, int], None]
"""Takes a chunk's codes, its first row and its end."""

_WORK_PER_THREAD = 2e7  # in rows times leaves: about a third of a millisecond
_WORK_PER_CHUNK = 2e9  # so that Ctrl-C is heard
_WORK_PER_VALUE = 100
_SHAP_EFFORT = 200


class _Routes:
    """Trees, and what a block of rows needs to pass through them."""

    def __init__(self, trees: Trees) -> None:
        self.trees = trees
        self.conditions, self.condition_of = trees.conditions()
        self.outlines = room_for_outlines(trees.n_trees)
        draw_outlines(trees, self.condition_of, self.outlines)


class Predictor:
    def __init__(self, bins: Bins, trees: Trees, baseline: np.ndarray) -> None:
        self.bins, self.trees = _without_unused(bins, trees)
        self._baseline = baseline[:, None]
        self._routes = _Routes(self.trees)
        self._slots = np.arange(len(self.bins.features), dtype=np.int32)

    def scores(self, X: Matrix, n_jobs: int | None) -> np.ndarray:
        """(output, row)."""
        scores = self._starting_scores(X.shape[0])
        self._add(X, self._routes, scores, n_jobs)
        return scores[:, : X.shape[0]]

    def staged_scores(self, X: Matrix, trees_per_round: int) -> Iterator[np.ndarray]:
        """`scores` after each round."""
        scores = self._starting_scores(X.shape[0])
        codes = room_for_codes(len(self._slots), X.shape[0])
        self._bin(X, 0, X.shape[0], codes)
        for t in range(0, self.trees.n_trees, trees_per_round):
            one_round = _Routes(self.trees.some(t, t + trees_per_round))
            self._router(one_round, scores)(codes, 0, X.shape[0])
            yield scores[:, : X.shape[0]].copy()

    def leaves(self, X: Matrix, n_jobs: int | None) -> np.ndarray:
        """(tree, row): the scores of trees whose leaves are worth their own numbers."""
        numbered = self.trees._replace(values=self.trees.leaf_numbers().astype(np.float32))
        found = np.zeros((self.trees.n_trees, X.shape[0]))
        self._add(X, _Routes(numbered), found, n_jobs)
        return found.astype(np.int32)

    def shap_values(self, X: Matrix, n_jobs: int | None) -> np.ndarray:
        """(output, column, row), with the expected score as one more column."""
        values = np.zeros((len(self._baseline), X.shape[1] + 1, X.shape[0]))
        values[:, -1] = self._baseline
        column_of = self.bins.features["column"].copy()

        def explain(codes: np.ndarray, first: int, stop: int) -> None:
            room = room_for_shap(self.trees, X.shape[1])
            add_shap_values(self.trees, codes, column_of, first, stop, room, values)

        self._each_chunk(X, explain, n_jobs, _SHAP_EFFORT)
        return values

    def _starting_scores(self, n_rows: int) -> np.ndarray:
        if n_rows < FEWEST_ROWS:
            return self._baseline.repeat(n_rows, axis=1)
        return room_for_scores(self._baseline[:, 0], n_rows)

    def _add(self, X: Matrix, routes: _Routes, scores: np.ndarray, n_jobs: int | None) -> None:
        if X.shape[0] >= FEWEST_ROWS:
            self._each_chunk(X, self._router(routes, scores), n_jobs)
        else:
            trees = routes.trees
            codes = np.empty((len(self._slots), X.shape[0]), np.uint8)
            self._bin(X, 0, X.shape[0], codes)
            walk_trees(trees, codes, self._slots, np.empty(trees.n_trees, np.int32), scores)

    def _router(self, routes: _Routes, scores: np.ndarray) -> Job:
        ways = routes.conditions, routes.condition_of, routes.outlines

        def route(codes: np.ndarray, first: int, stop: int) -> None:
            room = room_to_route(len(routes.conditions))
            route_trees(routes.trees, codes, self._slots, first, stop, scores, *ways, room)

        return route

    def _each_chunk(self, X: Matrix, job: Job, n_jobs: int | None, effort: int = 1) -> None:
        n_rows, n_features = X.shape[0], len(self._slots)
        work = len(self.trees.splits) * effort + _WORK_PER_VALUE * n_features
        n_threads = thread_count(n_jobs, n_rows * work / _WORK_PER_THREAD)
        n_chunks = -(
            -n_rows // min(chunk_rows(n_features), padded(int(_WORK_PER_CHUNK / work) + 1))
        )
        size = padded(-(-n_rows // (-(-n_chunks // n_threads) * n_threads)))

        def run(first: int) -> None:
            stop = min(first + size, n_rows)
            codes = room_for_codes(n_features, stop - first)
            self._bin(X, first, stop, codes)
            job(codes, first, stop)

        with Crew(n_threads) as crew:
            crew.map(run, range(0, n_rows, size))

    def _bin(self, X: Matrix, first: int, stop: int, codes: np.ndarray) -> None:
        if isinstance(X, np.ndarray):
            bin_dense(X[first:stop], self.bins, codes, 0)
            return
        feature_of = np.full(X.shape[1], -1, np.int32)
        feature_of[self.bins.features["column"]] = self._slots
        starts = X.indptr[first : stop + 1].astype(np.int64)
        stored = slice(starts[0], starts[-1])
        values, columns = np.asarray(X.data[stored], float), X.indices[stored].astype(np.int32)
        bin_sparse(values, columns, starts, feature_of, self.bins, codes)


def _without_unused(bins: Bins, trees: Trees) -> tuple[Bins, Trees]:
    """The same model, with only the features and edges that its splits need."""
    splits = trees.splits.copy()
    entries = np.flatnonzero(trees.leaf_numbers())
    entries = entries[np.argsort(splits["feature"][entries], kind="stable")]
    used, starts = np.unique(splits["feature"][entries], return_index=True)
    features: list[Feature] = []
    for f, own in zip(used, np.split(entries, starts[1:]), strict=False):
        feature = bins.feature(f)
        splits["feature"][own] = len(features)
        if feature.lookup is None:
            highs = splits["high"][own]
            kept = np.unique(highs[highs > 0])
            splits["high"][own] = np.searchsorted(kept, highs, side="right")
            feature = feature._replace(edges=feature.edges[kept[kept <= len(feature.edges)] - 1])
        features.append(feature)
    return pack(features or [Feature(0, np.empty(0))]), trees._replace(splits=splits)
