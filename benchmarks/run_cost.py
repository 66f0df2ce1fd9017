"""What `sparring train` spends on anything but training: start-up, each hook, and memory.

python benchmarks/run_cost.py connect4 --seconds 60 --threads 1
"""

import resource
import sys
import tempfile
import time
from collections import defaultdict
from typing import Any

import numpy as np

Clocks = np.typing.NDArray[np.float64]
spent: defaultdict[str, Clocks] = defaultdict(lambda: np.zeros(2))
marks: dict[str, Clocks] = {}


def clocks() -> Clocks:
    return np.array([time.perf_counter(), time.process_time()])


def measure(hook: type, *methods: str) -> None:
    def timed(name: str, method: Any) -> Any:
        def call(*arguments: Any, **options: Any) -> None:
            began = clocks()
            method(*arguments, **options)
            marks[name] = clocks()
            if name != "pre_experiment":
                spent[f"{hook.__name__}.{name}"] += marks[name] - began

        return call

    for name in methods:
        setattr(hook, name, timed(name, getattr(hook, name)))


def main() -> None:
    launch = np.array([time.perf_counter() - time.process_time(), 0])  # Python has only been busy

    from sparring.cli import main, train_progress
    from sparring.training.hooks import best_weights, checkpoints, logs

    measure(logs.LogCurves, "post_act", "post_episode", "post_experiment")
    measure(best_weights.KeepBest, "post_act", "post_experiment")
    measure(train_progress.TrainingProgress, "post_act")
    measure(checkpoints.SaveCheckpoints, "pre_experiment", "post_act", "_save")
    with tempfile.TemporaryDirectory() as folder:
        if code := main.main(["train", *sys.argv[1:], "--out", folder]):
            sys.exit(code)
        report = clocks() - marks["_save"]

    whole = marks["_save"] - marks["pre_experiment"]
    rows = {
        "launch to first move": marks["pre_experiment"] - launch,
        "first move to last save": whole,
    }
    print(f"\n{'':32}{'wall s':>8}{'CPU s':>8}")
    for name, (wall, cpu) in (rows | {"closing report": report} | spent).items():
        print(f"{name:32}{wall:8.3f}{cpu:8.3f}")
    wall, cpu = sum(spent.values()) / whole
    print(f"{'all hooks':32}{wall:8.1%}{cpu:8.1%}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
