"""From evidences to posterior model probabilities, and the words for a Bayes factor."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from ...errors import InputError

# The Bayes factor at which each category starts.
SCALES: dict[str, dict[float, str]] = {
    "kass-raftery": {1: "barely worth a mention", 3: "positive", 20: "strong", 150: "very strong"},
    "jeffreys": {1: "barely worth a mention", 10**0.5: "substantial", 10: "strong", 100: "decisive"},
}


def model_probabilities(
    log_evidence: Mapping[str, float], prior_odds: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Each model's posterior probability. The models are equally likely beforehand unless `prior_odds` weighs them."""
    logs = [value + (np.log(prior_odds[name]) if prior_odds else 0) for name, value in log_evidence.items()]
    return dict(zip(log_evidence, special.softmax(logs).tolist(), strict=True))


def evidence_category(log_bayes_factor: float, scale: str = "kass-raftery") -> str:
    """The strength of ln B in words, whichever model it favours. `scale` is "kass-raftery" or "jeffreys"."""
    if scale not in SCALES:
        raise InputError(f"The scale must be one of {', '.join(SCALES)}, not {scale!r}.")
    if np.isnan(log_bayes_factor):
        raise InputError("A Bayes factor of NaN has no category.")
    return [words for start, words in SCALES[scale].items() if abs(log_bayes_factor) >= np.log(start)][-1]
