"""What each key does in full-screen play: the cursor, typed moves, commands and the pause."""

from typing import TYPE_CHECKING

from ..games.errors import IllegalMoveError
from .play_lines import ending

if TYPE_CHECKING:
    from ..agents.sitting import Sitting

ARROWS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
POINTERS = "hb"  # the commands that put the cursor on a move


class Keyboard:
    """Keys are single characters, or `enter`, `backspace` and the `ARROWS`."""

    def __init__(self, sitting: "Sitting") -> None:
        self.sitting = sitting
        self.cursor: int | None = None
        self.typed = ""  # the start of a move's number or name
        self.note = ""  # an answer to the last key
        self.paused = False
        self.earlier_games: list[str] = []  # how each ended
        self._last_key = ""
        self._warned: tuple[str, int] | None = None  # the key, and the moves made by then

    def press(self, key: str) -> None:
        last, self._last_key = self._last_key, key
        # Many people follow what they type with Enter, which mustn't cost them a move.
        if key == "enter" and len(last) == 1 and last not in POINTERS and not self.typed:
            return
        self.note = ""
        try:
            self._obey(key)
        except IllegalMoveError as error:
            self.note = str(error)

    def place_cursor(self) -> None:
        """It starts in the middle, and leaves a move that is no longer legal for the nearest."""
        sitting = self.sitting
        board, legal = sitting.diagram(), sitting.match.legal()
        cursor = sitting.game.noop() // 2 * bool(board) if self.cursor is None else self.cursor
        roams = board and not board.gravity and self._last_key in ARROWS
        if legal and not roams:
            self.cursor = min(legal, key=lambda action: abs(action - cursor))

    def _obey(self, key: str) -> None:
        sitting, typed, self.typed = self.sitting, self.typed, ""
        if sitting.watching or sitting.match.over:
            if key in sitting.commands():
                self._command(key)
            self.paused ^= sitting.watching and key == " "
        elif key in ARROWS:
            self._move_cursor(*ARROWS[key])
        elif key in ("enter", " "):
            if typed:
                self._enter(typed)
            elif self.cursor is not None:
                sitting.play(self.cursor)
        elif len(key) == 1:
            word = typed + key
            if any(each.startswith(word) for each in sitting.match.spellings() if each != word):
                self.typed = word
                if command := sitting.commands().get(word):
                    self.note = f"Press Enter for {command}, or type the rest of a move."
            else:
                self._enter(word)

    def _enter(self, word: str) -> None:
        if word in self.sitting.commands():
            self._command(word)
        else:
            self.sitting.play(action := self.sitting.match.read(word))
            self.cursor = action

    def _command(self, key: str) -> None:
        sitting = self.sitting
        if key in "rs" and sitting.match.over:
            self.earlier_games += ending(sitting)
        elif key in "rs" and sitting.at_stake and self._warned != (key, len(sitting.match.moves)):
            # On a keyboard, r is next to 4 and 5.
            self._warned = key, len(sitting.match.moves)
            self.note = f"Press {key} again to leave this game unfinished."
            return
        self._warned = None
        if key in "ub":
            self.paused = sitting.watching
        if key == "b" and sitting.review:
            self.cursor = sitting.review.better[0]
        sitting.obey(key)

    def _move_cursor(self, down: int, across: int) -> None:
        board, legal = self.sitting.diagram(), self.sitting.match.legal()
        cursor = self.cursor or 0
        if board and not board.gravity:
            row, column = divmod(cursor, board.columns)
            row, column = (row + down) % board.rows, (column + across) % board.columns
            self.cursor = row * board.columns + column
        else:
            step = across if board else across + down
            self.cursor = legal[(legal.index(cursor) + step) % len(legal)]
