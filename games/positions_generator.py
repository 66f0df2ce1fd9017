"""Makes sets of scored positions, from seeded games between casual players."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats
from .in_a_row import InARow
from .keys import episode_keys, fold, uniform
from .notation import format_moves
from .playouts import casual_game
from .positions import Positions, phase_edges, phases_of, right_moves
from .solver import NO_LIMIT, OverBudgetError, Solver

# Of the games played for a phase, most end too soon or give a position with no wrong move.
GAMES_PER_POSITION = 40
CASUAL_WORK = 14  # what a casual move costs, for each cell of the board
CLOSE = 3  # a position with a higher score is lopsided: nearly any sensible move wins it


class Budget(NamedTuple):
    """Limits that count rather than time, so that every machine makes the same set."""

    position: int  # nodes; a harder position is left out
    stone_count: int  # moves looked at, over all the positions with one number of stones


UNLIMITED = Budget(NO_LIMIT // 2, NO_LIMIT)


class _Scored(NamedTuple):
    actions: list[int]
    state: Array
    scores: Floats


def generate_positions(
    solver: Solver,
    *,
    per_phase: int = 1000,
    seed: int = 0,
    fewest_stones: int = 0,
    exclude: Positions | None = None,
    lopsided_share: float = 1.0,
    budget: Budget = UNLIMITED,
    progress: Callable[[int], object] | None = None,
) -> Positions:
    """Up to `per_phase` positions of each phase, with `progress` told how many there are so far.

    Every one has a wrong move and no win in one. None is the same as another or as one in
    `exclude`, even when mirrored. At most `lopsided_share` of `per_phase` are lopsided.
    """
    game = solver.game
    seen = set(identities(game, exclude.states)) if exclude else set()
    found: list[_Scored] = []
    games = episode_keys(seed, np.arange(per_phase * GAMES_PER_POSITION))
    for phase, (start, stop) in enumerate(pairwise(phase_edges(game).tolist())):
        span, keys = range(max(start, fewest_stones), stop), fold(games, phase)
        spent = dict.fromkeys(span, 0)
        full, lopsided = len(found) + per_phase, 0
        for key, draw in zip(keys, uniform(keys), strict=True) if span else ():
            stones = span[int(draw * len(span))]
            if len(found) == full or spent[stones] >= budget.stone_count:
                continue
            first_node = solver.nodes
            if drawn := casual_position(game, key, stones, seen):
                close_only = lopsided >= lopsided_share * per_phase
                scores = _telling_scores(solver, drawn[1], budget.position, close_only=close_only)
                if scores is not None:
                    found.append(_Scored(*drawn, scores))
                    lopsided += bool(np.nanmax(scores) > CLOSE)
            spent[stones] += (solver.nodes - first_node) * game.noop()
            spent[stones] += CASUAL_WORK * game.longest_game * stones
            if progress:
                progress(len(found))
    return _collect(game, found)


def _telling_scores(solver: Solver, state: Array, nodes: int, *, close_only: bool) -> Floats | None:
    """Every move's score, if that takes few enough nodes and some move is wrong."""
    with suppress(OverBudgetError):
        # The value is cheap, and a lost position has no wrong move.
        value = solver.value(state, max_nodes=nodes)
        if value >= 0 and (value <= CLOSE or not close_only):
            scores = solver.scores(state, max_nodes=nodes)
            if (right_moves(scores) != ~np.isnan(scores)).any():
                return scores
    return None


def every_position(solver: Solver) -> Positions:
    """Each unfinished position of a very small board, once, in order of the stones played."""
    game = solver.game
    found: list[tuple[list[int], Array]] = [([], game.position([]))]
    seen = set()
    for actions, state in found:  # grows as it goes
        moves = np.flatnonzero(game.legal(state[None])[0])
        after, _, ended = game.play(np.tile(state, (len(moves), 1)), moves)
        for move, child in zip(moves[~ended].tolist(), after[~ended], strict=True):
            if child.tobytes() not in seen:
                seen.add(child.tobytes())
                found.append(([*actions, move], child))
    return _collect(game, [_Scored(a, state, solver.scores(state)) for a, state in found])


def identities(game: InARow, states: Array) -> list[bytes]:
    """For each state, a value that it shares with its mirror images alone."""
    planes = game.observe(states).reshape(len(states), 2 * game.longest_game)
    images = [states, *(game.encode(planes[:, turn.observation]) for turn in game.symmetries)]
    return [min(image.tobytes() for image in same) for same in zip(*images, strict=True)]


def casual_position(
    game: InARow, key: np.uint64, stones: int, seen: set[bytes]
) -> tuple[list[int], Array] | None:
    """The first moves of a key's game, and their state, if it gets so far and isn't `seen`."""
    actions = np.empty(stones, np.int64)
    own, other, goes_on = casual_game(game.geometry, game.action_cells, key, actions)
    state = np.array([own, other], np.uint64)
    if not goes_on or (identity := identities(game, state[None])[0]) in seen:
        return None
    seen.add(identity)
    return actions.tolist(), state


def _collect(game: InARow, found: list[_Scored]) -> Positions:
    states = np.array([one.state for one in found], np.uint64).reshape(-1, 2)
    return Positions(
        game=game,
        moves=[format_moves(game, one.actions) for one in found],
        states=states,
        scores=np.array([one.scores for one in found], np.float32).reshape(-1, game.action_count()),
        phases=phases_of(game, states),
    )
