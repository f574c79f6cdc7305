"""Finds the columns that alone nearly give the target away."""

import numpy as np
import pandas as pd

from gbscratch.data.dataset import Dataset
from gbscratch.data.sampling import at_random
from gbscratch.data.wording import quote

_SUSPECT_R2 = 0.9
_SUSPECT_AUC = 0.99
_LEAST_ROWS = 20
_SAMPLE_ROWS = 4_000
_MOST_CLASSES = 10
_BINS = 32
_MOST_NOTICES = 10


def find_leaks(dataset: Dataset, rows: np.ndarray) -> list[str]:
    """A notice for each suspect column, judged on a sample of `rows`."""
    is_regression = dataset.task == "regression"
    rows = at_random(rows, _SAMPLE_ROWS) if is_regression else _sample_by_class(dataset.y, rows)
    y = dataset.y[rows]
    if len(y) < _LEAST_ROWS or (y == y[0]).all():
        return []
    if is_regression:
        truth, score, metric, suspect = y[:, None], _r2, "R²", _SUSPECT_R2
    else:
        classes = np.unique(y)
        truth = y[:, None] == (classes if len(classes) > 2 else classes[:1])  # two are mirrors
        score, metric, suspect = _auc, "ROC AUC", _SUSPECT_AUC

    half = pd.factorize(dataset.get_group_ids(rows))[0] % 2  # no group is in both halves
    scores: dict[str, float] = {}
    for feature, name in dataset.schema.feature_sources.items():
        guesses = _guesses(dataset.X[feature].iloc[rows], truth, half)
        scores[name] = max(scores.get(name, 0), *(score(truth, guess) for guess in guesses))
    return [
        f"{quote(name)} alone nearly gives the target away ({metric} {scores[name]:.3f}). If it "
        "is not known at the time of predicting, name it in --drop."
        for name in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_NOTICES]
        if scores[name] >= suspect
    ]


def _sample_by_class(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Equally many rows of the largest classes, so that a rare positive class is not missed."""
    labels = y[rows]
    counts = np.bincount(labels)
    classes = [label for label in np.argsort(-counts)[:_MOST_CLASSES] if counts[label] >= 5]
    parts = [at_random(rows[labels == label], _SAMPLE_ROWS // len(classes)) for label in classes]
    return np.concatenate(parts) if parts else rows[:0]


def _guesses(column: pd.Series, truth: np.ndarray, half: np.ndarray) -> list[np.ndarray]:
    """Predictions from one column: by its levels or ranges, and for numbers the column itself."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [_held_out_means(pd.factorize(column, use_na_sentinel=False)[0], truth, half)]
    values = column.to_numpy()
    is_known = np.isfinite(values)
    edges = np.unique(values[is_known])
    if len(edges) > 4 * _BINS:
        edges = edges[:: len(edges) // _BINS]
    bins = np.where(is_known, np.searchsorted(edges, values), len(edges) + 1)
    guesses = [_held_out_means(bins, truth, half)]
    if is_known.all() and len(edges) > 1:
        guesses.append((values / np.abs(values).max())[:, None])
    return guesses


def _held_out_means(bins: np.ndarray, truth: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Each row's bin mean in the other half of the rows, so that many levels cannot memorise."""
    own, other = 2 * bins + half, 2 * bins + 1 - half
    size = 2 * bins.max() + 2
    counts = np.bincount(own, minlength=size)[other, None]
    sums = np.column_stack([np.bincount(own, column, size)[other] for column in truth.T])
    return np.where(counts > 0, sums / np.maximum(counts, 1), truth.mean(axis=0))


def _r2(truth: np.ndarray, guess: np.ndarray) -> float:
    """R² of the best straight line from the guess to the truth."""
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.corrcoef(truth[:, 0], guess[:, 0])[0, 1] ** 2))


def _auc(truth: np.ndarray, guess: np.ndarray) -> float:
    """The mean ROC AUC of each class against the rest, in whichever direction is better."""
    ranks = pd.DataFrame(guess).rank().to_numpy()
    inside, outside = truth.sum(axis=0), (~truth).sum(axis=0)
    auc = ((ranks * truth).sum(axis=0) - inside * (inside + 1) / 2) / (inside * outside)
    return float(np.maximum(auc, 1 - auc).mean())
