"""report.html: one file, with no script, that asks the network for nothing."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs import cells, wording
from gbscratch.outputs.figures import Figure, figures_of
from gbscratch.outputs.palette import looks_of

NOTEBOOK_FRAME = "width: 100%; height: 720px; border: 1px solid #dde2e8; resize: vertical"


def render_report(
    results: Results | Suite, figures: Sequence[Figure], with_rows: bool = True
) -> str:
    """The page. Unless `with_rows`, no figure in it shows a row, and no notice quotes a cell."""
    return _render(results, figures, with_rows=with_rows, with_links=True)


def render_for_notebook(results: Results | Suite, figures: Sequence[Figure]) -> str:
    """The page in a frame, which keeps its styles and the notebook's apart."""
    # In such a frame, a link to a section would load the notebook instead.
    page = _render(results, figures, with_rows=True, with_links=False)
    return (
        f'<iframe title="Report" sandbox style="{NOTEBOOK_FRAME}" srcdoc="{escape(page)}"></iframe>'
    )


def _render(results: Results | Suite, figures: Sequence[Figure], **options: bool) -> str:
    template = _environment().get_template(
        "suite.html" if isinstance(results, Suite) else "run.html"
    )
    return template.render(subject=results, figures=figures, looks=looks_of(results), **options)


def _as_json(value: Mapping[str, Any]) -> str:
    """A line for each key. A line for each value would fill pages."""
    lines = (json.dumps({key: each}, ensure_ascii=False)[1:-1] for key, each in value.items())
    return "{\n  " + ",\n  ".join(lines) + "\n}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"cells": cells, "wording": wording, "figures_of": figures_of}
    environment.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "json": _as_json,
    }
    return environment
