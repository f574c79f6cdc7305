"""The contract that every family passes, built-in or not. It makes real fits on small tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from tempfile import TemporaryDirectory

import cloudpickle
import numpy as np
import pandas as pd
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from gbscratch.data.dataset import Dataset, Task
from gbscratch.data.loading import load_dataset
from gbscratch.data.spec import DataSpec
from gbscratch.errors import InputError
from gbscratch.families.base import Booster, Family
from gbscratch.families.model import Model
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.experiment import Experiment, make_experiment
from gbscratch.protocol.predictions import Predictions
from gbscratch.protocol.protocol import Protocol
from gbscratch.protocol.splits import make_splits
from gbscratch.runner.fit import Fit, Request, execute
from gbscratch.runner.lineup import Entrant, line_up

ROWS = 300
TASKS: tuple[Task, ...] = ("binary", "multiclass", "regression")


@dataclass(frozen=True)
class Check:
    """One clause of the contract, for one task."""

    name: str
    passed: bool
    detail: str = ""


class Breach(Exception):
    """A family broke a clause."""


def check_family(family: str | type, experiment: Experiment | None = None) -> list[Check]:
    """Tries a family at its start setting, on each task that it claims.

    `family` is a name, the path of a .py file, or a class. `experiment` may define or tune it.
    """
    experiment = make_experiment(experiment, families=[family])
    protocol = experiment.load_protocol()
    untuned = protocol.model_copy(update={"search": "untuned"})
    checks: list[Check] = []
    for task in TASKS:
        dataset = load_dataset(DataSpec(target="target", task=task), _table(task))
        [entrant] = line_up(experiment, protocol, dataset)
        if entrant.skipped:
            continue
        clauses = dict(_Candidate(entrant, protocol, dataset).clauses())
        if isinstance(entrant.family, Booster) and not checks:
            [bare] = line_up(experiment, untuned, dataset)
            clauses["fits with no validation rows"] = _Candidate(
                bare, untuned, dataset
            ).beats_a_constant
        for name, clause in clauses.items():
            try:
                with threadpool_limits(1):
                    clause()
            except Exception as error:
                detail = str(error) if isinstance(error, Breach) else repr(error)
                checks.append(Check(f"{task}: {name}", False, detail))
            else:
                checks.append(Check(f"{task}: {name}", True))
    return checks or [Check("does a task", False, f"Its `tasks` holds none of {TASKS}.")]


def _table(task: Task) -> pd.DataFrame:
    """Three columns of noise, and a target that follows the first."""
    noise = np.random.default_rng(0).normal(size=(ROWS, 4))
    signal = noise[:, 0] + 0.3 * noise[:, 3]
    cuts = {"binary": [0.0], "multiclass": [-0.45, 0.45]}
    target = np.digitize(signal, cuts[task]) if task in cuts else signal
    return pd.DataFrame(noise[:, :3], columns=["a", "b", "c"]).assign(target=target)


@dataclass(frozen=True, eq=False)
class _Candidate:
    entrant: Entrant
    protocol: Protocol
    dataset: Dataset

    def clauses(self) -> Iterator[tuple[str, Callable[[], None]]]:
        family = self.entrant.family
        if not self.entrant.is_baseline:
            yield "beats a constant", self.beats_a_constant
        yield "repeats itself", self.repeats_itself
        yield "predicts the same once saved", self.survives_saving
        yield "takes gaps, infinities and levels", self.takes_a_rough_table
        if family.takes_weights:
            yield "uses weights", self.uses_weights
        if family.stops_early:
            yield "obeys the stopping rule", self.obeys_the_stopping_rule
        if family.has_shap:
            yield "gives SHAP values that add up", self.shap_adds_up
        if type(family).same_fit is not Family.same_fit:
            yield "calls only equal fits the same", self.same_fits_are_equal

    def beats_a_constant(self) -> None:
        y, labels = self.dataset.y[self.request.split.held_out], _predictions(self.plain).labels
        if self.entrant.family.classifies:
            error, constant = np.mean(labels != y), 1 - np.bincount(y).max() / len(y)
        else:
            error, constant = np.mean((labels - y) ** 2), y.var()
        if error >= 0.8 * constant:
            raise Breach(
                f"Its error on an easy table is {error:.3f}; a constant's is {constant:.3f}."
            )

    def repeats_itself(self) -> None:
        if not _alike(self.plain, self.fit(self.dataset, replace(self.request, keeps_model=False))):
            raise Breach(
                "Two fits with one seed differ. Draw all randomness from training.seed, and let "
                "training.is_final change no prediction."
            )

    def survives_saving(self) -> None:
        with TemporaryDirectory() as folder:
            self.model.save(folder)
            try:
                model = Model.load(folder)
            except InputError as error:
                raise Breach(f"`load` cannot read what `save` wrote: {error.__cause__!r}") from None
        again = model.adapter.predict(model.family, model.estimator, self.held_out)
        if not _alike(self.plain, replace(self.plain, predictions=again)):
            raise Breach("What `load` returns predicts differently from what `save` was given.")

    def takes_a_rough_table(self) -> None:
        row = np.arange(ROWS)
        rough = {
            "gaps": np.where(row % 3, row, np.nan),
            "empty": np.nan,
            "extremes": np.resize([np.inf, -np.inf, 1e39, 0.0, 1.0], ROWS),
            "few levels": pd.Categorical(np.resize(np.array(["u", "v", None]), ROWS)),
            "a level a row": pd.Categorical(row.astype(str)),
        }
        self.fit(replace(self.dataset, X=self.dataset.X.assign(**rough)))

    def uses_weights(self) -> None:
        weights = np.where(self.dataset.y > 0, 20.0, 1.0)
        if _alike(self.plain, self.fit(replace(self.dataset, weights=weights))):
            raise Breach(
                "Weights change nothing. Use training.weights, or set takes_weights False."
            )

    def obeys_the_stopping_rule(self) -> None:
        for change in ({"patience": 2}, {"max_rounds": 3}):
            rule = self.protocol.early_stopping.model_copy(update={"keep": "best", **change})
            fit = self.fit(self.dataset, replace(self.request, stopping=rule))
            if fit.validation_loss is None or fit.rounds is None:
                raise Breach("Its Trained lacks rounds or validation_loss.")
            if not np.isfinite(fit.validation_loss).all():
                raise Breach("Its validation_loss is NaN or infinite. Check what it stops on.")
            best, last = fit.best_round, len(fit.validation_loss)
            if last > min(rule.max_rounds, best + rule.patience):
                raise Breach(f"With {change}, it was best at round {best} and went on to {last}.")
            if fit.rounds != best:
                raise Breach(f"It was best at round {best}, and kept {fit.rounds}.")

    def shap_adds_up(self) -> None:
        model, made = self.model, _predictions(self.plain)
        X = model.adapter.encoder.encode(self.held_out)
        values = model.family.shap(model.estimator, X)
        shape = (len(X), len(model.classes) if model.task == "multiclass" else 1, X.shape[1] + 1)
        if values.shape != shape:
            raise Breach(f"`shap` gave the shape {values.shape}, not {shape}.")
        totals = values.sum(axis=2)
        if model.task == "binary":
            totals = np.column_stack([np.zeros(len(X)), totals])
        implied, given = (
            (softmax(totals, axis=1), made.probabilities)
            if model.classes
            else (totals[:, 0], made.labels)
        )
        if given is None or not np.allclose(implied, given, atol=1e-4):
            raise Breach("A row's values do not add up to its log odds, or its predicted number.")

    def same_fits_are_equal(self) -> None:
        family, start, grid = self.entrant.family, self.entrant.start, self.entrant.search
        for cell in product(*grid.values()):
            other = start | dict(zip(grid, cell, strict=True))
            if other != start and family.same_fit(start, self.plain.facts, other):
                fit = self.fit(self.dataset, replace(self.request, setting=other))
                if not _alike(self.plain, fit):
                    raise Breach(f"`same_fit` holds for {start} and {other}, whose fits differ.")

    @cached_property
    def held_out(self) -> pd.DataFrame:
        return self.dataset.X.iloc[self.request.split.held_out]

    @cached_property
    def model(self) -> Model:
        fit, dataset = self.plain, self.dataset
        assert fit.adapter is not None and fit.saved_estimator is not None
        return Model(
            self.entrant.family,
            self.entrant.start,
            dataset.schema,
            dataset.target,
            dataset.classes,
            fit.adapter,
            Decision(),
            fit.saved_estimator,
        )

    @cached_property
    def request(self) -> Request:
        family, protocol = self.entrant.family, self.protocol
        split = make_splits(self.dataset, protocol).final
        return Request(
            "", family, self.entrant.start, split, protocol.seed, protocol.early_stopping, True
        )

    @cached_property
    def plain(self) -> Fit:
        return self.fit(self.dataset)

    def fit(self, dataset: Dataset, request: Request | None = None) -> Fit:
        # Pickled, as on its way to a worker.
        fit = execute(dataset, cloudpickle.loads(cloudpickle.dumps(request or self.request)))
        if fit.error:
            raise Breach(fit.error)
        return fit


def _predictions(fit: Fit) -> Predictions:
    assert fit.predictions is not None
    return fit.predictions


def _alike(first: Fit, second: Fit) -> bool:
    pairs = zip(*(vars(_predictions(fit)).values() for fit in (first, second)), strict=True)
    return all(a is b or np.allclose(a, b, rtol=1e-9, atol=1e-12) for a, b in pairs)
