"""Imports point one way: cli → report → plots → wound → scratch, spheroid → inference."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "cellmig"
BASE = {"tidy", "errors", "arrays", "batches", "compilation", "formatting", "parameters"}
SCIENCE = BASE | {"inference", "result"}
MODELS = SCIENCE | {"scratch", "spheroid", "wound", "power"}
ALLOWED = {
    "errors": set(),
    "arrays": set(),
    "tidy": {"errors"},
    "formatting": set(),
    "parameters": {"arrays"},
    "batches": {"errors"},
    "compilation": {"batches"},
    "files": {"tidy", "errors", "arrays", "formatting", "parameters"},
    "datasets": {"errors", "files", "tidy"},
    "result": {"arrays", "formatting", "files", "report"},  # its notebook display is the one import that points upward
    "inference": BASE,
    "scratch": SCIENCE,
    "spheroid": SCIENCE,
    "wound": SCIENCE | {"scratch"},
    "power": SCIENCE,
    "loading": MODELS | {"files"},
    "plots": MODELS,
    "report": MODELS | {"files", "plots"},
    "cli": MODELS | {"files", "loading", "report"},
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


def wrong_imports(package):
    """For each file at any depth, the parts that it imports and may not."""
    wrong = {}
    for path in [*package.rglob("*.py"), *package.rglob("*.pyi")]:
        place = path.relative_to(package)
        part = Path(place.parts[0]).stem
        if part not in ("__init__", "__main__"):
            imported = imported_parts(path.read_text("utf-8"), ".".join(["cellmig", *place.parent.parts]))
            wrong[place.as_posix()] = imported - {part} - ALLOWED[part]
    return {place: parts for place, parts in wrong.items() if parts}


def test_each_part_imports_only_what_lies_below_it():
    assert wrong_imports(PACKAGE) == {}


@pytest.mark.parametrize(
    ("place", "source", "parts"),
    [
        ("errors.py", "from . import plots", {"plots"}),
        ("scratch/fit.py", "def f():\n    import cellmig.cli", {"cli"}),
        ("scratch/kernels/block.py", "from ...spheroid.laws import LAWS\nfrom ..rules import RULES", {"spheroid"}),
        ("inference/abc/deep/__init__.pyi", "from .... import wound, errors", {"wound"}),
    ],
)
def test_a_wrong_import_would_be_seen_at_any_depth(tmp_path, place, source, parts):
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / place).write_text(source)
    assert wrong_imports(tmp_path) == {place: parts}


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, cellmig.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "scipy", "pandas", "matplotlib"} & set(loaded)
