"""What a run prints: results on standard output, progress on standard error."""

import csv
import io
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path

import pandas as pd
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar

from gbscratch.analysis.results import Results
from gbscratch.analysis.suite import Suite
from gbscratch.data.wording import counted
from gbscratch.outputs import cells, wording
from gbscratch.outputs.console import plain, print_line, print_paragraph, print_table, print_topics
from gbscratch.outputs.layout import REPORT, dataset_folders
from gbscratch.runner.plan import Plan
from gbscratch.runner.progress import Progress

SECONDS_BETWEEN_LINES = 10


class Terminal:
    """Tells one run's story, from what was understood to where the results are."""

    def __init__(self, quiet: bool = False) -> None:
        if Console().is_jupyter:
            # Its kernel asks for colour, which Rich takes for a terminal, but it cannot move a
            # cursor to redraw a bar. And it paints standard error as a failure.
            self._out = self._err = Console(quiet=quiet, force_jupyter=False, force_terminal=False)
        else:
            self._out, self._err = Console(quiet=quiet), Console(quiet=quiet, stderr=True)
        self._starts_shown = False
        self._last_line, self._last_status = time.monotonic(), ""

    def show_plan(self, plan: Plan) -> None:
        """Show how the table was read, while there is still time to stop."""
        print_topics(self._out, wording.understood(plan))
        print_line(self._out)
        if self._out.quiet:
            for warning in plan.dataset.leak_warnings:
                self.warn(f"{plan.name}: {warning}")

    @contextmanager
    def progress(self, plan: Plan) -> Iterator[Callable[[Progress], None]]:
        """A callback for the runner: a live bar on a terminal, or else a line now and then."""
        self._starts_shown = False
        if not self._err.is_terminal:
            yield partial(self._print_progress, plan)
            return
        with Live(console=self._err, transient=True, auto_refresh=False) as live:

            def redraw(progress: Progress) -> None:
                self._show_starts_once(plan, progress)
                bar = ProgressBar(progress.total, progress.done, width=60)
                live.update(Group(bar, plain(""), plain(_status(progress))), refresh=True)

            yield redraw

    def show_results(self, results: Results) -> None:
        """Show the leaderboard, the settings, why any family is not ranked, and the verdict."""
        self._show_table(cells.leaderboard(results), wording.how_to_read(results))
        self._show_table(cells.tuning(results), wording.about_tuning(results))
        for remark in wording.remarks(results):
            print_line(self._out, remark, "yellow")
        self._show_verdict(results.verdict.sentences)

    def show_suite(self, suite: Suite) -> None:
        """Show how the families compare over all the data sets."""
        self._show_table(cells.datasets(suite), [])
        if suite.critical_difference:
            self._show_table(cells.standings(suite), [wording.ABOUT_STANDINGS])
        self._show_verdict(suite.verdict.sentences)

    def show_folder(self, results: Results | Suite, folder: Path, kept: Path | None) -> None:
        """Say what was written, and how to use it."""
        runs = {folder: results} if isinstance(results, Results) else _members(results, folder)
        computed = sum(run.outcome.computed for run in runs.values())
        reused = sum(run.outcome.reused for run in runs.values())
        damaged = sum(run.outcome.damaged for run in runs.values())
        mended = f"; {counted(damaged, 'damaged record')} made again" if damaged else ""
        self.show("Fits", f"{computed} computed, {reused} reused{mended}")
        self.show("Results", str(folder))
        self.show("Report", str(folder / REPORT))
        if kept is not None:
            self.show("Earlier", f"the run that was there is kept beside it, as {kept.name}")
        place, run = next(iter(runs.items()))
        if run.recommended is not None:
            self.show("Predict", _predict_command(run, place))

    def warn(self, text: str) -> None:
        """Report a problem that did not stop the run, even when quiet."""
        print_line(Console(stderr=True), f"Warning: {text}", "yellow")

    def show(self, topic: str, text: str) -> None:
        """Say where something was written, or what to do next."""
        print_line(self._out, f"{topic:<10}{text}")

    def _show_table(self, table: pd.DataFrame, notes: Sequence[str]) -> None:
        if table.empty:
            return
        print_table(self._out, table, left=cells.WORDS)
        for note in notes:
            print_paragraph(self._out, note, "dim")
        print_line(self._out)

    def _show_verdict(self, sentences: Sequence[str]) -> None:
        print_topics(self._out, zip_longest(["Verdict"], sentences, fillvalue=""))
        print_line(self._out)

    def _print_progress(self, plan: Plan, progress: Progress) -> None:
        self._show_starts_once(plan, progress)
        is_due = time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES
        if is_due and (status := _status(progress)) != self._last_status:
            self._last_line, self._last_status = time.monotonic(), status
            print_line(self._err, status)

    def _show_starts_once(self, plan: Plan, progress: Progress) -> None:
        # With nothing left to compute, the full leaderboard is about to follow.
        if self._starts_shown or not progress.starts_done or not progress.running:
            return
        self._starts_shown = True
        metric = plan.metric
        ranked = sorted(
            progress.start_scores.items(),
            key=lambda item: item[1][0],
            reverse=metric.greater_is_better,
        )
        starts = pd.DataFrame(
            [(name, wording.spread(*score)) for name, score in ranked],
            columns=["family", f"start CV {metric.name}"],
        )
        print_table(self._err, starts, left=["family"])
        if progress.seconds_left is not None:
            finish = time.strftime("%H:%M", time.localtime(time.time() + progress.seconds_left))
            left = wording.duration(progress.seconds_left)
            print_line(self._err, f"The rest should take about {left}, until {finish}.")
        print_line(self._err)


def _members(suite: Suite, folder: Path) -> dict[Path, Results]:
    return {place: suite[name] for name, place in dataset_folders(suite, folder).items()}


def _predict_command(run: Results, folder: Path) -> str:
    """The command that scores a new file with the reading options of this run."""
    command = ["gbscratch", "predict", str(folder), "new.csv", "--out", "scored.csv"]
    for key, value in run.outcome.plan.reading.items():
        if isinstance(value, bool):
            command.append(f"--{key}" if value else f"--no-{key}")
        else:
            text = _join_csv(value) if isinstance(value, tuple) else str(value)
            command += [f"--{key.replace('_', '-')}", text]
    return shlex.join(command)


def _join_csv(values: Sequence[str]) -> str:
    """The argument of a list option, with CSV quotes around a value that contains a comma."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()


def _status(progress: Progress) -> str:
    parts = [f"{progress.done}/{progress.total} fits"]
    if progress.seconds_left is not None:
        parts.append(f"about {wording.duration(progress.seconds_left)} left")
    if progress.start_scores and not progress.starts_done:  # one slow family holds up the table
        scores = progress.start_scores.items()
        parts += [f"{name} starts at {wording.number(mean)}" for name, (mean, _) in scores]
    if progress.running:
        parts.append(f"running {'; '.join(progress.running)}")
    return ", ".join(parts)
