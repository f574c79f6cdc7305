"""A Model as an MLflow pyfunc, which `mlflow models serve` can serve."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from gbscratch.errors import InputError
from gbscratch.families.model import Model
from gbscratch.outputs.tracking.environment import override_environment
from gbscratch.outputs.tracking.pagination import fetch_all_pages
from gbscratch.outputs.tracking.view import WRITER_TAG

PACKAGE = Path(__file__).parents[2]
_ALTERNATIVE_BUILDS = {"xgboost": ["xgboost-cpu"]}
_WARM_UP_ROWS = (1, 100)
_LABEL_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def log_model(
    client: MlflowClient, run: Run, model: Model, *, writer: str, allows_rows: Callable[[str], bool]
) -> str | None:
    """Log `model` as the output of `run`, unless `writer` already has. Return its URI.

    A model can contain training rows. Return None if `allows_rows` rejects its artifact location.
    """
    experiment_id, run_id = run.info.experiment_id, run.info.run_id
    if not allows_rows(client.get_experiment(experiment_id).artifact_location):
        return None
    search = f"source_run_id = '{run_id}'"
    for earlier in fetch_all_pages(client.search_logged_models, [experiment_id], search):
        if earlier.tags.get(WRITER_TAG) != writer:
            continue
        if earlier.status == "READY" and client.list_logged_model_artifacts(earlier.model_id):
            return earlier.model_uri
        client.delete_logged_model(earlier.model_id)
    with TemporaryDirectory() as directory:
        pyfunc_directory = _save_pyfunc(model, Path(directory))
        logged = client.create_logged_model(
            experiment_id, "recommended", run_id, tags={WRITER_TAG: writer}
        )
        if not allows_rows(logged.artifact_location):  # the store chooses it
            client.delete_logged_model(logged.model_id)
            return None
        client.log_model_artifacts(logged.model_id, str(pyfunc_directory))
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    client.finalize_logged_model(logged.model_id, "READY")
    return logged.model_uri


def _save_pyfunc(model: Model, parent_directory: Path) -> Path:
    """Save `model` in MLflow's format under `parent_directory`, and return its directory."""
    pyfunc_directory, data_directory = parent_directory / "model", parent_directory / "recommended"
    model.save(data_directory)
    # MLflow would copy uv.lock and pyproject.toml from the working directory.
    with override_environment({"MLFLOW_UV_AUTO_DETECT": "false"}), warnings.catch_warnings():
        # MLflow asks for an input example, which would be a row of the user's table.
        warnings.filterwarnings("ignore", ".*input example was not provided")
        mlflow.pyfunc.save_model(
            pyfunc_directory,
            loader_module=__name__,
            data_path=str(data_directory),
            # The model carries this package, so it opens with the code that made it, and a
            # server never has to fetch anything by our name.
            code_paths=[str(PACKAGE)],
            pip_requirements=_requirements(),
            signature=_signature(model),
        )
    return pyfunc_directory


class _Served:
    """MLflow shows a client only its own exceptions, so an InputError becomes one."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        try:
            return self._model.predict(table, notify=None)  # requests stay out of the log
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str) -> _Served:
    """MLflow calls this, by this name, to open a logged model."""
    model = Model.load(Path(path))
    # The package's copy has no compiled code yet, and no request should wait for it.
    for rows in _WARM_UP_ROWS:
        model.predict(pd.DataFrame(index=range(rows), columns=model.schema.sources), notify=None)
    return _Served(model)


def _signature(model: Model) -> ModelSignature:
    # The Model types its own input, as it does for the command line. "double" would have MLflow
    # refuse whole numbers and blank cells, and "string" a code that is sent as a number.
    inputs = [
        ColSpec("string" if each.kind == "categorical" and each.has_twins else AnyType(), each.name)
        for each in model.schema.columns
    ]
    no_rows = model.predict(pd.DataFrame(columns=model.schema.sources))
    label_type = _LABEL_TYPES[type(model.classes[0])] if model.classes else "double"
    outputs = [ColSpec(label_type if name == "prediction" else "double", name) for name in no_rows]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))


def _requirements() -> list[str]:
    """Our dependencies, at the versions installed."""
    lines = [line for line in metadata.requires("gbscratch") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in lines]
    return list(dict.fromkeys(filter(None, map(_pin_requirement, names))))


def _pin_requirement(name: str) -> str | None:
    """`name==version` for the installed distribution, which may be an alternative build."""
    for candidate in (name, *_ALTERNATIVE_BUILDS.get(name, ())):
        with suppress(metadata.PackageNotFoundError):
            return f"{candidate}=={metadata.version(candidate)}"
    return None
