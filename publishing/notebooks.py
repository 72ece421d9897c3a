"""Each chapter as a notebook that needs only cellmig: for the download button, JupyterLab and Binder.

`python -m publishing.notebooks FOLDER` writes those that FOLDER lacks, and so never overwrites a reader's work.
"""

import ast
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from publishing import prose, runs, sources

QUOTED = re.compile(rf"{sources.EVAL.pattern}|\{{glue:text\}}`([^`]+)`")
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # as JupyterLab and Colab spell it
WELCOME = """\
*This notebook is a chapter of “{book}”, and needs only the package cellmig: the book's page {install} has it.
Change whatever you like, and run it again. The numbers in the text come from folded cells, so they will follow.*"""
SAY = """\
# Lets the text quote computed numbers
from IPython.display import Markdown, display


def say(text, *values):
    for value in values:
        text = text.replace("⟨⟩", str(value), 1)
    display(Markdown(text))"""
GLUE = """\
glued = {}


def glue(name, value, display):
    glued[name] = value

"""
CHECKS = """\
# Checks what the text claims
try:
{checks}
except Exception as difference:
    print("This run differs from the one that the text describes, which is to be expected if you changed something.")
    print("The first claim that no longer holds:", difference)
else:
    print("Everything that the text claims holds in this run.")"""


def forgiving(checks: str) -> str:
    """The chapter's assertions, as a report that raises nothing."""
    tree = ast.parse(checks)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            node.msg = ast.Constant(ast.unparse(node.test))
    return CHECKS.format(checks=textwrap.indent(ast.unparse(tree), "    "))


def is_checks(cell: NotebookNode) -> bool:
    tags = set(cell.metadata.get("tags", []))
    return bool(tags & {"hide-cell", "remove-cell"}) and bool(re.search(r"^\s*assert ", cell.source, re.MULTILINE))


def shown(outputs: list[NotebookNode]) -> str:
    text = outputs[-1].data["text/plain"]
    with suppress(ValueError, SyntaxError):
        return str(ast.literal_eval(text))
    return text


def paragraph(text: str, value: Callable[[str], str]) -> NotebookNode:
    """A folded cell that shows this text, with its numbers as the kernel now has them."""
    quoted = [
        sources.expressions(match[0])[0] if match[1] else f"glued[{match[2]!r}]" for match in QUOTED.finditer(text)
    ]
    values = map(value, quoted)
    output = new_output("display_data", {"text/markdown": QUOTED.sub(lambda _: next(values), text)})
    arguments = "".join(f"    {argument},\n" for argument in [repr(QUOTED.sub("⟨⟩", text)), *quoted])
    return new_code_cell(f"# Text\nsay(\n{arguments})", metadata=FOLDED, outputs=[output])


def prose_cells(text: str, value: Callable[[str], str]) -> Iterator[NotebookNode]:
    """A heading starts a cell, since that is what JupyterLab folds. A solution starts folded."""
    for section in re.split(r"^(?=#+ )", text, flags=re.MULTILINE):
        if section.startswith("#### Solution"):
            yield new_markdown_cell("#### Solution", metadata={"jp-MarkdownHeadingCollapsed": True})
            section = section.removeprefix("#### Solution")
        waiting = []
        for block in filter(str.strip, section.split("\n\n")):
            if QUOTED.search(block):
                yield from [new_markdown_cell("\n\n".join(waiting))] if waiting else []
                yield paragraph(block, value)
                waiting = []
            else:
                waiting.append(block)
        yield from [new_markdown_cell("\n\n".join(waiting))] if waiting else []


def notebook(page: Path) -> NotebookNode:
    """With the outputs of the chapter's run, if there is a current one."""
    source, replay, glued = sources.read(page), runs.Replay(page), {}

    def value(expression: str) -> str:
        return shown(glued.get(expression) or replay.value(expression))

    cells, ending = [], []
    for cell in source.cells:
        if cell.cell_type == "markdown":
            cells += prose_cells(prose.plain(cell.source, page), value)
        elif cell.cell_type == "code" and is_checks(cell):
            ending += [new_code_cell(forgiving(cell.source), metadata=FOLDED)]
        elif cell.cell_type == "code":
            outputs = []
            for output in cell.outputs or replay.outputs(cell.source):
                if name := output.get("metadata", {}).get("scrapbook", {}).get("name"):
                    text = output.data["application/papermill.record/text/plain"]
                    glued[f"glued[{name!r}]"] = [new_output("display_data", {"text/plain": text})]
                else:
                    outputs.append(output)
            tags = [tag for tag in cell.metadata.get("tags", []) if tag == "raises-exception"]
            code = cell.source.replace("from myst_nb import glue\n", "")
            cells.append(new_code_cell(code, outputs=outputs, metadata={"tags": tags}))
            if caption := sources.caption(cell):
                figure = prose.targets().get(cell.metadata["mystnb"]["figure"].get("name"))
                cells += prose_cells(f"**{figure.name if figure else 'Figure'}.** {prose.plain(caption, page)}", value)

    welcome = WELCOME.format(book=prose.title(sources.pages()[0]), install=prose.role("ref", "install", page))
    helpers = SAY + f"\n\n\n{GLUE}" * bool(glued)
    cells[:0] = [new_markdown_cell(welcome), new_code_cell(helpers.strip(), metadata=FOLDED)]
    if cited := prose.references(prose.text_of(page)):
        cells.append(new_markdown_cell("\n".join(["## References", "", *cited])))
    if ending:
        cells += [new_markdown_cell("## Checks"), *ending]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


def write_missing(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for page in filter(sources.is_notebook, sources.pages()):
        file = folder / f"{page.stem}.ipynb"
        if not file.exists():
            nbformat.write(notebook(page), file)
        elif file.stat().st_mtime < page.stat().st_mtime:
            print(f"{file} is older than its chapter. Delete it to get the new one.")


if __name__ == "__main__":
    write_missing(Path(sys.argv[1]))
