"""Full-screen play, in a real pseudo-terminal whose output a terminal emulator reads."""

import os
import signal
import sys
import termios
from contextlib import ExitStack

import pexpect
import pyte
import pytest
from rich.console import Console

from sparring.agents.levels import Opinion
from sparring.agents.sitting import Sitting
from sparring.cli.play_layout import lay_out, scene_of
from sparring.games import make

LEFT, RIGHT, UP = "\x1b[D", "\x1b[C", "\x1b[A"
ENTERS_WINDOW, LEAVES_WINDOW = "\x1b[?1049h", "\x1b[?1049l"
MAIN = "import sys; from sparring.cli.main import main; sys.exit(main())"
NO_NUMBA = """
import sys, threading

class Stall:
    def find_spec(self, name, *_):
        if name in ("numba", "torch"):
            threading.Event().wait()

sys.meta_path.insert(0, Stall())
"""


class Terminal:
    def __init__(self, arguments, folder, prelude="", **variables):
        environment = os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1", "NO_COLOR": ""}
        self.child = pexpect.spawn(
            sys.executable,
            ["-c", prelude + MAIN, "play", *arguments.split()],
            cwd=folder,
            env=environment | variables,
            encoding="utf-8",
            timeout=120,  # the kernels may have to be compiled
        )
        self.screen, self.output = pyte.Screen(80, 24), ""
        self._stream = pyte.Stream(self.screen)

    def sees(self, words, after=""):
        self.child.send(after)
        while words not in (shown := "\n".join(self.screen.display)):
            self.output += (news := self.child.read_nonblocking(65536, self.child.timeout))
            self._stream.feed(news)
        return shown

    def ends(self, after=""):
        """The exit code and what stays in the terminal, once that is known to be as it was."""
        self.child.send(after)
        self.output += self.child.read()
        modes = termios.tcgetattr(self.child.child_fd)[3]
        assert modes & termios.ECHO
        assert modes & termios.ICANON
        assert self.output.count(ENTERS_WINDOW) == self.output.count(LEAVES_WINDOW) == 1
        assert self.output.rindex("\x1b[?25h") > self.output.rindex("\x1b[?25l")  # the cursor
        assert "Traceback" not in self.output
        return self.child.wait(), self.output.partition(LEAVES_WINDOW)[2]


@pytest.fixture
def terminal(tmp_path):
    with ExitStack() as stack:

        def start(arguments, *more, **variables):
            started = Terminal(arguments, tmp_path, *more, **variables)
            stack.callback(started.child.close, force=True)
            return started

        yield start


def test_a_sitting_from_the_first_key_to_the_last(terminal):
    game = terminal("tictactoe --against human")
    game.sees("Moves: 5", after="5\r")  # Enter after a number plays nothing
    game.sees("Cell 5 is taken.", after="5")
    game.sees("Type a cell number", after="x\r")
    game.sees("Press r again", after="r\r")  # a slip of the finger loses nothing
    game.sees("Moves: 51", after=f"{UP}{LEFT}{RIGHT}\r")
    game.sees("Took back move 2.", after="u")
    assert "*X*" in game.sees("Result: Player 1 wins.", after="219476")
    assert "?O?" in game.sees("Move 2, O in cell 2, lost the game.")
    game.sees("X  Player 2  0", after="s")
    game.sees("Hint: perfect would play", after="h")
    game.sees("[X]", after="\r")
    code, kept = game.ends(after="q")
    assert code == 0
    assert "Moves: 5219476\r\nResult: Player 1 wins.\r\n" in kept
    assert "Score: Player 2 0, Player 1 1, draws 0" in kept


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "code"), [("q", 0), ("\x04", 0), ("\x03", 130), (None, 143)])
def test_the_board_comes_before_numba_and_leaving_waits_for_nothing(terminal, keys, code):
    game = terminal("connect4 --set game.columns=5", NO_NUMBA)
    assert "6" not in game.sees("4     5")
    if keys is None:
        game.child.kill(signal.SIGTERM)
    assert game.ends(after=keys or "")[0] == code


@pytest.mark.slow
def test_the_champion_answers_a_move_that_was_typed_ahead_without_colour(terminal):
    game = terminal("connect4", NO_COLOR="1")
    game.sees("6     7")
    assert "champion" in game.sees("O plays column", after=f"{RIGHT}\r")
    game.sees("Moves: 5")
    assert {cell.fg for row in game.screen.buffer.values() for cell in row.values()} == {"default"}
    game.screen.resize(20, 30)
    game.child.setwinsize(20, 30)
    game.sees("| .  .  .")
    assert game.ends(after="q")[0] == 0


@pytest.mark.slow
def test_long_numbers_wait_for_their_second_digit(terminal):
    game = terminal("tictactoe --against human --set game.rows=4 --set game.columns=4")
    game.sees("Player 1's move")
    game.sees("Moves: 12-1-2", after="12" + "1\r" + "1\x7f2")


@pytest.mark.slow
def test_moves_can_be_typed_by_name_and_a_rematch_asks_first(terminal):
    game = terminal("othello --against human")
    game.sees("Moves: 9-8", after="c2" + "\r" + "b2")
    game.sees("Move 5 (e1) isn't legal now.", after="e1")
    game.sees("Press s again", after="s")
    assert "Moves:" not in game.sees("Player 2's move, black", after="s")


@pytest.mark.slow
def test_two_agents_play_alone_and_can_be_paused(terminal):
    game = terminal("tictactoe --watch perfect")
    game.sees("X plays")
    game.sees("Paused", after=" ")
    game.sees("Result: a draw.", after=RIGHT * 9)


@pytest.mark.slow
def test_an_error_is_shown_once_the_window_has_closed(terminal):
    code, kept = terminal("connect4 --against randon").ends()
    assert (code, "Did you mean 'random'?" in kept) == (2, True)


@pytest.mark.parametrize(("width", "height"), [(80, 24), (60, 24), (40, 24), (24, 16), (200, 60)])
@pytest.mark.parametrize("game", ["connect4", "tictactoe"])
def test_the_board_and_the_prompt_fit_the_window(game, width, height):
    sitting = Sitting(make(game), against="human", moves="45")
    sitting.shows_values, sitting.advice = True, Opinion(0, {0: 1.0, 1: -0.25})
    scene = scene_of(sitting, cursor=0, status="Your move")
    text = lay_out(scene, Console(width=width, height=height)).plain
    lines = text.splitlines()
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
    assert all(words in text for words in ("[O]", " 7 ", "Your move", "█"))
