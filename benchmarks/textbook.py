"""The textbook set-up beside OpenSpiel's DQN: moves per second at Connect-4, one game at a time.

    python -m venv ../peers && ../peers/bin/pip install -r benchmarks/toolkits/requirements.txt
    taskset -c 0 python benchmarks/textbook.py --peers ../peers/bin/python

Both have an agent for each seat, two hidden layers of 128, Adam, the Huber loss, a target network,
batches of 32 and epsilon at 0.01. They update at every move, as examples/textbook.py does, and at
every tenth, which is OpenSpiel's default. They take turns, on the processor's clock, once their
buffers are warm.

Each keeps its own ways. sparring's network is dueling and has a layer norm. The example's double Q
takes one more pass, which OpenSpiel's DQN doesn't make, so it is timed with and without.
OpenSpiel's board has a third plane, and it counts a game's end as a move of each seat, so it
updates a little more often: sparring's rate is raised to match.
"""

import argparse
import json
import runpy
import subprocess
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import torch

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.games import make
from sparring.training import StopAfterNSteps, run

HERE = Path(__file__).parent
textbook_agent = runpy.run_path(str(HERE.parent / "examples" / "textbook.py"))["textbook_agent"]
WARM_UP = 400  # moves


def peer_settings(settings, every):
    return {
        "hidden_layers_sizes": settings.network.hidden,
        "batch_size": settings.batch_size,
        "learn_every": every,
        "update_target_network_every": every * settings.textbook.target_every,
        "optimizer_str": "adam",
        "loss_str": "huber",
        "learning_rate": settings.learning_rate,
        "discount_factor": settings.discount,
        "replay_buffer_capacity": settings.buffer_size,
        "min_buffer_size_to_learn": settings.warm_up,
        "epsilon_start": settings.explorer.end,
        "epsilon_end": settings.explorer.end,
    }


def sparring_player(env, settings):
    agents = [DQNAgent(env, seed=seat, settings=settings) for seat in env.seats]
    manager = MultiAgentManager(agents)

    def play(moves):
        before, start = sum(agent.learner.updates for agent in agents), time.process_time()
        run(manager, env, StopAfterNSteps(moves))
        seconds = time.process_time() - start
        return moves, sum(agent.learner.updates for agent in agents) - before, seconds

    play(WARM_UP)
    return play


def compare(python, every, moves, rounds):
    env = make("connect4")
    settings = textbook_agent(env, seed=0).settings
    settings = settings.updated({"explorer": {"start": settings.explorer.end}})
    command = [python, HERE / "toolkits" / "open_spiel_textbook.py"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as peer:

        def open_spiel(moves):
            print(moves, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        print(json.dumps(peer_settings(settings, every)), file=peer.stdin)
        open_spiel(WARM_UP)
        played, updates, _ = open_spiel(moves)
        settings = settings.updated({"replay_ratio": settings.batch_size * updates / played})
        players = {
            "OpenSpiel": open_spiel,
            "sparring": sparring_player(env, settings),
            "without double Q": sparring_player(
                env, settings.updated({"textbook": {"double": False}})
            ),
        }
        results = np.array([[play(moves) for play in players.values()] for _ in range(rounds)])

    played, updates, seconds = results.T
    speeds = played / seconds
    print(f"An update every {every} moves:")
    for name, speed, rate in zip(players, speeds, updates / played, strict=True):
        ratios = speed / speeds[0]
        print(
            f"  {name:<17}{np.median(speed):>6,.0f} moves/s, {rate.mean():.3f} updates a move: "
            f"{np.median(ratios):.2f} x ({ratios.min():.2f} to {ratios.max():.2f})"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", required=True, help="a Python that has OpenSpiel")
    parser.add_argument("--moves", type=int, default=2000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for every in 1, 10:
        compare(options.peers, every, options.moves, options.rounds)
