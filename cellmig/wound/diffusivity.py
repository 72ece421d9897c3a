"""From how far a wound has closed to its cells' diffusivity, by the lattice model without adhesion.

The mean density c of the lattice's columns follows ∂c/∂t = D ∂²c/∂x² + r c (1 − c). That is exact without division, and
close while cells hop much more often than they divide. Measured in √(Dt), a front's shape depends only on rt, so one
table serves every well.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from ..arrays import LEVELS, Array, Interval
from .front import Front

EDGE_LIMITS = (0.1, 0.5)  # the share of the sheet's density at which programs draw a wound's edge
USUAL_EDGE = 0.25
LIMITS = (1.0, 20_000.0)  # µm²/h: what is quoted never passes these
_SPARSE_SHEET, _USUAL_SHEET = 0.5, 0.8  # the share of sites that the sheet fills at the start
_ALLOWANCE = 1.3  # the factor by which the equation may miss the lattice
_GROWTHS = np.linspace(0, 4, 161) ** 2  # rt
_DISTANCES = np.linspace(-10, 18, 281)  # beyond the first edge, in √(Dt)
_CANDIDATES = np.geomspace(*LIMITS, 120)
_STEPS = 24
_BLUR = 5.0  # µm by which an edge may be misplaced. At half the density it hardly moves, and that much decides


class _Reading(NamedTuple):
    """One way to read a width: the edge's share of the sheet, which either is as it started or has grown since."""

    edge: float
    sheet: float
    grown: bool
    shift: float = 0.0


def diffusivity(fronts: Sequence[Front], proliferation: float, edge: float | None = None) -> Interval:
    """The diffusivity in µm²/h of a group of wells whose widths were fitted, at a rate of division per hour.

    The limits span the sheet's unknown density and, unless it is given, every `edge` within `EDGE_LIMITS`.
    """
    faint, dense = EDGE_LIMITS if edge is None else (edge, edge)
    readings = {
        "q05": _Reading(faint, _SPARSE_SHEET, grown=False, shift=-_BLUR),
        "median": _Reading(edge or USUAL_EDGE, _USUAL_SHEET, grown=True),
        "q95": _Reading(dense, _SPARSE_SHEET, grown=True, shift=_BLUR),
    }
    found = {}
    for name, level in LEVELS.items():
        # One well has only its own error. With more, their scatter includes it.
        closings = [np.quantile(front.closing, level) if len(fronts) == 1 else front.closing.mean() for front in fronts]
        logs = [_log_diffusivity(*pair, proliferation, readings[name]) for pair in zip(fronts, closings, strict=True)]
        scatter = special.stdtrit(len(logs) - 1, level) * np.std(logs, ddof=1) / len(logs) ** 0.5 if logs[1:] else 0
        found[name] = float(np.clip(np.exp(np.mean(logs) + scatter) * _ALLOWANCE ** np.sign(level - 0.5), *LIMITS))
    return found


def _log_diffusivity(front: Front, closing: float, proliferation: float, reading: _Reading) -> float:
    """At which the two fronts together have the edge's density where the edge was seen."""
    profile = _profiles(reading.sheet)[np.argmin(np.abs(_GROWTHS - proliferation * front.hours))]
    advance = max(closing / 2, 0) + reading.shift
    distances = np.array([[advance], [front.start.mean() - advance]]) / np.sqrt(_CANDIDATES * front.hours)
    density = np.interp(distances, _DISTANCES, profile).sum(axis=0)
    level = reading.edge * (profile[0] if reading.grown else reading.sheet)
    return float(np.interp(level, np.maximum.accumulate(density), np.log(_CANDIDATES)))


@cache
def _profiles(sheet: float) -> Array:
    """The density of one front, with shape (growth, distance). Spreading and dividing take turns, each exactly."""
    density = np.tile(sheet * np.heaviside(-_DISTANCES.round(9), 0.5), (len(_GROWTHS), 1))
    gain = np.exp(_GROWTHS / _STEPS)[:, None]
    half_step = np.sqrt(1 / _STEPS) / (_DISTANCES[1] - _DISTANCES[0])
    for _ in range(_STEPS):
        density = ndimage.gaussian_filter1d(density, half_step, mode="nearest", truncate=6)
        density = gain * density / (1 + (gain - 1) * density)
        density = ndimage.gaussian_filter1d(density, half_step, mode="nearest", truncate=6)
    return density
