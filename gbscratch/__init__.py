"""Which model should I use on this table? A benchmark harness and a from-scratch booster.

The public names are imported on first use, so that the command line starts at once and the
booster loads without the harness.
"""

import sys
import warnings
from importlib import import_module
from typing import Any

_HOMES = {
    "benchmark": "api",
    "Results": "results",
    "Suite": "results",
    "Model": "families.model",
    "InputError": "errors",
    "Family": "families.base",
    "Booster": "families.base",
    "Training": "families.base",
    "Trained": "families.base",
    "Predictions": "protocol.predictions",
    "GBScratchClassifier": "boosting.estimators",
    "GBScratchRanker": "boosting.estimators",
    "GBScratchRegressor": "boosting.estimators",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if "ipykernel" in sys.modules:
        # Optuna imports this, and in a notebook it asks for widgets, which nothing here needs.
        with warnings.catch_warnings(action="ignore"):
            import_module("tqdm.auto")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
