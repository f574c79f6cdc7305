"""The driver takes every search through its steps, and gets the records that they ask for."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from joblib import cpu_count

from gbscratch.errors import InputError
from gbscratch.runner.backlog import Stage
from gbscratch.runner.crew import Crew, LocalWorkers, Workers
from gbscratch.runner.explaining import importance_steps, shap_steps
from gbscratch.runner.fit import Request
from gbscratch.runner.ledger import Ledger
from gbscratch.runner.plan import Plan
from gbscratch.runner.progress import Progress
from gbscratch.runner.search import Search
from gbscratch.runner.selection import rank_searches, select_recommended
from gbscratch.runner.store import Store
from gbscratch.runner.task import Record, Steps, Task

HEARTBEAT_SECONDS = 0.5
MOST_JOBS = 1_024


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that a finished run found."""

    plan: Plan
    searches: tuple[Search, ...]
    computed: int
    reused: int
    """The fits that came from earlier runs."""
    damaged: int
    """The stored records that could not be trusted, and were made again."""
    candidates: int
    """How many different models have been scored on these test rows, by this run and others."""
    engine_seconds: float
    """The time that this run's workers spent training and predicting."""


def run(
    plan: Plan,
    store: str | Path = Path(".gbscratch"),
    jobs: int | None = None,
    timeout: float | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    *,
    fresh: bool = False,
    scheduler: str | None = None,
) -> Outcome:
    """Makes every fit and explanation of the plan that the store lacks.

    Args:
        plan: What to run.
        store: The folder of stored records.
        jobs: How many tasks run at once. By default every core is used, here or on the cluster.
        timeout: The seconds after which one task is stopped.
        on_progress: Called in this thread, at least twice a second.
        fresh: Make everything anew, and replace what the store holds of it.
        scheduler: The address of a Dask scheduler, whose workers then do the tasks.
    """
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"--jobs is {jobs}. Give 1 to {MOST_JOBS}, or omit it to use every core.")
    if timeout is not None and not timeout > 0:
        raise InputError(f"--timeout is {timeout:g}. Give the seconds that one fit may take.")
    records, ledger = Store(Path(store), fresh), Ledger(Path(store), plan)
    with closing(Crew(plan, records, _workers(plan, jobs, scheduler), timeout)) as crew:
        driver = _Driver(plan, crew, ledger)
        driver.run(on_progress)
    return Outcome(
        plan,
        driver.searches,
        computed=len(driver.computed),
        reused=len(driver.reused),
        damaged=len(records.damaged),
        candidates=ledger.count(),
        engine_seconds=crew.engine_seconds,
    )


