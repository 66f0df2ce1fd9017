"""Whether anything grows in a long run that has logs, a league, contests, checkpoints and a hook.

    python benchmarks/run_length.py 1000000

A row for each tenth of that many steps gives its CPU time, and what the process then holds. The
network is tiny and the points are frequent, so that this stands for a far longer usual run.
"""

import gc
import sys
import tempfile
import time
from pathlib import Path

import psutil

from sparring.training import DoEveryNSteps, Experiment, Hook
from sparring.training.config import resolve

SETTINGS = [
    "threads=1",
    "batch=256",
    "agent={network: {hidden: 16, move_units: 8}, replay_ratio: 0.25, buffer_size: 5000}",
    "league={share: 0.25, snapshots: 3}",
    "log.every=256",
    "checkpoints.seconds=1",
]


class Watcher(Hook):
    def post_episode(self, context, episode):
        pass


def main() -> None:
    steps, process, marks = int(sys.argv[1]), psutil.Process(), []

    def report(context, count):
        took = f"{time.process_time() - marks[-1]:.2f}" if marks else ""
        gc.collect()
        files = sum(path.stat().st_size for path in Path(folder).glob("checkpoints/*/*"))
        print(
            f"{count:12,}{took:>8}{process.memory_info().rss / 1e6:11.1f}"
            f"{sys.getallocatedblocks():12,}{process.num_fds():7}{files / 1e6:16.2f}"
        )
        marks.append(time.process_time())

    config = resolve("connect4", overrides=SETTINGS, options={"steps": steps})
    print("       steps   CPU s  memory MB     objects  files  checkpoints MB")
    with tempfile.TemporaryDirectory() as folder:
        Experiment(config, folder).run(Watcher(), DoEveryNSteps(steps // 10, report))


if __name__ == "__main__":
    main()
