"""Figures of runs of the lattice model, and of a scratch fit."""

from collections.abc import Mapping
from itertools import combinations, cycle
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ..arrays import LEVELS
from ..errors import InputError
from ..formatting import number
from ..scratch.assay import thinned
from ..scratch.fit import ScratchFit
from ..scratch.fit.details import WellFit
from ..scratch.runs import Runs, statistic
from . import study
from .style import BLUE, COLOURS, GREY, ORANGE, Captioned, label_row, literal, panels, styled

_ACROSS = "across the wound (µm)"
_ALONG = "along the wound (µm)"
_SHOWN_WELLS, _NAMED_WELLS = 12, 36


def _draw_lattice(axis: Any, sites: np.ndarray, spacing: float) -> Any:
    """`sites` (column, row) is 0 where empty, 1 for a cell, and 2 for a cell to be marked."""
    extent = (0, sites.shape[0] * spacing, 0, sites.shape[1] * spacing)
    colours = ListedColormap(["#F2F2F2", BLUE, ORANGE])
    axis.spines[:].set_visible(False)
    return axis.imshow(sites.T, cmap=colours, vmin=0, vmax=2, origin="lower", extent=extent, interpolation="nearest")


def _heading(fit: ScratchFit, name: str) -> str:
    quantity = fit.details["quantities"][name]
    return literal(f"{quantity['label']} ({quantity['unit']})" if quantity["unit"] else quantity["label"])


def _marked(frames: np.ndarray) -> np.ndarray:
    return (frames > 0).astype(int) + (frames > frames[0].max())


@styled
def lattices(runs: Runs | Mapping[str, Runs], *, replicate: int = 0) -> Figure:
    """Each frame of one replicate, with a row for each named set of runs. Cells new since the start are orange."""
    named = {"": runs} if isinstance(runs, Runs) else runs
    frames, columns, rows = next(iter(named.values())).frames[replicate].shape
    height = len(named) * min(6.4 / frames * rows / columns + 0.15, 4) + 0.8
    figure, axes = panels(len(named), frames, height=height, sharex=True, sharey=True)
    for row, (name, each) in zip(axes, named.items(), strict=True):
        for axis, sites, time in zip(
            row, _marked(each.frames[replicate]), each.assay.wells[replicate].times, strict=True
        ):
            _draw_lattice(axis, sites, each.assay.spacing)
            axis.set_title(f"{time:g} h" if axis in axes[0] else "")
        label_row(row, name)
    figure.supylabel(_ALONG, fontsize="medium")
    figure.supxlabel(_ACROSS, fontsize="medium")
    return figure


@styled
def animation(runs: Runs, *, replicate: int = 0) -> FuncAnimation:
    """The frames of one replicate as a film. In a notebook, show it with ``HTML(film.to_jshtml())``."""
    frames, times = _marked(runs.frames[replicate]), runs.assay.wells[replicate].times
    figure, axes = panels(height=min(6.4 * frames.shape[2] / frames.shape[1] + 0.9, 4))
    image = _draw_lattice(axes[0, 0], frames[0], runs.assay.spacing)
    axes[0, 0].set(xlabel=_ACROSS, ylabel=_ALONG)

    def show(frame: int) -> list[Any]:
        image.set_data(frames[frame].T)
        return [image, axes[0, 0].set_title(f"{times[frame]:.1f} h")]

    return FuncAnimation(figure, show, len(frames), interval=120)


@styled
def density_profiles(runs: Mapping[Any, Runs], *, time: float) -> Figure:
    """The mean density of each column at one time after the start, with a line for each named set of runs."""
    figure, axes = panels()
    for name, each in runs.items():
        profile = statistic(each, "density").sel(time=time).mean("replicate")
        axes[0, 0].plot((profile["column"] - 0.5) * each.assay.spacing, profile, label=literal(name))
    axes[0, 0].set(xlabel=_ACROSS, ylabel=f"share of sites filled at {time:g} h", ylim=(0, None))
    axes[0, 0].legend()
    return figure


