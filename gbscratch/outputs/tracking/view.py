"""The saved view that makes the first screen of MLflow's UI a leaderboard."""

import json
from collections.abc import Sequence

VIEW_KEY = "leaderboard"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW_KEY}"
NOTE_TAG = "mlflow.note.content"
COLOR_TAG = "mlflow.runColor"
DIGEST_TAG = "gbscratch.digest"
"""The latest comparison that a family's run took part in."""
WRITER_TAG = "gbscratch.writer"
"""Identifies the user and machine that logged a run or a model: see `Store.writer`."""
HEATMAP_ADVICE = "For a family's heatmap, open its run and then the Artifacts tab."


def view_state(digest: str, writer: str, columns: Sequence[str]) -> str:
    """The value of VIEW_TAG: one comparison's families, best first."""
    query = f"tags.`{DIGEST_TAG}` = '{digest}' and tags.`{WRITER_TAG}` = '{writer}'"
    return json.dumps(
        {
            "searchFilter": query,
            "orderByKey": "metrics.`rank`",
            "orderByAsc": True,
            "selectedColumns": columns,
            "columnOrder": columns,
        }
    )


def leaderboard_link(server: str, experiment_id: str) -> str:
    """The address of the saved view."""
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW_KEY}"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
