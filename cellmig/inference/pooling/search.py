"""Rounds of simulation that carry each unit's emulator to where that unit's posterior lies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from ...arrays import Array
from ...batches import Workers, run_batches
from .emulator import Emulator, Region, Replicate, moments
from .posterior import Hierarchy, Pooled, Tangents

_BATCH = 512  # draws in one call of a simulator
_MOST_ROUNDS = 9
_LONGEST_STEP = 2.5  # of a term's reach, in one round
_ARRIVED, _LEFT = 1.1, 1.7  # the posterior mean's largest offset from a region's centre, in its standard deviations
_HOPELESS = 25.0  # nats of evidence behind a rival, from which a model gets no last round
_AFFORDED = 0.87  # the cheapest share of a region, which alone is simulated: a batch costs as much as its dearest draw
_SECONDS = 14.0  # of one core, for the last round by default


class Training(NamedTuple):
    """Where one unit is simulated next, the `moments` of what has been there, and its simulations in all."""

    region: Region
    sums: Array | None = None
    spent: int = 0

    @property
    def draws(self) -> int:
        """The simulations in the region."""
        return 0 if self.sums is None else round(self.sums[0, 0])


@dataclass(frozen=True, eq=False)
class Search:
    """One model's fit to one set of units, as far as it has come."""

    hierarchy: Hierarchy
    replicates: Sequence[Replicate]
    trainings: Sequence[Training]
    emulators: Sequence[Emulator] = ()
    pooled: Pooled | None = None

    @classmethod
    def start(cls, hierarchy: Hierarchy, replicates: Sequence[Replicate]) -> Self:
        """Before any simulation. One unit alone shows no spread, so it stands for the typical one."""
        if len(replicates) == 1:
            hierarchy = replace(hierarchy, terms={n: replace(t, spread=0) for n, t in hierarchy.terms.items()})
        root = np.diag(np.minimum(hierarchy.column("reach"), hierarchy.column("sd")))
        centres = [[each.start.get(name, term.mean) for name, term in hierarchy.terms.items()] for each in replicates]
        return cls(hierarchy, replicates, [Training(Region(np.array(centre, float), root)) for centre in centres])

    @property
    def settled(self) -> bool:
        """Whether every unit's posterior lies where it was last simulated."""
        return all(each.draws for each in self.trainings)

    @property
    def simulations(self) -> int:
        """Of each unit, on average."""
        return round(np.mean([each.spent for each in self.trainings]))

    def solve(self, hierarchy: Hierarchy, draws: int, rng: np.random.Generator) -> Pooled:
        """The posterior under `hierarchy`, from the emulators. Gauss–Newton steps find where to take their tangents."""
        points, pooled = np.array([each.region.centre for each in self.emulators]), self.pooled
        for share in (1, 0.7):
            pooled = Pooled.fit(hierarchy, Tangents.at(self.emulators, points), 192, rng, pooled)
            points += share * (pooled.draws(256, rng).units.mean(axis=1) - points)
        return Pooled.fit(hierarchy, Tangents.at(self.emulators, points), draws, rng, pooled)

    def predictive_score(self, hierarchy: Hierarchy, rng: np.random.Generator) -> float:
        """How well a narrower `hierarchy` predicts data that it has not seen, as a log density.

        Each unit is predicted from the others. A lone unit has only its evidence, in which each of its statistics is
        predicted from those before.
        """
        pooled = self.solve(hierarchy, 768, rng)
        return float(pooled.held_out_scores().sum()) if len(self.replicates) > 1 else pooled.log_evidence

    def learn(self, rng: np.random.Generator) -> Self:
        """After a round. A unit whose posterior is near its region's centre stays, and the others move on."""
        kinds, limits = list(self.hierarchy.discrepancies), self.hierarchy.column("limits").T
        emulators = [
            Emulator.fit(replicate, each.region, np.asarray(each.sums), kinds)
            for replicate, each in zip(self.replicates, self.trainings, strict=True)
        ]
        pooled = replace(self, emulators=emulators).solve(self.hierarchy, 256, rng)
        _, alone = pooled.alone(self.hierarchy.column("mean"), self.hierarchy.column("sd"))
        reach, trainings = self.hierarchy.column("reach"), []
        for place, (training, draws) in enumerate(zip(self.trainings, pooled.draws(512, rng).units, strict=True)):
            region = training.region
            step = draws.mean(axis=0).clip(*limits) - region.centre
            offset = np.abs(step / np.linalg.norm(region.root, axis=1)).max()
            # The first regions are wider than need be, so no unit stays in its first.
            if self.emulators and offset < (
                _LEFT if np.array_equal(self.emulators[place].region.centre, region.centre) else _ARRIVED
            ):
                trainings.append(training)
                continue
            step /= max(1, np.abs(step / reach).max() / _LONGEST_STEP)
            covariance = np.linalg.inv(np.linalg.inv(2 * np.cov(draws.T) + alone[place]) + np.diag(1 / reach**2))
            trainings.append(
                Training(Region(region.centre + step, np.linalg.cholesky(covariance)), None, training.spent)
            )
        return replace(self, trainings=trainings, emulators=emulators, pooled=pooled)


