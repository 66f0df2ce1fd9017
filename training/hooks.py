"""Hooks: everything that watches a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..games.arrays import State
from .context import Context
from .records import Episodes, PlayedStep, Starts, Step

STAGES = ("pre_experiment", "pre_episode", "pre_act", "post_act", "post_episode", "post_experiment")


class BatchHook:
    """Sees each step of the whole batch as it happens. Override only the stages that you need."""

    def pre_experiment(self, context: Context) -> None: ...

    def pre_episode(self, context: Context, starts: Starts) -> None: ...

    def pre_act(self, context: Context, step: Step) -> None: ...

    def post_act(self, context: Context, step: PlayedStep) -> None: ...

    def post_episode(self, context: Context, episodes: Episodes) -> None: ...

    def post_experiment(self, context: Context) -> None: ...

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None: ...

    def attach(self, context: Context) -> Iterator[tuple["BatchHook", Context]]:
        """The hooks that a run should call for this one, each with its context."""
        yield self, context


class MultiAgentHook(BatchHook):
    """A hook for each seat, which sees the run from that seat: `hook[seat]`."""

    def __init__(self, hooks: Mapping[int, BatchHook]) -> None:
        self.hooks = dict(hooks)

    def __getitem__(self, seat: int) -> BatchHook:
        return self.hooks[seat]

    def attach(self, context: Context) -> Iterator[tuple[BatchHook, Context]]:
        for seat, hook in self.hooks.items():
            yield from hook.attach(replace(context, seat=seat))


class Stages:
    """A run's hooks, sorted by the stages that they override."""

    def __init__(self, hooks: Sequence[BatchHook], context: Context) -> None:
        self._attached = [pair for hook in hooks for pair in hook.attach(context)]
        self._calls = {
            stage: [
                (getattr(hook, stage), view)
                for hook, view in self._attached
                if getattr(type(hook), stage) is not getattr(BatchHook, stage)
            ]
            for stage in STAGES
        }

    def wants(self, stage: str) -> bool:
        return bool(self._calls[stage])

    def call(self, stage: str, *record: Any) -> None:
        for method, context in self._calls[stage]:
            method(context, *record)

    def get_state(self) -> State:
        return {"hooks": [hook.get_state() for hook, _ in self._attached]}

    def set_state(self, state: State) -> None:
        for (hook, _), hook_state in zip(self._attached, state["hooks"], strict=True):
            hook.set_state(hook_state)
