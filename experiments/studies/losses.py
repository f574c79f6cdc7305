"""What does one outlier do under squared, absolute and Huber loss?"""

import numpy as np
import pandas as pd

from experiments.studies.kit.drawing import GREY, RED, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.tables import BIKES_CREDIT, bikes
from gbscratch.textbook import TextbookRegressor
from gbscratch.textbook.losses import LogLoss

LOSSES = {"squared": "squared_error", "absolute": "absolute_error", "Huber": "huber"}
SIX, TARGETS = np.arange(1.0, 7)[:, None], np.array([2, 3, 4, 9, 10, 40])
SPOILT_DAY, ERROR, DELTA = 60, 100, 5.0


def study() -> Finding:
    residuals, splits, fits = {}, {}, {}
    days, rentals = bikes()
    spoilt = rentals + ERROR * (np.arange(len(days)) == SPOILT_DAY)
    for name, loss in LOSSES.items():
        stump = TextbookRegressor(loss=loss, n_estimators=1, max_depth=1).fit(SIX, TARGETS)
        residuals[name] = next(stump.staged_residuals(SIX, TARGETS))[:, 0]
        splits[name] = stump.rounds_[0][0].learner.nodes_[0].split.threshold
        model = TextbookRegressor(loss=loss, huber_delta=DELTA, max_depth=2, min_samples_leaf=5)
        fits[name] = [model.fit(days, y).predict(days) for y in (rentals, spoilt)]
    moved = {name: abs(after - before).max() for name, (before, after) in fits.items()}

    title = "One outlier drags a squared-error fit, and hardly moves the robust ones"
    robust = max(moved["absolute"], moved["Huber"]) < moved["squared"] / 10
    figure, panels = canvas(claim(robust, title), 2, 3, height=6.5, sharey="row")
    for name, above, below in zip(LOSSES, panels[:3], panels[3:], strict=True):
        above.bar_label(above.bar(SIX[:, 0], residuals[name]), fmt="%.0f", padding=2)
        above.axvline(splits[name], color=RED, ls="--")
        above.set(xticks=SIX[:, 0], ymargin=0.12)
        heading = f"Six points, {name}: split at {splits[name]:g}"
        label(above, heading, "x", "pseudo-residual")
        below.plot(days["temp"], rentals, ".", color=GREY, alpha=0.4)
        for fit, legend in zip(fits[name], ("clean", f"one day + {ERROR}"), strict=True):
            below.step(days["temp"], fit, where="mid", label=legend)
        label(below, f"120 days, {name}: moves {moved[name]:.1f}", "temperature", "rentals")
    panels[-1].legend(frameon=False, loc="upper right")

    squared, absolute = residuals["squared"], residuals["absolute"]
    reading = [
        claim(
            splits["squared"] > 5 and splits["absolute"] == splits["Huber"] < 5,
            f"Six points have the targets {', '.join(map(str, TARGETS))}. Under squared loss the "
            "outlier has a pseudo-residual of "
            f"{squared.max():.1f}, and the first split serves it alone. Under absolute loss every "
            "point pulls equally, and Huber loss caps the pull at δ (here 1). Both split at "
            f"{splits['Huber']:g}, between the low points and the high ones.",
        ),
        f"Add {ERROR} rentals to one of 120 days, and a fit of 100 trees moves by up to "
        f"{moved['squared']:.1f} under squared loss, {moved['absolute']:.1f} under absolute loss "
        f"and {moved['Huber']:.1f} under Huber loss with δ = {DELTA:g}.",
    ]
    table = pd.DataFrame(
        {
            "loss": name,
            "six points: largest pseudo-residual": residuals[name].max(),
            "six points: first split": splits[name],
            "120 days: largest move of the fit": moved[name],
        }
        for name in LOSSES
    )
    at_even_odds = LogLoss().residuals(np.array([0, 1]), np.zeros(2))
    published = (
        Published("squared: least residual", "-9.33", squared.min()),
        Published("squared: largest residual", "28.67", squared.max()),
        Published("squared: split", "5.5", splits["squared"]),
        Published("absolute: least residual", "-1", absolute.min()),
        Published("absolute: largest residual", "1", absolute.max()),
        Published("absolute: split", "3.5", splits["absolute"]),
        Published("Huber: split", "3.5", splits["Huber"]),
        Published("log loss: residual of class 0 at a score of 0", "-0.5", at_even_odds[0]),
        Published("log loss: residual of class 1 at a score of 0", "0.5", at_even_odds[1]),
    )
    return Finding(figure, reading, table, published, BIKES_CREDIT)
