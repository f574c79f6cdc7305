"""A Problem: what the fits of one call have in common, and which rows each booster holds out."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gbscratch.boosting.inputs import Layout
from gbscratch.boosting.losses import Loss, Sample
from gbscratch.boosting.pairs import find_pairs, with_pairs

Deal = Callable[[Sample, np.random.Generator], np.ndarray]


class Problem:
    def __init__(
        self,
        training: Sample,
        validation: Sample | None,
        layout: Layout,
        loss: Loss,
        seed: int,
        deal: Deal,
    ) -> None:
        """`deal` orders the rows. Equal ones stay together, and NaN is never held out."""
        self.training, self.validation = training, validation
        self.layout, self.loss, self.seed, self._deal = layout, loss, seed, deal
        self._widened: dict[int, Problem | None] = {}

    def with_pairs(self, most: int) -> "Problem":
        """With up to so many pairs of categorical columns added; itself if none is promising."""
        if most and self.layout.levels and most not in self._widened:
            self._widened[most] = self._widen(most)
        return self._widened.get(most) or self

    def _widen(self, most: int) -> "Problem | None":
        X, y, levels = self.training.X, self.training.y, self.layout.n_levels
        pairs = find_pairs(X, self.loss.category_targets(y)[0], levels, most, self.seed)
        if not pairs:
            return None
        wider = copy.copy(self)
        wider._widened = {}
        wider.layout = copy.copy(self.layout)
        wider.layout.pairs = pairs
        wider.training = replace(self.training, X=with_pairs(X, pairs))
        if self.validation:
            wider.validation = replace(self.validation, X=with_pairs(self.validation.X, pairs))
        return wider

    @functools.cached_property
    def _ring(self) -> tuple[np.ndarray, int]:
        """Each row's place in a ring, or -1 if it has none; and the number of places."""
        dealt = self._deal(self.training, np.random.default_rng([self.seed, 1]))
        distinct, places = np.unique(dealt, return_inverse=True)
        return np.where(np.isnan(dealt), -1, places), int(np.isfinite(distinct).sum())

    def can_hold_out(self, share: float) -> bool:
        return self.validation is not None or 1 <= share * self._ring[1] <= self._ring[1] - 1

    def held_out(
        self, n_boosters: int, share: float | None
    ) -> Sequence[np.ndarray | Sample | None]:
        """Each booster's validation rows: the user's, or else its own arc of the ring."""
        if self.validation or share is None:
            return [self.validation] * n_boosters
        if not self.can_hold_out(share):
            raise ValueError(
                f"There are too few rows to hold out {share:g} of them for early stopping. "
                "Pass X_val and y_val, or set early_stopping=False."
            )
        places, size = self._ring
        starts = np.arange(n_boosters) * size / n_boosters
        return [(places >= 0) & ((places - start) % size < share * size) for start in starts]
