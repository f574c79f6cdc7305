"""A forest averages trees and a booster adds them. What does each gain from more?"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1, make_hastie_10_2
from sklearn.metrics import root_mean_squared_error, zero_one_loss

from experiments.studies.kit.drawing import GREY, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.harness import PROTOCOLS, compare
from gbscratch.api import Results

TREES = 400


def textbook(kind: str, **start: Any) -> dict[str, Any]:
    """One of the textbook's estimators as a family, with no early stopping."""
    return {"estimator": f"gbscratch.textbook:{kind}", "start": start, "standardise": False}


ON_NOISE = {
    "forest": {"start": {"n_estimators": TREES}},
    "boosting": textbook("TextbookRegressor", n_estimators=TREES, learning_rate=0.2),
}
ON_GAUSSIANS = {
    "stump": textbook("ClassificationTree", max_depth=1),
    "tree": textbook("ClassificationTree"),
    "adaboost_stumps": textbook("AdaBoost", n_estimators=TREES),
    "boosted_stumps": textbook("TextbookClassifier", n_estimators=TREES, max_depth=1),
}


def run(
    name: str, data: tuple[np.ndarray, np.ndarray], train: int, family: dict[str, Any], metric: str
) -> Results:
    """The families, trained on the first rows and tested on the rest."""
    table = pd.DataFrame(data[0]).add_prefix("x").assign(y=data[1])
    options = {"families": list(family), "family": family, "metric": metric}
    protocol = PROTOCOLS / "two_folds.toml"
    return compare(name, table[:train], "y", test=table[train:], protocol=protocol, **options)


def errors_by_tree(results: Results, name: str, error: Callable[..., float]) -> pd.Series:
    """The test error of the model that was tested, after each of its trees."""
    model, rows = results[name].model, results.outcome.plan.splits.final.held_out
    X, y = model.adapter.encoder.encode(results.dataset.X.iloc[rows]), results.dataset.y[rows]
    if name == "forest":
        stages = pd.DataFrame(tree.predict(X) for tree in model.estimator).expanding().mean().values
    else:
        stages = model.estimator.staged_predict(X)
    return pd.Series({count: error(y, stage) for count, stage in enumerate(stages, 1)})


def study() -> Finding:
    noisy = run("noise", make_friedman1(2300, 5, noise=4, random_state=0), 300, ON_NOISE, "rmse")
    forest, boosting = (errors_by_tree(noisy, name, root_mean_squared_error) for name in ON_NOISE)
    ten = make_hastie_10_2(n_samples=12_000, random_state=1)
    gaussians = run("ten_gaussians", ten, 2000, ON_GAUSSIANS, "accuracy")
    stump, tree, adaboost, boosted = (100 * (1 - gaussians[name].test) for name in ON_GAUSSIANS)

    forest_rise, boosting_rise = (each.iloc[-1] / each.min() - 1 for each in (forest, boosting))
    title = "More trees do not hurt a forest, and end up hurting a booster"
    holds = forest_rise < 0.01 and boosting_rise > 0.05
    figure, (left, right) = canvas(claim(holds, title), 1, 2)
    left.semilogx(forest, label="random forest")
    left.semilogx(boosting, label="gradient boosting")
    left.xaxis.set_major_formatter("{x:g}")
    left.legend(frameon=False)
    label(left, "300 noisy rows", "trees", "test RMSE")
    for name, legend in (("adaboost_stumps", "AdaBoost"), ("boosted_stumps", "gradient boosting")):
        right.plot(100 * errors_by_tree(gaussians, name, zero_one_loss), label=legend)
    for error, legend in ((stump, "one stump"), (tree, "one full tree")):
        right.axhline(error, color=GREY, ls="--", lw=1)
        right.text(TREES, error + 0.5, legend, ha="right", va="bottom", color=GREY)
    right.set_ylim(0, 52)
    right.legend(frameon=False, loc="lower left", ncols=2)
    label(right, "Ten Gaussian features", "stumps", "test error, %")

    reading = [
        f"Averaging only steadies a forest: after {TREES} trees its test error is within "
        f"{forest_rise:.2%} of its least. Adding goes on lowering the training error, and in time "
        f"fits the noise. The booster is best at {boosting.idxmin()} trees, and "
        f"{boosting_rise:.0%} worse at {TREES}. That is why only boosters need early stopping.",
        claim(
            max(adaboost, boosted) < tree < stump,
            "Adding is also what makes weak trees strong. On ten Gaussian features, where the "
            f"class is whether a point lies outside a sphere, one stump errs on {stump:.1f}% and a "
            f"full tree on {tree:.1f}%. A sum of {TREES} stumps beats both: {adaboost:.1f}% by "
            f"AdaBoost and {boosted:.1f}% by gradient boosting.",
        ),
    ]
    table = pd.concat(
        results.leaderboard.assign(data=data)[["data", "family", "metric", "test"]]
        for data, results in (("noisy rows", noisy), ("ten Gaussians", gaussians))
    )
    published = (
        Published("one stump: test error, %", "45.93", stump),
        Published("one full tree: test error, %", "24.45", tree, "equal splits break otherwise"),
        Published("AdaBoost, 400 stumps: test error, %", "11.60", adaboost),
        Published("gradient boosting, 400 stumps: test error, %", "11.07", boosted),
    )
    credit = (
        "Both tables are generated: Friedman's first problem, and the example of Hastie, "
        "Tibshirani and Friedman's *The Elements of Statistical Learning*."
    )
    return Finding(figure, reading, table, published, credit)
