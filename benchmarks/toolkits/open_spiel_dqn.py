"""OpenSpiel 2.0.2: its PyTorch DQN, one for each seat, on its own Connect-4, one game at a time.

The loop is that of its DQN example, with settings carried over from AgileRL's tuned ones and not
tuned further: layers of 256 and 128, Adam at 0.001, discount 0.95, a batch of 256 every 64 moves,
epsilon from 1 to 0.3, and for each seat a buffer of 100,000 and a new target network every 50
batches. Its agent acts on one position at a time, and neither shares a network nor mirrors boards.
"""

from harness import serve
from open_spiel.python.pytorch.dqn import DQN
from open_spiel.python.rl_environment import Environment

SETTINGS = {
    "hidden_layers_sizes": [256, 128],
    "optimizer_str": "adam",
    "learning_rate": 0.001,
    "discount_factor": 0.95,
    "batch_size": 256,
    "learn_every": 64,
    "update_target_network_every": 3200,
    "replay_buffer_capacity": 100_000,
}


class OpenSpiel:
    def __init__(self, seed):
        self.env = Environment("connect_four")
        [inputs] = self.env.observation_spec()["info_state"]
        self.agents = [DQN(seat, inputs, 7, seed=2 * seed + seat, **SETTINGS) for seat in (0, 1)]

    def train(self, epsilon):
        for agent in self.agents:
            agent.epsilon_schedule = lambda _step: epsilon
        turn = self.env.reset()
        while not turn.last():
            turn = self.env.step([self.agents[turn.current_player()].step(turn).action])
        for agent in self.agents:
            agent.step(turn)  # Both seats hear the result.
        return self.env.get_state.move_number()

    def examine(self, openings):
        turns = [self.turn_after(moves) for moves in openings]
        return lambda: [
            self.agents[turn.current_player()].select_action(turn, greedy=True).action
            for turn in turns
        ]

    def turn_after(self, moves):
        state = self.env.game.new_initial_state()
        for move in moves:
            state.apply_action(move)
        self.env.set_state(state)
        return self.env.get_time_step()


if __name__ == "__main__":
    serve(OpenSpiel)
