"""What a backtest says while it runs. Standard output is kept for results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that shows what is being done, and the share of it that is done. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda work, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda work, done: bar.update(task, description=work, completed=min(done, 0.99))
