"""Wounds over time, and the pairs of movement and division that fit them."""

import textwrap
from collections import defaultdict
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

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
    figure, axes = panels(rows, columns, height=3.0 if rows == 1 else 0.6 + 1.5 * rows, sharex=True, sharey=True)
    readings = dict(iter(fit.readings.groupby("replicate", sort=False)))
    for panel, group in zip(axes.flat, groups, strict=False):
        _wells(panel, fit, [(well, readings[well["id"]]) for well in wells[group]])
        if len(wells) > 1:
            panel.set_title(literal("\n".join(textwrap.wrap(group, 80 // columns)[:3])), size="small")
    for panel in axes.flat[len(groups) :]:
        panel.set_visible(False)
    used = fit.readings[fit.readings["fitted"]]
    start, last = used["time"].min(), used.groupby("replicate")["time"].max()
    end = min(fit.readings["time"].max(), start + 2.5 * (last.quantile(0.8) - start) or np.inf)
    axes[0, 0].set_xlim(start - 0.03 * (end - start), start + 1.03 * (end - start))
    axes[0, 0].xaxis.set_major_locator(MaxNLocator(4 if columns > 1 else 8, steps=[1, 2, 5, 10]))
    figure.supxlabel("time (h)", size="medium")
    figure.supylabel(MEASURES[fit.details["measure"]].size.heading, size="medium")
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


def _wells(panel: Axes, fit: WoundFit, wells: list[tuple[Well, pd.DataFrame]]) -> None:
    measure = MEASURES[fit.details["measure"]]
    seen, fitted, wild = [], [], []
    for well, own in wells:
        points = np.column_stack([own["time"], own[measure.size.name]])
        seen.append(points[~own["wild"]])
        wild.append(points[np.isin(points[:, 0], well["left_out"])])
        found, first = well["quantities"], points[0, 0]
        lag = found["lag"]["median"] if "lag" in found else 0
        hours = np.array([0, lag, max(lag, points[own["fitted"], 0].max() - first)])
        gaps = well["start"] - measure.fronts * found[measure.rate.name]["median"] * np.maximum(hours - lag, 0)
        fitted.append(np.column_stack([first + hours, 100 - gaps if measure is CLOSURE else gaps]))
    panel.add_collection(LineCollection(seen, colors=GREY, linewidths=0.7, alpha=0.6))
    if sum(map(len, seen)) <= _MOST_DOTS:
        panel.plot(*np.concatenate(seen).T, ".", color=GREY, markersize=4)
    panel.add_collection(LineCollection(fitted, colors=BLUE, linewidths=1.1, alpha=0.9))
    panel.plot(*np.concatenate(wild).T, "x", color=RED, markersize=4)
