"""Laws weighed against each other, and what a verdict rests on: the priors, and the residuals."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from ..arrays import Array, interval
from ..inference.evidence.importance import Evidence
from ..inference.evidence.odds import evidence_category, model_probabilities
from .findings import Against, LogEvidence, Residuals, Verdict, Weighed
from .model import LawModel

DRAWS = 1000
RESIDUAL_LEVEL = 0.01
_FAULTS = (
    "successive errors are more alike than it allows",
    "one reading lies far out",
    "the scatter changes over time",
)


class LawFit(NamedTuple):
    """One law's evidence on some readings, and `DRAWS` posterior draws."""

    evidence: Evidence
    sample: Array
    varied: tuple[str, ...]  # the parameters whose priors a verdict is tested against


def fit_law(model: LawModel, rng: np.random.Generator) -> LawFit:
    """Find the evidence and the posterior."""
    evidence = model.evidence(rng)
    return LawFit(evidence, evidence.sample(DRAWS, rng), model.varied)


def probabilities(fits: Mapping[str, LawFit]) -> dict[str, float]:
    """Each law's posterior probability."""
    return model_probabilities({law: fit.evidence.value for law, fit in fits.items()})


def probabilities_ahead(fits: Mapping[str, LawFit], models: Mapping[str, LawModel]) -> dict[str, float]:
    """Each law's weight in an extrapolation."""
    odds = {law: model.law.odds_ahead for law, model in models.items()}
    return model_probabilities({law: fit.evidence.value for law, fit in fits.items()}, odds)


def weigh(fits: Mapping[str, LawFit]) -> Weighed:
    """The evidences, the verdict that follows from them, and each law's parameters."""
    evidences = {law: fit.evidence for law, fit in fits.items()}
    return Weighed(
        log_evidence={
            law: LogEvidence(value=each.value, error=each.error, thermodynamic=each.thermodynamic, doubt=each.doubt)
            for law, each in evidences.items()
        },
        model_probabilities={**probabilities(fits)},
        verdict=_verdict(fits) if len(fits) > 1 else None,
        parameters={
            law: dict(zip(fit.evidence.prior.names, map(interval, fit.sample.T), strict=True))
            for law, fit in fits.items()
        },
        uninformed={law: uninformed(each) for law, each in evidences.items()},
    )


def _verdict(fits: Mapping[str, LawFit]) -> Verdict:
    best, *others = sorted(fits, key=lambda law: -fits[law].evidence.value)
    names = list(dict.fromkeys(name for fit in fits.values() for name in fit.varied))
    changes = [_Change("all priors twice as wide", names, 0, 2), _Change("all priors half as wide", names, 0, 0.5)]
    for name in names:
        for word, shift in (("higher", 1), ("lower", -1)):
            changes.append(_Change(f"the prior of {name} one standard deviation {word}", [name], shift, 1))
    varied = {law: np.array([change.log_evidence(fit.evidence) for change in changes]) for law, fit in fits.items()}
    against = {}
    for law in others:
        log_factor, range_ = fits[best].evidence.value - fits[law].evidence.value, varied[best] - varied[law]
        against[law] = Against(
            log_bayes_factor=log_factor,
            kass_raftery=evidence_category(log_factor),
            jeffreys=evidence_category(log_factor, "jeffreys"),
            other_priors=[min(log_factor, float(range_.min())), max(log_factor, float(range_.max()))],
            least_under=changes[range_.argmin()].description,
        )
    return Verdict(law=best, against=against)


class _Change(NamedTuple):
    description: str
    names: list[str]
    shift: float
    stretch: float

    def log_evidence(self, evidence: Evidence) -> float:
        own = set(self.names) & set(evidence.prior.names)
        if not own:
            return evidence.value
        return evidence.under_prior(shift=dict.fromkeys(own, self.shift), stretch=dict.fromkeys(own, self.stretch))


def uninformed(evidence: Evidence) -> list[str]:
    """The parameters whose posterior keeps more than 70% of the prior's spread."""
    return [name for name, (_, spread) in evidence.against_prior().items() if spread > 0.7]


def against_the_prior(evidence: Evidence) -> list[str]:
    """The parameters that the data push more than three standard deviations into a tail of the prior."""
    return [name for name, (mean, _) in evidence.against_prior().items() if abs(mean) > 3]


def check_residuals(innovations: Array, law: str = "") -> Residuals:
    """Test that innovations, one row per posterior draw, are independent and standard normal.

    If the model is right, they are exactly so at a posterior draw. The median p-value over draws is conservative.
    """
    count = innovations.shape[1]
    squares = innovations**2
    alike = (innovations[:, 1:] * innovations[:, :-1]).sum(axis=1) / squares.mean(axis=1) / np.sqrt(count)
    half = count // 2
    ratio = stats.f.cdf(squares[:, :half].mean(axis=1) / squares[:, half:].mean(axis=1), half, count - half)
    tests = [
        special.ndtr(-alike),
        count * special.erfc(np.sqrt(squares.max(axis=1) / 2)),
        2 * np.minimum(ratio, 1 - ratio),
    ]
    p_values = np.minimum(len(tests) * np.median(tests, axis=1), 1)
    passed = bool(p_values.min() >= RESIDUAL_LEVEL)
    fault = None if passed else _FAULTS[p_values.argmin()]
    return Residuals(law=law, passed=passed, p_value=float(p_values.min()), fault=fault)
