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
from .checkpoints import Checkpoint, UnreadableCheckpointError, remove, write_checkpoint, writing

RUNS = Path("runs")  # in the current folder

Result = TypeVar("Result")


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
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
        for path in reversed(self.checkpoints()):
            try:
                result = read(Checkpoint(path))
            except UnreadableCheckpointError as fault:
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
        lock = FileLock(self.lock_file, blocking=False)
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
    saved = [found[-1] for path in RUNS.glob("*") if (found := RunFolder(path).checkpoints())]
    for checkpoint in sorted(saved, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True):
        folder = RunFolder(checkpoint.parents[1])
        with suppress(UnreadableCheckpointError):
            if game is None or is_of(folder.read_newest(lambda it: it.read("game")), game):
                return folder.path
    return None


def newest_training() -> Path:
    """The run that `train` worked on last. It may not have got as far as a checkpoint."""
    runs = [path for path in RUNS.glob("*") if RunFolder(path).settings_file.exists()]
    if not runs:
        raise InputError(f"There is no run in {RUNS}/ yet. Make one with `sparring train`.")
    return max(runs, key=lambda run: (_last_write(RunFolder(run)), run))


def _last_write(run: RunFolder) -> int:
    return max(path.stat().st_mtime_ns for path in [run.settings_file, *run.checkpoints()])
