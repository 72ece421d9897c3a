"""One look for every figure, in the book and in reports."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#666666",
)
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY)
WIDTH = 7.2  # inches: the book's column
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.facecolor": "white",  # an opaque ground reads in both of the book's themes
    "figure.figsize": (WIDTH, 3.2),
    "font.size": 10,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "legend.fontsize": "small",
}

Arguments = ParamSpec("Arguments")
Drawing = TypeVar("Drawing")


class Captioned(NamedTuple):
    """A figure of a report. `name` is the stem of its file."""

    name: str
    heading: str
    caption: str
    figure: Figure


def use_style() -> None:
    """Give your own matplotlib figures the book's look."""
    mpl.rcParams.update(STYLE)


def styled(draw: Callable[Arguments, Drawing]) -> Callable[Arguments, Drawing]:
    """Draw in the book's look, and leave the caller's matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawing:
        with mpl.rc_context(STYLE):
            return draw(*args, **kwargs)

    return wrapper


class _NotebookFigure(Figure):
    """pyplot does not hold these, so they need no screen and no closing. A notebook still shows them, once."""

    def _repr_png_(self) -> bytes:
        from io import BytesIO

        image = BytesIO()
        self.savefig(image, format="png", dpi=STYLE["figure.dpi"])
        return image.getvalue()


def panels(rows: int = 1, columns: int = 1, *, height: float = 3.2, **options: Any) -> tuple[Figure, Any]:
    """A figure of the book's width and its axes, always as a (rows, columns) array."""
    figure = _NotebookFigure(figsize=(WIDTH, height))
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def label_row(row: Any, name: str) -> None:
    """Name a row of panels on its right, where the name cannot be read as part of an axis label."""
    row[-1].annotate(literal(name), (1.04, 0.5), xycoords="axes fraction", rotation=-90, va="center")


def literal(name: object) -> str:
    """A name from a user's file, safe as a label: matplotlib reads $...$ as maths, and hides a leading _."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
