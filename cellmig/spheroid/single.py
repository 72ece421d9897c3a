"""Every law on one spheroid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Array, interval
from ..errors import InputError
from ..inference.averaging import averaged_draws
from ..parameters import Priors
from . import checks, wording
from .checks import DRAWS, LawFit
from .curves import FEWEST_READINGS, Curve
from .findings import Fitted, Named, Unfitted
from .forecast import Outlook
from .law import Law, LawError
from .model import GrowthModel
from .shapes import shrinkage

_MOMENT = 1e-3  # days
_BAND_DAYS = 50


class Settings(NamedTuple):
    """What is the same for every spheroid of a fit."""

    laws: Sequence[Law]
    own_laws: Sequence[str]  # the names of those that are the user's
    errors: str
    scale: str
    priors: Priors
    forecast_day: float | None


@dataclass
class Single:
    """One spheroid's findings, and what they came from.

    Attributes:
        draws: Each law's parameters, and the quoted quantities.
        outlooks: What its own readings say of its `forecast` and its `final_radius`.
        bands: For users' laws, which are not saved, the quantiles of the readings on evenly spaced days.
    """

    findings: Fitted
    draws: dict[str, Array]
    outlooks: dict[str, Outlook]
    bands: dict[str, Array] = field(default_factory=dict)


def named(curve: Curve) -> Named:
    """A spheroid's ID, and its group if it has one."""
    grouped = curve.place.group is not None or curve.place.dose is not None
    return Named(id=curve.name, group=curve.place.label) if grouped else Named(id=curve.name)


def fit_single(curve: Curve, rng: np.random.Generator, settings: Settings) -> Single | Unfitted:
    """Weigh the laws on one curve, and average what people quote over them."""
    try:
        models, fits = _fit_laws(curve, rng, settings)
        by_law = {law: _implied(model, fits[law].sample, settings.forecast_day, rng) for law, model in models.items()}
        averaged = averaged_draws(by_law, checks.probabilities(fits), DRAWS, rng)
        shrinks = shrinkage(curve.times, curve.radii)
        turns = [day for day in (curve.parts_after, shrinks and shrinks.since) if day is not None]
        rate: Array | None = averaged["growth_rate"]
        # No law describes a turn. The first rate then comes from the readings before it.
        steady_fall = shrinks and (shrinks.since, shrinks.until) == (curve.times[0], curve.times[-1])
        if turns and curve.treated_from is None and not steady_fall:
            rate = first_growth_rate(curve.between(curve.start, min(turns)), rng, settings)
    except LawError:
        raise
    except InputError as error:
        return Unfitted(**named(curve), error=str(error))
    quantities = {} if rate is None else {"doubling_time": _doubling_time(rate), "growth_rate": rate}
    if "live_fraction" in averaged:
        quantities["live_fraction"] = averaged["live_fraction"]
    best = max(fits, key=lambda law: fits[law].evidence.value)
    findings = Fitted(
        **named(curve),
        **checks.weigh(fits),
        start=curve.start,
        treated_from=curve.treated_from,
        quantities={name: interval(draws) for name, draws in quantities.items()},
        residuals=checks.check_residuals(models[best].innovations(fits[best].sample[:200]), best),
        warnings=list(curve.warnings),
    )
    gain = averaged["last"] / averaged["first"]
    flat = bool(np.median(gain) < 1.05 or np.quantile(gain, 0.05) < 1.01)
    if shrinks:
        findings["model_probabilities"] = dict.fromkeys(fits)
    if shrinks or flat:
        findings["verdict"] = None
    far_out = checks.against_the_prior(fits[best].evidence)
    strained = [each for each in models[best].parameters if each.name in far_out]
    findings["warnings"] += wording.spheroid_warnings(findings, settings.laws, shrinks, flat, strained)
    outlooks, ahead = {}, averaged_draws(by_law, checks.probabilities_ahead(fits, models), DRAWS, rng)
    if "reading" in averaged:
        outlooks["forecast"] = Outlook.of(ahead["last"], ahead["then"], ahead["reading"])
    if "final" in averaged and not _halted(curve) and not (shrinks and shrinks.until == curve.times[-1]):
        outlooks["final_radius"] = Outlook.of(ahead["last"], ahead["final"], ahead["final"])
    draws = {f"{law}_{name}": values for law in fits for name, values in models[law].named(fits[law].sample).items()}
    days = np.linspace(curve.start, curve.times[-1], _BAND_DAYS)
    bands = {law: models[law].band(fits[law].sample, rng, days) for law in fits if law in settings.own_laws}
    return Single(findings, draws | quantities, outlooks, bands)


def first_growth_rate(curve: Curve, rng: np.random.Generator, settings: Settings) -> Array | None:
    """Draws of the volume's growth rate on a curve's first day, if it has readings enough."""
    if len(curve.times) < FEWEST_READINGS:
        return None
    models, fits = _fit_laws(curve, rng, settings)
    by_law = {law: _implied(model, fits[law].sample, None, rng) for law, model in models.items()}
    return averaged_draws(by_law, checks.probabilities(fits), DRAWS, rng)["growth_rate"]


def _fit_laws(
    curve: Curve, rng: np.random.Generator, settings: Settings
) -> tuple[dict[str, GrowthModel], dict[str, LawFit]]:
    shared = curve.times, curve.radii, settings.errors, settings.scale, settings.priors
    models = {
        law.name: GrowthModel(law, *shared, start=curve.start, treated_from=curve.treated_from) for law in settings.laws
    }
    return models, {law: checks.fit_law(model, rng) for law, model in models.items()}


def _implied(model: GrowthModel, sample: Array, day: float | None, rng: np.random.Generator) -> dict[str, Array]:
    law, values = model.law, model.named(sample)
    first, soon, last = model.curves(sample, np.array([model.start, model.start + _MOMENT, model.times[-1]])).T
    implied = {"first": first, "last": last}
    if model.treated_from is None or model.treated_from > model.start:
        implied["growth_rate"] = 3 * law.speed(first, np.zeros(len(first)), values) / first
    else:
        implied["growth_rate"] = 3 * np.log(soon / first) / _MOMENT
    if model.treated_from is None:
        implied["final"] = law.final_radius(values)
        if law.live_fraction:
            implied["live_fraction"] = law.live_fraction(last, values)
    if day is not None and day >= model.start:
        implied["then"] = model.curves(sample, np.array([max(day, model.times[-1])]))[:, 0]
        implied["reading"] = model.forecast(sample, rng, np.array([day]))[:, 0]
    return implied


def _halted(curve: Curve) -> bool:
    """Whether it left its growth law when its group parted from the rest: it was dosed, or it stopped growing."""
    if curve.parts_after is None:
        return False
    return bool(curve.place.dose or curve.radii[-1] < 1.05 * np.interp(curve.parts_after, curve.times, curve.radii))


def _doubling_time(rate: Array) -> Array:
    return np.divide(np.log(2), rate, out=np.full(len(rate), np.inf), where=rate > 0)
