from contextlib import suppress

import pytest
from threadpoolctl import threadpool_limits

from gbscratch.analysis.results import analyse
from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.driver import Outcome
from gbscratch.runner.plan import make_plan
from gbscratch.runner.search import Search


@pytest.fixture(scope="session")
def plan_of():
    """The plan for a frame whose target is "y"."""

    def plan(frame, *families, protocol="quick", **options):
        experiment = make_experiment(
            families=families or ["baseline"], protocol=protocol, target="y", **options
        )
        return make_plan(experiment, load_dataset(experiment.data, frame))

    return plan


@pytest.fixture(scope="session")
def judged(plan_of):
    """The Results of real searches and fits, made in this process to spare a worker's start."""

    def results(frame, *families, **options):
        plan = plan_of(frame, *families, **options)
        searches = tuple(Search(plan, entrant) for entrant in plan.entrants)
        for search in (search for search in searches if search.contends):
            steps, fits = search.steps(), None
            with suppress(StopIteration), threadpool_limits(1):
                while True:
                    fits = [request.perform(plan.dataset) for request in steps.send(fits)]
        counts = dict.fromkeys(["computed", "reused", "damaged", "candidates", "engine_seconds"], 0)
        return analyse(Outcome(plan, searches, **counts))

    return results
