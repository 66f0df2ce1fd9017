"""The settings in a run folder: writing them, and taking them back to resume."""

import json
import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from ...agents.checkpoints import write_text
from ...agents.run_folders import RunFolder
from ...games.errors import InputError
from .layers import from_file, validated
from .resolving import resolve
from .tree import Config

VERSIONS_FILE = "versions.json"
PACKAGES = ("sparring", "torch", "numpy", "numba")
# The other settings shape what a checkpoint holds.
CHANGEABLE = ("limits", "threads", "actors", "device", "checkpoints", "log")
ALWAYS_CHANGEABLE = ("workers", "cluster", "debug", "evaluation", "platforms")


def write_settings(folder: RunFolder, config: Config) -> None:
    write_text(folder.settings_file, config.model_dump_json(indent=2) + "\n")


def write_versions(folder: RunFolder) -> None:
    versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
    write_text(folder.path / VERSIONS_FILE, json.dumps(versions, indent=2) + "\n")


def resumed_settings(
    folder: RunFolder,
    game: str | None = None,
    *,
    changeable: Sequence[str] = CHANGEABLE,
    **changes: Any,
) -> Config:
    """The stored settings with `changes`, which are arguments of `resolve`."""
    if not folder.settings_file.exists():
        holds = (
            f"only weights, and no {folder.settings_file.name}"
            if folder.checkpoints()
            else "no run"
        )
        raise InputError(f"--resume: {folder.path} holds {holds}, so there is nothing to resume.")
    config = resolve(game, stored=folder.settings_file, **changes)
    stored = validated(Config, from_file(folder.settings_file))
    for key in _differences(stored.model_dump(mode="json"), config.model_dump(mode="json")):
        if key == ("log", "enabled"):
            raise InputError("A resumed run can't turn its log on or off.")
        if key[0] not in (*changeable, *ALWAYS_CHANGEABLE):
            allowed = f"{', '.join(changeable)}, workers and the platform"
            raise InputError(f"A resumed run can't change {'.'.join(key)}, only {allowed}.")
    return config


def _differences(stored: Any, new: Any, key: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(stored, dict) and isinstance(new, dict) and stored.keys() == new.keys():
        for name in stored:
            yield from _differences(stored[name], new[name], (*key, name))
    elif stored != new:
        yield key
