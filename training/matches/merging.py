"""Brings what hooks saw on workers back to the caller's own hooks, in index order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, Self, runtime_checkable

from ...games.errors import InputError
from ..context import Context, Counters
from ..hooks import AnyHook, Hook, MultiAgentHook
from ..hooks.base import checked_hooks, watches_moves
from ..records import Episode, Move, Start, Turn


@runtime_checkable
class Mergeable(Protocol):
    """A hook with these two methods does its work on the workers.

    Each share of the episodes is an experiment of its own, with its own fork of the hook.
    """

    def fork(self) -> Self:
        """A hook like this one that has seen nothing."""

    def merge(self, later: Self) -> None:
        """Add what a fork saw. Its episodes come after all those merged so far."""


class Merger:
    """The hooks of one series of episodes. Those that can't merge are shown a tape instead."""

    def __init__(self, hooks: Iterable[AnyHook], context: Context, episodes: int) -> None:
        self._hooks = [pair for hook in checked_hooks(hooks) for pair in _singly(hook, context)]
        self._episodes = episodes

    def stand_ins(self) -> list[AnyHook]:
        """What a worker should run in place of the hooks."""
        return [_seated(_stand_in(hook), context.seat) for hook, context in self._hooks]

    def announce(self, stage: str) -> None:
        for hook, context in self._hooks:
            if not isinstance(hook, Mergeable):
                getattr(hook, stage)(context)

    def merge(self, stand_ins: Sequence[Any], worker: int) -> None:
        for (hook, context), seated in zip(self._hooks, stand_ins, strict=True):
            stand_in = seated if context.seat is None else seated[context.seat]
            if isinstance(hook, Mergeable):
                hook.merge(stand_in)
            else:
                self._play(stand_in, hook, replace(context, worker=worker))

    def _play(self, tape: "_Tape", hook: AnyHook, context: Context) -> None:
        counters = context.counters
        for stage, record in tape.calls:
            counters.started += stage == "pre_episode"
            if isinstance(record, Episode):
                counters.steps += len(record.actions)
                counters.episodes += 1
                counters.progress = counters.episodes / self._episodes
            getattr(hook, stage)(context, record)


class _Tape(Hook):
    def __init__(self) -> None:
        self.calls: list[tuple[str, Start | Turn]] = []

    def pre_episode(self, context: Context, start: Start) -> None:
        self.calls.append(("pre_episode", start))

    def post_episode(self, context: Context, episode: Episode) -> None:
        self.calls.append(("post_episode", episode))


class _TapeWithMoves(_Tape):
    def pre_act(self, context: Context, turn: Turn) -> None:
        self.calls.append(("pre_act", turn))

    def post_act(self, context: Context, move: Move) -> None:
        self.calls.append(("post_act", move))


def _singly(hook: AnyHook, context: Context) -> Iterator[tuple[AnyHook, Context]]:
    if isinstance(hook, MultiAgentHook):
        for each, view in hook.seated(context):
            yield from _singly(each, view)
    else:
        yield hook, replace(context, counters=Counters())


def _stand_in(hook: AnyHook) -> AnyHook:
    if isinstance(hook, Mergeable):
        return hook.fork()
    if not isinstance(hook, Hook):
        raise InputError(
            f"Matches take a Hook, or a BatchHook with fork and merge, not {type(hook).__name__}."
        )
    return _TapeWithMoves() if watches_moves(hook) else _Tape()


def _seated(hook: AnyHook, seat: int | None) -> AnyHook:
    return hook if seat is None else MultiAgentHook({seat: hook})
