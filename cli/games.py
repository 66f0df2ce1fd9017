"""`sparring games`: the built-in games and their traits."""

from dataclasses import asdict
from typing import Any

from rich import box
from rich.table import Table

from .options import AsJson
from .output import print_json, results


def games(as_json: AsJson = False) -> None:
    """List the games, with their traits and options.

    Example: sparring games --json
    """
    from ..games.registry import GAMES, make_game

    listed = [
        {
            "name": game.name,
            **asdict(game.traits),
            "symmetries": len(game.symmetries) + 1,  # with the identity
            "observation": list(game.observation_shape()),
            "actions": game.action_count(),
            "noop": game.noop(),
            "options": dict(game.options),
        }
        for game in map(make_game, GAMES)
    ]
    if as_json:
        print_json(listed)
        return
    # A column for each game, since the traits side by side wouldn't fit a terminal.
    table = Table(
        "", *GAMES, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for trait in list(listed[0])[1:]:
        table.add_row(trait.replace("_", " "), *(_words(game[trait]) for game in listed))
    results.print(table)
    results.print("\nChange an option with --set, as in: sparring train connect4 --set game.rows=5")
    results.print("Any other game is pettingzoo:ID, gymnasium:ID or module:factory.")


def _words(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return " x ".join(map(str, value))
        case dict():
            return "\n".join(f"{option}={default}" for option, default in value.items())
    return str(value)
