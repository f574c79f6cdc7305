"""Configures MLflow for the duration of our calls only. Its settings are process-wide."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from threading import RLock

_DEFAULT_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # the default is fetched from the internet
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the URL may contain a password
    # With MLflow's defaults, a request to an unavailable server takes minutes to fail.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
_LOG_LEVEL_VARIABLE = "MLFLOW_LOGGING_LEVEL"
_LOG_LEVEL = "CRITICAL"  # MLflow logs tracebacks, which may contain a password
_ENVIRONMENT_LOCK = RLock()


def build_server_environment() -> dict[str, str]:
    """The environment for an MLflow subprocess. Variables that the user set take precedence."""
    return {**_DEFAULT_VARIABLES, _LOG_LEVEL_VARIABLE: _LOG_LEVEL, **os.environ}


@contextmanager
def isolate_mlflow() -> Iterator[None]:
    """Import and configure MLflow; on exit, restore os.environ, warning filters and log levels.

    Variables that the user set take precedence. The context is reentrant.
    """
    defaults = {name: value for name, value in _DEFAULT_VARIABLES.items() if name not in os.environ}
    with override_environment(defaults), warnings.catch_warnings(), ExitStack() as stack:
        # The import sets the log levels permanently, so they are changed after it.
        import_module("mlflow")
        if _LOG_LEVEL_VARIABLE not in os.environ:
            for logger in map(logging.getLogger, ("mlflow", "alembic")):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(_LOG_LEVEL)
        yield


@contextmanager
def override_environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set `variables`, or unset those that are None. On exit, undo every change to os.environ."""
    with _ENVIRONMENT_LOCK:
        original = dict(os.environ)
        try:
            _update_environment(variables)
            yield
        finally:
            _update_environment(dict.fromkeys(os.environ) | original)


def _update_environment(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        elif os.environ.get(name) != value:
            os.environ[name] = value
