"""One law, one error model and one spheroid's readings: a prior, a likelihood and predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import LEVELS, Array
from ..errors import InputError
from ..inference.evidence.importance import Evidence, estimate_evidence
from ..inference.priors import Prior
from ..parameters import Parameter, Priors
from .law import Law
from .laws import find_law, positive
from .noise import RESOLUTION, SCALES, log_density, transition
from .treatment import TREATMENT, treated_radii

ERRORS = ("correlated", "independent")
FIRST_RADIUS_SPREAD = 0.25  # of the logarithm, about the first reading
ERROR_SIZE = 10  # µm: the median of σ's prior
_DURATION = positive("tau", "duration of the errors", "days", 1, 1.5)
_BLOCK = 2**18  # radii computed at once, which bounds the memory


def check_errors(errors: str, scale: str) -> None:
    """Refuse an unknown error model."""
    for name, value, choices in (("errors", errors, ERRORS), ("scale", scale, SCALES)):
        if value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def check_priors(priors: Priors, parameters: Iterable[Parameter]) -> None:
    """Refuse priors for none of these parameters, or for values that a parameter cannot take."""
    known = {each.name: each for each in parameters}
    for name, distribution in Prior(priors).distributions.items():
        if name not in known:
            raise InputError(f"There is a prior for {name!r}, but the parameters are: {', '.join(known)}.")
        (low, high), (least, most) = distribution.support(), known[name].limits
        if low < least or high > most:
            fault = "negative values" if low < 0 <= least else f"values outside {least:g} to {most:g}"
            raise InputError(f"The prior of {name} allows {fault}. Use lognorm, gamma, truncnorm or uniform.")


def added_parameters(first: float, typical: float, errors: str, scale: str) -> tuple[Parameter, ...]:
    """The first radius, σ and any τ. σ's prior is carried to the errors' scale at the `typical` radius."""
    sigma = ERROR_SIZE * float(SCALES[scale].slope(np.asarray(typical)))
    return (
        positive("r0", "first radius", "µm", first, FIRST_RADIUS_SPREAD),
        positive("sigma", "size of the errors", SCALES[scale].unit, sigma),
        *([_DURATION] if errors == "correlated" else []),
    )


class LawModel(ABC):
    """A law on some readings. Arrays of parameters have shape (draws, parameters), in the order of `prior.names`."""

    law: Law
    radii: Array
    priors: Priors
    parameters: tuple[Parameter, ...]
    target_error = 0.02  # of ln Z
    particles: ClassVar[int | None] = None

    @abstractmethod
    def log_likelihood(self, parameters: Array) -> Array:
        """The log density of the readings, for each row."""

    @cached_property
    def prior(self) -> Prior:
        """Each parameter's default prior, unless `priors` has one of that name."""
        return Prior({each.name: self.priors.get(each.name) or each.prior for each in self.parameters})

    def named(self, parameters: Array) -> dict[str, Array]:
        """The columns, by name."""
        return {each.name: column for each, column in zip(self.parameters, parameters.T, strict=True)}

    def ridge(self, logs: Array) -> Array:
        """The law's `ridge`, as `estimate_evidence` takes it. Without one, the ridge is taken to be straight."""
        offsets = np.zeros_like(logs)
        if self.law.ridge:
            columns = self.named(offsets)
            for name, offset in self.law.ridge(self.radii[0], self.radii.max(), self.named(np.exp(logs))).items():
                columns[name][:] = offset
        return offsets

    @property
    def varied(self) -> tuple[str, ...]:
        """The law's own parameters, as against the first radius and the errors."""
        own = {each.name for each in (*self.law.parameters, *self.law.rind_parameters)}
        return tuple(each.name for each in self.parameters if each.name in own)

    def evidence(self, rng: np.random.Generator) -> Evidence:
        """The evidence and the posterior, with draws that also serve under wider priors for the law's parameters."""
        ridge = self.ridge if all(each.logarithmic for each in self.parameters) else None
        return estimate_evidence(
            self.log_likelihood,
            self.prior,
            target_error=self.target_error,
            widened=self.varied,
            ridge=ridge,
            scouts=0,
            particles=self.particles,
            seed=rng,
        )


