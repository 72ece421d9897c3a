"""What a plan saves beside its forecasts, and what it says of each design."""

from typing import NotRequired, TypedDict

from ...result import Details
from ..fit.details import Quantity
from .designs import Design


class Described(TypedDict):
    """A `Design`, as it is saved."""

    columns: int
    rows: int
    replicates: int
    times: list[float]
    density: float
    sides: int


class WithinModel(TypedDict):
    """The widths that are expected if one model is the true one."""

    expected_sd: dict[str, float]


class Ranked(Described):
    """A design with its forecast.

    `error` is the Monte Carlo standard error of `information_gain`. All designs face the same truths, so `behind_best`
    has a smaller error of its own. With several models, a rule's own parameter means something else in each, and its
    width is under `models`.
    """

    field: list[float]
    imaged_area: float
    information_gain: float
    error: float
    behind_best: float
    behind_best_error: float
    expected_sd: dict[str, float]
    expected_sd_error: dict[str, float]
    models: dict[str, WithinModel]
    sd_over_target: NotRequired[float]
    meets_target: NotRequired[bool]


class PlanDetails(Details):
    """`designs` are best first, and `own` names the `quantities` that belong to a rule.

    If no design reaches the targets, `wells_needed` is the number with which the nearest would, if any would. `spread`
    and `discrepancy` are what the forecast allowed for, and are empty if it took wells to be alike.
    """

    designs: list[Described]
    spacing: float
    quantities: dict[str, Quantity]
    own: list[str]
    target_sd: dict[str, float]
    wells_needed: int | None
    pilot: bool
    priors: dict[str, dict[str, str]] | None
    spread: dict[str, float]
    discrepancy: dict[str, float]


def described(design: Design) -> Described:
    """The design, to be saved."""
    columns, rows, replicates, times, density, sides = design
    return Described(columns=columns, rows=rows, replicates=replicates, times=[*times], density=density, sides=sides)
