"""A result as HTML. Every name from a user's file passes through the templates' autoescape."""

import re
import warnings
from base64 import b64encode
from importlib import import_module
from io import StringIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..formatting import number
from ..result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For each kind of result that has figures, the module of `cellmig.plots` whose `report_figures` lists them.
_PLOTS = {"scratch fit": "scratch", "scratch plan": "designs", "spheroid fit": "spheroid", "wound fit": "wound"}
_HEADINGS = {"q05": "5%", "q95": "95%"}
_MOST_VECTOR_POINTS = 3000  # more than this are drawn as an image, or the page would take seconds to open
_TEMPLATES = Environment(
    loader=PackageLoader("cellmig.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Drawn(NamedTuple):
    """A figure as SVG, and the name of its file."""

    file: str
    heading: str
    caption: str
    svg: str

    @property
    def address(self) -> str:
        """The figure as a data URL. Inside an image, nothing in it can act on the page."""
        return "data:image/svg+xml;base64," + b64encode(self.svg.encode()).decode()


def draw_figures(result: Result) -> list[Drawn]:
    """The result's figures, in the order of the page."""
    if result.kind not in _PLOTS:
        return []
    figures = import_module(f"cellmig.plots.{_PLOTS[result.kind]}").report_figures(result)
    return [
        Drawn(re.sub(r"[^\w-]+", "-", each.name) + ".svg", each.heading, each.caption, _svg(each.figure))
        for each in figures
    ]


def report_html(result: Result, figures: list[Drawn]) -> str:
    """A page that needs no other file and no network."""
    details = result.details
    return _TEMPLATES.get_template("report.html").render(
        **_answer(result),
        title=result.title or result.kind.capitalize(),
        figures=figures,
        notes=details.get("notes", []),
        methods=result.methods(),
        seed=details["seed"],
        versions=result.versions,
    )


def notebook_html(result: Result) -> str:
    """The answer, its caveats and its table, in the notebook's own colours."""
    return _TEMPLATES.get_template("notebook.html").render(**_answer(result))


def _answer(result: Result) -> dict[str, Any]:
    table = result.summary()
    return {
        "verdict": result.verdict(),
        "warnings": result.warnings,
        "headings": [_HEADINGS.get(name, str(name).replace("_", " ")) for name in table.columns],
        "aligned": ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in table.dtypes],
        "rows": [
            [_shown(cell, name) for name, cell in zip(table.columns, row, strict=True)]
            for row in table.itertuples(index=False)
        ],
    }


def _shown(cell: Any, column: str) -> str:
    """A cell to three figures; summary.csv has them all."""
    if isinstance(cell, float):
        return number(cell)
    if cell is None:
        return ""
    return str(cell).replace("_", " ") if column == "quantity" else str(cell)


def _svg(figure: "Figure") -> str:
    import matplotlib as mpl

    for axes in figure.axes:
        points = sum(len(np.asarray(dots.get_offsets())) for dots in axes.collections)
        points += sum(len(np.asarray(line.get_xydata())) for line in axes.lines if line.get_marker() != "None")
        if points * len(figure.axes) > _MOST_VECTOR_POINTS:
            for artist in [*axes.collections, *axes.lines]:
                artist.set_rasterized(True)
    text = StringIO()
    # Labels stay text, which can be edited, and which the browser can set in any script.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cellmig"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(text, format="svg", dpi=200, metadata={"Date": None})
    svg = re.sub(r"font-family: 'DejaVu Sans'(?=[;\"])", r"\g<0>, Verdana, sans-serif", text.getvalue())
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", svg)  # XML forbids these
