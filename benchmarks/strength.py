"""Accuracy against training time, over seeds, through the real commands.

    python benchmarks/strength.py --seconds 2.4 60 --variant default --variant agent.fast.trace=0

A variant is `default`, or settings joined by `;`. Each run is added to `--log`, where runs that are
already there are not repeated. `--plot` draws the variants that have more than one time.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

SPARRING = Path(sys.executable).with_name("sparring")


def sparring(*arguments: object) -> dict:
    command = [SPARRING, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(run: dict, positions: Path | None) -> dict:
    options = [f"--{name}={run[name]}" for name in ("seconds", "threads", "seed")]
    options += [f"--set={each}" for each in run["variant"].split(";") if each != "default"]
    with tempfile.TemporaryDirectory() as folder:
        trained = sparring("train", run["game"], "--out", folder, *options)
        graded = sparring("grade", folder, *(["--positions", positions] if positions else []))
    return {"run": run, "accuracy": graded["accuracy"], "steps": trained["steps"]}


def summarise(results: list[dict]) -> dict[str, dict[float, list[float]]]:
    """Prints a line for each variant and time, and returns the accuracies in percent."""
    groups = defaultdict(list)
    for result in results:
        run = result["run"]
        label = f"{run['game']}, {run['threads']} thread(s), {run['variant']}"
        groups[label, run["seconds"]].append(result)
    curves = defaultdict(dict)
    for (label, seconds), group in sorted(groups.items()):
        curves[label][seconds] = shares = [100 * result["accuracy"] for result in group]
        rate = statistics.mean(result["steps"] for result in group) / seconds
        print(
            f"{seconds:7g} s  {statistics.mean(shares):6.2f}%  ({min(shares):.2f} to "
            f"{max(shares):.2f}, {len(group)} seeds)  {rate:7,.0f} steps/s  {label}"
        )
    return curves


def plot(curves: dict[str, dict[float, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        if len(curve) > 1:
            means, least, most = (
                [pick(shares) for shares in curve.values()] for pick in (statistics.mean, min, max)
            )
            axes.plot(list(curve), means, "o-", label=label.replace(";", "\n"))
            axes.fill_between(list(curve), least, most, alpha=0.2)
    axes.set(xscale="log", xlabel="Seconds of training", ylabel="Right moves, network alone (%)")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="x-small")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--game", default="connect4")
    parser.add_argument("--seconds", type=float, nargs="*", default=[2.4, 15, 60])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--variant", action="append")
    parser.add_argument("--positions", type=Path, help="by default, the game's own set")
    parser.add_argument("--log", type=Path, help="a JSON line for each run")
    parser.add_argument("--plot", type=Path, help="a PNG file")
    given = parser.parse_args()

    logged = given.log.read_text().splitlines() if given.log and given.log.exists() else []
    results = [json.loads(line) for line in logged]
    # Seeds go round last, so that a machine that slows down slows every variant alike.
    for seed, seconds, variant in product(given.seeds, given.seconds, given.variant or ["default"]):
        run = {"game": given.game, "variant": variant, "threads": given.threads}
        run |= {"seconds": seconds, "seed": seed}
        if all(result["run"] != run for result in results):
            results.append(measure(run, given.positions))
            print(json.dumps(results[-1]), file=sys.stderr)
            if given.log:
                with given.log.open("a") as log:
                    print(json.dumps(results[-1]), file=log)
    curves = summarise(results)
    if given.plot:
        plot(curves, given.plot)


if __name__ == "__main__":
    main()
