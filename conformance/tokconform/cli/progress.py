"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tokconform.report.text import counted, inert, one_line, short_name
from tokconform.system.progress import Progress

FIRST_LINE_SECONDS = 5  # a check that is done by then prints none
SECONDS_BETWEEN_LINES = 10


class _Lines(Progress):
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.due = self.started + FIRST_LINE_SECONDS

    def update(self, doing: str, done: int = 0, total: int | None = None, cases: int = 0) -> None:
        if (now := time.monotonic()) >= self.due:
            self.due = now + SECONDS_BETWEEN_LINES
            counts = f": {counted(cases, 'case')}" if cases else ""
            counts += f", {done} of {counted(total, 'part')} done" if total else ""
            self.say(f"[{now - self.started:.0f} s] {short_name(one_line(doing), 60)}{counts}")

    def say(self, sentence: str) -> None:
        print(inert(one_line(sentence)), file=sys.stderr, flush=True)


class _Bar(Progress):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.bar = progress.Progress(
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
        self.task = self.bar.add_task("", total=None, cases=0)

    def update(self, doing: str, done: int = 0, total: int | None = None, cases: int = 0) -> None:
        self.bar.tasks[0].total = total
        description = short_name(one_line(doing), 45)
        self.bar.update(self.task, description=description, completed=done, cases=cases)
        self.bar.refresh()

    def say(self, sentence: str) -> None:
        self.bar.console.print(one_line(sentence), markup=False, highlight=False, emoji=False)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    progress = _Bar()
    with progress.bar:
        yield progress
