"""The checkpoint format: a folder of named parts, each a `State` as safetensors plus JSON.

`checkpoint.json` has the format's version and every other file's checksum. Parts are read one at
a time, so playing never waits for the replay buffers.
"""

import errno
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ..games.arrays import Array, State
from ..games.errors import InputError

FORMAT = 1
MANIFEST = "checkpoint.json"
ARRAY = "$array"  # in a part's JSON, {"$array": NAME} stands for that array of its safetensors
LARGEST_MANIFEST = 2**20  # bytes; a foreign file of that name is never read whole
# What comes of using stored values that have the wrong keys, types or sizes.
BAD_JSON = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class UnreadableCheckpointError(InputError):
    """A checkpoint that is damaged, or is in a newer format."""


class Checkpoint:
    """A checkpoint on disk. `"weights" in checkpoint` tells whether it has that part."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading(MANIFEST), self._file(MANIFEST).open("rb") as file:
            manifest = json.loads(file.read(LARGEST_MANIFEST))
            version = int(manifest["format"])
            self._checksums = dict(manifest["crc32"].items()) if version <= FORMAT else {}
        if version > FORMAT:
            raise UnreadableCheckpointError(
                f"The checkpoint {path} is in a newer format ({version}) than this version of "
                f"sparring reads ({FORMAT})."
            )

    def __contains__(self, part: str) -> bool:
        return f"{part}.json" in self._checksums

    def read_all(self) -> dict[str, State]:
        parts = [name.removesuffix(".json") for name in self._checksums if name.endswith(".json")]
        return {part: self.read(part) for part in parts}

    def read(self, part: str) -> State:
        arrays = {}
        if (name := f"{part}.safetensors") in self._checksums:
            with self._reading(name):
                arrays = safetensors.numpy.load_file(self._verified(name))
        with self._reading(name := f"{part}.json"):
            text = self._verified(name).read_bytes()
            return dict(
                json.loads(text, object_hook=lambda it: arrays[it[ARRAY]] if ARRAY in it else it)
            )

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except UnreadableCheckpointError:
            raise
        except OSError as error:
            raise UnreadableCheckpointError(
                f"Can't read {self.path / name}: {_reason(error)}."
            ) from None
        except (SafetensorError, *BAD_JSON):
            raise self._damaged(f"{name} can't be read") from None

    def _verified(self, name: str) -> Path:
        if _checksum(path := self._file(name)) != self._checksums.get(name):
            raise self._damaged(f"{name} doesn't match its checksum")
        return path

    def _file(self, name: str) -> Path:
        path = self.path / name
        if path.parent != self.path or not path.is_file():
            raise self._damaged(f"{name} is missing")
        return path

    def _damaged(self, fault: str) -> UnreadableCheckpointError:
        return UnreadableCheckpointError(f"The checkpoint {self.path} is damaged: {fault}.")


def write_checkpoint(path: Path, parts: Mapping[str, State]) -> None:
    """Make the folder `path`, which appears whole or not at all."""
    with _renamed_when_whole(path) as partial:
        partial.mkdir(parents=True)
        for part, state in parts.items():
            _write_part(partial, part, state)
        checksums = {file.name: _checksum(file) for file in sorted(partial.iterdir())}
        manifest = json.dumps({"format": FORMAT, "crc32": checksums}, indent=2)
        (partial / MANIFEST).write_bytes(manifest.encode())
        for file in partial.iterdir():
            _sync(file)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either its old content or the new."""
    with _renamed_when_whole(path) as partial:
        partial.write_bytes(content)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a read-only folder as one sentence that names `path`."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise OSError(f"Can't write {path}: {_reason(error)}.") from error


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).rpartition(": ")[2].partition(" (os")[0]


def _write_part(folder: Path, part: str, state: State) -> None:
    arrays: dict[str, Array] = {}
    text, tensors = folder / f"{part}.json", folder / f"{part}.safetensors"
    text.write_bytes(json.dumps(_without_arrays(state, part, arrays)).encode())
    if arrays:
        safetensors.numpy.save_file(arrays, tensors)  # with no copy of what may be half the memory
        with suppress(PermissionError):  # FAT and some shared drives have no modes
            shutil.copymode(text, tensors)  # safetensors makes its files private


def _without_arrays(value: Any, place: str, arrays: dict[str, Array]) -> Any:
    """`value` as plain JSON values. Its arrays move to `arrays`, named by their places."""
    match value:
        case np.ndarray() if value.dtype.kind in "biuf":
            arrays[place] = np.asarray(value, order="C")
            return {ARRAY: place}
        case np.number() | np.bool_():
            return value.item()
        case Mapping() if all(isinstance(key, str) and key != ARRAY for key in value):
            return {
                key: _without_arrays(item, f"{place}/{quote(key, safe='')}", arrays)
                for key, item in value.items()
            }
        case list() | tuple():
            return [_without_arrays(item, f"{place}/{i}", arrays) for i, item in enumerate(value)]
        case None | str() | int() | float():
            return value
    raise InputError(
        f"Can't save the {type(value).__name__} at {place}. A state holds numeric arrays, numbers, "
        "text, lists and dicts with text keys."
    )


@contextmanager
def _renamed_when_whole(path: Path) -> Iterator[Path]:
    partial = path.with_name(f".{path.name[:50]}.partial")  # a name has at most 255 bytes
    with writing(path):
        try:
            remove(partial)  # left by a process that was killed here
            yield partial
            _sync(partial)
            partial.replace(path)
            _sync(path.parent)
        finally:
            remove(partial)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 16):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if os.name == "posix":  # nothing else can open a folder, or sync what it has only read
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shared drives can't
                raise
        finally:
            os.close(descriptor)
