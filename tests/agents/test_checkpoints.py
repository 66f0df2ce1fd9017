import errno
import json
import os
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sparring.agents.checkpoints import Checkpoint, UnreadableCheckpointError, write_checkpoint
from sparring.agents.run_folders import RunFolder
from sparring.games import InputError

KINDS = st.sampled_from([np.bool_, np.int8, np.int64, np.uint64, np.float32])
TEXT = st.text('a0/%é"\n', max_size=3)
LEAVES = (
    st.none()
    | st.booleans()
    | st.integers(-(2**128), 2**128)
    | st.floats(allow_subnormal=False)
    | TEXT
    | arrays(KINDS, array_shapes(min_dims=0, min_side=0, max_side=3)).map(np.transpose)
)
STATES = st.dictionaries(
    TEXT,
    st.recursive(
        LEAVES, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8
    ),
    max_size=4,
)


def exactly(value):
    match value:
        case np.ndarray():
            return value.dtype, value.shape, value.tobytes()
        case dict():
            return {key: exactly(item) for key, item in value.items()}
        case list():
            return [exactly(item) for item in value]
    return repr(value)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(STATES)
def test_a_state_comes_back_exactly(tmp_path_factory, state):
    path = tmp_path_factory.mktemp("state") / "checkpoint"
    write_checkpoint(path, {"part": state})
    assert exactly(Checkpoint(path).read("part")) == exactly(state)


@pytest.mark.parametrize("value", [object(), {1: 2}, np.array(["text"])])
def test_what_would_need_pickle_is_refused_by_its_place(tmp_path, value):
    with pytest.raises(InputError, match="part/hooks/0"):
        write_checkpoint(tmp_path / "checkpoint", {"part": {"hooks": [value]}})
    assert not list(tmp_path.iterdir())


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path)
    for number in 1, 2:
        folder.add({"part": {"number": number, "array": np.arange(100)}})
    return folder


def newest_number(folder):
    return folder.read_newest(lambda checkpoint: checkpoint.read("part"))["number"]


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "foreign": lambda path: path.write_bytes(b"\x80\x04[" * 100),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "one bit": lambda path: path.write_bytes(
        path.read_bytes()[:-9] + bytes([path.read_bytes()[-9] ^ 1]) + path.read_bytes()[-8:]
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["checkpoint.json", "part.json", "part.safetensors"])
def test_damage_is_named_and_the_checkpoint_before_is_used(folder, caplog, name, damage):
    first, second = folder.checkpoints()
    DAMAGE[damage](second / name)
    assert newest_number(folder) == 1
    assert f"{second} is damaged" in caplog.text
    assert str(first) in caplog.text

    DAMAGE[damage](first / name)
    with pytest.raises(UnreadableCheckpointError, match="000002 is damaged"):
        newest_number(folder)


def test_a_checkpoint_that_is_replaced_while_it_is_read_is_no_fault(folder, caplog):
    def read(checkpoint):
        if checkpoint.path.name == "000002":
            folder.add({"part": {"number": 3}})
            folder.discard(checkpoint.path)
        return checkpoint.read("part")["number"]

    assert (folder.read_newest(read), caplog.text) == (3, "")


def test_a_drive_without_modes_or_syncing_takes_checkpoints(folder, monkeypatch):
    for name, code in ("fsync", errno.EINVAL), ("chmod", errno.EPERM):
        monkeypatch.setattr(os, name, Mock(side_effect=OSError(code, os.strerror(code))))
    folder.add({"part": {"number": 3, "array": np.arange(3)}})
    assert newest_number(folder) == 3


def test_a_newer_format_is_named(folder, caplog):
    (folder.checkpoints()[-1] / "checkpoint.json").write_text(json.dumps({"format": 2}))
    assert newest_number(folder) == 1
    assert "newer format (2)" in caplog.text


def test_a_full_disk_leaves_the_last_checkpoint_and_no_litter(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"Can't write .*000003: No space left on device"):
        folder.add({"part": {"number": 3}})
    assert sorted((folder.path / "checkpoints").iterdir()) == folder.checkpoints()
    assert newest_number(folder) == 2


def test_a_read_only_folder_is_named(folder, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(OSError, match=r"Can't write .*new: Read-only file system"):
        RunFolder(folder.path / "new").locked().__enter__()


def test_every_file_is_as_readable_as_the_others(folder):
    assert len({file.stat().st_mode for file in folder.checkpoints()[-1].iterdir()}) == 1


def test_a_folder_has_one_writer_at_a_time(folder):
    with folder.locked(), pytest.raises(InputError, match="in use"), folder.locked():
        pass
    with folder.locked():
        pass
