"""Atomic writes, and the permissions of the files that they replace."""

import os
import stat

import pytest

from diarlib import DiarlibError
from diarlib.io.files import write_atomically, write_text


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o444])
def test_replaced_file_keeps_mode(tmp_path, mode):
    (path := tmp_path / "x").touch()
    path.chmod(mode)
    write_text("new", path)
    assert path.read_text() == "new"
    assert get_mode(path) == mode


def test_replaced_file_keeps_group(tmp_path):
    groups = {os.getgid() + 1} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not groups:
        pytest.skip("needs membership of a second group")
    (path := tmp_path / "x").touch()
    os.chown(path, -1, min(groups))
    write_text("new", path)
    assert path.stat().st_gid == min(groups)


def test_temporary_file_is_private_before_it_is_written(tmp_path):
    (path := tmp_path / "x").touch(0o600)
    with write_atomically(path) as temporary:
        assert get_mode(temporary) == 0o600


def test_new_file_has_default_mode(tmp_path):
    (tmp_path / "expected").touch()
    write_text("new", tmp_path / "x")
    assert get_mode(tmp_path / "x") == get_mode(tmp_path / "expected")


def test_interrupted_write_keeps_original(tmp_path):
    (path := tmp_path / "x").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as temporary:
        temporary.write_text("partial")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_special_file_is_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "x")
    with pytest.raises(DiarlibError, match="not a regular file"):
        write_text("new", path)
    assert path.is_fifo()
