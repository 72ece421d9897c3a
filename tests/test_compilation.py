import os
import subprocess
import sys

import pytest

KERNEL = """
from cellmig.compilation import compiled
from ..rules import STEP

@compiled()
def step():
    return STEP
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "model"
    (folder / "kernels").mkdir(parents=True)
    (folder / "kernels" / "walk.py").write_text(KERNEL)
    (folder / "rules.py").write_text("from . import units\nSTEP = 2 * units.LENGTH")
    (folder / "units.py").write_text("LENGTH = 1")
    return folder


def step_and_cache_hits(package, **variables):
    code = "from model.kernels.walk import step; print(step(), len(step.stats.cache_hits))"
    options = {"cwd": package.parent, "env": os.environ | variables, "text": True}
    return subprocess.check_output([sys.executable, "-B", "-c", code], **options).split()


def test_the_cache_serves_until_a_constant_changes_in_any_file(package):
    assert step_and_cache_hits(package) == ["2", "0"]
    assert step_and_cache_hits(package) == ["2", "1"]
    (package / "units.py").write_text("LENGTH = 3")
    assert step_and_cache_hits(package) == ["6", "0"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not take its cache folder from the environment")
def test_code_runs_where_no_cache_can_be_written(package):
    blocked = package / "kernels" / "__pycache__"
    blocked.touch()  # a file in a folder's place stops even an administrator
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert step_and_cache_hits(package, **variables) == ["2", "0"]
