"""Hooks: everything that watches a run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from ...games.arrays import State
from ...games.errors import InputError, check_type, list_of, unknown, whole_number
from ..context import Context
from ..records import Episode, Episodes, Move, PlayedStep, Start, Starts, Step, Turn
from .backlog import Backlog

STAGES = ("pre_experiment", "pre_episode", "pre_act", "post_act", "post_episode", "post_experiment")

SeatHook = TypeVar("SeatHook", bound="AnyHook")


class AnyHook(ABC):
    """What `run` takes. To write one, subclass `Hook` or `BatchHook`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in dir(cls):
            if _looks_like_a_stage(name) and name not in STAGES and callable(getattr(cls, name)):
                raise InputError(
                    f"{cls.__name__}: {unknown('stage', name, STAGES)} "
                    "If it is a helper, start its name with an underscore."
                )

    @abstractmethod
    def attach(self, context: Context) -> Iterator[tuple["BatchHook", Context]]:
        """The batch hooks that a run should call for this one, each with its context."""

    def get_state(self) -> State:
        """What a checkpoint should keep of this hook."""
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Take back what `get_state` gave."""


def _looks_like_a_stage(name: str) -> bool:
    if name.startswith(("pre_", "post_", "on_", "before_", "after_")):
        return True
    return not name.startswith("_") and bool(get_close_matches(name.lower(), STAGES, cutoff=0.85))


class Hook(AnyHook):
    """Sees one whole episode at a time, in index order. Override only the stages that you need.

    An episode is shown once it has ended, so read it from the records: `context.env` has moved on.
    """

    def pre_experiment(self, context: Context) -> None: ...

    def pre_episode(self, context: Context, start: Start) -> None: ...

    def pre_act(self, context: Context, turn: Turn) -> None: ...

    def post_act(self, context: Context, move: Move) -> None: ...

    def post_episode(self, context: Context, episode: Episode) -> None: ...

    def post_experiment(self, context: Context) -> None: ...

    def attach(self, context: Context) -> Iterator[tuple["BatchHook", Context]]:
        yield _OneAtATime(self, context), context


class BatchHook(AnyHook):
    """Sees each step of the whole batch as it happens. Override only the stages that you need."""

    def pre_experiment(self, context: Context) -> None: ...

    def pre_episode(self, context: Context, starts: Starts) -> None: ...

    def pre_act(self, context: Context, step: Step) -> None: ...

    def post_act(self, context: Context, step: PlayedStep) -> None: ...

    def post_episode(self, context: Context, episodes: Episodes) -> None: ...

    def post_experiment(self, context: Context) -> None: ...

    def attach(self, context: Context) -> Iterator[tuple["BatchHook", Context]]:
        yield self, context


class MultiAgentHook(AnyHook, Generic[SeatHook]):
    """A hook for each seat, which sees the run from that seat: `hook[seat]`."""

    def __init__(self, hooks: Mapping[int, SeatHook] | Sequence[SeatHook]) -> None:
        check_type("A MultiAgentHook's argument", hooks, Iterable, "a dict of hooks by seat")
        self.hooks = dict(hooks.items() if isinstance(hooks, Mapping) else enumerate(hooks))
        checked_hooks(self.hooks.values())

    def __getitem__(self, seat: int) -> SeatHook:
        return self.hooks[seat]

    def attach(self, context: Context) -> Iterator[tuple[BatchHook, Context]]:
        for hook, view in self.seated(context):
            yield from hook.attach(view)

    def seated(self, context: Context) -> Iterator[tuple[SeatHook, Context]]:
        for seat, hook in self.hooks.items():
            whole_number("A hook's seat", seat, 0, context.env.seats[-1])
            yield hook, replace(context, seat=seat)


class _OneAtATime(BatchHook):
    """Holds episodes back until their turn comes, and then takes a `Hook` through each."""

    def __init__(self, hook: Hook, context: Context) -> None:
        self.hook = hook
        self._backlog = Backlog(context.env, positions=watches_moves(hook))

    def pre_experiment(self, context: Context) -> None:
        self.hook.pre_experiment(context)

    def pre_episode(self, context: Context, starts: Starts) -> None:
        self._backlog.start(starts)

    def pre_act(self, context: Context, step: Step) -> None:
        self._backlog.look(step)

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._backlog.play(step)

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        self._backlog.end(episodes)
        self._show(context, skip_unfinished=False)

    def post_experiment(self, context: Context) -> None:
        self._show(context, skip_unfinished=True)
        self.hook.post_experiment(context)

    def get_state(self) -> State:
        return {"hook": self.hook.get_state(), "backlog": self._backlog.get_state()}

    def set_state(self, state: State) -> None:
        self.hook.set_state(state["hook"])
        self._backlog.set_state(state["backlog"])

    def _show(self, context: Context, *, skip_unfinished: bool) -> None:
        for episode, moves in self._backlog.take(context.worker, skip_unfinished=skip_unfinished):
            self.hook.pre_episode(context, Start(index=episode.index, worker=episode.worker))
            for turn, move in moves:
                if context.seat in (None, turn.seat):
                    self.hook.pre_act(context, turn)
                    self.hook.post_act(context, move)
            self.hook.post_episode(context, episode)


def checked_hooks(hooks: Iterable[AnyHook]) -> list[AnyHook]:
    return list_of("the hooks", hooks, AnyHook, "a hook, such as StepsPerEpisode()")


def watches_moves(hook: Hook) -> bool:
    return _overrides(hook, Hook, "pre_act") or _overrides(hook, Hook, "post_act")


def _overrides(hook: AnyHook, base: type[AnyHook], stage: str) -> bool:
    return getattr(getattr(hook, stage), "__func__", None) is not getattr(base, stage)


class Stages:
    """A run's hooks, sorted by the stages that they override."""

    def __init__(self, hooks: Sequence[AnyHook], context: Context) -> None:
        attached = [pair for hook in checked_hooks(hooks) for pair in hook.attach(context)]
        # Only these are in a checkpoint, so the others may come and go at a resume.
        self._stateful = [hook for hook, _ in attached if _overrides(hook, BatchHook, "get_state")]
        self._calls = {
            stage: [
                (getattr(hook, stage), view)
                for hook, view in attached
                if _overrides(hook, BatchHook, stage)
            ]
            for stage in STAGES
        }

    def wants(self, stage: str) -> bool:
        return bool(self._calls[stage])

    def call(self, stage: str, *record: Any) -> None:
        for method, context in self._calls[stage]:
            method(context, *record)

    def get_state(self) -> State:
        states = [hook.get_state() for hook in self._stateful]
        return {"classes": list(map(_class_name, self._stateful)), "states": states}

    def set_state(self, state: State) -> None:
        saved, given = state["classes"], list(map(_class_name, self._stateful))
        if saved != given:
            raise InputError(f"The run was saved with the hooks {saved}, not {given}.")
        for hook, hook_state in zip(self._stateful, state["states"], strict=True):
            hook.set_state(hook_state)


def _class_name(hook: BatchHook) -> str:
    return type(hook.hook if isinstance(hook, _OneAtATime) else hook).__name__
