"""Checks Kalah and Othello (on 8 x 8) against OpenSpiel's, move by move.

pip install open_spiel
python benchmarks/native_games.py --games 2000 --matches 100
"""

import argparse

import numpy as np
import pyspiel

from sparring.agents import MCTSAgent
from sparring.games import make
from sparring.games.keys import choose


def kalah_boards(env, row, theirs):
    """Theirs counts from north's store, and leaves the last seeds in their pits."""
    holes = np.roll(theirs.observation_tensor(0)[:14], -1).reshape(2, 7)
    if theirs.is_terminal():
        holes = np.pad(holes.sum(axis=1, keepdims=True), [(0, 0), (6, 0)])
    *ours, seat = env.states()[row]
    return np.roll(ours, 7 * seat), holes.ravel()


def kalah_action(seat, pit):
    return 1 + 7 * seat + pit


def othello_boards(env, row, theirs):
    _empty, *discs = np.reshape(theirs.observation_tensor(0), (3, 8, 8))
    return env.game.observe(env.states()[row, None], 0)[0, :, :, :2], np.stack(discs, axis=-1)


def compare(env, peer, boards, their_action):
    """Every mover, mask, board and reward of random games."""
    theirs, moves = [peer.new_initial_state() for _ in range(env.batch)], 0
    while not env.done.all():
        masks, acting, going = env.masks(), env.acting(), np.flatnonzero(~env.done)
        actions = choose(masks, env.keys())
        rewards = env.step(actions).rewards
        for row in going:
            state, seat = theirs[row], acting[row].argmax()
            assert seat == state.current_player()
            legal = their_action(seat, np.flatnonzero(masks[row]))
            assert legal.tolist() == state.legal_actions()
            state.apply_action(their_action(seat, actions[row]))
            assert np.array_equal(*boards(env, row, state))
            assert env.done[row] == state.is_terminal()
            assert rewards[row].tolist() == state.returns()
        moves += len(going)
    print(f"{env.game.describe()}: {env.batch:,} games agree in all {moves:,} moves.")


def match(games, simulations):
    """The two MCTS opponents at Kalah. Each has the first move in half of the games."""
    env, peer = make("kalah", batch=games), pyspiel.load_game("mancala")
    rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(
        peer, rollouts, 2.0, simulations, max_memory_mb=1000, solve=True, seed=0, verbose=False
    )
    agent, seats = MCTSAgent(env, simulations), np.arange(games) % 2
    theirs = [peer.new_initial_state() for _ in range(games)]
    while not env.done.all():
        movers, actions = env.acting().argmax(axis=1), np.full(games, env.game.noop())
        ours = (movers == seats) & ~env.done
        actions[ours] = agent.answer(
            env.states()[ours], env.masks()[ours], seats[ours], env.keys()[ours]
        )
        for row in np.flatnonzero(~env.done):
            if not ours[row]:
                actions[row] = bot.step(theirs[row]) - kalah_action(movers[row], 0)
            theirs[row].apply_action(kalah_action(movers[row], actions[row]))
        env.step(actions)
    results = [state.returns()[seat] for state, seat in zip(theirs, seats, strict=True)]
    print(
        f"mcts:{simulations} against theirs: {results.count(1)} won, {results.count(0)} drawn, "
        f"{results.count(-1)} lost."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=2000, help="random games to compare")
    parser.add_argument("--matches", type=int, default=0, help="games between the MCTS opponents")
    parser.add_argument("--simulations", type=int, default=100)
    options = parser.parse_args()
    kalah, othello = (
        make("kalah", batch=options.games),
        make("othello", size=8, batch=options.games),
    )
    compare(kalah, pyspiel.load_game("mancala"), kalah_boards, kalah_action)
    compare(othello, pyspiel.load_game("othello"), othello_boards, lambda seat, cell: cell)
    if options.matches:
        match(options.matches, options.simulations)
