"""Times every feature through every interface, small and large, on boards not tuned to.

    python benchmarks/everything.py              # about two minutes, on one core
    python benchmarks/everything.py step buffer  # the cases whose names start with these

Each size is about ten times the one before. A row gives the CPU time of one call, and how many
times the row above that is. A cost that grows much faster than its size is marked.
A command's start-up is timed once, so after an install or an edit it includes compiling.
For the comparisons with other toolkits, see pettingzoo_views.py and textbook.py.
"""

import argparse
import io
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pettingzoo_views
from textbook import textbook_agent

from sparring import agents, games, training
from sparring.agents.priorities import PrioritisedBuffer
from sparring.agents.replay import ReplayBuffer
from sparring.agents.settings import ReplaySettings
from sparring.cli.main import main as sparring
from sparring.games.keys import episode_keys
from sparring.games.positions import write_positions
from sparring.games.positions_generator import generate_positions
from sparring.games.random_play import observed_step, random_actions
from sparring.training.config import resolve

LEAST_SECONDS = 0.1  # for which a call is repeated
TOO_STEEP = 1.5  # times the growth of the size

GAMES = {
    "7x8": ("connect4", {"rows": 7, "columns": 8, "connect": 5}),
    "4x5": ("connect4", {"rows": 4, "columns": 5}),
    "5x5": ("tictactoe", {"rows": 5, "columns": 5, "connect": 4}),
    "kalah": ("kalah", {"seeds": 6}),
    "othello": ("othello", {"size": 8}),
    "walk": ("random-walk", {"cells": 21}),
    "pettingzoo": ("pettingzoo:classic/go-v6", {"board_size": 5}),
    "gymnasium": ("gymnasium:MountainCar-v0", {}),
}
COMMANDS = {  # each with the least work that it takes
    "--help": "",
    "games": "",
    "config": "othello",
    "check": "kalah --episodes 1",
    "benchmark": "kalah --seconds 0.001",
    "solve": "tictactoe 5",
    "train": "kalah --steps 1 --threads 1",
    "play": "connect4 --seat 1",
    "evaluate": "champion --episodes 2",
    "grade": "heuristic --game tictactoe",
    "tournament": "random mcts:1 --game kalah --episodes 2",
    "sweep": "tictactoe --steps 1 --seeds 1 --workers 1 --vary agent.discount=0.9",
    "plot": "curves-1",
    "export": "champion champion.onnx --overwrite",
}


@cache
def game(name):
    return games.make_game(GAMES[name][0], **GAMES[name][1])


def observations(name, count, moves=6):
    """Stacked, as `compute_actions` takes them, after random moves that can't end the game."""
    env = games.make(game(name), batch=count)
    for _ in range(moves):
        env.step(random_actions(env))
    return {"observation": env.observe(), "action_mask": env.masks()}


def player(name, kind):
    if kind in ("dqn", "sarsa"):
        return (agents.DQNAgent if kind == "dqn" else agents.TabularAgent)(game(name))
    return agents.load(kind, game=game(name))


def manager(name, kind):
    return agents.MultiAgentManager([player(name, kind) for _ in game(name).seats])


@cache
def scored_lines():
    positions = generate_positions(games.Solver(game("4x5")), per_phase=100)
    write_positions(positions, "scored")
    return Path("scored").read_text().splitlines(keepends=True)


# Each of these takes a size last, gets ready, and returns the call that is timed.


def start_up(command, _):
    plot(1)
    line = [Path(sys.executable).with_name("sparring"), command, *COMMANDS[command].split()]
    return partial(subprocess.run, line, input=b"", capture_output=True, check=True)


def command(line, size):
    def call():
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            assert sparring(line.format(size).split()) == 0, errors.getvalue()

    return call


def make(name, batch):
    return lambda: games.make(GAMES[name][0], batch=batch, **GAMES[name][1]).masks()


def step(name, batch):
    observed_step(env := games.make(game(name), batch=batch))  # an adapter makes its games now
    return partial(observed_step, env)


def aec(name, episodes):
    return partial(pettingzoo_views.rate, games.aec_env(game(name)), episodes)


def parallel(name, moves):
    def call():
        for _ in range(moves):
            if not env.agents:
                seen.update(env.reset()[0])
            seen.update(env.step({it: seen[it]["action_mask"].argmax() for it in env.agents})[0])

    env = games.parallel_env(game(name))
    seen = env.reset()[0]
    return call


def compute_action(name, kind, form, _):
    one = {key: column[0] for key, column in observations(name, 1).items()}
    forms = {"dict": one, "array": one["observation"], "list": one["observation"].tolist()}
    return partial(player(name, kind).compute_action, forms[form])


def compute_actions(name, kind, form, count):
    many = observations(name, count)
    if form == "dicts":
        many = [dict(zip(many, row, strict=True)) for row in zip(*many.values(), strict=True)]
    return partial(player(name, kind).compute_actions, many)


