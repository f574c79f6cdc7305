"""MLflow's searches return one page of results at a time."""

from collections.abc import Callable
from typing import Any


def fetch_all_pages(search: Callable[..., Any], *args: Any, **kwargs: Any) -> list[Any]:
    """The results on every page of `search(*args, **kwargs)`, an `MlflowClient.search_*` call."""
    page = search(*args, **kwargs)
    results = list(page)
    while page.token:
        page = search(*args, **kwargs, page_token=page.token)
        results.extend(page)
    return results
