"""Reads a run's curves back from its JSON lines."""

import json
from math import isfinite
from pathlib import Path
from typing import TypeAlias

from ..games.errors import InputError

METRICS_FILE = "metrics.jsonl"
AXES = ("step", "episodes", "seconds", "time")  # every point has these; its other keys are tags
LARGEST_FILE = 200 * 2**20  # bytes: about half a million points

Point: TypeAlias = dict[str, float]


def read_points(path: Path) -> list[Point]:
    """The points of a run folder or of its file. A last line that was cut short is left out."""
    try:
        path = path / METRICS_FILE if path.is_dir() else path
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Can't read curves from {path}: {error.strerror}.") from None
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path} is larger than {LARGEST_FILE // 2**20} MB, the most for curves.")
    points, lines = [], content.splitlines(keepends=True)
    for number, line in enumerate(lines, start=1):
        if point := _parse(line):
            points.append(point)
        elif line.strip() and line.endswith((b"\n", b"\r")):
            raise InputError(
                f"{path}: line {number}: expected a JSON object of numbers, with {', '.join(AXES)}."
            )
    return points


def _parse(line: bytes) -> Point | None:
    try:
        point: Point = json.loads(line)
        return point if all(map(isfinite, point.values())) and point.keys() >= {*AXES} else None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
