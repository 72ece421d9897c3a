"""The priors of the lattice model's parameters, and the quantities that follow from them."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..inference.priors import Prior, describe
from ..parameters import Priors
from .rules import DIFFUSIVITY, MOTILITY, PROLIFERATION, RULES, HopRule, diffusivity, hop_rule


def scratch_prior(model: str | HopRule, priors: Priors | None = None, *, proliferation: bool = True) -> Prior:
    """The prior of one model: of diffusivity or motility, of the rule's parameters and, if wanted, of proliferation.

    By default diffusivity is log-uniform from 5 to 20,000 µm²/h, adhesion uniform between the model's limits, and
    proliferation uniform up to 0.15 per hour. `priors` replaces any of them with a frozen `scipy.stats`
    distribution; ``adhesion_A`` and ``adhesion_B`` apply to one model each.
    """
    rule = hop_rule(model)
    return scratch_priors([rule], priors, proliferation=proliferation)[rule.name]


def scratch_priors(
    rules: Sequence[HopRule], priors: Priors | None = None, *, proliferation: bool = True
) -> dict[str, Prior]:
    """The `scratch_prior` of each rule, by its name. `priors` may name the parameters of any of them."""
    given = {name.lower(): each for name, each in (priors or {}).items()}
    names = [MOTILITY.name, DIFFUSIVITY.name, PROLIFERATION.name]
    for rule in rules:
        names += rule.priors
    names += [f"{name}_{rule.name}" for rule in (*RULES.values(), *rules) for name in rule.priors if name in names]
    if unknown := set(given) - set(map(str.lower, names)):
        raise InputError(
            f"The lattice model has no parameter {min(unknown)}. Priors may name {', '.join(dict.fromkeys(names))}."
        )
    if {MOTILITY.name, DIFFUSIVITY.name} <= set(given):
        raise InputError("Motility and diffusivity determine each other. Give a prior for one of them only.")
    return {rule.name: _prior(rule, given, proliferation) for rule in rules}


def _prior(rule: HopRule, given: Priors, proliferation: bool) -> Prior:
    movement = MOTILITY if MOTILITY.name in given else DIFFUSIVITY
    chosen = {
        each.name: given.get(f"{each.name}_{rule.name}".lower(), given.get(each.name.lower(), each.prior))
        for each in (movement, *rule.parameters, PROLIFERATION)
        if proliferation or each is not PROLIFERATION
    }
    prior = Prior(chosen)
    for name, distribution in prior.distributions.items():
        least, most = distribution.support()
        if name in rule.priors:
            low, high = rule.limits(name)
            if least < low - 1e-9 or most > high + 1e-9:
                raise InputError(
                    f"The prior of {name}, {describe(distribution)}, goes beyond model {rule.name}'s limits of "
                    f"{low:.4g} to {high:.4g}. Narrow it, or give {name}_{rule.name} a prior of its own."
                )
        elif least < 0:
            raise InputError(f"The prior of {name}, {describe(distribution)}, allows negative rates. Start it at 0.")
    # A rule that fails anywhere in its prior should do so now, and not part of the way through a fit.
    quantities(rule, prior, prior.from_normal(np.random.default_rng(0).normal(0, 2, (512, len(chosen)))), 1.0)
    return prior


def quantities(model: str | HopRule, prior: Prior, draws: Array, spacing: float) -> dict[str, Array]:
    """Motility, diffusivity, the rule's parameters, the contact factor and, if fitted, proliferation, for each draw.

    Diffusivity is a lone cell's and the contact factor is w(2)/w(0), so each means the same under every rule. Where
    lone cells do not move at all, w(0) counts as 1.
    """
    rule = hop_rule(model)
    values = dict(zip(prior.names, draws.T, strict=True))
    # A prior's end may round past a limit.
    own = {name: np.clip(values[name], *rule.limits(name)) for name in rule.priors}
    weights = rule.weights(values | own)
    lone = np.where(weights[:, 0] > 0, weights[:, 0], 1)
    motility = values["motility"] if "motility" in values else values["diffusivity"] / diffusivity(lone, spacing)
    return {
        "motility": motility,
        "diffusivity": values.get("diffusivity", diffusivity(motility * lone, spacing)),
        **own,
        "contact_factor": weights[:, 2] / lone,
    } | {name: values[name] for name in ("proliferation",) if name in values}
