"""A parameter's name, label, unit, limits, prior and scale: stated once, and read by everything else."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from .arrays import Array


class Distribution(Protocol):
    """A frozen continuous `scipy.stats` distribution."""

    def support(self) -> tuple[float, float]: ...
    def pdf(self, values: ArrayLike, /) -> Array: ...
    def logpdf(self, values: ArrayLike, /) -> Array: ...
    def cdf(self, values: ArrayLike, /) -> Array: ...
    def ppf(self, levels: ArrayLike, /) -> Array: ...


Priors = Mapping[str, Distribution]


@dataclass(frozen=True)
class Parameter:
    """A number that a model takes, or one that follows from those and is quoted.

    Attributes:
        name: Its key in priors, tables and JSON.
        label: What prose and figures call it.
        unit: Empty for a pure number.
        prior: The default prior. None for a quantity that is not fitted directly.
        limits: The values between which the model has a meaning.
        logarithmic: Whether it is positive, and varies and is compared by factors.
    """

    name: str
    label: str
    unit: str = ""
    prior: Distribution | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    logarithmic: bool = False

    @classmethod
    def from_prior(cls, name: str, prior: Distribution) -> "Parameter":
        """A parameter of a user's model, of which only the prior is known."""
        low, high = map(float, prior.support())
        return cls(name, name.replace("_", " "), "", prior, (low, high), logarithmic=low >= 0 and high == math.inf)

    @property
    def heading(self) -> str:
        """The label with its unit, for an axis or a column."""
        return f"{self.label} ({self.unit})" if self.unit else self.label
