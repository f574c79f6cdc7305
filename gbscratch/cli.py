"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import atexit
import csv
import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

from gbscratch.errors import InputError
from gbscratch.interrupts import stopping_at_once
from gbscratch.outputs.escaping import for_encoding, for_terminal


class _Commands(TyperGroup):
    """Turns bad input into a message and exit status 2."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            for line in f"Error: {error}".split("\n"):
                _say(line, err=True)
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands,
    help="Which model should I use on this table?",
    epilog="Exit status: 0 done; 1 a family or a check failed; 2 bad input; 130 Ctrl-C.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=f"<{metavar}>", help=text, show_default=False)


Text = str | None
Names = list[str] | None
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Without a header, columns are named 0, 1, ..."),
]
SkipRows = Annotated[int | None, _option("n", "The number of lines above the table.")]
Encoding = Annotated[Text, _option("name", "The encoding of a text file, if not UTF-8.")]
Separator = Annotated[Text, _option("char", 'The character between cells, or "tab".')]
Decimal = Annotated[Text, _option(".|,", "The decimal mark.")]
DateOrder = Annotated[Text, _option("dmy|mdy|ymd", "How to read a date like 01/02/2024.")]
Sheet = Annotated[Text, _option("name", "The sheet of a workbook that holds the table.")]
NaValues = Annotated[Names, _option("a,b", "Further markers of missing cells, such as -999.")]
Quotes = Annotated[
    bool | None, Option("--quotes/--no-quotes", help="Whether double quotes enclose cells.")
]
DropRows = Annotated[Names, _option("text,col=text", "Rows that are not data; * is a wildcard.")]
KeepRows = Annotated[Names, _option("text,col=text", "Rows that only look like totals or notes.")]
LIST_READ_OPTIONS = ("na_values", "drop_rows", "keep_rows")
FitStore = Annotated[Path, Option(metavar="<dir>", help="The folder of stored fits.")]
DEFAULT_STORE = Path(".gbscratch")


@app.command()
def run(
    ctx: typer.Context,
    data: Annotated[str, Argument(help="A file, a URL, sklearn:NAME, or an experiment's .toml.")],
    target: Annotated[Text, _option("col", "The column to predict.")] = None,
    protocol: Annotated[Text, _option("name|file", "standard (the default), quick, ...")] = None,
    families: Annotated[Names, _option("a,b", "Names, or .py files, to compare.")] = None,
    out: Annotated[Path | None, _option("dir", "The run folder. Default: runs/NAME.")] = None,
    task: Annotated[Text, _option("task", "binary, multiclass or regression.")] = None,
    metric: Annotated[Text, _option("name", "f1, roc_auc, log_loss, ...")] = None,
    margin: Annotated[
        float | None, _option("x", "A gap too small to matter. Default: 0.01, or 1% of an error.")
    ] = None,
    positive: Annotated[Text, _option("label", "The positive class of a binary task.")] = None,
    drop: Annotated[Names, _option("a,b", "Columns to leave out.")] = None,
    keep: Annotated[Names, _option("a,b", "Columns to use that would be left out.")] = None,
    categorical: Annotated[Names, _option("a,b", "Columns whose values are codes.")] = None,
    group: Annotated[Text, _option("col", "Keep each entity on one side of every split.")] = None,
    time: Annotated[Text, _option("col", "Train on the past, and test on the future.")] = None,
    weight: Annotated[Text, _option("col", "Row weights, for fits and metrics.")] = None,
    test: Annotated[Text, _option("file", "A separate file of test rows.")] = None,
    keep_duplicates: Annotated[
        bool | None, Option("--keep-duplicates", help="Split copied rows like any others.")
    ] = None,
    header: Header = None,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
    na_values: NaValues = None,
    quotes: Quotes = None,
    drop_rows: DropRows = None,
    keep_rows: KeepRows = None,
    sha256: Annotated[Text, _option("hex", "The file's checksum; required with a URL.")] = None,
    name: Annotated[Text, _option("name", "Names the run folder and MLflow experiment.")] = None,
    seed: Annotated[int | None, _option("n", "The seed of every split and fit.")] = None,
    jobs: Annotated[int | None, _option("n", "Fits at once. Default: one a core.")] = None,
    timeout: Annotated[float | None, _option("seconds", "Stop any fit that takes longer.")] = None,
    scheduler: Annotated[Text, _option("address", "Run the fits on this Dask cluster.")] = None,
    store: FitStore = DEFAULT_STORE,
    fresh: Annotated[bool, Option("--fresh", help="Compute every fit, stored or not.")] = False,
    mlflow: Annotated[bool, Option(help="Log to mlflow.db, or to MLFLOW_TRACKING_URI.")] = True,
    log_models: Annotated[
        bool, Option("--log-models", help="Log the model to remote artifact storage too.")
    ] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only warnings.")] = False,
) -> None:
    """Compare model families on a table."""
    options = dict(ctx.params)
    for key in ("families", "drop", "keep", "categorical", *LIST_READ_OPTIONS):
        options[key] = _split(options[key])
    again = "run the same command again" + (", without --fresh" if fresh else "")
    with stopping_at_once(f"Stopped. Every finished fit is kept: to resume, {again}."):
        from gbscratch.runner.slot import head_start

        if scheduler is None:
            head_start(store, jobs)  # the workers start up while this process imports
        with _importing():
            from gbscratch.api import benchmark
        results = benchmark(**options)
    raise typer.Exit(1 if results.failed else 0)


@app.command()
def predict(
    ctx: typer.Context,
    run_dir: Annotated[Path, Argument(help="A folder that `gbscratch run` wrote.")],
    file: Annotated[str, Argument(help="The rows to score. Columns are matched by name.")],
    out: Annotated[Path | None, _option("file", ".csv or .parquet. Default: print CSV.")] = None,
    family: Annotated[Text, _option("name", "Default: the recommended family.")] = None,
    id: Annotated[Text, _option("col", "Copy this column beside the predictions.")] = None,
    header: Header = None,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
    na_values: NaValues = None,
    quotes: Quotes = None,
    drop_rows: DropRows = None,
    keep_rows: KeepRows = None,
) -> None:
    """Score a file with a run's model."""
    with _importing():
        from gbscratch.data.reading import read_table
        from gbscratch.data.row_alignment import predict_data_rows
        from gbscratch.data.spec import ReadOptions
        from gbscratch.families.model import Model
        from gbscratch.outputs.reopening import model_folder
        from gbscratch.outputs.scored import (
            check_scored_file,
            print_predictions,
            with_id,
            write_scored_file,
        )
        from gbscratch.protocol.documents import validate

        if out is not None:
            check_scored_file(out, Path(file), id)
        reading = {key: ctx.params[key] for key in ReadOptions.model_fields}
        reading |= {key: _split(reading[key]) for key in LIST_READ_OPTIONS}
        options = validate(ReadOptions, reading, origin=None)
        model = Model.load(model_folder(run_dir, family))  # which imports its engine
    table = read_table(file, options, expected=model.schema.sources)
    for notice in table.attrs.get("notices", ()):
        _notice(notice)
    predictions = predict_data_rows(
        partial(model.predict, notify=_notice), table, model.schema, _notice
    )
    if (threshold := model.decision.probability_threshold) is not None:
        _notice(
            f'The classes are uneven, so the prediction is "{model.classes[1]}" from a '
            f"probability of about {threshold:.2g}."
        )
    if id is not None:
        predictions = with_id(predictions, table, id)
    if out is None:
        print_predictions(predictions, sys.stdout, id, _notice)
    else:
        write_scored_file(predictions, out, id, _notice)
        _say(f"{model.family_name} scored {len(predictions):,} rows into {out}")


