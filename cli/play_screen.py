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
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import ColorDepth, create_output
from rich.console import Console
from rich.text import Text

from ..games.diagram import Diagram
from .board import ASCII, small_board
from .output import results
from .play_keys import ARROWS, Keyboard
from .play_layout import Scene, lay_out, scene_of
from .play_lines import ending, say

if TYPE_CHECKING:
    from ..agents.sitting import Sitting

Result = TypeVar("Result")

SECONDS_TO_SET_UP = 2.5  # more than it takes once the kernels are cached
SECONDS_A_WATCHED_MOVE = 0.8
SECONDS_BEFORE_A_REPLY = 0.2  # or the two moves would look like one
SAME_KEYS = {"c-m": "enter", "c-j": "enter", "c-h": "backspace", "=": "+", "_": "-"}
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
        self._opening = Scene(board=sketch, message=[Text("Setting up…", "bold")])
        self._keyboard: Keyboard | None = None
        self._keys: asyncio.Queue[str] = asyncio.Queue()
        self._agents, self._solver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._jobs: list[Future[Any]] = []
        self._ready = False

        keys = KeyBindings()
        keys.add("<any>")(self._queue)
        for key in *ARROWS, "c-m", "c-j", "c-h":
            keys.add(key)(self._queue)
        outside_a_name = Condition(lambda: not (self._keyboard and self._keyboard.typed.isalpha()))
        for key in "qQ":
            keys.add(key, filter=outside_a_name)(lambda _: self.leave(0))
        for key, code in ("c-d", 0), ("c-c", INTERRUPTED), ("<sigint>", INTERRUPTED):
            keys.add(key)(lambda _, code=code: self.leave(code))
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
        if self._keyboard is None:
            return []
        sitting, earlier = self._keyboard.sitting, self._keyboard.earlier_games
        lines: list[str | Text] = [*earlier]
        if sitting.match.moves:
            board = sitting.diagram()
            lines += [
                small_board(board) if board else Text.from_ansi(sitting.picture()),
                *ending(sitting),
            ]
        return lines + [sitting.score()] * bool(earlier)

    async def _play(self, set_up: Callable[[], "Sitting"]) -> None:
        asyncio.get_running_loop().call_later(SECONDS_TO_SET_UP, self._apologise)
        sitting = await self._slowly(set_up)
        self._keyboard = keyboard = Keyboard(sitting)
        self._spawn(self._prepare(keyboard))
        reviewed = None
        while True:
            keyboard.place_cursor()
            self._app.invalidate()
            if sitting.agents_turn and not sitting.watching:
                pause = asyncio.sleep(SECONDS_BEFORE_A_REPLY * self._keys.empty())
                opinion, _ = await asyncio.gather(self._slowly(sitting.think), pause)
                sitting.move(opinion)
            elif sitting.wants_advice and self._keys.empty():
                sitting.advice = await self._slowly(sitting.advise)
                if sitting.hinted() is not None:
                    keyboard.cursor = sitting.hinted()
            else:
                if sitting.match.over and reviewed is not sitting.match.moves:
                    reviewed = sitting.match.moves
                    self._spawn(self._review(sitting))
                await self._take_key(keyboard)

    def _apologise(self) -> None:
        words = "The first start takes a few seconds more, to compile the rules."
        self._opening.message.append(Text(words))
        self._app.invalidate()

    async def _take_key(self, keyboard: Keyboard) -> None:
        """Agents that play alone move on when none comes."""
        sitting = keyboard.sitting
        patience = SECONDS_A_WATCHED_MOVE if sitting.agents_turn and not keyboard.paused else None
        try:
            key = await asyncio.wait_for(self._keys.get(), patience)
        except TimeoutError:
            key = "right"
        if sitting.agents_turn and key in ("right", "enter"):
            sitting.move(sitting.advice or await self._slowly(sitting.think))
        else:
            keyboard.press(key)

    async def _prepare(self, keyboard: Keyboard) -> None:
        warning = await self._slowly(keyboard.sitting.prepare)
        keyboard.note, self._ready = warning or keyboard.note, True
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
        if (keyboard := self._keyboard) is None:
            return self._opening
        sitting, cursor, note = keyboard.sitting, None, keyboard.note
        if sitting.match.over:
            status = sitting.result()
            note = note or ("Reviewing…" if sitting.reviewer() and not sitting.review else "")
        elif keyboard.paused:
            status = f"{sitting.prompt()}. Paused: → steps."
        elif sitting.agents_turn:
            name = sitting.mover.name
            status = f"{name} is {'thinking' if self._ready else 'loading'}…"
        else:
            cursor, status = keyboard.cursor, f"{sitting.prompt()}: {keyboard.typed}"
            note = note or ("Looking…" if sitting.wants_advice else "")
        return scene_of(sitting, cursor=cursor, status=status, note=note)
