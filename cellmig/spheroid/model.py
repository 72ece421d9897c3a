"""One law, one error model and one spheroid's readings: a prior, a likelihood and predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from ..arrays import Array
from ..errors import InputError
from ..inference.priors import Prior
from .laws import LAWS, check_law, radii
from .live import approximate_live_fraction, variable_depth
from .noise import RESOLUTION, SCALES, log_density, transition

ERRORS = ("correlated", "independent")
_BLOCK = 2**16  # radii computed at once, so that they stay in the processor's cache


def check_settings(errors: str, scale: str, priors: Mapping[str, Any]) -> None:
    """Refuse an unknown error model, and priors for no parameter or for impossible values."""
    for name, value, choices in (("errors", errors, ERRORS), ("scale", scale, SCALES)):
        if value not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    known = dict.fromkeys(["r0", *(name for law in LAWS.values() for name in law.medians), "sigma", "tau"])
    for name, distribution in Prior(priors).distributions.items():
        if name not in known:
            raise InputError(f"There is a prior for {name!r}, but the parameters are: {', '.join(known)}.")
        if distribution.support()[0] < 0:
            raise InputError(f"The prior of {name} allows negative values. Use lognorm, gamma, truncnorm or uniform.")


@dataclass(frozen=True, eq=False)
class GrowthModel:
    """A law for radii (µm) read at ascending, distinct `times` (days).

    Arrays of parameters have shape (draws, parameters), in the order of `prior.names`. `r0` is the true radius at
    the first time. `priors` replaces default priors, by name.
    """

    law: str
    times: Array
    radii: Array
    errors: str = "correlated"
    scale: str = "radius"
    priors: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_law(self.law)
        check_settings(self.errors, self.scale, self.priors)
        for name in ("times", "radii"):
            object.__setattr__(self, name, np.array(getattr(self, name), float))
        usable = np.isfinite(self.times).all() and np.isfinite(self.radii).all() and (self.radii > 0).all()
        if not (usable and self.times.shape == self.radii.shape and (np.diff(self.times) > 0).all()):
            raise InputError("A growth model needs one positive radius for each time, and times that ascend.")

    @cached_property
    def prior(self) -> Prior:
        """Log-normal by default. σ's median is 10 µm, carried to the errors' scale at the median radius."""
        sigma = 10 * float(SCALES[self.scale].slope(np.asarray(np.median(self.radii))))
        shapes = {"r0": (self.radii[0], 0.25)} | {name: (median, 1) for name, median in LAWS[self.law].medians.items()}
        shapes |= {"sigma": (sigma, 1)} | ({"tau": (1, 1.5)} if self.errors == "correlated" else {})
        return Prior({name: self.priors.get(name) or stats.lognorm(s=s, scale=m) for name, (m, s) in shapes.items()})

    def curves(self, parameters: Array, times: Array | None = None) -> Array:
        """The law's radii, shape (draws, times), at the readings' times or at others from the first on."""
        since_first = (self.times if times is None else np.asarray(times, float)) - self.times[0]
        if not (np.isfinite(since_first).all() and (np.diff(since_first, prepend=0) >= 0).all()):
            raise InputError(f"The times must ascend from the first reading's, day {self.times[0]:g}, or later.")
        return radii(self.law, since_first, parameters[:, : 1 + len(LAWS[self.law].medians)])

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

    def ridge(self, logs: Array) -> Array:
        """Roughly the ln α and ln δ that fit the data, given the logarithms of λ's. It only guides the samplers.

        Whatever λ is, a curve that fits grows at a set rate when half grown, and levels off near the largest radius.
        """
        offsets = np.zeros_like(logs)
        if self.law == "variable":  # the others' ridges are straight
            large = self.radii.max()
            sizes = np.array([[min(np.sqrt(self.radii[0] * large), 0.8 * large)], [large]])
            lambda0, lambda1, zeta = np.exp(logs[:, 3:6]).T
            depths = variable_depth(sizes, lambda0=lambda0, lambda1=lambda1, zeta=zeta)
            early, late = approximate_live_fraction(sizes, depth=depths).clip(1e-9, 1 - 1e-9)
            turnover = 1 / np.maximum(early - late, 1e-9)  # α + δ, over that rate
            offsets[:, 1:3] = np.log([turnover * (1 - late), turnover * late]).T
        return offsets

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
        latest = np.searchsorted(self.times, times, side="right") - 1
        memory, spread = self._transition(np.maximum(times - self.times[latest], 1e-12), parameters)
        errors = memory * self._errors(parameters)[:, latest] + spread * rng.standard_normal(curves.shape)
        return np.maximum(scale.to_radius(curves + errors), RESOLUTION)

    @cached_property
    def _gaps(self) -> tuple[Array, Any, Array]:
        """The distinct gaps, which of them each reading follows, and their counts. Most schedules have few."""
        gaps = np.diff(self.times, prepend=-np.inf) if self.errors == "correlated" else np.full(len(self.times), np.inf)
        distinct, kinds, counts = np.unique(gaps.astype(np.float32), return_inverse=True, return_counts=True)
        return distinct.astype(float), kinds.astype(np.uint32), counts.astype(float)

    def _errors(self, parameters: Array) -> Array:
        of_radius = SCALES[self.scale].of_radius
        return of_radius(self.radii) - of_radius(self.curves(parameters))

    def _transition(self, gaps: Array, parameters: Array) -> tuple[Array, Array]:
        sigma = parameters[:, self.prior.names.index("sigma")]
        tau = parameters[:, -1] if self.errors == "correlated" else np.zeros(len(parameters))
        return transition(gaps, sigma, tau, RESOLUTION * float(SCALES[self.scale].slope(self.radii.min())))
