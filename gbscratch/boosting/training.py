"""Training: boost in batches of rounds until done. Boosters to be averaged go in step."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

import numpy as np

from gbscratch.boosting.booster import Booster
from gbscratch.boosting.features import Features
from gbscratch.boosting.fitting import Fit
from gbscratch.boosting.losses import Loss, Sample, SteeredLoss
from gbscratch.boosting.rules import Rules
from gbscratch.boosting.threads import Crew, thread_count
from gbscratch.boosting.trees import average, join

_VALUES_PER_THREAD = 5_000  # with fewer, threads would spend their time waiting for each other
_STEERED_VALUES_PER_THREAD = 50_000  # such a loss wakes them anew for every round
_COLUMNS_PER_THREAD = 3
_FEW_ROWS, _FEW_VALUES = 15_000, 500_000


@dataclass(frozen=True)
class Schedule:
    n_rounds: int
    patience: int | None
    """Stop this many rounds after the best one, and keep the best. None keeps all rounds."""
    tolerance: float
    record_train_loss: bool
    verbose: bool
    n_jobs: int | None


@dataclass
class Curves:
    """The boosters' mean loss after each round that was trained."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)


def train(
    sample: Sample,
    held_out: Sequence[np.ndarray | Sample | None],
    n_levels: dict[int, int],
    loss: Loss,
    rules: Rules,
    schedule: Schedule,
    earlier: Booster | None,
    curves: Curves,
) -> Booster:
    """Fit a model, or add rounds to an `earlier` one, and extend `curves`.

    There is a booster for each of `held_out`: a mask of the sample's rows, other rows, or none.
    """
    is_steered = isinstance(loss, SteeredLoss)
    values_per_thread = _STEERED_VALUES_PER_THREAD if is_steered else _VALUES_PER_THREAD
    worth = min(sample.X.size / values_per_thread, sample.X.shape[1] / _COLUMNS_PER_THREAD)
    is_big = len(sample.y) > _FEW_ROWS or sample.X.size > _FEW_VALUES
    # Boosters need not wait for each other, so they get the threads first. Python cannot share.
    abreast = 1 if is_steered else thread_count(schedule.n_jobs, len(held_out))
    team_size = thread_count(schedule.n_jobs, abreast * max(worth, 1)) // abreast
    known = earlier.bins if earlier else None
    with Crew(abreast) as drivers, ExitStack() as stack:
        crews = [stack.enter_context(Crew(team_size, shares_jobs=is_big)) for _ in held_out]
        features = Features(sample, n_levels, loss, rules, known, crews[0])
        fits, baselines = [], []
        for number, (rows, crew) in enumerate(zip(held_out, crews, strict=True)):
            own = rules._replace(seed=rules.seed + number)
            training, validation = features.split(rows, own.seed)
            baselines.append(earlier.baseline if earlier else loss.start(training.sample))
            fits.append(Fit(training, validation, features.bins, baselines[-1], loss, own, crew))
        best_loss = fits[0].resume(earlier.trees) if earlier else np.inf
        n_kept = _run(fits, drivers, schedule, curves, best_loss)
    kept = [join(fit.trees).some(0, n_kept * loss.n_outputs) for fit in fits]
    trees = average(kept, loss.n_outputs)
    return Booster(features.bins, trees, np.mean(baselines, axis=0), len(fits))


def _run(
    fits: list[Fit], drivers: Crew, schedule: Schedule, curves: Curves, best_loss: float
) -> int:
    """Boost, and return the number of rounds to keep."""
    best_round = fits[0].n_rounds
    bar = _progress_bar(schedule.n_rounds, best_round) if schedule.verbose else None
    while True:
        # No round before `last` can be the one to stop at, so a batch never does spare work.
        last = min(schedule.n_rounds, best_round + (schedule.patience or schedule.n_rounds))
        first = fits[0].n_rounds
        if first >= last:
            break
        batch = methodcaller("boost", 1 if bar else last - first, schedule.record_train_loss)
        losses = zip(*drivers.map(batch, fits), strict=True)
        trained, validated = ((np.add.reduce(each) / len(fits)).tolist() for each in losses)
        curves.training += trained
        curves.validation += validated
        for number, value in enumerate(validated, first + 1):
            if value < best_loss * (1 - np.sign(best_loss) * schedule.tolerance):
                best_round, best_loss = number, value
        if bar:
            bar.set_postfix_str(f"validation loss {validated[-1]:.5g}" if validated else "", False)
            bar.update()
    if bar:
        bar.close()
    return best_round if schedule.patience else fits[0].n_rounds


def _progress_bar(total: int, done: int) -> Any:
    from tqdm.auto import tqdm  # slow to import, and seldom wanted

    return tqdm(total=total, initial=done, unit="round")
