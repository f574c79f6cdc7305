"""How much does the setting matter to a booster, and to an RBF SVM?"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from experiments.studies.kit.drawing import canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.harness import compare
from experiments.studies.kit.tables import BREAST_CANCER_CREDIT
from experiments.studies.kit.variants import variant
from gbscratch.analysis.family_result import FamilyResult
from gbscratch.families.svm import SVM

RBF = variant(SVM, "rbf_svm", kernel="rbf", C=1, gamma="scale")
RBF_GRID = {"C": [0.1, 1, 10, 100], "gamma": ["scale", 0.001, 0.01, 0.1, 1]}
PUBLISHED = {  # CV F1, its deviation over the folds, and test F1
    "histgb": ("0.975557", "0.011764", "0.972603"),
    "forest": ("0.971765", "0.014356", "0.958333"),
    "svm": ("0.981015", "0.008191", "0.986111"),
}


def study() -> Finding:
    results = compare(
        "plateau_and_cliff",
        "sklearn:breast_cancer",
        None,
        protocol="reference",
        families=[*PUBLISHED, RBF],
        # The forest's published setting is its start.
        family={"forest": {"search": {}}, RBF.name: {"search": RBF_GRID}},
    )
    booster, rbf = results["histgb"], results[RBF.name]
    grids = [family.tuning.surface.scores for family in (booster, rbf)]
    plateau, cliff = (np.ptp(grid.to_numpy()) for grid in grids)

    title = "The booster's settings form a plateau, and the RBF SVM's have a cliff"
    holds = plateau < booster.best.std and cliff > 10 * rbf.best.std
    figure, panels = canvas(claim(holds, title), 1, 2, width_ratios=[3, 5])
    least = min(grid.min(axis=None) for grid in grids)
    _heatmap(panels[0], grids[0], least, f"HistGB spans {plateau:.4f}")
    image = _heatmap(panels[1], grids[1], least, f"The RBF SVM spans {cliff:.4f}")
    figure.colorbar(image, ax=panels, label="CV F1 on breast cancer")

    three = [results[name] for name in PUBLISHED]
    lead = np.ptp([family.best.mean for family in three])
    gain, svm = booster.best.mean - booster.start.mean, results["svm"].best
    reading = [
        f"HistGB's twelve settings span {plateau:.4f} of F1, and the best of them varies by "
        f"{booster.best.std:.4f} from fold to fold. Tuning gains {gain:.4f} on the start setting. "
        "On a plateau it does not matter which cell is best, nor whether it lies in a corner.",
        f"The RBF SVM's twenty span {cliff:.4f}. Its best cell scores {rbf.best.mean:.4f} and its "
        f"worst {least:.4f}, so it does need its search.",
        claim(
            lead < np.mean([family.best.std for family in three])
            and svm.setting["kernel"] == "linear"
            and svm.mean >= booster.best.mean,
            f"HistGB, the forest and the linear SVM are {lead:.4f} apart, which is a tie within "
            "the noise of the folds. The linear SVM is the simplest, and so the one to ship.",
        ),
    ]
    table = results.leaderboard[["family", "params", "cv_mean", "cv_std", "test"]]
    published = (
        Published("histgb at the start: CV F1", "0.972139", booster.start.mean),
        Published("histgb at the start: fold deviation", "0.008860", booster.start.std),
        *(row for family in three for row in _published(family)),
        Published("histgb: best learning rate", "0.02", booster.best.setting["learning_rate"]),
        Published("histgb: best depth", "3", booster.best.setting["max_depth"]),
        Published("svm: best C", "0.1", svm.setting["C"]),
        Published("histgb: gain from tuning", "0.0034", gain),
        Published("histgb: span of the grid", "0.0052", plateau),
        Published("RBF SVM: span of the grid", "0.2107", cliff),
    )
    return Finding(figure, reading, table, published, BREAST_CANCER_CREDIT)


def _published(family: FamilyResult) -> list[Published]:
    names = (f"{family.name}: {what}" for what in ("CV F1", "fold deviation", "test F1"))
    computed = family.best.mean, family.best.std, family.test
    return list(map(Published, names, PUBLISHED[family.name], computed))


def _heatmap(panel: Axes, grid: pd.DataFrame, least: float, title: str) -> AxesImage:
    image = panel.imshow(grid, cmap="viridis", vmin=least, vmax=1, aspect="auto")
    for (row, column), score in np.ndenumerate(grid):
        ink = "black" if image.norm(score) > 0.6 else "white"
        panel.text(column, row, f"{score:.3f}", ha="center", va="center", color=ink)
    panel.set_xticks(range(grid.shape[1]), grid.columns)
    panel.set_yticks(range(len(grid)), grid.index)
    label(panel, title, grid.columns.name, grid.index.name)
    return image
