"""The tables of a run: leaderboard, further metrics, importances, trials and predictions."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gbscratch.analysis.family_result import FamilyResult
from gbscratch.analysis.verdict import Verdict
from gbscratch.data.dataset import Task
from gbscratch.families.model import answer_table, in_labels
from gbscratch.protocol.metrics import find_metric
from gbscratch.runner.plan import Plan

LEADERBOARD = {
    "dataset": "str",
    "family": "str",
    "variant": "str",
    "status": "str",
    "rank": "Int64",
    "metric": "str",
    "cv_mean": "float64",
    "cv_std": "float64",
    "test": "float64",
    "params": "str",
    "trees": "Int64",
    "start_cv_mean": "float64",
    "start_cv_std": "float64",
    "start_trees": "Int64",
    "threshold": "float64",
    "cv_mean_at_half": "float64",
    "test_at_half": "float64",
    "fit_seconds": "float64",
    "total_fit_seconds": "float64",
    "predict_seconds_per_1000": "float64",
    "verdict": "str",
    "recommended": "bool",
    "gap": "float64",
    "gap_low": "float64",
    "gap_high": "float64",
    "test_low": "float64",
    "test_high": "float64",
    "tuning_gain": "float64",
    "tuning_gain_net": "float64",
    "surface": "str",
    "native_params": "str",
    "reason": "str",
}
_OF_PROBABILITIES = ("roc_auc", "average_precision", "log_loss", "brier_score")
FURTHER_METRICS: dict[Task, tuple[str, ...]] = {
    "binary": ("precision", "recall", *_OF_PROBABILITIES),
    "multiclass": ("precision_macro", "recall_macro", *_OF_PROBABILITIES),
    "regression": ("rmse", "mae", "r2"),
}
TRIALS = {
    "dataset": "str",
    "family": "str",
    "trial": "int64",
    "params": "str",
    "fold": "int64",
    "score": "float64",
    "pruned": "bool",
    "trees": "Int64",
    "fit_seconds": "float64",
    "error": "str",
}
PREDICTIONS = ["dataset", "family", "part", "fold", "row", "actual", "prediction"]


def leaderboard(plan: Plan, families: Sequence[FamilyResult], verdict: Verdict) -> pd.DataFrame:
    """A row for each family."""
    rows = [
        {
            "dataset": plan.dataset.name,
            "family": family.name,
            "variant": family.variant,
            "status": family.status,
            "rank": family.rank,
            "metric": plan.metric.name,
            "total_fit_seconds": sum(fit.fit_seconds for fit in family.fits),
            "reason": family.reason,
            "recommended": family.name == verdict.recommended,
            **(_scores(family, verdict) if family.status == "ok" else {}),
        }
        for family in families
    ]
    return pd.DataFrame(rows, columns=list(LEADERBOARD)).astype(LEADERBOARD)


def _scores(family: FamilyResult, verdict: Verdict) -> dict[str, Any]:
    cv_at_half, test_at_half = family.scores_at_half or (None, None)
    test_low, test_high = family.test_interval or (None, None)
    comparison, tuning = verdict.comparisons[family.name], family.tuning
    return {
        "cv_mean": family.best.mean,
        "cv_std": family.best.std,
        "test": family.test,
        "params": json.dumps(family.best.setting),
        "trees": family.trees,
        "start_cv_mean": family.start.mean,
        "start_cv_std": family.start.std,
        "start_trees": family.start_trees,
        "threshold": family.threshold,
        "cv_mean_at_half": cv_at_half,
        "test_at_half": test_at_half,
        "fit_seconds": family.fit_seconds,
        "predict_seconds_per_1000": family.predict_seconds_per_1000,
        "verdict": comparison.word,
        "gap": comparison.gap,
        "gap_low": comparison.low,
        "gap_high": comparison.high,
        "test_low": test_low,
        "test_high": test_high,
        "tuning_gain": tuning and tuning.gain,
        "tuning_gain_net": tuning and tuning.net_gain,
        "surface": tuning and tuning.shape,
        "native_params": json.dumps(family.native_params),
    }


def metrics(plan: Plan, ranked: Sequence[FamilyResult]) -> pd.DataFrame:
    """A row for each family and further metric."""
    task, excluded = plan.dataset.task, plan.metric.excluded_classes
    rows = [
        (
            family.name,
            name,
            *family.scores_by(replace(find_metric(name, task), excluded_classes=excluded)),
        )
        for family in ranked
        for name in FURTHER_METRICS[task]
    ]
    return pd.DataFrame(rows, columns=["family", "metric", "cv", "test"])


def importances(plan: Plan, ranked: Sequence[FamilyResult]) -> pd.DataFrame:
    """A row for each family and column of the user's."""
    rows = [
        (plan.dataset.name, family.name, column, found.metric, mean, std)
        for family in ranked
        if (found := family.importance)
        for column, mean, std in zip(found.columns, found.mean, found.std, strict=True)
    ]
    return pd.DataFrame(rows, columns=["dataset", "family", "column", "metric", "mean", "std"])


def trials(plan: Plan, families: Sequence[FamilyResult]) -> pd.DataFrame:
    """A row for each family, setting and fold. Folds count from 1."""
    rows = [
        (
            plan.dataset.name,
            family.name,
            trial.number,
            json.dumps(trial.setting),
            fold,
            score,
            trial.pruned,
            fit.rounds,
            fit.fit_seconds,
            fit.error,
        )
        for family in families
        for trial in family.trials
        for fold, (fit, score) in enumerate(zip(trial.fits, trial.fold_scores, strict=True), 1)
    ]
    return pd.DataFrame(rows, columns=list(TRIALS)).astype(TRIALS)


def predictions(plan: Plan, families: Sequence[FamilyResult]) -> pd.DataFrame:
    """Each ranked family's out-of-fold and test predictions, as they were scored."""
    dataset, splits = plan.dataset, (*plan.splits.folds, plan.splits.final)
    blocks = []
    for family in (family for family in families if family.status == "ok"):
        made = (*family.fold_predictions, family.test_predictions)
        for fold, (split, predicted) in enumerate(zip(splits, made, strict=True), 1):
            rows, tested = split.held_out, split is plan.splits.final
            about = {
                "dataset": dataset.name,
                "family": family.name,
                "part": "test" if tested else "cv",
                "fold": pd.Series(None if tested else fold, range(len(rows)), dtype="Int64"),
                "row": dataset.row_numbers[rows],
                "actual": in_labels(dataset.y[rows], dataset.classes),
            }
            block = pd.DataFrame(about).join(answer_table(predicted, dataset.classes))
            if dataset.weights is not None:
                block.insert(len(PREDICTIONS), "weight", dataset.weights[rows])
            blocks.append(block.iloc[np.argsort(rows)])
    return pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame(columns=PREDICTIONS)
