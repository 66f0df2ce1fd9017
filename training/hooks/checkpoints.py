"""The hook that saves a run: every so often, when it is interrupted, and at its end."""

import time
from functools import partial

from ...agents.run_folders import RunFolder, game_part
from ...agents.weights import weights_of
from ...games.arrays import State
from ..config.tree import CheckpointSettings
from ..context import Context
from ..interrupts import Interrupts
from ..records import PlayedStep
from .base import BatchHook
from .best_weights import KeepBest

SHARE_AT_RISK = 1 / 30  # of a long run, that a crash may lose
SHARE_SAVING = 1 / 10  # of the time, at most, however large the buffers or slow the disk


class SaveCheckpoints(BatchHook):
    """The folder's lock must be held. After saving for a signal, it raises `KeyboardInterrupt`."""

    def __init__(
        self,
        folder: RunFolder,
        settings: CheckpointSettings,
        best: KeepBest,
        interrupts: Interrupts,
    ) -> None:
        self._folder, self._settings = folder, settings
        self._best, self._interrupts = best, interrupts
        self._due = 0.0

    def pre_experiment(self, context: Context) -> None:
        self._interrupts.defer()
        self._plan(context.counters.seconds, cost=0)

    def post_act(self, context: Context, step: PlayedStep) -> None:
        due = self._settings.periodic and context.counters.seconds >= self._due
        if due or self._interrupts.pending:
            context.request_state(partial(self._save, context, finished=False))

    def post_experiment(self, context: Context) -> None:
        context.request_state(partial(self._save, context, finished=True))

    def _save(self, context: Context, state: State, *, finished: bool) -> None:
        began = time.perf_counter()
        with context.also_at_the_end("saving"):
            self._write(context, state, finished=finished)
        if self._interrupts.pending and not finished:
            raise KeyboardInterrupt
        self._plan(context.counters.seconds, cost=time.perf_counter() - began)

    def _write(self, context: Context, state: State, *, finished: bool) -> None:
        earlier = self._best.earlier
        parts = {
            "game": game_part(context.env.game),
            "status": state["counters"] | {"finished": finished},
            "weights": weights_of(context.manager.agents),
            "run": state,
        }
        self._folder.add(parts | ({"best": earlier} if earlier else {}))
        for old in self._folder.checkpoints()[: -self._settings.keep]:
            self._folder.discard(old)

    def _plan(self, now: float, *, cost: float) -> None:
        self._due = now + max(self._settings.seconds, now * SHARE_AT_RISK, cost / SHARE_SAVING)
