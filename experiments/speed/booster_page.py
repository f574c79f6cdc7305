"""Turns the measurements of the booster into their page and plot."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from experiments.pages import markdown, outcome, write_page
from experiments.speed.cases import CASES
from experiments.speed.engines import OURS
from gbscratch.outputs.figures.panel import INK, MUTED, styled
from gbscratch.outputs.palette import LOOKS

CASE = ["set_aside", "case", "rows", "columns", "task"]
MEASURES = ["fit", "predict", "row_array", "row_frame"]

METHOD = """\
## Method

`make speed` writes this folder. Every engine grows 100 trees of depth 6 on 255 bins at
rate 0.1, through its scikit-learn interface, from the same array, frame or sparse matrix. Binning
is part of the fit. The engines take up to six turns each, and a time is an engine's fastest run.
The batch that is predicted is the training table, and single rows are its first hundred in turn. A
fifth of each table is held out for the loss: log loss or RMSE. A ratio is the fastest other
engine's time over ours, so above 1 we are faster.

- An engine that is over twice behind the fastest on two threads is not fitted again on one.
- LightGBM runs twice, plain and with quantised gradients.
- gbscratch samples nothing. CatBoost keeps its own row sampling, and takes one Newton step for
  each leaf as the others do.
- HistGB takes no sparse input, and sits those cases out. It gets codes for over 255 levels.
- Memory is the peak resident size during a two-thread fit, above what the process held before it.
  Loading an engine's code is shown apart: ours brings Numba and LLVM with it.
