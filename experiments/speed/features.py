"""Times each feature of the estimators beside LightGBM's, on tables that nothing was tuned to."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from experiments.speed import cases
from experiments.speed.engines import BINS, DEPTH, N_TREES, OURS, RATE
from experiments.speed.processes import empty_folder
from experiments.speed.timing import race
from gbscratch import GBScratchClassifier, GBScratchRanker, GBScratchRegressor

SIZES = (1_500, 120_000)
COLUMNS, QUERY_ROWS, EXPLAINED_ROWS = 18, 30, 1_000
BUDGET = 0.6
PEER = "LightGBM"

Pair = tuple[str, Callable[[], Any], Callable[[], Any]]
"""A feature, our way to use it, and the peer's."""

_KINDS = {
    "classifier": (GBScratchClassifier, lightgbm.LGBMClassifier),
    "regressor": (GBScratchRegressor, lightgbm.LGBMRegressor),
    "ranker": (GBScratchRanker, lightgbm.LGBMRanker),
}
_OBJECTIVES = {
    "squared_error": "l2",
    "absolute_error": "l1",
    **{name: name for name in ("huber", "quantile", "poisson", "gamma", "tweedie")},
}


def _models(kind: str, ours: dict[str, Any], theirs: dict[str, Any]) -> tuple[Any, Any]:
    shared = {"n_estimators": N_TREES, "max_depth": DEPTH, "learning_rate": RATE}
    our_kind, their_kind = _KINDS[kind]
    return (
        our_kind(**shared, max_bins=BINS, **ours),
        their_kind(**shared, max_bin=BINS, num_leaves=2**DEPTH, verbose=-1, **theirs),
    )


def _squared(y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores - y, np.ones(len(y))


def customers(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Measurements and three categories, and a number that follows them."""
    random = np.random.default_rng(n_rows)
    X, y = cases.dense(n_rows, COLUMNS - 3, "regression")
    frame = pd.DataFrame(X).add_prefix("x")
    for n_levels in (5, 40, 900):
        levels = random.integers(0, n_levels, n_rows)
        frame[f"c{n_levels}"] = pd.Categorical(levels).rename_categories(lambda n: f"level {n}")
        y += random.normal(0, 0.4, n_levels)[levels]
    return frame, y


def _fits(n_rows: int) -> Iterator[Pair]:
    X, y = cases.dense(n_rows, COLUMNS, "regression")
    grades = np.digitize(y, np.quantile(y, [0.3, 0.5, 0.7, 0.8, 0.9]))

    def fit(name, kind="regressor", ours=None, theirs=None, table=(X, y), **more) -> Pair:
        models = _models(kind, ours or {}, theirs or {})
        return f"Fit: {name}", *(partial(model.fit, *table, **more) for model in models)

    yield fit("two classes", "classifier", table=(X, y > 0))
    yield fit("six classes", "classifier", table=(X, grades))
    for loss, objective in _OBJECTIVES.items():
        target = np.exp(y) if loss in ("poisson", "gamma", "tweedie") else y
        theirs = {"objective": objective} | ({"alpha": 0.5} if loss == "quantile" else {})
        yield fit(f"`{loss}`", ours={"loss": loss}, theirs=theirs, table=(X, target))
    yield fit("your own loss", ours={"loss": _squared}, theirs={"objective": _squared})
    yield fit("ranking", "ranker", table=(X, grades), group=[QUERY_ROWS] * (n_rows // QUERY_ROWS))
    yield fit("categories", table=customers(n_rows))
    yield fit("sparse input", table=cases.words(n_rows, 3_000, 20, "regression", weighted=True))
    yield fit("row weights", sample_weight=np.random.default_rng(0).gamma(2, 1, n_rows))
    rising, groups = [1, -1] + [0] * (COLUMNS - 2), [[*range(9)], [*range(9, COLUMNS)]]
    for name, ours, theirs in (
        ("monotonic", {"monotonic_cst": rising}, {"monotone_constraints": rising}),
        ("interactions", {"interaction_cst": groups}, {"interaction_constraints": groups}),
        ("half the rows", {"subsample": 0.5}, {"subsample": 0.5, "subsample_freq": 1}),
        ("a third of the columns", {"max_features": 1 / 3}, {"feature_fraction_bynode": 1 / 3}),
    ):
        yield fit(name, ours=ours, theirs=theirs)


def _uses(n_rows: int, folder: Path) -> Iterator[Pair]:
    X, y = customers(n_rows)
    ours, theirs = (model.fit(X, y) for model in _models("regressor", {}, {}))
    few, (our_file, their_file) = X[:EXPLAINED_ROWS], (folder / "model.npz", folder / "model.txt")
    yield "`predict`", partial(ours.predict, X), partial(theirs.predict, X)
    yield "`predict`, one row", partial(ours.predict, X[:1]), partial(theirs.predict, X[:1])
    yield "`apply`", partial(ours.apply, X), partial(theirs.predict, X, pred_leaf=True)
    yield (
        "`staged_predict`",
        lambda: sum(ours.staged_predict(X)),
        lambda: sum(theirs.predict(X, start_iteration=n, num_iteration=1) for n in range(N_TREES)),
    )
    yield (
        f"`shap_values`, {EXPLAINED_ROWS:,} rows",
        partial(ours.shap_values, few),
        partial(theirs.predict, few, pred_contrib=True),
    )
    yield "`save`", partial(ours.save, our_file), partial(theirs.booster_.save_model, their_file)
    yield (
        "`load`, and predict a row",
        lambda: GBScratchRegressor.load(our_file).predict(X[:1]),
        lambda: lightgbm.Booster(model_file=their_file).predict(X[:1]),
    )


def measure() -> list[dict[str, Any]]:
    """A record for each feature and size."""
    found = []
    with empty_folder() as folder, warnings.catch_warnings(action="ignore"):
        for n_rows in SIZES:
            for pairs in (_fits(n_rows), _uses(n_rows, folder)):
                for feature, ours, theirs in pairs:
                    ours()  # a first call compiles, once on a machine
                    seconds = race({OURS: ours, PEER: theirs}, BUDGET)
                    about = {"feature": feature, "rows": n_rows, "peer": PEER}
                    found.append(about | {"ours": seconds[OURS], "theirs": seconds[PEER]})
    return found
