"""A comparison in one figure: units as points, with groups' means and effects, or against dose."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..arrays import Array
from ..errors import InputError
from ..formatting import number
from ..inference.study import Study
from ..inference.study.record import shown
from .style import BLUE, COLOURS, GREY, RED, Captioned, literal, panels, styled

_MARKERS = "os^Dv<>P"
_NAME_WIDTH = 26  # characters to a line
_MOST_SERIES = 12


def figures(study: Study) -> list[Captioned]:
    """The figure of a report: the dose curve if there is one, else the effects. None for a single group."""
    if len(study["groups"]) < 2 or not study["quantities"]:
        return []
    points = f"Each small point is a {study['noun']}" + (", with a shape for each block" if _blocks(study)[1:] else "")
    dosed = {group for doses in study["series"].values() for group in doses}
    if (
        dosed == set(study["groups"])
        and max(map(len, study["series"].values())) >= 3
        and len(study["series"]) <= _MOST_SERIES
    ):
        caption = (
            f"{points}. Black points are means with 90% intervals. Where there is a trend, the line and band are the "
            "Hill curve, and the red bar is the EC50's interval if the doses bracket it."
        )
        return [Captioned("groups", "Response to dose", caption, dose_curves(study))]
    caption = f"{points}. Black points are means with 90% intervals."
    if study["differences"]:
        caption += (
            " On the right is each group's effect, with its 90% interval. It is filled and red if it is clear, "
            "allowing for all the comparisons made."
        )
    return [Captioned("groups", "The groups compared", caption, effects(study))]


@styled
def effects(study: Study, quantity: str | None = None) -> Figure:
    """A row for each group: its units and mean, and beside them its effect. By default, of the telling quantity."""
    name, groups = _chosen(study, quantity), list(study["groups"])
    labels = ["\n".join(_wrapped(group)) for group in groups]
    pitch = max(0.2 if len(groups) > 20 else 0.32, 0.16 * max(label.count("\n") + 1 for label in labels) + 0.06)
    columns = 2 if study["differences"] else 1
    height = max(2.0, 1.1 + pitch * len(groups))
    figure, axes = panels(1, columns, height=height, sharey=True, width_ratios=[3, 2][:columns])
    left = axes[0, 0]
    _groups(
        left, study, name, {group: row for row, group in enumerate(groups)}, lambda row, offset: row + 0.28 * offset
    )
    left.set_yticks(range(len(groups)), map(literal, labels))
    left.set(ylim=(len(groups) - 0.4, -0.6), xlabel=_heading(study, name))
    _scale(left, "x", study, name)
    if study["differences"]:
        _effects(axes[0, 1], study, name)
    _legend(figure, study)
    return figure


@styled
def dose_curves(study: Study, quantity: str | None = None) -> Figure:
    """A panel for each series: its units and means against dose, with the Hill curve and the EC50."""
    if not study["series"]:
        raise InputError("This fit has no doses. Give its table a column named dose.")
    name, count = _chosen(study, quantity), len(study["series"])
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, axes = panels(rows, columns, height=0.9 + 2.4 * rows, sharey=True)
    for panel, series in zip(axes.flat, study["series"], strict=False):
        _dose_curve(panel, study, series, name)
    for panel in axes.flat[count:]:
        panel.set_visible(False)
    for panel in axes[:, 0]:
        panel.set_ylabel(_heading(study, name))
    _scale(axes[0, 0], "y", study, name)
    _legend(figure, study)
    return figure


def _effects(panel: Axes, study: Study, name: str) -> None:
    quantity = study["quantities"][name]
    none = 1 if quantity["logarithmic"] else 0
    panel.axvline(none, color=GREY, linewidth=0.8)
    for row, group in enumerate(study["groups"]):
        if found := study["differences"].get(group, {}).get(name):
            limits = found.get("ratio") or {"q05": found["q05"], "median": found["median"], "q95": found["q95"]}
            colour, face = (RED, RED) if found["differs"] else (GREY, "white")
            panel.plot([limits["q05"], limits["q95"]], [row, row], color=colour, linewidth=1.5)
            panel.plot(limits["median"], row, "o", color=colour, markerfacecolor=face)
        elif group in study["controls"].values():
            ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            panel.text(none, row, "control", color=GREY, size="small", ha="center", va="center", bbox=ground)
    panel.tick_params(axis="y", length=0)
    panel.spines["left"].set_visible(False)
    panel.set_xlabel("ratio to control" if quantity["logarithmic"] else "difference from control")
    panel.margins(x=0.15)
    if quantity["logarithmic"]:
        panel.set_xscale("log")
        plain_ticks(panel.xaxis)


def _dose_curve(panel: Axes, study: Study, series: str, name: str) -> None:
    doses = study["series"][series]
    given = sorted({dose for dose in doses.values() if dose > 0})
    zero = given[0] / max(4, (given[-1] / given[0]) ** 0.3)  # where the control is drawn, off the logarithmic scale
    nudge = (given[-1] / zero) ** 0.025
    places = {group: dose or zero for group, dose in doses.items()}
    _groups(panel, study, name, places, lambda dose, offset: dose * nudge**offset, upright=True)
    title = [] if series == "all" else _wrapped(series)
    if response := study["dose_response"].get(series, {}).get(name):
        if curve := response["curve"]:
            panel.fill_between(curve["dose"], curve["q05"], curve["q95"], color=GREY, alpha=0.2, linewidth=0)
            panel.plot(curve["dose"], curve["median"], color=GREY)
        if curve and (ec50 := response["ec50"]):
            height = np.interp(np.log(ec50["median"]), np.log(curve["dose"]), curve["median"])
            panel.plot([ec50["q05"], ec50["q95"]], [height, height], color=RED, linewidth=2.5)
            title.append(f"EC50 {number(ec50['median'])} ({number(ec50['q05'])} to {number(ec50['q95'])})")
        else:
            title.append("a trend, but no EC50" if response["trend"] else "no clear trend")
    panel.set(
        xscale="log",
        xlabel=f"dose ({study['dose_unit']})" if study["dose_unit"] else "dose",
        title=literal("\n".join(title)),
    )
    ticks = given[:: -(-len(given) // (9 if len(study["series"]) == 1 else 4))]
    ticks = [0.0, *ticks] if 0 in doses.values() else ticks
    panel.set_xticks([dose or zero for dose in ticks], map(number, ticks))
    panel.xaxis.set_minor_locator(NullLocator())


def _chosen(study: Study, quantity: str | None) -> str:
    """The quantity asked for, or else the first that shows an effect, or else the first."""
    if quantity is not None:
        if quantity not in study["quantities"]:
            raise InputError(f"{quantity!r} was not compared. These were: {', '.join(study['quantities'])}.")
        return quantity
    clear = {name for own in study["differences"].values() for name, found in own.items() if found["differs"]}
    clear |= {name for own in study["dose_response"].values() for name, found in own.items() if found["trend"]}
    return next(filter(clear.__contains__, shown(study)), shown(study)[0])


def _blocks(study: Study) -> list[str | None]:
    return list(dict.fromkeys(unit["block"] for unit in study["units"]))


def _groups(
    panel: Axes,
    study: Study,
    name: str,
    places: Mapping[str, float],
    beside: Callable[[float, float], float],
    upright: bool = False,
) -> None:
    """Each group's mean at its place, and its units `beside` that, by offsets between −1 and 1."""
    units, means, bars = defaultdict(list), [], []
    for group, place in places.items():
        own = [unit for unit in study["units"] if unit["group"] == group and name in unit["means"]]
        for unit, offset in zip(own, np.linspace(0.5, 1, len(own)) * (-1) ** np.arange(len(own)), strict=True):
            value = np.exp(unit["means"][name]) if study["quantities"][name]["logarithmic"] else unit["means"][name]
            units[unit["block"]].append((value, beside(place, offset)))
        if mean := study["groups"][group].get(name):
            means.append((mean["median"], place))
            bars += [(mean["q05"], place), (mean["q95"], place), (np.nan, np.nan)]

    def columns(points: list[tuple[float, float]]) -> Array:
        return np.reshape(points, (-1, 2)).T[:: -1 if upright else 1]

    for block, (marker, colour) in _looks(study).items():
        panel.plot(*columns(units[block]), marker, color=colour, markersize=4, alpha=0.75, markeredgewidth=0)
    panel.plot(*columns(bars), color="black", linewidth=1.2)
    panel.plot(*columns(means), "o", color="black", markersize=5)


