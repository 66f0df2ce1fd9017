"""Plays each of a run's checkpoints against all the earlier ones.

    sparring train connect4 --seconds 3600 --set checkpoints.seconds=300 --set checkpoints.keep=12
    python benchmarks/forgetting.py runs/NAME/checkpoints/*

A row has the later checkpoint's scores. `*` marks one whose 95% interval lies below a half.
"""

import argparse

from sparring.agents import load
from sparring.training import evaluate

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("checkpoints", nargs="+", help="the oldest first")
parser.add_argument("--episodes", type=int, default=1000)
given = parser.parse_args()

agents = [load(checkpoint) for checkpoint in given.checkpoints]
for place, agent in enumerate(agents[1:], start=1):
    matches = evaluate(agent, agents[:place], episodes=given.episodes).matches
    scores = (f"{it.total.score:.1%}{'*' if it.total.interval[1] < 0.5 else ' '}" for it in matches)
    print(given.checkpoints[place], *scores, flush=True)
