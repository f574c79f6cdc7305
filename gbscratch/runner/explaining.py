"""The steps that explain a family's final Model on the test rows."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

from gbscratch.families.importance import Importance, permutation_importance
from gbscratch.families.shap import Shap, shap_values
from gbscratch.marks import trace
from gbscratch.runner.fingerprint import digest
from gbscratch.runner.question import Question
from gbscratch.runner.search import Search
from gbscratch.runner.task import Steps, Task


def importance_steps(search: Search) -> Steps:
    """Sets `search.importance`."""
    metric = search.plan.metric
    explain = partial(permutation_importance, metric=metric)
    options = metric.name, metric.excluded_classes
    if answer := (yield from _ask(search, "permutation importance", explain, *options)):
        search.importance = Importance.model_validate_json(answer)


def shap_steps(search: Search) -> Steps:
    """Sets `search.shap`."""
    if answer := (yield from _ask(search, "SHAP values", partial(shap_values))):
        search.shap = Shap.model_validate_json(answer)


def _ask(
    search: Search, topic: str, explain: partial[Any], *options: object
) -> Generator[Sequence[Task], list[Any], str | None]:
    """The answer as JSON, or None if it could not be made."""
    assert search.final is not None
    plan, model = search.plan, search.model(search.final)
    # Unlike a fit, an answer speaks of the user's columns and labels by name.
    key = digest(
        search.final.key,
        trace([Question.__module__, explain.func.__module__]),
        topic,
        options,
        model.decision.model_dump_json(),
        model.schema.model_dump_json(),
        model.target,
        model.classes,
    )
    explain = partial(explain, rows=plan.splits.final.held_out, seed=plan.protocol.seed)
    [record] = yield [Question(key, model.family, topic, model, explain)]
    if record.error:
        search.unexplained.append(f"{model.family_name} has no {topic}. {record.error}")
    return record.facts.get("answer")
