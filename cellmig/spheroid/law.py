"""A growth law as a value: its rate, its parameters, and whatever else it can say."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..inference.priors import Prior
from ..parameters import Distribution, Parameter
from .solver import LARGEST, integrate

Values = Mapping[str, Array]  # by parameter, with one value for each curve
OfRadius = Callable[[Array, Values], Array]
RESERVED = ("r0", "sigma", "tau", "kill", "pace", "clearance")  # the fit adds these
_FOR_EVER = 1000.0  # days


class LawError(InputError):
    """A fault in a law, not in the readings. It ends a fit, since every spheroid would meet it."""


@dataclass(frozen=True, eq=False)
class Law:
    """How a spheroid's radius changes. A law of your own needs only a name, a rate and priors.

    Example:
        >>> logistic = Law(
        ...     "logistic",
        ...     rate=lambda radius, days, a, K: a * radius / 3 * (1 - (radius / K) ** 3),
        ...     priors={"a": stats.lognorm(1, scale=0.6), "K": stats.lognorm(1, scale=500)},
        ... )

    Attributes:
        name: Its key in results.
        rate: dr/dt in µm per day, from NumPy arrays: the radius, the days since the first reading, and each parameter
            by name. It is also given the first radius, if it has an argument called `r0`.
        priors: For each parameter, a frozen `scipy.stats` distribution, or a `Parameter` with a label and a unit too.
        label: What figures call it.
        title: What sentences call it.
        meaning: What it says, as a clause.
        solution: A faster way than integrating `rate`. From first radii (curves), days (times), paces (curves) and
            the parameters, it gives the radii (curves, times). A pace multiplies the rate.
        limit: The final radius, from the parameters.
        live_fraction: The live share of the volume, from the radius and the parameters.
        rind: The depth at which the necrotic core starts, from the radius and the parameters.
        rind_parameters: The parameters that only `rind` takes.
        ridge: From the first and the largest radius and the parameters, the logarithms that some of those would need
            in order to fit, up to a constant. It only guides the samplers.
        shared: The same law with parameters that do not depend on the first radius, for groups to share.
        odds_ahead: Its prior odds against any other law, in extrapolations only.
    """

    name: str
    rate: Callable[..., Array]
    priors: Mapping[str, Distribution | Parameter]
    _: KW_ONLY
    label: str = ""
    title: str = ""
    meaning: str = ""
    solution: Callable[[Array, Array, Array, Values], Array] | None = None
    limit: Callable[[Values], Array] | None = None
    live_fraction: OfRadius | None = None
    rind: OfRadius | None = None
    rind_parameters: tuple[Parameter, ...] = ()
    ridge: Callable[[float, float, Values], Values] | None = None
    shared: "Law | None" = None
    odds_ahead: float = 1

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"\w[\w '.+-]*(?<! )", self.name)):
            raise LawError(f"A law's name is made of letters, digits, spaces and hyphens, unlike {self.name!r}.")
        if taken := [name for name in self.priors if name in RESERVED]:
            raise LawError(f"The fit has its own parameter called {taken[0]}. Give that of {self.name} another name.")
        Prior({name: each for name, each in self.priors.items() if not isinstance(each, Parameter)})
        try:
            inspect.signature(self.rate).bind("radius", "days", **dict.fromkeys(self._arguments))
        except (TypeError, ValueError) as error:
            raise LawError(
                f"The rate of {self.name} must be a function of the radius, the days and the parameters that have "
                f"priors, which are {', '.join(self.priors) or 'none'} ({error})."
            ) from error
        object.__setattr__(self, "priors", dict(self.priors))
        object.__setattr__(self, "label", self.label or self.name)
        object.__setattr__(self, "title", self.title or f"the {self.name} law")

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The law's own parameters, without the first radius and the errors."""
        return tuple(
            each if isinstance(each, Parameter) else Parameter.from_prior(name, each)
            for name, each in self.priors.items()
        )

    @property
    def medians(self) -> dict[str, float]:
        """The median of each parameter's default prior."""
        return {each.name: float(each.prior.ppf(0.5)) for each in self.parameters if each.prior}

    def radii(self, start: Array, days: Array, values: Values, *, pace: Array | float = 1, since: float = 0) -> Array:
        """Radii (curves, times) on the `days` after they were `start`, `since` days from the first reading."""
        paces = np.broadcast_to(np.asarray(pace, float), start.shape)
        if self.solution:
            return self.solution(start, days, paces, values)
        with self._explained():
            curves = integrate(self.rate, start, days, {name: values[name] for name in self._arguments}, paces, since)
        if np.isnan(curves[:, -1]).any():
            row = int(np.argmax(np.isnan(curves[:, -1])))
            reached = curves[row, ~np.isnan(curves[row])]
            raise LawError(
                f"The rate of {self.name} is NaN, infinite or too abrupt to follow, at or beyond a radius of "
                f"{reached[-1] if len(reached) else start[row]:.4g} µm, with "
                f"{', '.join(f'{name} = {values[name][row]:.4g}' for name in self._arguments) or 'no parameters'}. "
                "It must be a number at every radius, for all values that the priors allow."
            )
        return curves

    def speed(self, radius: Array, days: Array, values: Values) -> Array:
        """dr/dt, in µm per day."""
        with self._explained():
            return self.rate(radius, days, **{name: values[name] for name in self._arguments})

    def final_radius(self, values: Values) -> Array:
        """The radius at which growth stops. It is infinite if growth does not."""
        if self.limit:
            return self.limit(values)
        late, last = self.radii(values["r0"], np.array([_FOR_EVER / 2, _FOR_EVER]), values).T
        return np.where((last < LARGEST) & (last < 1.1 * late), last, np.inf)

    @property
    def takes_r0(self) -> bool:
        """Whether the rate depends on the first radius."""
        return "r0" in inspect.signature(self.rate).parameters

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            raise LawError(
                f"The rate of {self.name} must take NumPy arrays, leave them unchanged, and give a number for each "
                f"element. Write np.where for if, and np.exp for math.exp ({error})."
            ) from error

    @cached_property
    def _arguments(self) -> tuple[str, ...]:
        return (*self.priors, "r0") if self.takes_r0 else tuple(self.priors)
