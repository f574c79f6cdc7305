"""What does each idea of the fast libraries buy, in time and in loss?

Each idea is switched on and off within one engine, so that nothing else differs.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.studies.kit import variants
from experiments.studies.kit.drawing import BLUE, GREY, RED, canvas, label
from experiments.studies.kit.finding import Finding
from experiments.studies.kit.harness import PROTOCOLS, compare
from experiments.studies.kit.tables import AMAZON_CREDIT, CALIFORNIA_CREDIT, amazon, california
from experiments.studies.kit.variants import variant
from gbscratch.api import Results
from gbscratch.families.lightgbm import LightGBM
from gbscratch.families.xgboost import XGBoost


class Idea(NamedTuple):
    """A family with the idea, and the same family without it."""

    name: str
    against: str
    on: type
    off: type


PLAIN = variant(LightGBM, "plain")
FEW_ROUNDS = 50  # unbundled columns are too slow for more
ON_NUMBERS = [
    Idea(
        "histograms",
        "exact splits",
        variant(XGBoost, "histograms", tree_method="hist"),
        variant(XGBoost, "exact_splits", tree_method="exact"),
    ),
    Idea(
        "leaf-wise growth",
        "depth-wise",
        variant(LightGBM, "leaf_wise", max_depth=-1, num_leaves=32),
        PLAIN,
    ),
    Idea("row subsampling", "all rows", variant(LightGBM, "subsampled", subsample=0.3), PLAIN),
    Idea(
        "one-side sampling",
        "all rows",
        variant(LightGBM, "one_side", data_sample_strategy="goss", top_rate=0.2, other_rate=0.1),
        PLAIN,
    ),
    Idea("a side for gaps", "imputation", PLAIN, variant(variants.Imputed, "imputed")),
]
ON_CATEGORIES = [
    Idea(
        "bundled columns",
        "unbundled",
        variant(variants.CommonOneHot, "bundled", n_estimators=FEW_ROUNDS),
        variant(variants.CommonOneHot, "unbundled", n_estimators=FEW_ROUNDS, enable_bundle=False),
    ),
    Idea("native categories", "one-hot", PLAIN, variant(variants.OneHot, "one_hot")),
    Idea(
        "ordered target statistics",
        "naive ones",
        variant(variants.OrderedStatistics, "ordered_statistics"),
        variant(variants.NaiveStatistics, "naive_statistics"),
    ),
]


def with_telling_gaps() -> pd.DataFrame:
    """California's numeric columns. The richer a district, the likelier its income is hidden."""
    districts = california().drop(columns="ocean_proximity")
    chance = districts["median_income"].rank(pct=True) ** 4
    districts.loc[np.random.default_rng(0).random(len(districts)) < chance, "median_income"] = None
    return districts


def measure(name: str, table: pd.DataFrame, ideas: list[Idea], **options: Any) -> pd.DataFrame:
    families = list(dict.fromkeys(family for idea in ideas for family in (idea.on, idea.off)))
    protocol = PROTOCOLS / "libraries.toml"
    results = compare(name, table, protocol=protocol, families=families, **options)
    return pd.DataFrame(_row(idea, results) for idea in ideas)


def _row(idea: Idea, results: Results) -> dict[str, Any]:
    on, off = results[idea.on.name].best, results[idea.off.name].best
    changes = 100 * (on.fold_scores / off.fold_scores - 1)
    return {
        "idea": idea.name,
        "against": idea.against,
        "metric": results.metric.name,
        "loss with": on.mean,
        "loss without": off.mean,
        "change, %": changes.mean(),
        "folds agree": "yes" if len(set(np.sign(changes))) == 1 else "no",
        "seconds with": on.fit_seconds / len(changes),
        "seconds without": off.fit_seconds / len(changes),
        "trees with": round(on.trees),
        "trees without": round(off.trees),
    }


def _sentences(rows: pd.DataFrame) -> str:
    lines = []
    for row in rows.to_dict("records"):
        change, time = row["change, %"], row["seconds with"] / row["seconds without"]
        way = "lower" if change < 0 else "higher"
        if row["folds agree"] == "no":
            loss = "The folds disagree on the loss."
        elif change:
            loss = f"The loss is {abs(change):.1f}% {way}, and {way} on every fold."
        else:
            loss = "The loss is the same."
        against = f"{row['idea']} against {row['against']}"
        lines.append(f"- With {against}, a fit takes {time:.2f} times as long. {loss}")
    return "\n".join(lines)


def study() -> Finding:
    districts, requests = with_telling_gaps(), amazon()
    codes = {"categorical": list(requests.columns.drop("ACTION")), "metric": "log_loss"}
    numbers = measure("ideas_on_numbers", districts, ON_NUMBERS, target="value")
    categories = measure("ideas_on_categories", requests, ON_CATEGORIES, target="ACTION", **codes)
    table = pd.concat([numbers, categories]).set_index("idea")
    time, change = table["seconds with"] / table["seconds without"], table["change, %"]

    title = f"The best for time: {time.idxmin()}. The best for loss: {change.idxmin()}"
    figure, (left, right) = canvas(title, 1, 2, height=5.2, sharey=True)
    names = table.index + "\nagainst " + table["against"]
    for panel, values, par, style in ((left, time, 1, "%.2f"), (right, change, 0, "%+.1f")):
        bars = panel.barh(names, values, color=np.where(values < par, BLUE, RED), height=0.6)
        panel.bar_label(bars, fmt=style, padding=3, bbox={"fc": "white", "ec": "none", "pad": 1})
        panel.axvline(par, color=GREY, lw=1)
        panel.margins(x=0.15)
        panel.locator_params("x", nbins=5)
    left.invert_yaxis()
    label(left, "Time of a fit", "with the idea, over without it", "idea")
    label(right, "Cross-validated loss", "change with the idea, %", "")

    hidden = districts["median_income"].isna().mean()
    reading = [
        "Each idea is switched on and off within one engine: XGBoost for histograms, and LightGBM "
        "for the rest. Trees have up to 32 leaves, both samplers take 30% of the rows, and fits "
        "stop early. Times are means of three folds on one thread, and depend on the machine.",
        f"On California housing, with the income of {hidden:.0%} of the districts hidden, mostly "
        "rich ones, so that a gap tells something:",
        _sentences(numbers),
        f"On Amazon's requests for access, whose columns have up to {requests.nunique().max():,} "
        "levels. A naive target statistic holds the row's own target, and an ordered one does not. "
        f"The bundling of exclusive columns is timed on {FEW_ROUNDS} rounds, with "
        f"{variants.COMMON_LEVELS} one-hot columns for each of the nine:",
        _sentences(categories),
        f"These tables have {len(districts):,} and {len(requests):,} rows. "
        "[Speed](../speed/README.md) times whole engines on larger ones.",
    ]
    credit = f"{CALIFORNIA_CREDIT} {AMAZON_CREDIT}"
    return Finding(figure, reading, table.reset_index(), credit=credit)
