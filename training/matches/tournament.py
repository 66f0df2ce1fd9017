"""A round robin, and the ratings that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ...games.env import Env
from ...games.errors import InputError, list_of
from ...games.game import Game
from ...games.registry import make
from ..scaling.workers import Workers
from .entrants import Player, Venue, game_at, gather, numbered
from .episodes import Progress, check_episodes
from .pairing import Pairing
from .ratings import Rating, fit_ratings
from .scores import Match

MOST_PLAYERS = 100


@dataclass(frozen=True, kw_only=True)
class Standings:
    game: Game
    seed: int
    opening_moves: int
    ratings: dict[str, Rating]  # the strongest first
    matches: dict[tuple[str, str], Match]  # by player and opponent, both ways round

    def summary(self) -> dict[str, Any]:
        """The figures as JSON values."""
        return {
            "game": self.game.name,
            "options": dict(self.game.options),
            "seed": self.seed,
            "opening_moves": self.opening_moves,
            "ratings": [
                {"agent": name, "elo": rating.elo, "interval": [rating.low, rating.high]}
                for name, rating in self.ratings.items()
            ],
            "matches": [
                {"agent": name, **match.summary()} for (name, _), match in self.matches.items()
            ],
        }


def round_robin(
    players: Sequence[Player],
    *,
    game: Venue | None = None,
    episodes: int = 1000,
    opening_moves: int | None = None,
    seed: int = 0,
    workers: int | Workers = 1,
    progress: Progress | None = None,
) -> Standings:
    """Every pair plays `episodes`, on the same openings and from both seats."""
    players = list_of("players", players, object, "an agent")
    if not 2 <= len(players) <= MOST_PLAYERS:
        raise InputError(f"A tournament takes from 2 to {MOST_PLAYERS} agents.")
    pairs = list(combinations(range(len(players)), 2))
    episodes = check_episodes(episodes, len(pairs))
    named = game_at(game, players)
    names, agents = zip(*numbered(gather(players, named)), strict=True)
    rules = named or agents[0].game
    if rules.traits.players != 2:
        raise InputError(f"A tournament needs a game for two, which {rules.name} is not.")
    venue = game if isinstance(game, Env) else make(rules)
    pairing = Pairing(venue, episodes, opening_moves, seed=seed)
    lineups = [pairing.lineup(agents[first], agents[second]) for first, second in pairs]
    played = pairing.play(lineups, workers=workers, progress=progress)

    matches, points = {}, np.zeros((len(agents), len(agents)))
    for pair, each in zip(pairs, played, strict=True):
        for side, (player, opponent) in enumerate([pair, pair[::-1]]):
            match = Match.of(names[opponent], each, pairing.seats(after=side))
            matches[names[player], names[opponent]] = match
            # A repeated game is no new evidence.
            points[player, opponent] = match.total.score * match.total.distinct
    ratings = sorted(zip(names, fit_ratings(points), strict=True), key=lambda row: -row[1].elo)
    return Standings(
        game=rules,
        seed=pairing.env.seed,
        opening_moves=pairing.opening_moves,
        ratings=dict(ratings),
        matches=matches,
    )
