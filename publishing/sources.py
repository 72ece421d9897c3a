"""The book's pages, as they stand in the repository."""

import re
from pathlib import Path

import jupytext
import yaml
from nbformat import NotebookNode

ROOT = Path(__file__).parents[1]
EVAL = re.compile(r"\{eval\}`([^`]+)`")


def pages() -> list[Path]:
    """The source of every page, in reading order."""
    contents = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
    names = [contents["root"], *(chapter["file"] for part in contents["parts"] for chapter in part["chapters"])]
    return [next(path for suffix in (".md", ".ipynb") if (path := ROOT / f"{name}{suffix}").exists()) for name in names]


def page_name(path: Path) -> str:
    """Such as `chapters/adhesion`."""
    return path.relative_to(ROOT).with_suffix("").as_posix()


def is_executed(path: Path) -> bool:
    """Whether building the book runs this page. A committed .ipynb shows its stored outputs."""
    return path.suffix == ".md" and bool(re.search(r"^```\{code-cell\}", path.read_text("utf-8"), re.MULTILINE))


def is_notebook(path: Path) -> bool:
    return path.suffix == ".ipynb" or is_executed(path)


def read(path: Path) -> NotebookNode:
    return jupytext.read(path, fmt="ipynb" if path.suffix == ".ipynb" else "md:myst")


def caption(cell: NotebookNode) -> str:
    return cell.metadata.get("mystnb", {}).get("figure", {}).get("caption", "")


def expressions(text: str) -> list[str]:
    """The Python expressions whose values this prose quotes."""
    return [re.sub(r"\n\s*", " ", expression) for expression in EVAL.findall(text)]
