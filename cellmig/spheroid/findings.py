"""What a spheroid fit finds, as plain values that can be saved, and the quantities that it quotes."""

from typing import NotRequired, TypedDict, final

from ..arrays import Interval
from ..inference.study import Study
from ..parameters import Parameter
from ..result import Details

QUANTITIES = {
    each.name: each
    for each in (
        Parameter("doubling_time", "volume doubling time at the first reading", "days"),
        Parameter("growth_rate", "volume growth rate at the first reading", "per day"),
        Parameter("final_radius", "final radius", "µm", logarithmic=True),
        Parameter("live_fraction", "implied live fraction at the last reading"),
    )
}


class LogEvidence(TypedDict):
    """ln Z with its standard error, the thermodynamic check, and any reason to doubt it."""

    value: float
    error: float
    thermodynamic: float
    doubt: str | None


class Against(TypedDict):
    """ln B of the likeliest law over another, its strength in words, and its range under other priors."""

    log_bayes_factor: float
    kass_raftery: str
    jeffreys: str
    other_priors: list[float]
    least_under: str


class Verdict(TypedDict):
    """The likeliest law, against each of the others."""

    law: str
    against: dict[str, Against]


class Residuals(TypedDict):
    """Whether the likeliest law's errors look as it says that they should."""

    law: str
    passed: bool
    p_value: float
    fault: str | None


class Weighed(TypedDict):
    """Laws weighed on some readings. Everything is by law. A spheroid that shrinks has no probabilities."""

    log_evidence: dict[str, LogEvidence]
    model_probabilities: dict[str, float | None]
    verdict: Verdict | None
    parameters: dict[str, dict[str, Interval]]
    uninformed: dict[str, list[str]]


class Named(TypedDict):
    """Which spheroid."""

    id: str
    group: NotRequired[str]


@final
class Fitted(Named, Weighed):
    """One spheroid. `start` is the day to which its first radius and growth rate refer."""

    start: float
    treated_from: float | None
    quantities: dict[str, Interval]
    forecast: NotRequired[Interval]
    residuals: Residuals
    warnings: list[str]


@final
class Unfitted(Named):
    """A spheroid to which no law was fitted, and why."""

    error: str


class Cores(TypedDict):
    """By law: the depth of the living rind in a spheroid of this `radius`, and the typical miss of the cores, in µm."""

    radius: float
    rind_depth: Interval
    rind_depth_by_law: dict[str, Interval]
    miss: dict[str, float]


class Cohort(Weighed):
    """The laws weighed once, on the mean curves of these `groups`, and on any cores."""

    groups: list[str]
    cores: Cores | None


class SpheroidDetails(Details):
    """`own_laws` has the priors of users' laws, and `priors` those that replaced a default, as one would type them."""

    spheroids: list[Fitted | Unfitted]
    cohort: Cohort | None
    study: Study
    laws: list[str]
    own_laws: dict[str, dict[str, str]]
    errors: str
    scale: str
    priors: dict[str, str]
    from_day: float | None
    end_day: float
    treated_from: float | None
    parts_after: float | None
    forecast_day: float | None
    law_error: bool  # whether extrapolations allow for the laws being wrong, as those of 0.1.0 did not
    control: str | None
