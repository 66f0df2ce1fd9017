"""What only a native game can be asked: its pure functions, and what `proven` claims."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array, Bools, Floats
from .errors import ContractError, InputError
from .game import Rules
from .keys import fold_each

if TYPE_CHECKING:
    from .contract_episodes import Episode

POSITIONS_A_PROOF, DEEPEST_PROOF = 1000, 12


def faults(game: Rules, episode: "Episode") -> Iterator[tuple[str, ContractError]]:
    """Each kind of fault that a finished episode shows."""
    visited = np.array(episode.states)
    states, final = visited[:-1], visited[-1:]
    actions = np.array(episode.actions())
    keys = fold_each(episode.key.repeat(len(states)), np.arange(len(states)))
    given = states.copy()
    after, _, ended = game.play(given, actions, keys)
    masks = np.array([view.mask for step in episode.steps for view in step.views.values()])
    found: dict[tuple[str, str], str] = {}

    if not np.array_equal(given, states):
        found["moves", "pure"] = "`play` changes the states that it is given. Return new ones."
    elif not (np.array_equal(after, visited[1:]) and np.array_equal(game.legal(states), masks)):
        found["moves", "batch"] = "The rules give other answers for a batch than for single games."
    if ended[-1]:
        noop = np.array([game.noop()])
        still, rewards, again = game.play(final.copy(), noop, keys[:1])
        if np.flatnonzero(game.legal(final)).tolist() != noop.tolist():
            found["masks", "end"] = "The mask of a finished game must allow NoOp alone."
        elif not np.array_equal(still, final) or rewards.any() or again.any():
            found["moves", "noop"] = "NoOp must leave a finished game as it is, and pay nothing."
    if len(states) > game.longest_game:
        found["traits", "longest"] = f"longest_game is {game.longest_game}, but a game went on."
    observations = game.observe(states)
    with suppress(InputError):  # it may lack the ability
        if not np.array_equal(game.observe(game.encode(observations)), observations):
            found["abilities", "encode"] = "`encode` doesn't give back the position observed."
    if not isinstance(game.render(final[0]), str):
        found["abilities", "render"] = "`render` must return text."
    margins = np.asarray(game.margins(visited))  # look-ahead asks of unfinished games too
    if margins.shape != (len(visited),) or not np.isfinite(margins).all():
        found["abilities", "margins"] = "`margins` must give one finite number for each state."
    elif ended[-1] and not 0 <= margins[-1] <= 1:
        found["abilities", "margins"] = f"`margins` must be from 0 to 1, not {margins[-1]:g}."
    if fault := _false_proof(game, states, masks):
        found["abilities", "proven"] = fault
    for (part, kind), message in found.items():
        yield kind, ContractError(part, message)


def _false_proof(game: Rules, states: Array, masks: Bools) -> str | None:
    claims = np.where(masks, np.sign(game.proven(states)), np.nan)
    searchable = game.traits.duel and not game.traits.chance
    for row in np.flatnonzero(~np.isnan(claims).all(axis=1)):
        worst, best = _results(game, states[row, None], DEEPEST_PROOF * searchable)[:, 0]
        for action in np.flatnonzero((claims[row] < worst) | (claims[row] > best)):
            result = ("draw", "win", "loss")[int(claims[row, action])]
            return f"`proven` calls move {action} after {row} steps a {result}, and it isn't one."
    return None


def _results(game: Rules, states: Array, depth: int) -> Floats:
    """`[2, N, actions]`: the worst and the best that each move can lead to, by a full search."""
    masks = game.legal(states)
    rows, actions = masks.nonzero()
    movers = game.mover(states)[rows]
    after, rewards, ended = game.play(states[rows], actions, np.zeros(len(rows), np.uint64))
    own = np.sign(rewards[np.arange(len(rows)), movers])
    bounds = np.where(ended, own, [[-1], [1]])
    if depth and 0 < np.count_nonzero(~ended) <= POSITIONS_A_PROOF:
        ahead = np.nanmax(_results(game, after[~ended], depth - 1), axis=2)
        again = game.mover(after[~ended]) == movers[~ended]
        bounds[:, ~ended] = np.where(again, ahead, -ahead[::-1])
    results = np.full((2, *masks.shape), np.nan, np.float32)
    results[:, rows, actions] = bounds
    return results
