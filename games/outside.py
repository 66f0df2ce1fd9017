"""A game that is known by its spaces: PettingZoo's, Gymnasium's, or one that a checkpoint names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, Floats, State
from .errors import InputError
from .game import Game, Lines, Recipe, Rules, Symmetry, Traits
from .spaces import Layout, Moves, Numbers

if TYPE_CHECKING:
    from .outside_drivers import Driver


class OutsideGame(Game):
    """A state is one seat's observation, flattened, and then its seat if the seats' spaces differ.

    `opener` makes a new environment of the game. Without it, this can answer for observations, but
    can't be played. `masked` says whether each seat is given masks.
    """

    def __init__(
        self,
        name: str,
        options: Mapping[str, Any],
        *,
        traits: Traits,
        seat_names: Sequence[str],
        layouts: Sequence[Layout],
        moves: Sequence[Moves],
        masked: Sequence[bool],
        opener: Callable[[], Any] | None = None,
        seats_alike: bool = False,
        symmetries: Sequence[Symmetry] = (),
        twin: Rules | None = None,
        time_limit: int | None = None,
        horizon: int | None = None,
    ) -> None:
        if {len(seat_names), len(layouts), len(moves), len(masked)} != {traits.players}:
            raise InputError(f"{name} doesn't have a name and spaces for each of its seats.")
        self.name, self.options, self.traits = name, dict(options), traits
        self.seat_names, self.layouts, self.moves = tuple(seat_names), tuple(layouts), tuple(moves)
        self.masked, self.opener, self.twin = tuple(masked), opener, twin
        self.symmetries, self.time_limit, self.horizon = tuple(symmetries), time_limit, horizon
        self.spare_drivers: list[Driver] = []  # some games take long to build

        self.same_spaces = all(
            (layout.outline(), own) == (layouts[0].outline(), moves[0])
            for layout, own in zip(layouts, moves, strict=True)
        )
        self.seats_alike = seats_alike and self.same_spaces
        first = layouts[0].fields[0]
        self.row_size = max(layout.size for layout in layouts) + (not self.same_spaces)
        self.row_dtype: type[np.generic] = np.float32
        if self.same_spaces and layouts[0].lone_box and isinstance(first, Numbers):
            own = np.dtype(first.dtype)
            self.row_dtype = own.type if own.itemsize == 1 else np.float32
        self.state_shape = twin.state_shape if twin else (self.row_size,)
        self.state_dtype = twin.state_dtype if twin else self.row_dtype

    def action_count(self, seat: int = 0) -> int:
        return self.moves[seat].total + 1

    def observation_shape(self, seat: int = 0) -> tuple[int, ...]:
        return self.layouts[seat].shape

    def observation_bounds(self, seat: int = 0) -> tuple[Floats, Floats] | None:
        low, high = self.layouts[seat].bounds()
        return None if self.twin or (np.isinf(low) & np.isinf(high)).all() else (low, high)

    def observe(self, states: Array, seat: int | None = None) -> Array:
        if self.twin:
            return self.twin.observe(states, seat)
        if seat is None:
            seat = 0 if self.same_spaces or not len(states) else int(states[0, -1])
        return self.layouts[seat].observe(states)

    def encode(self, observations: Array) -> Array:
        return self.twin.encode(observations) if self.twin else super().encode(observations)

    def blank_rows(self, count: int) -> Array:
        """`[count, seats, row_size]`, for the layouts to write observations to."""
        rows = np.zeros((count, len(self.seats), self.row_size), self.row_dtype)
        if not self.same_spaces:
            rows[:, :, -1] = self.seats
        return rows

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"spare_drivers": []}


def stored_spaces(game: Game) -> State:
    """All that `stand_in` needs besides the game's name and options."""
    outside = game if isinstance(game, OutsideGame) else _as_outside(game)
    return {
        "made_by": game.made_by and [game.made_by.name, dict(game.made_by.options)],
        "traits": asdict(game.traits),
        "seat_names": outside.seat_names,
        "layouts": [layout.stored() for layout in outside.layouts],
        "moves": outside.moves,
        "masked": outside.masked,
        "seats_alike": game.seats_alike,
        "symmetries": game.symmetries,
        "lines": game.lines,
        "twin": game.twin and game.twin.name,
        "time_limit": outside.time_limit,
        "horizon": game.horizon,
    }


def stand_in(
    name: str, options: Mapping[str, Any], spaces: State, twin: Rules | None
) -> OutsideGame:
    """A game from its stored spaces alone. None of its code is imported."""
    game = OutsideGame(
        name,
        options,
        traits=Traits(**spaces["traits"]),
        layouts=[Layout.restored(each) for each in spaces["layouts"]],
        moves=[Moves.checked(*each) for each in spaces["moves"]],
        symmetries=[Symmetry(*each) for each in spaces["symmetries"]],
        twin=twin,
        **{key: spaces[key] for key in ("seat_names", "masked", "seats_alike")},
        **{key: spaces[key] for key in ("time_limit", "horizon")},
    )
    game.lines = spaces["lines"] and Lines(*spaces["lines"])
    game.made_by = spaces["made_by"] and Recipe(*spaces["made_by"])
    return game


def _as_outside(game: Game) -> OutsideGame:
    dtype = "float32"
    if isinstance(game, Rules):
        dtype = game.observe(game.start(np.zeros(1, np.uint64))).dtype.name

    def layout(seat: int) -> Layout:
        shape = game.observation_shape(seat)
        endless = np.full(shape, np.inf, np.float32)
        low, high = game.observation_bounds(seat) or (-endless, endless)
        return Layout([Numbers((), shape, dtype, low, high)])

    return OutsideGame(
        game.name,
        game.options,
        traits=game.traits,
        seat_names=game.seat_names,
        layouts=[layout(seat) for seat in game.seats],
        moves=[Moves((game.noop(seat),), (0,)) for seat in game.seats],
        masked=[True for _ in game.seats],
    )
