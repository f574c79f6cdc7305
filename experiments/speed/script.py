"""The yardstick for the harness: the same comparison, as a competent user would script it.

It uses no code of this package. Six families are tuned on breast cancer over the folds and grids of
the standard protocol, with the folds in parallel, and every trial is logged to MLflow.

    python script.py [FAMILY ...]       writes trials.csv and mlflow.db in the working directory
"""

import json
import sys
from itertools import islice

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import ParameterGrid, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

SEED, ROUNDS, PATIENCE = 42, 2000, 50
VALIDATION_SEED = int(np.random.RandomState(SEED).randint(2**32 - 1, dtype="u8"))
BOOSTER_GRID = {"learning_rate": [0.02, 0.05, 0.1, 0.2], "max_depth": [3, 4, 6]}


def with_validation(X, y):
    return train_test_split(X, y, test_size=0.1, stratify=y, random_state=VALIDATION_SEED)


def histgb(X, y, X_new, **params):
    X, X_val, y, y_val = with_validation(X, y)
    model = HistGradientBoostingClassifier(
        max_iter=ROUNDS,
        early_stopping=True,
        n_iter_no_change=PATIENCE,
        max_leaf_nodes=None,
        random_state=SEED,
        **params,
    ).fit(X, y, X_val=X_val, y_val=y_val)
    best_round = model.validation_score_[1:].argmax()
    return next(islice(model.staged_predict(X_new), best_round, None))


def xgboost(X, y, X_new, **params):
    from xgboost import XGBClassifier

    X, X_val, y, y_val = with_validation(X, y)
    model = XGBClassifier(
        n_estimators=ROUNDS, early_stopping_rounds=PATIENCE, n_jobs=1, random_state=SEED, **params
    )
    return model.fit(X, y, eval_set=[(X_val, y_val)], verbose=False).predict(X_new)


def lightgbm(X, y, X_new, **params):
    from lightgbm import LGBMClassifier

    X, X_val, y, y_val = with_validation(X, y)
    model = LGBMClassifier(
        n_estimators=ROUNDS,
        early_stopping_round=PATIENCE,
        num_leaves=2 ** params["max_depth"],
        force_col_wise=True,
        verbose=-1,
        n_jobs=1,
        random_state=SEED,
        **params,
    )
    return model.fit(X, y, eval_X=X_val, eval_y=y_val).predict(X_new)


def catboost(X, y, X_new, **params):
    from catboost import CatBoostClassifier

    X, X_val, y, y_val = with_validation(X, y)
    model = CatBoostClassifier(
        iterations=ROUNDS,
        early_stopping_rounds=PATIENCE,
        allow_writing_files=False,
        verbose=False,
        thread_count=1,
        random_seed=SEED,
        **params,
    )
    return model.fit(X, y, eval_set=(X_val, y_val)).predict(X_new, thread_count=1)


def forest(X, y, X_new, **params):
    return RandomForestClassifier(300, random_state=SEED, **params).fit(X, y).predict(X_new)


def svm(X, y, X_new, **params):
    return make_pipeline(StandardScaler(), SVC(**params)).fit(X, y).predict(X_new)


FAMILIES = {
    "histgb": (histgb, BOOSTER_GRID),
    "xgboost": (xgboost, BOOSTER_GRID),
    "lightgbm": (lightgbm, BOOSTER_GRID),
    "catboost": (catboost, BOOSTER_GRID),
    "forest": (forest, {"max_features": ["sqrt", 0.3, 0.5], "min_samples_leaf": [1, 2, 5, 10]}),
    "svm": (svm, {"kernel": ["linear", "rbf"], "C": [0.03, 0.1, 0.3, 1, 3, 10]}),
}


def score(predict, params, X, y, X_new, y_new):
    return f1_score(y_new, predict(X, y, X_new, **params))


def main(names):
    import mlflow  # here, so that the workers do not import it

    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=SEED)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=SEED).split(X, y))
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    mlflow.set_experiment("breast_cancer")
    rows = []
    with Parallel(n_jobs=-1) as parallel:
        for name in names:
            predict, grid = FAMILIES[name]
            cells = list(ParameterGrid(grid))
            # A family's sixty fits go out together, as in GridSearchCV, so that no core waits.
            scores = parallel(
                delayed(score)(predict, cell, X[train], y[train], X[held], y[held])
                for cell in cells
                for train, held in folds
            )
            scores = np.reshape(scores, (len(cells), len(folds)))
            best = cells[scores.mean(axis=1).argmax()]
            with mlflow.start_run(run_name=name):
                for cell, own in zip(cells, scores, strict=True):
                    with mlflow.start_run(nested=True):
                        mlflow.log_params(cell)
                        mlflow.log_metrics({"cv_mean": own.mean(), "cv_std": own.std()})
                    rows += [(name, json.dumps(cell), *fold) for fold in enumerate(own, start=1)]
                mlflow.log_params(best)
                mlflow.log_metric("test", score(predict, best, X, y, X_test, y_test))
    pd.DataFrame(rows, columns=["family", "params", "fold", "score"]).to_csv(
        "trials.csv", index=False
    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(FAMILIES))