- Nothing was tuned on the cases set aside, but for one costly call that sparse counts exposed.
"""


def ratios(times: pd.DataFrame) -> pd.DataFrame:
    """A row for each case and thread count."""
    by_engine = times.pivot(index=[*CASE, "threads"], columns="engine")
    table = pd.DataFrame({"seconds": by_engine["fit", OURS]})
    for measure in MEASURES:
        table[measure] = (
            by_engine[measure].drop(columns=OURS).min(axis=1) / by_engine[measure, OURS]
        )
    table["rival"] = by_engine["fit"].drop(columns=OURS).idxmin(axis=1)
    table["loss"] = by_engine["loss", OURS] / by_engine["loss", "lightgbm"]
    return table.reset_index().sort_values(["set_aside", "rows", "case", "threads"])


def _targets(table: pd.DataFrame) -> list[dict[str, str]]:
    def row(name, measure, summary, is_met, threads=(1, 2), form="{:.1f}×"):
        own = table[table["threads"].isin(threads)].dropna(subset=measure)
        parts = [summary(own.loc[own["set_aside"] == aside, measure]) for aside in (False, True)]
        return {
            "Target": name,
            "Tuning cases": form.format(parts[0]),
            "Set aside": form.format(parts[1]),
            "Result": outcome(all(map(is_met, parts))),
        }

    return [
        row("Fit, 1 thread: geometric mean at least 3×", "fit", gmean, lambda x: x >= 3, [1]),
        row("Fit, 2 threads: geometric mean at least 3×", "fit", gmean, lambda x: x >= 3, [2]),
        row("Fit: no case under 1.5×", "fit", pd.Series.min, lambda x: x >= 1.5),
        row("Loss within 1% of LightGBM's", "loss", gmean, lambda x: x <= 1.01, form="{:.3f}"),
        row("Batch prediction: geometric mean at least 2×", "predict", gmean, lambda x: x >= 2),
        row("Batch prediction: no case under 2×", "predict", pd.Series.min, lambda x: x >= 2),
        row(
            "One row from an array: fastest in every case",
            "row_array",
            pd.Series.min,
            lambda x: x > 1,
        ),
        row(
            "One row from a frame: fastest in every case",
            "row_frame",
            pd.Series.min,
            lambda x: x > 1,
        ),
    ]


def _cases(table: pd.DataFrame) -> list[dict[str, str]]:
    def both(pair: pd.DataFrame, measure: str) -> str:
        return ", ".join(f"{ratio:.1f}×" for ratio in pair[measure].dropna())

    return [
        {
            "Case": name,
            "Size": f"{rows:,} × {columns:,}",
            "Task": task,
            "Our fit, 1 thread": f"{1000 * pair['seconds'].iloc[0]:,.0f} ms",
            "Fit: 1, 2 threads": both(pair, "fit"),
            "Fastest other": ", ".join(dict.fromkeys(pair["rival"])).replace("_", " "),
            "Predict: 1, 2 threads": both(pair, "predict"),
            "One row: array": both(pair, "row_array"),
            "One row: frame": both(pair, "row_frame"),
            "Loss / LightGBM's": f"{pair['loss'].iloc[0]:.3f}",
        }
        for (_, name, rows, columns, task), pair in table.groupby(CASE, sort=False)
    ]


def _memory(memory: pd.DataFrame) -> list[dict[str, str]]:
    rows = []
    for name, pair in memory.groupby("table", sort=False):
        ours, theirs = (pair.set_index("engine").loc[engine] for engine in (OURS, "lightgbm"))
        rows.append(
            {
                "Table": name,
                "Our fit": f"{ours['seconds']:.2f} s",
                "LightGBM's": f"{theirs['seconds']:.2f} s",
                "Our peak": f"{ours['fit_mb']:,.0f} MB",
                "LightGBM's peak": f"{theirs['fit_mb']:,.0f} MB",
                "Code: ours, LightGBM's": f"{ours['code_mb']:.0f}, {theirs['code_mb']:.0f} MB",
                "Peak no higher": outcome(ours["fit_mb"] <= theirs["fit_mb"]),
            }
        )
    return rows


def _start_up(seconds: dict[str, float]) -> list[dict[str, str]]:
    return [
        {
            "Import and first fit, beyond importing scikit-learn": label,
            "Time": f"{seconds[key]:.2f} s",
            "Result": outcome(seconds[key] < limit),
        }
        for key, limit, label in [
            ("later", 1, "once compiled: under 1 s"),
            ("first", 30, "the first time ever: under 30 s"),
        ]
    ]


def _plot(table: pd.DataFrame, path: Path) -> None:
    one, two = (table[table["threads"] == threads] for threads in (1, 2))
    labels = [
        f"{case.case}, {case.rows:,} × {case.columns:,}{' (set aside)' * case.set_aside}"
        for case in one.itertuples()
    ]
    with styled():
        figure = Figure((10, 1.6 + 0.24 * len(labels)), dpi=130, layout="constrained")
        panels = figure.subplots(1, 2, sharey=True)
        for axes, measure, target in zip(panels, ["fit", "predict"], [3, 2], strict=True):
            height = np.arange(len(labels))
            axes.scatter(one[measure], height, color=LOOKS[OURS].colour, label="1 thread", zorder=3)
            axes.scatter(
                two[measure], height, color=INK, marker="x", s=22, label="2 threads", zorder=4
            )
            axes.axvline(1, color=INK, linewidth=1)
            axes.axvline(target, color=MUTED, linestyle=":", label="target")
            axes.set(xscale="log", xlabel="times as fast as the fastest other engine")
            ticks = [tick for tick in (1, 2, 3, 5, 10, 20, 50) if tick < 1.5 * table[measure].max()]
            axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
            axes.minorticks_off()
            axes.set_title(f"{measure.title()}: {gmean(table[measure]):.1f}× (geometric mean)")
            axes.grid()
        panels[0].set_yticks(range(len(labels)), labels)
        panels[0].invert_yaxis()
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=3)
        figure.savefig(path)


def write(facts: dict[str, Any], folder: Path) -> None:
    table = ratios(pd.read_csv(folder / "times.csv"))
    _plot(table, folder / "ratios.png")
    credits = [f"{c.name} ({c.credit})" for c in CASES if c.credit and c.name in set(table["case"])]
    versions = ", ".join(f"{name} {version}" for name, version in facts["engines"].items())
    sections = [
        "# Speed",
        "The booster against the fastest of HistGB, XGBoost, LightGBM and CatBoost in each case. "
        "[The harness](harness.md) and [every feature](features.md) have pages of their own.",
        markdown(_targets(table)),
        "![The ratios of every case](ratios.png)",
        "## Tuning cases",
        markdown(_cases(table[~table["set_aside"]])),
        "## Cases set aside",
        markdown(_cases(table[table["set_aside"]])),
        *(
            ["## Memory and growth", markdown(_memory(pd.DataFrame(facts["memory"])))]
            if facts["memory"]
            else []
        ),
        "## Start-up",
        markdown(_start_up(facts["start_up"])),
        "## Reading and typing a CSV file",
        markdown(facts["reading"]),
        METHOD,
        f"Machine: {facts['machine']}. Versions: {versions}. Every time is in `times.csv`.",
        f"Real tables, with their creators: {'; '.join(credits)}. The others are generated.",
    ]
    write_page(folder / "README.md", sections)