@dataclass(frozen=True, eq=False)
class GrowthModel(LawModel):
    """A law, or the name of one, for radii (µm) read at ascending, distinct `times` (days).

    Arrays of parameters have shape (draws, parameters), in the order of `prior.names`. `priors` replaces default
    priors, by name. `r0` is the true radius on the day `start`, which is by default the first time. From the day
    `treated_from`, a treatment may kill cells and change the pace of the rest.
    """

    law: Law
    times: Array
    radii: Array
    errors: str = "correlated"
    scale: str = "radius"
    priors: Priors = field(default_factory=dict)
    _: KW_ONLY
    start: float = np.inf
    treated_from: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "law", find_law(self.law))
        check_errors(self.errors, self.scale)
        for name in ("times", "radii"):
            object.__setattr__(self, name, np.array(getattr(self, name), float))
        usable = np.isfinite(self.times).all() and np.isfinite(self.radii).all() and (self.radii > 0).all()
        if not (usable and self.times.shape == self.radii.shape and (np.diff(self.times) > 0).all()):
            raise InputError("A growth model needs one positive radius for each time, and times that ascend.")
        object.__setattr__(self, "start", min(self.start, float(self.times[0])))
        r0, *errors = added_parameters(self._first_radius(), float(np.median(self.radii)), self.errors, self.scale)
        treatment = () if self.treated_from is None else TREATMENT
        object.__setattr__(self, "parameters", (r0, *self.law.parameters, *treatment, *errors))
        check_priors({name: each for name, each in self.priors.items() if name in self.prior.names}, self.parameters)

    def curves(self, parameters: Array, times: Array | None = None) -> Array:
        """The law's radii, shape (draws, times), at the readings' times or at others from the first on."""
        days = (self.times if times is None else np.asarray(times, float)) - self.start
        if times is not None and not (np.isfinite(days).all() and (np.diff(days, prepend=0) >= 0).all()):
            raise InputError(f"The times must ascend from the first reading's, day {self.start:g}, or later.")
        values = self.named(parameters)
        if self.treated_from is None:
            return self.law.radii(values["r0"], days, values)
        return treated_radii(self.law, days, max(self.treated_from - self.start, 0), values)

    def log_likelihood(self, parameters: Array) -> Array:
        """The log density of the radii in µm, whatever the errors' scale, so that all evidences can be compared."""
        gaps, kinds, counts = self._gaps
        scale = SCALES[self.scale]
        observed, rows = scale.of_radius(self.radii), max(1, _BLOCK // len(self.times))
        values = []
        for start in range(0, len(parameters), rows):
            block = parameters[start : start + rows]
            memory, spread = self._transition(gaps, block)
            curves = scale.of_radius(self.curves(block))
            values.append(log_density(observed, curves, kinds, memory, 1 / spread) - np.log(spread) @ counts)
        return np.concatenate(values) + np.log(scale.slope(self.radii)).sum()

    def innovations(self, parameters: Array) -> Array:
        """What each reading adds to the one before, shape (draws, times): standard normal if the model is right."""
        errors = self._errors(parameters)
        memory, spread = self._transition(np.diff(self.times, prepend=-np.inf), parameters)
        return (errors - memory * np.roll(errors, 1, axis=1)) / spread

    def replicate(self, parameters: Array, rng: np.random.Generator, times: Array | None = None) -> Array:
        """New readings, shape (draws, times), with errors of their own."""
        times = self.times if times is None else np.asarray(times, float)
        scale = SCALES[self.scale]
        readings = scale.of_radius(self.curves(parameters, times))
        memory, spread = self._transition(np.diff(times, prepend=-np.inf), parameters)
        error = np.zeros(len(parameters))
        for index in range(len(times)):
            error = memory[:, index] * error + spread[:, index] * rng.standard_normal(len(parameters))
            readings[:, index] += error
        return scale.to_radius(readings)

    def forecast(self, parameters: Array, rng: np.random.Generator, times: Array) -> Array:
        """This spheroid's radius at each time, shape (draws, times), carrying on from its latest reading by then."""
        times = np.asarray(times, float)
        scale = SCALES[self.scale]
        curves = scale.of_radius(self.curves(parameters, times))
        latest = np.searchsorted(self.times, times, side="right").clip(1) - 1
        memory, spread = self._transition(np.maximum(times - self.times[latest], 1e-12), parameters)
        errors = memory * self._errors(parameters)[:, latest] + spread * rng.standard_normal(curves.shape)
        return np.maximum(scale.to_radius(curves + errors), RESOLUTION)

    def band(self, parameters: Array, rng: np.random.Generator, times: Array) -> Array:
        """The `LEVELS` of a repeated experiment, and after the last reading of this spheroid, shape (times, levels)."""
        parameters, past = np.tile(parameters, (4, 1)), times <= self.times[-1]
        parts = [(self.replicate, times[past]), (self.forecast, times[~past])]
        radii = np.hstack([draw(parameters, rng, part) for draw, part in parts if len(part)])
        return np.quantile(radii, list(LEVELS.values()), axis=0).T

    @cached_property
    def _gaps(self) -> tuple[Array, NDArray[np.uint32], Array]:
        """The distinct gaps, which of them each reading follows, and their counts. Most schedules have few."""
        gaps = np.diff(self.times, prepend=-np.inf) if self.errors == "correlated" else np.full(len(self.times), np.inf)
        distinct, kinds, counts = np.unique(gaps.astype(np.float32), return_inverse=True, return_counts=True)
        return distinct.astype(float), kinds.astype(np.uint32), counts.astype(float)

    def _first_radius(self) -> float:
        if self.start == self.times[0]:
            return float(self.radii[0])
        share = min((self.times[0] - self.start) / (self.times[1] - self.times[0]), 2)
        return float(self.radii[0] * (self.radii[0] / self.radii[1]) ** share)

    def _errors(self, parameters: Array) -> Array:
        of_radius = SCALES[self.scale].of_radius
        return of_radius(self.radii) - of_radius(self.curves(parameters))

    def _transition(self, gaps: Array, parameters: Array) -> tuple[Array, Array]:
        values = self.named(parameters)
        sigma, tau = values["sigma"], values.get("tau", np.zeros(len(parameters)))
        return transition(gaps, sigma, tau, RESOLUTION * float(SCALES[self.scale].slope(self.radii.min())))
