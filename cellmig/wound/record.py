"""What a wound fit finds, as plain values that can be saved."""

import math
from typing import NotRequired, TypedDict

from ..arrays import Interval
from ..inference.study import Study
from ..parameters import Parameter
from ..result import Details
from .curves import MEASURES

LAG = Parameter("lag", "lag", "h", limits=(0, math.inf))
HALF_TIME = Parameter("half_time", "time to half closure", "h", logarithmic=True)
DIFFUSIVITY = Parameter("diffusivity", "diffusivity", "µm²/h", logarithmic=True)


class Well(TypedDict):
    """A well's findings, or the `error` for which it has none.

    `start` is its fitted first size. `left_out` has the times of failed masks that would have been fitted.
    """

    id: str
    group: NotRequired[str]
    block: NotRequired[str]
    error: NotRequired[str]
    quantities: NotRequired[dict[str, Interval]]
    start: NotRequired[float]
    left_out: NotRequired[list[float]]


class Ridge(TypedDict):
    """The diffusivity that fits a group's widths at each rate of proliferation."""

    proliferation: list[float]
    diffusivity: list[Interval]


class WoundDetails(Details):
    """`proliferation` is per hour, and None if it was not given. `diffusivity` and `ridges` are by group."""

    measure: str
    proliferation: float | None
    edge_density: float | None
    control: str | None
    wells: list[Well]
    identical: list[list[str]]
    diffusivity: dict[str, Interval]
    ridges: dict[str, Ridge]
    study: Study


def quantities(measure: str) -> list[Parameter]:
    """What is found of each well, the closing rate first."""
    return [MEASURES[measure].rate, HALF_TIME, LAG]


def reference(study: Study) -> str | None:
    """The group that the fit's `parameters` are of: the only one, or the only control."""
    candidates = set(study["controls"].values()) or set(study["groups"])
    return candidates.pop() if len(candidates) == 1 else None
