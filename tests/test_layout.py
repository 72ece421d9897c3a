"""Imports point one way: cli → report → plots → scratch, spheroid → inference."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "cellmig"
BASE = {"errors", "arrays", "batches", "compilation", "parameters"}
SCIENCE = BASE | {"inference", "result"}
ALLOWED = {
    "errors": set(),
    "arrays": set(),
    "parameters": {"arrays"},
    "batches": {"errors"},
    "compilation": {"batches"},
    "files": {"errors", "arrays", "parameters"},
    "datasets": {"errors", "files"},
    "result": {"arrays", "files", "report"},  # a result's notebook display is the one import that points upward
    "inference": BASE,
    "scratch": SCIENCE,
    "spheroid": SCIENCE,
    "loading": SCIENCE | {"files", "scratch", "spheroid"},
    "plots": SCIENCE | {"scratch", "spheroid"},
    "report": SCIENCE | {"files", "scratch", "spheroid", "plots"},
    "cli": SCIENCE | {"files", "scratch", "spheroid", "report"},
}


def imported_parts(source, package):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name.split(".")[1] for name in names if name.startswith("cellmig.")}


@pytest.mark.parametrize("part", sorted(path.stem for path in PACKAGE.glob("[a-z]*") if path.suffix in ("", ".py")))
def test_each_part_imports_only_what_lies_below_it(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *(PACKAGE / part).rglob("*.py"), *(PACKAGE / part).rglob("*.pyi")]:
        package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
        assert imported_parts(path.read_text("utf-8"), package) - {part} <= ALLOWED[part], path


def test_a_wrong_import_would_be_seen():
    source = "def f():\n    from ..spheroid.laws import LAWS\n    from .. import plots\n    import cellmig.cli"
    assert imported_parts(source, "cellmig.scratch") == {"spheroid", "plots", "cli"}


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, cellmig.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "scipy", "pandas", "matplotlib"} & set(loaded)
