"""`benchmark`: a table in, Results out. The command line calls the same function."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gbscratch.analysis import results as analysis
from gbscratch.analysis import suite as suites
from gbscratch.data.frames import convert_to_pandas, resolve_tuple_names
from gbscratch.data.loading import load_dataset
from gbscratch.data.sources import is_url
from gbscratch.errors import InputError
from gbscratch.outputs.escaping import for_file_name
from gbscratch.outputs.figures import Figure, figures_of, make_figures
from gbscratch.outputs.folder import write_run_folder
from gbscratch.outputs.layout import dataset_folders
from gbscratch.outputs.swap import check_replaceable
from gbscratch.outputs.terminal import Terminal
from gbscratch.outputs.tracking.tracker import log_results
from gbscratch.protocol.experiment import load_experiment, make_experiment
from gbscratch.results import Results, Suite, Table
from gbscratch.runner.driver import Outcome, run
from gbscratch.runner.plan import Plan, make_plan


def benchmark(
    data: Table,
    target: str | tuple | None = None,
    *,
    test: Table | None = None,
    out: str | Path | None = None,
    store: str | Path = ".gbscratch",
    jobs: int | None = None,
    timeout: float | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    mlflow: bool = True,
    log_models: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Results | Suite:
    """Compare model families on a table, write a run folder, and log to MLflow.

    Args:
        data: A pandas, Polars or Arrow table, a file, a URL, `sklearn:NAME`, or an experiment's
            `.toml` file.
        target: The column to predict.
        test: A separate table of test rows.
        out: The run folder; `runs/NAME` by default.
        store: The folder of stored fits, which later runs reuse.
        jobs: How many fits run at once; one for each core by default.
        timeout: The seconds after which a single fit is stopped.
        fresh: Compute every fit, whether or not it is stored.
        scheduler: The address of a Dask scheduler, whose workers then make the fits.
        mlflow: Whether to log to MLflow.
        log_models: Log the model and the figures that show rows to a remote artifact location too.
        quiet: Print only warnings.
        **options: Any other option of `gbscratch run`, with underscores: `protocol="quick"`,
            `families=["svm", "forest"]`, `drop=["id"]`, `margin=0.02`, ...

    Returns:
        Results; or a Suite of them, for an experiment that lists `[[datasets]]`.

    Raises:
        InputError: Before any fit, if the table, an option or `out` cannot be used.
    """
    with warnings.catch_warnings():  # libraries that are imported on demand add filters
        suite, plans = _make_plans(data, test, target=target, **options)
        folder = Path("runs", for_file_name(suite or plans[0].name)) if out is None else Path(out)
        check_replaceable(folder)

        terminal = Terminal(quiet)
        compute = partial(
            run, store=store, jobs=jobs, timeout=timeout, fresh=fresh, scheduler=scheduler
        )
        tables = tuple(_compare(plan, compute, terminal) for plan in plans)
        found = tables[0] if suite is None else suites.Suite(suite, tables)
        if isinstance(found, suites.Suite):
            terminal.show_suite(found)
        figures = make_figures(found, folder)
        kept = write_run_folder(found, folder, figures)
        terminal.show_folder(found, folder, kept)
        model_uris = log_results(found, figures, terminal, log_models=log_models) if mlflow else {}
    return _for_python(found, folder.absolute(), figures, model_uris)


def _make_plans(data: Table, test: Table | None, **options: Any) -> tuple[str | None, list[Plan]]:
    """The suite's name, if it is one, and a plan for each table. All is checked before any fit."""
    frame, source = _frame_or_source(data)
    test_frame, test_source = _frame_or_source(test)
    options = resolve_tuple_names(options, frame)
    base = None
    if source is not None and source.endswith(".toml") and not is_url(source):
        base, source = load_experiment(Path(source)), None
    experiment = make_experiment(base, source=source, test=test_source, **options)
    if not experiment.datasets:
        return None, [make_plan(experiment, load_dataset(experiment.data, frame, test_frame))]
    if test is not None:
        raise InputError("One test table cannot serve a suite. Give each its own `test` there.")
    plans = []
    for member in experiment.members():
        try:
            plans.append(make_plan(member, load_dataset(member.data)))
        except InputError as error:
            raise InputError(f'Data set "{member.name}": {error}') from None
    return experiment.name, plans


def _frame_or_source(table: object) -> tuple[pd.DataFrame | None, str | None]:
    if isinstance(table, str | Path):
        return None, str(table)
    if table is None:
        return None, None
    return convert_to_pandas(table, "a pandas DataFrame or a path"), None


def _compare(plan: Plan, compute: Callable[..., Outcome], terminal: Terminal) -> analysis.Results:
    terminal.show_plan(plan)
    with terminal.progress(plan) as show_progress:
        outcome = compute(plan, on_progress=show_progress)
    results = analysis.analyse(outcome)
    terminal.show_results(results)
    return results


def _for_python(
    found: analysis.Results | suites.Suite,
    folder: Path,
    figures: Sequence[Figure],
    model_uris: dict[str, str],
) -> Results | Suite:
    def able_to_predict(results: analysis.Results, place: Path) -> Results:
        own, uri = figures_of(results, figures), model_uris.get(results.outcome.plan.name)
        return Results(results.outcome, results.families, place, tuple(own), uri)

    if isinstance(found, analysis.Results):
        return able_to_predict(found, folder)
    places = dataset_folders(found, folder)
    tables = tuple(able_to_predict(found[name], place) for name, place in places.items())
    return Suite(found.name, tables, folder, tuple(figures))