@styled
def posterior(fit: ScratchFit, *, truth: Mapping[str, float] | None = None) -> Figure:
    """Each model's posterior: one parameter at a time above, and in pairs below. `truth` is marked in black."""
    probabilities, truth = fit.details["model_probabilities"], truth or {}
    draws = {model: fit.draws(model) for model in probabilities}
    averaged = fit.draws()
    names = [
        "motility" if "motility" in truth else "diffusivity",
        "adhesion" if "adhesion" in averaged else "contact_factor",
    ]
    if "proliferation" in averaged:
        names.append("proliferation")
    pairs = list(combinations(names, 2))
    figure, axes = panels(*((2, 3) if len(names) == 3 else (1, 3)), height=2.4 * (len(names) - 1) + 0.2)
    for (model, table), colour in zip(draws.items(), COLOURS, strict=False):
        label = literal(f"model {model}") + (f", probability {probabilities[model]:.2f}" if len(draws) > 1 else "")
        for axis, name in zip(axes.flat, names, strict=False):
            span = np.quantile(np.concatenate([each[name] for each in draws.values()]), [0.001, 0.999])
            axis.hist(table[name], 30, range=span, density=True, color=colour, alpha=0.55, label=label)
            axis.set(xlabel=_heading(fit, name), yticks=[])
        for axis, (x, y) in zip(axes.flat[len(names) :], pairs, strict=True):
            axis.plot(table[x][:600], table[y][:600], ".", color=colour, alpha=0.3, markersize=3, rasterized=True)
            axis.set(xlabel=_heading(fit, x), ylabel=_heading(fit, y))
    for axis, shown in zip(axes.flat, [*((name,) for name in names), *pairs], strict=True):
        axis.xaxis.set_major_locator(MaxNLocator(3))
        if set(shown) <= set(truth):
            point = [truth[name] for name in shown]
            axis.axvline(*point, color="black") if len(point) == 1 else axis.plot(*point, "k+", markersize=12)
    axes[0, 0].set_ylabel("posterior density")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _well_panels(count: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    figure, axes = panels(rows, columns, height=rows * height * (1 + 0.3 * (3 - columns)) + 0.7, **options)
    for unused in range(count, axes.size):
        axes.flat[unused].remove()
        axes.flat[unused - columns].tick_params(labelbottom=True)
    figure.supxlabel(_ACROSS, fontsize="medium")
    return figure, list(axes.flat[:count])


def _shortened(name: str) -> str:
    return literal(name if len(name) <= 24 else f"…{name[-23:]}")


@styled
def wells(fit: ScratchFit) -> Figure:
    """The data on the lattice: for up to 12 wells, the first frame in blue over the last in orange."""
    occupied = fit.tree["observed_data"].dataset["occupied"]
    occupied = occupied[thinned(range(len(occupied)), _SHOWN_WELLS)]
    aspect = np.clip(occupied.shape[3] / occupied.shape[2], 0.3, 1.5)
    figure, axes = _well_panels(len(occupied), 2 * aspect + 0.3, sharex=True, sharey=True)
    for axis, well, (first, last) in zip(axes, occupied["well"].values, occupied.values, strict=True):
        _draw_lattice(axis, np.ma.masked_where(first < 0, np.where(first > 0, 1, 2 * last)), fit.details["spacing"])
        axis.set_title(_shortened(well), fontsize="small")
    figure.supylabel(_ALONG, fontsize="medium")
    return figure


@styled
def predictions(fit: ScratchFit) -> Figure:
    """For up to 12 wells, the measured density of each column beside the fitted model's 90% band."""
    predicted = fit.tree["predicted"].dataset["density"]
    predicted = predicted[thinned(range(len(predicted)), _SHOWN_WELLS)]
    figure, axes = _well_panels(len(predicted), 1.7, sharex=True, sharey=True)
    x = (np.arange(predicted.sizes["column"]) + 0.5) * fit.details["spacing"]
    for axis, well, bands in zip(axes, predicted["well"].values, predicted.values, strict=True):
        data = fit.tree["observed_data"].dataset.sel(well=well)
        last = int(data["time"].count()) - 1
        measured = data["density"].values[:, : len(x)]
        hours = [f"{number(time)} h" for time in data["time"].values]
        axis.plot(x, measured[0], color=BLUE, linewidth=0.8, label=f"{hours[0]}, the start")
        for frame, colour in {(last + 1) // 2: GREY, last: ORANGE}.items():
            axis.fill_between(x, bands[0, frame - 1], bands[2, frame - 1], color=colour, alpha=0.3, linewidth=0)
            axis.plot(x, measured[frame], ".", color=colour, markersize=3, label=hours[frame])
        axis.set_title(_shortened(well), fontsize="small")
    figure.supylabel("share of sites filled", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=2)
    return figure


@styled
def groups(fit: ScratchFit) -> Figure:
    """Each well's rates with their 90% intervals, by group, over a band for the group's typical well."""
    details = fit.details
    members: dict[str, list[WellFit]] = {}
    for well in details["wells"]:
        members.setdefault(well["group"], []).append(well)
    if not members:
        raise InputError("This fit took its wells as identical, so they have no rates of their own.")
    names = [name for name in ("diffusivity", "proliferation") if name in details["wells"][0]["parameters"]]
    height = min(1.2 + 0.22 * len(details["wells"]), 9)
    figure, axes = panels(1, len(names), height=max(height, 2), sharey=True)
    ordered = [well for own in members.values() for well in own]
    for axis, name in zip(axes[0], names, strict=True):
        first = 0
        for (group, own), colour in zip(members.items(), cycle(COLOURS)):
            low, middle, high = np.array([[well["parameters"][name][level] for well in own] for level in LEVELS])
            rows = first + np.arange(len(own))
            axis.errorbar(middle, rows, xerr=[middle - low, high - middle], fmt=".", color=colour, linewidth=1)
            if group in details["fits"]:
                band = details["fits"][group]["parameters"][name]
                axis.fill_betweenx(
                    [first - 0.45, rows[-1] + 0.45], band["q05"], band["q95"], color=colour, alpha=0.2, linewidth=0
                )
            first += len(own)
        axis.set_xlabel(_heading(fit, name))
    axes[0, 0].set_xscale("log")
    axes[0, 0].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=6))
    axes[0, 0].xaxis.set_major_formatter(lambda value, _: number(value))
    axes[0, 0].xaxis.set_minor_locator(NullLocator())
    if len(ordered) <= _NAMED_WELLS:
        axes[0, 0].set_yticks(range(len(ordered)), [_shortened(well["id"]) for well in ordered])
    else:
        sizes = np.array([len(own) for own in members.values()])
        axes[0, 0].set_yticks(sizes.cumsum() - (sizes + 1) / 2, map(_shortened, members))
    axes[0, 0].invert_yaxis()
    return figure


