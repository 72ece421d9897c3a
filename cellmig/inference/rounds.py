"""ABC in rounds, with learned summaries, a regression adjustment that cannot leave the prior, and model choice.

Each parameter is handled as its quantile in the prior. There the prior is uniform on the unit cube, so a round
that draws from a region within it draws from the prior itself, cut to a known mass.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ..arrays import Array
from ..batches import Seed, generator, progress, serial_linear_algebra
from ..errors import InputError
from .abc.distances import Simulator, as_observed, require_variation, simulate_checked
from .abc.model_choice import Simulations, log_odds
from .abc.neighbours import Neighbours, Table
from .abc.regions import Region
from .priors import Prior

MIN_SIMULATIONS, MAX_SIMULATIONS = 400, 1_000_000  # for each candidate, and in all
_ROUND, _LAST_ROUND = 4096, 24576  # simulations by default, where they are cheap
_SECONDS = 20  # of one core, by default, for the last round of all candidates together
_MAX_ROUNDS = 8
_OUT_OF_REACH = (
    "The data lie beyond every simulation, so the draws are the prior's, and the probabilities are equal. Check that "
    "the data and the simulator are summarised alike, then widen the prior or add the noise that the model lacks."
)


@dataclass(frozen=True)
class Candidate:
    """A model to fit.

    Attributes:
        prior: The prior of its parameters.
        simulator: Takes parameters (draws, parameters) and a generator, and returns summaries (draws, summaries).
        seconds: Roughly how long one core takes to simulate 512 such draws. Dear models get fewer by default.
        first_ceiling: For each parameter, the prior quantile below which the first round stays. The ceiling rises if
            the posterior comes near it, so a dear end of the prior is simulated only when the data point there.
    """

    prior: Prior
    simulator: Simulator
    seconds: Callable[[Array], float] | None = None
    first_ceiling: ArrayLike = 1.0


class Posterior(NamedTuple):
    """What `learned_abc` found for one candidate.

    Attributes:
        probability: Among the candidates, which are equally likely beforehand.
        draws: Equally weighted, shape (draws, parameters).
        quantiles: The same draws, as quantiles of the prior.
        coverage: For each parameter, the share of held-out simulations whose 90% interval held their truth.
        simulations: The number spent on this candidate.
        settled: Whether the last round's region held the posterior with room to spare.
        widened: Whether the data lay beyond every simulation. The draws are then widened to the whole prior.
    """

    probability: float
    draws: Array
    quantiles: Array
    coverage: Array
    simulations: int
    settled: bool
    widened: bool


def learned_abc(
    candidates: Mapping[str, Candidate],
    observed: ArrayLike,
    *,
    simulations: int | None = None,
    nearest_approach: bool = False,
    seed: Seed = None,
) -> dict[str, Posterior]:
    """The posterior of each candidate's parameters, and its probability, given the `observed` summaries.

    Posteriors may have several modes, or follow a curve. A candidate whose simulations never come near the data has
    nothing to say about them: its posterior is `widened` to the prior. If that is so of them all, there is a warning.

    Args:
        candidates: The models, by name.
        observed: The data's summaries, as the simulators give them.
        simulations: Simulated data sets over all candidates and rounds. Default: up to about 40,000 for each.
        nearest_approach: Widen nothing, and give the parameters that come nearest the data, however far that is.
            Their intervals mean nothing unless the model fits, so follow this with a check of your own.
        seed: The same seed gives the same result.
    """
    summaries, rng, count = as_observed(observed), generator(seed), len(candidates)
    if simulations is not None and not MIN_SIMULATIONS * count <= simulations <= MAX_SIMULATIONS:
        raise InputError(
            f"Ask for {MIN_SIMULATIONS * count:,} to {MAX_SIMULATIONS:,} simulations, not {simulations:,}."
        )
    budgets = [None if simulations is None else (simulations + index) // count for index in range(count)]
    with serial_linear_algebra(), progress("Fitting", 100 * count) as advance:
        last = {
            name: _Search(candidate, summaries, rng, _SECONDS / count, nearest_approach).run(budget, advance)
            for (name, candidate), budget in zip(candidates.items(), budgets, strict=True)
        }
        reached = {
            name: each for name, each in last.items() if nearest_approach or not each.found.out_of_reach(summaries)
        }
        if reached:
            odds = log_odds([each.simulations() for each in reached.values()], summaries)
            probabilities = dict.fromkeys(last, 0.0) | dict(zip(reached, special.softmax(odds).tolist(), strict=True))
        else:
            warnings.warn(_OUT_OF_REACH, stacklevel=2)
            probabilities = dict.fromkeys(last, 1 / count)
        return {
            name: each.posterior(candidates[name].prior, probabilities[name], name not in reached, rng)
            for name, each in last.items()
        }


class _Round(NamedTuple):
    """What was `found` in a `region`, with `spent` simulations in this round and those before."""

    region: Region
    found: Neighbours
    spent: int

    def pressed(self) -> NDArray[np.bool_]:
        """Whether the posterior comes near each side of the box that is not the prior's own, shape (2, parameters)."""
        low, high = np.quantile(self.found.accepted, [0.05, 0.95], axis=0)
        room = np.maximum(0.15 * (high - low), 0.02)
        return np.array([(low < room) & (self.region.low > 0), (1 - high < room) & (self.region.high < 1)])

    def next_region(self, rng: np.random.Generator) -> Region:
        """The posterior with a margin. A side that is pressed moves out by half the width."""
        low, high = np.quantile(self.found.accepted, [0.005, 0.995], axis=0)
        margin = np.maximum(0.3 * (high - low), self.found.locate.error)
        below, above = self.pressed()
        low = np.minimum(low - margin, np.where(below, -0.5, 1))
        high = np.maximum(high + margin, np.where(above, 1.5, 0))
        whole = Region(np.maximum(self.region.quantiles(low), 0), np.minimum(self.region.quantiles(high), 1))
        if self.found.parts == 1 or below.any() or above.any():
            return whole
        # Most of what surrounds several modes, or a curve, is empty.
        places = np.vstack([self.found.accepted, self.found.reference.places[self.found.near]])
        return whole.around(self.region.quantiles(places), rng)

    def simulations(self) -> Simulations:
        found = self.found
        return Simulations(np.log(self.region.mass), found.training.summaries, found.reference.summaries, found.locate)

    def posterior(self, prior: Prior, probability: float, widened: bool, rng: np.random.Generator) -> Posterior:
        accepted = self.found.accepted
        quantiles = rng.random(accepted.shape) if widened else self.region.quantiles(accepted)
        settled = not (widened or self.pressed().any())
        draws = prior.from_normal(special.ndtri(quantiles))
        return Posterior(probability, draws, quantiles, self.found.coverage(rng), self.spent, settled, widened)


