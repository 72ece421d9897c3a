"""The posterior of the lattice model, given frames: over models A and B, and over the kinds of edge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import special

from ..arrays import Array
from ..batches import Workers
from ..inference.priors import Prior
from ..inference.rounds import Candidate, Posterior, learned_abc
from .features import Features, FeatureSimulator
from .priors import quantities
from .rules import rates_of
from .runs import Runs
from .simulation import check_seconds

MAX_WOBBLE = 0.05  # a greater loss of cells is death or emigration, which must show as a misfit
_FIRST_BLOCK_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Estimate:
    """A posterior for each pair of a model and a kind of edge."""

    posteriors: dict[tuple[str, str], Posterior]
    priors: Mapping[str, Prior]
    spacing: float

    def probabilities(self, part: int) -> dict[str, float]:
        """The probability of each model (`part` 0), or of each kind of edge (1)."""
        names = dict.fromkeys(pair[part] for pair in self.posteriors)
        return {
            name: sum(each.probability for pair, each in self.posteriors.items() if pair[part] == name)
            for name in names
        }

    def draws(self, count: int, rng: np.random.Generator, *, given: str | None = None) -> dict[str, Array]:
        """Draws of each quantity, and of the rate table as "rates", under the `given` model or edge if any."""
        chosen = {pair: each for pair, each in self.posteriors.items() if given is None or given in pair}
        weights = np.array([each.probability for each in chosen.values()]) + 1e-300
        sizes = np.diff(np.round(np.cumsum(weights) / weights.sum() * count).astype(int), prepend=0)
        parts = []
        for ((model, _), posterior), size in zip(chosen.items(), sizes, strict=True):
            values = posterior.draws[np.resize(rng.permutation(len(posterior.draws)), size)]
            named = quantities(model, self.priors[model], values, self.spacing)
            parts.append(named | {"rates": rates_of(model, named)})
        order = rng.permutation(count)
        return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def wobble_for(edges: str, wobble: float) -> float:
    """The counting error to allow. Beside an open edge a falling count shows none."""
    return min(wobble, MAX_WOBBLE) if edges == "wall" else 0.0


def estimate(
    runs: Runs,
    features: Features,
    priors: Mapping[str, Prior],
    edges: Sequence[str],
    *,
    wobble: float,
    simulations: int | None,
    rng: np.random.Generator,
    workers: Workers,
    ceiling: float = 1.0,
) -> Estimate:
    """Fit each model in `priors` with each of `edges`, simulating every well from its own first frame.

    The search starts below the quantile `ceiling` of motility's prior, and goes higher if the data point there.
    """
    pairs = list(product(priors, edges))
    candidates = {}
    for model, edge in pairs:
        assay = replace(runs.assay, edges=edge)
        simulator = FeatureSimulator(assay, features, model, priors[model], wobble_for(edge, wobble), workers)
        candidates[f"{model} {edge}"] = _candidate(simulator, ceiling, (simulations or 4096 * len(pairs)) / 512)
    found = learned_abc(candidates, features.observed(runs), simulations=simulations, nearest_approach=True, seed=rng)
    return Estimate(dict(zip(pairs, found.values(), strict=True)), priors, runs.assay.spacing)


def _candidate(simulator: FeatureSimulator, highest: float, blocks: float) -> Candidate:
    """Fast cells cost the most to simulate, so on a large assay the first round leaves out the fastest."""
    prior = simulator.prior
    ceiling = np.append(highest, np.ones(len(prior.names) - 1))
    while True:
        corners = np.array(list(product(*([0.001, 0.999 * top] for top in ceiling))))
        seconds = simulator.seconds(prior.from_normal(special.ndtri(corners)))
        if seconds <= _FIRST_BLOCK_SECONDS or ceiling[0] <= 0.5:
            check_seconds(seconds * blocks)
            return Candidate(prior, simulator, simulator.seconds, ceiling)
        ceiling[0] -= 0.0625
