"""What a search gained, and how much of that was the luck of picking the best."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

import numpy as np
import pandas as pd
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances
from optuna.trial import create_trial

from gbscratch.analysis.comparison import FoldScores, PairedTest
from gbscratch.runner.search import Search
from gbscratch.runner.studies import make_study
from gbscratch.runner.trial import Trial

PLATEAU_RIM = 0.25
"""The share of a plateau's settings that may be behind the best: one bad corner is no cliff."""
FOLD_DRAWS = 2_000
FEWEST_FOR_IMPORTANCES = 8
CANNOT_GO_LOWER = {"max_depth": 1, "min_samples_leaf": 1}


@dataclass(frozen=True, eq=False)
class Surface:
    """A grid as a heatmap: the first searched parameter down, and the second across.

    A cell stands for its best trial over any further parameters.
    """

    scores: pd.DataFrame
    """Mean CV scores; NaN where the fits failed."""
    tied: pd.DataFrame
    """The cells that cannot be told from the best."""
    capped: pd.DataFrame
    """The cells in which a fold ran into the round cap."""
    best: tuple[int, int] | None
    """The row and column of the chosen setting; None if that is a start off the grid."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """The search of a family that tried several settings. A gain above 0 is better."""

    search: Search = field(repr=False)
    start: Trial = field(repr=False)
    best: Trial = field(repr=False)
    test: PairedTest = field(repr=False)

    @property
    def gain(self) -> float:
        """The best setting's CV score against the start's, as measured."""
        return abs(self.best.mean - self.start.mean)

    @cached_property
    def net_gain(self) -> float:
        """The gain to expect on new rows: without the luck of having picked the best."""
        plan = self.search.plan
        scores = np.array([trial.fold_scores for trial in self._complete])
        gains = plan.metric.sign * (scores - self.start.fold_scores)
        # The folds of two repeats share rows, so each repeat picks and scores on its own.
        repeats = np.split(gains, plan.splits.repeats, axis=1)
        return min(self.gain, fmean(unbiased_gain(each, plan.protocol.seed) for each in repeats))

    @property
    def shape(self) -> Literal["plateau", "cliff"] | None:
        """A plateau if few cells are behind the best. None under TPE, which shuns the cliffs."""
        if self.search.entrant.space:
            return None
        return "cliff" if len(self._behind) > PLATEAU_RIM * len(self._complete) else "plateau"

    @property
    def edges(self) -> tuple[str, ...]:
        """On a cliff, a note for each parameter whose scores rise to the last value tried."""
        if self.shape != "cliff":
            return ()
        notes = []
        for name, values in self.search.entrant.search.items():
            chosen = self.best.setting.get(name)
            numbers = [value for value in values if type(value) in (int, float)]
            in_line = (trial.setting | {name: chosen} for trial in self._behind)
            if len(numbers) < 2 or self.best.setting not in in_line:
                continue
            if chosen == max(numbers):
                notes.append(f"The best {name}, {chosen:g}, is at the grid's edge: try more.")
            elif chosen == min(numbers) != CANNOT_GO_LOWER.get(name):
                notes.append(f"The best {name}, {chosen:g}, is at the grid's edge: try less.")
        return tuple(notes)

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each trial: trial, params, score, state, best_so_far, tied and capped.

        The state is complete, pruned or failed. A pruned trial's score is of its first folds.
        """
        trials, sign = self.search.trials, self.test.metric.sign
        complete = [trial.mean if trial in self._complete else np.nan for trial in trials]
        return pd.DataFrame(
            {
                "trial": [trial.number for trial in trials],
                "params": [json.dumps(trial.setting) for trial in trials],
                "score": [trial.mean for trial in trials],
                "state": list(map(_state, trials)),
                "best_so_far": sign * np.fmax.accumulate(sign * np.array(complete)),
                "tied": list(map(self._is_tied, trials)),
                "capped": list(map(self._is_capped, trials)),
            }
        )

    @cached_property
    def surface(self) -> Surface | None:
        """The heatmap, if the search walked a grid."""
        search, metric = self.search, self.test.metric
        varied = [each for each in search.entrant.search.items() if len(each[1]) > 1]
        if not varied:
            return None
        down, *rest = (
            pd.Index(map(_axis_label, values), name=name, dtype=object)
            for name, values in varied[:2]
        )
        across = rest[0] if rest else pd.Index([metric.name])
        tried = {json.dumps(search.point(trial.setting)): trial for trial in search.trials}
        cube = np.array([tried[json.dumps(cell)] for cell in search.grid])
        stacks = cube.reshape(len(down) * len(across), -1)
        cells = [stack[metric.best([trial.mean for trial in stack])] for stack in stacks]

        def frame(values: list[Any]) -> pd.DataFrame:
            return pd.DataFrame(np.reshape(values, (len(down), -1)), down, across)

        return Surface(
            scores=frame([trial.mean for trial in cells]),
            tied=frame(list(map(self._is_tied, cells))),
            capped=frame(list(map(self._is_capped, cells))),
            best=divmod(cells.index(self.best), len(across)) if self.best in cells else None,
        )

    @cached_property
    def importances(self) -> dict[str, float]:
        """Under TPE, each parameter's share in what sets the best trials apart, by Optuna."""
        sign, sampled = self.test.metric.sign, self.search.trials[1:]
        if not self.search.entrant.space:
            return {}
        pairs = zip(sampled, self.search.study.trials, strict=True)
        scored = [(trial, asked) for trial, asked in pairs if not trial.failure]
        if len(scored) < FEWEST_FOR_IMPORTANCES:
            return {}
        # Optuna would ignore the pruned trials, which are most. It needs only their order, so
        # they are ranked by how far they got, and then by score.
        scored.sort(key=lambda pair: (len(pair[0].fits), sign * pair[0].mean))
        study = make_study(self.search.plan)
        study.add_trials(
            create_trial(params=asked.params, distributions=asked.distributions, value=sign * place)
            for place, (_, asked) in enumerate(scored)
        )
        evaluator = PedAnovaImportanceEvaluator(target_quantile=0.25)
        shares = get_param_importances(study, evaluator=evaluator, params=[*scored[0][1].params])
        return {name: float(share) for name, share in shares.items()}

    @cached_property
    def _complete(self) -> list[Trial]:
        return [trial for trial in self.search.trials if _state(trial) == "complete"]

    @cached_property
    def _behind(self) -> list[Trial]:
        # Each mark is a two-sided test of its own. Corrected for a dozen cells as well, five
        # folds would call nearly any surface flat.
        best = FoldScores(self.best.fold_scores)
        return [
            trial
            for trial in self._complete
            if self.test.compare(best, FoldScores(trial.fold_scores), pairs=2).word == "behind"
        ]

    def _is_tied(self, trial: Trial) -> bool:
        return trial in self._complete and trial not in self._behind

    def _is_capped(self, trial: Trial) -> bool:
        cap = self.search.plan.protocol.early_stopping.max_rounds
        curves = (fit.validation_loss for fit in trial.fits)
        return any(curve is not None and len(curve) >= cap for curve in curves)


def unbiased_gain(gains: np.ndarray, seed: int) -> float:
    """What the best of (settings, folds) `gains` is worth: Tsamardinos's bootstrap, over folds.

    Each draw of the folds picks its best setting, and the folds left out of it score that one.
    """
    folds = gains.shape[1]
    draws = np.random.default_rng(seed).multinomial(folds, np.full(folds, 1 / folds), FOLD_DRAWS)
    picked = (draws @ gains.T).argmax(axis=1)
    return float(gains[picked].mean(axis=0, where=draws == 0).mean())


def _state(trial: Trial) -> Literal["complete", "pruned", "failed"]:
    """How a trial ended."""
    if trial.failure:
        return "failed"
    return "pruned" if trial.pruned else "complete"


def _axis_label(value: Any) -> Any:
    """A parameter's value as it appears on an axis of a Surface."""
    return json.dumps(value) if isinstance(value, list | dict) else value
