"""Compilation with numba: cached on disk, never stale, and announced."""

import ast
import hashlib
import inspect
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from .batches import console

# numba tests a folder with a temporary file. Refused on Windows, Python would try two billion other names.
tempfile.TMP_MAX = min(tempfile.TMP_MAX, 1000)  # type: ignore[misc]


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, without the GIL and cached on disk. For the functions that Python calls.

    numba's cache watches a function's own file alone, so a change to a helper or a constant elsewhere would go unseen.
    The name under which the function is cached therefore carries a digest of all that its file imports.
    """
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_source_digest(Path(inspect.getfile(function)))}"
        try:
            return jit(cache=True)(function)
        except RuntimeError:  # neither the install nor the home folder can be written
            _ANNOUNCER.how_often = "at each start: to keep the result, set NUMBA_CACHE_DIR to a folder of your own"
            return jit()(function)

    return decorate


def helper(function: Callable[..., Any]) -> Any:
    """A function that only compiled code calls. LLVM inlines it, which compiles faster than numba's own inlining."""
    return numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


@cache
def _source_digest(source: Path) -> str:
    sources, new = set[Path](), {source}
    while new:
        sources |= new
        new = set().union(*map(_imported, new)) - sources
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]


@cache
def _imported(source: Path) -> set[Path]:
    """The files that a module's relative imports name."""
    places = []
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = source.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            places += [module, *(module / each.name for each in node.names)]
    return {file for place in places for file in (place.with_suffix(".py"), place / "__init__.py") if file.is_file()}


class _Announcer(event.Listener):
    announced = False
    how_often = "once per install"

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("cellmig.")
        if ours and not self.announced:
            self.announced = True
            console.print(f"Compiling for this processor. It takes a few seconds, {self.how_often}.")

    def on_end(self, compilation: Any) -> None:
        pass


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)
