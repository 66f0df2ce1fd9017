"""Ctrl-C and SIGTERM, held back until a run can stop between two steps."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

# Launchers pass a signal on, so one key press may arrive twice.
ECHO_SECONDS = 1.0


class Interrupts:
    """Raises `KeyboardInterrupt` at once, until `defer`. After that, only a second signal does."""

    def __init__(self) -> None:
        self._deferred = False
        self._first: float | None = None

    @property
    def pending(self) -> bool:
        return self._first is not None

    def defer(self) -> None:
        self._deferred = True

    @contextmanager
    def caught(self) -> Iterator[None]:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():  # no other gets signals
                for number in signal.SIGINT, signal.SIGTERM:
                    restore.callback(signal.signal, number, signal.signal(number, self._receive))
            yield

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._first is None:
            self._first = time.monotonic()
        if not self._deferred or time.monotonic() > self._first + ECHO_SECONDS:
            raise KeyboardInterrupt
