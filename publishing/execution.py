"""Sphinx extension: runs the chapters that changed, then fills every page from the kept runs.

myst-nb's own cache overlooks changes to the package and cannot serve `{eval}`, and its inline mode reruns everything.
"""

import os
from pathlib import Path

import myst_nb.sphinx_
from myst_nb.core.execute.base import NotebookClientBase
from nbformat.v4 import new_output
from sphinx.errors import ExtensionError
from sphinx.util import logging

from publishing import runs, sources

LOGGER = logging.getLogger(__name__)


class ReplayingClient(NotebookClientBase):
    def start_client(self):
        if self.path.suffix == ".md":
            self._replay = runs.Replay(self.path)
            self.notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
            written = [cell for cell in sources.read(self.path).cells if cell.cell_type == "code"]
            shown = [cell for cell in self.notebook.cells if cell.cell_type == "code"]
            for source, cell in zip(written, shown, strict=True):
                cell.outputs = self._replay.outputs(source.source)
                if not self._replay.ran and sources.caption(source):  # so that references to the figure hold
                    cell.outputs = [new_output("display_data", {"text/plain": "This draft did not run the chapter."})]

    def eval_variable(self, name):
        return self._replay.value(name)


def run_chapters(app, env, added, changed, removed):
    """With BOOK_CHAPTERS set, only the chapters that it names are run. Others that are stale show no outputs."""
    executed = [path for path in sources.pages() if sources.is_executed(path)]
    names = os.environ.get("BOOK_CHAPTERS", " ".join(path.stem for path in executed)).split()
    if unknown := set(names) - {path.stem for path in sources.pages()}:
        raise ExtensionError(f"_toc.yml has no chapter named {', '.join(sorted(unknown))}")
    failed = []
    for path, outcome in runs.run_stale([path for path in executed if path.stem in names]):
        if isinstance(outcome, BaseException):
            failed.append(f"{path.name}: {outcome}")
        else:
            LOGGER.info("ran %s in %.0f s", path.name, outcome)
    if failed:
        raise ExtensionError("\n".join(failed))

    shown = getattr(env, "shown_runs", {})
    env.shown_runs = {sources.page_name(path): getattr(runs.current_run(path), "key", None) for path in executed}
    return [name for name, key in env.shown_runs.items() if key != shown.get(name)]


def setup(app):
    myst_nb.sphinx_.create_client = lambda notebook, path, config, logger, _: ReplayingClient(
        notebook, Path(path), config, logger
    )
    app.connect("env-get-outdated", run_chapters)
    return {"parallel_read_safe": True}
