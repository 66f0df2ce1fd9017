"""Games in progress, written down move by move until learners can use them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.env import Env
from ..games.errors import InputError
from ..games.game import Outcome, Rules
from ..games.jit import guarded
from ..games.keys import uniform
from .memory import Layout, allocate

NO_ROW = -1
LONGEST_SEQUEL = 4  # moves for each seat, played on in a copy of a truncated game
# A waiting seat's last view is only a guess at its next turn. So few truncated games use it, and
# it settles a move's value only where no game has shown what really follows.
STAND_IN_SHARE = 1 / 16


@dataclass(frozen=True, kw_only=True)
class Trajectories:
    """Games, one after another, with a row for each move in the order of play.

    A seat's last row is `terminal` if its game really ended. Otherwise that row is only there to
    bootstrap from: it holds the seat's final position in a truncated game, or its latest move in a
    long game that is handed over in pieces. That move comes again in the next piece.
    """

    games: Ints  # [R]: equal for the rows of one game
    seats: Ints
    agents: Ints  # the mover's place in the manager's pool
    states: Array
    masks: Bools  # [R, the most actions of any seat]
    actions: Ints
    rewards: Floats  # all that the seat received before its next move
    weights: Floats  # the product of the other seats' `Choices.weights` in that time
    values: Floats  # [R, actions], as a learner saw them while playing; otherwise NaN
    terminal: Bools
    last: Bools  # the seat's last row in its game

    def by_seat(self, rows: Bools) -> Ints:
        """The indexes of `rows`, with each seat's moves in a game side by side."""
        chosen = rows.nonzero()[0]
        return chosen[np.lexsort((self.seats[chosen], self.games[chosen]))]


