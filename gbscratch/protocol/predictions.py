"""What a trained model says about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    """A classifier gives `probabilities` or `scores`, each of shape (rows, classes)."""

    labels: np.ndarray
    """The predicted class of each row, or its predicted value in a regression."""
    probabilities: np.ndarray | None = None
    scores: np.ndarray | None = None
    """Margins, larger for likelier classes. They are calibrated into probabilities."""

    @property
    def evidence(self) -> np.ndarray:
        """For two classes: how strongly each row points to the positive one."""
        if self.scores is not None:
            return self.scores[:, 1] - self.scores[:, 0]
        return np.asarray(self.probabilities)[:, 1]


def joined(parts: Sequence[Predictions]) -> Predictions:
    """The labels and probabilities of several sets of rows, one after another."""
    probabilities = [part.probabilities for part in parts if part.probabilities is not None]
    labels = np.concatenate([part.labels for part in parts])
    return Predictions(labels, np.concatenate(probabilities) if probabilities else None)
