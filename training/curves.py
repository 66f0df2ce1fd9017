"""Reads a run's curves back from its JSON lines."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import TypeAlias

from ..games.errors import InputError

METRICS_FILE = "metrics.jsonl"
AXES = ("step", "episodes", "seconds", "time")  # every point has these; its other keys are tags
LARGEST_FILE = 200 * 2**20  # bytes to hold at once: about half a million points
LONGEST_LINE = 2**20

Point: TypeAlias = dict[str, float]


def is_figure(number: float) -> bool:
    """Whether a curve can hold it. NaN can't be written, and a chart's range must be finite too."""
    return abs(number) < 1e300


def read_points(path: Path) -> list[Point]:
    """All the points of a run folder or of its file."""
    with suppress(OSError):  # `each_point` reports it
        if _file_of(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"The curves in {path} pass the limit of {LARGEST_FILE // 2**20} MB.")
    return list(each_point(path))


def each_point(path: Path, last_step: float = inf) -> Iterator[Point]:
    """The same one at a time, however many. A last line that was cut short is left out.

    With `last_step`, whatever follows the last point up to that step may be damaged.
    """
    fault = None
    try:
        path = _file_of(path)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), start=1):
                if point := _parse(line):
                    if point["step"] > last_step:
                        return
                    if fault:
                        raise fault
                    yield point
                elif line.strip() and (line.endswith("\n") or len(line) == LONGEST_LINE):
                    wanted = f"a JSON object of numbers, with {', '.join(AXES)}"
                    fault = fault or InputError(f"{path}: line {number}: expected {wanted}.")
                    if last_step == inf:
                        raise fault
    except OSError as error:
        raise InputError(f"Can't read curves from {path}: {error.strerror}.") from None


def _file_of(path: Path) -> Path:
    return path / METRICS_FILE if path.is_dir() and path.name != METRICS_FILE else path


def _parse(line: str) -> Point | None:
    try:
        point: Point = json.loads(line)
        return point if all(map(is_figure, point.values())) and point.keys() >= {*AXES} else None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
