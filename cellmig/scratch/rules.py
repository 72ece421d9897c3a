"""The rules of the lattice model, and the one table of rates that both kernels take."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..arrays import Array
from ..errors import InputError
from ..inference.priors import Prior
from ..parameters import Distribution, Parameter

DIVISION = 4  # the column of the rate table that follows the four hop rates

_POSITIVE = (0.0, math.inf)
DIFFUSIVITY = Parameter("diffusivity", "diffusivity", "µm²/h", stats.loguniform(5, 20_000), _POSITIVE, logarithmic=True)
MOTILITY = Parameter("motility", "motility", "per hour", None, _POSITIVE, logarithmic=True)
CONTACT_FACTOR = Parameter("contact_factor", "contact factor", "", None, _POSITIVE)
PROLIFERATION = Parameter("proliferation", "proliferation", "per hour", stats.uniform(loc=0, scale=0.15), _POSITIVE)

# A rule's parameters stand beside these in results, and among the keywords of `simulate`.
_TAKEN = {each.name for each in (DIFFUSIVITY, MOTILITY, CONTACT_FACTOR, PROLIFERATION)}
_TAKEN |= {"assay", "model", "crowding", "missed", "conditions", "statistics", "seed", "workers"}


@dataclass(frozen=True, eq=False)
class HopRule:
    """How touching other cells changes a cell's movement: with n occupied neighbours it hops at motility × w(n).

    Attributes:
        name: What results call it.
        weight: w(n), as ``weight(neighbours, **parameters)``. It gets NumPy arrays of one shape, with `neighbours`
            from 0 to 3, and returns finite numbers that are not negative.
        priors: For each parameter of `weight`, a frozen `scipy.stats` distribution. A `Parameter` may stand in its
            place, to give a label, a unit, and limits that no value or prior may pass.
    """

    name: str
    weight: Callable[..., ArrayLike] = field(repr=False)
    priors: Mapping[str, Distribution | Parameter] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()) or self.name.lower() == "both" or "/" in self.name:
            raise InputError(f"A hop rule needs a name other than 'both', without a slash, not {self.name!r}.")
        object.__setattr__(self, "priors", dict(self.priors))
        if taken := _TAKEN & set(self.priors):
            raise InputError(f"Model {self.name} cannot call a parameter {min(taken)}, which is in use. Rename it.")
        try:
            inspect.signature(self.weight).bind("neighbours", **self.priors)
        except (TypeError, ValueError) as error:
            arguments = ", ".join(["neighbours", *map(str, self.priors)])
            raise InputError(
                f"The weight of model {self.name} must be a function of ({arguments}), to match its priors: {error}."
            ) from error
        Prior({name: each.prior if isinstance(each, Parameter) else each for name, each in self.priors.items()})

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The rule's own parameters, such as adhesion."""
        return tuple(
            each if isinstance(each, Parameter) else Parameter.from_prior(name, each)
            for name, each in self.priors.items()
        )

    def limits(self, name: str) -> tuple[float, float]:
        """The values that a parameter may take. A bare prior sets none, since another prior may replace it."""
        stated = self.priors[name]
        return stated.limits if isinstance(stated, Parameter) else (-math.inf, math.inf)

    def weights(self, values: Mapping[str, ArrayLike]) -> Array:
        """w(0) to w(3) for each draw, shape (draws, 4). `values` has the rule's parameters, and may have others."""
        if missing := [name for name in self.priors if name not in values]:
            raise InputError(f"Model {self.name} needs a value for {' and '.join(missing)}.")
        draws = as_draws(values)
        own = {name: draws[name] for name in self.priors}
        for name, column in own.items():
            low, high = self.limits(name)
            if (wrong := ~((column >= low) & (column <= high))).any():
                raise InputError(
                    f"Model {self.name} needs {name} from {low:.4g} to {high:.4g}, not {column[wrong][0]:g}."
                )
        weights = self._evaluate(own, max(map(len, draws.values()), default=1))
        if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
            draw, neighbours = np.argwhere(wrong)[0]
            place = "".join(f", {name} = {column[draw]:.4g}" for name, column in own.items())
            raise InputError(
                f"Model {self.name} gives a weight of {weights[draw, neighbours]:.4g} at neighbours = {neighbours}"
                f"{place}. A weight must be finite and not negative: change the function, or narrow its priors."
            )
        return weights

    def _evaluate(self, own: Mapping[str, Array], draws: int) -> Array:
        neighbours = np.tile(np.arange(DIVISION), (draws, 1))
        beside = {name: np.repeat(column[:, None], DIVISION, axis=1) for name, column in own.items()}
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(np.asarray(self.weight(neighbours, **beside), float), neighbours.shape)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The weight of model {self.name} must take NumPy arrays and return one of their shape, so use "
                f"np.where for if, and np.exp for math.exp. It failed with: {error}"
            ) from error


