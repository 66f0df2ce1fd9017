"""What `evaluate` and `tournament` share: their options, and the settings that those lead to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from .options import ConfigFiles, Overrides, Platform

if TYPE_CHECKING:
    from ..games.game import Game
    from ..training.config import Config
    from ..training.matches.entrants import Entrant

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
    int | None,
    typer.Option(metavar="N", help="Processes to play on: by default 1, or Ray's free CPUs."),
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
) -> tuple[list["Entrant"], "Game", "Config"]:
    """The agents, the game that is named or that they imply, and the settings for it.

    `search` is for the first agent.
    """
    from ..agents.loading import load
    from ..training.config import resolve, resolve_game
    from ..training.matches.entrants import Entrant, gather

    layers: dict[str, Any] = {"files": files, "overrides": overrides, "platform": platform}
    named = resolve_game(game, agents=agents, **layers)
    entrants = gather(agents, named)
    # A built-in agent may play the twin of a run's game, and the run's own comes first.
    implied = sorted((each.agent.game for each in entrants), key=lambda game: not game.twin)
    rules = named or implied[0]
    if search:
        searcher = load(agents[0], game=rules, search=search)
        entrants[0] = Entrant(f"{agents[0]} with search {search}", searcher)
    flags |= {"evaluation.episodes": episodes, "evaluation.opening_moves": opening_moves}
    return entrants, rules, resolve(rules, options=flags, **layers)


@contextmanager
def playing(game: "Game", config: "Config") -> Iterator[dict[str, Any]]:
    """Shows progress, and gives the options that `evaluate` and `round_robin` both take."""
    from ..games.registry import make
    from ..training.scaling.platforms import workers_for
    from .status import status

    with workers_for(config) as workers, status() as show:
        show("Playing")
        yield {
            "game": make(game, seed=config.seed, horizon=config.horizon),
            "episodes": config.evaluation.episodes,
            "opening_moves": config.evaluation.opening_moves,
            "seed": config.seed,
            "workers": workers,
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
