"""How `train` ends: the agent's results against random play, and what to type next."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..agents.manager import Team
from ..agents.random_agent import RandomAgent
from ..games.env import Env
from ..games.game import Rules
from ..games.random_play import sample
from ..games.registry import may_import
from ..games.user_code import names_factory
from ..training.config import Config
from ..training.experiment import Experiment
from ..training.matches.evaluation import evaluate
from ..training.matches.scores import Tally
from .output import print_json, results

if TYPE_CHECKING:
    from ..training.trainer import Trained

EPISODES_A_SEAT = 200
SECONDS, SHARE = 1.5, 0.05  # in a slow game they take at most this long, or this share of the run


def report(experiment: Experiment, trained: "Trained", *, as_json: bool) -> None:
    folder, counters = experiment.folder.path, trained.counters
    tallies = _against_random(experiment.config, trained)
    if as_json:
        print_json(
            {
                "folder": str(folder),
                "game": trained.env.game.name,
                "steps": counters.steps,
                "episodes": counters.episodes,
                "seconds": counters.seconds,
                "best_steps": trained.best_steps,
                "against_random": [{"seat": seat, **asdict(it)} for seat, it in tallies.items()],
            }
        )
        return

    lines = [*_work_done(trained), *_results(tallies, trained.env)]
    if not trained.learned_nothing:
        lines += ["", "Next:", *(f"  sparring {each}" for each in _next_commands(experiment))]
    results.print("\n".join(lines), soft_wrap=True)


def as_argument(folder: Path) -> str:
    """A folder as a person should type it. A bare name could pass for an agent or a game."""
    return shlex.quote(str(folder) if len(folder.parts) != 1 else f"./{folder}")


def resume_command(command: str, config: Config, folder: Path) -> str:
    again = f"{config.game.name} " * may_import(config.game.name, config.game.options)
    return f"sparring {command} {again}--resume {as_argument(folder)}"


def _work_done(trained: "Trained") -> Iterator[str]:
    counters = trained.counters
    games = f"{counters.episodes:,} game{'s' * (counters.episodes != 1)}"
    steps = f"{counters.steps:,} step{'s' * (counters.steps != 1)}"
    work = f"{steps} and {games} in {counters.seconds:.1f} s"
    if trained.was_over:
        yield f"This run has already finished: {work}. To train it further, raise its limit."
    else:
        yield f"Trained for {work}."
    if trained.learned_nothing:
        yield "Nothing was learned: no seat trains, or the run ended before its first update."
    if trained.best_steps < counters.steps:
        yield f"The weights of step {trained.best_steps:,} beat the last, and will play."


def _results(tallies: dict[int, Tally], env: Env) -> Iterator[str]:
    traits = env.game.traits
    drawn = "drawn or cut at the horizon" if env.horizon else "drawn"
    for seat, tally in tallies.items():
        mean = f"a mean return of {tally.mean_return:.4g} in {tally.episodes} games"
        counts = f"{tally.wins} won, {tally.draws} {drawn}, {tally.losses} lost"
        if traits.players == 1:
            yield f"Greedy play gets {mean}."
        else:
            scored = traits.zero_sum and traits.unit_returns
            yield f"Against random play from seat {seat}: {counts if scored else mean}."


def _next_commands(experiment: Experiment) -> Iterator[str]:
    config, folder = experiment.config, as_argument(experiment.folder.path)
    named = f" --game {config.game.name}" * may_import(config.game.name, config.game.options)
    faces_a_learner = config.seat(1).trains or not config.seat(0).trains
    yield f"play {folder}{named}" + ("" if faces_a_learner else " --seat 1")
    if not any(names_factory(seat.kind) for seat in config.seats.values()):  # it isn't stored
        yield f"evaluate {folder}{named}"
    if config.log.enabled:
        yield f"plot {folder}"


def _episodes_a_seat(trained: "Trained") -> int:
    game, counters = trained.env.game, trained.counters
    if isinstance(game, Rules):
        return EPISODES_A_SEAT
    steps = max(sample(game).episode_steps, counters.steps / max(1, counters.started))
    each = sample(game).step_seconds * len(game.seats) * steps
    return min(EPISODES_A_SEAT, max(2, int(max(SECONDS, SHARE * counters.seconds) / each)))


def _against_random(config: Config, trained: "Trained") -> dict[int, Tally]:
    """By seat, for the seats that were trained."""
    seats, random = trained.env.seats, RandomAgent(trained.env)
    learners = [seat for seat in seats if config.seat(seat).trains]
    team = Team([trained.agent.agents[seat] if seat in learners else random for seat in seats])
    (match,) = evaluate(
        team,
        [random] if len(seats) > 1 else [],
        game=trained.env,
        episodes=_episodes_a_seat(trained) * len(seats),
        opening_moves=0,
    ).matches
    return {seat: match.by_seat[seat] for seat in learners}
