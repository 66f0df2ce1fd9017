"""Checks Othello on 8 x 8 against OpenSpiel's, move by move, and plays the two MCTS opponents.

pip install open_spiel
python benchmarks/othello.py --games 2000 --matches 100
"""

import argparse
import time

import numpy as np
import pyspiel

from sparring.agents import MCTSAgent
from sparring.games import make
from sparring.games.keys import choose

PASS = 64


def compare(games):
    """Every mover, mask, board and reward of random games."""
    env, peer = make("othello", size=8, batch=games), pyspiel.load_game("othello")
    theirs = [peer.new_initial_state() for _ in range(games)]
    moves = passes = 0
    while not env.done.all():
        masks, acting, going = env.masks(), env.acting(), np.flatnonzero(~env.done)
        actions = choose(masks, env.keys())
        rewards = env.step(actions).rewards
        boards = env.observe(seat=0)
        for game in going:
            state = theirs[game]
            assert acting[game, state.current_player()]
            assert np.flatnonzero(masks[game]).tolist() == state.legal_actions()
            state.apply_action(actions[game])
            _empty, *discs = np.reshape(state.observation_tensor(0), (3, 8, 8))
            assert (boards[game, :, :, :2] == np.stack(discs, axis=-1)).all()
            assert env.done[game] == state.is_terminal()
            assert rewards[game].tolist() == state.returns()
        moves, passes = moves + len(going), passes + (actions == PASS).sum()
    print(f"{games:,} games agree in all {moves:,} moves, {passes:,} of them passes.")


def match(games, simulations):
    """Each side has the first move in half of the games."""
    env, peer = make("othello", size=8, batch=games), pyspiel.load_game("othello")
    rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(
        peer, rollouts, 2.0, simulations, max_memory_mb=1000, solve=True, seed=0, verbose=False
    )
    agent, seats = MCTSAgent(env, simulations), np.arange(games) % 2
    theirs = [peer.new_initial_state() for _ in range(games)]
    our_seconds = their_seconds = 0.0
    while not env.done.all():
        ours, actions = env.acting()[np.arange(games), seats], np.full(games, env.game.noop())
        start = time.process_time()
        actions[ours] = agent.answer(
            env.states()[ours], env.masks()[ours], seats[ours], env.keys()[ours]
        )
        middle = time.process_time()
        for game in np.flatnonzero(~ours & ~env.done):
            actions[game] = bot.step(theirs[game])
        our_seconds += middle - start
        their_seconds += time.process_time() - middle
        for game in np.flatnonzero(~env.done):
            theirs[game].apply_action(actions[game])
        env.step(actions)
    results = [state.returns()[seat] for state, seat in zip(theirs, seats, strict=True)]
    print(
        f"mcts:{simulations} against theirs: {results.count(1)} won, {results.count(0)} drawn, "
        f"{results.count(-1)} lost, thinking for {our_seconds:.0f} s against {their_seconds:.0f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=2000, help="random games to compare")
    parser.add_argument("--matches", type=int, default=0, help="games between the MCTS opponents")
    parser.add_argument("--simulations", type=int, default=100)
    options = parser.parse_args()
    compare(options.games)
    if options.matches:
        match(options.matches, options.simulations)
