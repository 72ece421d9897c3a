"""A figure with a slider. Its frames are drawn beforehand, so it needs neither a kernel nor a network."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from io import BytesIO
from typing import TypeVar

from matplotlib.figure import Figure
from PIL import Image

from cellmig.errors import InputError
from cellmig.plots.style import styled

Value = TypeVar("Value")
INCHES = 4.2  # narrow enough for its labels to be read on a phone
DOTS_PER_INCH = 170
SHOW_FRAME = (
    "const box = this.closest('.slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((frame, place) => frame.style.display = place == this.value ? '' : 'none');"
    "this.ariaValueText = box.querySelector('b').textContent = frames[this.value].title"
)


@dataclass(frozen=True, repr=False)
class Slider:
    """What `slider` returns. A notebook shows it, and `html` may go into any page."""

    html: str

    def _repr_html_(self) -> str:
        return self.html


def _png(figure: Figure) -> str:
    """With a palette, which makes it a third of the size."""
    drawn, small = BytesIO(), BytesIO()
    figure.set_figwidth(INCHES)
    figure.savefig(drawn, format="png", dpi=DOTS_PER_INCH)
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, format="png")
    return b64encode(small.getvalue()).decode()


@styled
def slider(
    draw: Callable[[Value], Figure], values: Iterable[Value], *, label: str, alt: str, start: Value | None = None
) -> Slider:
    """Draw a figure for each value, and let a slider choose between them.

    Args:
        draw: Makes the figure for one value. Give its axes fixed limits, so that only the data move.
        values: The slider's stops, from left to right.
        label: Names a stop, with braces for its value, such as `"λ = {} µm"`.
        alt: What the figure shows, for readers who cannot see it.
        start: The value shown at first. The first of `values` if left out.
    """
    stops = list(values)
    if not stops or (start is not None and start not in stops):
        raise InputError("A slider needs at least one value, and `start` must be among them.")
    first = 0 if start is None else stops.index(start)
    names = [escape(label.format(value).replace("= -", "= −")) for value in stops]
    frames = [
        f'<img src="data:image/png;base64,{_png(draw(value))}" title="{name}" alt="{escape(alt)} ({name})"'
        f' style="width: 100%;{"" if place == first else " display: none"}">'
        for place, (value, name) in enumerate(zip(stops, names, strict=True))
    ]
    control = (
        f'<input type="range" max="{len(stops) - 1}" value="{first}" autocomplete="off" oninput="{SHOW_FRAME}"'
        f' aria-valuetext="{names[first]}" style="display: block; width: 100%; height: 2.5rem; margin: 0">'
    )
    return Slider(
        f'<div class="slider" style="max-width: 30rem; margin: auto">{"".join(frames)}'
        f'<label style="display: block; text-align: center"><b>{names[first]}</b>{control}</label></div>'
    )
