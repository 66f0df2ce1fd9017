"""What actors cost and gain.

python benchmarks/scaling.py costs connect4           # a move's work and bytes, on one core
python benchmarks/scaling.py speed connect4 local:1 local:2 ray:2
python benchmarks/scaling.py speed slow local:1 local:2 ray:1 ray:2
python benchmarks/scaling.py matches connect4 local:2 ray:2
python benchmarks/scaling.py strength connect4 local:1 local:2 --steps 200000
"""

import argparse
import pickle
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import gymnasium

SLOW_STEP = 0.005  # seconds of computing
WARM_UP = 2  # seconds of a run that don't count towards its speed


class Slow(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action):
        done = time.thread_time() + SLOW_STEP
        while time.thread_time() < done:
            pass
        return super().step(action)


def settings(given, where="local:1", **options):
    from sparring.training.config import resolve

    platform, workers = where.split(":")
    return resolve(
        "scaling:Slow" if given.game == "slow" else given.game,
        platform=platform,
        overrides=given.set,
        options={"workers": int(workers), "threads": given.threads} | options,
    )


def curves(config):
    from sparring.training import Experiment
    from sparring.training.curves import read_points

    with tempfile.TemporaryDirectory() as folder:
        Experiment(config, folder).run()
        return read_points(Path(folder))


def speed(given):
    given.set += ["log.evaluate=false", "log.grade=false", "checkpoints.contests=0"]
    given.set += [f"log.every={1 if given.game == 'slow' else 1000}"]
    for where in given.where:
        points = curves(settings(given, where, seconds=given.seconds))
        first, last = next(it for it in points if it["seconds"] > WARM_UP), points[-2]
        rate = (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])
        waiting = f", learner waiting {last['actors/waiting']:.0%}" if where != "local:1" else ""
        print(f"{where}: {rate:,.0f} steps/s{waiting}", flush=True)


def matches(given):
    """From when every worker has played its first share."""
    from sparring.training import evaluate
    from sparring.training.scaling.platforms import workers_for

    marks = []
    for where in given.where:
        with workers_for(settings(given, where)) as workers:
            evaluate(
                "mcts:20",
                "heuristic",
                game=given.game,
                episodes=20 * 1024,
                workers=workers,
                progress=lambda done, _: marks.append((done, time.perf_counter())),
            )
        (first, began), (last, ended) = marks[workers.count - 1], marks[-1]
        print(f"{where}: {(last - first) / (ended - began):,.0f} games/s", flush=True)
        marks.clear()


def strength(given):
    for where in given.where:
        ends = [curves(settings(given, where, steps=given.steps, seed=s))[-1] for s in range(3)]
        tag = "accuracy" if "accuracy" in ends[0] else "greedy_return"
        print(f"{where}: {tag}", *(f"{end[tag]:.4g}" for end in ends), flush=True)


def costs(given):
    """One actor, in this process, with the settings of a run of a minute."""
    from sparring.training import StopAfterNSteps, run
    from sparring.training.config import build_env, build_manager
    from sparring.training.rehearsal import rehearse, tuned_process
    from sparring.training.scaling.actors import Actors
    from sparring.training.scaling.workers import Crew, Workers

    spent = Counter()

    def timed(name, function, *arguments):
        began = time.process_time()
        result = function(*arguments)
        spent[name] += time.process_time() - began
        return result

    class Here(Workers):
        count = 1

        def start(self, index, packed_job, cleanup):
            self.job = pickle.loads(packed_job)
            return self

        def answered(self, workers, seconds):
            return list(workers)

        def give(self, task):
            self.task = pickle.dumps(task)

        def receive(self):
            report = timed("actor", lambda: pickle.dumps(self.job(pickle.loads(self.task), 0)))
            spent.update(rounds=1, sent=len(self.task), received=len(report))
            return pickle.loads(report)

    def arena(manager, env):
        actors = Actors(manager, env, crew=Crew(Here()), staleness=config.actors.staleness)
        spent.clear()
        spent["all"] = -time.process_time()
        return actors

    config = settings(given)
    with tuned_process(config):
        env = build_env(config)
        manager = build_manager(config, env)
        rehearse(config, env)
        for agent in manager.learners:
            agent.learn = partial(timed, "learner", agent.learn)
        steps = run(manager, env, StopAfterNSteps(given.steps), arena=arena).steps
    rest = spent["all"] + time.process_time() - spent["actor"] - spent["learner"]
    rows = manager.learners[0].learner.updates * config.agent.batch_size
    print(f"batch {config.batch}, replay ratio {config.agent.replay_ratio:g}")
    print(f"actor: {spent['actor'] / steps * 1e6:.1f} us a move")
    per_move = config.agent.replay_ratio * spent["learner"] / rows  # the warm-up earns no updates
    print(f"learner: {per_move * 1e6:.1f} us a move, ", end="")
    print(f"{rows / spent['learner']:,.0f} samples/s")
    print(f"loop, buffer and unpacking: {rest / steps * 1e6:.1f} us a move")
    print(f"to the learner: {spent['received'] / steps:.0f} bytes a move")
    print(f"a round: {steps / spent['rounds']:,.0f} moves, ", end="")
    print(f"and {spent['sent'] / spent['rounds'] / 1000:,.0f} kB to each actor")


if __name__ == "__main__":
    checks = {"costs": costs, "speed": speed, "matches": matches, "strength": strength}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("game", help="a GAME, or slow")
    parser.add_argument("where", nargs="*", metavar="PLATFORM:WORKERS")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    checks[given.check](given)
