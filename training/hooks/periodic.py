"""Hooks that call a function at regular counts."""

from collections.abc import Callable
from inspect import signature

import numpy as np

from ...games.errors import InputError, whole_number
from ..context import Context
from ..records import Episodes, PlayedStep
from .base import BatchHook


class _DoEvery(BatchHook):
    # It follows the run's own counters, so it has no state to resume and nothing to drift.

    def __init__(self, n: int, action: Callable[[Context, int], object]) -> None:
        self.n, self.action = whole_number("n", n, 1), action
        try:
            signature(action).bind("context", "count")
        except TypeError:
            raise InputError(
                f"action must be a function of (context, count), not {action!r:.60}."
            ) from None
        except ValueError:
            pass  # a built-in function may have no signature

    def _advance(self, context: Context, *, to: int, by: int) -> None:
        for multiple in range((to - by) // self.n, to // self.n):
            self.action(context, (multiple + 1) * self.n)


class DoEveryNSteps(_DoEvery):
    """Calls `action(context, count)` for count = n, 2n, ... once the run has made as many moves."""

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._advance(context, to=context.counters.steps, by=int(np.count_nonzero(step.acting)))


class DoEveryNEpisodes(_DoEvery):
    """Calls `action(context, count)` for count = n, 2n, ... once as many episodes have ended."""

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        self._advance(context, to=context.counters.episodes, by=len(episodes.index))