def _adhesion(low: float, high: float) -> dict[str, Parameter]:
    prior = stats.uniform(loc=low, scale=high - low)
    return {"adhesion": Parameter("adhesion", "adhesion", "", prior, (low, high))}


def _linear(neighbours: Array, adhesion: Array) -> Array:
    return 1 - neighbours * adhesion


def _geometric(neighbours: Array, adhesion: Array) -> Array:
    return (1 - adhesion) ** neighbours


# From the least general to the most. Beyond the limits a hop rate would be negative, or a crowded cell would leave
# faster than a lone one.
RULES = {
    rule.name: rule
    for rule in (
        HopRule("A", _linear, _adhesion(-1 / 3, 1 / 3)),
        HopRule("B", _geometric, _adhesion(-1 / 3, 1.0)),
    )
}
_BOTH = ("A", "B")

RuleChoice = str | HopRule | Sequence[str | HopRule]


def hop_rule(model: str | HopRule) -> HopRule:
    """The rule that a name stands for, or the rule itself."""
    if isinstance(model, HopRule):
        return model
    by_name = {name.lower(): rule for name, rule in RULES.items()}
    if not (isinstance(model, str) and model.lower() in by_name):
        raise InputError(f"The model must be {' or '.join(RULES)}, not {model!r}. In Python it may also be a HopRule.")
    return by_name[model.lower()]


def chosen_rules(model: RuleChoice) -> list[HopRule]:
    """The rules that ``"both"``, a name, a rule or a list of them stands for, with the most general last."""
    listed = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    spelt_out = [one for each in listed for one in (_BOTH if str(each).lower() == "both" else [each])]
    rules = list(dict.fromkeys(map(hop_rule, spelt_out)))
    names = [rule.name for rule in rules]
    if not rules or len(set(names)) < len(names):
        raise InputError(f"Choose at least one model, each with a name of its own, not {names}.")
    rank = {rule: place for place, rule in enumerate(RULES.values())}
    return sorted(rules, key=lambda rule: (len(rule.parameters), rank.get(rule, len(rank))))


def hop_weight(model: str | HopRule, adhesion: ArrayLike, neighbours: ArrayLike) -> Array:
    """w(n) of a rule with one parameter, for any shapes that broadcast."""
    rule = hop_rule(model)
    return np.asarray(rule.weight(np.asarray(neighbours), **dict.fromkeys(rule.priors, np.asarray(adhesion, float))))


def diffusivity(motility: ArrayLike, spacing: float) -> Array:
    """A lone cell's diffusivity D = Pm Δ²/4 (µm²/h), from its motility Pm (per hour) and the spacing Δ (µm)."""
    return np.asarray(motility, float) * spacing**2 / 4


def as_draws(values: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Numbers and arrays, as arrays of one length."""
    try:
        columns = np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in values.values()))
    except (TypeError, ValueError) as error:
        raise InputError(f"{', '.join(values)} must be numbers, or arrays of one length.") from error
    if columns and columns[0].ndim > 1:
        raise InputError(f"{', '.join(values)} must be one-dimensional, not of shape {columns[0].shape}.")
    return dict(zip(values, columns, strict=True))


def rates_of(model: str | HopRule, values: Mapping[str, ArrayLike]) -> Array:
    """Rates per hour, shape (draws, 5): of hop attempts with 0 to 3 occupied neighbours, then of division attempts.

    An attempt aims at one of the four neighbouring sites, at random, and succeeds if that site is empty. `values` has
    motility, the rule's own parameters and, if cells divide, proliferation.
    """
    rule = hop_rule(model)
    needed = {"motility": values["motility"], "proliferation": values.get("proliferation", 0)}
    draws = as_draws(needed | {name: values[name] for name in rule.priors if name in values})
    for name in needed:
        if (wrong := ~np.isfinite(draws[name]) | (draws[name] < 0)).any():
            raise InputError(
                f"The {name} is a rate per hour, finite and not negative. It cannot be {draws[name][wrong][0]:g}."
            )
    return np.column_stack([draws["motility"][:, None] * rule.weights(draws), draws["proliferation"]])


def rate_table(model: str | HopRule, motility: ArrayLike, adhesion: ArrayLike, proliferation: ArrayLike) -> Array:
    """`rates_of` a rule with one parameter."""
    own = dict.fromkeys(hop_rule(model).priors, adhesion)
    return rates_of(model, {"motility": motility, "proliferation": proliferation} | own)
