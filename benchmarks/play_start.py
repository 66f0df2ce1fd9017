"""Times `sparring play` in a pseudo-terminal: to the board, and to the reply to a move typed then.

python benchmarks/play_start.py connect4
"""

import os
import sys
import time
from pathlib import Path

import pexpect

command = str(Path(sys.executable).with_name("sparring"))
environment = os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1"}
started = time.monotonic()
game = pexpect.spawn(command, ["play", *sys.argv[1:]], env=environment, encoding="utf-8")
game.expect("┘", timeout=120)
board = time.monotonic() - started
game.send("4")
game.expect("plays", timeout=120)
reply = time.monotonic() - started
game.send("q")
game.expect(pexpect.EOF)
print(f"board after {board:.2f} s, reply after {reply:.2f} s")
