"""Extrapolation that shares strength across a group, and allows for every law being wrong.

Everything is in terms of the gain: the logarithm of the factor by which the radius has yet to grow.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from .curves import Curve
from .solver import LARGEST, SMALLEST

# The laws' own error, as standard deviations of the gain. validation/spheroid_forecasts.py shows how these were set.
SHARE_OF_GAIN = 0.2  # of the gain that is predicted
DRIFT = 0.1  # far ahead, even if none is
_FREEDOM = 5  # real curves surprise more often than a normal distribution allows
_LONE_SPREAD = 0.05  # of gains within a group, where there are too few spheroids to tell


class Outlook(NamedTuple):
    """Draws of the gain on the laws' curves, and of the radius without it, which holds the reading's own error."""

    gain: Array
    base: Array

    @classmethod
    def of(cls, last: Array, ahead: Array, reading: Array) -> Self:
        """From the curve at the last reading, the curve on the day in question, and a reading on that day."""
        ahead, reading = ahead.clip(SMALLEST, 100 * LARGEST), reading.clip(SMALLEST, 100 * LARGEST)
        return cls(np.log(ahead / last), last * reading / ahead)

    @property
    def variance(self) -> float:
        """Of the gain, from its central two thirds: its tails can be endless."""
        return float(np.ptp(np.quantile(self.gain, [0.16, 0.84])) / 2) ** 2


def shared_gains(outlooks: Sequence[Outlook], common: Array | None, rng: np.random.Generator) -> list[Array]:
    """The gains of like spheroids, each pulled towards the `common` one as far as its own readings leave it in doubt.

    `common` holds draws from a fit to the cohort. Without them, the spheroids' own draws are pooled.
    """
    centres = np.array([np.median(each.gain) for each in outlooks])
    if common is None:
        if len(outlooks) == 1:
            return [outlooks[0].gain]
        deviations = np.concatenate([each.gain - centre for each, centre in zip(outlooks, centres, strict=True)])
        common = np.median(centres) + rng.choice(deviations, len(outlooks[0].gain))
    between = (np.sum((centres - centres.mean()) ** 2) + _LONE_SPREAD**2) / len(centres)
    gains = []
    for each, centre in zip(outlooks, centres, strict=True):
        own = between / (between + each.variance)
        # Where single curves say little, they share the priors' pull, which the mean curves have mostly overcome.
        freed = centre - (1 - own) * (np.median(centres) - np.median(common))
        gains.append(own * freed + (1 - own) * common + np.sqrt(own) * (each.gain - centre))
    return gains


def extrapolated(curve: Curve, day: float, base: Array, gain: Array, rng: np.random.Generator) -> Array:
    """Draws of the radius on a day, which may be infinite. For a mean curve, that of one more spheroid."""
    ahead, span = max(day - curve.times[-1], 0), curve.times[-1] - curve.start
    reach = 1 - span / (span + ahead)
    error = np.hypot(SHARE_OF_GAIN * min(abs(np.median(gain)), 2), DRIFT * reach)
    radii = base * np.exp(gain + error * rng.standard_t(_FREEDOM, len(gain)))
    if curve.samples is not None:
        late = curve.samples[curve.samples["time"] >= curve.times[-1] - span / 5]
        radii *= rng.choice(late["radius"] / late.groupby("time")["radius"].transform("mean"), len(gain))
    return np.where(radii < LARGEST, radii, np.inf)