class EveryMove(training.Hook):
    def pre_act(self, context, turn):
        self.seen = turn.observation

    def post_act(self, context, move):
        self.seen = move.action


def run(name, kind, batch, steps, hooks=list):
    def call():
        env, stop = games.make(game(name), batch=batch), training.StopAfterNSteps(steps)
        training.run(manager(name, kind), env, stop, *hooks())

    return call


def usual_hooks():
    returns = training.MultiAgentHook([training.TotalRewardPerEpisode() for _ in range(2)])
    return [returns, training.StepsPerEpisode(), EveryMove()]


def textbook(steps):
    env = games.make(game("7x8"))
    players = [textbook_agent(env, seat) for seat in env.seats]
    stop = training.StopAfterNSteps(steps)
    return partial(training.run, agents.MultiAgentManager(players), env, stop)


def buffer(prioritised, capacity):
    """Add 512 rows to a full buffer, and draw as many."""
    settings = [ReplaySettings()] if prioritised else []
    ring = (PrioritisedBuffer if prioritised else ReplayBuffer)(game("7x8"), capacity, *settings)
    shapes = ring.get_state()["columns"]
    rows = {name: np.ones((512, *it.shape[1:]), it.dtype) for name, it in shapes.items()}
    generator = np.random.default_rng(0)
    while len(ring) < capacity:
        ring.add(**rows)
    return lambda: (ring.add(**rows), ring.transitions(ring.draw(512, generator), steps=3))


def save(width):
    team = [agents.DQNAgent(game("othello"), network={"hidden": [width, 256]})] * 2
    return partial(agents.save, agents.MultiAgentManager(team), f"saved-{width}")


def load(width):
    return partial(agents.load, save(width)())


def load_table(positions):
    team = manager("walk", "sarsa")
    team.agents[0].table.claim(np.arange(positions)[:, None])
    return partial(agents.load, agents.save(team, f"table-{positions}"))


def resume(rows):
    """Take a run with a full buffer a step further, and save it."""

    def call():
        shutil.copytree(folder, copy := tempfile.mkdtemp(dir="."), dirs_exist_ok=True)
        training.Experiment.resume(copy, options={"steps": rows + 2000}).run()

    quick = "estimator: textbook, replay_ratio: 0.001, network.hidden: [8]"
    settings = [f"agent={{{quick}, buffer_size: {rows}}}", "log.enabled=false", "batch=1000"]
    config = resolve("random-walk", overrides=settings, options={"steps": rows, "threads": 1})
    training.Experiment(config, folder := f"run-{rows}").run()
    return call


def evaluate(name, kind, episodes, **options):
    return partial(training.evaluate, player(name, kind), "random", episodes=episodes, **options)


def positions_file(line, count):
    Path(f"positions-{count}").write_text("".join(np.resize(scored_lines(), count)))
    return command(
        f"{line} --set game.rows=4 --set game.columns=5 --positions positions-{{}}", count
    )


def search(name, kind, effort):
    """One move, in each of four positions."""
    rules, seen = game(name), games.make(game(name), batch=4)
    for _ in range(4):
        seen.step(random_actions(seen))
    if kind == "dqn":
        agent = agents.SearchAgent(player(name, kind), effort)
    else:
        agent = player(name, f"{kind}:{effort}")
    states, keys = seen.states(), episode_keys(0, np.arange(4))
    return partial(agent.answer, states, rules.legal(states), rules.mover(states), keys)


