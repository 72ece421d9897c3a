"""What a curve's shape says before any fit: wild readings, forming, shrinking, and the day on which groups part."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, special, stats

from ..arrays import Array

_NEIGHBOURS = 4  # a parabola through these predicts a reading
_USUAL_NOISE, _USUAL_WEIGHT = 0.02, 2  # stands in, as this many readings, where a curve is too short to show its own
_WILD_RATE = 1e-3  # of false alarms per curve, if its errors were small beside the least misses below
_LEAST_MISS, _LEAST_MISS_AT_A_TURN = 0.1, 0.15  # in the logarithm of the radius
_GROSS_MISS = 0.6
_MOST_WILD = 10
_LEAP = 1.0  # per day in the logarithm of the radius, which is twentyfold in volume
_LEAST_COMPACTION = 0.04
_CLEAR = 5  # times the noise
_LARGE_SWELLING = 0.25
_SWELLING = 2  # times as fast as any growth that follows
_PARTING_EVIDENCE = 3  # nats


class Wild(NamedTuple):
    """A reading far from the curve through its neighbours, and the radius that they suggest."""

    time: float
    radius: float
    expected: float


class Shrinkage(NamedTuple):
    """A fall by the `share` of the radius, from the day `since` to the day `until`."""

    share: float
    since: float
    until: float


class _Dip(NamedTuple):
    peak: int
    trough: int
    depth: float


def wild_readings(times: Array, radii: Array, *, by_volume: bool = False) -> list[Wild]:
    """The readings that are far out of line, beside the others' scatter: also in volume, if `by_volume`."""
    found: dict[int, Wild] = {}
    places = np.arange(len(times))
    while len(times) > _NEIGHBOURS and len(found) < min(_MOST_WILD, len(times) / 5):
        misses, gains = _misses(times, np.log(radii))
        suspects = np.union1d(np.argsort(-np.abs(misses / gains))[:4], [0, len(times) - 1])
        suspects = suspects[np.abs(misses[suspects]) > _LEAST_MISS]
        # A wild reading puts its neighbours out of line too. It is the one without which the rest are smoothest.
        without = {i: _roughness(np.delete(times, i), np.log(np.delete(radii, i)), 1) for i in suspects}
        if not without or not _is_wild(times, radii, index := min(without, key=without.__getitem__)):
            break
        if by_volume and abs(np.divide(*_misses(times, radii**3))[index]) < _CLEAR * _roughness(
            np.delete(times, index), np.delete(radii, index) ** 3, 1
        ):
            break
        found[places[index]] = Wild(times[index], radii[index], radii[index] * np.exp(-misses[index]))
        times, radii, places = np.delete(times, index), np.delete(radii, index), np.delete(places, index)
    # Three or more close together are a phase of the curve, or a step in it.
    ordered = sorted(found)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > _NEIGHBOURS) + 1)
    return [found[place] for run in runs if len(run) < 3 for place in run]


def _is_wild(times: Array, radii: Array, index: int) -> bool:
    """Errors may be constant in the radius or in its logarithm, and either may be the smooth one. Ask both."""
    before, after = np.diff(radii[:index][-2:]), np.diff(radii[index + 1 :][:2])
    bridged = len(before) and len(after) and before[0] * after[0] > 0  # at an end or a turn, a parabola is a poor guide
    least = _LEAST_MISS if bridged else _LEAST_MISS_AT_A_TURN
    freedom, scores = len(times) - 4, []
    for values, unit in ((np.log(radii), 1), (radii, np.median(radii))):
        misses, gains = _misses(times, values)
        own = _roughness(np.delete(times, index), np.delete(values, index), 0.7) / unit
        scatter = np.sqrt((freedom * own**2 + _USUAL_WEIGHT * _USUAL_NOISE**2) / (freedom + _USUAL_WEIGHT))
        scores.append(misses[index] / unit / (max(scatter, own) * gains[index] ** 0.75))
    limit = special.stdtrit(freedom + 3 * _USUAL_WEIGHT, _WILD_RATE / len(times))
    size = abs(np.log(radii[index] / max(radii[index] - misses[index], 1e-9)))
    agreed = np.abs(scores).min() > 0.8 * abs(limit) or size > _GROSS_MISS
    return bool(size > least and agreed and np.prod(scores) > limit**2)


