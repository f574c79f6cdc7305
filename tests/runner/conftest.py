from contextlib import suppress

import pytest
from sklearn.datasets import load_breast_cancer

from gbscratch.data.loading import load_dataset
from gbscratch.protocol.experiment import make_experiment
from gbscratch.runner.plan import make_plan
from gbscratch.runner.search import Search


@pytest.fixture(scope="session")
def cancer():
    return load_breast_cancer(as_frame=True).frame.iloc[:, -7:]


@pytest.fixture(scope="session")
def planned(cancer):
    """Plans an experiment on the column "target" of a frame."""

    def plan(*families, frame=cancer, base=None, **options):
        experiment = make_experiment(base, families=families or None, target="target", **options)
        return make_plan(experiment, load_dataset(experiment.data, frame))

    return plan


@pytest.fixture(scope="session")
def searched():
    """Takes a plan's first family through its search, with real fits made in this process."""

    def search(plan):
        search, records = Search(plan, plan.entrants[0]), None
        steps = search.steps()
        with suppress(StopIteration):
            while True:
                records = [task.perform(plan.dataset) for task in steps.send(records)]
        return search

    return search
