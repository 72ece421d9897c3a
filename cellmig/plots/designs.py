"""Figures of a plan: how the candidate experiments rank, and what precision each buys."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from .style import BLUE, GREY, ORANGE, Captioned, panels, styled

if TYPE_CHECKING:
    from ..scratch.plan import ScratchPlan

_MOST_RANKED = 30


@styled
def ranking(plan: "ScratchPlan") -> Figure:
    """The expected information gain of the best designs, with two standard errors of each one's gap to the best."""
    designs, labels = plan.designs[:_MOST_RANKED], plan.labels()[:_MOST_RANKED]
    figure, [[axis]] = panels(height=0.9 + 0.28 * len(designs))
    axis.barh(
        np.arange(len(designs)),
        [design["information_gain"] for design in designs],
        xerr=[2 * design["behind_best_error"] for design in designs],
        color=_colours(plan)[:_MOST_RANKED],
        tick_label=labels,
    )
    axis.set(xlabel="expected information gain (nats)", ylim=(len(designs) - 0.4, -0.6))
    return figure


@styled
def precision(plan: "ScratchPlan") -> Figure:
    """Each parameter's expected standard deviation against the imaged area, with the targets dashed."""
    table, targets = plan.summary(), plan.details["target_sd"]
    repeated = {"diffusivity" if "motility" in targets else "motility", "contact_factor"} - set(targets)
    names = [name for name in plan.columns if name not in repeated]
    rows, columns = -(-len(names) // 2), 2
    figure, axes = panels(rows, columns, height=0.4 + 2.2 * rows)
    for axis, name in zip(axes.flat, names, strict=False):
        axis.scatter(table["imaged_area"], table[f"sd_{name}"], color=_colours(plan))
        for target in (sd for wanted, sd in targets.items() if wanted == plan.columns[name].name):
            axis.axhline(target, color=GREY, linestyle="--")
        axis.set(title=plan.columns[name].heading, xscale="log", yscale="log")
        axis.set(xlabel="imaged area × frames (mm²)", ylabel="expected sd")
        for scale in (axis.xaxis, axis.yaxis):
            scale.set_major_locator(
                LogLocator(subs=(1, 3) if np.ptp(np.log10(scale.get_view_interval())) > 1.5 else (1, 2, 5))
            )
            scale.set_major_formatter(StrMethodFormatter("{x:g}"))
            scale.set_minor_formatter(NullFormatter())
    for axis in axes.flat[len(names) :]:
        axis.remove()
    return figure


def report_figures(plan: "ScratchPlan") -> list[Captioned]:
    """The figures of a plan's report."""
    cheapest = " Orange marks the cheapest design that reaches the targets." if plan.cheapest else ""
    return [
        Captioned(
            "ranking",
            "The ranking",
            "Each nat shrinks the plausible region of the parameters by a factor of 2.7. Whiskers are two standard "
            f"errors of the gap to the best design.{cheapest}",
            ranking(plan),
        ),
        Captioned(
            "precision",
            "Precision for the cost",
            f"One dot for each design: lower is more precise, and further left is cheaper.{cheapest}",
            precision(plan),
        ),
    ]


def _colours(plan: "ScratchPlan") -> list[str]:
    cheapest = plan.cheapest
    return [ORANGE if design == cheapest else BLUE for design in plan.designs]
