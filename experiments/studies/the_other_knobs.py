"""Beyond the rate: what do the number of leaves, their least size and L2 change?"""

import numpy as np
import pandas as pd

from experiments.studies.kit.drawing import BLUE, RED, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.harness import compare_on_published_folds
from experiments.studies.kit.tables import CALIFORNIA_CREDIT, california
from experiments.studies.kit.variants import UNTIL_NO_GAIN, PlainHistGB, variant

KNOBS = {  # the setting, then the published RMSE and trees
    "defaults": ({}, "45.8", "350"),
    "8 leaves": ({"max_leaf_nodes": 8}, "46.3", "736"),
    "127 leaves": ({"max_leaf_nodes": 127}, "45.9", "179"),
    "leaves of 200 rows": ({"min_samples_leaf": 200}, "46.4", "452"),
    "L2 of 10": ({"l2_regularization": 10}, "45.5", "419"),
}
UNKNOWN = "its settings are unknown"


def study() -> Finding:
    families = [
        variant(PlainHistGB, knob.replace(" ", "_"), **UNTIL_NO_GAIN, **setting)
        for knob, (setting, _, _) in KNOBS.items()
    ]
    results = compare_on_published_folds("the_other_knobs", california(), families)
    trials = [results[family.name].best for family in families]
    table = pd.DataFrame(
        [(knob, t.mean, t.std, t.trees) for knob, t in zip(KNOBS, trials, strict=True)],
        columns=["setting", "RMSE", "fold deviation", "trees"],
    )
    rmse, trees = table["RMSE"], table["trees"]
    error_span, tree_span = rmse.max() / rmse.min() - 1, trees.max() / trees.min()

    title = "The other knobs hardly move the error. They move the number of trees"
    figure, panels = canvas(claim(error_span < 0.03 and tree_span > 2, title), 1, 2, sharey=True)
    for panel, values, colour, style in (
        (panels[0], rmse, BLUE, "%.1f"),
        (panels[1], trees, RED, "%.0f"),
    ):
        panel.bar_label(panel.barh(table["setting"], values, color=colour), fmt=style, padding=3)
        panel.margins(x=0.1)
    panels[0].invert_yaxis()
    label(panels[0], f"The error spans {error_span:.1%}", "CV RMSE, in $1,000", "setting")
    label(panels[1], f"The trees span a factor of {tree_span:.1f}", "trees, mean of five folds", "")

    published = tuple(
        Published(f"{row.setting}: {what}", printed, getattr(row, what), UNKNOWN)
        for row in table.itertuples()
        for what, printed in zip(("RMSE", "trees"), KNOBS[row.setting][1:], strict=True)
    )
    furthest = np.max(abs(rmse - [float(printed) for _, printed, _ in KNOBS.values()]))
    reading = [
        "HistGB runs on California housing at rate 0.1, until 30 rounds bring no gain. Five "
        f"settings give an RMSE from {rmse.min():.1f} to {rmse.max():.1f}, with "
        f"{trees.min():.0f} to {trees.max():.0f} trees. Early stopping makes up for a weaker tree "
        "with more of them.",
        claim(
            furthest < table["fold deviation"].min(),
            "**The published table cannot be matched exactly**, as its settings are unknown. It "
            f"agrees within noise only: each RMSE is within {furthest:.2f} of the published one, "
            "which is less than it varies from fold to fold.",
        ),
    ]
    return Finding(figure, reading, table, published, CALIFORNIA_CREDIT)
