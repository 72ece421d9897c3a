"""The priors of the lattice model's parameters, and the quantities that follow from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from ..arrays import Array
from ..errors import InputError
from ..inference.priors import Prior, describe
from .rules import ADHESION_LIMITS, check_model, diffusivity, hop_weight, rate_table

_NAMES = ("motility", "diffusivity", "adhesion", "adhesion_a", "adhesion_b", "proliferation")


def chosen_models(model: str) -> list[str]:
    """The models that ``"both"``, ``"A"`` or ``"B"`` stands for."""
    if model == "both":
        return list(ADHESION_LIMITS)
    check_model(model)
    return [model]


def scratch_prior(model: str, priors: Mapping[str, Any] | None = None, *, proliferation: bool = True) -> Prior:
    """The prior of one model: of diffusivity or motility, of adhesion and, if wanted, of proliferation.

    By default diffusivity is log-uniform from 5 to 20,000 µm²/h, adhesion uniform between the model's limits, and
    proliferation uniform up to 0.15 per hour. `priors` replaces any of them with a frozen `scipy.stats`
    distribution; ``adhesion_A`` and ``adhesion_B`` apply to one model each.
    """
    check_model(model)
    given = {name.lower(): each for name, each in (priors or {}).items()}
    if unknown := set(given) - set(_NAMES):
        raise InputError(
            f"The lattice model has no parameter {min(unknown)}. Priors may name motility or diffusivity, adhesion, "
            "adhesion_A, adhesion_B and proliferation."
        )
    if {"motility", "diffusivity"} <= set(given):
        raise InputError("Motility and diffusivity determine each other. Give a prior for one of them only.")
    low, high = ADHESION_LIMITS[model]
    movement = "motility" if "motility" in given else "diffusivity"
    chosen = {
        movement: given.get(movement, stats.loguniform(5, 20_000)),
        "adhesion": given.get(
            f"adhesion_{model.lower()}", given.get("adhesion", stats.uniform(loc=low, scale=high - low))
        ),
    }
    if proliferation:
        chosen["proliferation"] = given.get("proliferation", stats.uniform(loc=0, scale=0.15))
    prior = Prior(chosen)
    for name, distribution in chosen.items():
        least, most = distribution.support()
        if name != "adhesion" and least < 0:
            raise InputError(f"The prior of {name}, {describe(distribution)}, allows negative rates. Start it at 0.")
        if name == "adhesion" and (least < low - 1e-9 or most > high + 1e-9):
            raise InputError(
                f"The prior of adhesion, {describe(distribution)}, goes beyond model {model}'s limits of {low:.4g} to "
                f"{high:.4g}. Narrow it, or give adhesion_A and adhesion_B a prior each."
            )
    return prior


def quantities(model: str, prior: Prior, draws: Array, spacing: float) -> dict[str, Array]:
    """Motility, diffusivity, adhesion, the contact factor w(2) and, if fitted, proliferation, for each draw."""
    values = dict(zip(prior.names, draws.T, strict=True))
    motility = values["motility"] if "motility" in values else values["diffusivity"] / diffusivity(1, spacing)
    adhesion = np.clip(values["adhesion"], *ADHESION_LIMITS[model])  # a prior's end may round past a limit
    return {
        "motility": motility,
        "diffusivity": values.get("diffusivity", diffusivity(motility, spacing)),
        "adhesion": adhesion,
        "contact_factor": hop_weight(model, adhesion, 2),
    } | {name: values[name] for name in ("proliferation",) if name in values}


def rates_of(model: str, values: Mapping[str, Array]) -> Array:
    """The rate table of these `quantities`."""
    return rate_table(model, values["motility"], values["adhesion"], values.get("proliferation", 0))
