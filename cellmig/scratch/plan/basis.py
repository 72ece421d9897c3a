"""What a plan starts from: an experiment to vary, and what is believed of the parameters under each rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from ...arrays import Array
from ...errors import InputError
from ...inference.forecast import Belief, Scale
from ...inference.priors import Prior
from ...parameters import Distribution, Parameter, Priors
from ..assay import Assay, check_spacing
from ..fit import ScratchFit
from ..priors import scratch_priors
from ..rules import CONTACT_FACTOR, DIFFUSIVITY, MOTILITY, PROLIFERATION, RULES, HopRule
from .designs import Design, Template

# Truths come in groups, each spread evenly and given first frames of its own. Their scatter gives the error bars.
GROUPS = 8
_LOG_REACH, _DIVISION_REACH = 0.8, 0.03  # the longest steps for a slope: in a rate's logarithm, and per hour
_RANGE_REACH = 0.15  # the same, as a share of the range of a rule's parameter


class Model(NamedTuple):
    """A rule, its probability, and what is believed of its parameters."""

    rule: HopRule
    probability: float
    belief: Belief


class Outlook(NamedTuple):
    """What designs would show, under each model by name.

    Attributes:
        truths: Points on the belief's scales, group after group: shape (truths, parameters).
        information: For a design and a model, the Fisher information at each: (truths, parameters, parameters).
    """

    truths: Mapping[str, Array]
    information: Callable[[Design, str], Array]


@dataclass(frozen=True, eq=False)
class Basis:
    """The `template` that designs vary, the `models` by name, and the axis of a field that crosses the wound."""

    template: Template
    models: Mapping[str, Model]
    across: str = "x"

    @classmethod
    def from_prior(cls, assay: Assay, rules: Sequence[HopRule], priors: Priors | None, proliferation: bool) -> Self:
        """With no pilot, the rules are equally likely."""
        check_spacing(assay.spacing)
        chosen = scratch_priors(rules, priors, proliferation=proliferation)
        models = {rule.name: Model(rule, 1 / len(rules), _belief(rule, chosen[rule.name])) for rule in rules}
        return cls(Template(assay), models)

    @classmethod
    def from_pilot(cls, pilot: ScratchFit, rules: Sequence[HopRule], draws: Mapping[str, pd.DataFrame]) -> Self:
        """From a pilot's `draws` under each model. A saved fit lacks users' own rules, so `rules` supplies them."""
        known, models = RULES | {rule.name: rule for rule in rules}, {}
        for name, probability in pilot.details["model_probabilities"].items():
            if name not in known or not set(known[name].priors) <= set(draws[name]):
                raise InputError(f"The pilot was fitted with a rule of your own. In Python, give {name} as `model`.")
            prior = _prior_around(known[name], draws[name])
            belief = _belief(known[name], prior, draws[name][list(prior.names)].to_numpy())
            models[name] = Model(known[name], probability, belief)
        return cls(Template(pilot.assay()), models, pilot.details["across"])

    @property
    def own(self) -> list[Parameter]:
        """The rules' own parameters, each name once."""
        return list({each.name: each for model in self.models.values() for each in model.rule.parameters}.values())

    @property
    def quantities(self) -> list[Parameter]:
        """All whose widths are forecast."""
        dividing = any(PROLIFERATION.name in model.belief.prior.names for model in self.models.values())
        return [MOTILITY, DIFFUSIVITY, *self.own, CONTACT_FACTOR, *([PROLIFERATION] if dividing else [])]

    def targets(self, target_sd: Mapping[str, float]) -> dict[str, float]:
        """The wanted widths under their quantities' own names, if each is one that can be forecast."""
        names = {each.name.lower(): each.name for each in self.quantities}
        for name, sd in target_sd.items():
            if name.lower() not in names or not 0 < sd < np.inf:
                raise InputError(
                    f"A target is a standard deviation above 0 for one of {', '.join(names.values())}; "
                    f"not {name}={sd:g}."
                )
        return {names[name.lower()]: float(sd) for name, sd in target_sd.items()}


def _prior_around(rule: HopRule, draws: pd.DataFrame) -> Prior:
    """Distributions that only set the scale on which a pilot's posterior is taken to be Gaussian."""
    around: dict[str, Distribution] = {MOTILITY.name: stats.lognorm(3, scale=draws[MOTILITY.name].median())}
    for each in rule.parameters:
        values = draws[each.name]
        far = values.min() - 3 * values.std(), values.max() + 3 * values.std()
        low, high = np.where(np.isfinite(each.limits), each.limits, far)
        low, high = min(low, values.min()), max(high, values.max())
        around[each.name] = stats.uniform(low, high - low)
    if PROLIFERATION.name in draws:
        around[PROLIFERATION.name] = stats.uniform(0, 2 * draws[PROLIFERATION.name].max())
    return Prior(around)


def _belief(rule: HopRule, prior: Prior, pilot: Array | None = None) -> Belief:
    scales = dict.fromkeys((MOTILITY.name, DIFFUSIVITY.name), Scale(_LOG_REACH, logarithmic=True))
    scales[PROLIFERATION.name] = Scale(_DIVISION_REACH, low=0)
    for each in rule.parameters:
        scales[each.name] = _own_scale(each, prior.distributions[each.name])
    return Belief.build(prior, [scales[name] for name in prior.names], pilot)


def _own_scale(parameter: Parameter, prior: Distribution) -> Scale:
    """A rule is known to work within its parameter's limits, and wherever the prior in use goes."""
    (low, high), (least, most) = parameter.limits, prior.support()
    low, high = min(low, least), max(high, most)
    width = high - low if np.isfinite(high - low) else float(np.ptp(prior.ppf([0.01, 0.99])))
    return Scale(_RANGE_REACH * width, low, high)
