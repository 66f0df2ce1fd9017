"""`save`: keep a manager's agents in a run folder."""

from os import PathLike
from pathlib import Path
from weakref import WeakKeyDictionary

from ..games.errors import InputError
from .manager import MultiAgentManager
from .run_folders import RunFolder, game_part
from .weights import weights_of

KEEP = 2

# A manager replaces only its own checkpoints, so that one run never overwrites another.
_written: WeakKeyDictionary[MultiAgentManager, set[tuple[Path, int]]] = WeakKeyDictionary()


def save(manager: MultiAgentManager, folder: str | PathLike[str]) -> Path:
    """Add a checkpoint of the seats' weights to `folder`, and return it. Safe inside a hook.

    `load(folder)` takes the newest. Of this manager's checkpoints there, the last two stay.
    """
    if not isinstance(manager, MultiAgentManager):
        raise InputError(f"save takes a MultiAgentManager, not a {type(manager).__name__}.")
    run = RunFolder(folder)
    run.refuse_if_trained()
    written = _written.setdefault(manager, set())
    with run.locked():
        checkpoint = run.add(
            {"game": game_part(manager.game), "weights": weights_of(manager.agents)}
        )
        written.add(_identity(checkpoint))
        for old in [path for path in run.checkpoints() if _identity(path) in written][:-KEEP]:
            run.discard(old)
    return checkpoint


def _identity(checkpoint: Path) -> tuple[Path, int]:
    return checkpoint.resolve(), checkpoint.stat().st_mtime_ns
