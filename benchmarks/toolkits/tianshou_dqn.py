"""Tianshou 2.1.0: its double DQN, multi-agent wrapper and collector, on PettingZoo's game.

The parts are those of its tic-tac-toe example, with settings carried over from AgileRL's tuned ones
and not tuned further: 64 games at once, one network for both seats with layers of 256 and 128, Adam
at 0.001, a batch of about 256 every 64 moves from a buffer of 500,000, a new target network every
100 batches, and epsilon from 1 to 0.3. Boards are not mirrored. Returns look two moves ahead, at a
discount of 0.95 for the pair: the example's three would value the opponent's turn as the mover's.
"""

import logging

from harness import serve
from pettingzoo.classic.connect_four.connect_four import raw_env
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

GAMES, BATCH = 64, 256

# It would warn after every collection that a game has two returns.
logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)


def new_game():
    return PettingZooEnv(raw_env())


def view_after(moves):
    game = new_game()
    view, _ = game.reset()
    for move in moves:
        view, *_ = game.step(move)
    return view


class Tianshou:
    def __init__(self, seed):
        game = new_game()
        network = Net(state_shape=(6, 7, 2), action_shape=7, hidden_sizes=[256, 128])
        self.policy = DiscreteQLearningPolicy(model=network, action_space=game.action_space)
        learner = DQN(
            policy=self.policy,
            optim=AdamOptimizerFactory(lr=0.001),
            gamma=0.95**0.5,
            n_step_return_horizon=2,
            target_update_freq=100,
        )
        self.seats = MultiAgentOffPolicyAlgorithm(algorithms=[learner, learner], env=game)
        self.buffer = VectorReplayBuffer(500_000, GAMES)
        games = DummyVectorEnv([new_game] * GAMES)
        self.collector = Collector(self.seats, games, self.buffer, exploration_noise=True)
        self.collector.reset()

    def train(self, epsilon):
        # The wrapper never tells the seats' policy that it is training, so this is the one it uses.
        self.policy.set_eps_inference(epsilon)
        with policy_within_training_step(self.seats.policy):
            self.collector.collect(n_step=2 * GAMES)
            self.seats.update(self.buffer, 2 * BATCH)  # a gradient step for each seat's half
        return 2 * GAMES

    def examine(self, openings):
        views = Batch(obs=Batch([view_after(moves) for moves in openings]), info=None)
        return lambda: self.policy(views).act.tolist()


if __name__ == "__main__":
    serve(Tianshou)
