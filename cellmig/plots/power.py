"""The chance of seeing a change, against the size of the experiment."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..power import PowerPlan
from .style import BLUE, GREY, RED, Captioned, panels, styled


def report_figures(plan: PowerPlan) -> list[Captioned]:
    """The figure of a report."""
    caption = "The dashed line is the power asked for, and the red point is the smallest experiment that has it."
    return [Captioned("power", "The chance of a clear result", caption, curve(plan))]


@styled
def curve(plan: PowerPlan) -> Figure:
    """Power against the units in each group."""
    details, table = plan.details, plan.summary()
    figure, axes = panels()
    panel = axes[0, 0]
    panel.axhline(details["target"], color=GREY, linestyle="--", linewidth=0.8)
    panel.plot(table["units_per_group"], table["power"], ".-", color=BLUE)
    panel.plot(details["units_per_group"], details["power"], "o", color=RED)
    spread = f", {details['units_per_group'] // details['blocks']} to a block" if details["blocks"] else ""
    panel.set(xlabel=f"{details['noun']}s in each group{spread}", ylabel="chance of a clear result", ylim=(0, 1.02))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
