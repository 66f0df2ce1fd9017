"""Fair matches: varied openings, each played once from every seat."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...agents.agent import Agent
from ...agents.manager import MultiAgentManager
from ...agents.perfect import PerfectAgent
from ...games.arrays import Bools, Ints
from ...games.env import Env
from ...games.errors import InputError, whole_number
from ...games.game import Rules
from ...games.in_a_row import InARow
from ...games.keys import choose, episode_keys, fold
from ...games.random_play import sample
from ..hooks import AnyHook
from ..providers import EpisodeParameters, Provider
from ..scaling.workers import Workers
from .episodes import LARGEST_SHARE, Lineup, Progress, play_lineups
from .scribe import Played

USUAL_OPENING, LONGEST_OPENING = 4, 200
TRIES = 1000  # for an opening that doesn't end the game
OPENING_SALT = 1 << 62  # apart from the agents' seeds, which fold the same keys
GUEST = "agent"
OUTSIDE_BATCH = 64  # each such game is an object of its own, and may take long to build


class Pairing(Provider):
    """With P players, episode i has the agent in seat `i % P`, after opening `i // P`."""

    def __init__(
        self,
        env: Env,
        episodes: int,
        opening_moves: int | None,
        *,
        seed: int,
        batch: int = LARGEST_SHARE,
    ) -> None:
        most = episodes if isinstance(env.game, Rules) else min(episodes, OUTSIDE_BATCH)
        self.env = env.like(batch=min(most, whole_number("batch", batch, 1)), seed=seed)
        self.episodes, self._players = episodes, len(env.seats)
        self.opening_moves = _opening_length(env, opening_moves)
        firsts = np.arange(0, episodes, self._players)
        batches = np.split(firsts, range(self.env.batch, len(firsts), self.env.batch))
        self._openings = np.concatenate(
            [_openings(self.env, each, self.opening_moves) for each in batches]
        )

    def parameters(self, episode: int) -> EpisodeParameters:
        opening, seat = divmod(episode, self._players)
        return EpisodeParameters(
            opening=self._openings[opening].tolist(),
            guests={seat: GUEST},
            # The same deal from every seat. Without chance, that would only repeat the tie-breaks.
            same_luck_as=episode - seat if self.env.game.traits.chance else None,
        )

    def seats(self, after: int = 0) -> list[int]:
        """The agent's seat in each episode, or the one that many places `after` it."""
        return [(episode + after) % self._players for episode in range(self.episodes)]

    def lineup(self, agent: Agent, opponent: Agent, hooks: Sequence[AnyHook] = ()) -> Lineup:
        manager = MultiAgentManager([opponent] * self._players, guests={GUEST: agent})
        return Lineup(manager, self, hooks)

    def play(
        self,
        lineups: Sequence[Lineup],
        *,
        explore: bool = False,
        workers: int | Workers,
        progress: Progress | None,
    ) -> list[list[Played]]:
        """Play the lineups, after a warning if the solver will take long over them."""
        matches = Counter(agent for lineup in lineups for agent in lineup.manager.pool)
        for agent, count in matches.items():
            if isinstance(agent, PerfectAgent) and (
                text := agent.warning(games=count * self.episodes, opening_moves=self.opening_moves)
            ):
                logging.getLogger(__name__).warning(text)
        return play_lineups(
            lineups, self.env, self.episodes, explore=explore, workers=workers, progress=progress
        )


def _opening_length(env: Env, asked: int | None) -> int:
    game, usual, most = env.game.twin or env.game, 0, LONGEST_OPENING
    if game.traits.turn_order == "simultaneous":
        most = 0
    elif isinstance(game, Rules):
        longest = min(game.longest_game, env.horizon or game.longest_game)
        most = min(most, longest - 1)
    # Chance varies an outside game by itself, and may not deal the same again after an opening.
    if most and game.traits.players > 1 and (isinstance(game, Rules) or not game.traits.chance):
        steps = game.longest_game if isinstance(game, InARow) else sample(game).episode_steps
        usual = min(USUAL_OPENING, int(min(steps, env.horizon or steps)) // 5, most)
    return whole_number(
        f"--opening-moves in {env.game.name}", usual if asked is None else asked, 0, most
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
            if trial.done.all():
                break
        wanted = wanted[trial.done]
    raise InputError(
        f"{env.game.describe()} nearly always ends within {length} moves. Lower --opening-moves."
    )


def _quiet_moves(env: Env) -> Bools:
    """The legal moves, less the proven wins and losses if there are others."""
    masks, game = env.masks(), env.game.twin or env.game
    if not isinstance(game, Rules):
        return masks
    quiet = masks & (np.abs(game.proven(env.states())) != 1)
    return np.where(quiet.any(axis=1, keepdims=True), quiet, masks)
