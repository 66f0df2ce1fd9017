"""Matches: one agent against several opponents, on the same seeds and openings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..games.env import Env
from ..games.errors import InputError, unknown
from ..games.game import Game
from ..games.in_a_row import InARow
from .entrants import Player, Venue, arena, gather, names_of
from .episode_files import MOST_WITH_TRANSITIONS, check_writable, write_log, write_transitions
from .episodes import Progress, check_episodes, play_lineups
from .hooks import AnyHook
from .pairing import Pairing
from .playback import show_to_hooks
from .scores import Match
from .workers import Workers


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
    if isinstance(game, InARow):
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
    batch: int | None = None,
    hooks: Sequence[AnyHook] = (),
    log: str | Path | None = None,
    transitions: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Evaluation:
    """Play the episodes 0 to `episodes` - 1 against each opponent, taking the seats in turn.

    Players are agents, managers or AGENT strings. Nothing learns, and no random stream moves.
    `hooks` see each match afterwards as one experiment, an episode at a time in index order.
    """
    if isinstance(against, str) or not isinstance(against, Sequence):
        against = [against]
    player, *opponents = gather([agent, *against], game)
    rules = player.game
    if opponents and rules.traits.players == 1:
        raise InputError(f"{rules.name} is a game for one, so it takes no opponent.")
    opponents = opponents or gather(usual_opponents(rules), rules)
    names: Sequence[str | None] = names_of(opponents) or [None]
    episodes = check_episodes(episodes, len(names))
    env = arena(game if isinstance(game, Env) else rules, episodes=episodes, seed=seed, batch=batch)
    pairing = Pairing(env, episodes, opening_moves)
    _check_files(log, transitions, episodes * len(names), overwrite=overwrite)

    lineups = [pairing.lineup(player, opponent) for opponent in opponents or [player]]
    played = play_lineups(
        lineups, env, episodes, explore=explore, workers=workers, progress=progress
    )
    seats = [pairing.seat(episode) for episode in range(episodes)]
    matches = tuple(Match.of(name, each, seats) for name, each in zip(names, played, strict=True))

    if log is not None:
        write_log(Path(log), matches)
    if transitions is not None:
        write_transitions(Path(transitions), matches, env, pairing)
    for lineup, each in zip(lineups, played, strict=True):
        show_to_hooks(each, lineup.manager, env, pairing, hooks)
    return Evaluation(
        agent=names_of([player])[0],
        game=rules,
        seed=env.seed,
        opening_moves=pairing.opening_moves,
        matches=matches,
    )


def _check_files(
    log: str | Path | None, transitions: str | Path | None, episodes: int, *, overwrite: bool
) -> None:
    if transitions is not None:
        if episodes > MOST_WITH_TRANSITIONS:
            raise InputError(
                f"--transitions holds at most {MOST_WITH_TRANSITIONS:,} episodes, not {episodes:,}."
            )
        if log is not None and Path(log).resolve() == Path(transitions).resolve():
            raise InputError(f"--log and --transitions are the same file, {log}.")
        check_writable("--transitions", Path(transitions), overwrite=overwrite)
    if log is not None:
        check_writable("--log", Path(log), overwrite=overwrite)
