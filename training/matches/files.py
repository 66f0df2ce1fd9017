"""The files that an evaluation can leave: a log of its episodes, and their transitions."""

import json
from collections.abc import Sequence
from math import inf
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from ...agents.checkpoints import writing
from ...agents.memory import check_fits
from ...games.env import Env
from ...games.errors import InputError
from ...games.paths import as_path
from ...games.random_play import sample
from .scores import Match
from .transitions import Transitions, joined

SMALL_COLUMNS = 40  # bytes of a row, beside its observation and mask
COPIES = 3  # of all the rows, at most, while they are sorted and joined


def check_files(
    log: str | Path | None, transitions: str | Path | None, *, overwrite: bool
) -> tuple[Path | None, Path | None]:
    """Their paths. Find out now, and not after the games, that one can't or mustn't be written."""
    log = None if log is None else as_path("--log", log)
    transitions = None if transitions is None else as_path("--transitions", transitions)
    if log and transitions and log.resolve() == transitions.resolve():
        raise InputError(f"--log and --transitions are the same file, {log}.")
    for option, path in ("--log", log), ("--transitions", transitions):
        if path:
            _check_writable(option, path, overwrite=overwrite)
    return log, transitions


def check_room(env: Env, episodes: int) -> None:
    """Refuse transitions that wouldn't fit in memory, if the games are as long as random ones."""
    one = env.like(batch=1)
    row = max(one.observe(seat).nbytes + one.masks(seat).nbytes for seat in env.seats)
    rows = episodes * one.acting().sum() * min(sample(env.game).episode_steps, env.horizon or inf)
    check_fits(f"--transitions of {episodes:,} episodes", COPIES * rows * (row + SMALL_COLUMNS))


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
    # As `np.savez_compressed` would, but at a level that is several times as fast.
    with (
        writing(path),
        path.open("wb") as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, column in ({"opponent_names": names} | joined(parts)).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, column, allow_pickle=False)
