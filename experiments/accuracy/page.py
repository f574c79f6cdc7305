"""Turns the untuned fits into their page and plot."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from experiments.accuracy.ideas import IDEAS
from experiments.accuracy.tables import SET_ASIDE, TUNING
from experiments.machine import engine_versions, machine
from experiments.pages import markdown, outcome, write_page
from gbscratch.outputs.figures.panel import INK, MUTED, marker, styled
from gbscratch.outputs.palette import LOOKS
from gbscratch.outputs.wording import number

OURS, YARDSTICK = "gbscratch", "catboost"
ENGINES = (OURS, YARDSTICK, "lightgbm", "xgboost", "histgb")
MEASURES = ["loss", "fit_seconds", "predict_seconds"]
GROUPS = {False: "Tuning tables", True: "Tables set aside"}
LARGE_ROWS, MOST_ROWS_FOR_IDEAS = 10_000, 50_000

TARGETS: list[tuple[str, str, Callable[[pd.Series], float], float]] = [
    ("Loss, geometric mean", "loss", gmean, 1),
    ("Loss, median", "loss", pd.Series.median, 1),
    ("Loss, the worst table", "loss", pd.Series.max, 1.1),
    ("Fit time, geometric mean", "fit_seconds", gmean, 0.2),
    ("Batch prediction time, geometric mean", "predict_seconds", gmean, 2),
]
METHOD = f"""\
## Method

