"""Does the textbook booster compute what scikit-learn's does? Both get the published settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split

from experiments.studies.kit.drawing import GREY, RED, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.tables import BREAST_CANCER_CREDIT
from gbscratch.textbook import TextbookClassifier, TextbookRegressor

SAME = 1e-6


@dataclass(frozen=True)
class Pair:
    """Both boosters on one table, with their training losses by round."""

    model: Any
    unit: str
    ours: np.ndarray
    theirs: np.ndarray
    scores: tuple[float, float]

    @property
    def gap(self) -> float:
        """The most that the losses differ in any round, as a share of the first round's."""
        return abs(self.ours - self.theirs).max() / self.theirs[0]


def fit_both(X: np.ndarray, y: np.ndarray, trees: int, hold_out: bool = False) -> Pair:
    scored = X, y
    if hold_out:
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
        scored = X_test, y_test
    classifies = y.dtype.kind == "i"
    ours = (TextbookClassifier if classifies else TextbookRegressor)(n_estimators=trees).fit(X, y)
    engine = GradientBoostingClassifier if classifies else GradientBoostingRegressor
    theirs = engine(n_estimators=trees, random_state=42).fit(X, y)
    if classifies:
        unit, losses = "log loss", [log_loss(y, p) for p in theirs.staged_predict_proba(X)]
    else:
        unit, losses = "MSE", [mean_squared_error(y, p) for p in theirs.staged_predict(X)]
    scores = ours.score(*scored), theirs.score(*scored)
    return Pair(ours, unit, np.array(ours.train_loss_), np.array(losses), scores)


def study() -> Finding:
    generated = datasets.make_regression(150, 5, noise=0.1, random_state=42)
    pairs = {
        "breast cancer": fit_both(*datasets.load_breast_cancer(return_X_y=True), 30),
        "make_regression": fit_both(*generated, 40),
        "iris": fit_both(*datasets.load_iris(return_X_y=True), 100, hold_out=True),
        "diabetes": fit_both(*datasets.load_diabetes(return_X_y=True), 100, hold_out=True),
    }
    cancer, regression, iris, diabetes = pairs.values()
    longer = TextbookRegressor(n_estimators=250).fit(*generated)
    needed = np.flatnonzero(np.array(longer.train_loss_) < 5)[0] + 1

    title = "The textbook booster retraces scikit-learn's, round for round"
    figure, panels = canvas(claim(all(pair.gap < SAME for pair in pairs.values()), title), 2, 2, 6)
    for (name, pair), panel in zip(pairs.items(), panels, strict=True):
        rounds = np.arange(len(pair.ours)) + 1
        panel.plot(rounds, pair.theirs, color=GREY, lw=6, alpha=0.5, label="scikit-learn")
        panel.plot(rounds, pair.ours, color=RED, label="textbook")
        panel.legend(frameon=False)
        label(panel, name, "round", f"training {pair.unit}")

    measures = ["training accuracy", "training R²", "test accuracy", "test R²"]
    table = pd.DataFrame(
        [
            (name, len(pair.ours), measure, *pair.scores, pair.ours[-1], pair.theirs[-1])
            for (name, pair), measure in zip(pairs.items(), measures, strict=True)
        ],
        columns=["data", "rounds", "score", "ours", "theirs", "our loss", "their loss"],
    )
    loss, accuracy = cancer.ours[-1], cancer.scores[0]
    reading = [
        "At rate 0.1 and depth 3, the two training losses agree in every round on all four tables, "
        f"to within {SAME:g} of the first round's loss.",
        "Scores on new rows can still differ, as two splits may part the training rows alike and "
        "new rows differently. scikit-learn picks between such splits at random, and the textbook "
        f"takes the first. On diabetes they get {diabetes.scores[1]:.3f} and "
        f"{diabetes.scores[0]:.3f}.",
        claim(
            accuracy == cancer.scores[1] < 1 and round(2 * loss, 4) == 0.1049,
            "**Three published figures are wrong.** The training accuracy on breast cancer is "
            f"{accuracy:.4f} in both boosters, not 1.0000. Its log loss of 0.1049 is the deviance, "
            f"which is twice the log loss of {loss:.6f}. And the published test demands a training "
            f"MSE under 5 of 40 trees, which reach {regression.ours[-1]:.1f}: it takes {needed}.",
        ),
    ]
    published = (
        Published("breast cancer: log-odds start", "0.52115", cancer.model.start_[0]),
        Published(
            "breast cancer: training accuracy", "1.0000", accuracy, "the published one is wrong"
        ),
        Published(
            "breast cancer: training log loss", "0.1049", loss, "the published one is the deviance"
        ),
        Published("breast cancer: training accuracy, corrected", "0.994728", accuracy),
        Published("breast cancer: training log loss, corrected", "0.052445", loss),
        Published("make_regression: training MSE", "224.412046", regression.ours[-1]),
        Published(
            "make_regression: trees for an MSE under 5", "40", needed, "the published one is wrong"
        ),
        Published("iris: test accuracy", "1.0", iris.scores[0]),
        Published("diabetes: test R2", "0.453", diabetes.scores[0], "equal splits break otherwise"),
    )
    credit = f"{BREAST_CANCER_CREDIT} Iris: Fisher. Diabetes: Efron, Hastie, Johnstone, Tibshirani."
    return Finding(figure, reading, table, published, credit)