def play(moves):
    """A person paces up and down, and then takes the last move back."""

    def call():
        sys.stdin = io.StringIO("1\n2\n" * (moves // 2) + "u\n")
        command("play random-walk --set game.cells=101", 0)()

    return call


def plot(points):
    Path(f"curves-{points}").write_text(
        "".join(
            json.dumps(dict.fromkeys(["step", "episodes", "seconds", "time", "accuracy"], i)) + "\n"
            for i in range(points)
        )
    )
    return command("plot curves-{}", points)


def tens(first, count=2):
    return [first * 10**power for power in range(count)]


BATCHES, NATIVE = [1, 7, 66, 655, 6554, 65_536], ["7x8", "5x5", "kalah", "othello"]
OUTSIDE, FILES = (
    ["pettingzoo", "gymnasium"],
    {"log": "log", "transitions": "npz", "overwrite": True},
)

# A name, what its sizes count, the sizes, and how to get ready.
CASES = [
    *[(f"start-up {it}", "", [1], partial(start_up, it)) for it in COMMANDS],
    *[(f"make {it}", "games", BATCHES, partial(make, it)) for it in ("7x8", "othello")],
    *[(f"step {it}", "games", BATCHES, partial(step, it)) for it in NATIVE],
    *[(f"adapter make {it}", "games", tens(1, 3), partial(make, it)) for it in OUTSIDE],
    *[(f"adapter step {it}", "games", tens(1, 4), partial(step, it)) for it in OUTSIDE],
    *[(f"view aec {it}", "episodes", tens(3), partial(aec, it)) for it in NATIVE + OUTSIDE],
    *[(f"view parallel {it}", "moves", tens(100), partial(parallel, it)) for it in NATIVE],
    *[
        (f"compute_action {' '.join(it)}", "", [1], partial(compute_action, *it))
        for it in [
            *[("7x8", "dqn", form) for form in ("dict", "array", "list")],
            *[(name, "dqn", "dict") for name in ("5x5", "kalah", "othello", *OUTSIDE)],
            *[("7x8", kind, "dict") for kind in ("sarsa", "random", "heuristic", "minimax:2")],
        ]
    ],
    *[
        (f"compute_actions {' '.join(it)}", "positions", tens(30, 4), partial(compute_actions, *it))
        for it in [("7x8", "dqn", "stacked"), ("7x8", "dqn", "dicts"), ("kalah", "dqn", "stacked")]
    ],
    ("run batch 1", "steps", tens(500), partial(run, "7x8", "random", 1)),
    ("run batch 1, hooks", "steps", tens(500), partial(run, "7x8", "random", 1, hooks=usual_hooks)),
    ("run batch 1, textbook", "steps", tens(200), textbook),
    ("run hooks", "steps", tens(10_000), partial(run, "7x8", "random", 100, hooks=usual_hooks)),
    ("run dqn", "steps", tens(1500), partial(run, "5x5", "dqn", 20)),
    ("run dqn by batch", "games", tens(30, 3), lambda n: run("kalah", "dqn", n, 20 * n)),
    ("run sarsa", "steps", tens(20_000), partial(run, "5x5", "sarsa", 200)),
    ("buffer", "rows", tens(30_000, 3), partial(buffer, False)),
    ("buffer prioritised", "rows", tens(30_000, 3), partial(buffer, True)),
    ("save", "units", tens(40, 3), save),
    ("load", "units", tens(40, 3), load),
    ("load table", "positions", tens(30_000), load_table),
    ("resume", "rows", tens(30_000), resume),
    ("evaluate heuristic", "episodes", tens(200, 3), partial(evaluate, "7x8", "heuristic")),
    ("evaluate dqn", "episodes", tens(100), partial(evaluate, "othello", "dqn")),
    ("evaluate to files", "episodes", tens(100), partial(evaluate, "kalah", "random", **FILES)),
    ("evaluate adapter", "episodes", tens(10), partial(evaluate, "pettingzoo", "random")),
    (
        "tournament",
        "episodes",
        tens(200),
        partial(command, "tournament random random mcts:1 --game kalah --episodes {}"),
    ),
    (
        "grade",
        "positions",
        tens(300, 3),
        partial(positions_file, "grade heuristic --game connect4"),
    ),
    ("solve", "positions", tens(300), partial(positions_file, "solve connect4")),
    *[(f"search {it}", "positions", tens(20, 3), partial(search, it, "dqn")) for it in NATIVE[::2]],
    ("search mcts 7x8", "playouts", tens(300, 3), partial(search, "7x8", "mcts")),
    ("search mcts othello", "playouts", tens(30), partial(search, "othello", "mcts")),
    ("check", "episodes", tens(5), partial(command, "check kalah --episodes {}")),
    ("play", "moves", tens(100), play),
    ("plot", "points", tens(1000, 3), plot),
]


def cpu_seconds():
    children = getrusage(RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds_a_call(call):
    calls, began = 0, cpu_seconds()
    while (spent := cpu_seconds() - began) < LEAST_SECONDS:
        for _ in range(calls + 1):
            call()
        calls += calls + 1
    return spent / calls


def spelt(seconds):
    thousands = sum(seconds < least for least in (1, 1e-3, 1e-6))
    return f"{seconds * 1000**thousands:6.1f} {('s', 'ms', 'µs', 'ns')[thousands]:2}"


def measure(name, unit, sizes, prepare):
    """Prints a row for each size. False if the cost grows too steeply."""
    costs, fine = [], True
    for place, size in enumerate(sizes):
        call = prepare(size)
        if not place and not name.startswith("start-up"):
            call()  # imports, and loads kernels
        costs.append(seconds_a_call(call))
        row = f"{name:36}{f'{size:,} {unit}' if unit else '':>19}  {spelt(costs[-1])}"
        row += f"  {spelt(costs[-1] / size)} each" if unit else ""
        if place:
            steep = costs[-1] / costs[-2] > TOO_STEEP * size / sizes[place - 1]
            row += f"{costs[-1] / costs[-2]:7.1f} x{'  TOO STEEP' * steep}"
            fine &= not steep
        print(row, flush=True)
    return fine


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="by default, every case")
    words = parser.parse_args().words or [""]
    if not (chosen := [case for case in CASES if case[0].startswith(tuple(words))]):
        parser.error(f"the cases start with {', '.join({it[0].split()[0]: 0 for it in CASES})}")
    logging.disable(logging.WARNING)  # of networks that never learned
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        steep = [case[0] for case in chosen if not measure(*case)]
    print(f"Too steep: {', '.join(steep) or 'nothing'}.")
