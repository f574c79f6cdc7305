"""On data that drifts, which split foretells the error of the year to come?"""

import numpy as np
import pandas as pd

from experiments.studies.kit.drawing import BLUE, GREY, RED, canvas, label
from experiments.studies.kit.finding import Finding, claim
from experiments.studies.kit.harness import PROTOCOLS, compare

FAMILIES = ["histgb", "forest"]
YEAR, YEARS, GROWTH = 365, 6, 40


def growing_rentals() -> pd.DataFrame:
    """Daily rentals that follow the weather and the weekend, and grow by GROWTH every year."""
    random, day = np.random.default_rng(0), np.arange(YEARS * YEAR)
    temperature = 14 - 10 * np.cos(2 * np.pi * day / YEAR) + random.normal(0, 3, len(day))
    weekend = day % 7 >= 5
    usual = 150 - 0.25 * (temperature - 22) ** 2 + 25 * weekend + GROWTH * day / YEAR
    rentals = usual + random.normal(0, 12, len(day))
    return pd.DataFrame({"day": day, "temp": temperature, "weekend": weekend, "rentals": rentals})


def study() -> Finding:
    days = growing_rentals()
    past, future = days[:-YEAR], days[-YEAR:]
    options = {"families": FAMILIES, "protocol": PROTOCOLS / "yearly.toml", "keep": ["day"]}
    at_random = compare("random_split", past, "rentals", test=future, **options)
    past_in_order, future_in_order = (part.assign(when=part["day"]) for part in (past, future))
    by_time = compare(
        "time_split", past_in_order, "rentals", test=future_in_order, time="when", **options
    )
    table = pd.DataFrame(
        {
            "split": split,
            "family": name,
            "CV RMSE": run[name].best.mean,
            "next year": run[name].test,
        }
        for split, run in (("random", at_random), ("by time", by_time))
        for name in FAMILIES
    )
    table["next year over CV"] = table["next year"] / table["CV RMSE"]
    surprise = table.groupby("split")["next year over CV"]
    least, most = surprise.min(), surprise.max()

    title = "On drifting data a random split flatters a model, and a time split does not"
    figure, (left, right) = canvas(
        claim(least["random"] > 1.5 and most["by time"] < 1.15, title), 1, 2
    )
    forecast = at_random["histgb"].model.predict(future)["prediction"]  # not refitted on it
    left.plot(days["day"] / YEAR, days["rentals"], ".", color=GREY, ms=2, label="rentals")
    left.plot(future["day"] / YEAR, forecast, ".", color=RED, ms=2, label="HistGB's forecast")
    left.legend(frameon=False, markerscale=5, loc="upper left")
    label(left, "Five years to learn from, and one to come", "year", "rentals a day")
    places = np.arange(len(table))
    for shift, column, colour in ((-0.2, "CV RMSE", BLUE), (0.2, "next year", RED)):
        bars = right.bar(places + shift, table[column], 0.4, color=colour, label=column)
        right.bar_label(bars, fmt="%.0f", padding=2)
    right.set_xticks(places, table["family"] + "\n" + table["split"])
    right.margins(y=0.22)
    right.legend(frameon=False, ncols=2, loc="upper left")
    label(right, "What the folds promise, and what comes", "family and split", "RMSE")

    shortfall = (future["rentals"] - forecast).mean()
    reading = [
        claim(
            shortfall > 0,
            f"Rentals grow by {GROWTH} a day each year, and a tree cannot carry a trend beyond its "
            f"training rows: HistGB's forecast falls short by {shortfall:.0f} a day on average.",
        ),
        "Random folds hide this, because each held-out day has neighbours in training. The "
        f"following year's error is {least['random']:.1f} to {most['random']:.1f} times what they "
        f"promise. With `--time`, each fold predicts a year from those before it, and the error "
        f"that follows is {least['by time']:.2f} to {most['by time']:.2f} times the promise.",
        "The time split makes the estimate honest, not the model better: next year's RMSE for "
        f"HistGB is {by_time['histgb'].test:.0f} with `--time`, and "
        f"{at_random['histgb'].test:.0f} without.",
    ]
    return Finding(figure, reading, table, credit="The rentals are generated.")
