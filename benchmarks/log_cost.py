"""The share of a training run that goes to its logs.

python benchmarks/log_cost.py [GAME] [SECONDS]
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.agents.presets import preset
from sparring.games import make
from sparring.training import StopAfterNSeconds, run
from sparring.training.curves import read_points
from sparring.training.log_settings import LogSettings
from sparring.training.logs import log_hooks


def main(game: str = "connect4", seconds: str = "60") -> None:
    torch.set_num_threads(1)
    settings = preset(make(game).game, float(seconds))
    env = make(game, batch=settings.batch)
    first = DQNAgent(env, settings=settings.agent)
    others = [DQNAgent(env, seed=seat, share=first) for seat in env.seats[1:]]
    spent: defaultdict[str, float] = defaultdict(float)
    ends: dict[str, float] = {}

    def timed(stage: str, method: Any) -> Any:
        def call(*arguments: Any) -> None:
            began = time.process_time()
            method(*arguments)
            ends[stage] = time.process_time()
            spent[stage] += ends[stage] - began

        return call

    with tempfile.TemporaryDirectory() as folder:
        (hook,) = log_hooks(folder, LogSettings())
        for stage in "pre_experiment", "post_act", "post_episode", "post_experiment":
            setattr(hook, stage, timed(stage, getattr(hook, stage)))
        run(MultiAgentManager([first, *others]), env, StopAfterNSeconds(float(seconds)), hook)
        points = read_points(Path(folder))

    whole = ends["post_experiment"] - ends["pre_experiment"]
    examinations = sum(any("random" in tag for tag in point) for point in points)
    print(f"{whole:.1f} s of CPU, {len(points)} points, {examinations} evaluations")
    print(f"before the clock: {spent.pop('pre_experiment'):.3f} s")
    for stage, cost in spent.items():
        print(f"{stage}: {cost:.3f} s, {cost / whole:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
