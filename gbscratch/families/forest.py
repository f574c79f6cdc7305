"""The random forest."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gbscratch.families.base import Family, Trained, Training, recipe
from gbscratch.families.forest_trees import Grove, columns_per_split, pack, unpack
from gbscratch.families.sameness import depth_caps_agree, differing
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Setting

MOST_ROWS_PER_TREE = 50_000


class Forest(Family):
    """scikit-learn's random forest."""

    name = "forest"
    simplicity = 30
    takes_missing = True
    takes_objective = True

    def parameters(self) -> Iterable[str]:
        """Levels reach it as numbers, and its saved trees hold no splits on categories."""
        return self._engine().get_params().keys() - {"categorical_features"}

    def variant(self, setting: Setting) -> str | None:
        samples_freely = setting.get("bootstrap", True) and "max_samples" not in setting
        capped = samples_freely and self.rows > MOST_ROWS_PER_TREE
        return f"up to {MOST_ROWS_PER_TREE:,} rows a tree" if capped else None

    def fit(self, training: Training) -> Trained:
        params = {"random_state": training.seed, "n_jobs": 1} | training.setting
        if self.minimizes_absolute_error:
            params["criterion"] = "absolute_error"
        if self.variant(training.setting):
            params["max_samples"] = min(len(training.y), MOST_ROWS_PER_TREE)
        model = self._engine(**params)
        rounds, native_params = model.n_estimators, recipe(type(model), params)
        if not training.is_final and Grove.can_stand_in_for(model):
            model = Grove(model, training)
            deepest = model.deepest
        else:
            model.fit(training.X, training.y, training.weights)
            deepest = max(tree.get_depth() for tree in model.estimators_)
        facts = {"columns": training.X.shape[1], "deepest": deepest}
        return Trained(model, rounds, native_params=native_params, facts=facts)

    def same_fit(self, setting: Setting, facts: Mapping[str, Any], other: Setting) -> bool:
        changed = differing(setting, other)
        if "max_depth" in changed and not depth_caps_agree(setting, facts, other):
            return False
        # Pruning makes a tree shallower than it grew.
        harmless = {"max_features"} if "ccp_alpha" in setting else {"max_features", "max_depth"}
        first, second = (
            columns_per_split(self._engine(**each).max_features, facts["columns"])
            for each in (setting, other)
        )
        return changed <= harmless and first == second

    def predict(self, model: Any, X: np.ndarray) -> Predictions:
        return self.read_output(model.predict_proba(X) if self.classifies else model.predict(X))

    def effort(self, setting: Setting) -> float:
        """A split costs in step with the columns that it tries."""
        share = setting.get("max_features")
        return share if isinstance(share, float) and math.isfinite(share) and share > 0 else 0.2

    def prediction_cost(self, saved_bytes: int) -> float:
        """A row follows one path through each tree, which hardly grows with the tree."""
        return min(saved_bytes / 10, 50_000)

    def save(self, model: Any, path: Path) -> None:
        super().save(pack(model), path)

    def load(self, path: Path) -> Any:
        return unpack(*super().load(path))

    def _engine(self, **params: Any) -> Any:
        return (RandomForestClassifier if self.classifies else RandomForestRegressor)(**params)
