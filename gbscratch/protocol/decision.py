"""A Decision turns a model's raw output into the labels and probabilities that are scored.

It is learned from out-of-fold predictions, so it costs no fit and a new metric needs none.
"""

import numpy as np
from scipy.special import softmax

from gbscratch.protocol.documents import Section
from gbscratch.protocol.predictions import Predictions


class Calibration(Section):
    """Probabilities are softmax(slope * scores + offsets): Platt scaling, for any classes."""

    slope: float
    offsets: tuple[float, ...]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """An array of the same shape, (rows, classes)."""
        return softmax(self.slope * scores + self.offsets, axis=1)


class Decision(Section):
    """With neither part, predictions stay as the model made them."""

    threshold: float | None = None
    """A row is positive if its `Predictions.evidence` is above this."""
    calibration: Calibration | None = None

    def apply(self, raw: Predictions) -> Predictions:
        """Only a threshold changes labels; a calibration never does."""
        labels, probabilities = raw.labels, raw.probabilities
        if self.threshold is not None:
            labels = (raw.evidence > self.threshold).astype(np.int64)
        if self.calibration is not None and raw.scores is not None:
            probabilities = self.calibration.probabilities(raw.scores)
        return Predictions(labels, probabilities)

    @property
    def probability_threshold(self) -> float | None:
        """The threshold on the scale of the probabilities that users see."""
        if self.threshold is None or self.calibration is None:
            return self.threshold
        return float(self.calibration.probabilities(np.array([[0.0, self.threshold]]))[0, 1])
