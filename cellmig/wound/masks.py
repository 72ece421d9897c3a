"""Finding the readings at which a mask failed: a wound seldom widens, and does not leap shut and open again."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array

CLOSED = 0.05  # a wound with less than this share of its first size is closed
_LONGEST_FAILURE = 8  # readings
# Costs, as minus the log of a probability: of leaving a reading out, and the most for a step to closed or anywhere.
_LEAVING_OUT, _SHUTTING, _LEAPING = 6.0, 3.0, 40.0
_MAD_TO_SD = 1.4826


def wild_readings(times: Array, gaps: Array, noise: float) -> NDArray[np.bool_]:
    """The readings to leave out, so that the rest make the likeliest path. It is found by dynamic programming."""
    count = len(gaps)
    if count < 4 or opening(gaps) <= 0:
        return np.zeros(count, bool)
    earlier = np.arange(count)[:, None] - np.arange(1, _LONGEST_FAILURE + 2)
    steps = _step_costs(times, gaps, np.maximum(earlier, 0), noise) + _LEAVING_OUT * np.arange(_LONGEST_FAILURE + 1)
    steps[earlier < 0] = np.inf
    costs, previous = _LEAVING_OUT * np.arange(count), np.full(count, -1)
    for index in range(1, count):
        ways = costs[np.maximum(earlier[index], 0)] + steps[index]
        if ways.min() < costs[index]:
            costs[index], previous[index] = ways.min(), earlier[index, ways.argmin()]
    wild = np.ones(count, bool)
    kept = np.argmin(costs + _LEAVING_OUT * np.arange(count)[::-1])
    while kept >= 0:
        wild[kept], kept = False, previous[kept]
    return wild


def opening(gaps: Array) -> float:
    """Roughly the first size, even if the first reading is wild."""
    return max(float(np.median(gaps[:3])), float(gaps[:5].max()) / 2)


def noise_of(times: Array, gaps: Array) -> float:
    """An open wound's reading error, from how far each reading lies off its neighbours' line. NaN with too few."""
    still_open = gaps > CLOSED * opening(gaps)
    times, gaps = times[still_open], gaps[still_open]
    if len(times) < 4:
        return np.nan
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    misses = gaps[1:-1] - (1 - share) * gaps[:-2] - share * gaps[2:]
    return _MAD_TO_SD * float(np.median(np.abs(misses) / np.sqrt(1 + share**2 + (1 - share) ** 2)))


def _step_costs(times: Array, gaps: Array, earlier: NDArray[np.intp], noise: float) -> Array:
    """Of going to each reading straight from each of the `earlier` ones."""
    size = opening(gaps)
    closed = gaps <= CLOSED * size
    rates = (-np.diff(gaps) / np.diff(times))[~closed[1:] & ~closed[:-1]]
    rate = float(np.median(rates)) if len(rates) > 2 else 0.0
    fall, usual = gaps[earlier] - gaps[:, None], rate * (times[:, None] - times[earlier])
    error = np.sqrt(2) * max(noise, 0.02 * size)
    widening = np.minimum(fall - np.minimum(usual, 0), 0) / error
    unusual = (fall - np.minimum(usual, gaps[earlier])) / (error + 0.1 * size + np.abs(usual) / 2)
    most = np.where((fall > 0) & (closed[:, None] | (len(rates) <= 2)), _SHUTTING, _LEAPING)
    return np.minimum((widening**2 + unusual**2) / 2, most)
