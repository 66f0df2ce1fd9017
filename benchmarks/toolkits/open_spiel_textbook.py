"""OpenSpiel's side of ../textbook.py: its PyTorch DQN, one for each seat, on its own Connect-4.

The first line on stdin has the agents' settings. Each later one asks for a number of moves, and is
answered with the moves and updates made and the processor's seconds.
"""

import json
import sys
import time

import torch
from open_spiel.python.pytorch.dqn import DQN
from open_spiel.python.rl_environment import Environment


class CountingDQN(DQN):
    updates = 0

    def learn(self):
        # It makes its buffer at the first transition, and fails if asked to learn before that.
        loss = None if self.replay_buffer is None else super().learn()
        CountingDQN.updates += loss is not None
        return loss


def play(env, agents):
    """One game, as in its DQN example."""
    turn = env.reset()
    while not turn.last():
        turn = env.step([agents[turn.current_player()].step(turn).action])
    for agent in agents:
        agent.step(turn)
    return env.get_state.move_number()


if __name__ == "__main__":
    torch.set_num_threads(1)
    env, settings = Environment("connect_four"), json.loads(input())
    [inputs] = env.observation_spec()["info_state"]
    agents = [CountingDQN(seat, inputs, 7, seed=seat, **settings) for seat in (0, 1)]
    for line in sys.stdin:
        moves, CountingDQN.updates, start = 0, 0, time.process_time()
        while moves < int(line):
            moves += play(env, agents)
        print(json.dumps([moves, CountingDQN.updates, time.process_time() - start]), flush=True)
