"""Sphinx extension: the Python reference. A line `% api MODULE` in a page lists that module's public names.

An argument that its docstring does not describe takes its meaning from `chapters/reference/arguments.toml`. An example
is the first `python` block of the manual that calls the function, and `tests/test_install.py` runs those blocks.
"""

import ast
import inspect
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterator
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from publishing import sources

REFERENCE = sources.ROOT / "chapters" / "reference"
MARKER = re.compile(r"^% api (\S+)(?: without (.*))?$", re.MULTILINE)


class Example(NamedTuple):
    page: Path
    code: str


def members(module_name: str, without: str = "") -> dict[str, Callable[..., Any]]:
    """A package's exported functions and classes, or those that a plain module defines, by their full names."""
    module = import_module(module_name)
    own = [name for name, each in vars(module).items() if getattr(each, "__module__", None) == module_name]
    names = [name for name in getattr(module, "__all__", own) if not name.startswith("_")]
    chosen = {name: getattr(module, name) for name in sorted(names, key=str.lower) if name not in without.split()}
    return {f"{module_name}.{name}": each for name, each in chosen.items() if callable(each)}


def documented() -> dict[str, Callable[..., Any]]:
    markers = MARKER.findall((REFERENCE / "api.md").read_text("utf-8"))
    return {name: each for marker in markers for name, each in members(*marker).items()}


@cache
def glossary() -> dict[str, Any]:
    return tomllib.loads((REFERENCE / "arguments.toml").read_text("utf-8"))


def meaning(name: str, argument: str) -> str | None:
    """From the narrowest table that has it: the function's own, then its class's or module's, then `cellmig`."""
    parts = name.split(".")
    tables = [glossary().get(".".join(parts[:length]), {}) for length in range(len(parts), 0, -1)]
    return next((table[argument] for table in tables if argument in table), None)


def undescribed(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The arguments that the docstring lists under neither `Args` nor `Attributes`."""
    listed = re.findall(r"^ {4}\**(\w+(?:, \w+)*):", inspect.getdoc(function) or "", re.MULTILINE)
    known = {"self", *", ".join(listed).split(", ")}
    return [each for each in inspect.signature(function).parameters.values() if each.name not in known]


def called(code: str, names: dict[str, Any]) -> Iterator[Any]:
    """What this code calls among the things imported from cellmig. Its own imports are added to `names`."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom) and re.match(r"\w+ cellmig", ast.unparse(node)):
            exec(ast.unparse(node), names)
        elif isinstance(node, ast.Call) and re.fullmatch(r"[\w.]+", path := ast.unparse(node.func)):
            first, *rest = path.split(".")
            if first in names:
                target = reduce(getattr, rest, names[first])
                yield getattr(target, "__self__", target)  # a class method stands for its class


@cache
def examples() -> dict[Any, Example]:
    found = {}
    for page in [REFERENCE / "examples.md", *sorted((sources.ROOT / "chapters" / "how-to").glob("*.md"))]:
        names = {}
        for code in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
            for function in called(code, names):
                found.setdefault(function, Example(page, code))
    return found


def listing(marker: re.Match[str]) -> str:
    lines = [f".. currentmodule:: {marker[1]}"]
    for name, each in members(marker[1], marker[2] or "").items():
        if inspect.isclass(each):
            lines += ["", f".. autoclass:: {name}", "   :members:", "   :inherited-members: BaseException, tuple"]
            lines += ["   :exclude-members: build, from_format_1"] if hasattr(each, "from_format_1") else []
        else:
            lines += ["", f".. autofunction:: {name}"]
    return "\n".join(["```{eval-rst}", *lines, "```"])


def fill_in(app, name, source):
    if MARKER.search(source[0]):
        app.env.note_reread()
        source[0] = MARKER.sub(listing, source[0])


def complete_docstring(app, what, name, function, options, lines):
    """Runs after Napoleon has turned the docstring's own sections into fields."""
    if what in ("function", "method"):
        added = [f":param {each.name}: {text}" for each in undescribed(function) if (text := meaning(name, each.name))]
        fields = [place for place, line in enumerate(lines) if re.match(r":(param|returns|raises)\b", line)]
        if fields:
            place = next((place for place in fields if not lines[place].startswith(":param")), len(lines) - 1)
            lines[place:place] = added
        else:
            lines += ["", *added]
    if what in ("function", "class") and (example := examples().get(function)):
        lines += [
            "",
            f"For example (from :doc:`/{sources.page_name(example.page)}`):",
            "",
            ".. code-block:: python",
            "",
        ]
        lines += [*textwrap.indent(example.code, "   ").splitlines(), ""]


def setup(app):
    app.connect("source-read", fill_in)
    app.connect("autodoc-process-docstring", complete_docstring, priority=600)
    return {"parallel_read_safe": True}