Wanted = Callable[[Search, int], int]  # the draws that one unit of a search gets in a round


def run_searches(
    rivals: Sequence[Sequence[Search]], *, budget: int | None, rng: np.random.Generator, workers: Workers
) -> list[list[Search]]:
    """Finish every search. Each of the `rivals` is one model's searches, of the same sets of units.

    Each unit takes rounds until it settles. It then gets what is left of its `budget` of simulations or, by default,
    as many more as pay.
    """
    size = _BATCH if budget is None else int(np.clip(budget // 8, 100, _BATCH))
    found = [list(searches) for searches in rivals]
    for _ in range(_MOST_ROUNDS if budget is None else min(_MOST_ROUNDS, budget // size - 1)):
        found = _round(found, lambda search, unit: 0 if search.trainings[unit].draws else size, rng, workers)
    if budget is not None:
        return _round(found, lambda search, unit: budget - search.trainings[unit].spent, rng, workers)
    evidences = np.array([sum(each.pooled.log_evidence for each in own if each.pooled) for own in found])
    hopeful = [each for own in compress(found, evidences > evidences.max() - _HOPELESS) for each in own]
    seconds = _SECONDS / sum(len(each.replicates) for each in hopeful)

    def rest(search: Search, unit: int) -> int:
        """The errors of several units' emulators average out, so each of them needs fewer draws."""
        training, most = search.trainings[unit], np.clip(32 // len(search.replicates), 2, 8)
        cost = search.replicates[unit].seconds(search.hierarchy.named(training.region.centre[None]))[0]
        batches = int(np.clip(seconds / cost, 1, most))
        return max(0, batches * _BATCH - training.draws) if search in hopeful else 0

    return _round(found, rest, rng, workers)


def _round(
    rivals: list[list[Search]], wanted: Wanted, rng: np.random.Generator, workers: Workers
) -> list[list[Search]]:
    jobs = []
    for search in (each for own in rivals for each in own):
        draws = [wanted(search, unit) for unit in range(len(search.replicates))]
        jobs += [
            (search, unit, min(_BATCH, count - done))
            for unit, count in enumerate(draws)
            for done in range(0, count, _BATCH)
        ]
    if not jobs:
        return rivals
    batches = [
        (search.hierarchy, search.replicates[unit], search.trainings[unit].region, n) for search, unit, n in jobs
    ]
    trainings = {search: list(search.trainings) for search, _, _ in jobs}
    outcomes = run_batches(_simulate, batches, seed=rng, workers=workers, description="Simulating")
    for sums, (search, unit, count) in zip(outcomes, jobs, strict=True):
        region, earlier, spent = trainings[search][unit]
        trainings[search][unit] = Training(region, sums if earlier is None else earlier + sums, spent + count)
    lessons = [replace(search, trainings=own) for search, own in trainings.items()]
    learnt = dict(zip(trainings, run_batches(Search.learn, lessons, seed=rng, workers=workers), strict=True))
    return [[learnt.get(each, each) for each in own] for own in rivals]


def _simulate(batch: tuple[Hierarchy, Replicate, Region, int], rng: np.random.Generator) -> Array:
    hierarchy, replicate, region, draws = batch
    points = region.sample(round(draws / _AFFORDED), rng).clip(*hierarchy.column("limits").T)
    points = points[np.argsort(replicate.seconds(hierarchy.named(points)), kind="stable")[:draws]]
    return moments(region, points, replicate.simulator(hierarchy.named(points), rng) - replicate.observed)
