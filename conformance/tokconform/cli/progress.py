"""A progress bar on standard error, where that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tokconform.checker import Progress, no_progress
from tokconform.report.text import one_line, short_name


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[cases]:,} cases"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # its thread would not survive the fork of the workers
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=None, cases=0)

    def show(doing: str, done: int, total: int | None, cases: int) -> None:
        bar.tasks[0].total = total
        bar.update(task, description=short_name(one_line(doing), 45), completed=done, cases=cases)
        bar.refresh()

    with bar:
        yield show