@app.command()
def diff(
    before: Annotated[Path, Argument(help="A run folder.")],
    after: Annotated[Path, Argument(help="Another run folder.")],
) -> None:
    """Say which scores moved between two runs, and what changed."""
    with _importing():
        from gbscratch.analysis.diff import diff_runs
        from gbscratch.outputs.changes import print_diff
        from gbscratch.outputs.reopening import read_run

    print_diff(diff_runs(*read_run(before), *read_run(after)), before, after)


@app.command()
def store(
    store: FitStore = DEFAULT_STORE,
    prune: Annotated[
        float | None, _option("days", "Remove the fits unused for this long; 0 removes all.")
    ] = None,
) -> None:
    """Show the size of the fit store, or prune it."""
    from rich.filesize import decimal

    from gbscratch.runner import upkeep

    if prune is not None:
        removed = upkeep.prune(store, prune)
        _say(f"Removed {removed.records:,} records, {decimal(removed.bytes)}.")
    held = upkeep.usage(store)
    _say(f"{store} holds {held.records:,} records, {decimal(held.bytes)}.")


@app.command()
def ui(
    name: Annotated[Text, Argument(help="An experiment. Default: the latest.")] = None,
    port: Annotated[int, Option(metavar="<n>", min=1, max=65535, help="The port.")] = 5000,
) -> None:
    """Serve MLflow on 127.0.0.1, and print the leaderboard's link."""
    from gbscratch.outputs.tracking.store import Store
    from gbscratch.outputs.tracking.ui import HOST, find_experiment, serving
    from gbscratch.outputs.tracking.view import HEATMAP_ADVICE, leaderboard_link

    store = Store.from_environment()
    _say(f"Opening {store} ...", err=True)
    experiment_id, advice = find_experiment(store, name)
    for text in advice:
        _say(f"Warning: {text}", err=True)
    if store.address:
        _say(leaderboard_link(store.address, experiment_id))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` stops the server too
    with suppress(KeyboardInterrupt), serving(store, port) as server:
        _say(leaderboard_link(f"http://{HOST}:{port}", experiment_id))
        _say(f"{HEATMAP_ADVICE} Press Ctrl-C to stop.", err=True)
        raise typer.Exit(server.wait())


@app.command()
def families() -> None:
    """List the model families."""
    with _importing():
        from gbscratch.families.registry import list_families

    table = list_families()
    _print_table(table.assign(default=table["default"].map({True: "yes", False: "no"})))


@app.command()
def check_family(
    family: Annotated[str, Argument(help="A name, a .py file, or an experiment's .toml.")],
) -> None:
    """Check a family against the contract that all of them pass."""
    from gbscratch.protocol.experiment import load_experiment
    from gbscratch.runner import contract

    experiment = load_experiment(Path(family)) if family.endswith(".toml") else None
    names = [family] if experiment is None else list(experiment.family)
    if not names:
        raise InputError(f'"{family}" defines no family. Add a [family.NAME] table to it.')
    failed = False
    for name in names:
        _say(name)
        for check in contract.check_family(name, experiment):
            detail = f": {check.detail}" if check.detail else ""
            _say(f"  {'ok    ' if check.passed else 'FAILED'}  {check.name}{detail}")
            failed |= not check.passed
    raise typer.Exit(1 if failed else 0)


@contextmanager
def _importing() -> Iterator[None]:
    """Imports leave little garbage, and an ending process need not look for any."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _split(values: Names) -> Names:
    """`--drop a,b --drop c` as three names. Quotes protect a comma, as in a CSV."""
    if not values:
        return None
    return [name for row in csv.reader(values, skipinitialspace=True) for name in row if name]


def _notice(text: str) -> None:
    _say(f"Notice: {text}", err=True)


def _say(text: str, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    typer.echo(for_encoding(for_terminal(text), stream.encoding), err=err)


def _print_table(table: Any) -> None:
    from rich.console import Console

    from gbscratch.outputs.console import print_table

    print_table(Console(), table, left=list(table))
