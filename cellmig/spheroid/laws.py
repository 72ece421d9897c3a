"""The growth laws. Each takes its parameters by name, as numbers or as arrays with one value per curve.

`r0` is the radius (µm) at time 0. Gompertz's `alpha_g` is the volume's growth rate then, and decays at the rate
`beta_g`. In the other laws, live cells divide at the rate `alpha`, and dead volume is lost at the rate `delta`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from .live import approximate_live_fraction, final_live_fraction, live_fraction, variable_depth
from .solver import solve

Parameters = Mapping[str, ArrayLike]
_LARGEST_LOG_GROWTH = 60  # keeps Gompertz's absurd curves finite, also as squared volumes


class Law(NamedTuple):
    """A law's name in prose, and the median of each parameter's default prior."""

    label: str
    medians: dict[str, float]


LAWS = {
    "gompertz": Law("Gompertz", {"alpha_g": 0.6, "beta_g": 0.1}),
    "constant": Law("constant λ", {"alpha": 0.6, "delta": 0.3, "lambda": 100}),
    "variable": Law("variable λ", {"alpha": 0.6, "delta": 0.3, "lambda0": 50, "lambda1": 400, "zeta": 100}),
    "exact": Law("exact F", {"alpha": 0.6, "delta": 0.3, "lambda": 100}),
}


def check_law(law: str) -> None:
    """Refuse a name that is not in `LAWS`."""
    if law not in LAWS:
        raise InputError(f"There is no growth law called {law!r}. The laws are: {', '.join(LAWS)}.")


def growth_curves(law: str, times: ArrayLike, parameters: Parameters) -> Array:
    """Radii in µm at `times`, the days since the radius was `r0`. The shape is the parameters', then the times'."""
    times = np.asarray(times, float)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all() or (np.diff(times, prepend=0) < 0).any():
        raise InputError("The times must be a list of days that ascend from 0 or later.")
    columns = np.stack(np.broadcast_arrays(*_values(law, parameters, "r0")), axis=-1)
    return radii(law, times, columns.reshape(-1, columns.shape[-1])).reshape(*columns.shape[:-1], -1)


def radii(law: str, times: Array, rows: Array) -> Array:
    """`growth_curves` without its checks, for samplers. Each row is r0, then the law's parameters in order."""
    if law == "gompertz":
        r0, alpha, beta = rows.T[:, :, None]
        beta = np.maximum(beta, 1e-200)
        growth = np.expm1(-beta * times)
        growth *= -alpha / (3 * beta)
        return r0 * np.exp(np.minimum(growth, _LARGEST_LOG_GROWTH, out=growth), out=growth)
    padded = np.empty((len(rows), 6))
    padded[:, 4:] = 0, 1  # a constant λ is a variable one with λ1 = 0
    padded[:, : rows.shape[1]] = rows
    padded[:, 5] = 1 / padded[:, 5]
    curves = np.empty((len(rows), len(times)))
    solve(padded, law == "exact", np.array(times), curves)
    return curves


def law_live_fraction(law: str, radius: ArrayLike, parameters: Parameters) -> Array:
    """The live fraction F that a law implies at a radius. Gompertz's law implies none."""
    if law == "gompertz":
        raise InputError("Gompertz's law says nothing about which cells are alive.")
    _, _, depth, *rest = _values(law, parameters)
    if rest:
        depth = variable_depth(radius, lambda0=depth, lambda1=rest[0], zeta=rest[1])
    return (live_fraction if law == "exact" else approximate_live_fraction)(radius, depth=depth)


def growth_rate(law: str, radius: ArrayLike, parameters: Parameters) -> Array:
    """γ = (dV/dt)/V per day, at a radius (S.20)."""
    if law == "gompertz":
        r0, alpha, beta = _values(law, parameters, "r0")
        return alpha - 3 * beta * np.log(np.divide(radius, r0))
    alpha, delta, *_ = _values(law, parameters)
    return (alpha + delta) * law_live_fraction(law, radius, parameters) - delta


def final_radius(law: str, parameters: Parameters) -> Array:
    """r∞ in µm, at which growth stops (S.13 for constant λ). Its `sphere_volume` is V∞ (S.14)."""
    if law == "gompertz":
        r0, alpha, beta = _values(law, parameters, "r0")
        return r0 * np.exp(np.minimum(alpha / (3 * beta), _LARGEST_LOG_GROWTH))
    alpha, delta, depth, *rest = _values(law, parameters)
    low = 3 * alpha * depth / delta
    if law == "constant":
        return low
    # Either law's F is at least that of constant λ, and at most that of a larger constant λ.
    high = low * (1 + rest[0] / depth if rest else 4 / 3)
    balance = final_live_fraction(alpha=alpha, delta=delta)
    for _ in range(45):
        middle = np.sqrt(low * high)
        growing = law_live_fraction(law, middle, parameters) > balance
        low, high = np.where(growing, middle, low), np.where(growing, high, middle)
    return low[()]


def _values(law: str, parameters: Parameters, *extra: str) -> list[Array]:
    check_law(law)
    names = [*extra, *LAWS[law].medians]
    if missing := [name for name in names if name not in parameters]:
        raise InputError(f"The {law} law needs a value for {', '.join(missing)}.")
    values = [np.asarray(parameters[name], float) for name in names]
    for name, value in zip(names, values, strict=True):
        may_vanish = name not in ("r0", "lambda", "lambda0", "zeta")
        if not (np.isfinite(value) & (value >= 0 if may_vanish else value > 0)).all():
            raise InputError(f"{name} must be finite, and {'not negative' if may_vanish else 'positive'}.")
    return values
