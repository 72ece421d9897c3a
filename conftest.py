"""Lets nbval run the chapters, which are MyST Markdown, and gives tests their shared fixtures."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from cellmig.batches import serial_linear_algebra
from publishing import runs, sources


class Step(IPyNbCell):
    def runtest(self):
        super().runtest()
        self.parent.passed.append(self)


class Chapter(IPyNbFile):
    """nbval always runs a chapter afresh. If all of it passes, the book may show that run and need not repeat it."""

    def collect(self):
        self.nb = sources.read(self.path)
        self.steps, self.passed = [], []
        for number, cell in enumerate(runs.steps(self.nb)):
            options = defaultdict(bool, check_exception="raises-exception" in cell.metadata.get("tags", []))
            self.steps.append(
                Step.from_parent(self, name=f"Cell {number}", cell_num=number, cell=cell, options=options)
            )
        return self.steps

    def setup(self):
        runs.surroundings()  # as they are before the run, in case the package is edited during it
        self.start = time.perf_counter()
        with patch.dict(os.environ, CELLMIG_QUIET="1"):
            super().setup()

    def teardown(self):
        super().teardown()
        if self.passed == self.steps:
            for step in self.steps:
                step.cell.outputs = step.test_outputs
            runs.record(self.path, [step.cell for step in self.steps], time.perf_counter() - self.start)


def pytest_collect_file(file_path, parent):
    if parent.config.option.nbval_lax and sources.is_executed(file_path):
        return Chapter.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb" and not os.environ.get("CELLMIG_DATA"):
            item.add_marker(pytest.mark.skip(reason="the case studies need public data: set CELLMIG_DATA"))


@pytest.fixture(scope="session", autouse=True)
def one_thread_of_linear_algebra():
    """On the small matrices of tests, BLAS's own threads only wait for each other."""
    with serial_linear_algebra():
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets. Tests never download them."""
    if not os.environ.get("CELLMIG_DATA"):
        pytest.skip("needs the public data: set CELLMIG_DATA")
    return Path(os.environ["CELLMIG_DATA"])


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in an empty folder."""
    from cellmig.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cellmig", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run
