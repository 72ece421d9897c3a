"""ABC in rounds, with learned summaries, a regression adjustment that cannot leave the prior, and model choice.

Each parameter is handled as its quantile in the prior. There the prior is uniform on the unit cube, so a round
that draws from a box within it draws from the prior itself, cut to a known mass.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..arrays import Array
from ..batches import Seed, generator, progress, serial_linear_algebra
from ..errors import InputError
from .abc.distances import Simulator, as_observed, require_variation, simulate_checked
from .abc.model_choice import Simulations, log_odds
from .misfit import Misfit
from .priors import Prior
from .regression import LearnedSummaries

MIN_SIMULATIONS, MAX_SIMULATIONS = 400, 1_000_000  # for each candidate, and in all
_ROUND, _LAST_ROUND = 4096, 24576  # simulations by default, where they are cheap
_SECONDS = 20  # of one core, by default, for the last round of all candidates together
_MAX_ROUNDS = 8
_COVERAGE_TRIALS = 200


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
        settled: Whether the last round's box held the posterior with room to spare.
        widened: Whether the data lay beyond every simulation, so that the posterior allows for a misfit.
    """

    probability: float
    draws: Array
    quantiles: Array
    coverage: Array
    simulations: int
    settled: bool
    widened: bool


def learned_abc(
    candidates: Mapping[str, Candidate], observed: ArrayLike, *, simulations: int | None = None, seed: Seed = None
) -> dict[str, Posterior]:
    """The posterior of each candidate's parameters, and its probability, given the `observed` summaries.

    `simulations` is the number of simulated data sets over all candidates and rounds. The default is up to about
    40,000 for each candidate.
    """
    summaries, rng, count = as_observed(observed), generator(seed), len(candidates)
    if simulations is not None and not MIN_SIMULATIONS * count <= simulations <= MAX_SIMULATIONS:
        raise InputError(
            f"Ask for {MIN_SIMULATIONS * count:,} to {MAX_SIMULATIONS:,} simulations, not {simulations:,}."
        )
    budgets = [None if simulations is None else (simulations + index) // count for index in range(count)]
    searches = [_Search(each, summaries, rng, _SECONDS / count) for each in candidates.values()]
    with serial_linear_algebra(), progress("Fitting", 100 * count) as advance:
        for search, budget in zip(searches, budgets, strict=True):
            search.run(budget, advance)
        return {
            name: search.posterior(probability)
            for name, search, probability in zip(
                candidates, searches, _probabilities(searches, summaries, rng), strict=True
            )
        }


def _probabilities(searches: list["_Search"], observed: Array, rng: np.random.Generator) -> Array:
    if len(searches) == 1:
        return np.ones(1)
    # Every candidate gets the same allowance for misfit: that of the one that needs least.
    misfit = min((search.misfit for search in searches), key=lambda each: each.size if each else 0)
    models = []
    for search in searches:
        tables = [misfit.blur(each, rng) if misfit else each for _, each in (search.training, search.reference)]
        models.append(Simulations(np.log(search.mass), tables[0], tables[1], search.locate))
    return special.softmax(log_odds(models, observed))


@dataclass
class _Search:
    """One candidate's rounds. Tables are pairs of quantiles and summaries."""

    candidate: Candidate
    observed: Array
    rng: np.random.Generator
    seconds: float
    spent: int = 0
    earlier: list[tuple[Array, Array]] = field(default_factory=list)

    def run(self, budget: int | None, advance: Callable[[int], None]) -> None:
        """Narrow the box while that pays, then spend the rest on it."""
        self.low = np.zeros(len(self.candidate.prior.names))
        self.high = self.low + np.asarray(self.candidate.first_ceiling, float)
        rounds = 0
        while rounds < _MAX_ROUNDS:
            size = self._affordable(_ROUND, self.seconds / 6) if budget is None else min(_ROUND, max(600, budget // 8))
            if budget is not None and self.spent + 2 * size > budget:
                break
            self._round(size)
            rounds += 1
            advance(5)
            mass, held = self.mass, not self._pressed().any()
            self.low, self.high = self._next_box()
            if held and self.mass > 0.5 * mass:
                break
        if not rounds:
            self.high = np.ones_like(self.low)
        self._round(self._affordable(_LAST_ROUND, self.seconds) if budget is None else budget - self.spent)
        advance(100 - 5 * rounds)

    @property
    def mass(self) -> float:
        """The share of the prior that is in the box."""
        return float(np.prod(self.high - self.low))

    def posterior(self, probability: float) -> Posterior:
        """The last round's answer."""
        quantiles = self.low + self.accepted * (self.high - self.low)
        settled = not self._pressed().any()
        draws, widened = self._values(quantiles), self.misfit is not None
        return Posterior(float(probability), draws, quantiles, self._coverage(), self.spent, settled, widened)

    def _values(self, quantiles: Array) -> Array:
        return self.candidate.prior.from_normal(special.ndtri(quantiles))

    def _draw(self, count: int) -> Array:
        return self.rng.uniform(self.low, self.high, (count, len(self.low)))

    def _affordable(self, most: int, seconds: float) -> int:
        if self.candidate.seconds is None:
            return most
        pairs_of_blocks = int(seconds / self.candidate.seconds(self._values(self._draw(512))) / 2)
        return int(np.clip(1024 * pairs_of_blocks, 1024 * (1 + (most > _ROUND)), most))

    def _simulate(self, count: int) -> tuple[Array, Array]:
        quantiles = self._draw(count)
        summaries = simulate_checked(self.candidate.simulator, self.candidate.prior, self._values(quantiles), self.rng)
        if summaries.shape[1] != len(self.observed):
            raise InputError(f"The simulator gives {summaries.shape[1]} summaries, and the data {len(self.observed)}.")
        self.spent += count
        return quantiles, summaries

    def _round(self, size: int) -> None:
        # Summaries are learned on one call of the simulator and used on another, so that neither overfitting nor
        # noise shared within a call can pass for information.
        self.earlier.append(self._simulate(size // 2))
        if len(self.earlier) == 1:
            require_variation(self.earlier[0][1])
        inside = [((quantiles >= self.low) & (quantiles <= self.high)).all(axis=1) for quantiles, _ in self.earlier]
        quantiles, summaries = (
            np.concatenate([table[part][rows] for table, rows in zip(self.earlier, inside, strict=True)])
            for part in (0, 1)
        )
        self.training = (quantiles - self.low) / (self.high - self.low), summaries
        learned = LearnedSummaries.fit(summaries, self.training[0])
        quantiles, summaries = self._simulate(size - size // 2)
        self.earlier.append((quantiles, summaries))
        self.reference = (quantiles - self.low) / (self.high - self.low), summaries

        tested = np.vstack([summaries, self.observed])
        estimates = learned(tested)
        self.misfit = Misfit.find(*self.training, estimates, tested)
        if self.misfit:
            learned = LearnedSummaries.fit(self.misfit.blur(self.training[1], self.rng), self.training[0])
            estimates = learned(np.vstack([self.misfit.blur(summaries, self.rng), self.observed]))
        errors = np.atleast_2d(np.cov(self.reference[0] - estimates[:-1], rowvar=False))
        self.error = np.sqrt(np.diag(errors))
        # Distances are in units of the estimates' own errors.
        whitening = np.linalg.cholesky(np.linalg.inv(errors + 1e-12 * np.eye(len(errors))))
        self.locate = lambda summaries: learned(summaries) @ whitening
        self.estimates, self.target = estimates[:-1] @ whitening, estimates[-1] @ whitening
        self.scores = special.ndtri(np.clip(self.reference[0], 1e-12, 1 - 1e-12))
        self.kept = min(len(summaries) // 2, round(3 * len(summaries) ** 0.6))
        self.accepted = self._adjusted(self._nearest(self.target, self.kept), self.target)

    def _nearest(self, target: Array, count: int) -> np.ndarray:
        offsets = self.estimates - target
        return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), count)[:count]

    def _adjusted(self, near: np.ndarray, target: Array) -> Array:
        """Slide the accepted draws along a local regression to the target, on a scale whose ends are the box's."""
        estimates, scores = self.estimates[near], self.scores[near]
        centred = estimates - estimates.mean(axis=0)
        slopes = np.linalg.lstsq(centred, scores, rcond=None)[0]
        # Data that no simulation resembles are taken as the most extreme simulation, and not extrapolated to.
        within_reach = np.clip(target, estimates.min(axis=0), estimates.max(axis=0))
        return special.ndtr(scores + (within_reach - estimates) @ slopes)

    def _pressed(self) -> np.ndarray:
        """Whether the posterior comes near each side of the box that is not the prior's own, shape (2, parameters)."""
        low, high = np.quantile(self.accepted, [0.05, 0.95], axis=0)
        room = 0.15 * (high - low)
        return np.array(
            [(low < np.maximum(room, 0.02)) & (self.low > 0), (1 - high < np.maximum(room, 0.02)) & (self.high < 1)]
        )

    def _next_box(self) -> tuple[Array, Array]:
        low, high = np.quantile(self.accepted, [0.005, 0.995], axis=0)
        margin = np.maximum(0.3 * (high - low), self.error)
        below, above = np.where(self._pressed(), 0.5, 0.0)
        low, high = (
            np.minimum(low - margin, np.where(below, -below, 1)),
            np.maximum(high + margin, np.where(above, 1 + above, 0)),
        )
        width = self.high - self.low
        return np.maximum(self.low + low * width, 0), np.minimum(self.low + high * width, 1)

    def _coverage(self) -> Array:
        """Treat simulations as data, each with itself left out, and see how often their intervals hold them."""
        held = []
        for trial in range(min(_COVERAGE_TRIALS, len(self.estimates))):
            near = self._nearest(self.estimates[trial], self.kept + 1)
            draws = self._adjusted(near[near != trial], self.estimates[trial])
            held.append(np.abs((draws < self.reference[0][trial]).mean(axis=0) - 0.5) <= 0.45)
        return np.mean(held, axis=0)
