"""dr/dt = r[(α + δ)F(r) − δ]/3 for many parameter sets, by Dormand and Prince's adaptive Runge–Kutta pair.

Curves advance side by side in lanes, each with its own step, so that the processor's vector units do the arithmetic.
Steps are chosen by their error, not by the readings, which are interpolated. The equation is stiff only beside its
one fixed point, and a curve stops once it is there, so no corner of the prior is slow or inaccurate.
"""

import math

import numpy as np

from ..arrays import Array
from ..compilation import compiled, helper
from .live import SERIES, SERIES_BELOW

TOLERANCE = 2e-7  # relative error of one step
_LANES = 32
_MOST_STEPS = 100_000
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
# Rows of the lanes' state. The last seven hold the stages' speeds.
_RADIUS, _ALPHA, _DELTA, _LAMBDA0, _LAMBDA1, _PER_ZETA, _TIME, _STEP, _TRIAL, _SPEED = range(10)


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
def _try_steps(state: Array, exact: bool) -> None:
    """All seven stages in every lane. The last trial radius is the step's end."""
    for stage in range(7):
        for lane in range(_LANES):
            state[_TRIAL, lane] = state[_RADIUS, lane]
        for earlier in range(stage):
            weight = _STAGES[stage, earlier]
            for lane in range(_LANES):
                state[_TRIAL, lane] += weight * state[_STEP, lane] * state[_SPEED + earlier, lane]
        if exact:
            for lane in range(_LANES):
                r, alpha, delta = state[_TRIAL, lane], state[_ALPHA, lane], state[_DELTA, lane]
                state[_SPEED + stage, lane] = r * _exact_rate(r / state[_LAMBDA0, lane], alpha, delta) / 3
        else:
            for lane in range(_LANES):
                r, alpha, delta = state[_TRIAL, lane], state[_ALPHA, lane], state[_DELTA, lane]
                depth = state[_LAMBDA0, lane] + state[_LAMBDA1, lane] * _decay(r * state[_PER_ZETA, lane])
                state[_SPEED + stage, lane] = r * (alpha * depth - delta * (1 / 3) * r) / (3 * depth + r)


@compiled(fastmath={"contract"})
def solve(parameters: Array, exact: bool, times: Array, radii: Array) -> None:
    """Fill `radii` (rows, times). Rows of `parameters` are r0, α, δ, λ0, λ1, 1/ζ; `times` ascend from 0 or later."""
    state = np.ones((_SPEED + 7, _LANES))
    rows, filled, steps = np.full(_LANES, -1), np.zeros(_LANES, np.uint64), np.zeros(_LANES, np.uint64)
    count, started, finished = np.uint64(len(times)), 0, 0
    while finished < len(parameters):
        for lane in range(_LANES):
            if rows[lane] < 0 and started < len(parameters):
                for column in range(6):
                    state[column, lane] = parameters[started, column]
                state[_TIME, lane] = filled[lane] = steps[lane] = 0
                state[_STEP, lane] = min(times[-1] + 1, 0.6 / (state[_ALPHA, lane] + state[_DELTA, lane]))
                rows[lane], started = started, started + 1
        _try_steps(state, exact)
        for lane in range(_LANES):
            if rows[lane] < 0:
                continue
            row, index = np.uint64(rows[lane]), filled[lane]
            r, t, h, end = state[_RADIUS, lane], state[_TIME, lane], state[_STEP, lane], state[_TRIAL, lane]
            first, last, rise = state[_SPEED, lane], state[_SPEED + 6, lane], end - r
            error = fourth = 0.0
            for stage in range(7):
                error += _ERROR[stage] * state[_SPEED + stage, lane]
                fourth += _INTERPOLANT[stage] * state[_SPEED + stage, lane]
            error = abs(h * error) / (TOLERANCE * r)
            steps[lane] += np.uint64(1)
            if steps[lane] > _MOST_STEPS:
                end = math.nan  # which the samplers report
            elif not error <= 1:
                state[_STEP, lane] = h / 2
                continue
            else:
                bend = h * first - rise
                twist, per_step = rise - h * last - bend, 1 / h
                while index < count and times[index] <= t + h:
                    s = (times[index] - t) * per_step
                    radii[row, index] = r + s * (rise + (1 - s) * (bend + s * (twist + (1 - s) * h * fourth)))
                    index += np.uint64(1)
                # The secant through the last two speeds gives the time in which the fixed point attracts.
                relaxation = abs(rise / (first - last))
                if index < count and (abs(last) > abs(first) or abs(last * rise) > TOLERANCE * end * abs(first - last)):
                    state[_RADIUS, lane], state[_TIME, lane], filled[lane] = end, t + h, index
                    state[_STEP, lane] = min(h * min(2.0, 0.85 / math.sqrt(math.sqrt(error))), 2 * relaxation)
                    continue
            for later in range(index, count):
                radii[row, later] = end
            rows[lane], finished = -1, finished + 1
