"""`sparring grade`: how many of an agent's moves perfect play approves."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.columns import Columns
from rich.table import Table
from rich.text import Text

from .matches import AGENT_FORMS, GameName, figures_table
from .options import AsJson, ConfigFiles, Debug, Overrides, Search
from .output import notes, print_json, results

if TYPE_CHECKING:
    from ..games.positions import Positions
    from ..training.grading import Grade, Mistake, Share

BATCH = 256  # small enough to show a slow agent's progress


def grade(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"One of: {AGENT_FORMS}.")],
    game: GameName = None,
    positions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Scored positions, as `solve --positions` prints them."),
    ] = None,
    search: Search = 0,
    mistakes: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many of the worst mistakes to show.")
    ] = 3,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Measure the share of an agent's moves that keep the result of perfect play.

    Example: sparring grade minimax:4 --game connect4
    """
    from ..agents.loading import load
    from ..agents.perfect import PerfectAgent
    from ..games.positions import read_positions
    from ..games.positions_sets import standard_positions
    from ..games.solver import solvable
    from ..games.solver_cost import time_warning
    from ..training import grading
    from ..training.config import resolve_game
    from .status import status

    player = load(
        agent,
        game=resolve_game(game, files=config, overrides=overrides, agents=[agent]),
        search=search,
    )
    rules = solvable(player.game)
    with status() as show:
        if positions:
            asked = read_positions(rules, positions)
        else:
            asked = standard_positions(
                rules, progress=lambda found: show(f"Making this board's set: {found:,} positions")
            )
        if isinstance(player, PerfectAgent) and (
            warning := time_warning(rules, asked.states, every_move=False)
        ):
            notes.print(warning, soft_wrap=True)
        found = grading.grade(
            player,
            asked,
            batch=BATCH,
            progress=lambda done: show(f"Graded {done:,} of {len(asked):,}"),
        )
    if as_json:
        print_json({"agent": agent, **found.summary(mistakes=mistakes)})
        return
    results.print(
        f"{agent} at {rules.describe()}: {found.accuracy:.1%} right moves", soft_wrap=True
    )
    results.print(_table(found))
    if worst := found.mistakes(mistakes):
        results.print("Worst mistakes, with the move played in brackets:\n")
        results.print(Columns((_draw(asked, mistake) for mistake in worst), padding=(1, 2)))


def _table(found: "Grade") -> Table:
    table = figures_table([""], ["Positions", "Right", "95% interval", "Chance"])
    table.add_row("all", *_cells(found.total), style="bold")
    for label, shares in ("{}", found.by_phase), ("seat {}", found.by_seat):
        table.add_section()
        for name, share in shares.items():
            table.add_row(label.format(name), *_cells(share))
    return table


def _cells(share: "Share") -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*share.interval)
    return [f"{share.positions:,}", f"{share.accuracy:.1%}", interval, f"{share.chance:.1%}"]


def _draw(positions: "Positions", mistake: "Mistake") -> Text:
    import numpy as np

    from .board import draw_board

    game, before = positions.game, positions.states[mistake.row]
    [after], _, _ = game.play(before[None], np.array([mistake.action]))
    best = " or ".join(str(action + 1) for action in mistake.best_actions)
    words = f"\nAfter {mistake.moves}\nPlayed {mistake.action + 1}: {mistake.cost}\nBest: {best}"
    return draw_board(game, after, before=before) + words
