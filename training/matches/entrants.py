"""The agents that take part in a match, however they were given."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any, NamedTuple, TypeAlias

from ...agents.agent import Agent, Choices, Turns
from ...agents.builtin import builtin_name, is_builtin
from ...agents.loading import load, stored_options
from ...agents.manager import MultiAgentManager
from ...games.env import Env
from ...games.errors import InputError, check_type
from ...games.game import Game
from ...games.registry import make_game
from ...games.user_code import names_factory


class Entrant(NamedTuple):
    name: str
    agent: Agent


Player: TypeAlias = Agent | MultiAgentManager | Entrant | str | PathLike[str]
Venue: TypeAlias = Game | Env | str


def gather(players: Sequence[Player], game: Venue | None = None) -> list[Entrant]:
    """A named agent for each player. Without `game`, the first that implies one decides."""
    rules = game_at(game, players)
    players = list(players)
    for place, player in enumerate(players):
        if rules is None and not _plays_any_game(player):
            players[place] = entrant = _enter(player, None)
            rules = entrant.agent.game

    entrants = [_enter(player, rules) for player in players]
    for name, agent in entrants:
        if rules and not agent.game.same_as(rules):
            raise InputError(f"{name} plays {agent.game.describe()}, not {rules.describe()}.")
    return entrants


def game_at(venue: Venue | None, players: Sequence[Player]) -> Game | None:
    """A name stands for the game with the options that a run among `players` had."""
    check_type("game", venue, Venue | None, "a name, or what `make` returns")
    if isinstance(venue, str):
        runs = [player for player in players if isinstance(player, str | PathLike)]
        return make_game(venue, **stored_options(runs, venue))
    return venue.game if isinstance(venue, Env) else venue


def numbered(entrants: Sequence[Entrant]) -> list[Entrant]:
    """With a number after each name that is repeated."""
    seen, distinct = Counter[str](), []
    for name, agent in entrants:
        seen[name] += 1
        distinct.append(Entrant(name if seen[name] == 1 else f"{name} #{seen[name]}", agent))
    return distinct


def _plays_any_game(player: Player) -> bool:
    return isinstance(player, str) and (is_builtin(player) or names_factory(player))


def _enter(player: Player, game: Game | None) -> Entrant:
    match player:
        case Entrant():
            return player
        case MultiAgentManager():
            return _enter(player.as_agent(), game)
        case Agent():
            return Entrant(builtin_name(player) or type(player).__name__, player)
        case str() if names_factory(player):
            return Entrant(player, _FromFactory(player, game))
        case str() | PathLike():
            return Entrant(fspath(player), load(player, game=game))
    raise InputError(f"Expected an agent, a manager or a name, not {type(player).__name__}.")


class _FromFactory(Agent):
    """Each worker calls the factory for itself, since the user's agent may not survive a pickle."""

    def __init__(self, factory: str, game: Game | None) -> None:
        self._factory, self._agent = factory, load(factory, game=game)
        super().__init__(self._agent.game, seed=self._agent.seed)

    def act(self, turns: Turns) -> Choices:
        return self._agent.act(turns)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._factory, self.game)
