"""Results go to standard output; progress, notes and errors go to standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from sigt_core.reports.text import plain

if TYPE_CHECKING:
    from sigt_core.experiments.results import Results
    from sigt_core.reports.table import Table
    from sigt_core.scoring.gate import Gate

GATE_FAILED = 3
NOTHING_IGNORED = "warning: no pixel has the ignored label"


def note(message: str) -> None:
    click.echo(plain(message), err=True)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def _width() -> int | None:
    """A pipe has no width to fit, and a wrapped line would defeat grep."""
    from shutil import get_terminal_size

    return get_terminal_size().columns if sys.stdout.isatty() else None


def print_tables(tables: Iterable["Table"]) -> None:
    from sigt_core.reports.table import tables_text

    click.echo(tables_text(tables, _width()))


@contextmanager
def quiet_stdout() -> Iterator[None]:
    """Sends what users' code prints, from Python or from C, to standard error."""
    sys.stdout.flush()
    with ExitStack() as stack:
        # Nothing parses a terminal, and on Windows this would close the handle that click holds.
        if not os.isatty(1):
            stdout = os.dup(1)
            stack.callback(os.close, stdout)
            stack.callback(os.dup2, stdout, 1)
            os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield


@contextmanager
def progress(noun: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; in a log, a line every few seconds."""
    if sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn(noun),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(noun, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    started = due = time.monotonic() + 2

    def log(done: int, total: int) -> None:
        nonlocal due
        if (now := time.monotonic()) > due:
            due = now + min(max(1, (now - started) / 4), 60)
            note(f"{noun}: {done} of {total}")

    yield log


def show_gate(gate: "Gate | None", names: Mapping[int, str]) -> int:
    """Of one map. Returns the exit status."""
    if gate is None:
        return 0
    from sigt_core.reports.gate_text import sentences
    from sigt_core.scoring.metrics import as_metric

    for sentence in sentences(gate, lambda key: as_metric(key).record(), names):
        note(sentence)
    return 0 if gate.passed else GATE_FAILED


def show_results(results: "Results", as_json: bool) -> int:
    """Returns the exit status."""
    from sigt_core.reports.gate_text import gate_sentences
    from sigt_core.reports.outline import printout
    from sigt_core.reports.remarks import failures

    if as_json:
        print_json(results.to_dict())
    else:
        click.echo(printout(results, _width()))
    for failure in failures(results.rows):
        note(failure)
    for sentence in gate_sentences(results):
        note(sentence)
    if results.report_path:
        note(f"Report: {results.report_path}")
    return GATE_FAILED if results.gate and not results.gate.passed else int(results.failed > 0)
