"""How well the default settings learn PettingZoo, Gymnasium and small hand-made games.

    python benchmarks/outside_games.py cartpole taxi --seeds 0 1 2

Each check trains on one thread for its usual time, and then measures the agent that `load` gives.
"""

import argparse
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np

from sparring.training import Experiment, evaluate, grade
from sparring.training.config import resolve

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import small_games


def mean_return(agent, given):
    (match,) = evaluate(agent, episodes=100).matches
    return f"mean return {match.total.mean_return:.1f}"


def share_of_optimal_return(agent, given):
    """Both returns are exact, from the game's table of transitions and within its time limit."""
    env = gymnasium.make(agent.game.name.removeprefix("gymnasium:"))
    rules, states = env.unwrapped, np.arange(env.observation_space.n)
    entries = [
        (state, action, *outcome)
        for state, action in product(states, range(env.action_space.n))
        for outcome in rules.P[state][action]
    ]
    state, action, chance, after, reward, ended = map(np.array, zip(*entries, strict=True))

    def expected_return(choose):
        worth = np.zeros(len(states))
        for _ in range(env.spec.max_episode_steps):
            values = np.zeros((len(states), env.action_space.n))
            np.add.at(values, (state, action), chance * (reward + ~ended * worth[after]))
            worth = choose(values)
        return worth @ rules.initial_state_distrib

    observations = states
    if hasattr(rules, "action_mask"):
        observations = {"observation": states, "action_mask": [*map(rules.action_mask, states)]}
    policy = agent.compute_actions(observations)
    own = expected_return(lambda values: values[states, policy])
    best = expected_return(lambda values: values.max(axis=1))
    return f"return {own:.3f}, {own / best:.1%} of the optimal {best:.3f}"


def right_moves(agent, given):
    return f"{grade(agent, given.positions).accuracy:.1%} right moves"


def ways_to_lose(agent, given):
    """Every opponent at once: the agent answers every move that can be made against it."""
    rules, lost = agent.game.twin, 0
    for seat in rules.seats:
        states = rules.start(np.zeros(1, np.uint64))
        while len(states):
            masks, movers, keys = rules.legal(states), rules.mover(states), states[:, 0]
            rows, actions = np.nonzero(masks)
            if movers[0] == seat:
                rows, actions = np.arange(len(states)), agent.answer(states, masks, movers, keys)
            states, rewards, ended = rules.play(states[rows], actions, keys[rows])
            lost += (rewards[:, seat] < 0).sum()
            states = states[~ended]
    return f"{lost} ways to lose from the empty board"


def against_random(agent, given):
    total = evaluate(agent, "random", episodes=1000, opening_moves=0)["random"].total
    low, high = total.return_interval
    return f"score {total.score:.1%}, mean return {total.mean_return:.2f} ({low:.2f} to {high:.2f})"


def best_everywhere(graph, agent, given):
    right = np.equal(small_games.chosen_moves(graph, agent.agents), small_games.best_moves(graph))
    return f"the best move in {right.sum()} of {len(right)} states"


# The game, its options, the seconds of training and the measure.
CHECKS = {
    "cartpole": ("gymnasium:CartPole-v1", [], 60, mean_return),
    "frozenlake": ("gymnasium:FrozenLake-v1", [], 60, share_of_optimal_return),
    "taxi": ("gymnasium:Taxi-v4", [], 60, share_of_optimal_return),
    "connect4": ("pettingzoo:classic/connect_four-v3", [], 240, right_moves),
    "tictactoe": ("pettingzoo:classic/tictactoe-v3", [], 60, ways_to_lose),
    "leduc": ("pettingzoo:classic/leduc_holdem-v4", [], 60, against_random),
    "go": ("pettingzoo:classic/go-v6", ["game.board_size=5"], 60, against_random),
} | {
    make.__name__: (f"small_games:{make.__name__}", [], 20, partial(best_everywhere, make().game))
    for make in small_games.FACTORIES
}


def check(name, seed, given):
    game, options, seconds, measure = CHECKS[name]
    limit = {"steps": given.steps} if given.steps else {"seconds": given.seconds or seconds}
    config = resolve(
        game, overrides=options + given.set, options={"seed": seed, "threads": 1} | limit
    )
    with tempfile.TemporaryDirectory() as folder:
        trained = Experiment(config, folder).run()
    cost = f"{trained.counters.steps:,} steps in {trained.counters.seconds:.0f} s"
    return f"{name}, seed {seed}, {cost}: {measure(trained.agent, given)}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checks", nargs="*", help=f"by default all of: {', '.join(CHECKS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--seconds", type=float, help="in place of each check's usual time")
    parser.add_argument("--steps", type=int, help="in place of a time")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--positions", type=Path, help="for connect4; by default, its own set")
    given = parser.parse_args()
    if unknown := set(given.checks) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(unknown)}")
    for name, seed in product(given.checks or CHECKS, given.seeds):
        print(check(name, seed, given), flush=True)


if __name__ == "__main__":
    main()
