"""What a plan says to people."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...formatting import counted, number
from ...result import Trust
from ..fit import ScratchFit
from .details import Described, PlanDetails, Ranked
from .differing import Imperfections

if TYPE_CHECKING:
    from .result import ScratchPlan


def finding(plan: "ScratchPlan") -> list[str]:
    """What reaches the targets, if any were set, and what teaches the most."""
    best, pilot = plan.designs[0], plan.details["pilot"]
    together = ", with the pilot," if pilot else ""
    return [
        *([_on_target(plan)] if plan.details["target_sd"] else []),
        f"The most informative design is {_in_full(best)}. It is expected to gain "
        f"{number(best['information_gain'])} ± {number(best['error'])} nats over the {'pilot' if pilot else 'prior'}.",
        f"Its expected standard deviations{together} are {_widths(plan, best)}.",
    ]


def trust(details: PlanDetails) -> Trust:
    """What the forecast allows for."""
    if not details["spread"]:
        remedy = "Fit the pilot without --error-free" if details["pilot"] else "Give a pilot"
        return Trust(
            "caution",
            "This is the best case: wells are taken to be alike, and the model to be true. Real wells differ, so "
            "expect wider error bars, and keep several even if one large field ranks as high. "
            f"{remedy} to allow for it.",
        )
    spreads = " and ".join(f"{number(spread)} in {name}" for name, spread in details["spread"].items())
    reason = (
        "The forecast allows for the model's error in the pilot, and for wells that differ, with a standard deviation "
        f"in the logarithm of {spreads}."
    )
    if details["warnings"]:
        return Trust("caution", f"{reason} Read the {counted(len(details['warnings']), 'caveat')} too.")
    return Trust("passed", reason)


def caveats(pilot: ScratchFit | None, imperfections: Imperfections | None) -> list[str]:
    """The pilot's own warnings, after any about what it could not show."""
    if pilot is None:
        return []
    passed_on = [f"In the pilot: {warning}" for warning in pilot.warnings]
    if imperfections and len(pilot.assay().wells) == 1:
        return [
            "One well cannot show how wells differ, so their spread is assumed. A pilot of three would.",
            *passed_on,
        ]
    return passed_on


def labels(designs: Sequence[Described]) -> list[str]:
    """A short name for each design, from the choices in which they differ, or else from its field and wells."""
    parts = [_parts(design) for design in designs]
    differing = [key for key in parts[0] if len({each[key] for each in parts}) > 1]
    return [", ".join(each[key] for key in differing or ("size", "wells")) for each in parts]


def methods(details: PlanDetails, models: Sequence[str], groups: int) -> str:
    """A paragraph for a methods section."""
    start = "the pilot's posterior"
    if priors := details["priors"]:
        by_model = (f"model {model}: {_joined(prior)}" for model, prior in priors.items())
        start = f"the prior ({'; '.join(by_model)})"
    if details["spread"]:
        information = (
            "The slopes and the noise of the fit's statistics were estimated by simulating strips of the field. The "
            "pilot's discrepancy and spread between wells were added to that noise, and the mechanisms and imaging "
            "faults that the pilot showed were integrated out, to give the information about the typical well."
        )
    else:
        information = (
            "At each, the Fisher information of column densities and contacts was estimated by simulating a strip of "
            "the field, and scaled to the imaged area. This assumes that the model is right, that every cell is seen "
            "and that wells share their parameters."
        )
    return (
        "Designs were ranked by their expected information gain about the parameters of the lattice model of Ross "
        f"et al. (2017), with hop rule {' or '.join(models)} and sites of {details['spacing']:g} µm. True values were "
        f"drawn from {start}. {information} Gains and standard deviations are means over the posteriors that a "
        "Gaussian likelihood with that information gives, within each model. Errors are Monte Carlo standard errors "
        f"from {groups} independent groups of true values."
    )


def hours(design: Described) -> str:
    """A schedule, such as 4/8/12 h."""
    times = [f"{time:g}" for time in design["times"]]
    return "/".join(times if len(times) <= 6 else [*times[:2], f"({len(times) - 3} more)", times[-1]]) + " h"


def _on_target(plan: "ScratchPlan") -> str:
    details, quantities = plan.details, plan.details["quantities"]
    targets = ", ".join(
        _width(quantities[name]["label"], sd, quantities[name]["unit"]) for name, sd in details["target_sd"].items()
    )
    if cheapest := plan.cheapest:
        return (
            f"The cheapest design that reaches {targets} is {_in_full(cheapest)}. It images "
            f"{number(cheapest['imaged_area'])} mm² in all, for {_widths(plan, cheapest)}."
        )
    nearest, needed = min(plan.designs, key=lambda design: design["sd_over_target"]), details["wells_needed"]
    advice = f"Try {needed:,} or more such wells." if needed else "No number of such wells would be enough."
    return (
        f"No design reaches {targets}. The nearest is {_in_full(nearest)}, which is "
        f"{number(nearest['sd_over_target'])} times too wide. {advice}"
    )


def _parts(design: Described) -> dict[str, str]:
    return {
        "size": f"{design['columns']} × {design['rows']} sites",
        "wells": counted(design["replicates"], "well"),
        "hours": hours(design),
        "density": f"density {design['density']:g}",
        "sides": "one front" if design["sides"] == 1 else "two fronts",
    }


def _in_full(design: Ranked) -> str:
    across, along = map(number, design["field"])
    template = "{wells} of {size} ({across} µm across the wound, {along} along), with {sides} and {density}"
    return template.format(**_parts(design), across=across, along=along) + f", imaged at 0/{hours(design)}"


def _widths(plan: "ScratchPlan", design: Ranked) -> str:
    widths = plan.widths(design)
    return ", ".join(_width(each.label, widths[name], each.unit) for name, each in plan.columns.items())


def _width(label: str, sd: float, unit: str) -> str:
    return f"{label} {number(sd)} {unit}".rstrip()


def _joined(prior: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {text}" for name, text in prior.items())
