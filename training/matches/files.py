"""The files that an evaluation can leave: a log of its episodes, and their transitions."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...agents.checkpoints import writing
from ...games.errors import InputError
from ...games.paths import as_path
from .scores import Match
from .transitions import Transitions, joined

MOST_WITH_TRANSITIONS = 250_000  # episodes; for Connect-4 they take about 2 GB


def check_files(
    log: str | Path | None, transitions: str | Path | None, episodes: int, *, overwrite: bool
) -> tuple[Path | None, Path | None]:
    """Their paths. Find out now, and not after the games, that one can't or mustn't be written."""
    if transitions is not None and episodes > MOST_WITH_TRANSITIONS:
        raise InputError(
            f"--transitions holds at most {MOST_WITH_TRANSITIONS:,} episodes, not {episodes:,}."
        )
    log = None if log is None else as_path("--log", log)
    transitions = None if transitions is None else as_path("--transitions", transitions)
    if log and transitions and log.resolve() == transitions.resolve():
        raise InputError(f"--log and --transitions are the same file, {log}.")
    for option, path in ("--log", log), ("--transitions", transitions):
        if path:
            _check_writable(option, path, overwrite=overwrite)
    return log, transitions


def _check_writable(option: str, path: Path, *, overwrite: bool) -> None:
    try:
        if path.is_file() and path.stat().st_size and not overwrite:
            raise InputError(f"{option}: {path} already exists. Add --overwrite to replace it.")
        existed = path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_fifo():  # opening a pipe and closing it would end its reader
            path.open("ab").close()
        if not existed:
            path.resolve().unlink()
    except OSError as error:
        raise InputError(f"{option}: can't write {path}: {error.strerror}.") from error


def write_log(path: Path, matches: Sequence[Match]) -> None:
    with writing(path), path.open("w", encoding="utf-8") as file:
        for match in matches:
            for episode, seat in zip(match.played, match.seats, strict=True):
                line = {
                    "index": episode.index,
                    "worker": episode.worker,
                    "opponent": match.opponent,
                    "seat": seat,
                    "actions": episode.actions,
                    "returns": episode.returns,
                }
                print(json.dumps(line), file=file)


def write_transitions(path: Path, matches: Sequence[Match], hooks: Sequence[Transitions]) -> None:
    parts = [joined(hook.parts) for hook in hooks]
    for place, (match, part) in enumerate(zip(matches, parts, strict=True)):
        part["opponent"] = np.full(len(part["seat"]), place)
        part["by_agent"] = part["seat"] == np.array(match.seats)[part["episode"]]
    names = np.array([match.opponent or "" for match in matches])
    with writing(path), path.open("wb") as file:  # given a name, NumPy would add .npz to it
        np.savez_compressed(file, opponent_names=names, **joined(parts))  # type: ignore[arg-type]
