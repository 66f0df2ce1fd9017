"""Fair matches: varied openings, each played once from every seat."""

import numpy as np

from ..agents.agent import Agent
from ..agents.manager import MultiAgentManager
from ..games.arrays import Bools, Ints
from ..games.env import Env
from ..games.errors import InputError, whole_number
from ..games.game import Game, Rules
from ..games.keys import choose, episode_keys, fold
from .episodes import Lineup
from .providers import EpisodeParameters, Provider

USUAL_OPENING, LONGEST_OPENING = 4, 200
TRIES = 1000  # for an opening that doesn't end the game
OPENING_SALT = 1 << 62  # apart from the agents' seeds, which fold the same keys
GUEST = "agent"


class Pairing(Provider):
    """With P players, episode i has the agent in seat `i % P`, after opening `i // P`."""

    def __init__(self, env: Env, episodes: int, opening_moves: int | None = None) -> None:
        self.players, self._chance = len(env.seats), env.game.traits.chance
        self.opening_moves = _opening_length(env.game, opening_moves)
        firsts = np.arange(0, episodes, self.players)
        self._openings = np.concatenate(
            [
                _openings(env, firsts[start : start + env.batch], self.opening_moves)
                for start in range(0, len(firsts), env.batch)
            ]
        )

    def lineup(self, agent: Agent, opponent: Agent) -> Lineup:
        return Lineup(MultiAgentManager([opponent] * self.players, guests={GUEST: agent}), self)

    def seat(self, episode: int) -> int:
        return episode % self.players

    def parameters(self, episode: int) -> EpisodeParameters:
        seat = self.seat(episode)
        return EpisodeParameters(
            opening=self._openings[episode // self.players].tolist(),
            guests={seat: GUEST},
            # The same deal from every seat. Without chance, that would only repeat the tie-breaks.
            same_luck_as=episode - seat if self._chance else None,
        )


def _opening_length(game: Game, asked: int | None) -> int:
    usual, most = 0, LONGEST_OPENING
    if game.traits.turn_order == "simultaneous":
        most = 0
    elif isinstance(game, Rules):
        most = min(most, game.longest_game - 1)
        usual = min(USUAL_OPENING, game.longest_game // 4) if game.traits.players > 1 else 0
    return whole_number(
        f"--opening-moves in {game.name}", usual if asked is None else asked, 0, most
    )


def _openings(env: Env, episodes: Ints, length: int) -> Ints:
    """Random moves `[N, length]` after which each of `episodes` is still going."""
    openings = np.zeros((len(episodes), length), np.int64)
    wanted = np.arange(len(episodes) if length else 0)
    for attempt in range(TRIES):
        if not len(wanted):
            return openings
        trial = env.like(batch=len(wanted))
        trial.reset(keys=episode_keys(env.seed, episodes[wanted]))
        for move in range(length):
            actions = choose(_quiet_moves(trial), fold(trial.keys(), OPENING_SALT + attempt))
            openings[wanted, move] = actions
            trial.step(actions)
        wanted = wanted[trial.done]
    raise InputError(
        f"{env.game.describe()} nearly always ends within {length} moves. Lower --opening-moves."
    )


def _quiet_moves(env: Env) -> Bools:
    """The legal moves, less those that decide the game at a glance if there are others."""
    masks = env.masks()
    if not isinstance(env.game, Rules):
        return masks
    quiet = masks & np.isnan(env.game.proven(env.states()))
    return np.where(quiet.any(axis=1, keepdims=True), quiet, masks)
