"""What the fit, its residuals and a decision boundary look like as trees are added."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from sklearn.datasets import make_moons

from experiments.studies.kit.drawing import BLUE, GREY, RED, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.tables import BIKES_CREDIT, bikes
from gbscratch.textbook import TextbookClassifier, TextbookRegressor

STUMPS, TREES = (1, 10, 50), (1, 10, 100)
SHADES = LinearSegmentedColormap.from_list("classes", [BLUE, "white", RED])


def study() -> Finding:
    days, rentals = bikes()
    fit = TextbookRegressor(n_estimators=STUMPS[-1], max_depth=1).fit(days, rentals)
    fits, rmse = list(fit.staged_predict(days)), np.sqrt(fit.train_loss_)
    X, y = make_moons(300, noise=0.25, random_state=0)
    X_new, y_new = make_moons(2000, noise=0.25, random_state=1)
    boundary = TextbookClassifier(n_estimators=TREES[-1], max_depth=2).fit(X, y)
    accuracy = [np.mean(labels == y_new) for labels in boundary.staged_predict(X_new)]

    title = "Each tree removes a little of the error that is left"
    falls = all(np.all(np.diff(model.train_loss_) < 0) for model in (fit, boundary))
    figure, panels = canvas(claim(falls, title), 3, 3, height=9, sharey="row")
    for count, above, below in zip(STUMPS, panels[:3], panels[3:6], strict=True):
        above.plot(days["temp"], rentals, ".", color=GREY)
        above.step(days["temp"], fits[count - 1], where="mid", color=RED, lw=2)
        label(above, f"The fit after round {count}", "temperature", "rentals")
        below.axhline(0, color=GREY, lw=1)
        below.plot(days["temp"], rentals - fits[count - 1], ".")
        label(below, f"Its residuals: RMSE {rmse[count - 1]:.1f}", "temperature", "residual")
    _draw_boundaries(panels[6:], boundary, X, y)

    rows = [("rentals", n, "training RMSE", rmse[n - 1]) for n in STUMPS]
    rows += [("two moons", n, "accuracy on new points", accuracy[n - 1]) for n in TREES]
    reading = [
        "A stump has one step, and the learning rate of 0.1 takes a tenth of it. The sum of many "
        f"follows the curve: the training RMSE is {rentals.std(ddof=0):.1f} for the mean alone, "
        f"{rmse[9]:.1f} after 10 stumps and {rmse[-1]:.1f} after {STUMPS[-1]}.",
        f"Classes work alike. One tree of depth 2 gets {accuracy[0]:.1%} of new points right, and "
        f"{TREES[-1]} get {accuracy[-1]:.1%}. The boundary bends, though every piece of it is "
        "parallel to an axis.",
    ]
    published = (Published("120 days, 50 stumps: training RMSE", "5.141449", rmse[-1]),)
    table = pd.DataFrame(rows, columns=["data", "trees", "measure", "value"])
    return Finding(figure, reading, table, published, BIKES_CREDIT)


def _draw_boundaries(
    panels: list[Axes], model: TextbookClassifier, X: np.ndarray, y: np.ndarray
) -> None:
    across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 0.1, X.max(axis=0) + 0.1, 120).T)
    stages = list(model.staged_predict_proba(np.column_stack([across.flat, up.flat])))
    for count, panel in zip(TREES, panels, strict=True):
        p = stages[count - 1][:, 1].reshape(up.shape)
        panel.pcolormesh(across, up, p, cmap=SHADES, vmin=-0.6, vmax=1.6)
        panel.contour(across, up, p, [0.5], colors="black", linewidths=1.2)
        panel.scatter(*X.T, c=np.where(y, RED, BLUE), s=6)
        label(panel, f"The boundary after round {count}", "first feature", "second feature")
