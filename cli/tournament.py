"""`sparring tournament`: a round robin, with ratings."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from .matches import (
    AGENT_FORMS,
    EpisodeCount,
    GameName,
    OpeningMoves,
    Seed,
    WorkerCount,
    figures_table,
    match_in_words,
    playing,
    set_up,
)
from .options import AsJson, ConfigFiles, Debug, Overrides, Platform
from .output import print_json, results

if TYPE_CHECKING:
    from ..training.matches.tournament import Standings

RIVALS_A_TABLE = 10  # as many as fit in 80 columns


def tournament(
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help=f"Two or more of: {AGENT_FORMS}.")
    ],
    game: GameName = None,
    episodes: EpisodeCount = None,
    opening_moves: OpeningMoves = None,
    seed: Seed = None,
    workers: WorkerCount = None,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Play every pair of agents, and print a cross table and Elo ratings.

    Example: sparring tournament random heuristic minimax:4 mcts:100 --game connect4
    """
    from ..training.matches.tournament import round_robin

    players, rules, settings = set_up(
        agents,
        game,
        config,
        overrides,
        platform,
        episodes=episodes,
        opening_moves=opening_moves,
        seed=seed,
        workers=workers,
        debug=debug,
    )
    with playing(rules, settings) as options:
        standings = round_robin(players, **options)
    if as_json:
        print_json(standings.summary())
        return
    games = match_in_words(settings.evaluation.episodes, "pair", standings.opening_moves)
    results.print(f"{standings.game.describe()}: {games}", soft_wrap=True)
    results.print(_ratings(standings))
    results.print("Each row's score against each column, with a half for a draw:")
    for first in range(0, len(players), RIVALS_A_TABLE):
        results.print(_cross_table(standings, first))


def _ratings(standings: "Standings") -> Table:
    table = figures_table(["Agent"], ["Elo", "95% interval", "Wins", "Draws", "Losses", "Distinct"])
    for rank, (name, rating) in enumerate(standings.ratings.items(), start=1):
        totals = [
            standings.matches[name, rival].total for rival in standings.ratings if rival != name
        ]
        counts = zip(*((t.wins, t.draws, t.losses, t.distinct) for t in totals), strict=True)
        elo, low, high = (f"{round(points):+}" for points in rating)
        table.add_row(f"{rank}. {name}", elo, f"{low} to {high}", *(f"{sum(c):,}" for c in counts))
    return table


def _cross_table(standings: "Standings", first: int) -> Table:
    rivals = list(standings.ratings)[first : first + RIVALS_A_TABLE]
    table = figures_table(["Agent"], [f"#{first + place + 1}" for place in range(len(rivals))])
    for rank, name in enumerate(standings.ratings, start=1):
        scores = (
            "-" if rival == name else f"{standings.matches[name, rival].total.score:.0%}"
            for rival in rivals
        )
        table.add_row(f"{rank}. {name}", *scores)
    return table
