"""Checks a Connect-4 agent against an outside solver, BitBully with its opening book.

    pip install bitbully
    python benchmarks/champion.py games --search 600
    python benchmarks/champion.py positions --search 0 600

`games`: the agent moves first from the empty board, and the solver picks at random among its best
moves. `positions`: the share of wrong moves after random or weak play, which are unlike the agent's
own games. Positions in which no move is wrong count too, and their share is shown.
"""

import argparse
import time
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import torch
from bitbully import BitBully, Board

from sparring.agents import load
from sparring.games import make, make_game

GAME = make_game("connect4")
SOLVER = BitBully(opening_book="12-ply-dist")
LAST_OPENING_STONE, LAST_MIDDLE_STONE, LONG_GAME = 14, 28, 28


@cache
def scores(moves: tuple[int, ...]) -> dict[int, int]:
    return SOLVER.score_all_moves(Board(list(moves)))


def observation(moves):
    return GAME.observe(GAME.position(moves)[None])[0]


def is_over(moves) -> bool:
    return GAME.legal(GAME.position(moves)[None])[0, -1]


def play_games(agent, count: int) -> None:
    generator, results, games, seconds = np.random.default_rng(0), Counter(), set(), []

    @cache
    def reply(moves):
        start = time.perf_counter()
        action = agent.compute_action(observation(moves))
        seconds.append(time.perf_counter() - start)
        return action

    for _ in range(count):
        moves = ()
        while not is_over(moves):
            if len(moves) % 2 == 0:
                moves += (reply(moves),)
            else:
                best = max(scores(moves).values())
                tied = [column for column, score in scores(moves).items() if score == best]
                moves += (int(generator.choice(sorted(tied))),)
        _, [[reward, _]], _ = GAME.play(GAME.position(moves[:-1])[None], np.array(moves[-1:]))
        results[{1: "won", 0: "drawn", -1: "lost"}[int(reward)]] += 1
        games.add(moves)
    median, slow = 1000 * np.percentile(seconds[1:], [50, 95])
    print(f"{dict(results)}, {len(games)} distinct; a move: {median:.0f} ms, 95% in {slow:.0f} ms")


def kind_of(moves) -> str:
    """The hardest openings are those that perfect play takes longest to decide."""
    if len(moves) > LAST_OPENING_STONE:
        return "middle games"
    moves_left = 43 - 2 * abs(max(scores(moves).values())) - len(moves)
    return "hardest openings" if moves_left >= LONG_GAME else "ordinary openings"


def odd_positions(count: int) -> dict[str, list[tuple[int, ...]]]:
    """`count` of each kind, from random play and from a weak player with a few random moves."""
    generator, env, weak = np.random.default_rng(0), make(GAME), load("minimax:2", game=GAME)
    kinds, seen = defaultdict(list), set()
    while len(kinds) < 3 or min(map(len, kinds.values())) < count:
        env.reset()
        moves, at_random = (), generator.choice([0.3, 1])
        for _ in range(generator.integers(1, LAST_MIDDLE_STONE + 1)):
            if not env.done[0]:
                action = generator.choice(np.flatnonzero(env.masks()[0]))
                if generator.random() > at_random:
                    action = weak.compute_action(env.observe()[0])
                env.step([action])
                moves += (int(action),)
        wins_at_once = (GAME.proven(env.states()) == 1).any()
        if not (env.done[0] or wins_at_once or env.states().tobytes() in seen):
            seen.add(env.states().tobytes())
            kinds[kind_of(moves)].append(moves)
    return {kind: found[:count] for kind, found in kinds.items()}


def grade_positions(agent, kinds) -> None:
    for kind, positions in sorted(kinds.items()):
        actions = agent.compute_actions([observation(moves) for moves in positions])
        results = [{c: np.sign(score) for c, score in scores(it).items()} for it in positions]
        wrong = [it[a] < max(it.values()) for it, a in zip(results, actions.tolist(), strict=True)]
        safe = np.mean([len(set(it.values())) == 1 for it in results])
        print(f"{kind:>18}: {np.mean(wrong):.1%} wrong ({safe:.0%} have no wrong move)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=["games", "positions"])
    parser.add_argument("--agent", default="champion")
    parser.add_argument("--search", type=int, nargs="+", default=[0, 600])
    parser.add_argument("--count", type=int, help="100 games, or 1,000 positions of each kind")
    given = parser.parse_args()
    torch.set_num_threads(1)
    kinds = odd_positions(given.count or 1000) if given.check == "positions" else None
    for search in given.search:
        print(f"{given.agent}, search {search}")
        agent = load(given.agent, search=search)
        if kinds:
            grade_positions(agent, kinds)
        else:
            play_games(agent, given.count or 100)
