"""The textbook set-up beside OpenSpiel's DQN: moves per second at Connect-4, one game at a time.

    python -m venv ../peers && ../peers/bin/pip install -r benchmarks/toolkits/requirements.txt
    taskset -c 0 python benchmarks/textbook.py --peers ../peers/bin/python

Both have an agent for each seat, two hidden layers of 128, Adam, the Huber loss, a target network,
batches of 32 and epsilon at 0.01. They update at every move, as examples/textbook.py does, and at
every tenth, which is OpenSpiel's default. They take turns, on the processor's clock, once their
buffers are warm.

Each keeps its own ways. sparring's network is dueling and has a layer norm, and its double Q takes
one more pass. OpenSpiel's board has a third plane, and it counts a game's end as a move of each
seat, so it updates a little more often: sparring's rate is raised to match.
"""

import argparse
import json
import runpy
import statistics
import subprocess
import time
from pathlib import Path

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


def compare(python, every, moves, rounds):
    env = make("connect4")
    settings = textbook_agent(env, seed=0).settings
    settings = settings.updated({"explorer": {"start": settings.explorer.end}})
    command = [python, HERE / "toolkits" / "open_spiel_textbook.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def theirs(moves):
            print(moves, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        def ours(moves):
            before, start = sum(agent.learner.updates for agent in agents), time.process_time()
            run(MultiAgentManager(agents), env, StopAfterNSteps(moves))
            seconds = time.process_time() - start
            return moves, sum(agent.learner.updates for agent in agents) - before, seconds

        print(json.dumps(peer_settings(settings, every)), file=peer.stdin)
        theirs(WARM_UP)
        played, updates, _ = theirs(moves)
        ratio = settings.batch_size * updates / played
        agents = [DQNAgent(env, seed=s, settings=settings, replay_ratio=ratio) for s in env.seats]
        ours(WARM_UP)
        results = [(ours(moves), theirs(moves)) for _ in range(rounds)]

    print(f"An update every {every} moves:")
    for name, own in zip(("sparring", "OpenSpiel"), zip(*results, strict=True), strict=True):
        played, updates, seconds = map(sum, zip(*own, strict=True))
        print(
            f"  {name:<10}{played / seconds:>7,.0f} moves/s, {updates / played:.3f} updates a move"
        )
    ratios = [(we[0] / we[2]) / (they[0] / they[2]) for we, they in results]
    print(f"  {statistics.median(ratios):.2f} x, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", required=True, help="a Python that has OpenSpiel")
    parser.add_argument("--moves", type=int, default=2000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for every in 1, 10:
        compare(options.peers, every, options.moves, options.rounds)