def _workers(plan: Plan, jobs: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        return LocalWorkers(plan.dataset, jobs or cpu_count())
    if find_spec("distributed") is None:
        raise InputError(
            '--scheduler needs Dask. In a clone of gbscratch, run: pip install ".[dask]"'
        )
    from gbscratch.runner.cluster import Cluster

    return Cluster(scheduler, plan, jobs)


@dataclass(eq=False)
class _Errand:
    """A series of batches of tasks, and the batch that it waits for."""

    search: Search
    steps: Steps
    batch: Sequence[Task] = ()
    records: dict[str, Record] = field(default_factory=dict)
    lacking: dict[str, Task] = field(default_factory=dict)

    @property
    def stage(self) -> Stage:
        if self.search.start is None:
            return Stage.START
        return Stage.FINISH if self.search.best else Stage.SEARCH


class _Driver:
    def __init__(self, plan: Plan, crew: Crew, ledger: Ledger) -> None:
        self.plan, self.crew, self.ledger = plan, crew, ledger
        self.searches = tuple(Search(plan, entrant) for entrant in plan.entrants)
        self.entered = [search for search in self.searches if not search.entrant.skipped]
        self.errands: list[_Errand] = []
        self.ordered: dict[str, Task] = {}
        self.begun: set[tuple[Callable[[Search], Steps], Search]] = set()
        self.computed: set[str] = set()
        self.reused: set[str] = set()

    def run(self, on_progress: Callable[[Progress], None] | None) -> None:
        for search in self.entered:
            self._begin(self._compete, search)
        while True:
            self._follow_up()
            if on_progress:
                on_progress(self._progress())
            if not self.ordered:
                return
            for record in self.crew.collect(HEARTBEAT_SECONDS):
                self._deliver(record)

    def _compete(self, search: Search) -> Steps:
        """All that one family does, whatever the others score."""
        yield from search.steps()
        if search.ranked and not search.entrant.is_baseline:
            self.ledger.enter(search)
            yield from importance_steps(search)

    def _follow_up(self) -> None:
        """Begins what only a winner does, as soon as no rival can overtake it."""
        if ranked := self._rank_if_complete(self.entered):
            self._begin(Search.refit_steps, ranked[0])
            if recommended := select_recommended(self.plan, ranked):
                self._begin(Search.refit_steps, recommended)
        with_shap = [search for search in self.entered if search.entrant.family.has_shap]
        if (ranked := self._rank_if_complete(with_shap)) and ranked[0].ranked:
            self._begin(shap_steps, ranked[0])

    def _rank_if_complete(self, searches: list[Search]) -> list[Search]:
        """The ranking of `searches`, or an empty list while one of them is still running."""
        if any(search.contends and search.best is None for search in searches):
            return []
        return rank_searches(self.plan, searches)

    def _begin(self, steps: Callable[[Search], Steps], search: Search) -> None:
        if (steps, search) not in self.begun:
            self.begun.add((steps, search))
            self.errands.append(_Errand(search, steps(search)))
            self._advance(self.errands[-1], None)

    def _deliver(self, record: Record) -> None:
        if isinstance(self.ordered.pop(record.key), Request):
            self.computed.add(record.key)
        # Two families of one definition ask for the same keys.
        for errand in [each for each in self.errands if record.key in each.lacking]:
            errand.records[record.key] = record
            del errand.lacking[record.key]
            if not errand.lacking:
                self._advance(errand, [errand.records[task.key] for task in errand.batch])

    def _advance(self, errand: _Errand, records: list[Record] | None) -> None:
        """Hands over a finished batch, and goes on until one needs a record that is not stored."""
        while not errand.lacking:
            try:
                errand.batch = next(errand.steps) if records is None else errand.steps.send(records)
            except StopIteration:
                self.errands.remove(errand)
                return
            self._look_up(errand)
            records = [] if errand.lacking else [errand.records[task.key] for task in errand.batch]
        new = {key: task for key, task in errand.lacking.items() if key not in self.ordered}
        self.ordered |= new
        self.crew.order(list(new.values()), errand.stage)

    def _look_up(self, errand: _Errand) -> None:
        errand.records = {}
        for task in errand.batch:
            if task.key not in self.ordered and (record := self.crew.stored(task)):
                errand.records[task.key] = record
                if isinstance(task, Request) and task.key not in self.computed:
                    self.reused.add(task.key)
            else:
                errand.lacking[task.key] = task

    def _progress(self) -> Progress:
        backlog, entered = self.crew.backlog, self.entered
        starts = {each.entrant.name: each.start for each in entered if each.start}
        starts_done = len(starts) == len(entered)
        to_come = {each.entrant.name: each.fits_to_come for each in entered}
        work = backlog.seconds_for(self.ordered.values())
        work += sum(fits * backlog.seconds_per_fit(name) for name, fits in to_come.items())
        done = len(self.computed) + len(self.reused)
        ordered = sum(isinstance(task, Request) for task in self.ordered.values())
        refits_to_come = any(each.contends and each.best is None for each in entered)
        return Progress(
            done=done,
            total=done + ordered + sum(to_come.values()) + refits_to_come,
            reused=len(self.reused),
            running=tuple(f"{task.family.name}: {task}" for task in backlog.running),
            seconds_left=work / max(self.crew.size, 1) if starts_done else None,
            start_scores={
                name: (trial.mean, trial.std) for name, trial in starts.items() if not trial.failure
            },
            starts_done=starts_done,
            finished=tuple(each.entrant.name for each in entered if each.ranked),
            failures={
                each.entrant.name: str(each.failure.error) for each in entered if each.failure
            },
        )
