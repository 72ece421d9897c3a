"""Runs chapters side by side, and keeps each run for as long as nothing that it depends on changes."""

import hashlib
import json
import os
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from publishing import sources

RUNS = sources.ROOT / "_build" / "runs"
CELL_SECONDS = 1200


def steps(notebook: NotebookNode) -> list[NotebookNode]:
    """What a kernel runs, in order: each code cell, and a cell for each expression that the prose quotes."""
    cells = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cells.append(nbformat.v4.new_code_cell(cell.source, metadata={"tags": cell.metadata.get("tags", [])}))
        prose = cell.source if cell.cell_type == "markdown" else sources.caption(cell)
        cells += map(nbformat.v4.new_code_cell, sources.expressions(prose))
    return cells


def digest(*folders: Path) -> str:
    """Of the names and contents of the files in these folders, without Python's and numba's caches."""
    total = hashlib.sha256()
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                total.update(path.relative_to(folder).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()


@cache
def surroundings() -> list[str]:
    """What a run depends on besides its own code: the package, the example data, Python and every library."""
    package = Path(find_spec("cellmig").origin).parent
    libraries = sorted({f"{each.name} {each.version}" for each in distributions()})
    return [digest(package, sources.ROOT / "data"), sys.version, *libraries]


def key(cells: list[NotebookNode]) -> str:
    code = [(cell.source, "raises-exception" in cell.metadata.get("tags", [])) for cell in cells]
    return hashlib.sha256(json.dumps([surroundings(), code]).encode()).hexdigest()


def record(path: Path, cells: list[NotebookNode], seconds: float) -> None:
    """Keep the outputs of a chapter's steps, all of which have run."""
    RUNS.mkdir(parents=True, exist_ok=True)
    unfinished = RUNS / f"{path.stem}.part"
    unfinished.write_text(json.dumps({"key": key(cells), "seconds": seconds, "cells": cells}), "utf-8")
    unfinished.replace(unfinished.with_suffix(".json"))


def last_run(path: Path) -> NotebookNode | None:
    kept = RUNS / f"{path.stem}.json"
    return nbformat.from_dict(json.loads(kept.read_text("utf-8"))) if kept.exists() else None


def current_run(path: Path) -> NotebookNode | None:
    """The last run, unless it is stale."""
    last = last_run(path)
    return last if last and last.key == key(steps(sources.read(path))) else None


def run(path: Path) -> float:
    """Run a chapter in an empty folder, as a reader who downloads it will. Returns the seconds that it took."""
    notebook = nbformat.v4.new_notebook(cells=steps(sources.read(path)))
    start = time.perf_counter()
    with TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=CELL_SECONDS, kernel_name="python3", record_timing=False)
        client.execute(cwd=folder, env=os.environ | {"CELLMIG_QUIET": "1"})
    seconds = time.perf_counter() - start
    record(path, notebook.cells, seconds)
    return seconds


def slowest_first(paths: list[Path]) -> list[Path]:
    """So that no long chapter is left to run alone at the end. One that has never run is judged by its length."""
    return sorted(paths, key=lambda path: (getattr(last_run(path), "seconds", 0), path.stat().st_size), reverse=True)


def run_stale(paths: list[Path]) -> Iterator[tuple[Path, float | BaseException]]:
    """Yields each chapter that had to run, with its seconds or its error. One failure does not stop the others."""
    stale = [path for path in paths if not current_run(path)]
    # Each kernel takes up to a gigabyte, and its fits use every core anyway.
    pool = ThreadPoolExecutor(min(4, os.cpu_count()))
    try:
        running = {pool.submit(run, path): path for path in slowest_first(stale)}
        for done in as_completed(running):
            yield running[done], done.exception() or done.result()
    finally:
        pool.shutdown(cancel_futures=True)


class Replay:
    """Hands out a chapter's outputs in reading order. Without a current run there are none."""

    def __init__(self, path: Path) -> None:
        self._outputs: dict[str, deque[list[NotebookNode]]] = defaultdict(deque)
        self.ran = current_run(path)
        for cell in self.ran.cells if self.ran else []:
            self._outputs[cell.source].append(cell.outputs)

    def outputs(self, code: str) -> list[NotebookNode]:
        return self._outputs[code].popleft() if self.ran else []

    def value(self, expression: str) -> list[NotebookNode]:
        unknown = nbformat.v4.new_output("display_data", {"text/plain": "…"})
        return self.outputs(expression) if self.ran else [unknown]
