"""The agents that take part in a match, however they were given, and the game that they play."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike, fspath
from typing import Any, TypeAlias

from ..agents.agent import Agent, Choices, Turns
from ..agents.loading import load
from ..agents.manager import MultiAgentManager
from ..games.env import LARGEST_BATCH, Env
from ..games.errors import InputError, whole_number
from ..games.game import Game, Rules
from ..games.registry import make, make_game

Player: TypeAlias = Agent | MultiAgentManager | str | PathLike[str]
Venue: TypeAlias = Game | Env | str

NATIVE_BATCH, OTHER_BATCH = 1024, 32


class Loaded(Agent):
    """An agent that goes to a worker as its name, and is loaded again there."""

    def __init__(self, name: str, game: Game | None) -> None:
        self.name, self.agent = name, load(name, game=game)
        super().__init__(self.agent.game, seed=self.agent.seed)

    def act(self, turns: Turns) -> Choices:
        return self.agent.act(turns)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.game)


def gather(players: Sequence[Player], game: Venue | None = None) -> list[Agent]:
    """An agent for each player. Without `game`, the first player that implies one decides."""
    rules = make_game(game) if isinstance(game, str) else game
    rules = rules.game if isinstance(rules, Env) else rules
    agents: dict[int, Agent] = {}
    for place, player in enumerate(players):
        if rules is None:
            with suppress(InputError):  # a later player may imply the game; if not, it comes again
                agents[place] = _as_agent(player, None)
                rules = agents[place].game
    found = [agents.get(place) or _as_agent(each, rules) for place, each in enumerate(players)]
    for agent, name in zip(found, names_of(found), strict=True):
        if rules and agent.game.describe() != rules.describe():
            raise InputError(f"{name} plays {agent.game.describe()}, not {rules.describe()}.")
    return found


def names_of(agents: Sequence[Agent]) -> list[str]:
    """A different name for each: its AGENT string or its class, numbered if it is repeated."""
    seen: Counter[str] = Counter()
    names = []
    for agent in agents:
        name = agent.name if isinstance(agent, Loaded) else type(agent).__name__
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def arena(game: Venue, *, episodes: int, seed: int, batch: int | None) -> Env:
    """A new environment to play in. One that is given lends its game and horizon."""
    if batch is None:
        native = isinstance(game.game if isinstance(game, Env) else game, Rules)
        batch = NATIVE_BATCH if native else OTHER_BATCH
    batch = min(episodes, whole_number("batch", batch, 1, LARGEST_BATCH))
    if isinstance(game, Env):
        return game.like(batch=batch, seed=seed)
    if isinstance(game, Rules | str):
        return make(game, batch=batch, seed=seed)
    return make(game.name, batch=batch, seed=seed, **game.options)


def _as_agent(player: Player, game: Game | None) -> Agent:
    if isinstance(player, MultiAgentManager):
        return player.as_agent()
    if isinstance(player, str | PathLike):
        return Loaded(fspath(player), game)
    if not isinstance(player, Agent):
        raise InputError(f"Expected an agent, a manager or a name, not {type(player).__name__}.")
    return player
