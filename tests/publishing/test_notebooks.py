"""Chapters as readers get them in JupyterLab and by download."""

import ast
import re

import nbformat
import pytest

from publishing import addresses, notebooks, prose, sources

CHAPTERS = list(filter(sources.is_notebook, sources.pages()))
LIVE_FRACTION = sources.ROOT / "chapters" / "live-fraction.md"


@pytest.mark.parametrize("page", CHAPTERS, ids=lambda page: page.stem)
def test_a_notebook_has_no_markup_of_the_book_and_needs_nothing_from_the_repository(page):
    notebook = notebooks.notebook(page)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        assert not re.search(r"\{[a-z:]+\}`|^(```|:::)+\{|^\([\w-]+\)=|\.\./|myst_nb", cell.source, re.MULTILINE)
        if cell.cell_type == "code":
            assert not [node for node in ast.parse(cell.source).body if isinstance(node, ast.Assert)]


def test_citations_equations_and_links_are_written_out(monkeypatch):
    myst = "{cite:t}`milotti2012` {cite:p}`gillespie1977`, {eq}`eq-live-fraction`, {ref}`edges <reservoir>`"
    monkeypatch.delenv("BOOK_URL", raising=False)
    assert prose.plain(myst, LIVE_FRACTION) == "Milotti et al. (2012) (Gillespie, 1977), (1), edges"
    monkeypatch.setenv("BOOK_URL", "https://example.org/book/")
    assert prose.plain(myst, LIVE_FRACTION).endswith(
        "(https://example.org/book/chapters/realisable-assay.html#reservoir)"
    )


def test_solutions_start_folded():
    solutions = [cell for cell in notebooks.notebook(LIVE_FRACTION).cells if cell.source == "#### Solution"]
    assert len(solutions) == LIVE_FRACTION.read_text("utf-8").count("{solution-start}") > 0
    assert all(cell.metadata["jp-MarkdownHeadingCollapsed"] for cell in solutions)


def test_quoted_numbers_follow_the_readers_changes():
    cell, said = notebooks.paragraph('So $\\frac{a}{b}$ is {eval}`f"{a / b:.1f}"`.', lambda expression: "0.5"), []
    names = {"a": 3, "b": 2}
    exec(notebooks.SAY, names)
    names["display"] = said.append
    exec(cell.source, names)
    assert cell.outputs[0].data["text/markdown"] == "So $\\frac{a}{b}$ is 0.5."
    assert said[0].data == "So $\\frac{a}{b}$ is 1.5."


@pytest.mark.parametrize(("zeta", "report"), [(92, "Everything that the text claims holds"), (300, "zeta < 100")])
def test_the_checks_report_and_do_not_raise(zeta, report, capsys):
    exec(notebooks.forgiving("assert zeta > 0\nassert zeta < 100"), {"zeta": zeta})
    assert report in capsys.readouterr().out


def test_a_readers_notebook_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "notebook", lambda page: nbformat.v4.new_notebook())
    (tmp_path / "adhesion.ipynb").write_text("my work")
    notebooks.write_missing(tmp_path)
    assert (tmp_path / "adhesion.ipynb").read_text() == "my work"
    assert len(list(tmp_path.iterdir())) == len(CHAPTERS)


def test_the_repository_comes_from_the_environment(monkeypatch):
    for name in ("GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_REF_NAME"):
        monkeypatch.delenv(name, raising=False)
    assert addresses.repository() is addresses.binder("a.ipynb") is None
    monkeypatch.setenv("GITHUB_REPOSITORY", "lab/cells")
    assert addresses.repository() == "https://github.com/lab/cells"
    assert addresses.binder("a.ipynb") == "https://mybinder.org/v2/gh/lab/cells/main?urlpath=lab/tree/notebooks/a.ipynb"
