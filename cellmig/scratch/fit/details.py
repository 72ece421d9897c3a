"""What a scratch fit saves beside its arrays, and how that is made of what 0.1.0 saved."""

import math
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from ...arrays import Array, Interval, interval
from ...inference import study
from ...parameters import Parameter
from ...result import Details
from ..rules import CONTACT_FACTOR, DIFFUSIVITY, MOTILITY, PROLIFERATION

DOUBLING_TIME = Parameter("doubling_time", "doubling time when uncrowded", "h")
CLOSURE_TIME = Parameter("closure_time", "time to close the wound", "h")
COMPARED = (DIFFUSIVITY, MOTILITY, CONTACT_FACTOR, PROLIFERATION)
RESCALED = {MOTILITY.name: DIFFUSIVITY.name}


class Quantity(TypedDict):
    """What people call a quantity, and its unit."""

    label: str
    unit: str


class FitCheck(TypedDict):
    """The test that the model, with no discrepancy, gave the data, and where it misses."""

    passed: bool
    p_value: float
    misses: list[str]


class HeldOutSummary(TypedDict):
    """Each well predicted from the others of its group. Both are None if no well has others.

    `coverage` is the share of its statistics inside their 90% intervals, and `score` their log density, summed.
    """

    coverage: float | None
    score: float | None


class GroupFit(TypedDict):
    """What was found of one group.

    Attributes:
        wells: Their number.
        parameters: Of the typical well.
        derived: Its doubling time and closure time.
        spread: The standard deviation of each rate's logarithm between wells.
        discrepancy: The standard deviation of the model's error, in each kind of statistic.
        effects: The sizes of the mechanisms, of missed cells and of drift.
        adheres: Whether the data show adhesion that neither detection nor the cells' size could mimic.
    """

    wells: int
    parameters: dict[str, Interval]
    derived: dict[str, Interval]
    spread: dict[str, Interval]
    discrepancy: dict[str, Interval]
    effects: dict[str, Interval]
    held_out: HeldOutSummary
    fit_check: FitCheck
    adheres: bool


class WellFit(TypedDict):
    """One well's own parameters."""

    id: str
    group: str
    parameters: dict[str, Interval]


class OtherSpacing(TypedDict):
    """The main group's parameters at another spacing."""

    spacing: float
    collided: float
    parameters: dict[str, Interval]


class ScratchDetails(Details):
    """`fits` has each group's findings. `main` names the group of the posterior: the control, or else the first.

    `fit_check` and `held_out` are of all groups together. `mechanisms` has the weight of each that was tried, and
    `change_time` the hours from the start at which rates could change.
    """

    spacing: float
    across: str
    edges: str
    edge_probabilities: dict[str, float]
    floor: float
    collided: float
    counts_only: bool
    error_free: bool
    model_probabilities: dict[str, float]
    mechanisms: dict[str, float]
    change_time: float | None
    priors: dict[str, dict[str, str]]
    quantities: dict[str, Quantity]
    coverage: dict[str, dict[str, float]]
    fit_check: FitCheck
    held_out: HeldOutSummary
    closure_horizon: float
    simulations: int
    settled: bool
    spacings: list[OtherSpacing]
    control: str | None
    main: str
    fits: dict[str, GroupFit]
    wells: list[WellFit]
    study: study.Study


def intervals(draws: Mapping[str, Array]) -> dict[str, Interval]:
    """The median and 90% interval of each quantity."""
    return {name: interval(values) for name, values in draws.items()}


def derived(draws: Mapping[str, Array], closure: Interval | None) -> dict[str, Interval]:
    """The two times that follow from a fit, where they exist."""
    found = {}
    if PROLIFERATION.name in draws:
        found[DOUBLING_TIME.name] = interval(np.log(2) / np.maximum(draws[PROLIFERATION.name], 1e-12))
    return found | ({CLOSURE_TIME.name: closure} if closure else {})


def described(own: list[Parameter]) -> dict[str, Quantity]:
    """Every quantity of a fit whose rules have these parameters of their `own`, in the order of its tables."""
    parameters = (DIFFUSIVITY, MOTILITY, *own, CONTACT_FACTOR, PROLIFERATION, DOUBLING_TIME, CLOSURE_TIME)
    return {each.name: Quantity(label=each.label, unit=each.unit) for each in parameters}


def details_of_format_1(saved: dict[str, Any], draws: Mapping[str, Array], wells: int) -> dict[str, Any]:
    """0.1.0 took its `wells` as identical, and wrote an infinite time as null."""
    comparison, closure, control = saved.pop("comparison"), saved.pop("closure"), saved["control"]
    each_well = comparison.get("wells", [])
    units = [(well["id"], well["group"], well["parameters"]) for well in each_well]
    unseen = HeldOutSummary(coverage=None, score=None)
    closure = closure and {level: math.inf if value is None else value for level, value in closure.items()}
    parameters = intervals(draws)
    fit = GroupFit(
        wells=wells,
        parameters=parameters,
        derived=derived(draws, closure),
        spread={},
        discrepancy={},
        effects={},
        held_out=unseen,
        fit_check=saved["fit_check"],
        adheres=parameters[CONTACT_FACTOR.name]["q95"] < 1,
    )
    return saved | {
        "error_free": True,
        "mechanisms": {},
        "change_time": None,
        "quantities": described([Parameter("adhesion", "adhesion")]),
        "held_out": unseen,
        "settled": True,
        "main": control or study.ALL,
        "fits": {control or study.ALL: fit},
        "wells": each_well,
        "study": study.from_format_1(comparison, units, COMPARED, control=control, noun="well", rescaled=RESCALED),
    }
