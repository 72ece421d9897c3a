"""A result's figures as SVG."""

import re
import warnings
from base64 import b64encode
from importlib import import_module
from io import StringIO
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# For each kind of result that has figures, the module of `cellmig.plots` whose `report_figures` lists them.
_PLOTS = {
    "scratch fit": "scratch",
    "scratch plan": "designs",
    "spheroid fit": "spheroid",
    "wound fit": "wound",
    "power plan": "power",
}
_MOST_VECTOR_POINTS = 3000  # more than this are drawn as an image, or the page would take seconds to open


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