def _looks(study: Study) -> dict[str | None, tuple[str, str]]:
    colours = [BLUE] if len(_blocks(study)) == 1 else [colour for colour in COLOURS if colour not in (RED, GREY)]
    return dict(zip(_blocks(study), zip(cycle(_MARKERS), cycle(colours)), strict=False))


def _legend(figure: Figure, study: Study) -> None:
    looks = _looks(study)
    if 1 < len(looks) <= len(_MARKERS):
        handles = [
            figure.axes[0].plot([], [], marker, color=colour, markersize=4)[0] for marker, colour in looks.values()
        ]
        names = [
            literal(
                textwrap.shorten(f"block {block}" if str(block).isdigit() else str(block), _NAME_WIDTH, placeholder="…")
            )
            for block in looks
        ]
        figure.legend(handles, names, loc="outside upper center", ncols=min(len(looks), 4), handletextpad=0)


def _heading(study: Study, name: str) -> str:
    quantity = study["quantities"][name]
    return f"{quantity['label']} ({quantity['unit']})" if quantity["unit"] else quantity["label"]


def _scale(panel: Axes, direction: str, study: Study, name: str) -> None:
    """A logarithmic axis where ratios are compared. Very wide intervals, as of two units, run off its ends."""
    logarithmic = study["quantities"][name]["logarithmic"]
    values = np.array([unit["means"][name] for unit in study["units"] if name in unit["means"]])
    limits = np.ravel([list(own[name].values()) for own in study["groups"].values() if name in own])
    limits = np.log(np.maximum(limits, 1e-300)) if logarithmic else limits
    span = np.ptp(values) or 0.1
    seen = np.clip([*values, *limits], values.min() - span, values.max() + span)
    ends = np.array([np.nanmin(seen) - 0.08 * span, np.nanmax(seen) + 0.08 * span])
    if logarithmic:
        panel.set(**{f"{direction}scale": "log", f"{direction}lim": np.exp(ends)})
        plain_ticks(panel.xaxis if direction == "x" else panel.yaxis)
    else:
        panel.set(**{f"{direction}lim": ends})


def _wrapped(name: str) -> list[str]:
    """At most three lines. Names mostly differ at their ends, so it is the middle that goes."""
    lines = textwrap.wrap(name, _NAME_WIDTH)
    return lines if len(lines) <= 3 else [lines[0], f"…{lines[-2]}", lines[-1]]


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers."""
    low, high = axis.get_view_interval()
    steps = (1.0,) if high > 200 * low else (1.0, 2.0, 5.0)
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]) if high < 6 * low else LogLocator(subs=steps))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
