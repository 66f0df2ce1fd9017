"""`sparring solve`: the exact score of every move."""

from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from ..games.errors import InputError
from .options import AsJson, ConfigFiles, Debug, Overrides
from .output import notes, print_json, results

if TYPE_CHECKING:
    from ..games.arrays import Array, Floats
    from ..games.in_a_row import InARow
    from ..games.positions import Positions

NODES_BEFORE_FORECAST = 2**21  # so that a quick solve doesn't wait for one


def solve(
    game: Annotated[str, typer.Argument(metavar="GAME", help="connect4 or tictactoe.")],
    moves: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MOVES]", help="The moves so far, counted from 1, such as 4453."),
    ] = None,
    positions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Solve a file, whose lines each start with moves."),
    ] = None,
    megabytes: Annotated[
        int | None, typer.Option(metavar="N", help="The size of the solver's table: by default 32.")
    ] = None,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Give the exact score of every move: above 0 wins, 0 draws, and a sooner win is larger.

    Example: sparring solve connect4 44733556
    """
    from ..games.positions import format_line, one_position, read_positions
    from ..games.solver import solvable
    from ..training.config import resolve_game

    if moves and positions:
        raise InputError("Give either MOVES or --positions, not both.")
    rules = solvable(resolve_game(game, files=config, overrides=overrides))
    if positions:
        asked = read_positions(rules, positions, scored=False)
    else:
        asked = one_position(rules, " ".join(moves or ()))
    solved = zip(asked.moves, _scores(asked, megabytes), asked.phases, strict=True)

    if as_json:
        entries = [_entry(*each) for each in solved]
        found = {"positions": entries} if positions else entries[0]
        print_json({"game": rules.name, "options": dict(rules.options), **found})
    elif positions:
        for each in solved:
            print(format_line(*each), flush=True)
    else:
        [(_, scores, _)] = solved
        _show(rules, asked.states[0], scores)


def _scores(asked: "Positions", megabytes: int | None) -> Iterator["Floats"]:
    from ..games.solver import TABLE_MEGABYTES, Solver
    from ..games.solver_cost import time_warning
    from .status import status

    done, forecast_due = 0, True

    def report(nodes: int) -> None:
        nonlocal forecast_due
        if forecast_due and nodes >= NODES_BEFORE_FORECAST:
            forecast_due = False
            if warning := time_warning(asked.game, asked.states[done:], every_move=True):
                notes.print(warning, soft_wrap=True)
        show(f"Solved {done:,} of {len(asked):,}, in {nodes:,} nodes")

    size = TABLE_MEGABYTES if megabytes is None else megabytes
    solver = Solver(asked.game, megabytes=size, progress=report)
    with status() as show:
        for state in asked.states:
            yield solver.scores(state)
            done += 1


def _legal(scores: "Floats") -> dict[int, int]:
    return {action: int(score) for action, score in enumerate(scores) if not isnan(score)}


def _entry(moves: str, scores: "Floats", phase: str) -> dict[str, Any]:
    legal = _legal(scores)
    value = max(legal.values())
    return {
        "moves": moves,
        "phase": phase,
        "scores": [legal.get(action) for action in range(len(scores) - 1)],
        "value": value,
        "best_actions": [action for action, score in legal.items() if score == value],
    }


def _show(game: "InARow", state: "Array", scores: "Floats") -> None:
    from ..games.solver import moves_to_win
    from .board import draw_board, seat_mark

    legal = _legal(scores)
    table = Table(
        *(Column(name, justify="right") for name in (game.unit.capitalize(), "Score")),
        "With perfect play",
        "",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for action, score in legal.items():
        left = moves_to_win(game, state, score)
        verb = "wins" if score > 0 else "loses"
        result = f"{verb} in {left} move{'s' * (left > 1)}" if score else "draws"
        best = score == max(legal.values())
        table.add_row(str(action + 1), str(score), result, "best" * best, style="bold" * best)
    results.print(draw_board(game, state))
    results.print(seat_mark(int(game.mover(state[None])[0])), "to move\n")
    results.print(table)
