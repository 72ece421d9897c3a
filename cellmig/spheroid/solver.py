"""dr/dt for many parameter sets, by Dormand and Prince's adaptive Runge–Kutta pair.

Curves advance side by side in lanes, each with its own step, so that the processor's vector units do the arithmetic.
Steps are chosen by their error, not by the readings, which are interpolated. A growth law is stiff only beside its
fixed point, and a curve stops once it is there, so no corner of the prior is slow or inaccurate.

`solve` has the built-in rates compiled in. `integrate` takes the same steps, and asks NumPy for the rates.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum

import numpy as np

from ..arrays import Array
from ..compilation import compiled, helper
from .live import SERIES, SERIES_BELOW

TOLERANCE = 2e-7  # relative error of one step
SMALLEST, LARGEST = 1e-2, 1e5  # µm. `integrate` follows no curve beyond these
_FASTEST = 100  # per day. Nor does it follow one that starts to change faster than this
_LANES = 32
_MOST_STEPS = 20_000
_TAYLOR = np.array([(-1) ** n / math.factorial(n) for n in range(8)])
_DEAD_SERIES = -SERIES[1:]
_STAGES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
_INTERPOLANT = np.array([-12715105075, 0, 87487479700, -10690763975, 701980252875, -1453857185, 69997945]) / np.array(
    [11282082432, 1, 32700410799, 1880347072, 199316789632, 822651844, 29380423]
)
_NODES = _STAGES.sum(axis=1)
# Rows of the lanes' state. `_CURVE` is the lane's row of the answer, of which `_FILLED` times are known.
_RADIUS, _TIME, _STEP, _TRIAL, _TRIAL_TIME, _CURVE, _FILLED, _TRIES, _PACE, _SPEED = range(10)
_OWN = _SPEED + 7  # the parameters follow the seven stages' speeds
_GAIN, _LOSS, _LENGTH, _EXTRA, _PER_ZETA = range(_OWN, _OWN + 5)


class Form(IntEnum):
    """The compiled rates, and the parameters that `solve` takes for each."""

    CONSTANT = 0  # α, δ, λ
    VARIABLE = 1  # α, δ, λ0, λ1, 1/ζ
    EXACT = 2  # α, δ, λ
    GREENSPAN = 3  # s, sγ, Rc, Q


def solve(form: Form, start: Array, times: Array, parameters: Sequence[Array]) -> Array:
    """Radii (curves, times) under a compiled rate. `times` ascend from 0 or later."""
    radii, state = np.empty((len(start), len(times))), np.ones((_OWN + 5, _LANES))
    _solve(int(form), np.array(start), np.stack(parameters), np.array(times), state, radii)
    return radii


def integrate(
    rate: Callable[..., Array], start: Array, times: Array, values: Mapping[str, Array], pace: Array, since: float
) -> Array:
    """Radii (curves, times) under `pace` times `rate(radius, since + time, **values)`. NaN from where the rate is."""
    times, lanes = since + times, len(start)
    radii, state = np.empty((lanes, len(times))), np.zeros((_OWN + len(values), lanes))
    state[_RADIUS], state[_TIME], state[_CURVE], state[_PACE] = start, since, np.arange(lanes), pace
    state[_OWN:] = np.reshape(list(values.values()), (-1, lanes))
    seen = state.view()
    seen.flags.writeable = False
    own = dict(zip(values, seen[_OWN:], strict=True))
    with np.errstate(all="ignore"):
        state[_SPEED] = pace * rate(seen[_RADIUS], seen[_TIME], **own)
        if np.isfinite(state[_SPEED]).any():
            absurd = np.abs(state[_SPEED]) > _FASTEST * start
            state[_RADIUS, absurd] = np.where(state[_SPEED, absurd] > 0, LARGEST, SMALLEST)
        state[_STEP] = np.fmin(0.2 * np.abs(start / state[_SPEED]), (times[-1] - since) / 10 + 1e-3)
        timeless = _ignores_time(rate, start, np.linspace(since, times[-1], 500), own)
        while lanes:
            live = seen[:, :lanes]
            radius, days, own = live[_TRIAL], live[_TRIAL_TIME], dict(zip(values, live[_OWN:], strict=True))
            for stage in range(1, 7):
                _aim_all(state, stage, lanes)
                state[_SPEED + stage, :lanes] = rate(radius, days, **own)
            lanes = _advance_all(state, lanes, timeless, times, radii)
    return np.maximum(radii, SMALLEST, out=radii)


def _ignores_time(rate: Callable[..., Array], start: Array, days: Array, values: Mapping[str, Array]) -> bool:
    """Only under such a rate does a curve that has come to rest stay there."""
    rows = np.arange(len(days)) % len(start)
    own = {name: value[rows] for name, value in values.items()}
    return np.array_equal(rate(start[rows], days, **own), rate(start[rows], np.full_like(days, days[0]), **own))


@helper
def _polynomial(coefficients: Array, x: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * x + coefficients[len(coefficients) - 1 - index]
    return total


@helper
def _decay(x: float) -> float:
    """exp(−x) to 10⁻¹³, in arithmetic that vectorises, as the library's exponential does not."""
    value = _polynomial(_TAYLOR, min(abs(x), 50.0) * (1 / 64))
    for _ in range(6):
        value *= value
    return value


