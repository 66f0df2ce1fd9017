"""How `train` ends: the agent's results against random play, and what to type next."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING

from ..agents.manager import Team
from ..agents.random_agent import RandomAgent
from ..training.config import Config
from ..training.evaluation import evaluate
from ..training.experiment import Experiment
from ..training.scores import Tally
from .output import print_json, results

if TYPE_CHECKING:
    from ..training.trainer import Trained

EPISODES_A_SEAT = 200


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

    work = f"{counters.steps:,} steps and {counters.episodes:,} games in {counters.seconds:.1f} s"
    lines = [f"Trained for {work}."]
    if trained.was_over:
        lines = [f"This run has already finished: {work}. To train it further, raise its limit."]
    if trained.best_steps < counters.steps:
        lines.append(f"The weights of step {trained.best_steps:,} beat the last, and will play.")
    for seat, tally in tallies.items():
        lines.append(
            f"Against random play from seat {seat}: "
            f"{tally.wins} won, {tally.draws} drawn, {tally.losses} lost."
        )
    path = shlex.quote(str(folder))
    commands = ["play", "evaluate", *["plot"] * experiment.config.log.enabled]
    lines += ["", "Next:", *(f"  sparring {command} {path}" for command in commands)]
    results.print("\n".join(lines), soft_wrap=True)


def _against_random(config: Config, trained: "Trained") -> dict[int, Tally]:
    """By seat, for the seats that were trained."""
    seats, random = trained.env.seats, RandomAgent(trained.env)
    learners = [seat for seat in seats if config.seat(seat).trains]
    team = Team([trained.agent.agents[seat] if seat in learners else random for seat in seats])
    (match,) = evaluate(
        team,
        [random] if len(seats) > 1 else [],
        game=trained.env,
        episodes=EPISODES_A_SEAT * len(seats),
        opening_moves=0,
    ).matches
    return {seat: match.by_seat[seat] for seat in learners}
