"""What a backtest says while it runs. Standard output is kept for results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


@contextmanager
def progress(jobs: int) -> Iterator[Callable[[str, int, float], None]]:
    """Gives a function that takes a job's title, its number, and the share of it that is done. For terminals only."""
    if not sys.stderr.isatty():
        yield lambda title, number, done: None
        return

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("starting", total=1.02 * jobs)  # the results are still to be written after the last job
        yield lambda title, number, done: bar.update(task, description=title, completed=number + done)
