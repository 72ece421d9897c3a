"""MyST as the plain Markdown that every notebook viewer shows: references, citations and equations written out."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pybtex.database import Entry, parse_file
from pybtex.richtext import Text

from publishing import addresses, sources

ROLE = re.compile(r"\{(?!eval|glue)([a-z:]+)\}`([^`]+)`")
TARGET = re.compile(r"^\(([\w-]+)\)=\n+(?:#+ (.*))?", re.MULTILINE)
EQUATION = re.compile(r"\$\$ \(([\w-]+)\)")
FIGURE = re.compile(r"""^\s*"?:?name"?: "?(fig-[\w-]+)""", re.MULTILINE)
EXERCISE = re.compile(r"^:label: ([\w-]+)", re.MULTILINE)
BOX = re.compile(r"^(:{3,}|`{3,})\{([\w-]+)\} *(.*)\n((?::\w.*\n)*)((?s:.*?))^\1$", re.MULTILINE)
LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)([\w./#-]+)\)")


@dataclass(frozen=True)
class Target:
    page: Path
    name: str
    """A heading, or such as "Figure 2", counted within its page."""


def text_of(page: Path) -> str:
    if page.suffix == ".md":
        return page.read_text("utf-8")
    named = [(cell, cell.metadata.get("mystnb", {}).get("figure", {})) for cell in sources.read(page).cells]
    return "\n".join(f"{cell.source}\nname: {figure.get('name')}" for cell, figure in named)


@cache
def title(page: Path) -> str:
    cells = [cell.source for cell in sources.read(page).cells if cell.cell_type == "markdown"]
    return re.search(r"^# (.*)", "\n".join(cells), re.MULTILINE)[1]


@cache
def targets() -> dict[str, Target]:
    found = {}
    for page in sources.pages():
        text = text_of(page)
        found |= {label: Target(page, heading or title(page)) for label, heading in TARGET.findall(text)}
        for pattern, form in [(EQUATION, "({})"), (FIGURE, "Figure {}"), (EXERCISE, "Exercise {}")]:
            found |= {label: Target(page, form.format(n)) for n, label in enumerate(pattern.findall(text), 1)}
    return found


@cache
def bibliography() -> dict[str, Entry]:
    files = sorted((sources.ROOT / "chapters" / "reference").glob("*.bib"))
    return {key: entry for file in files for key, entry in parse_file(file).entries.items()}


def unlatex(text: str) -> str:
    return Text.from_latex(text).render_as("text")


def authors(entry: Entry) -> str:
    names = [unlatex(" ".join(person.prelast_names + person.last_names)) for person in entry.persons["author"]]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)


def references(myst: str) -> list[str]:
    """A line for each work that this text cites."""
    cited = {key.strip() for role, keys in ROLE.findall(myst) if role.startswith("cite") for key in keys.split(",")}
    lines = []
    for entry in (bibliography()[key] for key in cited):
        where = [entry.fields.get(field) for field in ("title", "journal", "booktitle", "publisher")]
        doi = f" <https://doi.org/{entry.fields['doi']}>" if "doi" in entry.fields else ""
        lines.append(f"- {authors(entry)} ({entry.fields['year']}). {unlatex('. '.join(filter(None, where)))}.{doi}")
    return sorted(lines)


def link(words: str, page: Path, anchor: str = "") -> str:
    """A notebook may be all that its reader has, so it links to the published site or not at all."""
    address = addresses.published(sources.page_name(page))
    return f"[{words}]({address}#{anchor})" if address else words


def role(kind: str, content: str, page: Path) -> str:
    if kind.startswith("cite"):
        entries = [bibliography()[key.strip()] for key in content.split(",")]
        if kind == "cite:t":
            return ", ".join(f"{authors(entry)} ({entry.fields['year']})" for entry in entries)
        return "(" + "; ".join(f"{authors(entry)}, {entry.fields['year']}" for entry in entries) + ")"
    words, label = re.fullmatch(r"(?:(.*?)\s*<)?([^<>]+)>?", content, re.DOTALL).groups()
    if kind == "term":
        return words or label
    if kind.startswith("py:"):
        return f"`{words or label.rpartition('.')[2]}`"
    if kind == "doc":
        other = next(each for each in sources.pages() if each.stem == label.rpartition("/")[2])
        return link(words or f"“{title(other)}”", other)
    target = targets()[label]
    if kind == "ref":
        return link(words or f"“{target.name}”", target.page, label)
    if kind in ("eq", "numref"):
        return (
            target.name if target.page == page else f"{target.name} of {link(f'“{title(target.page)}”', target.page)}"
        )
    raise ValueError(f"{page.name}: notebooks cannot show the role {{{kind}}}")


def box(match: re.Match[str]) -> str:
    _, kind, heading, options, body = match.groups()
    body = BOX.sub(box, body).strip()
    if kind == "exercise":
        return f"### {targets()[EXERCISE.search(options)[1]].name}\n\n{body}"
    if kind == "solution-start":
        return "#### Solution"
    if kind == "solution":
        return f"#### Solution\n\n{body}"
    if kind in ("solution-end", "grid"):
        return body
    quoted = f"**{heading or kind.capitalize()}**\n\n{body}"
    return "\n".join(f"> {line}".rstrip() for line in quoted.splitlines())


def plain(myst: str, page: Path) -> str:
    """Everything but the computed values, which only a kernel knows."""

    def relink(match: re.Match[str]) -> str:
        file, _, anchor = match[2].partition("#")
        if target := targets().get(file or anchor):
            return link(match[1], target.page, file or anchor)
        return link(match[1], Path(os.path.normpath(page.parent / file)) if file else page, anchor)

    text = re.sub(r"^\([\w-]+\)=\n", "", myst, flags=re.MULTILINE)
    text = EQUATION.sub(lambda match: rf"\qquad {targets()[match[1]].name}" + "\n$$", text)
    text = LINK.sub(relink, BOX.sub(box, text))
    return ROLE.sub(lambda match: role(match[1], match[2], page), text).strip()
