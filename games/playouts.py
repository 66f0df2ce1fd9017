"""Random games of k in a row, and the casual player that judges moves by a few of them."""

import numpy as np

from .arrays import Array, Ints
from .bitboard import EMPTY, ONE, Board, Geometry, count, lowest, safe_moves
from .jit import kernel
from .keys import below, mix

# Weaker play leaves so many quick wins on the board that its positions flatter any agent.
CANDIDATES, PLAYOUTS = 7, 8


@kernel
def any_of(moves: Board, key: np.uint64) -> Board:
    for _ in range(below(key, count(moves))):
        moves &= moves - ONE  # drops the lowest
    return lowest(moves)


@kernel
def play_out(geometry: Geometry, own: Board, other: Board, key: np.uint64) -> int:
    """The mover's result when both sides play safe moves at random. Whoever has none has lost."""
    loss, moves = -1, safe_moves(geometry, own, other)
    while moves:
        key = mix(key, 0)
        own, other = other, own | any_of(moves, key)
        loss, moves = -loss, safe_moves(geometry, own, other)
    return 0 if (own | other) == geometry.cells else loss


@kernel
def _casual_move(geometry: Geometry, own: Board, other: Board, key: np.uint64) -> Board:
    """The best of a few safe moves by playouts, or none if none is safe."""
    untried, best, best_total = safe_moves(geometry, own, other), EMPTY, -PLAYOUTS - 1
    for candidate in range(min(CANDIDATES, count(untried))):
        luck = mix(key, candidate)
        move, total = any_of(untried, luck), 0
        untried ^= move
        for playout in range(PLAYOUTS):
            total -= play_out(geometry, other, own | move, mix(luck, playout))
        if total > best_total:
            best, best_total = move, total
    return best


@kernel
def casual_game(
    geometry: Geometry, action_cells: Array, key: np.uint64, actions: Ints
) -> tuple[Board, Board, bool]:
    """Fill `actions` with a game's first moves, and give the state and whether it has a safe move.

    Every move is safe, so nobody ever has a win in one.
    """
    own = other = EMPTY
    for played in range(len(actions)):
        move = _casual_move(geometry, own, other, mix(key, played))
        if not move:
            return own, other, False
        actions[played] = np.argmax(action_cells & move)
        own, other = other, own | move
    return own, other, safe_moves(geometry, own, other) != EMPTY
