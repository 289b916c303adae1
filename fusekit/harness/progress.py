"""Show how far a run is and what it is working on, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column

from fusekit.harness.jobs import Job
from fusekit.text import printable
from fusekit.throttle import Throttle

_SECONDS_BETWEEN_LOG_LINES = 15


class ProgressBar:
    """A live bar in a terminal, and a line now and then in a log."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total, self._done = progress, total, 0
        self._task = progress.add_task("", total=total)
        self._throttle = Throttle(_SECONDS_BETWEEN_LOG_LINES)

    def advance(self) -> None:
        self._done += 1
        self._progress.update(self._task, completed=self._done, description="")

    def watch(self, running: dict[Job, float]) -> None:
        slowest_first = sorted(running, key=running.__getitem__, reverse=True)
        doing = ", ".join(
            f"{printable(str(job))} ({running[job]:.0f} s)" for job in slowest_first[:3]
        )
        self._progress.update(self._task, description=doing)
        console = self._progress.console
        if not console.is_interactive and self._throttle.is_due():
            console.out(f"{self._done}/{self._total} done. Running {doing}.", highlight=False)


@contextmanager
def progress_bar(total: int, visible: bool) -> Iterator[ProgressBar]:
    doing = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    with Progress(
        BarColumn(30),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.description}", markup=False, table_column=doing),
        console=Console(stderr=True, quiet=not visible),
        disable=not visible,
        expand=True,
    ) as progress:
        yield ProgressBar(progress, total)
