"""Logs a finished benchmark to MLflow, and prints where it is."""

from collections.abc import Sequence

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.outputs.digest import run_digest
from gbscratch.outputs.figures import Figure
from gbscratch.outputs.terminal import Terminal
from gbscratch.outputs.tracking.boards import make_boards
from gbscratch.outputs.tracking.receipt import read_receipt
from gbscratch.outputs.tracking.runs import RunLogger
from gbscratch.outputs.tracking.store import Store
from gbscratch.outputs.tracking.view import leaderboard_link


def log_results(
    results: Results | Suite, figures: Sequence[Figure], terminal: Terminal, *, log_models: bool
) -> dict[str, str]:
    """Log what the tracking store lacks. Return each table's model URI, by table name.

    The run directory is already written, so a failure here is only a warning.
    """
    store, digest = Store.from_environment(), run_digest(results)
    try:
        logged = read_receipt(store, digest, log_models=log_models)
        if logged is None:
            logger = RunLogger(store, log_models=log_models)
            logged = logger.log_boards(digest, make_boards(results, figures))
    except Exception as error:  # each kind of store fails in its own way
        terminal.warn(
            f"Not logged to MLflow at {store}: {store.reason(error)} The run folder is "
            "complete. Run the same command again to log it; no fit is repeated."
        )
        return {}
    for advice in logged.advice:
        terminal.warn(advice)
    if store.address:
        terminal.show("MLflow", leaderboard_link(store.address, logged.experiment_id))
    else:
        terminal.show("MLflow", f"{store}; open it with: gbscratch ui")
    skipped = "not sent to a remote artifact location without --log-models"
    for table, text in (logged.model_uris | dict.fromkeys(logged.skipped_models, skipped)).items():
        terminal.show("Model", f"{text} ({table})" if isinstance(results, Suite) else text)
    return logged.model_uris
