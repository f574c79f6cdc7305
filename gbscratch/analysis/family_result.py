"""What a run found out about one family."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, TypeVar

import numpy as np

from gbscratch.analysis import bootstrap
from gbscratch.analysis.comparison import FoldScores, paired_test, with_bootstraps
from gbscratch.analysis.diagnostics import Diagnostics, diagnose
from gbscratch.analysis.tuning import Tuning
from gbscratch.errors import InputError
from gbscratch.families.importance import Importance
from gbscratch.families.model import Model
from gbscratch.families.shap import Shap
from gbscratch.protocol.judge import Judge
from gbscratch.protocol.metrics import Metric
from gbscratch.protocol.predictions import Predictions, joined
from gbscratch.protocol.splits import Rows
from gbscratch.runner.fingerprint import digest
from gbscratch.runner.fit import Fit, Status
from gbscratch.runner.search import Search
from gbscratch.runner.trial import Trial

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class Curves:
    """The losses of a final fit. Entry i is the loss after round i + 1."""

    loss: str
    validation: np.ndarray
    training: np.ndarray | None
    kept_round: int
    best_round: int
    """The round with the best validation value."""

    @property
    def last_round(self) -> int:
        """The round at which training stopped."""
        return len(self.validation)


@dataclass(frozen=True, eq=False, repr=False)
class FamilyResult:
    """A row of the leaderboard, and all that lies behind it.

    Only a family whose status is "ok" has a best setting, a test score and a model.
    """

    search: Search
    rank: int | None

    def __repr__(self) -> str:
        if self.status != "ok":
            return f"<{self.name}: {self.status}. {self.reason}>"
        scores = f"CV {self.search.plan.metric.name} {self.best.mean:.4g}, test {self.test:.4g}"
        return f"<{self.name}: rank {self.rank}, {scores}, at {self.best.setting}>"

    @property
    def name(self) -> str:
        """The family's name."""
        return self.search.entrant.name

    @property
    def status(self) -> Status:
        """One of ok, failed, timed_out and skipped."""
        if self.search.entrant.skipped:
            return "skipped"
        return self.search.failure.status if self.search.failure else "ok"

    @property
    def reason(self) -> str | None:
        """Why it is not ranked; or, if it is, why some of its settings have no score."""
        if self.search.failure:
            return self.search.failure.error
        if errors := [trial.failure.error for trial in self.trials if trial.failure]:
            return f"{len(errors)} of {len(self.trials)} settings have no score. {errors[0]}"
        return self.search.entrant.skipped

    @property
    def variant(self) -> str | None:
        """The cheaper method that stood in because of the table's size, if one did."""
        entrant, best = self.search.entrant, self.search.best
        return entrant.family.variant(best.setting if best else entrant.start)

    @property
    def trials(self) -> tuple[Trial, ...]:
        """Every setting tried, the start first."""
        return tuple(self.search.trials)

    @property
    def fits(self) -> list[Fit]:
        """Every fit made, each once."""
        fits = [fit for trial in self.trials for fit in trial.fits]
        return list(filter(None, dict.fromkeys([*fits, self.search.final, self.search.start_fit])))

    @property
    def key(self) -> str:
        """Equal for two results only if they come from the same fits and the same metric."""
        return digest(self.search.plan.metric.name, [(fit.key, fit.status) for fit in self.fits])

    @property
    def start(self) -> Trial:
        """The trial of the start setting."""
        return self._given(self.search.start)

    @property
    def best(self) -> Trial:
        """The trial with the best cross-validated score."""
        return self._given(self.search.best)

    @property
    def final(self) -> Fit:
        """The best setting, fitted on all the training rows."""
        return self._given(self.search.final)

    @cached_property
    def fold_predictions(self) -> list[Predictions]:
        """The best setting's out-of-fold predictions, as they were scored."""
        return self._judge.decide_folds(self.best.predictions, warm_up=self.best.warm_up)

    @cached_property
    def fold_scores(self) -> FoldScores:
        """The best setting's scores, ready for the paired test."""
        seed = self.search.plan.protocol.seed
        return with_bootstraps(self.best.fold_scores, self._judge, self.fold_predictions, seed)

    @property
    def test_predictions(self) -> Predictions:
        """The final fit's predictions for the test rows, as they were scored."""
        raw = self._given(self.final.predictions)
        return self.search.decision.apply(raw)

    @cached_property
    def test(self) -> float:
        """The score on the test rows. Nothing is chosen or ranked by it."""
        return self._judge.score(self._test_rows, self.test_predictions)

    @cached_property
    def test_interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the test score; None with too few rows or groups."""
        seed = self.search.plan.protocol.seed
        return bootstrap.interval(self._judge, self._test_rows, self.test_predictions, seed)

    @property
    def threshold(self) -> float | None:
        """The probability above which a row is positive, if one was chosen."""
        return self.search.decision.probability_threshold if self.status == "ok" else None

    @property
    def scores_at_half(self) -> tuple[float, float] | None:
        """The CV and test scores of the model's own labels, if a threshold replaced them."""
        if self.threshold is None:
            return None
        judge, test_rows = self._judge, self._test_rows
        folds = [
            judge.score(*fold) for fold in zip(judge.folds, self.best.predictions, strict=True)
        ]
        return float(np.mean(folds)), judge.score(test_rows, self._given(self.final.predictions))

    @property
    def trees(self) -> int | None:
        """The rounds, or trees, of the final fit."""
        return self.final.rounds

    @property
    def start_trees(self) -> int | None:
        """The rounds, or trees, of the start setting on all the training rows."""
        return (self.search.start_fit or self.start.fits[0]).rounds

    @property
    def fit_seconds(self) -> float:
        """The time that the final fit took to train."""
        return self.final.fit_seconds

    @property
    def predict_seconds_per_1000(self) -> float:
        """The time to predict 1,000 rows: the median over the best setting's fits."""
        splits = (*self.search.plan.splits.folds, self.search.plan.splits.final)
        fits = zip((*self.best.fits, self.final), splits, strict=True)
        return 1000 * median(fit.predict_seconds / len(split.held_out) for fit, split in fits)

    @property
    def native_params(self) -> dict[str, Any]:
        """The final fit's parameters, as the engine's own library takes them."""
        return self.final.native_params

    @property
    def curves(self) -> Curves | None:
        """The final fit's losses by round, if the family trains in rounds."""
        fit = self.final
        if fit.validation_loss is None:
            return None
        kept = fit.rounds or len(fit.validation_loss)
        return Curves(fit.loss_name, fit.validation_loss, fit.training_loss, kept, fit.best_round)

    @property
    def importance(self) -> Importance | None:
        """The score lost on the test rows when each of the user's columns is shuffled."""
        return self.search.importance

    @property
    def shap(self) -> Shap | None:
        """SHAP values of test rows, if this is the best of the families that have them."""
        return self.search.shap

    @cached_property
    def tuning(self) -> Tuning | None:
        """What its search gained; None if it tried one setting, or has no result."""
        if self.status != "ok" or len(self.trials) < 2 or self.search.entrant.is_baseline:
            return None
        return Tuning(self.search, self.start, self.best, paired_test(self.search.plan))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The data of its plots, from one out-of-fold prediction for each training row."""
        plan = self.search.plan
        count = plan.protocol.splits.folds
        rows, predicted = np.concatenate(self._judge.folds[:count]), self.fold_predictions[:count]
        return diagnose(plan.dataset, plan.metric, rows, joined(predicted), plan.protocol.seed)

    def scores_by(self, metric: Metric) -> tuple[float, float]:
        """The CV and test scores of the same predictions by another metric; NaN if it has none."""
        judge = self._judge

        def score(rows: Rows, predictions: Predictions) -> float:
            return metric.score_or_nan(judge.dataset.y[rows], predictions, judge.weights(rows))

        folds = list(map(score, judge.folds, self.fold_predictions))
        return float(np.mean(folds)), score(self._test_rows, self.test_predictions)

    @cached_property
    def model(self) -> Model:
        """The model that was tested: the best setting, trained on the training rows."""
        return self.search.model(self.final)

    @cached_property
    def deployment_model(self) -> Model:
        """The model that scores new rows: the refit on all rows if there is one, else `model`."""
        refit = self.search.refit
        return self.search.model(refit) if refit and not refit.error else self.model

    @property
    def _judge(self) -> Judge:
        return self.search.plan.judge(self.search.entrant)

    @property
    def _test_rows(self) -> Rows:
        return self.search.plan.splits.final.held_out

    def _given(self, part: Part | None) -> Part:
        if part is None:
            raise InputError(f"{self.name} has no result. {self.reason} Choose another family.")
        return part
