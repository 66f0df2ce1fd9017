"""The textbook set-up: a small dueling DQN for each seat, one game at a time, and no shortcuts.

Run it with `python examples/textbook.py`. It takes a few minutes.
"""

import torch

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.games import make
from sparring.training import StopAfterNEpisodes, evaluate, run


def textbook_agent(env, seed):
    return DQNAgent(
        env,
        seed=seed,
        network={"hidden": (128, 128), "features": False},
        estimator="textbook",  # a target network and the Huber loss
        textbook={"steps": 1, "target_every": 100},
        explorer={"schedule": "exponential", "start": 1, "end": 0.01, "steps": 500, "opening": 0},
        discount=0.7,  # with so little exploring, only the next few moves can be learned
        learning_rate=0.001,
        weight_decay=0,
        anneal=0,
        batch_size=32,
        replay_ratio=32,  # a whole batch for every move
        buffer_size=1000,
        warm_up=100,
        symmetries=False,
    )


def report(when, manager):
    match = evaluate(manager, "random", episodes=2000)["random"]
    first, second = (tally.score for tally in match.by_seat.values())
    print(
        f"{when}: {match.total.score:.1%} against random play "
        f"({first:.1%} moving first, {second:.1%} moving second)"
    )


def main(game="connect4", episodes=10_000):
    torch.set_num_threads(1)  # batches this small gain nothing from more
    env = make(game)
    manager = MultiAgentManager([textbook_agent(env, seed=seat) for seat in env.seats])
    report("Before", manager)
    run(manager, env, StopAfterNEpisodes(episodes))
    report(f"After {episodes:,} episodes", manager)


if __name__ == "__main__":
    main()
