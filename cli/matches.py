"""What `evaluate` and `tournament` share: their options, and the settings that those lead to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from .options import ConfigFiles, Overrides, Platform

if TYPE_CHECKING:
    from ..training.config import Config
    from ..training.entrants import Entrant

AGENT_FORMS = (
    "a run folder, a checkpoint, latest, champion, random, heuristic, minimax:DEPTH, "
    "mcts:SIMULATIONS, perfect or module:factory"
)

GameName = Annotated[
    str | None, typer.Option("--game", metavar="GAME", help="Needed unless an agent implies it.")
]
EpisodeCount = Annotated[
    int | None, typer.Option(metavar="N", help="Games in each match. By default 1,000.")
]
OpeningMoves = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Random moves that start each pair of games: by default 4 in Connect-4 and 1 in "
        "tic-tac-toe. 0 is the empty board.",
    ),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Fixes the openings and tie-breaks. By default 0.")
]
WorkerCount = Annotated[
    int | None, typer.Option(metavar="N", help="Processes to play on. The games stay the same.")
]


def set_up(
    agents: Sequence[str],
    game: str | None,
    files: ConfigFiles,
    overrides: Overrides,
    platform: Platform,
    *,
    episodes: int | None,
    opening_moves: int | None,
    search: int = 0,
    **flags: Any,
) -> tuple[list["Entrant"], "Config"]:
    """The agents, and the settings for the game that is named or that they imply.

    `search` is for the first agent.
    """
    from ..agents.loading import load
    from ..training.config import resolve, resolve_game
    from ..training.entrants import Entrant, gather

    layers: dict[str, Any] = {"files": files, "overrides": overrides, "platform": platform}
    entrants = gather(agents, resolve_game(game, **layers))
    if search:
        searcher = load(agents[0], game=entrants[0].agent.game, search=search)
        entrants[0] = Entrant(f"{agents[0]} with search {search}", searcher)
    flags |= {"evaluation.episodes": episodes, "evaluation.opening_moves": opening_moves}
    return entrants, resolve(entrants[0].agent.game, options=flags, **layers)


@contextmanager
def playing(config: "Config") -> Iterator[dict[str, Any]]:
    """Shows progress, and gives the options that `evaluate` and `round_robin` both take."""
    from ..training.config import build_env
    from .status import status

    with status() as show:
        show("Playing")
        yield {
            "game": build_env(config),
            "episodes": config.evaluation.episodes,
            "opening_moves": config.evaluation.opening_moves,
            "seed": config.seed,
            "workers": config.workers,
            "progress": lambda done, total: show(f"Played {done:,} of {total:,} games"),
        }


def figures_table(labels: Sequence[str], figures: Sequence[str]) -> Table:
    """Long labels fold, so that no figure is ever cut short."""
    return Table(
        *(Column(label, overflow="fold") for label in labels),
        *(Column(figure, justify="right", no_wrap=True) for figure in figures),
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
    )


def match_in_words(games: int, each: str, moves: int) -> str:
    start = f"after {moves} random move{'s' * (moves > 1)}" if moves else "from the first position"
    return f"{games:,} game{'s' * (games > 1)} a {each}, {start}"
