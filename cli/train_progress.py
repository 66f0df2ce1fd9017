"""What `train` shows while it works: a bar on a terminal, and a line now and then in a log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from numba.core import event
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

from ..training.context import Context
from ..training.experiment import Experiment
from ..training.hooks import BatchHook
from ..training.records import PlayedStep
from .output import notes
from .status import SECONDS_BETWEEN_LOG_LINES

SECONDS_BETWEEN_FRAMES = 0.25
SHARES = {"accuracy": "accuracy", "score/heuristic": "vs heuristic", "score/random": "vs random"}


class TrainingProgress(BatchHook):
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._bar = Progress(
            BarColumn(bar_width=12),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            console=notes,
            auto_refresh=False,  # a drawing thread would compete with training
            transient=True,
            disable=not notes.is_terminal,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Getting ready", total=1)
        self._gap = SECONDS_BETWEEN_FRAMES if notes.is_terminal else SECONDS_BETWEEN_LOG_LINES
        self._due = 0.0

    @contextmanager
    def shown(self) -> Iterator[Self]:
        self._bar.start()
        try:
            with event.install_listener("numba:compile", _CompileNotice()):
                yield self
        finally:
            self._bar.live.stop()  # `Progress.stop` would add an empty line to a log

    def pre_experiment(self, context: Context) -> None:
        config, folder = self._experiment.config, self._experiment.folder
        counters = context.counters
        doing = f"Resuming at step {counters.steps:,}:" if counters.steps else "Training"
        threads = f"{config.threads} thread{'s' * (config.threads > 1)}"
        if config.has_actors:
            threads += f", with {config.cluster.kind.replace('ray', 'Ray')} actors"
        notes.print(f"{doing} {config.game.name} on {threads}, in {folder.path}", soft_wrap=True)
        self._due = counters.seconds + self._gap

    def post_act(self, context: Context, step: PlayedStep) -> None:
        counters = context.counters
        if counters.seconds < self._due:
            return
        self._due = counters.seconds + self._gap
        figures = [f"{counters.seconds:.0f} s", f"{counters.steps:,} steps"]
        figures += [
            f"{word} {context.metrics[tag]:.0%}"
            for tag, word in SHARES.items()
            if context.measured_at.get(tag)  # at step 0 it was of untrained weights
        ]
        if context.measured_at.get("greedy_return"):
            figures.append(f"return {context.metrics['greedy_return']:.4g}")
        line = ", ".join(figures)
        if notes.is_terminal:
            self._bar.update(
                self._task, completed=counters.progress, description=line, refresh=True
            )
        else:
            notes.print(f"{counters.progress:4.0%} {line}", soft_wrap=True)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Numba calls this only for a kernel that isn't in its cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said:
            self.said = True
            notes.print("Compiling the game's kernels. Later runs will start sooner.")

    def on_end(self, compilation: event.Event) -> None: ...
