"""An experiment: settings, and the run folder that they are trained into or resumed from."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..agents.run_folders import RUNS, RunFolder, newest_training
from ..games.arrays import State
from ..games.errors import InputError, check_type
from .config import Config
from .config.stored import VERSIONS_FILE, resumed_settings, write_settings, write_versions
from .curves import METRICS_FILE
from .hooks import AnyHook
from .hooks.base import checked_hooks
from .interrupts import Interrupts
from .run_names import claim_folder

if TYPE_CHECKING:
    from .trainer import Trained


class Experiment:
    """`Experiment(resolve("connect4")).run()`. Without `out`, it gets a new folder in `runs/`."""

    def __init__(
        self, config: Config, out: str | PathLike[str] | None = None, *, is_new: bool = True
    ) -> None:
        check_type("config", config, Config, "what `resolve` returns")
        name = config.name or config.game.name
        self.config = config
        self.folder = RunFolder(claim_folder(RUNS, name) if out is None else out)
        self._is_new = is_new

    @classmethod
    def resume(cls, folder: str | PathLike[str], game: str | None = None, **changes: Any) -> Self:
        """The run in `folder`, or `latest`. `changes` are arguments of `resolve`."""
        path = newest_training() if folder == "latest" else folder
        return cls(resumed_settings(RunFolder(path), game, **changes), path, is_new=False)

    def run(self, *hooks: AnyHook, find_workers: bool = False) -> "Trained":
        """Train to the limits. Ctrl-C and SIGTERM save, and then raise `KeyboardInterrupt`.

        Checkpoints hold the state of `hooks`, so a resumed run needs the same ones. A `BatchHook`
        without state may come and go. With `find_workers`, a slow PettingZoo or Gymnasium game is
        spread over the run's cores. For that, or actors, a script needs a `__main__` guard.
        """
        interrupts = Interrupts()
        checked_hooks(hooks)
        with interrupts.caught(), self._started() if self._is_new else self.folder.locked():
            saved = self._last_checkpoint()
            # Only now, with the folder resumable, is it time for torch's slow import.
            from .trainer import train

            return train(
                self.config, self.folder, saved, hooks, interrupts, find_workers=find_workers
            )

    @contextmanager
    def _started(self) -> Iterator[None]:
        """Holds the lock of a new run, whose folder is freed again if its settings prove bad."""
        folder, path = self.folder, self.folder.path
        first_files = folder.settings_file, path / VERSIONS_FILE
        later_files = path / METRICS_FILE, path / "checkpoints"
        with folder.locked():
            if any(file.exists() for file in first_files + later_files):
                hint = "Choose another folder" + ", or use --resume" * folder.settings_file.exists()
                raise InputError(f"--out {path} already holds a run. {hint}.")
            write_settings(folder, self.config)
            write_versions(folder)
            self._is_new = False
            try:
                yield
            except InputError:
                if not any(file.exists() for file in later_files):
                    for file in *first_files, folder.lock_file:
                        file.unlink()
                    with suppress(OSError):  # it holds files of the user's
                        path.rmdir()
                    self._is_new = True
                raise

    def _last_checkpoint(self) -> dict[str, State] | None:
        """Its parts. Unreadable later ones are set aside, so that they never push out good ones."""
        checkpoints = self.folder.checkpoints()
        if not checkpoints:
            return None
        used, parts = self.folder.read_newest(lambda it: (it.path, it.read_all()))
        for later in checkpoints[checkpoints.index(used) + 1 :]:
            later.rename(Path(f"{later}-unreadable-{time.time_ns()}"))
        return parts