@dataclass
class _Search:
    """One candidate's rounds. `tables` are its simulations so far, placed by their quantiles in the prior."""

    candidate: Candidate
    observed: Array
    rng: np.random.Generator
    seconds: float
    nearest_approach: bool
    tables: list[Table] = field(default_factory=list)

    @property
    def spent(self) -> int:
        return sum(len(table.places) for table in self.tables)

    def run(self, budget: int | None, advance: Callable[[int], None]) -> _Round:
        """Narrow the region while that pays, then spend the rest on it."""
        zeros = np.zeros(len(self.candidate.prior.names))
        region, rounds = Region(zeros, zeros + np.asarray(self.candidate.first_ceiling, float)), 0
        while rounds < _MAX_ROUNDS:
            if budget is None:
                size = self._affordable(region, _ROUND, self.seconds / 6)
            else:
                size = min(_ROUND, max(600, budget // 8))
                if self.spent + 2 * size > budget:
                    break
            done = self._round(region, size)
            region, rounds = done.next_region(self.rng), rounds + 1
            advance(5)
            if not done.pressed().any() and region.mass > 0.5 * done.region.mass:
                break
        if not rounds:
            region = Region(zeros, zeros + 1)
        size = self._affordable(region, _LAST_ROUND, self.seconds) if budget is None else budget - self.spent
        done = self._round(region, size)
        advance(100 - 5 * rounds)
        return done

    def _values(self, quantiles: Array) -> Array:
        return self.candidate.prior.from_normal(special.ndtri(quantiles))

    def _affordable(self, region: Region, most: int, seconds: float) -> int:
        if self.candidate.seconds is None:
            return most
        pairs_of_blocks = int(seconds / self.candidate.seconds(self._values(region.draw(512, self.rng))) / 2)
        return int(np.clip(1024 * pairs_of_blocks, 1024 * (1 + (most > _ROUND)), most))

    def _simulate(self, region: Region, count: int) -> None:
        quantiles = region.draw(count, self.rng)
        summaries = simulate_checked(self.candidate.simulator, self.candidate.prior, self._values(quantiles), self.rng)
        if summaries.shape[1] != len(self.observed):
            raise InputError(f"The simulator gives {summaries.shape[1]} summaries, and the data {len(self.observed)}.")
        if not self.tables:
            require_variation(summaries)
        self.tables.append(Table(quantiles, summaries))

    def _round(self, region: Region, size: int) -> _Round:
        self._simulate(region, size // 2)
        training = region.select(self.tables)
        self._simulate(region, size - size // 2)
        reference = region.select(self.tables[-1:])
        found = Neighbours.find(training, reference, self.observed, self.rng)
        if self.nearest_approach and found.extrapolates(self.observed):
            # What was learned from the simulations means nothing so far from them, so the nearest stand in.
            found = Neighbours.find(training, reference, found.likest(self.observed), self.rng)
        return _Round(region, found, self.spent)
