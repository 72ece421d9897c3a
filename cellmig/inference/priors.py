"""Independent priors, and the standard-normal coordinates in which the samplers work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from ..arrays import Array
from ..errors import InputError

SURE_SCORE = 8  # any distribution can be followed this far into its tails; beyond, a probability rounds to 1
_LAST_SCORE = 37  # beyond this, the probability of a tail underflows


@dataclass(frozen=True)
class Prior:
    """A frozen continuous `scipy.stats` distribution for each named parameter.

    Arrays of parameters have shape (draws, parameters), in the order of `names`.
    """

    distributions: Mapping[str, Any]

    def __post_init__(self) -> None:
        for name, distribution in self.distributions.items():
            if not isinstance(getattr(distribution, "dist", None), stats.rv_continuous):
                raise InputError(
                    f"The prior of {name} must be a continuous scipy.stats distribution with its arguments, "
                    "such as uniform(loc=0, scale=60)."
                )
            with np.errstate(all="ignore"):
                quartiles = distribution.ppf([0.25, 0.75])
            if not (np.isfinite(quartiles).all() and quartiles[0] < quartiles[1]):
                raise InputError(f"The prior of {name}, {describe(distribution)}, has impossible arguments.")

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters, in the order of the arrays' columns."""
        return tuple(self.distributions)

    def sample(self, draws: int, rng: np.random.Generator) -> Array:
        """Independent draws, shape (draws, parameters)."""
        return self.from_normal(rng.standard_normal((draws, len(self.names))))

    def log_density(self, parameters: Array) -> Array:
        """Log density of each row; minus infinity outside the prior."""
        return np.sum([each.logpdf(column) for each, column in self._beside(parameters)], axis=0)

    def from_normal(self, scores: Array) -> Array:
        """Map standard-normal scores to parameters. Any score lands inside the prior."""
        return np.stack([_quantile(each, column) for each, column in self._beside(scores)], axis=-1)

    def to_normal(self, parameters: Array) -> Array:
        """The inverse of `from_normal`."""
        return np.stack([score_of(each, column) for each, column in self._beside(parameters)], axis=-1)

    def described(self) -> dict[str, str]:
        """Each parameter's distribution, as one would type it."""
        return {name: describe(distribution) for name, distribution in self.distributions.items()}

    def label(self, row: Array) -> str:
        """One row of parameters with their names, for a message."""
        return ", ".join(f"{name} = {value:.6g}" for name, value in zip(self.names, row, strict=True))

    def _beside(self, values: Array) -> "zip[tuple[Any, Array]]":
        return zip(self.distributions.values(), np.moveaxis(values, -1, 0), strict=True)


def describe(distribution: Any) -> str:
    """A frozen distribution as one would type it, such as ``uniform(loc=0, scale=60)``."""
    arguments = [f"{value:.6g}" for value in distribution.args]
    arguments += [f"{name}={value:.6g}" for name, value in distribution.kwds.items()]
    return f"{distribution.dist.name}({', '.join(arguments)})"


def score_of(distribution: Any, values: Array) -> Array:
    """The standard-normal scores that have the same quantiles as these values."""
    below = distribution.cdf(values)
    scores = np.where(below < 0.5, special.ndtri(below), -special.ndtri(distribution.sf(values)))
    return scores.clip(-_LAST_SCORE, _LAST_SCORE)


def _quantile(distribution: Any, scores: Array) -> Array:
    name = distribution.dist.name
    if name in ("lognorm", "norm", "uniform"):  # in closed form, since `ppf` costs more than many a likelihood
        names = ("s", "loc", "scale") if name == "lognorm" else ("loc", "scale")
        given = dict(zip(names, distribution.args, strict=False)) | distribution.kwds
        if name == "lognorm":
            scores = np.exp(np.clip(given["s"] * scores, -50, 50))
        elif name == "uniform":
            scores = special.ndtr(np.clip(scores, -SURE_SCORE, SURE_SCORE))
        return given.get("loc", 0) + given.get("scale", 1) * scores
    values = np.array(distribution.ppf(special.ndtr(np.clip(scores, -SURE_SCORE, SURE_SCORE))))
    for side, end, inverse in zip((-1, 1), distribution.support(), (distribution.ppf, distribution.isf), strict=True):
        far = side * scores > SURE_SCORE
        if far.any() and np.isinf(end) and _is_light(inverse):
            values[far] = inverse(special.ndtr(-np.minimum(side * scores[far], _LAST_SCORE)))
    return np.clip(values, *distribution.support())


def _is_light(inverse: Callable[[Array], Array]) -> bool:
    """Whether a tail can be followed to its end. A heavy one would give numbers that overflow in a likelihood."""
    with np.errstate(all="ignore"):
        median, sure, last = inverse(special.ndtr([0, -SURE_SCORE, -_LAST_SCORE]))
    return bool(abs(last - median) < 1000 * abs(sure - median))