`make accuracy` writes this folder. The harness runs each table under
[`untuned`](../../docs/protocol.md#untuned), so every engine is at its defaults, on one thread,
and is told which columns hold categories. A loss is log loss or RMSE. It and the times are means
over six splits: the five folds and the test rows. A table of over {LARGE_ROWS:,} rows has two
folds, so three splits. A prediction is of a split's held-out rows, by a model that has not
predicted before, and includes the engine's conversion of them. A stored fit keeps the times of
the run that made it. `fits.csv` has every mean.

The defaults were chosen on the tuning tables, four generated ones, and thirteen more short ones
from R's packages. The others were set aside before that, and are run only for this page. They
are not wholly unseen: a loss of 1.006 on them prompted the refit and the margin for the best
splitter, which were then chosen without them.
"""


def _as_ratios(fits: pd.DataFrame, to: str) -> pd.DataFrame:
    """Each measure over that of one family on the same table."""
    theirs = fits[fits["family"] == to].set_index("table")[MEASURES]
    return fits.assign(**{name: fits[name] / fits["table"].map(theirs[name]) for name in MEASURES})


def _targets(ours: pd.DataFrame) -> list[dict[str, str]]:
    rows = []
    for title, measure, summary, most in TARGETS:
        found = {GROUPS[aside]: summary(own[measure]) for aside, own in ours.groupby("set_aside")}
        cells = {group: f"{value:.3f}" for group, value in found.items()}
        result = {"Result": outcome(max(found.values()) <= most)}
        rows.append({"Ours over CatBoost's": title, "At most": f"{most:g}"} | cells | result)
    return rows


def _tables(fits: pd.DataFrame, ratios: pd.DataFrame) -> list[dict[str, str]]:
    def cells(own: pd.DataFrame) -> dict[str, str]:
        means = own.groupby("family")[MEASURES].agg(gmean).loc[[*ENGINES]].drop(YARDSTICK)
        shown = {n: f"{of.loss:.3f} in {of.fit_seconds:.2g}" for n, of in means.iterrows()}
        return shown | {"Our prediction time": f"{means.loc[OURS, 'predict_seconds']:.2g}"}

    rows = [
        {
            "Table": each.table,
            "Size": f"{each.rows:,} × {each.columns}",
            "Categorical": str(each.categorical),
            "Target": f"{each.classes} classes" if each.classes else "a number",
            "CatBoost": f"{number(each.loss)} in {each.fit_seconds:.1f} s",
        }
        | cells(ratios[ratios["table"] == each.table])
        for each in fits[fits["family"] == YARDSTICK].itertuples()
    ]
    return [*rows, dict.fromkeys(rows[0], "") | {"Table": "**Geometric mean**"} | cells(ratios)]


def _ideas(ratios: pd.DataFrame) -> list[dict[str, str]]:
    rows = []
    for idea in IDEAS:
        own = ratios[ratios["family"] == idea.name].set_index("table")
        loss = own["loss"]
        rows.append(
            {
                "Without": str(idea.__doc__).rstrip("."),
                "Setting": ", ".join(f"`{name}={value!r}`" for name, value in idea.start.items()),
                "Loss": f"{gmean(loss) - 1:+.1%}",
                "Tables worse, better": f"{(loss > 1).sum()}, {(loss < 1).sum()}",
                "At most": f"{loss.max() - 1:+.1%} ({loss.idxmax()})",
                "Fit time": f"{gmean(own['fit_seconds']):.2f}×",
            }
        )
    return rows


def _plot(ratios: pd.DataFrame, path: Path) -> None:
    with styled():
        figure = Figure((9, 4.4), dpi=130, layout="constrained")
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, (aside, group) in zip(panels, ratios.groupby("set_aside"), strict=True):
            for name in ENGINES:
                own = group.loc[group["family"] == name, ["fit_seconds", "loss"]].to_numpy()
                axes.plot(*own.T, ls="", alpha=0.45, **marker(LOOKS[name], 6))
                mean = marker(LOOKS[name], 15) | {"mec": INK, "mew": 0.8}
                axes.plot(*gmean(own), ls="", label=name, zorder=3, **mean)
            axes.axhline(1, color=MUTED, linewidth=0.8)
            axes.axvline(0.2, color=MUTED, linestyle=":", label="a fifth of the time")
            axes.set(xscale="log", yscale="log", xlabel="fit time over CatBoost's")
            axes.set_title(GROUPS[aside])
            axes.grid()
        low, high = ratios["loss"].min() / 1.05, ratios["loss"].max() * 1.05
        ticks = [tick for tick in (0.5, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5) if low < tick < high]
        panels[0].set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        panels[0].set(ylabel="loss over CatBoost's", ylim=(low, high))
        panels[0].xaxis.set_major_formatter("{x:g}")
        panels[0].minorticks_off()
        figure.suptitle("Lower left is better. Small marks are tables, and large ones their means")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
        figure.savefig(path)


def write(fits: pd.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    fits.to_csv(folder / "fits.csv", index=False, float_format="%.6g")
    ratios = _as_ratios(fits[fits["family"].isin(ENGINES)], YARDSTICK)
    _plot(ratios, folder / "loss_against_time.png")
    blocks = [
        "# Accuracy without tuning",
        f"Five engines at their defaults, on {fits['table'].nunique()} real tables.",
        markdown(_targets(ratios[ratios["family"] == OURS])),
        "![Each engine's loss against its fit time](loss_against_time.png)",
        "Below, CatBoost's column is its loss and fit time. Every other figure is a ratio to "
        "CatBoost's: `0.950 in 0.1` is 5% less loss in a tenth of the time.",
    ]
    for aside, title in GROUPS.items():
        own = (each[each["set_aside"] == aside] for each in (fits, ratios))
        blocks += [f"## {title}", markdown(_tables(*own))]
    versions = ", ".join(f"{name} {version}" for name, version in engine_versions().items())
    credits = "; ".join(f"{table.name} ({table.credit})" for table in (*TUNING, *SET_ASIDE))
    blocks += [
        "## What each idea contributes",
        "The defaults with one idea turned off, against the defaults, on the tuning tables of up "
        f"to {MOST_ROWS_FOR_IDEAS:,} rows. Loss and time are geometric means.",
        markdown(_ideas(_as_ratios(fits, OURS))),
        METHOD,
        f"Machine: {machine()}. Versions: {versions}.",
        f"The tables, with their creators: {credits}.",
    ]
    write_page(folder / "README.md", blocks)
