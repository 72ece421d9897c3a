"""Simulating one measured well's statistics."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...arrays import LEVELS, Array
from ...inference.pooling import Replicate
from ..assay import Well
from ..conditions import Conditions
from ..kernels.block import SECONDS_PER_TICK
from ..placing import Followed
from ..simulation import run_well
from ..statistics import Tallies, tally
from .detection import misplaced_sd, missed_term
from .model import DRIFT, MISPLACED, Terms, WellModel, drifted
from .problem import Candidate, Prediction, Problem
from .readouts import Readouts

MAX_MISCOUNT = 0.05  # a greater loss of cells is death or emigration, which must show as a misfit
_COUNTING = 60  # hops that cost as much as measuring a frame


@dataclass(frozen=True, eq=False)
class WellSimulator:
    """The batch simulator of one well, from its own first frame.

    Attributes:
        model: Turns terms into rates and conditions.
        well: Its start and times.
        floor: The cells kept in its first column.
        frames: What was measured.
        readouts: Its statistics.
        miscount: The relative error with which each frame finds its cells.
        turned: Whether its columns run against the stage's axis.
        followed: Its tracks, at one time.
    """

    model: WellModel
    well: Well
    floor: int
    frames: NDArray[np.int32]
    readouts: Readouts
    miscount: float
    turned: bool
    followed: Followed | None

    def __call__(self, terms: Terms, rng: np.random.Generator) -> Array:
        return self.run(terms, rng)[0]

    def run(self, terms: Terms, rng: np.random.Generator) -> tuple[Array, Array]:
        """The statistics (runs, statistics), and the cells seen in each column (later frames, columns, runs)."""
        tallies = self._tallies(*self.model.conditions(terms), rng)
        counts = self.photographed(tallies.counts, terms, rng)
        statistics = self.readouts(tallies, counts)
        if MISPLACED.name in terms:
            statistics += np.outer(terms[MISPLACED.name], [label.part == "adjacent" for label in self.readouts.labels])
        return statistics, counts

    def photographed(self, counts: Array, terms: Terms, rng: np.random.Generator) -> Array:
        """The `counts` (later frames, columns, runs) as seen from a stage that drifts, by a count that errs."""
        frames = np.arange(1, len(self.well.times))[:, None]
        drift = -terms[DRIFT.name] if self.turned else terms[DRIFT.name]
        counts = drifted(counts, frames * drift / self.model.spacing)
        if self.miscount:
            errors = rng.normal(0, self.miscount, (len(frames) + 1, 1, counts.shape[-1]))
            counts *= np.exp(errors[1:] - errors[0])
        return counts

    @cached_property
    def replicate(self) -> Replicate:
        """The well as the pooled fit takes it."""
        readouts, tallies = self.readouts, tally(self.frames, self.readouts.tallied)
        if self.followed:
            tallies = tallies._replace(moves=self.followed.moves[..., None].astype(np.float32))
        start = self.model.start(self.well, tallies.counts[..., 0])
        observed = readouts(tallies)[0]
        return Replicate(self, observed, readouts.kinds, readouts.correlation, readouts.resolution, start, self.seconds)

    def seconds(self, terms: Terms) -> Array:
        """For each draw, roughly how long one core takes over a block of runs like it."""
        return 2 * SECONDS_PER_TICK * self.well.start.size * (self.model.hops(terms) + _COUNTING * len(self.well.times))

    def _tallies(self, rates: Array, conditions: Conditions, rng: np.random.Generator) -> Tallies:
        """Of the later frames, with the moves of any tracked cells at their own time."""
        well = self.well
        if not self.followed:
            return run_well(well, self.floor, rates, conditions, self.readouts.tallied, rng)
        tracked = well.times[0] + self.followed.hours
        times = np.union1d(well.times, tracked)
        watched = replace(well, times=tuple(times), followed=self.followed.sites)
        seen = run_well(watched, self.floor, rates, conditions, self.readouts.tallied, rng)
        frames = np.isin(times[1:], well.times)
        return seen._replace(
            counts=seen.counts[frames], pairs=seen.pairs[frames], moves=seen.moves[times[1:] == tracked]
        )


def simulators(problem: Problem, candidate: Candidate) -> dict[str, list[WellSimulator]]:
    """The wells of each group, under one rule and kind of edge."""
    runs = problem.mapped.runs
    rule, prior = problem.rules[candidate.rule], problem.priors[candidate.rule]
    pairs = problem.readouts[0].pairs
    misplaced = misplaced_sd(problem.mapped) if pairs else 0.0
    model = WellModel(rule, prior, runs.assay.spacing, problem.longest, missed_term(problem.mapped), misplaced, pairs)
    # Beside an open edge, a falling count shows no error.
    error = min(problem.fall, MAX_MISCOUNT) if candidate.edges == "wall" else 0.0
    found = {}
    for group, places in problem.groups.items():
        assay = problem.assay(group, candidate.edges)
        found[group] = [
            WellSimulator(
                model=model,
                well=well,
                floor=assay.reservoir_cells(well),
                frames=runs.frames[place],
                readouts=problem.readouts[place],
                miscount=error,
                turned=problem.mapped.turned[place],
                followed=problem.followed[place],
            )
            for place, well in zip(places, assay.wells, strict=True)
        ]
    return found


def prediction(observed: Array, simulated: Array, counts: Array, rows: int) -> Prediction:
    """From the simulated statistics, and the `counts` (later frames, columns, runs) of the same runs."""
    return Prediction(observed, simulated, np.quantile(counts / rows, list(LEVELS.values()), axis=-1))