def _misses(times: Array, values: Array) -> tuple[Array, Array]:
    """Each value less its neighbours' prediction, and that difference's standard deviation for errors of size 1."""
    count = min(_NEIGHBOURS, len(times) - 1)
    own = np.arange(len(times))[:, None]
    others = (own - count // 2).clip(0, len(times) - 1 - count) + np.arange(count)
    others += others >= own
    offsets = times[others] - times[own]
    offsets /= np.abs(offsets).max(axis=1, keepdims=True)
    weights = np.linalg.pinv(offsets[..., None] ** np.arange(3))[:, 0]
    return values - (weights * values[others]).sum(axis=1), np.sqrt(1 + (weights**2).sum(axis=1))


def _roughness(times: Array, values: Array, share: float) -> float:
    """The size of the errors. In a long curve it comes from the smallest `share`, in case more readings are wild."""
    sizes = np.abs(np.divide(*_misses(times, values)))
    if share == 1 or len(times) < 18:
        return float(np.sqrt(np.mean(sizes**2)))
    return float(np.quantile(sizes, share) / special.ndtri(0.5 + share / 2))


def leaps_until(times: Array, radii: Array) -> float | None:
    """The day after the last of the early leaps that settling cells make, faster than any cells can grow."""
    logs, early = np.log(radii), times <= times[0] + min(5, np.ptp(times) / 3)
    least = max(0.05, 4 * noise(times, radii)) + _LEAP * np.diff(times[early])
    leaps = np.flatnonzero(np.diff(logs[early]) > least)
    return float(times[leaps[-1] + 1]) if len(leaps) else None


def compacts_until(times: Array, radii: Array, treated_from: float, *, after_leap: bool) -> float | None:
    """The day on which growth starts, if the curve falls first, from its start or after a swelling.

    A fall that follows ordinary growth is not compaction, and nor is one that starts with a treatment.
    """
    least = _LEAST_COMPACTION / 2 if after_leap else _LEAST_COMPACTION
    dip = _dip(times, radii, least, times[0] + np.ptp(times) / 3)
    if dip is None or times[dip.peak] >= treated_from:
        return None
    logs, (peak, trough, depth) = np.log(radii), dip
    rise, later = logs[peak] - logs[0], trough + max(1, (len(times) - trough) // 3)
    regrowth = (logs[later] - logs[trough]) / (times[later] - times[trough])
    pace = rise / (times[peak] - times[0]) if peak else np.inf
    if rise > _LEAST_COMPACTION and pace < _SWELLING * regrowth:
        return None
    # The corners of a large swelling pass for noise, and the swelling is evidence enough.
    clear = depth > _CLEAR * noise(times, radii) or (rise > _LARGE_SWELLING and peak <= 2 and trough > peak + 1)
    return float(min(times[trough], treated_from)) if clear else None


def _dip(times: Array, radii: Array, least: float, latest: float = np.inf) -> _Dip | None:
    """The peak and the trough of the deepest fall, from a peak no later than `latest`, that the curve recovers from."""
    if len(times) < 4:
        return None
    logs = np.log(radii)
    smooth = _smooth(logs, 3 if len(logs) >= 40 else 1)
    falls = np.maximum.accumulate(smooth) - smooth
    rises = np.maximum.accumulate(smooth[::-1])[::-1] - smooth
    falls[np.maximum.accumulate(smooth) > smooth[times <= latest].max()] = 0
    middle = int(np.argmax(np.minimum(falls, rises)))
    if (depth := min(falls[middle], rises[middle])) <= least:
        return None
    peak = int(np.argmax(logs[:middle]))
    return _Dip(peak, peak + int(np.argmin(logs[peak : middle + np.argmax(smooth[middle:])])), depth)


def shrinkage(times: Array, radii: Array) -> Shrinkage | None:
    """How a spheroid shrinks by more than its readings' noise: after a peak, all along, or before it regrows."""
    logs, scatter = np.log(radii), noise(times, radii)
    smooth = _smooth(logs, len(logs) // 5)
    peak = int(np.argmax(smooth))
    line = stats.linregress(times, logs)
    overall = -line.slope * np.ptp(times)
    steady = line.slope < -special.stdtrit(len(times) - 2, 0.999) * line.stderr and overall > 0.03
    falls = smooth[peak] - np.median(logs[-max(1, len(logs) // 8) :]) > max(0.1, 4 * scatter)
    if falls or steady or overall > max(0.1, 3 * scatter * (len(times) > 4)):
        top = int(np.argmax(logs[: peak + len(logs) // 10 + 1]))
        if logs[top] - logs[0] > max(0.03, 3 * scatter) and logs[top] > logs[-1]:
            return Shrinkage(1 - radii[-1] / radii[top], times[top], times[-1])
        return Shrinkage(-np.expm1(-max(overall, logs[0] - logs[-1])), times[0], times[-1])
    if dip := _dip(times, radii, max(0.1, _CLEAR * scatter)):
        return Shrinkage(1 - radii[dip.trough] / radii[dip.peak], times[dip.peak], times[dip.trough])
    return None


def parting_day(times: Array, gaps: Array) -> float | None:
    """The last day on which groups are alike, if that is after the first.

    `gaps` holds the logarithm of each group's mean over its control's, with a column for each group. Every day is
    tried as the one from which the gaps open along parabolas.
    """
    opened = np.abs(gaps - gaps[0]).max(axis=1)
    if len(times) < 5 or opened.max() < 0.05:
        return None
    early = slice(max(6, int(np.argmax(opened > opened.max() / 2)) + 3))  # later, the gaps may close again
    times, gaps = times[early], gaps[early]
    squares = []
    for day in times[:-3]:
        terms = np.maximum(times - day, 0)[:, None] ** np.arange(3)
        squares.append(((gaps - terms @ np.linalg.lstsq(terms, gaps, rcond=None)[0]) ** 2).sum() + 1e-12)
    best = int(np.argmin(squares))
    freedom = (min(len(times), 20) - 4) * gaps.shape[1]  # closer readings err alike, and add little
    return float(times[best]) if freedom / 2 * np.log(squares[0] / squares[best]) > _PARTING_EVIDENCE else None


def noise(times: Array, radii: Array) -> float:
    """The relative scatter of readings about the line through their neighbours."""
    if len(times) < 3:
        return 0.0
    logs, share = np.log(radii), (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    misses = np.abs(logs[1:-1] - (1 - share) * logs[:-2] - share * logs[2:])
    return float(np.quantile(misses, 0.68, method="lower")) / np.sqrt(1.5)


def _smooth(logs: Array, window: int) -> Array:
    return ndimage.median_filter(logs, size=2 * (window // 2) + 1, mode="nearest")
