"""One round of each method, on so few rows that a pencil can check it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import log_loss

from experiments.studies.kit.drawing import BLUE, GREY, RED, add_title, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from gbscratch.textbook import AdaBoost, RegressionTree, TextbookClassifier, TextbookRegressor

SIX = np.arange(1.0, 7)[:, None]
RENTALS = np.array([30, 44, 60, 72, 68, 50])
OUTCOMES = np.array([0, 1, 0, 1, 1, 1])
TEN = np.arange(1.0, 11)[:, None]
SIDES = np.array([1, 1, 1, 0, 0, 0, 1, 1, 1, 0])


def six_days(panel: Axes) -> tuple[str, list[Published]]:
    # The least gain holds the tree to the three leaves of the published example.
    model = TextbookRegressor(n_estimators=1, learning_rate=1, min_split_gain=100).fit(SIX, RENTALS)
    [mean], [residuals] = model.start_, model.staged_residuals(SIX, RENTALS)
    leaves = _first_tree(model).leaf_values_
    panel.vlines(SIX, mean, RENTALS, color=GREY, lw=1)
    _draw_round(panel, RENTALS, model.predict(SIX))
    label(panel, "A tree fits the residuals", "day, from coldest to warmest", "rentals")
    reading = (
        f"**Six days.** The best constant is the mean, {mean:g}. It misses by "
        f"{_listed(residuals)}. A tree on those residuals has the leaves {_listed(leaves)}, and "
        f"adding it takes the mean squared error from {RENTALS.var():.1f} to "
        f"{model.train_loss_[0]:.1f}."
    )
    by_day = zip(["-24", "-10", "6", "18", "14", "-4"], residuals[:, 0], strict=True)
    by_leaf = zip(["-17", "12.667", "-4"], leaves, strict=True)
    return reading, [
        Published("six days: mean", "54", mean),
        *(Published(f"six days: residual {n}", *pair) for n, pair in enumerate(by_day, 1)),
        *(Published(f"six days: leaf {n}", *pair) for n, pair in enumerate(by_leaf, 1)),
    ]


def newton_step(panel: Axes) -> tuple[str, list[Published]]:
    model = _stump()
    tree, after = _first_tree(model), model.predict_proba(SIX)[:, 1]
    threshold, (left, right) = tree.nodes_[0].split.threshold, tree.leaf_values_
    before = log_loss(OUTCOMES, np.full(6, OUTCOMES.mean()))
    _draw_round(panel, OUTCOMES, after)
    label(panel, "A Newton step moves the log odds", "x", "probability of class 1")
    reading = (
        f"**The Newton step.** The classes are {_listed(OUTCOMES)}, so the start is the log odds "
        f"{model.start_[0]:.4f}. A stump splits at {threshold:g}. Each leaf is its sum of y - p "
        f"over its sum of p(1 - p): {left:g} and {right:g}. Half of that step takes the log loss "
        f"from {before:.4f} to {model.train_loss_[0]:.4f}."
    )
    return reading, [
        Published("Newton step: start", "0.6931", model.start_[0]),
        Published("Newton step: split", "3.5", threshold),
        Published("Newton step: left leaf", "-1.5", left),
        Published("Newton step: right leaf", "1.5", right),
        Published("Newton step: left probability", "0.485791", after[0]),
        Published("Newton step: right probability", "0.808942", after[-1]),
        Published("Newton step: log loss before", "0.636514", before),
        Published("Newton step: log loss after", "0.448052", model.train_loss_[0]),
    ]


def regularised_leaf(panel: Axes) -> tuple[str, list[Published]]:
    trees = {l2: _first_tree(_stump(l2_regularization=l2)) for l2 in np.linspace(0, 4, 17)}
    leaves = pd.Series({l2: tree.leaf_values_[0] for l2, tree in trees.items()})
    gain = trees[1].nodes_[0].split.gain
    kept, dropped = (
        _first_tree(_stump(l2_regularization=1, min_split_gain=gain + shift)).nodes_[0].split
        for shift in (-0.01, 0.01)
    )
    panel.plot(leaves, color=BLUE)
    panel.plot(leaves[[0.0, 1.0]], "o", color=RED)
    panel.set_ylim(top=0)
    label(panel, "L2 draws the left leaf towards 0", "L2 penalty, λ", "leaf value, in log odds")
    reading = claim(
        kept and not dropped,
        f"**The regularised leaf.** A penalty λ joins the denominator, and the left leaf goes from "
        f"{leaves[0.0]:g} at λ = 0 to {leaves[1.0]:g} at λ = 1. The split then gains {gain:g}, and "
        "stays only if the least gain, γ, is below that.",
    )
    return reading, [
        Published("regularised leaf: L2 of 0", "-1.5", leaves[0.0]),
        Published("regularised leaf: L2 of 1", "-0.6", leaves[1.0]),
    ]


def adaboost_weights(panel: Axes) -> tuple[str, list[Published]]:
    model = AdaBoost(n_estimators=1).fit(TEN, SIDES)
    [weights], [say] = model.staged_weights(TEN, SIDES), model.says_
    wrong = model.predict(TEN) != SIDES
    panel.bar(TEN[~wrong, 0], weights[~wrong], color=BLUE, label="right")
    panel.bar(TEN[wrong, 0], weights[wrong], color=RED, label="wrong")
    panel.axhline(1 / len(TEN), color=GREY, ls="--", label="the start")
    panel.legend(frameon=False, loc="upper left")
    panel.set_xticks(TEN[:, 0])
    label(panel, "AdaBoost reweights its mistakes", "point", "weight after one stump")
    reading = (
        f"**AdaBoost's weights.** A stump is wrong on {wrong.sum()} of {len(TEN)} points, so its "
        f"say is ½ ln({np.sum(~wrong)}/{wrong.sum()}) = {say:.4f}. Each wrong point then weighs "
        f"{weights[wrong][0]:.4f}, and together they hold {weights[wrong].sum():.0%} of the weight."
    )
    return reading, [
        Published("AdaBoost: say", "0.423649", say),
        Published("AdaBoost: weight of a wrong point", "0.166667", weights[wrong][0]),
    ]


def study() -> Finding:
    figure, panels = canvas("", 2, 2, height=7)
    parts = (six_days, newton_step, regularised_leaf, adaboost_weights)
    reading, figures = zip(*(part(at) for part, at in zip(parts, panels, strict=True)), strict=True)
    published = tuple(row for rows in figures for row in rows)
    title = "One round of each method gives the numbers that a pencil does"
    add_title(figure, claim(all(row.agrees for row in published), title))
    stump = _stump()
    [residuals] = stump.staged_residuals(SIX, OUTCOMES)
    table = pd.DataFrame(
        {
            "x": SIX[:, 0],
            "class": OUTCOMES,
            "y - p at the start": residuals[:, 0],
            "leaf": _first_tree(stump).predict(SIX),
            "log odds after": stump.decision_function(SIX),
            "p after": stump.predict_proba(SIX)[:, 1],
        }
    )
    return Finding(figure, [*reading, "The Newton step, row by row:"], table, published)


def _draw_round(panel: Axes, targets: np.ndarray, after: np.ndarray) -> None:
    panel.axhline(targets.mean(), color=GREY, ls="--", label="the start")
    panel.step(SIX, after, where="mid", color=RED, label="after one tree")
    panel.plot(SIX, targets, "o", label="target")
    panel.legend(loc="lower right")


def _stump(**penalties: float) -> TextbookClassifier:
    setting = {"n_estimators": 1, "learning_rate": 0.5, "max_depth": 1, "method": "newton"}
    return TextbookClassifier(**setting, **penalties).fit(SIX, OUTCOMES)


def _first_tree(model: TextbookRegressor | TextbookClassifier) -> RegressionTree:
    return model.rounds_[0][0].learner


def _listed(values: np.ndarray) -> str:
    return ", ".join(f"{value:.5g}" for value in values.flat)