@helper
def _exact_rate(x: float, alpha: float, delta: float) -> float:
    """αF − δ(1 − F). Whichever share is the small one is computed directly, so that it keeps its digits."""
    alive, dead = 3 / x * (1 - 2 / x * (1 + (_decay(x) - 1) / x)), x * _polynomial(_DEAD_SERIES, x)
    return (alpha + delta) * alive - delta if x >= SERIES_BELOW else alpha - (alpha + delta) * dead


@helper
def _greenspan_rate(reach: float, gain: float, loss: float, onset: float) -> float:
    """`live.greenspan_layers` by Newton's method, since trigonometry does not vectorise. `reach` is (Rc/r)²."""
    near = max(min(reach, 1 - reach), 1e-30)
    x = math.sqrt(near) * (0.57735 + near * 0.125 + math.sqrt(near) * 0.095)  # the root of x²(3 − 2x) = near
    for _ in range(2):
        x -= (x * x * (3 - 2 * x) - near) / (6 * x * (1 - x))
    dead = (x if reach > 0.5 else 1 - x) ** 3
    m = math.sqrt(max((1 + 2 * dead - onset * onset * reach) * (1 / 3), 1e-30))
    excess = max(2 * (m * m * m - dead), 1e-120)
    y = math.sqrt(excess / (3.5 * m))  # φ − m, the root of y²(3m + y) = excess
    for _ in range(3):
        y -= (y * y * (3 * m + y) - excess) / (3 * y * (2 * m + y))
    return gain * (1 - (m + y) ** 3) - loss * dead


@helper
def _aim(state: Array, stage: int, lanes: int) -> None:
    """The radius at which a stage wants the rate. That of the last stage is the step's end."""
    for lane in range(lanes):
        state[_TRIAL, lane] = state[_RADIUS, lane]
    for earlier in range(stage):
        weight = _STAGES[stage, earlier]
        for lane in range(lanes):
            state[_TRIAL, lane] += weight * state[_STEP, lane] * state[_SPEED + earlier, lane]


@helper
def _compiled_rates(state: Array, form: int, speed: int) -> None:
    if form == Form.CONSTANT:
        for lane in range(_LANES):
            r, alpha, delta, depth = state[_TRIAL, lane], state[_GAIN, lane], state[_LOSS, lane], state[_LENGTH, lane]
            state[speed, lane] = r * (alpha * depth - delta * (1 / 3) * r) / (3 * depth + r)
    elif form == Form.VARIABLE:
        for lane in range(_LANES):
            r, alpha, delta = state[_TRIAL, lane], state[_GAIN, lane], state[_LOSS, lane]
            depth = state[_LENGTH, lane] + state[_EXTRA, lane] * _decay(r * state[_PER_ZETA, lane])
            state[speed, lane] = r * (alpha * depth - delta * (1 / 3) * r) / (3 * depth + r)
    elif form == Form.EXACT:
        for lane in range(_LANES):
            r, alpha, delta = state[_TRIAL, lane], state[_GAIN, lane], state[_LOSS, lane]
            state[speed, lane] = r * _exact_rate(r / state[_LENGTH, lane], alpha, delta) / 3
    else:
        for lane in range(_LANES):
            r, gain, loss = state[_TRIAL, lane], state[_GAIN, lane], state[_LOSS, lane]
            reach = (state[_LENGTH, lane] / r) ** 2
            state[speed, lane] = r * (1 / 3) * _greenspan_rate(reach, gain, loss, state[_EXTRA, lane])


