"""Wounds over time, and the pairs of movement and division that fit them."""

import textwrap
from collections import defaultdict
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from ..errors import InputError
from ..wound.curves import CLOSURE, MEASURES
from ..wound.record import DIFFUSIVITY, Well
from ..wound.result import WoundFit
from . import study
from .style import BLUE, COLOURS, GREY, RED, Captioned, literal, panels, styled

MOST_PANELS = 24
_MOST_DOTS = 60  # in a panel


def report_figures(fit: WoundFit) -> list[Captioned]:
    """The figures of a report, in order."""
    caption = (
        "Grey lines are the readings, blue lines are each well's fit over the readings that it used, and red crosses "
        "are failed masks. Look for a fit that misses its readings."
    )
    if len(_groups(fit)) > MOST_PANELS:
        caption += f" These are the first {MOST_PANELS} groups."
    figures = [*study.figures(fit.details["study"]), Captioned("wounds", "Each wound over time", caption, curves(fit))]
    if fit.details["ridges"]:
        caption = (
            "Every pair along a line closes the wounds as fast, so the widths fix neither number. The band allows "
            "for the density at which the edge was drawn. Up to four groups are shown."
        )
        figures.append(Captioned("ridge", "Movement or division?", caption, ridge(fit)))
    return figures


@styled
def curves(fit: WoundFit, groups: list[str] | None = None) -> Figure:
    """A panel for each group, with its wells' readings and fits. By default, of up to the first 24 groups."""
    wells = _groups(fit)
    if unknown := set(groups or []) - set(wells):
        raise InputError(f"No group is called {min(unknown)!r}. The groups are: {', '.join(list(wells)[:20])}.")
    groups = groups or list(wells)[:MOST_PANELS]
    columns = len(groups) if len(groups) <= 4 else 3 if len(groups) in (5, 6, 9) else 4
    rows = -(-len(groups) // columns)
    height = 3.0 if rows == 1 else 0.6 + 1.5 * rows
    margins = {
        "left": 0.13,
        "right": 0.98,
        "bottom": 0.6 / height,
        "top": 1 - 0.4 / height,
        "wspace": 0.1,
        "hspace": 0.4,
    }
    figure, axes = panels(rows, columns, height=height, gridspec_kw=margins)
    figure.set_layout_engine("none")  # shared axes and automatic layout each take seconds for many panels
    size = MEASURES[fit.details["measure"]].size
    readings = dict(iter(fit.readings.groupby("replicate", sort=False)))
    limits = _limits(fit.readings, size.name)
    for index, (panel, group) in enumerate(zip(axes.flat, groups, strict=False)):
        _wells(panel, fit, [(well, readings[well["id"]]) for well in wells[group]])
        panel.set(xlim=limits[0], ylim=limits[1])
        panel.xaxis.set_major_locator(
            MaxNLocator(4, steps=[1, 2, 5, 10]) if index + columns >= len(groups) else NullLocator()
        )
        panel.yaxis.set_major_locator(NullLocator() if index % columns else MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        if len(wells) > 1:
            lines = textwrap.wrap(group, 80 // columns)
            panel.set_title(
                literal("\n…".join([lines[0], lines[-1]]) if lines[2:] else "\n".join(lines)), size="small", y=1
            )
    for panel in axes.flat[len(groups) :]:
        panel.set_visible(False)
    figure.supxlabel("time (h)", size="medium")
    figure.supylabel(size.heading, size="medium")
    return figure


@styled
def ridge(fit: WoundFit) -> Figure:
    """The diffusivity that fits the widths, against the rate of proliferation, for up to four groups."""
    ridges = fit.details["ridges"]
    if not ridges:
        raise InputError("Only a fit of widths with no doubling time has a ridge.")
    figure, axes = panels()
    panel = axes[0, 0]
    for (group, each), colour in zip(ridges.items(), cycle(COLOURS), strict=False):
        found = pd.DataFrame(each["diffusivity"])
        panel.fill_between(each["proliferation"], found["q05"], found["q95"], color=colour, alpha=0.12, linewidth=0)
        panel.plot(each["proliferation"], found["median"], color=colour, label=literal(textwrap.fill(group, 24)))
    panel.set(xlabel="proliferation (per hour)", ylabel=DIFFUSIVITY.heading, yscale="log", xmargin=0)
    study.plain_ticks(panel.yaxis)
    if len(ridges) > 1:
        figure.legend(loc="outside right upper")
    return figure


def _groups(fit: WoundFit) -> dict[str, list[Well]]:
    wells: dict[str, list[Well]] = defaultdict(list, {group: [] for group in fit.details["study"]["groups"]})
    for well in fit.details["wells"]:
        if "quantities" in well:
            wells[well.get("group", "all")].append(well)
    return wells


def _limits(readings: pd.DataFrame, measure: str) -> list[tuple[float, float]]:
    """Of time and size. A long tail of closed wounds is left off."""
    last = readings[readings["fitted"]].groupby("replicate")["time"].max()
    start, sizes = readings["time"].min(), readings.loc[~readings["wild"], measure]
    end = min(readings["time"].max(), start + (2.5 * (last.quantile(0.8) - start) or np.inf))
    spans = [(start, end), (min(0, sizes.min()), max(1, sizes.max()))]
    return [(low - 0.04 * (high - low), high + 0.04 * (high - low)) for low, high in spans]


def _wells(panel: Axes, fit: WoundFit, wells: list[tuple[Well, pd.DataFrame]]) -> None:
    measure = MEASURES[fit.details["measure"]]
    seen, fitted, wild = [], [], []
    for well, own in wells:
        points = np.column_stack([own["time"].to_numpy(), own[measure.size.name].to_numpy()])
        seen.append(points[~own["wild"].to_numpy()])
        wild.append(points[np.isin(points[:, 0], well["left_out"])])
        found, first = well["quantities"], points[0, 0]
        lag = found["lag"]["median"] if "lag" in found else 0
        hours = np.array([0, lag, max(lag, points[own["fitted"].to_numpy(), 0].max() - first)])
        gaps = well["start"] - measure.fronts * found[measure.rate.name]["median"] * np.maximum(hours - lag, 0)
        fitted.append(np.column_stack([first + hours, 100 - gaps if measure is CLOSURE else gaps]))
    panel.add_collection(LineCollection(seen, colors=GREY, linewidths=0.7, alpha=0.6), autolim=False)
    if sum(map(len, seen)) <= _MOST_DOTS:
        panel.plot(*np.concatenate(seen).T, ".", color=GREY, markersize=4)
    panel.add_collection(LineCollection(fitted, colors=BLUE, linewidths=1.1, alpha=0.9), autolim=False)
    panel.plot(*np.concatenate(wild).T, "x", color=RED, markersize=4)
