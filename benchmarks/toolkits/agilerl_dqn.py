"""AgileRL 2.58: its double DQN and replay buffer, on 64 of PettingZoo's games at once.

One network plays both seats: 64 filters of 4 x 4, then layers of 128 and 64. Adam at 0.001,
discount 0.95, soft target updates of 0.02, epsilon from 1 to 0.3, and a batch of 256 every 64 moves
from a buffer of 500,000, which holds each move and its mirror image. These settings were the best
of eight short trials, so they are not AgileRL's ceiling. A transition runs from one turn of a seat
to its next. Its evolution of settings is not used, as a population would have to share the one
core. Its DQN does not mask illegal moves in the targets.
"""

import numpy as np
import torch
from agilerl.algorithms import DQN
from agilerl.components import ReplayBuffer
from gymnasium import spaces
from harness import serve
from pettingzoo.classic.connect_four.connect_four import raw_env
from tensordict import TensorDict

GAMES, BATCH = 64, 256


def new_game(moves=()):
    game = raw_env()
    game.reset()
    for move in moves:
        game.step(move)
    return game


def look(games):
    """The movers' boards, with planes first, and their legal moves."""
    views = [game.observe(game.agent_selection) for game in games]
    boards = np.stack([view["observation"] for view in views]).transpose(0, 3, 1, 2)
    return boards.astype(np.float32, order="C"), np.stack([view["action_mask"] for view in views])


class AgileRL:
    def __init__(self, seed):
        encoder = {"channel_size": [64], "kernel_size": [4], "stride_size": [1]}
        head = {"hidden_size": [64]}
        self.agent = DQN(
            spaces.Box(0, 1, (2, 6, 7), np.float32),
            spaces.Discrete(7),
            net_config={"encoder_config": encoder, "latent_dim": 128, "head_config": head},
            batch_size=BATCH,
            lr=0.001,
            gamma=0.95,
            tau=0.02,
            normalize_images=False,
        )
        self.buffer = ReplayBuffer(500_000)
        self.games = [new_game() for _ in range(GAMES)]
        self.waiting = [{} for _ in self.games]  # each seat's last board and move

    def train(self, epsilon):
        boards, masks = look(self.games)
        actions = self.agent.get_action(boards, epsilon, masks).tolist()
        rows = []
        for game, waiting, board, action in zip(
            self.games, self.waiting, boards, actions, strict=True
        ):
            mover = game.agent_selection
            if mover in waiting:
                rows.append((*waiting[mover], 0, board, False))
            waiting[mover] = board, action
            game.step(action)
            if game.terminations[mover]:
                rows += [(*last, game.rewards[seat], board, True) for seat, last in waiting.items()]
                waiting.clear()
                game.reset()
        if rows:
            self.remember(rows)
        if len(self.buffer) >= BATCH:
            self.agent.learn(self.buffer.sample(BATCH))
        return GAMES

    def remember(self, rows):
        board, action, reward, after, done = (
            torch.from_numpy(np.array(column, np.float32)) for column in zip(*rows, strict=True)
        )
        with_mirror_images = {
            "obs": torch.cat([board, board.flip(-1)]),
            "action": torch.cat([action, 6 - action]),
            "reward": reward.repeat(2),
            "next_obs": torch.cat([after, after.flip(-1)]),
            "done": done.repeat(2),
        }
        self.buffer.add(TensorDict(with_mirror_images, batch_size=[2 * len(rows)]))

    def examine(self, openings):
        boards, masks = look(map(new_game, openings))
        return lambda: self.agent.get_action(boards, 0.0, masks).tolist()


if __name__ == "__main__":
    serve(AgileRL)
