"""Play in a whole window, which is redrawn in place.

One coroutine takes keys in order and changes the sitting. What is slow runs on other threads, so
the window is always drawn, keys can be typed ahead, and leaving is immediate.
"""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from prompt_toolkit import ANSI, Application
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import ColorDepth, create_output
from rich.console import Console
from rich.text import Text

from ..games.diagram import Diagram
from ..games.errors import IllegalMoveError
from .board import ASCII, small_board
from .output import results
from .play_layout import Scene, lay_out, scene_of
from .play_lines import ending, say

if TYPE_CHECKING:
    from ..agents.sitting import Sitting

Result = TypeVar("Result")

SECONDS_TO_SET_UP = 2.5  # more than it takes once the kernels are cached
SECONDS_A_WATCHED_MOVE = 0.8
SECONDS_BEFORE_A_REPLY = 0.2  # or the two moves would look like one
ARROWS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
SAME_KEYS = {"c-m": "enter", "c-j": "enter", "c-h": "backspace", "=": "+", "_": "-"}
POINTERS = "hb"  # the commands that put the cursor on a move
INTERRUPTED, TERMINATED = 130, 143


def play_on_screen(sketch: Diagram | None, set_up: Callable[[], "Sitting"]) -> None:
    """Shows `sketch` until `set_up` is done. What was played stays in the terminal afterwards."""
    screen, stray = Screen(sketch), io.StringIO()
    signal.signal(signal.SIGTERM, lambda *_: screen.leave(TERMINATED))
    code = 0
    try:
        # Warnings and a game's own prints would tear the picture.
        with redirect_stdout(stray), redirect_stderr(stray), suppress(EOFError):
            code = screen.run(set_up)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.stderr.write(stray.getvalue())
    for line in screen.record():
        say(line)
    if screen.busy:  # Python would wait for an import or a search, which can't be stopped
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    if code:
        sys.exit(code)


