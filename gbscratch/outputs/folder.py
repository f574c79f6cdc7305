"""Writes the run folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs.digest import run_digest
from gbscratch.outputs.escaping import write_csv
from gbscratch.outputs.figures import Figure, save_figures
from gbscratch.outputs.layout import (
    FAMILY_MODELS,
    LEADER_MODEL,
    LEADERBOARD,
    RECOMMENDED_MODEL,
    REPORT,
    SUMMARY,
    dataset_folders,
)
from gbscratch.outputs.readme import render_readme
from gbscratch.outputs.report import render_report
from gbscratch.outputs.swap import replace_folder


def write_run_folder(
    results: Results | Suite, folder: Path, figures: Sequence[Figure]
) -> Path | None:
    """Write or replace `folder`. Returns where an earlier, different run is now kept."""
    return replace_folder(folder, run_digest(results), lambda new: _fill(results, new, figures))


def _fill(results: Results | Suite, folder: Path, figures: Sequence[Figure]) -> None:
    write_csv(results.leaderboard, folder / LEADERBOARD)
    write_csv(results.trials, folder / "trials.csv")
    save_figures(results, figures, folder)
    texts = {
        SUMMARY: json.dumps(results.summary(), indent=2, ensure_ascii=False) + "\n",
        REPORT: render_report(results, figures),
        "README.md": render_readme(results, figures),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    if isinstance(results, Suite):
        for name, place in dataset_folders(results, folder).items():
            place.mkdir(parents=True)
            _fill(results[name], place, figures)
        return
    write_csv(results.importances, folder / "importance.csv")
    results.predictions.to_parquet(folder / "predictions.parquet", index=False)
    for name, model in results.models.items():
        model.save(folder / FAMILY_MODELS / name)
    if results.refitted and results.recommended:
        results.refitted.save(folder / LEADER_MODEL)
        results.recommended.deployment_model.save(folder / RECOMMENDED_MODEL)
