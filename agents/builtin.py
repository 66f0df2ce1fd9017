"""The agents that need no training, by name: `random`, `minimax:4` and so on."""

from importlib import import_module
from typing import NamedTuple

from ..games.errors import InputError
from ..games.game import Game
from .agent import Agent


class Kind(NamedTuple):
    module: str  # imported on first use, since some bring kernels with them
    cls: str
    strength: str | None = None  # the attribute that follows the colon


KINDS = {
    "random": Kind("random_agent", "RandomAgent"),
    "heuristic": Kind("heuristic", "HeuristicAgent"),
    "minimax": Kind("minimax", "MinimaxAgent", "depth"),
    "mcts": Kind("mcts", "MCTSAgent", "simulations"),
    "perfect": Kind("perfect", "PerfectAgent"),
}
LONGEST_NUMBER = 18  # digits


def is_builtin(name: str) -> bool:
    return name.partition(":")[0].lower() in KINDS


def parse_builtin(name: str) -> tuple[Kind, list[int]]:
    """The kind, and its strength if it takes one."""
    word, colon, number = name.lower().partition(":")
    kind = KINDS[word]
    if kind.strength and not (number.isdecimal() and len(number) <= LONGEST_NUMBER):
        raise InputError(f"Write {word}:{kind.strength.upper()} with a whole number, not {name!r}.")
    if colon and not kind.strength:
        raise InputError(f"{word} takes no number: write {word!r}, not {name!r}.")
    return kind, [int(number)] if kind.strength else []


def builtin_agent(name: str, game: Game, seed: int) -> Agent:
    kind, strength = parse_builtin(name)
    build = getattr(import_module(f".{kind.module}", __package__), kind.cls)
    agent: Agent = build(game, *strength, seed=seed)
    return agent


def builtin_name(agent: Agent) -> str | None:
    """The name that builds `agent` again, if there is one."""
    for word, kind in KINDS.items():
        if type(agent).__module__ == f"{__package__}.{kind.module}":
            return f"{word}:{getattr(agent, kind.strength)}" if kind.strength else word
    return None