class Screen:
    def __init__(self, sketch: Diagram | None) -> None:
        self._sketch = sketch
        self._sitting: Sitting | None = None
        self._keys: asyncio.Queue[str] = asyncio.Queue()
        self._agents, self._solver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._jobs: list[Future[Any]] = []
        self._earlier_games: list[str] = []
        self._cursor: int | None = None
        self._typed = self._note = self._last_key = ""
        self._warned: tuple[str, int] | None = None  # the key, and the moves made by then
        self._ready = self._paused = False

        keys = KeyBindings()
        keys.add("<any>")(self._queue)
        for key in *ARROWS, "c-m", "c-j", "c-h":
            keys.add(key)(self._queue)
        for key, code in ("q", 0), ("Q", 0), ("c-d", 0), ("c-c", INTERRUPTED):
            keys.add(key)(lambda _, code=code: self.leave(code))
        keys.add("<sigint>")(lambda _: self.leave(INTERRUPTED))
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        self._app: Application[int] = Application(
            Layout(Window(FormattedTextControl(self._draw), always_hide_cursor=True)),
            key_bindings=keys,
            full_screen=True,
            output=create_output(sys.stdout),
            color_depth=ColorDepth.DEPTH_1_BIT if results.no_color else None,
        )
        self._ascii = results.options.ascii_only

    @property
    def busy(self) -> bool:
        return not all(job.done() for job in self._jobs)

    def run(self, set_up: Callable[[], "Sitting"]) -> int:
        """The exit code."""
        return self._app.run(pre_run=lambda: self._spawn(self._play(set_up)))

    def leave(self, code: int) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit(result=code)
            self._app.invalidate()  # wakes the loop, if a signal handler called

    def record(self) -> list[str | Text]:
        """The games played, and the last one's board."""
        if (sitting := self._sitting) is None:
            return []
        lines: list[str | Text] = [*self._earlier_games]
        if sitting.match.moves:
            board = sitting.diagram()
            lines += [
                small_board(board) if board else Text.from_ansi(sitting.picture()),
                *ending(sitting),
            ]
        return lines + [sitting.score()] * bool(self._earlier_games)

    async def _play(self, set_up: Callable[[], "Sitting"]) -> None:
        apology = asyncio.get_running_loop().call_later(SECONDS_TO_SET_UP, self._apologise)
        self._sitting = sitting = await self._slowly(set_up)
        apology.cancel()
        self._note = ""
        self._spawn(self._prepare(sitting))
        reviewed = None
        while True:
            self._place_cursor(sitting)
            self._app.invalidate()
            if sitting.agents_turn and not sitting.watching:
                pause = asyncio.sleep(SECONDS_BEFORE_A_REPLY * self._keys.empty())
                opinion, _ = await asyncio.gather(self._slowly(sitting.think), pause)
                sitting.move(opinion)
            elif sitting.wants_advice and self._keys.empty():
                sitting.advice = await self._slowly(sitting.advise)
                if sitting.hinted() is not None:
                    self._cursor = sitting.hinted()
            else:
                if sitting.match.over and reviewed is not sitting.match.moves:
                    reviewed = sitting.match.moves
                    self._spawn(self._review(sitting))
                await self._take_key(sitting)

    def _apologise(self) -> None:
        self._note = "The first start takes a few seconds more, to compile the rules."
        self._app.invalidate()

    async def _take_key(self, sitting: "Sitting") -> None:
        """Agents that play alone move on when none comes."""
        patience = SECONDS_A_WATCHED_MOVE if sitting.agents_turn and not self._paused else None
        try:
            key = await asyncio.wait_for(self._keys.get(), patience)
        except TimeoutError:
            key = "right"
        if sitting.agents_turn and key in ("right", "enter"):
            sitting.move(sitting.advice or await self._slowly(sitting.think))
            return
        last, self._last_key = self._last_key, key
        # Many people follow what they type with Enter, which mustn't cost them a move.
        if key == "enter" and len(last) == 1 and last not in POINTERS and not self._typed:
            return
        self._note = ""
        try:
            self._press(sitting, key)
        except IllegalMoveError as error:
            self._note = str(error)

    def _press(self, sitting: "Sitting", key: str) -> None:
        typed, self._typed = self._typed, ""
        if sitting.watching or sitting.match.over:
            if key in sitting.commands():
                self._command(sitting, key)
            self._paused ^= sitting.watching and key == " "
        elif key in ARROWS:
            self._move_cursor(sitting, *ARROWS[key])
        elif key in ("enter", " "):
            if typed:
                self._enter(sitting, typed)
            elif self._cursor is not None:
                self._drop(sitting, self._cursor)
        elif len(key) == 1:
            word = typed + key
            if any(each.startswith(word) for each in sitting.match.spellings() if each != word):
                self._typed = word  # it may be the start of a longer number or name
                if command := sitting.commands().get(word):
                    self._note = f"Press Enter for {command}, or type the rest of a move."
            else:
                self._enter(sitting, word)

    def _enter(self, sitting: "Sitting", word: str) -> None:
        if word in sitting.commands():
            self._command(sitting, word)
        else:
            self._drop(sitting, sitting.match.read(word))

    def _command(self, sitting: "Sitting", key: str) -> None:
        if key in "rs" and sitting.match.over:
            self._earlier_games += ending(sitting)
        elif key in "rs" and sitting.at_stake and self._warned != (key, len(sitting.match.moves)):
            # On a keyboard, r is next to 4 and 5.
            self._warned = key, len(sitting.match.moves)
            self._note = f"Press {key} again to leave this game unfinished."
            return
        self._warned = None
        if key in "ub":
            self._paused = sitting.watching
        if key == "b" and sitting.review:
            self._cursor = sitting.review.better[0]
        sitting.obey(key)

    def _drop(self, sitting: "Sitting", action: int) -> None:
        sitting.play(action)
        self._cursor = action

    def _move_cursor(self, sitting: "Sitting", down: int, across: int) -> None:
        board, legal, cursor = sitting.diagram(), sitting.match.legal(), self._cursor or 0
        if board and not board.gravity:
            row, column = divmod(cursor, board.columns)
            row, column = (row + down) % board.rows, (column + across) % board.columns
            self._cursor = row * board.columns + column
        else:
            step = across if board else across + down
            self._cursor = legal[(legal.index(cursor) + step) % len(legal)]

    def _place_cursor(self, sitting: "Sitting") -> None:
        """It starts in the middle, and leaves a move that is no longer legal for the nearest."""
        board, legal = sitting.diagram(), sitting.match.legal()
        cursor = sitting.game.noop() // 2 * bool(board) if self._cursor is None else self._cursor
        roams = board and not board.gravity and self._last_key in ARROWS
        if legal and not roams:
            self._cursor = min(legal, key=lambda action: abs(action - cursor))

    async def _prepare(self, sitting: "Sitting") -> None:
        warning = await self._slowly(sitting.prepare)
        self._note, self._ready = warning or self._note, True
        self._app.invalidate()

    async def _review(self, sitting: "Sitting") -> None:
        moves = sitting.match.moves
        if reviewer := sitting.reviewer():
            review = await self._slowly(reviewer, self._solver)
            if sitting.match.moves is moves:  # or else a rematch or an undo has come since
                sitting.review = review
                self._app.invalidate()

    async def _slowly(
        self, work: Callable[[], Result], thread: ThreadPoolExecutor | None = None
    ) -> Result:
        job = (thread or self._agents).submit(work)
        self._jobs = [*(each for each in self._jobs if not each.done()), job]
        return await asyncio.wrap_future(job)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                if not self._app.is_done:
                    self._app.exit(exception=error)

        self._app.create_background_task(guarded())

    def _queue(self, event: KeyPressEvent) -> None:
        key = event.key_sequence[0].key
        name = str(getattr(key, "value", key)).lower()
        self._keys.put_nowait(SAME_KEYS.get(name, name))

    def _draw(self) -> ANSI:
        rows, columns = self._app.output.get_size()
        console = Console(width=columns, height=rows, force_terminal=True, color_system="256")
        with console.capture() as frame:
            console.print(lay_out(self._scene(), console), end="", soft_wrap=True)
        return ANSI(frame.get().translate(ASCII) if self._ascii else frame.get())

    def _scene(self) -> Scene:
        if (sitting := self._sitting) is None:
            return Scene(
                board=self._sketch, message=[Text("Setting up…", "bold"), Text(self._note)]
            )
        cursor, note = None, self._note
        if sitting.match.over:
            status = sitting.result()
            note = note or ("Reviewing…" if sitting.reviewer() and not sitting.review else "")
        elif self._paused:
            status = f"{sitting.prompt()}. Paused: → steps."
        elif sitting.agents_turn:
            name = sitting.player(sitting.match.mover).name
            status = f"{name} is {'thinking' if self._ready else 'loading'}…"
        else:
            cursor, status = self._cursor, f"{sitting.prompt()}: {self._typed}"
            note = note or ("Looking…" if sitting.wants_advice else "")
        return scene_of(sitting, cursor=cursor, status=status, note=note)
