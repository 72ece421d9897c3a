"""The chance that a new experiment, as noisy as a pilot, finds a change clear."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ...errors import InputError
from .comparison import FALSE_ALARM_RATE
from .effects import ENOUGH_BLOCKS, Effects
from .linear import Additive, Sample
from .record import Study

_QUANTILES = (np.arange(200) + 0.5) / 200


class Pilot(NamedTuple):
    """How much a replicate scatters, on the compared scale.

    Attributes:
        scatter: Its standard deviation, which was estimated with so many degrees of `freedom`.
        floor: The least that it can be, from its own fit or its own units.
        per_block: If a replicate is a group's mean in a block, the units in that mean.
        level: The controls' mean, or all the groups' if there is no control.
        rate: The rate of false alarms that the quantity is tested at.
    """

    scatter: float
    freedom: float
    floor: float
    per_block: int | None
    level: float
    rate: float

    @classmethod
    def of(cls, study: Study, quantity: str) -> Self:
        """From a study's units. Blocks are the replicates if they were so in the study."""
        controls, described = study["controls"], study["quantities"][quantity]
        sample = Sample.of(study["units"], quantity)
        shared = [len(sample.blocks_of(group) & sample.blocks_of(other)) for group, other in controls.items()]
        blocked = max(shared, default=0) >= ENOUGH_BLOCKS
        fit = Effects(sample, controls).pool(max(shared)).fit if any(shared) else Additive(sample).fit
        if not fit.freedom:
            fit = Additive(sample.unblocked()).fit
        if not fit.freedom:
            raise InputError(f"Power needs the scatter between {study['noun']}s, and no group of this fit has two.")
        reference = sample.only(set(controls.values()) & set(sample.groups) or set(sample.groups))
        return cls(
            scatter=float(np.sqrt(fit.scatter)),
            freedom=fit.freedom,
            floor=float(np.sqrt(np.median(fit.sample.measured))),
            per_block=round(np.median(np.bincount(sample.cells))) if blocked else None,
            level=float(reference.values.mean()),
            rate=FALSE_ALARM_RATE * study["shares"][described["rescales"] or quantity],
        )

    def power(self, change: float, replicates: int, treatments: int = 1, *, exact: bool = False) -> float:
        """With so many replicates of a control and of each treatment, one of which makes this change.

        A small pilot leaves the scatter in doubt, so the power is averaged over what it may be, unless it is `exact`.
        """
        freedom = (treatments if self.per_block else treatments + 1) * (replicates - 1)
        level = 1 - self.rate / treatments / 2
        true = self.scatter / (np.ones(1) if exact else _sample_ratios(self.freedom))
        true = np.maximum(true, max(self.floor, 1e-12))[:, None]
        needed = np.maximum(
            special.stdtrit(freedom, level) * _sample_ratios(freedom), special.ndtri(level) * self.floor / true
        )
        return float(special.ndtr(abs(change) / true * np.sqrt(replicates / 2) - needed).mean())


def _sample_ratios(freedom: float) -> np.ndarray:
    """Evenly spaced quantiles of an estimated standard deviation over the true one."""
    return np.sqrt(special.chdtri(freedom, _QUANTILES) / freedom)