@helper
def _advance(state: Array, lane: int, timeless: bool, times: Array, radii: Array) -> bool:
    """Take or refuse the step that a lane has tried, and fill in the times that it passes. True if there are more."""
    r, t, h, end = state[_RADIUS, lane], state[_TIME, lane], state[_STEP, lane], state[_TRIAL, lane]
    first, last, rise = state[_SPEED, lane], state[_SPEED + 6, lane], end - r
    error = fourth = 0.0
    for stage in range(7):
        error += _ERROR[stage] * state[_SPEED + stage, lane]
        fourth += _INTERPOLANT[stage] * state[_SPEED + stage, lane]
    error = abs(h * error) / (TOLERANCE * r)
    state[_TRIES, lane] += 1
    if state[_TRIES, lane] > _MOST_STEPS or not abs(first) < math.inf or not t + h > t:
        return _hold(state, lane, math.nan, radii)  # which the callers report
    if not error <= 1:
        state[_STEP, lane] = h / 2 if error < 100 else h / 5
        return True
    curve, index, count = np.uint64(state[_CURVE, lane]), np.uint64(state[_FILLED, lane]), np.uint64(len(times))
    bend = h * first - rise
    twist, per_step = rise - h * last - bend, 1 / h
    while index < count and times[index] <= t + h:
        s = (times[index] - t) * per_step
        radii[curve, index] = r + s * (rise + (1 - s) * (bend + s * (twist + (1 - s) * h * fourth)))
        index += np.uint64(1)
    state[_FILLED, lane] = index
    resting = abs(last) <= abs(first) and abs(last * rise) <= TOLERANCE * end * abs(first - last)
    if index == count or (timeless and resting):
        return _hold(state, lane, end, radii)
    longer = h * min(2.0, 0.85 / math.sqrt(math.sqrt(error)))
    # The secant through the last two speeds gives the time in which the fixed point attracts.
    state[_STEP, lane] = min(longer, 2 * abs(rise / (first - last))) if timeless else longer
    state[_RADIUS, lane], state[_TIME, lane], state[_SPEED, lane] = end, t + h, last
    return True


@helper
def _hold(state: Array, lane: int, radius: float, radii: Array) -> bool:
    curve = np.uint64(state[_CURVE, lane])
    for later in range(np.uint64(state[_FILLED, lane]), np.uint64(radii.shape[1])):
        radii[curve, later] = radius
    return False


@compiled(fastmath={"contract"}, _nrt=False)
def _solve(form: int, start: Array, parameters: Array, times: Array, state: Array, radii: Array) -> None:
    for lane in range(_LANES):
        state[_CURVE, lane] = -1
    started = finished = 0
    while finished < len(start):
        for lane in range(_LANES):
            if state[_CURVE, lane] < 0 and started < len(start):
                for index in range(len(parameters)):
                    state[_OWN + index, lane] = parameters[index, started]
                state[_TIME, lane] = state[_FILLED, lane] = state[_TRIES, lane] = 0
                state[_STEP, lane] = min(times[-1] + 1, 0.6 / (state[_GAIN, lane] + state[_LOSS, lane]))
                state[_RADIUS, lane], state[_CURVE, lane] = start[started], started
                started += 1
        for stage in range(7):
            _aim(state, stage, _LANES)
            _compiled_rates(state, form, _SPEED + stage)
        for lane in range(_LANES):
            if state[_CURVE, lane] >= 0 and not _advance(state, lane, True, times, radii):
                state[_CURVE, lane] = -1
                finished += 1


@compiled(fastmath={"contract"}, _nrt=False)
def _aim_all(state: Array, stage: int, lanes: int) -> None:
    for lane in range(lanes if stage > 1 else 0):
        state[_SPEED + stage - 1, lane] *= state[_PACE, lane]
    _aim(state, stage, lanes)
    for lane in range(lanes):
        state[_TRIAL_TIME, lane] = state[_TIME, lane] + _NODES[stage] * state[_STEP, lane]


@compiled(fastmath={"contract"}, _nrt=False)
def _advance_all(state: Array, lanes: int, timeless: bool, times: Array, radii: Array) -> int:
    """Returns the number of unfinished lanes, which it moves to the front."""
    for lane in range(lanes - 1, -1, -1):
        state[_SPEED + 6, lane] *= state[_PACE, lane]
        if SMALLEST < state[_RADIUS, lane] < LARGEST:
            going = _advance(state, lane, timeless, times, radii)
        else:
            going = _hold(state, lane, state[_RADIUS, lane], radii)
        if not going:
            lanes -= 1
            for row in range(len(state)):
                state[row, lane] = state[row, lanes]
    return lanes
