"""`sparring check`: what a game does that learners can't rely on."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, ConfigFiles, Debug, Overrides
from .output import print_json, results

if TYPE_CHECKING:
    from ..games.contract import Findings

MOVES_SHOWN = 40


def check(
    game: Annotated[
        str,
        typer.Argument(
            metavar="GAME", help="Such as pettingzoo:ID, gymnasium:ID or module:factory."
        ),
    ],
    episodes: Annotated[int, typer.Option(metavar="N", help="Random games to play.")] = 300,
    seconds: Annotated[
        float, typer.Option(metavar="S", help="Start no more games after this time.")
    ] = 10.0,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the games.")] = 0,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Test a game's masks, moves, observations, seeds and traits. A fault makes the exit code 1.

    Example: sparring check pettingzoo:classic/go-v6 --set game.board_size=5
    """
    from ..games import contract
    from ..training.config import resolve_game

    rules = resolve_game(game, files=config, overrides=overrides)
    found = contract.check(rules, episodes=episodes, seconds=seconds, seed=seed)
    if as_json:
        print_json(
            {
                "game": rules.recipe.name,
                "ok": not found.faults,
                "episodes": found.episodes,
                "steps": found.steps,
                "traits": asdict(rules.traits),
                "faults": [fault._asdict() for fault in found.faults],
                "notes": found.notes,
            }
        )
    else:
        results.print("\n".join(_lines(found)), soft_wrap=True)
    if found.faults:
        raise typer.Exit(1)


def _lines(found: "Findings") -> list[str]:
    count = len(found.faults)
    lines = [
        f"{found.game.describe()}: {count or 'no'} fault{'s' * (count != 1)} in "
        f"{found.steps:,} random moves, over {found.episodes:,} game{'s' * (found.episodes > 1)}."
    ]
    for fault in found.faults:
        moves = " ".join(map(str, fault.actions[:MOVES_SHOWN])) or "none"
        more = " ..." * (len(fault.actions) > MOVES_SHOWN)
        lines += ["", fault.message, f"  In game {fault.episode}. Its actions: {moves}{more}"]
    return lines + [f"Note: {note}" for note in found.notes]
