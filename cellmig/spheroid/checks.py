"""What a verdict rests on: the priors, the parameters that the data informed, and the residuals."""

from collections.abc import Mapping

import numpy as np
from scipy import special, stats

from ..arrays import Array
from ..inference.evidence.importance import Evidence
from .laws import LAWS

RESIDUAL_LEVEL = 0.01
_FAULTS = (
    "successive errors are more alike than it allows",
    "one reading lies far out",
    "the scatter changes over time",
)


def evidence_under_other_priors(evidences: Mapping[str, Evidence]) -> dict[str, dict[str, float]]:
    """ln Z by law, for each of a set of changes to the priors of the laws' own parameters."""
    names = list(dict.fromkeys(name for law in evidences for name in LAWS[law].medians))
    changes: dict[str, dict[str, dict[str, float]]] = {
        "all priors twice as wide": {"stretch": dict.fromkeys(names, 2.0)},
        "all priors half as wide": {"stretch": dict.fromkeys(names, 0.5)},
    }
    for name in names:
        for word, shift in (("higher", 1.0), ("lower", -1.0)):
            changes[f"the prior of {name} one standard deviation {word}"] = {"shift": {name: shift}}
    return {
        words: {law: evidence.under_prior(**change) for law, evidence in evidences.items()}
        for words, change in changes.items()
    }


def uninformed(evidence: Evidence) -> list[str]:
    """The parameters whose posterior keeps more than 70% of the prior's spread."""
    return [name for name, (_, spread) in evidence.against_prior().items() if spread > 0.7]


def against_the_prior(evidence: Evidence) -> list[str]:
    """The parameters that the data push more than three standard deviations into a tail of the prior."""
    return [name for name, (mean, _) in evidence.against_prior().items() if abs(mean) > 3]


def check_residuals(innovations: Array) -> dict[str, float | bool | str | None]:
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
    return {"passed": passed, "p_value": float(p_values.min()), "fault": None if passed else _FAULTS[p_values.argmin()]}
