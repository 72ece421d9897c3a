"""Posteriors of motility and adhesion on their grids, side by side."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from .style import RED, label_row, panels, styled

if TYPE_CHECKING:
    from ..inference.information import GridPosterior


@styled
def grid_posteriors(
    grids: Mapping[tuple[str, str], "GridPosterior"], truths: Mapping[str, Mapping[str, Any]]
) -> Figure:
    """A panel for each `grids[row, truth]`, shaded up to its own peak and labelled with its information gain.

    `truths` names the columns, and gives the motility and adhesion at which two lines cross in each.
    """
    rows = list(dict.fromkeys(row for row, _ in grids))
    figure, axes = panels(len(rows), len(truths), height=0.6 + 1.9 * len(rows), sharex=True)
    for (row, name), grid in grids.items():
        axis = axes[rows.index(row), list(truths).index(name)]
        axis.pcolormesh(*grid.edges, grid.mass.T, cmap="Blues", vmin=0, rasterized=True)
        # A marker would hide a narrow posterior, and be lost in a dark one.
        axis.axvline(truths[name]["motility"], color=RED, linewidth=0.6)
        axis.axhline(truths[name]["adhesion"], color=RED, linewidth=0.6)
        axis.text(0.03, 0.96, f"{grid.information_gain:.2f} nats", transform=axis.transAxes, va="top", size="small")
    for axis, name in zip(axes[0], truths, strict=True):
        axis.set_title(f"Model {name}")
    for row, name in zip(axes, rows, strict=True):
        row[0].set_ylabel("adhesion α")
        label_row(row, name)
    for axis in axes[-1]:
        axis.set_xlabel("motility $P_m$ (per hour)")
    return figure
