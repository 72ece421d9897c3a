"""Writing on a full disk, and under the rules of Windows, which mocks stand in for."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cellmig import InputError
from cellmig.files.saved import check_writable, staged_file


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files as POSIX does")
def test_a_disk_that_fills_gives_an_error_and_leaves_nothing(tmp_path):
    code = """
import resource, numpy, xarray, h5netcdf
from cellmig import InputError
from cellmig.files.saved import write_tree

tree = xarray.DataTree.from_dict({"posterior": xarray.Dataset({"rate": ("draw", numpy.arange(1e5))})})
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    write_tree(tree, "out/result.nc", overwrite=False)
except InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "Cannot write to out: File too large.\n", "")
    assert not list(tmp_path.iterdir())


def test_no_folder_on_the_way_is_private(tmp_path, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode)))
    with staged_file(tmp_path / "new" / "cells.csv", overwrite=False) as staged:
        staged.write_text("x,y")
    assert set(modes) == {0o777}


def test_a_folder_that_refuses_is_asked_once(tmp_path, monkeypatch):
    attempts = []

    def refuse(path, *arguments):
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Access is denied", str(path))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(InputError, match=r"Cannot write to .*: Access is denied"):
        check_writable(tmp_path / "cells.csv", overwrite=False)
    assert len(attempts) == 1


def test_a_file_that_is_open_elsewhere_is_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "summary.csv").write_text("x")

    def refuse(path, *arguments):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match="close it"):
        check_writable(tmp_path / "summary.csv", overwrite=True)
