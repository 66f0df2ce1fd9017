"""How much of random play in an outside game goes to the game itself, and what workers gain.

python benchmarks/outside.py pettingzoo:classic/connect_four-v3 --plain
"""

import argparse
import random
import time

import pettingzoo

from sparring.games import make, make_game
from sparring.games.outside_drivers import driver_of
from sparring.games.random_play import observed_step


def play(env, rounds):
    """The moves made, and the seconds that they took."""
    observed_step(env)
    began = time.perf_counter()
    moves = sum(observed_step(env) for _ in range(rounds))
    return moves, time.perf_counter() - began


def plain_loop(name, moves):
    """Moves a second of PettingZoo's usual loop, on one game with its usual wrappers."""
    env, made, began = pettingzoo.make("aec", name.partition(":")[2]), 0, time.perf_counter()
    generator = random.Random(0)
    while made < moves:
        env.reset(seed=made)
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else generator.choice(seen["action_mask"].nonzero()[0].tolist()))
            made += not over
    return made / (time.perf_counter() - began)


def share_of_the_game(name, batch, rounds):
    """The time inside the game's own methods, over all the time. The clocks count against it."""
    game, inside, depth = make_game(name), 0.0, 0
    opener = game.opener

    def timed(method):
        def call(*arguments, **keywords):
            nonlocal inside, depth
            depth += 1
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            took = time.perf_counter() - began
            depth -= 1
            inside += 0 if depth else took
            return result

        return call

    def open_timed():
        env = driver_of(opener()).env
        for method in "reset", "step", "observe":
            if hasattr(env, method):
                setattr(env, method, timed(getattr(env, method)))
        return env

    game.opener, game.spare_drivers = open_timed, []
    env = make(game, batch=batch)
    observed_step(env)
    inside, began = 0.0, time.perf_counter()
    for _ in range(rounds):
        observed_step(env)
    return inside / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--workers", type=int, nargs="+", default=[1])
    parser.add_argument("--plain", action="store_true", help="for an AEC game with masks")
    given = parser.parse_args()
    share = share_of_the_game(given.game, given.batch, given.rounds)
    print(f"{given.game}, batch {given.batch}: {share:.1%} of the time is the game's own")
    if given.plain:
        rate = plain_loop(given.game, given.batch * given.rounds)
        print(f"PettingZoo's own loop: {rate:,.0f} moves/s")
    for workers in given.workers:
        env = make(given.game, batch=given.batch)
        env.workers = workers
        moves, seconds = play(env, given.rounds)
        print(f"Through make, with workers={workers}: {moves / seconds:,.0f} moves/s")


if __name__ == "__main__":
    main()