class Recorder:
    """Keeps the moves of a batch of games, and credits each reward to its seat's last move.

    A game is handed over when it ends, and whenever it has `patience` more moves for each seat.
    """

    def __init__(self, env: Env, patience: int) -> None:
        game, seats = env.game, len(env.seats)
        longest = patience * seats
        if isinstance(game, Rules):
            longest = min(longest, game.longest_game)
        # Room for every seat to move once more, and then to add a final position.
        self._full, self._room = longest + 1, longest + 2 * seats
        actions = max(game.action_count(seat) for seat in env.seats)
        layout: Layout = {
            "seats": ((), np.int64),
            "agents": ((), np.int64),
            "states": (game.state_shape, game.state_dtype),
            "masks": ((actions,), np.bool_),
            "actions": ((), np.int64),
            "rewards": ((), np.float32),
            "weights": ((), np.float32),
            "values": ((actions,), np.float32),
        }
        # A game's rows lie side by side, from `game * room` on.
        self._columns = allocate(f"A batch of {env.batch:,} games", env.batch * self._room, layout)
        self._lengths = np.zeros(env.batch, np.int64)
        self._last_rows = np.full((env.batch, seats), NO_ROW)
        self._weighed: list[tuple[Ints, int, Floats]] = []  # this step's games, seat and weights
        self.clear(np.arange(env.batch))

    def add(
        self,
        games: Ints,
        *,
        seat: int,
        agents: Ints | int,
        states: Array,
        masks: Bools,
        actions: Ints | int,
        values: Floats | None = None,
        weights: Floats | None = None,
    ) -> None:
        """One seat's move in each of `games`."""
        columns, width = self._columns, masks.shape[1]
        places = _new_rows(games, seat, self._lengths, self._last_rows, self._room)
        columns["seats"][places], columns["agents"][places] = seat, agents
        columns["states"][places], columns["actions"][places] = states, actions
        if width < columns["masks"].shape[1]:
            columns["masks"][places] = False
        columns["masks"][:, :width][places] = masks
        columns["values"][:, :width][places] = np.nan if values is None else values
        if weights is not None:
            self._weighed.append((games, seat, weights))

    def record(
        self, env: Env, outcome: Outcome, lineup: Ints, act: Callable[[Env], Ints]
    ) -> Trajectories | None:
        """Credit a step's rewards, and hand over the games that are ready. `act` adds moves."""
        self._credit(outcome.rewards)
        ready = (outcome.ended | (self._lengths >= self._full)).nonzero()[0]
        if not len(ready):
            return None
        terminated, ended = outcome.terminated, outcome.ended[ready]
        if len(truncated := ready[ended & ~terminated[ready].all(axis=1)]):
            if isinstance(env.game, Rules):
                env, terminated = self._play_on(env, truncated, terminated, act)
            self._add_final_positions(env, truncated, terminated, lineup)
        handed_over = self._hand_over(ready, terminated)
        if not ended.all():
            self._keep_latest_moves(handed_over, ~outcome.ended)
        return handed_over

    def clear(self, games: Ints) -> None:
        self._lengths[games], self._last_rows[games] = 0, NO_ROW
        for name, first_value in ("rewards", 0), ("weights", 1):
            self._columns[name].reshape(-1, self._room)[games] = first_value

    def get_state(self) -> State:
        _, used = self._places(np.arange(len(self._lengths)))
        columns = {name: column[used] for name, column in self._columns.items()}
        return columns | {"lengths": self._lengths, "last_rows": self._last_rows}

    def set_state(self, state: State) -> None:
        if np.max(state["lengths"]) > self._room:
            raise InputError("The stored games in progress are longer than these agents allow.")
        self._lengths[:], self._last_rows[:] = state["lengths"], state["last_rows"]
        _, used = self._places(np.arange(len(self._lengths)))
        for name, column in self._columns.items():
            column[used] = state[name]

    def _credit(self, rewards: Floats) -> None:
        _add_rewards(self._columns["rewards"], self._last_rows, self._room, rewards)
        while self._weighed:
            games, seat, weights = self._weighed.pop()
            rows = self._last_rows[games]
            rows[:, seat] = NO_ROW
            each, others = np.nonzero(rows != NO_ROW)
            self._columns["weights"][games[each] * self._room + rows[each, others]] *= weights[each]

    def _play_on(
        self, env: Env, games: Ints, terminated: Bools, act: Callable[[Env], Ints]
    ) -> tuple[Env, Bools]:
        """Go on in a copy of truncated `games`, until each seat has come to its next turn."""
        sequel, cut_at = env, self._lengths[games, None]
        for _ in range(LONGEST_SEQUEL * len(env.seats)):
            rows = self._last_rows[games]
            waiting = (rows != NO_ROW) & (rows < cut_at) & ~(sequel.turns() | terminated)[games]
            going = games[waiting.any(axis=1) & (self._lengths[games] + 1 < self._room)]
            if not len(going):
                break
            if sequel is env:
                sequel = env.like()
                sequel.set_state(env.get_state())
            sequel.horizon, sequel.done[:] = None, True
            sequel.done[going] = False
            rewards, terminated, _ = sequel.step(act(sequel))
            self._credit(rewards)
        return sequel, terminated

    def _add_final_positions(
        self, env: Env, truncated: Ints, terminated: Bools, lineup: Ints
    ) -> None:
        def add(games: Ints, seat: int, masks: Bools) -> None:
            agents, states, noop = lineup[games, seat], env.states(seat)[games], env.game.noop(seat)
            self.add(games, seat=seat, agents=agents, states=states, masks=masks, actions=noop)

        to_move = env.turns()
        for seat in env.seats:
            games = truncated[to_move[truncated, seat]]
            add(games, seat, env.rule_masks(seat)[games])
        if isinstance(env.game, Rules):  # its states are always the mover's view
            return
        waiting = ~to_move & ~terminated & (self._last_rows != NO_ROW)
        chosen = truncated[uniform(env.keys()[truncated]) < STAND_IN_SHARE]
        for seat in env.seats:
            if len(games := chosen[waiting[chosen, seat]]):
                masks = self._columns["masks"][games * self._room + self._last_rows[games, seat]]
                add(games, seat, masks)

    def _hand_over(self, ready: Ints, terminated: Bools) -> Trajectories:
        games, places = self._places(ready)
        columns = {name: column.take(places, 0) for name, column in self._columns.items()}
        last = games * self._room + self._last_rows[games, columns["seats"]] == places
        self.clear(ready)
        return Trajectories(
            games=games, last=last, terminal=last & terminated[games, columns["seats"]], **columns
        )

    def _keep_latest_moves(self, piece: Trajectories, going_on: Bools) -> None:
        """What comes of each seat's latest move is yet to be seen, so it starts the next piece."""
        kept = np.flatnonzero(piece.last & ~piece.terminal & going_on[piece.games])
        games = piece.games[kept]
        rows = np.arange(len(kept)) - np.searchsorted(games, games)
        for name, column in self._columns.items():
            column[games * self._room + rows] = getattr(piece, name)[kept]
        self._last_rows[games, piece.seats[kept]] = rows
        np.add.at(self._lengths, games, 1)

    def _places(self, games: Ints) -> tuple[Ints, Ints]:
        """The game of each move that `games` hold, and its place in the columns."""
        lengths = self._lengths[games]
        gaps = (games * self._room + lengths - lengths.cumsum()).repeat(lengths)
        return games.repeat(lengths), np.arange(len(gaps)) + gaps


@guarded
def _new_rows(games: Ints, seat: int, lengths: Ints, last_rows: Ints, room: int) -> Ints:
    """Give the seat one more row in each of `games`, and return their places in the columns."""
    places = np.empty(len(games), np.int64)
    for number, game in enumerate(games):
        if lengths[game] >= room:
            raise IndexError("A game has no room for another move.")
        places[number], last_rows[game, seat] = game * room + lengths[game], lengths[game]
        lengths[game] += 1
    return places


@guarded
def _add_rewards(column: Floats, last_rows: Ints, room: int, rewards: Floats) -> None:
    for game, seat in np.ndindex(last_rows.shape):
        if rewards[game, seat] != 0 and last_rows[game, seat] != NO_ROW:
            column[game * room + last_rows[game, seat]] += rewards[game, seat]
