"""`sparring evaluate`: matches against several opponents."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
from .options import AsJson, ConfigFiles, Debug, Overrides, Platform, Search
from .output import print_json, results

if TYPE_CHECKING:
    from ..training.matches.evaluation import Evaluation
    from ..training.matches.scores import Tally


def evaluate(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=f"One of: {AGENT_FORMS}.")],
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="An opponent. May be repeated. By default random, heuristic and minimax:4.",
        ),
    ] = None,
    game: GameName = None,
    search: Search = 0,
    episodes: EpisodeCount = None,
    opening_moves: OpeningMoves = None,
    seed: Seed = None,
    explore: Annotated[
        bool, typer.Option("--explore", help="Let trained agents explore, as training left them.")
    ] = False,
    workers: WorkerCount = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a JSON line for each episode.")
    ] = None,
    transitions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every move, in NumPy's npz format.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let those two replace files that exist.")
    ] = False,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    platform: Platform = None,
    as_json: AsJson = False,
    debug: Debug = False,
) -> None:
    """Play an agent against opponents, from both seats and on the same varied openings.

    Example: sparring evaluate heuristic --game connect4 --against random --against mcts:100
    """
    from ..training.matches import evaluation

    (player, *opponents), rules, settings = set_up(
        [agent, *(against or [])],
        game,
        config,
        overrides,
        platform,
        episodes=episodes,
        opening_moves=opening_moves,
        search=search,
        seed=seed,
        workers=workers,
        debug=debug,
    )
    with playing(rules, settings) as options:
        found = evaluation.evaluate(
            player,
            opponents or settings.evaluation.against,
            explore=explore,
            log=log,
            transitions=transitions,
            overwrite=overwrite,
            **options,
        )
    if as_json:
        print_json(found.summary())
    else:
        _show(found)


def _show(found: "Evaluation") -> None:
    traits = found.game.traits
    by_score = traits.players > 1 and traits.zero_sum
    counts = "Seat", "Wins", "Draws", "Losses", "Distinct"
    table = figures_table(
        ["Opponent"], [*counts, "Score" if by_score else "Return", "95% interval"]
    )
    for match in found.matches:
        table.add_row(match.opponent, "all", *_cells(match.total, by_score), style="bold")
        for seat, tally in match.by_seat.items() if traits.players > 1 else ():
            table.add_row("", str(seat), *_cells(tally, by_score))
        table.add_section()
    games = match_in_words(found.matches[0].total.episodes, "match", found.opening_moves)
    results.print(f"{found.agent} at {found.game.describe()}: {games}", soft_wrap=True)
    results.print(table)


def _cells(tally: "Tally", by_score: bool) -> list[str]:
    counts = [f"{count:,}" for count in (tally.wins, tally.draws, tally.losses, tally.distinct)]
    if by_score:
        return [*counts, f"{tally.score:.1%}", "{:.1%} to {:.1%}".format(*tally.interval)]
    interval = "{:.4g} to {:.4g}".format(*tally.return_interval) if tally.return_interval else ""
    return [*counts, f"{tally.mean_return:.4g}", interval]
