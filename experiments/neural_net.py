"""A family in one file. Try it with `gbscratch check-family experiments/neural_net.py`."""

# ruff: noqa: RUF012

from copy import deepcopy

import numpy as np
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from gbscratch.families.base import Family, Trained, Training


class NeuralNet(Family):
    """A small neural network, trained an epoch at a time."""

    name = "neural_net"
    tasks = ("binary", "multiclass")
    stops_early = True
    standardise = True
    start = {"hidden_layer_sizes": 32, "alpha": 0.01, "learning_rate_init": 0.01}
    search = {"hidden_layer_sizes": [8, 32, 128], "alpha": [0.001, 0.01, 0.1, 1.0]}

    def fit(self, training: Training) -> Trained:
        net = MLPClassifier(random_state=np.random.RandomState(training.seed), **training.setting)
        classes, held, stopping = np.unique(training.y), training.validation, training.stopping
        losses, best_round = [], 0
        while len(losses) < min(stopping.max_rounds, best_round + stopping.patience):
            net.partial_fit(training.X, training.y, sample_weight=training.weights, classes=classes)
            predicted = net.predict_proba(held.X)
            losses.append(log_loss(held.y, predicted, sample_weight=held.weights, labels=classes))
            if np.argmin(losses) == len(losses) - 1:
                best, best_round = deepcopy(net), len(losses)
        return Trained(best, rounds=best_round, validation_loss=losses)
