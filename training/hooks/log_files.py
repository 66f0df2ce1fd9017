"""A run's curves on disk. The JSON lines are the record, and TensorBoard's events a copy of it."""

import json
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from textwrap import indent

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from ...agents.checkpoints import write_bytes, writing
from ..curves import AXES, METRICS_FILE, Point, each_point

EVENTS = "events.out.tfevents.{}.sparring"


class LogFiles:
    """Each point is written at once, so a checkpoint is never ahead of the logs."""

    def __init__(self, folder: Path, *, tensorboard: bool, settings_text: str) -> None:
        self._folder, self._lines = folder, folder / METRICS_FILE
        self._events = folder / EVENTS.format(time.time_ns()) if tensorboard else None
        self._settings_text = settings_text
        self._last: Point = {}

    def rewind(self, step: int) -> None:
        """Drop whatever was written after `step`: a resumed run is about to write it again."""
        points = each_point(self._lines, step) if step and self._lines.exists() else []
        lines = list(map(_line, points))
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            for old in self._folder.glob(EVENTS.format("*")):
                old.write_bytes(b"")  # a running TensorBoard would stall if it were deleted
        write_bytes(self._lines, b"".join(lines))
        self._last = json.loads(lines[-1]) if lines else {}
        # TensorBoard reads text as Markdown, in which an indented block stays as it is.
        settings = text_pb("settings", indent(self._settings_text, "    "))
        began = json.loads(lines[0])["time"] if lines else time.time()
        opening = [
            Event(wall_time=began, file_version="brain.Event:2"),
            # A TensorBoard that is already running drops what it read from the old events.
            Event(wall_time=began, step=0, session_log=SessionLog(status=SessionLog.START)),
            Event(wall_time=began, summary=settings),
        ]
        self._add_events(chain(opening, (_event(it, it) for it in map(json.loads, lines))))

    def add(self, point: Point) -> Point:
        """Write a point, and return it as written: at the last one's step, it only fills gaps."""
        earlier = self._last if point["step"] == self._last.get("step") else {}
        self._last = point | earlier
        with writing(self._lines), self._lines.open("ab") as file:
            if earlier:
                file.truncate(max(0, file.tell() - len(_line(earlier))))
            file.write(_line(self._last))
        self._add_events([_event(self._last, (name for name in point if name not in earlier))])
        return self._last

    def _add_events(self, events: Iterable[Event]) -> None:
        if self._events:
            with writing(self._events), self._events.open("ab") as file:
                for event in events:
                    RecordWriter(file).write(event.SerializeToString())


def _line(point: Point) -> bytes:
    return json.dumps(point).encode() + b"\n"


def _event(point: Point, names: Iterable[str]) -> Event:
    values = [{"tag": name, "simple_value": point[name]} for name in names if name not in AXES]
    return Event(wall_time=point["time"], step=int(point["step"]), summary={"value": values})
