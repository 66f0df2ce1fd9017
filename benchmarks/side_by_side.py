"""sparring beside OpenSpiel, Tianshou and AgileRL: Connect-4 self-play for equal time on one core.

    python -m venv ../peers && ../peers/bin/pip install -r benchmarks/toolkits/requirements.txt
    python benchmarks/side_by_side.py --peers ../peers/bin/python --plot docs/side_by_side.png

It takes about 20 minutes. Each peer's script in `toolkits/` states its set-up. Every network is
graded alone, by its best legal move in the same positions. Start-up and grading are off the clock.
A peer's points are snapshots of one run. Each of sparring's is a default run of its own, since its
schedules follow the time limit. Each run is added to `--log`, where runs that are already there are
not repeated. Linux only, because it pins itself to one core.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import strength

from sparring.games import make
from sparring.games.notation import parse_moves
from sparring.games.positions import Positions, read_positions
from sparring.games.positions_sets import standard_positions
from sparring.training.grading import Grade

PEERS = {
    "AgileRL": "agilerl_dqn.py",
    "Tianshou": "tianshou_dqn.py",
    "OpenSpiel": "open_spiel_dqn.py",
}
TOOLKITS = ["sparring", *PEERS]
LIMITS = [0.3, 0.6, 1.2, 2.4, 15, 60]
SNAPSHOTS = [0.3, 0.6, 1.2, 2.4, 5, 10, 15, 30, 45, 60, 90, 120, 150, 180, 210]
PEER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "WANDB_MODE": "disabled",
    "WANDB_ERROR_REPORTING": "false",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


class Point(NamedTuple):
    seconds: float
    accuracy: float
    steps: int


def up_to(seconds: float, times: list[float]) -> list[float]:
    return [*(time for time in times if time < seconds), seconds]


def train_sparring(run: dict, positions: Path | None) -> list[Point]:
    found = strength.measure(
        run | {"game": "connect4", "variant": "default", "threads": 1}, positions
    )
    return [Point(run["seconds"], found["accuracy"], found["steps"])]


def train_peer(run: dict, positions: Positions, python: str) -> list[Point]:
    request = {
        "seed": run["seed"],
        "times": up_to(run["seconds"], SNAPSHOTS),
        "openings": [parse_moves(positions.game, moves) for moves in positions.moves],
    }
    replies = subprocess.check_output(
        [python, Path(__file__).with_name("toolkits") / PEERS[run["toolkit"]]],
        input=json.dumps(request),
        text=True,
        env=os.environ | PEER_ENVIRONMENT,
    )
    return [
        Point(
            reply["seconds"], Grade(positions, np.array(reply["actions"])).accuracy, reply["steps"]
        )
        for reply in map(json.loads, replies.splitlines())
    ]


def time_to_reach(accuracy: float, curve: list[Point]) -> float | None:
    """The first measured time with at least this accuracy: nothing is interpolated."""
    return next((point.seconds for point in curve if point.accuracy >= accuracy), None)


def report(curves: dict[str, list[Point]], chance: float) -> None:
    for name, curve in curves.items():
        seconds, accuracy, steps = curve[-1]
        print(
            f"{name:10} {accuracy:.1%} right after {seconds:g} s, {steps / seconds:7,.0f} moves/s"
        )
    print(f"{'Chance':10} {chance:.1%}")
    ours = curves.get("sparring")
    for name in (name for name in curves if ours and name in PEERS):
        final = curves[name][-1]
        errors = (1 - ours[-1].accuracy) / (1 - final.accuracy)
        print(f"\nsparring ends with {errors:.2f} of {name}'s errors.")
        if reached := time_to_reach(final.accuracy, ours):
            # A peer that levels off early had its final strength well before the end.
            first = time_to_reach(final.accuracy, curves[name])
            print(
                f"It reaches {name}'s final {final.accuracy:.1%} within {reached:g} s: "
                f"{final.seconds / reached:.0f} times sooner than the end, and "
                f"{first / reached:.0f} times sooner than {name} first did ({first:g} s)."
            )


def plot(curves: dict[str, list[Point]], chance: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        seconds, accuracies, _ = zip(*curve, strict=True)
        label, marker = f"{name}, {accuracies[-1]:.0%}", "os^D"[TOOLKITS.index(name)]
        axes.plot(seconds, accuracies, marker=marker, markersize=3.5, label=label)
    axes.axhline(chance, color="grey", linestyle="--", linewidth=1, label=f"Chance, {chance:.0%}")
    axes.set(xscale="log", xlabel="Seconds of Connect-4 self-play on one core")
    axes.set(ylim=(None, 1), ylabel="Right moves, network alone")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peers", default=sys.executable, help="a Python with the peers installed")
    parser.add_argument("--toolkits", nargs="+", choices=TOOLKITS, default=TOOLKITS)
    parser.add_argument("--seconds", type=float, default=240)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--positions", type=Path, help="by default, the game's own set")
    parser.add_argument("--log", type=Path, help="a JSON line for each run")
    parser.add_argument("--plot", type=Path, help="a PNG file")
    given = parser.parse_args()

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    game = make("connect4").game
    positions = (
        read_positions(game, given.positions) if given.positions else standard_positions(game)
    )
    logged = given.log.read_text().splitlines() if given.log and given.log.exists() else []
    results = [json.loads(line) for line in logged]
    curves = defaultdict(list)
    for name in given.toolkits:
        for seconds in [given.seconds] if name in PEERS else up_to(given.seconds, LIMITS):
            run = {"toolkit": name, "seconds": seconds, "seed": given.seed}
            run["positions"] = given.positions and str(given.positions.resolve())
            points = next((result["points"] for result in results if result["run"] == run), None)
            if points is None:
                print(f"Training {name} for {seconds:g} s", file=sys.stderr)
                points = (
                    train_peer(run, positions, given.peers)
                    if name in PEERS
                    else train_sparring(run, given.positions)
                )
                if given.log:
                    with given.log.open("a") as log:
                        print(json.dumps({"run": run, "points": points}), file=log)
            curves[name] += map(Point._make, points)

    chance = np.mean(positions.right.sum(axis=1) / positions.masks.sum(axis=1))
    report(curves, chance)
    if given.plot:
        plot(curves, chance, given.plot)


if __name__ == "__main__":
    main()
