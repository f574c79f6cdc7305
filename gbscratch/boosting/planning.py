"""Planning: the values of the parameters that the user leaves at "auto".

If the number of rounds is among them, the fit aims at the least loss for a fixed budget of rounds.
Quick pilot fits choose the kind of tree, and show how far boosting has to go. The rest of the
budget buys more boosters to average. Otherwise the fit is one plain booster.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gbscratch.boosting.losses import Loss, Sample
from gbscratch.boosting.problem import Problem

Values = dict[str, Any]
Pilot = Callable[[Values], list[float]]
"""Fits with those values, and gives the validation loss of each round."""

PLAIN: Values = {
    "n_estimators": 100,
    "n_boosters": 1,
    "learning_rate": 0.1,
    "max_depth": 6,
    "splitter": "best",
    "min_samples_leaf": 20,
    "l2_regularization": 0.0,
    "subsample": 1.0,
    "max_features": 1.0,
    "max_category_pairs": 0,
    "early_stopping": False,
    "validation_fraction": 0.1,
    "n_iter_no_change": 20,
    "refit": False,
}
"""Every parameter that can be "auto", with its value in a plain booster."""


_PLAIN_ROUNDS_WHEN_STOPPING = 2000
_SHORT, _LONG = 10_000, 50_000  # rows
_MOST_BOOSTERS = 8
_MOST_ROWS_HELD = 2_000_000  # by all boosters together, as each has its own binned copy
_LOWEST_RATE, _USUAL_RATE, _PILOT_RATE = 0.05, 0.125, 0.25
_PATIENCE = 2.5  # in rounds times their rate
_PILOT_ROUNDS = 300
_FURTHER = 1.5  # than a pilot, with its long steps and fewer rows, is where a fit does best
_ENOUGH_TO_COMPARE, _ENOUGH_TO_STOP = 2_000, 20_000  # validation rows
_CLEAR_GAIN = 0.01
_PAIR_MEANS = 32


def plain(given: Values, has_validation_rows: bool) -> Values:
    if given.get("early_stopping", has_validation_rows):
        return PLAIN | {"early_stopping": True, "n_estimators": _PLAIN_ROUNDS_WHEN_STOPPING} | given
    return PLAIN | given


def plan(problem: Problem, given: Values, pilot: Pilot) -> Values:
    """A value for each of `PLAIN`. What is `given` stays as it is."""
    if "n_estimators" in given or not given.get("early_stopping", True):
        return plain(given, problem.validation is not None)
    settled = _by_size(problem.training, problem.loss) | given
    if not problem.can_hold_out(settled["validation_fraction"]):
        return plain(given, problem.validation is not None)
    best, distance = _by_pilots(problem, settled, pilot)
    n_rows = len(problem.training.y)
    # A short table misses its held-out rows most. Boosters on all rows differ only by sampling.
    refit = n_rows < _SHORT and problem.validation is None and best["subsample"] < 1
    chosen = _by_budget(n_rows, distance, given) | {"refit": refit} | best
    return {name: chosen[name] for name in PLAIN}


def _by_size(sample: Sample, loss: Loss) -> Values:
    n_rows = len(sample.y)
    weight = 1.0 if sample.weights is None else sample.weights.mean() * sample.weight_scale
    return {
        "early_stopping": True,
        "validation_fraction": _within(_ENOUGH_TO_STOP / n_rows, 0.05, 1 / _MOST_BOOSTERS),
        "min_samples_leaf": min(1 + n_rows // 25, 5),
        "l2_regularization": float(weight * loss.row_hessian(sample)),
        "subsample": 0.7 if n_rows < _SHORT else 1.0,
        "max_features": 0.5,
    }


def _by_pilots(problem: Problem, settled: Values, pilot: Pilot) -> tuple[Values, float]:
    """The kind of tree that does best, and how far it has to go: its rounds times their rate."""
    n_rows = len(problem.training.y)
    quick = {
        "n_estimators": _PILOT_ROUNDS,
        "n_boosters": min(math.ceil(_ENOUGH_TO_COMPARE / (n_rows / 4)), 4),
        "validation_fraction": min(_ENOUGH_TO_STOP / n_rows, 1 / 4),
        "learning_rate": _PILOT_RATE,
        "n_iter_no_change": math.ceil(_PATIENCE / _PILOT_RATE),
    }
    if not problem.can_hold_out(quick["validation_fraction"]):
        quick["validation_fraction"] = settled["validation_fraction"]
    # With many rows the best cut seldom fits noise, and it needs fewer rounds.
    splitter = "random" if n_rows < _LONG else "best"
    best = {"splitter": splitter, "max_depth": 6, "max_category_pairs": 0} | settled
    curve = pilot(best | quick)

    def adopt(name: str, value: Any, least_gain: float) -> bool:
        nonlocal best, curve
        if name in settled or best[name] == value:
            return False
        other = pilot(best | {name: value} | quick)
        if is_better := min(other) < min(curve) - least_gain * abs(min(curve)):
            best, curve = best | {name: value}, other
        return is_better

    # A pilot misses that random cuts average better, so they yield only to more than its noise.
    adopt("splitter", "best", max(_CLEAR_GAIN, 1 / math.sqrt(n_rows)))
    # Shallow trees need more rounds, which leaves fewer for averaging.
    if not adopt("max_depth", 4, _CLEAR_GAIN / 2) and n_rows >= _SHORT:
        adopt("max_depth", 8, 0)
    most_pairs = _PAIR_MEANS // len(problem.loss.category_targets(problem.training.y))
    if "max_category_pairs" not in settled and problem.with_pairs(most_pairs) is not problem:
        adopt("max_category_pairs", most_pairs, _CLEAR_GAIN)
    return best, _PILOT_RATE * (1 + int(np.argmin(curve))) * _FURTHER


def _by_budget(n_rows: int, distance: float, given: Values) -> Values:
    """Going the distance comes first, more boosters next, and a lower rate last."""
    # A long table's rounds cost more, and averaging gains less there.
    budget = _within(2800 * math.sqrt(_SHORT / n_rows), 1000, 2800)
    affordable = budget * given.get("learning_rate", _USUAL_RATE) / distance
    most = _within(_MOST_ROWS_HELD / n_rows, 1, _MOST_BOOSTERS)
    affordable = _within(affordable, 4 if n_rows < _SHORT else 1, most)
    n_boosters = given.get("n_boosters", 2 ** int(math.log2(affordable)))  # to share threads evenly
    rate = round(_within(distance * n_boosters / budget, _LOWEST_RATE, _PILOT_RATE), 3)
    rate = given.get("learning_rate", rate)
    return {
        "n_estimators": min(math.ceil(1.5 * max(budget / n_boosters, distance / rate)), 10_000),
        "n_boosters": n_boosters,
        "learning_rate": rate,
        "n_iter_no_change": min(math.ceil(_PATIENCE / min(rate, _PILOT_RATE)), 1_000),
    }


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
