"""Which is better, a forest or a booster, and which is easier to get wrong?"""

import numpy as np
import pandas as pd

from experiments.studies.kit.drawing import canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.harness import PROTOCOLS, compare, compare_on_published_folds
from experiments.studies.kit.tables import CALIFORNIA_CREDIT, california
from experiments.studies.kit.variants import UNTIL_NO_GAIN, PlainHistGB, variant
from gbscratch.families.forest import Forest

FOREST = variant(Forest, "sqrt_forest", n_estimators=100, max_features="sqrt", random_state=42)
BOOSTERS = [
    variant(PlainHistGB, "untuned"),
    variant(PlainHistGB, "tuned", learning_rate=0.05, l2_regularization=10, **UNTIL_NO_GAIN),
]
LEAF_SIZES = {"low": 1, "high": 30, "log": True}
AT_RANDOM = {
    "forest": {
        "start": {"n_estimators": 30},
        "space": {
            "max_features": {"low": 0.2, "high": 1.0, "log": True},
            "min_samples_leaf": LEAF_SIZES,
            "max_depth": {"low": 10, "high": 40},
        },
    },
    PlainHistGB.name: {
        "start": {"early_stopping": False},
        "space": {
            "learning_rate": {"low": 0.01, "high": 0.5, "log": True},
            "min_samples_leaf": LEAF_SIZES,
            "max_leaf_nodes": {"low": 4, "high": 64, "log": True},
            "max_iter": {"low": 50, "high": 400, "log": True},
        },
    },
}


def study() -> Finding:
    districts = california()
    paired = compare_on_published_folds("forest_or_boosting", districts, [FOREST, *BOOSTERS])
    folds = pd.DataFrame(
        {each.name: paired[each.name].best.fold_scores for each in (FOREST, *BOOSTERS)}
    )
    folds.index += 1
    leads = folds[["untuned", "tuned"]].rsub(folds[FOREST.name], axis=0)
    drawn = compare(
        "random_settings",
        districts,
        "value",
        metric="r2",
        protocol=PROTOCOLS / "random_settings.toml",
        families=["forest", PlainHistGB],
        family=AT_RANDOM,
    )
    forest, boosting = (np.array([t.mean for t in drawn[name].trials[1:]]) for name in AT_RANDOM)

    title = "Boosting goes further than a forest, and falls further"
    holds = boosting.max() > forest.max() and boosting.min() < forest.min()
    figure, (left, right) = canvas(claim(holds, title), 1, 2)
    for name, legend in zip(folds, ("forest", "boosting, untuned", "boosting, tuned"), strict=True):
        left.plot(folds[name], "o-", label=legend)
    left.set_xticks(folds.index)
    left.set_ylim(top=folds.max(axis=None) + 1.2)
    left.legend(frameon=False, ncols=3, loc="upper center", columnspacing=0.8, handlelength=1)
    label(left, "The same five folds of California housing", "fold", "RMSE, in $1,000")
    for scores, marker, legend in ((forest, "o", "forest"), (boosting, "x", "boosting")):
        right.plot(np.arange(len(scores)) + 1, np.sort(scores), marker, label=legend)
    right.legend(frameon=False, loc="lower right")
    right.set_xticks([1, 4, 8, 12, 16])
    label(right, f"{len(forest)} random settings each", "settings, from worst to best", "CV R²")

    mean, spread = leads.mean(), leads.std(ddof=0)
    reading = [
        claim(
            leads.min(axis=None) > 0,
            f"Boosting beats the forest on every fold: by {mean['untuned']:.2f} ± "
            f"{spread['untuned']:.2f} of RMSE at HistGB's defaults, and by {mean['tuned']:.2f} ± "
            f"{spread['tuned']:.2f} at rate 0.05 with an L2 of 10 and early stopping. Here ± is "
            "the standard deviation of the five differences.",
        ),
        f"Over {len(forest)} random settings with no early stopping, the forest's R² runs from "
        f"{forest.min():.3f} to {forest.max():.3f}, and the booster's from {boosting.min():.3f} to "
        f"{boosting.max():.3f}. The forest is the harder to spoil.",
        "**The published figures cannot be matched exactly.** Their settings and their search "
        "space are unknown, so the ranges check only the pattern, and depend on the space in "
        "`forest_or_boosting.py`. To save time they use two folds, and forests of 30 trees.",
    ]
    settings, space = "its settings are unknown", "its search space is unknown"
    published = (
        Published("forest minus untuned boosting: RMSE", "1.6", mean["untuned"], settings),
        Published("forest minus untuned boosting: spread", "0.4", spread["untuned"], settings),
        Published("forest minus tuned boosting: RMSE", "3.8", mean["tuned"], settings),
        Published("forest minus tuned boosting: spread", "0.4", spread["tuned"], settings),
        Published("random forests: worst R2", "0.762", forest.min(), space),
        Published("random forests: best R2", "0.826", forest.max(), space),
        Published("random boosters: worst R2", "0.650", boosting.min(), space),
        Published("random boosters: best R2", "0.844", boosting.max(), space),
    )
    table = folds.set_axis(["forest", "untuned boosting", "tuned boosting"], axis=1)
    table = table.add_suffix(": RMSE").reset_index(names="fold")
    return Finding(figure, reading, table, published, CALIFORNIA_CREDIT)
