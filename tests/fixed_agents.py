"""Agents whose every move is known. `fixed_agents:Leftmost` also serves as a factory."""

import os
import threading

from sparring.agents import Agent, Choices
from sparring.games import make_game


class Leftmost(Agent):
    def act(self, turns):
        return Choices(turns.masks.argmax(axis=1))


class Unpicklable(Leftmost):
    def __init__(self, game):
        super().__init__(game)
        self.lock = threading.Lock()


class Dies(Agent):
    def act(self, turns):
        os._exit(3)


class Bare(Agent):
    def act(self, turns):
        return turns.masks.argmax(axis=1)


def takes_no_game():
    return Leftmost(make_game("tictactoe"))


def ignores_the_game(game):
    return takes_no_game()
