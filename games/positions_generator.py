"""Makes sets of scored positions, from seeded random games that avoid obvious blunders."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats, Ints, Keys
from .bitboard import Geometry, playable, safe_moves, threats
from .in_a_row import InARow
from .jit import kernel
from .keys import episode_keys, fold, uniform
from .notation import format_moves
from .positions import Positions, phase_edges, phases_of, right_moves
from .solver import OverBudgetError, Solver

# Of the games played for a phase, most end too soon or give a position with no wrong move.
GAMES_PER_POSITION = 40


class Budget(NamedTuple):
    """Limits in nodes rather than seconds, so that every machine makes the same set."""

    position: int  # a harder position is left out
    phase: int  # a phase stops short once it has used this many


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
    budget: Budget | None = None,
    progress: Callable[[int], object] | None = None,
) -> Positions:
    """Up to `per_phase` positions of each phase, with `progress` told how many there are so far.

    Every one has a wrong move and no win in one. None is the same as another or as one in
    `exclude`, even when mirrored.
    """
    game = solver.game
    seen = set(identities(game, exclude.states)) if exclude else set()
    found: list[_Scored] = []
    games = episode_keys(seed, np.arange(per_phase * GAMES_PER_POSITION))
    for phase, (start, stop) in enumerate(pairwise(phase_edges(game).tolist())):
        if not (span := range(max(start, fewest_stones), stop)):
            continue
        full, first_node = len(found) + per_phase, solver.nodes
        for actions, state in plausible_positions(game, fold(games, phase), span, seen):
            with suppress(OverBudgetError):
                scores = solver.scores(state, max_nodes=budget.position if budget else None)
                if (right_moves(scores) != ~np.isnan(scores)).any():
                    found.append(_Scored(actions, state, scores))
            if progress:
                progress(len(found))
            if len(found) == full or (budget and solver.nodes - first_node >= budget.phase):
                break
    return _collect(game, found)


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


def plausible_positions(
    game: InARow, keys: Keys, span: range, seen: set[bytes]
) -> Iterator[tuple[list[int], Array]]:
    """A position with `span` stones from each key's game, if it gets so far and isn't `seen`."""
    stones = span.start + (uniform(keys) * len(span)).astype(np.int64)
    states = game.start(keys)
    actions = np.empty((span.stop, len(keys)), np.int64)
    for played in range(span.stop):
        chosen = _plausible_moves(game, states, fold(keys, played))
        actions[played] = np.where(played < stones, chosen, game.noop())
        states, _, _ = game.play(states, actions[played])
    wins, _ = _wins_and_safe_moves(game.geometry, states)
    rows = np.flatnonzero(~game.legal(states)[:, -1] & (wins == 0))
    for row, identity in zip(rows, identities(game, states[rows]), strict=True):
        if identity not in seen:
            seen.add(identity)
            yield actions[: stones[row], row].tolist(), states[row]


def _plausible_moves(game: InARow, states: Array, keys: Keys) -> Ints:
    """Takes a win, gives none away, and otherwise leans to the centre."""
    wins, safe = _wins_and_safe_moves(game.geometry, states)
    wanted = np.where(wins, wins, np.where(safe, safe, game.geometry.cells))
    lines_through = game.lines.cells.sum(axis=0).reshape(-1, game.noop()).sum(axis=0)
    allowed = game.legal(states)[:, :-1] & (wanted[:, None] & game.action_cells != 0)
    running = (allowed * lines_through).cumsum(axis=1)
    # A finished game has no weight at all, and so runs on to NoOp.
    chosen: Ints = (running <= uniform(keys)[:, None] * running[:, -1:]).sum(axis=1)
    return chosen


@kernel
def _wins_and_safe_moves(geometry: Geometry, states: Array) -> tuple[Array, Array]:
    wins, safe = np.empty(len(states), np.uint64), np.empty(len(states), np.uint64)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        wins[row] = threats(geometry, own, own | other) & playable(geometry, own | other)
        safe[row] = safe_moves(geometry, own, other)
    return wins, safe


def _collect(game: InARow, found: list[_Scored]) -> Positions:
    states = np.array([one.state for one in found], np.uint64).reshape(-1, 2)
    return Positions(
        game=game,
        moves=[format_moves(game, one.actions) for one in found],
        states=states,
        scores=np.array([one.scores for one in found], np.float32).reshape(-1, game.action_count()),
        phases=phases_of(game, states),
    )
