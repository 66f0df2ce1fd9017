"""Matches: one agent against several opponents, on the same seeds and openings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...games.env import Env
from ...games.errors import InputError, unknown
from ...games.game import Game
from ...games.in_a_row import InARow
from ...games.registry import make
from ..hooks import AnyHook
from ..hooks.base import checked_hooks
from ..scaling.workers import Workers
from .entrants import Entrant, Player, Venue, game_at, gather, numbered
from .episodes import LARGEST_SHARE, Progress, check_episodes
from .files import check_files, check_room, write_log, write_transitions
from .pairing import Pairing
from .scores import Match
from .transitions import Transitions


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """`evaluation["random"]` is the match against that opponent."""

    agent: str
    game: Game
    seed: int
    opening_moves: int
    matches: tuple[Match, ...]

    def __getitem__(self, opponent: str) -> Match:
        by_name = {str(match.opponent): match for match in self.matches}
        if opponent not in by_name:
            raise unknown("opponent", str(opponent), by_name)
        return by_name[opponent]

    def summary(self) -> dict[str, Any]:
        """The figures as JSON values."""
        return {
            "agent": self.agent,
            "game": self.game.name,
            "options": dict(self.game.options),
            "seed": self.seed,
            "opening_moves": self.opening_moves,
            "matches": [match.summary() for match in self.matches],
        }


def usual_opponents(game: Game) -> list[str]:
    if isinstance(game.twin or game, InARow):
        return ["random", "heuristic", "minimax:4"]
    return ["random"] if game.traits.players > 1 else []


def evaluate(
    agent: Player,
    against: Player | Sequence[Player] = (),
    *,
    game: Venue | None = None,
    episodes: int = 1000,
    opening_moves: int | None = None,
    seed: int = 0,
    explore: bool = False,
    workers: int | Workers = 1,
    batch: int = LARGEST_SHARE,
    hooks: Sequence[AnyHook] = (),
    log: str | Path | None = None,
    transitions: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Play the episodes 0 to `episodes` - 1 against each opponent, taking the seats in turn.

    Players are agents, managers or AGENT strings. Nothing learns, and no random stream moves.
    An environment as `game` lends its game and horizon. `hooks` see each match as one experiment.
    """
    if isinstance(against, str | Entrant) or not isinstance(against, Sequence):
        against = [against]
    hooks = checked_hooks(hooks)
    named = game_at(game, [agent, *against])
    player, *opponents = gather([agent, *against], named)
    rules = named or player.agent.game
    if opponents and rules.traits.players == 1:
        raise InputError(f"{rules.name} is a game for one, so it takes no opponent.")
    opponents = numbered(opponents or gather(usual_opponents(rules), rules))
    pairs = [(player.agent, rival.agent) for rival in opponents or [player]]
    episodes = check_episodes(episodes, len(pairs))
    log, transitions = check_files(log, transitions, overwrite=overwrite)
    venue = game if isinstance(game, Env) else make(rules)
    if transitions is not None:
        check_room(venue, episodes * len(pairs))
    pairing = Pairing(venue, episodes, opening_moves, seed=seed, batch=batch)

    kept = [Transitions() for _ in pairs]
    lineups = [
        pairing.lineup(*pair, hooks if transitions is None else [*hooks, keeper])
        for pair, keeper in zip(pairs, kept, strict=True)
    ]
    played = pairing.play(lineups, explore=explore, workers=workers, progress=progress)
    names: Sequence[str | None] = [rival.name for rival in opponents] or [None]
    matches = tuple(
        Match.of(name, each, pairing.seats()) for name, each in zip(names, played, strict=True)
    )
    if log is not None:
        write_log(log, matches)
    if transitions is not None:
        write_transitions(transitions, matches, kept)
    return Evaluation(
        agent=player.name,
        game=rules,
        seed=pairing.env.seed,
        opening_moves=pairing.opening_moves,
        matches=matches,
    )
