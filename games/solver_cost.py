"""How long the solver will take, to an order of magnitude, so that people hear of it up front."""

from contextlib import suppress
from itertools import islice

import numpy as np

from .arrays import Array
from .in_a_row import InARow
from .keys import episode_keys
from .positions_generator import casual_position
from .solver import OverBudgetError, Solver

NODES_PER_SECOND = 5_000_000
TRIAL_NODES = 2_000_000
TRIAL_GAMES, TRIAL_POSITIONS = 64, 8
GROWTH = 2.1  # how much harder each stone fewer makes a position
EVERY_MOVE = 3  # how much harder it is to score every move than to find the best
WORTH_A_WARNING = 30  # seconds
UNITS = {"years": 365 * 86_400, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def seconds_by_stones(game: InARow) -> Array:
    """The time to find the best moves of a typical position, by the number of stones in it.

    Solves samples from the full board backwards for a moment, and extends the trend from there.
    """
    solver = Solver(game)
    keys = episode_keys(0, np.arange(TRIAL_GAMES))
    seen: set[bytes] = set()
    nodes = np.zeros(game.longest_game + 1)
    for stones in reversed(range(game.longest_game)):
        nodes[stones] = nodes[stones + 1] * GROWTH
        if solver.nodes < TRIAL_NODES:
            found = filter(None, (casual_position(game, key, stones, seen) for key in keys))
            nodes[stones] = _trial(solver, [state for _, state in islice(found, TRIAL_POSITIONS)])
    return nodes[:-1] / NODES_PER_SECOND


def time_warning(game: InARow, states: Array, *, every_move: bool) -> str | None:
    """What to tell someone before solving all these positions, if that will be slow."""
    stones = np.bitwise_count(states).sum(axis=1)
    seconds = seconds_by_stones(game)[stones].sum() * (EVERY_MOVE if every_move else 1)
    if seconds < WORTH_A_WARNING:
        return None
    return f"This will take {roughly(seconds)}. Ctrl-C stops it."


def _trial(solver: Solver, states: list[Array]) -> float:
    """The mean nodes that they take. One that is given up counts for what it used."""
    before = solver.nodes
    for state in states:
        with suppress(OverBudgetError):
            solver.best_moves(state, max_nodes=TRIAL_NODES // TRIAL_POSITIONS * 2)
    return (solver.nodes - before) / max(len(states), 1)


def roughly(seconds: float) -> str:
    """Such as "roughly 3 hours"."""
    if seconds > 100 * UNITS["years"]:
        return "centuries"
    unit = next((unit for unit, size in UNITS.items() if seconds >= 2 * size), "seconds")
    return f"roughly {float(f'{seconds / UNITS[unit]:.1g}'):.0f} {unit}"
