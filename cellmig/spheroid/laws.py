"""The built-in growth laws. Parameters go by name, as numbers or as arrays with one value per curve.

`r0` is the radius (µm) at time 0. Gompertz's `alpha_g` is the volume's growth rate then, and decays at the rate
`beta_g`. In Milotti's laws, live cells divide at the rate `alpha`, and dead volume is lost at the rate `delta`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..arrays import Array
from ..errors import InputError
from ..parameters import Parameter
from .law import Law, OfRadius, Values
from .live import approximate_live_fraction, final_live_fraction, greenspan_layers, live_fraction, variable_depth
from .solver import Form, solve

_LARGEST_LOG_GROWTH = 60  # keeps Gompertz's absurd curves finite, also as squared volumes


def positive(name: str, label: str, unit: str, median: float, spread: float = 1) -> Parameter:
    """A parameter with a log-normal prior, whose logarithm has the standard deviation `spread`."""
    return Parameter(name, label, unit, stats.lognorm(s=spread, scale=median), (0, np.inf), logarithmic=True)


def _named(*parameters: Parameter) -> dict[str, Parameter]:
    return {each.name: each for each in parameters}


_BETA = positive("beta_g", "rate of slowing", "per day", 0.1)
_CAPACITY = positive("K", "radius at which growth stops", "µm", 500)
_ALPHA = positive("alpha", "growth rate of live cells", "per day", 0.6)
_DELTA = positive("delta", "loss rate of dead cells", "per day", 0.3)


def _capacity(values: Values) -> Array:
    return values["K"]


def _gompertz_limit(values: Values) -> Array:
    return values["r0"] * np.exp(np.minimum(values["alpha_g"] / (3 * values["beta_g"]), _LARGEST_LOG_GROWTH))


def _gompertz_rate(radius: Array, days: Array, r0: Array, alpha_g: Array, beta_g: Array) -> Array:
    return radius * (alpha_g / 3 - beta_g * np.log(radius / r0))


def _gompertz_solution(start: Array, days: Array, pace: Array, values: Values) -> Array:
    beta = np.maximum(values["beta_g"], 1e-200)
    growth = np.expm1(np.outer(-beta * pace, days))
    growth *= (np.log(start / values["r0"]) - values["alpha_g"] / (3 * beta))[:, None]
    return start[:, None] * np.exp(np.minimum(growth, _LARGEST_LOG_GROWTH, out=growth), out=growth)


def _shared_gompertz_rate(radius: Array, days: Array, K: Array, beta_g: Array) -> Array:
    return beta_g * radius * np.log(K / radius)


def _shared_gompertz_solution(start: Array, days: Array, pace: Array, values: Values) -> Array:
    return _gompertz_solution(start, days, pace, {**values, "r0": values["K"], "alpha_g": np.zeros(1)})


GOMPERTZ = Law(
    "gompertz",
    _gompertz_rate,
    _named(positive("alpha_g", "first growth rate", "per day", 0.6), _BETA),
    label="Gompertz",
    title="Gompertz's law",
    meaning="growth slows with time, for no stated reason",
    solution=_gompertz_solution,
    limit=_gompertz_limit,
    shared=Law(
        "gompertz", _shared_gompertz_rate, _named(_CAPACITY, _BETA), solution=_shared_gompertz_solution, limit=_capacity
    ),
)


def _richards_rate(radius: Array, days: Array, a: Array, K: Array, nu: Array) -> Array:
    return a * radius / 3 * (1 - (radius / K) ** (3 * nu))


def _richards_solution(start: Array, days: Array, pace: Array, values: Values) -> Array:
    """(K/r)^3ν relaxes exponentially to 1."""
    power = 3 * np.maximum(values["nu"], 1e-6)
    first, decay = power * np.log(values["K"] / start), np.outer(-values["a"] * pace * power / 3, days)
    logs = np.log(1 + np.expm1(first.clip(-10, 700))[:, None] * np.exp(decay))
    extreme = (first < -10) | (first > 700)  # there exponentials cancel or overflow. Logarithms are slower
    with np.errstate(divide="ignore"):
        logs[extreme] = np.logaddexp(first[extreme, None] + decay[extreme], np.log(-np.expm1(decay[extreme])))
    logs *= -1 / power[:, None]
    return values["K"][:, None] * np.exp(logs, out=logs)


RICHARDS = Law(
    "richards",
    _richards_rate,
    _named(
        positive("a", "growth rate when small", "per day", 0.6),
        _CAPACITY,
        positive("nu", "abruptness of the slowing", "", 1),
    ),
    label="Richards",
    title="Richards's law",
    meaning="growth stops at a set size, gently or abruptly",
    solution=_richards_solution,
    limit=_capacity,
    odds_ahead=15,  # chosen on WM983b, whose stall the paper's three laws all overshoot
)


def _depth(radius: Array, values: Values) -> Array:
    if "zeta" not in values:
        return values["lambda"]
    return variable_depth(radius, lambda0=values["lambda0"], lambda1=values["lambda1"], zeta=values["zeta"])


def _approximate_fraction(radius: Array, values: Values) -> Array:
    return approximate_live_fraction(radius, depth=_depth(radius, values))


def _exact_fraction(radius: Array, values: Values) -> Array:
    return live_fraction(radius, depth=values["lambda"])


def _rind(radius: Array, values: Values) -> Array:
    """Tissue looks necrotic where less than exp(−k) of it is alive."""
    return values["k"] * _depth(radius, values)


def _milotti_rate(fraction: OfRadius, radius: Array, days: Array, **values: Array) -> Array:
    return radius / 3 * ((values["alpha"] + values["delta"]) * fraction(radius, values) - values["delta"])


def _milotti_solution(form: Form, start: Array, days: Array, pace: Array, values: Values) -> Array:
    depths = [values["lambda0"], values["lambda1"], 1 / values["zeta"]] if "zeta" in values else [values["lambda"]]
    return solve(form, start, days, [pace * values["alpha"], pace * values["delta"], *depths])


def _constant_limit(values: Values) -> Array:
    return 3 * values["alpha"] * values["lambda"] / values["delta"]


def _bisected_limit(fraction: OfRadius, values: Values) -> Array:
    # F is at least that of a constant λ at its thinnest, and at most that of one a third thicker than its thickest.
    scale = 3 * values["alpha"] / values["delta"]
    low, high = scale * _depth(np.array(np.inf), values), 4 / 3 * scale * _depth(np.zeros(()), values)
    balance = final_live_fraction(alpha=values["alpha"], delta=values["delta"])
    return _bisected(lambda radius: fraction(radius, values) > balance, low, high)


def _bisected(grows: Callable[[Array], ArrayLike], low: Array, high: Array) -> Array:
    for _ in range(45):
        middle = np.sqrt(low * high)
        growing = grows(middle)
        low, high = np.where(growing, middle, low), np.where(growing, high, middle)
    return low


def _variable_ridge(first: float, largest: float, values: Values) -> Values:
    """Whatever λ is, a curve that fits grows at a set rate when half grown, and levels off near the largest radius."""
    sizes = np.array([[min(np.sqrt(first * largest), 0.8 * largest)], [largest]])
    early, late = _approximate_fraction(sizes, values).clip(1e-9, 1 - 1e-9)
    turnover = 1 / np.maximum(early - late, 1e-9)  # α + δ, over that rate
    return {"alpha": np.log(turnover * (1 - late)), "delta": np.log(turnover * late)}


CONSTANT = Law(
    "constant",
    partial(_milotti_rate, _approximate_fraction),
    _named(_ALPHA, _DELTA, positive("lambda", "rind's thickness", "µm", 100)),
    label="fixed rind",
    title="the fixed-rind law",
    meaning="cells live only in an outer rind of fixed thickness",
    solution=partial(_milotti_solution, Form.CONSTANT),
    limit=_constant_limit,
    live_fraction=_approximate_fraction,
    rind=_rind,
    rind_parameters=(positive("k", "depth of the core in units of λ", "", 1.5, 0.7),),
)
VARIABLE = replace(
    CONSTANT,
    name="variable",
    priors=_named(
        _ALPHA,
        _DELTA,
        positive("lambda0", "rind's final thickness", "µm", 50),
        positive("lambda1", "rind's extra thickness at first", "µm", 400),
        positive("zeta", "radius over which the rind thins", "µm", 100),
    ),
    label="thinning rind",
    title="the thinning-rind law",
    meaning="cells live only in an outer rind that thins as the spheroid grows",
    solution=partial(_milotti_solution, Form.VARIABLE),
    limit=partial(_bisected_limit, _approximate_fraction),
    ridge=_variable_ridge,
)
EXACT = replace(
    CONSTANT,
    name="exact",
    rate=partial(_milotti_rate, _exact_fraction),
    label="exact fixed rind",
    title="the exact fixed-rind law",
    meaning="a rind of fixed thickness lives, and its volume is not approximated",
    solution=partial(_milotti_solution, Form.EXACT),
    limit=partial(_bisected_limit, _exact_fraction),
    live_fraction=_exact_fraction,
)


def _greenspan_rate(radius: Array, days: Array, s: Array, gamma: Array, Rc: Array, Q: Array) -> Array:
    inhibited, necrotic = greenspan_layers(radius, critical_radius=Rc, onset=Q)
    return s * radius / 3 * (1 - inhibited**3 - gamma * necrotic**3)


def _greenspan_solution(start: Array, days: Array, pace: Array, values: Values) -> Array:
    division = pace * values["s"]
    return solve(Form.GREENSPAN, start, days, [division, division * values["gamma"], values["Rc"], values["Q"]])


def _greenspan_limit(values: Values) -> Array:
    own = {name: values[name] for name in GREENSPAN.priors}
    return _bisected(lambda radius: _greenspan_rate(radius, radius, **own) > 0, own["Rc"] * own["Q"], 1e5 * own["Rc"])


def _greenspan_rind(radius: Array, values: Values) -> Array:
    return radius * (1 - greenspan_layers(radius, critical_radius=values["Rc"], onset=1)[1])


def _greenspan_fraction(radius: Array, values: Values) -> Array:
    return 1 - (1 - _greenspan_rind(radius, values) / radius) ** 3


GREENSPAN = Law(
    "greenspan",
    _greenspan_rate,
    _named(
        positive("s", "growth rate of dividing cells", "per day", 0.6),
        positive("gamma", "loss from the core, relative to growth", "", 1),
        positive("Rc", "radius at which a core appears", "µm", 200, 0.5),
        Parameter("Q", "share of that radius at which cells first rest", "", stats.uniform(0, 1), (0, 1)),
    ),
    label="Greenspan",
    title="Greenspan's law",
    meaning="cells rest where waste gathers, and die where oxygen runs out",
    solution=_greenspan_solution,
    limit=_greenspan_limit,
    live_fraction=_greenspan_fraction,
    rind=_greenspan_rind,
)

LAWS = {law.name: law for law in (GOMPERTZ, CONSTANT, VARIABLE, RICHARDS, EXACT, GREENSPAN)}
PAPER_LAWS = ("gompertz", "constant", "variable")  # those that Milotti and others compare
DEFAULT_LAWS = (*PAPER_LAWS, "richards")


def find_law(law: str | Law) -> Law:
    """The built-in law of that name, or the law itself."""
    if isinstance(law, Law):
        return law
    if not isinstance(law, str) or law not in LAWS:
        raise InputError(f"There is no growth law called {law!r}. The laws are: {', '.join(LAWS)}.")
    return LAWS[law]


def growth_curves(law: str | Law, times: ArrayLike, parameters: Mapping[str, ArrayLike]) -> Array:
    """Radii in µm at `times`, the days since the radius was `r0`. The shape is the parameters', then the times'."""
    law, times = find_law(law), np.asarray(times, float)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all() or (np.diff(times, prepend=0) < 0).any():
        raise InputError("The times must be a list of days that ascend from 0 or later.")
    values = _values(law, parameters, needs_r0=True)
    flat = {name: value.ravel() for name, value in values.items()}
    return law.radii(flat["r0"], times, flat).reshape(*values["r0"].shape, -1)


def law_live_fraction(law: str | Law, radius: ArrayLike, parameters: Mapping[str, ArrayLike]) -> Array:
    """The live fraction F that a law implies at a radius. Gompertz's law and Richards's imply none."""
    law = find_law(law)
    if law.live_fraction is None:
        raise InputError(f"{law.title} says nothing about which cells are alive.")
    return law.live_fraction(np.asarray(radius, float), _values(law, parameters))


def growth_rate(law: str | Law, radius: ArrayLike, parameters: Mapping[str, ArrayLike]) -> Array:
    """γ = (dV/dt)/V per day, at a radius (S.20)."""
    law, radius = find_law(law), np.asarray(radius, float)
    return 3 * law.speed(radius, np.zeros(()), _values(law, parameters, needs_r0=law.takes_r0)) / radius


def final_radius(law: str | Law, parameters: Mapping[str, ArrayLike]) -> Array:
    """r∞ in µm, at which growth stops (S.13 for constant λ). Its `sphere_volume` is V∞ (S.14)."""
    law = find_law(law)
    values = _values(law, parameters, needs_r0=law.takes_r0 or not law.limit)
    shape = next(iter(values.values())).shape
    return law.final_radius({name: value.ravel() for name, value in values.items()}).reshape(shape)[()]


def _values(law: Law, given: Mapping[str, ArrayLike], *, needs_r0: bool = False) -> dict[str, Array]:
    wanted = [Parameter("r0", "first radius", "µm", limits=(0, np.inf))] if needs_r0 else []
    wanted += law.parameters
    if missing := [each.name for each in wanted if each.name not in given]:
        raise InputError(f"The {law.name} law needs a value for {', '.join(missing)}.")
    values = np.broadcast_arrays(*(np.asarray(given[each.name], float) for each in wanted))
    for each, value in zip(wanted, values, strict=True):
        low, high = each.limits
        divides = each.unit == "µm" and each.name != "lambda1"
        if not (np.isfinite(value) & (value > low if divides else value >= low) & (value <= high)).all():
            raise InputError(f"{each.name} must be finite, and lie between {low:g} and {high:g}.")
    return {each.name: value for each, value in zip(wanted, values, strict=True)}
