"""A run folder on disk: its numbered checkpoints and its lock, and finding the newest run."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from ..games.arrays import State
from ..games.errors import InputError
from ..games.game import Game, Rules, as_text
from ..games.outside import stored_spaces
from ..games.paths import as_path
from .checkpoints import (
    BAD_JSON,
    MANIFEST,
    Checkpoint,
    UnreadableCheckpointError,
    remove,
    write_checkpoint,
    writing,
)

RUNS = Path("runs")  # in the current folder

Result = TypeVar("Result")


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = as_path("A run folder", path)
        self.settings_file = self.path / "config.json"  # only `train` writes one
        self.lock_file = self.path / ".lock"

    def refuse_if_trained(self) -> None:
        """Only `train` may write to a folder that it made."""
        if self.settings_file.exists():
            raise InputError(f"{self.path} holds a run of `sparring train`. Choose another folder.")

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        found = (self.path / "checkpoints").glob("*")
        return sorted(
            (path for path in found if path.name.isdecimal()), key=lambda path: int(path.name)
        )

    def read_newest(self, read: Callable[[Checkpoint], Result]) -> Result:
        """Apply `read` to the newest checkpoint that it can read, and warn of any newer one."""
        faults: list[UnreadableCheckpointError] = []
        for path in reversed(listed := self.checkpoints()):
            try:
                result = read(Checkpoint(path))
            except UnreadableCheckpointError as fault:
                if self.checkpoints() != listed:  # the run is training, and has just replaced it
                    return self.read_newest(read)
                faults.append(fault)
                continue
            for skipped in faults:
                logging.getLogger(__name__).warning("%s Using the earlier %s.", skipped, path)
            return result
        raise faults[0] if faults else InputError(f"{self.path} holds no checkpoint.")

    def add(self, parts: Mapping[str, State]) -> Path:
        """Write the next checkpoint. Hold the lock."""
        number = max((int(path.name) for path in self.checkpoints()), default=0) + 1
        path = self.path / "checkpoints" / f"{number:06}"
        write_checkpoint(path, parts)
        return path

    def discard(self, checkpoint: Path) -> None:
        """Delete a checkpoint. It is renamed first, so that nobody ever finds half of it."""
        doomed = checkpoint.with_name(".discarded")
        with writing(checkpoint):
            remove(doomed)
            remove(checkpoint.rename(doomed))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other writers out. The lock dies with its process."""
        for file in filter(os.path.isfile, [self.path, *self.path.parents]):
            raise InputError(f"{file} is a file, not a folder.")
        if (self.path / MANIFEST).exists():  # `load` would never look further
            raise InputError(f"{self.path} is a checkpoint, not a run folder.")
        lock = FileLock(self.lock_file, timeout=0)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):
                lock.acquire()
        if not lock.is_locked:
            raise InputError(f"The run in {self.path} is in use: another process is training it.")
        try:
            yield
        finally:
            lock.release()


def read_stored(path: Path, read: Callable[[Checkpoint, bool], Result]) -> Result:
    """Apply `read` to a run's newest checkpoint, or to the one that `path` is or is a file of.

    `read` is also told which it was: True if the checkpoint itself was named.
    """
    folder = path.parent if path.is_file() else path
    numbered = folder.parent.name == "checkpoints" and folder.name.isdecimal()
    if (folder / MANIFEST).exists() or (numbered and not RunFolder(folder).checkpoints()):
        return read(Checkpoint(folder), True)
    if not path.is_dir():
        raise InputError(f"{path} is neither a run folder nor a checkpoint.")
    inside_a_run = path.name == "checkpoints" and not RunFolder(path).checkpoints()
    return RunFolder(path.parent if inside_a_run else path).read_newest(
        lambda newest: read(newest, False)
    )


def read_game(path: Path) -> State:
    """The `game_part` of a run or a checkpoint."""
    return read_stored(path, lambda checkpoint, _: checkpoint.read("game"))


def game_part(game: Game) -> State:
    """How a checkpoint names its game, with its spaces unless it is built in."""
    part: State = {"name": game.name, "options": dict(game.options)}
    is_built_in = isinstance(game, Rules) and type(game).__module__.startswith("sparring.games.")
    return part if is_built_in and not game.made_by else part | {"spaces": stored_spaces(game)}


def is_of(part: State, game: Game) -> bool:
    """Whether a checkpoint's `game_part` names `game`, with the same options."""
    return part["name"] == game.name and as_text(part["options"]) == as_text(game.options)


def newest_run(game: Game | None = None) -> Path | None:
    """The run in `runs/` that was saved last, of `game` if one is given."""
    saved = []
    for run in RUNS.glob("*"):
        with suppress(InputError, OSError, IndexError):  # whatever else people keep there
            saved.append((RunFolder(run).checkpoints()[-1].stat().st_mtime_ns, run))
    for _, run in sorted(saved, reverse=True):
        try:
            if game is None or is_of(read_game(run), game):
                return run
        except BAD_JSON:
            logging.getLogger(__name__).warning("Passing over %s, which can't be read.", run)
    return None


def newest_training() -> Path:
    """The run that `train` worked on last. It may not have got as far as a checkpoint."""
    runs = [path for path in RUNS.glob("*") if RunFolder(path).settings_file.exists()]
    if not runs:
        raise InputError(f"There is no run in {RUNS}/ yet. Make one with `sparring train`.")
    return max(runs, key=lambda run: (_last_write(RunFolder(run)), run))


def _last_write(run: RunFolder) -> int:
    return max(path.stat().st_mtime_ns for path in [run.settings_file, *run.checkpoints()])
