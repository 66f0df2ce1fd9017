"""A line of progress for work whose length isn't known."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from .output import notes, results

SECONDS_BETWEEN_LOG_LINES = 5


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows its text: in place on a terminal, and now and then in a log."""
    line = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=notes,
        transient=True,
        disable=not notes.is_terminal,
        redirect_stdout=results.is_terminal,  # so that results appear above the line
    )
    task = line.add_task("", total=None)
    logged = time.monotonic()

    def show(text: str) -> None:
        nonlocal logged
        line.update(task, description=text)
        if line.disable and time.monotonic() - logged >= SECONDS_BETWEEN_LOG_LINES:
            logged = time.monotonic()
            notes.print(text, soft_wrap=True)

    line.start()
    try:
        yield show
    finally:
        line.live.stop()  # `Progress.stop` would add an empty line to a log
