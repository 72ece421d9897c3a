"""Figures of runs of the lattice model, and of a scratch fit."""

from collections.abc import Mapping
from itertools import combinations, cycle
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..arrays import LEVELS
from ..scratch.result import QUANTITIES, ScratchFit
from ..scratch.runs import Runs, statistic
from .style import BLUE, COLOURS, GREY, ORANGE, Captioned, label_row, literal, panels, styled

_LABELS = {name: f"{label} ({unit})" if unit else label for name, (label, unit) in QUANTITIES.items()}
_ACROSS = "across the wound (µm)"
_ALONG = "along the wound (µm)"
_SHOWN_WELLS = 12


def _draw_lattice(axis: Any, sites: np.ndarray, spacing: float) -> Any:
    """`sites` (column, row) is 0 where empty, 1 for a cell, and 2 for a cell to be marked."""
    extent = (0, sites.shape[0] * spacing, 0, sites.shape[1] * spacing)
    colours = ListedColormap(["#F2F2F2", BLUE, ORANGE])
    axis.spines[:].set_visible(False)
    return axis.imshow(sites.T, cmap=colours, vmin=0, vmax=2, origin="lower", extent=extent, interpolation="nearest")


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
    names = ["motility" if "motility" in truth else "diffusivity", "adhesion" if len(draws) == 1 else "contact_factor"]
    names += ["proliferation"] * ("proliferation" in fit.draws())
    pairs = list(combinations(names, 2))
    figure, axes = panels(*((2, 3) if len(names) == 3 else (1, 3)), height=2.4 * (len(names) - 1) + 0.2)
    for (model, table), colour in zip(draws.items(), COLOURS, strict=False):
        label = f"model {model}" + (f", probability {probabilities[model]:.2f}" if len(draws) > 1 else "")
        for axis, name in zip(axes.flat, names, strict=False):
            span = np.quantile(np.concatenate([each[name] for each in draws.values()]), [0.001, 0.999])
            axis.hist(table[name], 30, range=span, density=True, color=colour, alpha=0.55, label=label)
            axis.set(xlabel=_LABELS[name], yticks=[])
        for axis, (x, y) in zip(axes.flat[len(names) :], pairs, strict=True):
            axis.plot(table[x][:600], table[y][:600], ".", color=colour, alpha=0.3, markersize=3, rasterized=True)
            axis.set(xlabel=_LABELS[x], ylabel=_LABELS[y])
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


def _title(axis: Any, well: str) -> None:
    axis.set_title(literal(well if len(well) <= 28 else f"…{well[-27:]}"), fontsize="small")


@styled
def wells(fit: ScratchFit) -> Figure:
    """The data on the lattice: for up to 12 wells, the first frame in blue over the last in orange."""
    occupied = fit.tree["observed_data"].dataset["occupied"][:_SHOWN_WELLS]
    aspect = np.clip(occupied.shape[3] / occupied.shape[2], 0.3, 1.5)
    figure, axes = _well_panels(len(occupied), 2 * aspect + 0.3, sharex=True, sharey=True)
    for axis, well, (first, last) in zip(axes, occupied["well"].values, occupied.values, strict=True):
        _draw_lattice(axis, np.ma.masked_where(first < 0, np.where(first > 0, 1, 2 * last)), fit.details["spacing"])
        _title(axis, well)
    figure.supylabel(_ALONG, fontsize="medium")
    return figure


@styled
def predictions(fit: ScratchFit) -> Figure:
    """For up to 12 wells, the measured density of each column beside the fitted model's 90% band."""
    predicted = fit.tree["predicted"].dataset["density"][:_SHOWN_WELLS]
    figure, axes = _well_panels(len(predicted), 1.7, sharex=True, sharey=True)
    x = (np.arange(predicted.sizes["column"]) + 0.5) * fit.details["spacing"]
    for axis, well, bands in zip(axes, predicted["well"].values, predicted.values, strict=True):
        data = fit.tree["observed_data"].dataset.sel(well=well)
        last = int(data["time"].count()) - 1
        measured = data["density"].values[:, : len(x)]
        axis.plot(x, measured[0], color=GREY, linewidth=0.8, label="first frame")
        shown = {(last + 1) // 2: (BLUE, "middle frame"), last: (ORANGE, "last frame")}
        for frame, (colour, label) in shown.items():
            axis.fill_between(x, bands[0, frame - 1], bands[2, frame - 1], color=colour, alpha=0.3, linewidth=0)
            axis.plot(x, measured[frame], ".", color=colour, markersize=3, label=label)
        _title(axis, well)
    figure.supylabel("share of sites filled", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=2)
    return figure


@styled
def groups(fit: ScratchFit) -> Figure:
    """Each well's own estimate with its 90% interval, by group, over a band for the group's mean."""
    comparison = fit.details["comparison"]
    names = [name for name in comparison["wells"][0]["parameters"] if name != "motility"]
    figure, axes = panels(1, len(names), height=min(1.6 + 0.7 * len(comparison["groups"]), 12), sharey=True)
    for axis, name in zip(axes[0], names, strict=True):
        for place, ((group, means), colour) in enumerate(zip(comparison["groups"].items(), cycle(COLOURS))):
            own = [well["parameters"][name] for well in comparison["wells"] if well["group"] == group]
            low, middle, high = np.array([[each[level] for each in own] for level in LEVELS])
            heights = place + np.linspace(-0.4, 0.4, len(own) + 2)[1:-1]
            axis.errorbar(middle, heights, xerr=[middle - low, high - middle], fmt=".", color=colour, linewidth=1)
            if means[name]["q05"] is not None:
                band = means[name]["q05"], means[name]["q95"]
                axis.fill_betweenx([place - 0.4, place + 0.4], *band, color=colour, alpha=0.2, linewidth=0)
        axis.set_xlabel(_LABELS[name])
        axis.xaxis.set_major_locator(MaxNLocator(4))
    axes[0, 0].set_yticks(range(len(comparison["groups"])), map(literal, comparison["groups"]))
    axes[0, 0].invert_yaxis()
    return figure


def report_figures(fit: ScratchFit) -> list[Captioned]:
    """The figures of a fit's report, in order."""
    count, details = fit.tree["observed_data"].sizes["well"], fit.details
    some = f" The first {_SHOWN_WELLS} of {count} wells are shown." if count > _SHOWN_WELLS else ""
    rows = " Only counts per column were measured, so places within a column are arbitrary." * details["counts_only"]
    turned = " A wound with one front is turned so that its crowded side is on the left."
    figures = [
        Captioned(
            "data",
            "The data as read",
            f"Cells on the lattice: the first frame in blue, over the last in orange.{turned}{rows}{some}",
            wells(fit),
        ),
        Captioned(
            "posterior",
            "The posterior",
            "The values that the data allow. A slanting cloud means that one parameter can stand in for the other.",
            posterior(fit),
        ),
        Captioned(
            "fit",
            "The fit beside the data",
            f"Dots are measured densities. If the model is right, nine in ten lie in the band of their colour.{some}",
            predictions(fit),
        ),
    ]
    if details["comparison"]:
        caption = "Each well fitted alone, with its 90% interval. The band is the 90% interval of its group's mean."
        figures.append(Captioned("groups", "The groups", caption, groups(fit)))
    return figures
