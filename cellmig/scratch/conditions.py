"""What real wells add to the paper's model: crowding, rates that change with time, and cells that go unseen."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..errors import InputError
from .hidden import MAX_MISSED
from .rules import DIVISION

MAX_CROWDING = 5.0  # a factor of 5 × 10⁸ between a lone cell and a crowded one
_AROUND = np.arange(5)  # occupied sites


@dataclass(frozen=True, eq=False)
class Conditions:
    """Departures from the paper's model. The defaults make none.

    Attributes:
        crowding: k, a number or shape (run,). A hop's rate is multiplied by exp(k·min(m, 4)), where m counts the
            cells on the six sites that touch the site it leaves or the site it enters. The hop back has the same
            factor, so crowding changes how fast cells mix, and not how they sit at equilibrium.
        changes: Rising hours from the first frame at which the pace changes, the same in every run. They cut time
            into one more period than there are changes.
        hop_pace: What multiplies the hop rates in each period: a number, shape (period,) or shape (run, period).
        division_pace: The same for the rate of division.
        missed: A number or shape (run,), from 0 to 0.5. A cell with n occupied neighbours is seen with probability
            (1 − missed)ⁿ, afresh in each frame. A well's start is taken as what was seen, so the cells that it hid
            are first put back at random.
    """

    crowding: ArrayLike = 0.0
    changes: ArrayLike = ()
    hop_pace: ArrayLike = 1.0
    division_pace: ArrayLike = 1.0
    missed: ArrayLike = 0.0

    def applied_to(self, rates: Array) -> "Dynamics":
        """The dynamics of one run for each row of a rate table, shape (run, 5)."""
        changes = np.array(self.changes, float, ndmin=1)
        if changes.ndim > 1 or not (np.diff(changes, prepend=0) > 0).all():
            raise InputError(f"The pace must change at rising times after the start, not at {changes.tolist()}.")
        by_run, by_period = (len(rates),), (len(rates), len(changes) + 1)
        crowding = _checked("crowding", self.crowding, by_run, -MAX_CROWDING, MAX_CROWDING)
        hop_pace = _checked("hop_pace", self.hop_pace, by_period, 0, np.inf)
        division_pace = _checked("division_pace", self.division_pace, by_period, 0, np.inf)
        factors = np.exp(crowding[:, None] * _AROUND)
        peak = factors.max(axis=1, keepdims=True)
        return Dynamics(
            hops=rates[:, None, :DIVISION] * (hop_pace * peak)[..., None],
            divisions=rates[:, DIVISION:] * division_pace,
            crowd_shares=factors / peak,
            missed=_checked("missed", self.missed, by_run, 0, MAX_MISSED),
            changes=changes,
        )


PLAIN = Conditions()


class Leg(NamedTuple):
    """A stretch of time with no frame and no change of pace inside it."""

    hours: float
    period: int


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The rates and conditions of some runs, as both kernels take them.

    Attributes:
        hops: Attempts per hour in the crowd that suits them best, shape (run, period, 0 to 3 occupied neighbours).
        divisions: Attempts per hour, shape (run, period).
        crowd_shares: The share of hop attempts that go ahead, shape (run, 0 to 4 cells around the pair of sites).
        missed: Shape (run,).
        changes: The hours from the start that separate the periods.
    """

    hops: Array
    divisions: Array
    crowd_shares: Array
    missed: Array
    changes: Array

    def __len__(self) -> int:
        return len(self.hops)

    def __getitem__(self, runs: slice | NDArray[np.intp]) -> "Dynamics":
        return Dynamics(self.hops[runs], self.divisions[runs], self.crowd_shares[runs], self.missed[runs], self.changes)

    @property
    def crowded(self) -> bool:
        """Whether crowding matters in any run."""
        return bool((self.crowd_shares < 1).any())

    @property
    def sightings(self) -> Array:
        """The probability that a cell is seen, shape (run, 0 to 4 occupied neighbours)."""
        return (1 - self.missed[:, None]) ** _AROUND

    def period_hours(self, duration: float) -> Array:
        """How long each period lasts, in an assay of `duration` hours."""
        return np.diff(np.minimum(self.changes, duration), prepend=0, append=duration)

    def legs(self, times: tuple[float, ...]) -> list[list[Leg]]:
        """For each frame after the first, the legs that lead to it from the frame before."""
        changes = (times[0] + self.changes).tolist()
        cuts = ([start, *(each for each in changes if start < each < end), end] for start, end in pairwise(times))
        return [[Leg(b - a, sum(each <= a for each in changes)) for a, b in pairwise(cut)] for cut in cuts]


def _checked(name: str, values: ArrayLike, shape: tuple[int, ...], low: float, high: float) -> Array:
    try:
        array = np.broadcast_to(np.asarray(values, float), shape)
    except (TypeError, ValueError) as error:
        axes = " and ".join(["runs", "periods"][: len(shape)])
        raise InputError(f"{name} must be a number, or an array that fits the {axes}, {shape}.") from error
    if (wrong := ~(np.isfinite(array) & (array >= low) & (array <= high))).any():
        raise InputError(f"{name} must be finite and from {low:g} to {high:g}, not {array[wrong][0]:g}.")
    return array