def report_figures(fit: ScratchFit) -> list[Captioned]:
    """The figures of a fit's report, in order."""
    count, details = fit.tree["observed_data"].sizes["well"], fit.details
    some = f" {_SHOWN_WELLS} of the {count} wells are shown." if count > _SHOWN_WELLS else ""
    rows = " Only counts were measured, so places within a column are arbitrary." if details["counts_only"] else ""
    whose = f" for group {details['main']}" if len(details["study"]["groups"]) > 1 else ""
    figures = study.figures(details["study"])
    if len(details["wells"]) > 1:
        caption = "Each well's rates, with 90% intervals. The band is the 90% interval for a typical well of its group."
        figures.append(Captioned("wells", "How the wells differ", caption, groups(fit)))
    return [
        *figures,
        Captioned(
            "fit",
            "The fit beside the data",
            f"Dots are measured densities. If the model is right, nine in ten lie in the band of their colour.{some}",
            predictions(fit),
        ),
        Captioned(
            "posterior",
            "The posterior",
            f"The values that the data allow{whose}. In a slanting cloud, one parameter can stand in for the other.",
            posterior(fit),
        ),
        Captioned(
            "data",
            "The data as read",
            "Cells on the lattice: the first frame in blue, over the last in orange. A wound with one front is turned "
            f"so that its crowded side is on the left.{rows}{some}",
            wells(fit),
        ),
    ]
