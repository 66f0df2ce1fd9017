"""Sorts the interleaved steps of a batch into whole episodes, in the order that they began."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

import numpy as np

from ...games.arrays import State
from ...games.env import Env
from ..records import Episode, Episodes, Move, PlayedStep, Starts, Step, Turn


@dataclass
class _Draft:
    """An episode so far, as plain values, with an entry in each list for each real move."""

    index: int
    game: int
    seats: list[int] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    rewards: list[list[float]] = field(default_factory=list)
    states: list[Any] = field(default_factory=list)
    masks: list[list[bool]] = field(default_factory=list)
    ending: dict[str, Any] | None = None


class Backlog:
    """Episodes that are yet to be shown. It keeps the position of each move only if asked to."""

    def __init__(self, env: Env, *, positions: bool) -> None:
        self._env, self._positions = env, positions
        self._drafts: list[_Draft] = []
        self._playing: dict[int, _Draft] = {}  # by game

    def start(self, starts: Starts) -> None:
        for index, game in zip(starts.index.tolist(), starts.games.tolist(), strict=True):
            draft = _Draft(index, game)
            if game in self._playing:  # a resume has started it again, and it keeps its turn
                vars(self._playing[game]).update(vars(draft))
            else:
                self._drafts.append(draft)
                self._playing[game] = draft

    def look(self, step: Step) -> None:
        for seat in self._env.seats if self._positions else ():
            (games,) = step.acting[:, seat].nonzero()
            if not len(games):
                continue
            states, masks = self._env.states(seat)[games], self._env.masks(seat)[games]
            for game, state, mask in zip(games.tolist(), states, masks.tolist(), strict=True):
                self._playing[game].states.append(state)
                self._playing[game].masks.append(mask)

    def play(self, step: PlayedStep) -> None:
        games, seats = step.acting.nonzero()
        columns = games, seats, step.actions[step.acting], step.rewards.take(games, axis=0)
        previous = None
        for game, seat, action, reward in zip(*[each.tolist() for each in columns], strict=True):
            draft = self._playing[game]
            if game == previous:  # of moves made at once, the last gets the rewards
                draft.rewards[-1] = [0.0] * len(reward)
            previous = game
            draft.seats.append(seat)
            draft.actions.append(action)
            draft.rewards.append(reward)

    def end(self, episodes: Episodes) -> None:
        truncated = ~episodes.terminated.all(axis=1)
        columns = episodes.games, episodes.returns, truncated, episodes.seconds
        for game, returns, cut, took in zip(*(each.tolist() for each in columns), strict=True):
            self._playing.pop(game).ending = {"returns": returns, "truncated": cut, "seconds": took}

    def take(
        self, worker: int, *, skip_unfinished: bool
    ) -> Iterator[tuple[Episode, Iterator[tuple[Turn, Move]]]]:
        """Remove the finished episodes up to the first that is unfinished, or else all of them."""
        ready = list((filter if skip_unfinished else takewhile)(_has_ended, self._drafts))
        if skip_unfinished:
            self._drafts = list(self._playing.values())
        else:
            del self._drafts[: len(ready)]
        for draft in ready:
            assert draft.ending
            episode = Episode(
                index=draft.index,
                worker=worker,
                seats=tuple(draft.seats),
                actions=tuple(draft.actions),
                rewards=tuple(map(tuple, draft.rewards)),
                returns=tuple(draft.ending["returns"]),
                truncated=draft.ending["truncated"],
                seconds=draft.ending["seconds"],
            )
            yield episode, self._moves(draft, episode)

    def get_state(self) -> State:
        # All the states go in one array, since a checkpoint pays for each array that it holds.
        return {
            "drafts": [vars(draft) | {"states": len(draft.states)} for draft in self._drafts],
            "states": np.array([state for draft in self._drafts for state in draft.states]),
        }

    def set_state(self, state: State) -> None:
        states = iter(np.array(state["states"]))
        self._drafts = [
            _Draft(**deepcopy(draft) | {"states": list(islice(states, draft["states"]))})
            for draft in state["drafts"]
        ]
        self._playing = {draft.game: draft for draft in self._drafts if not draft.ending}

    def _moves(self, draft: _Draft, episode: Episode) -> Iterator[tuple[Turn, Move]]:
        for number, (state, mask) in enumerate(zip(draft.states, draft.masks, strict=True)):
            seat = episode.seats[number]
            observation = self._env.game.observe(state[None], seat)[0]
            turn = Turn(
                episode=draft.index, seat=seat, observation=observation, mask=np.array(mask)
            )
            action, rewards = episode.actions[number], episode.rewards[number]
            yield turn, Move(**vars(turn), action=action, rewards=rewards)


def _has_ended(draft: _Draft) -> bool:
    return draft.ending is not None
