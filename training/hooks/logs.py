"""The hook that measures a run and writes its curves. When it does so depends only on steps."""

import sys
import time
from os import PathLike
from pathlib import Path

import numpy as np

from ...agents.run_folders import RunFolder
from ...games.arrays import State
from ...games.errors import check_type, whole_number
from ..config.tree import LogSettings
from ..context import Context, Counters
from ..curves import AXES, is_figure
from ..records import Episodes, PlayedStep
from .base import BatchHook
from .examiner import Examiner
from .log_files import LogFiles

ROUNDS_A_POINT = 16  # moves of every game in the batch
TRAINING_PER_EXAMINED_MOVE = 28  # and a training move costs about five times as much
POINT_SHARE, EXAMINATION_SHARE = 1 / 100, 1 / 20  # of the steps so far: a long run's gaps grow
RECENT_GAMES = 1000  # among which variety is measured
HASH_FACTOR = 1_000_003


def log_hooks(
    folder: str | PathLike[str], settings: LogSettings, *, seed: int = 0, settings_text: str = ""
) -> list[BatchHook]:
    """What `run` needs to write curves to `folder`, and keep the latest in `context.metrics`."""
    check_type("settings", settings, LogSettings, "LogSettings")
    run, seed = RunFolder(folder), whole_number("seed", seed, 0)
    run.refuse_if_trained()
    return [LogCurves(run.path, settings, seed, settings_text)] if settings.enabled else []


class LogCurves(BatchHook):
    def __init__(self, folder: Path, settings: LogSettings, seed: int, settings_text: str) -> None:
        self._settings, self._seed = settings, seed
        self._files = LogFiles(
            folder, tensorboard=settings.tensorboard, settings_text=settings_text
        )
        self._resumed: State | None = None

    def pre_experiment(self, context: Context) -> None:
        self._examiner = Examiner(context.manager, context.env, self._settings, self._seed)
        self._window, self._measured_at = _Window(context), context.measured_at
        self._files.rewind(context.counters.steps)
        if self._resumed:
            self._next_point, self._next_examination = self._resumed["next"]
            self._window.set_state(self._resumed["window"])
            self._measured_at.update(self._resumed["measured_at"])
            self._examiner.examine()  # loads its kernels before the clock starts
            self._resumed = None
        else:
            self._write(context, self._training_figures(context) | self._examine(context))

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._window.add_step(step)
        steps = context.counters.steps
        figures = self._training_figures(context) if steps >= self._next_point else {}
        if steps >= self._next_examination:
            with context.also_at_the_end("evaluation"):
                figures |= self._examine(context)
        figures |= context.to_log
        context.to_log.clear()
        if figures:
            self._write(context, figures)

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        self._window.add_episodes(episodes)

    def post_experiment(self, context: Context) -> None:
        self._write(context, self._training_figures(context) | self._examine(context))

    def get_state(self) -> State:
        due = [self._next_point, self._next_examination]
        return {"next": due, "window": self._window.get_state(), "measured_at": self._measured_at}

    def set_state(self, state: State) -> None:
        self._resumed = state

    def _training_figures(self, context: Context) -> dict[str, float]:
        steps, usual_gap = context.counters.steps, ROUNDS_A_POINT * context.env.batch
        self._next_point = _next(steps, self._settings.every, usual_gap, POINT_SHARE)
        return _agents_figures(context) | context.gauges | self._window.close(context.counters)

    def _examine(self, context: Context) -> dict[str, float]:
        figures, moves = self._examiner.examine()
        steps, every = context.counters.steps, self._settings.evaluate_every
        # Play improves fastest at first, so the gaps start short and double.
        usual_gap = min(max(steps, 2 * moves), TRAINING_PER_EXAMINED_MOVE * moves) or sys.maxsize
        self._next_examination = _next(steps, every, usual_gap, EXAMINATION_SHARE)
        return figures

    def _write(self, context: Context, figures: dict[str, float]) -> None:
        counters, steps = context.counters, context.counters.steps
        axes = steps, counters.episodes, counters.seconds, time.time()
        finite = {tag: float(figure) for tag, figure in figures.items() if is_figure(float(figure))}
        point = self._files.add(dict(zip(AXES, axes, strict=True)) | finite)
        context.metrics.update({tag: point[tag] for tag in finite})
        context.measured_at.update(dict.fromkeys(finite, steps))


def _next(steps: int, every: int | None, usual_gap: int, share: float) -> int:
    if every:
        return (steps // every + 1) * every
    return steps + max(usual_gap, int(steps * share))


def _agents_figures(context: Context) -> dict[str, float]:
    return {
        f"seat_{seat}/{name}": figure
        for learner in context.manager.learners
        for seat, agent in enumerate(context.manager.agents)
        if agent is learner
        for name, figure in learner.metrics().items()
    }


class _Window:
    """The training games since the last point."""

    def __init__(self, context: Context) -> None:
        self._since = context.counters.steps, context.counters.seconds
        self._ended = 0
        self._moves = np.zeros(len(context.env.seats))
        self._returns = np.zeros(len(context.env.seats))
        self._hashes = np.zeros(context.env.batch, np.int64)  # of the moves so far; they wrap round
        self._recent = np.zeros(0, np.int64)  # the hashes of the latest games

    def add_step(self, step: PlayedStep) -> None:
        # Only real moves count, since on an actor a game may stand idle.
        for seat, (actions, acting) in enumerate(zip(step.actions.T, step.acting.T, strict=True)):
            moved = (self._hashes * HASH_FACTOR + seat) * HASH_FACTOR + actions + 1
            np.copyto(self._hashes, moved, where=acting)

    def add_episodes(self, episodes: Episodes) -> None:
        self._ended += len(episodes.games)
        self._moves += episodes.moves.sum(axis=0)
        self._returns += episodes.returns.sum(axis=0)
        self._recent = np.concatenate([self._recent, self._hashes[episodes.games]])[-RECENT_GAMES:]
        self._hashes[episodes.games] = 0

    def close(self, counters: Counters) -> dict[str, float]:
        """Its figures by tag. The next window starts here."""
        figures = {}
        steps, seconds = self._since
        if counters.seconds > seconds:
            figures["steps_per_second"] = (counters.steps - steps) / (counters.seconds - seconds)
        if self._ended:
            figures["episode_length"] = self._moves.sum() / self._ended
            figures["variety"] = len(np.unique(self._recent)) / len(self._recent)
            for seat, total in enumerate(self._returns):
                figures[f"seat_{seat}/return"] = total / self._ended
        self._since, self._ended = (counters.steps, counters.seconds), 0
        self._moves[:] = self._returns[:] = 0
        return figures

    def get_state(self) -> State:
        return {
            "since": self._since,
            "ended": self._ended,
            "moves": self._moves,
            "returns": self._returns,
            "hashes": self._hashes,
            "recent": self._recent,
        }

    def set_state(self, state: State) -> None:
        self._since, self._ended, self._recent = state["since"], state["ended"], state["recent"]
        self._moves[:], self._returns[:] = state["moves"], state["returns"]
        self._hashes[:] = state["hashes"]
