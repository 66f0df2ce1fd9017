"""One game, played a move at a time, in which moves can be taken back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Keys
from .diagram import Diagram
from .env import Env
from .errors import IllegalMoveError
from .in_a_row import InARow
from .move_names import move_label, move_name
from .notation import format_moves, unit


class Move(NamedTuple):
    seat: int
    action: int


class Match:
    """Plays in `env`, a batch of one. Seats that move at once choose in order, and unseen."""

    def __init__(self, env: Env, key: Keys, opening: Sequence[int] = ()) -> None:
        self.env, self.game, self._key = env, env.game, key
        self._replay(opening)

    @property
    def over(self) -> bool:
        return not self._waiting_for

    @property
    def mover(self) -> int:
        """The seat that chooses next, in a game that isn't over."""
        return self._waiting_for[0]

    @property
    def actions(self) -> list[int]:
        return [move.action for move in self.moves]

    @property
    def seen(self) -> list[Move]:
        """The moves that have taken effect."""
        return self.moves[: len(self.moves) - len(self._chosen)]

    def legal(self) -> list[int]:
        if self.over:
            return []
        legal: list[int] = np.flatnonzero(self.env.masks(self.mover)[0]).tolist()
        return legal

    def label(self, action: int) -> str:
        """A move of the present seat, as people read it."""
        return move_label(self.game, self.mover, action)

    def spellings(self) -> dict[str, int]:
        """What a person may type for each action: its number from 1, or its name."""
        actions = range(0 if self.over else self.game.noop(self.mover))
        names = {move_name(self.game, self.mover, action).lower(): action for action in actions}
        names.pop("", None)
        return names | {str(action + 1): action for action in actions}

    def read(self, typed: str) -> int:
        if (action := self.spellings().get(typed.lower())) is None:
            count = self.game.noop(self.mover)
            raise IllegalMoveError(f"Type a {unit(self.game)} number from 1 to {count}.")
        return action

    def play(self, action: int) -> None:
        if action not in self.legal():
            raise IllegalMoveError(self._fault(action))
        seat = self._waiting_for.pop(0)
        self.moves.append(Move(seat, action))
        self._chosen[seat] = action
        if not self._waiting_for:
            actions = [self._chosen.get(seat, self.game.noop(seat)) for seat in self.game.seats]
            self.returns += self.env.step([actions]).rewards[0]
            self._next_step()

    def rewind(self, count: int) -> None:
        """Keep the first `count` moves. Chance falls as it did, since the key is the same."""
        self._replay(self.actions[:count])

    def notation(self) -> str:
        return format_moves(self.game, self.actions[: len(self.seen)])

    def diagram(self, count: int | None = None) -> Diagram | None:
        """The board, now or after `count` moves, if this is a game of k in a row."""
        if not isinstance(self.game, InARow):
            return None
        actions = self.actions[:count]
        before = self.game.position(actions[:-1])
        return self.game.diagram(self.game.position(actions), before=before)

    def _replay(self, actions: Sequence[int]) -> None:
        self.env.reset(keys=self._key)
        self.moves: list[Move] = []
        self.returns = np.zeros(len(self.game.seats))
        self._next_step()
        for number, action in enumerate(actions, start=1):
            if action not in self.legal():
                fault = self._fault(action)
                raise IllegalMoveError(f"Move {number}: {fault[0].lower()}{fault[1:]}")
            self.play(action)

    def _next_step(self) -> None:
        self._chosen: dict[int, int] = {}
        self._waiting_for: list[int] = np.flatnonzero(self.env.acting()[0]).tolist()

    def _fault(self, action: int) -> str:
        move = f"{unit(self.game)} {action + 1}"
        if self.over:
            return "The game is over."
        if not 0 <= action < self.game.noop(self.mover):
            return f"There is no {move}."
        if isinstance(self.game, InARow):
            return f"{move.capitalize()} is {'full' if self.game.gravity else 'taken'}."
        return f"Move {self.label(action)} isn't legal now."
