"""Rounds of simulation that carry each unit's emulator to where that unit's posterior lies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Array
from ...batches import Workers, run_batches
from .emulator import Emulator, Region, Replicate, moments
from .posterior import Hierarchy, Pooled, Tangents

_BATCH = 512  # draws in one call of a simulator
_MOST_ROUNDS = 9
_LONGEST_STEP = 2.5  # of a term's reach, in one round
_SETTLED = 1.0  # the posterior mean's largest offset from a region's centre, in that region's standard deviations
_HOPELESS = 25.0  # nats of evidence behind a rival, from which a model gets no last round


@dataclass(frozen=True, eq=False)
class Search:
    """One model's fit to one set of units, as far as it has come."""

    hierarchy: Hierarchy
    replicates: Sequence[Replicate]
    regions: Sequence[Region]
    emulators: Sequence[Emulator] = ()
    pooled: Pooled | None = None
    simulations: int = 0
    settled: bool = False

    @classmethod
    def start(cls, hierarchy: Hierarchy, replicates: Sequence[Replicate]) -> Self:
        """Before any simulation. One unit alone shows no spread, so it stands for the typical one."""
        if len(replicates) == 1:
            hierarchy = replace(hierarchy, terms={n: replace(t, spread=0) for n, t in hierarchy.terms.items()})
        root = np.diag(np.minimum(hierarchy.column("reach"), hierarchy.column("sd")))
        centres = [[each.start.get(name, term.mean) for name, term in hierarchy.terms.items()] for each in replicates]
        return cls(hierarchy, replicates, [Region(np.array(centre, float), root) for centre in centres])

    def solve(self, hierarchy: Hierarchy, draws: int, rng: np.random.Generator) -> Pooled:
        """The posterior under `hierarchy`, from the emulators. Gauss–Newton steps find where to take their tangents."""
        points, pooled = np.array([each.region.centre for each in self.emulators]), self.pooled
        for share in (1, 0.7, 0.7):
            pooled = Pooled.fit(hierarchy, Tangents.at(self.emulators, points), 256, rng, pooled)
            points += share * (pooled.draws(256, rng).units.mean(axis=1) - points)
        return Pooled.fit(hierarchy, Tangents.at(self.emulators, points), draws, rng, pooled)

    def predictive_score(self, hierarchy: Hierarchy, rng: np.random.Generator) -> float:
        """How well a narrower `hierarchy` predicts data that it has not seen, as a log density.

        Each unit is predicted from the others. A lone unit has only its evidence, in which each of its statistics is
        predicted from those before.
        """
        near = self.pooled or self.solve(self.hierarchy, 256, rng)
        pooled = Pooled.fit(hierarchy, near.tangents, 768, rng, near)
        return float(pooled.held_out_scores().sum()) if len(self.replicates) > 1 else pooled.log_evidence

    def learn(self, sums: Sequence[Array], rng: np.random.Generator) -> Self:
        """After a round whose simulations have these `moments`, for each unit."""
        kinds = list(self.hierarchy.discrepancies)
        emulators = [Emulator.fit(*each, kinds) for each in zip(self.replicates, self.regions, sums, strict=True)]
        search = replace(self, emulators=emulators, simulations=self.simulations + round(sums[0][0, 0]))
        pooled = search.solve(self.hierarchy, 256, rng)
        draws = pooled.draws(512, rng).units
        reach, limits = self.hierarchy.column("reach"), self.hierarchy.column("limits").T
        _, alone = pooled.alone(self.hierarchy.column("mean"), self.hierarchy.column("sd"))
        regions, offsets = [], []
        for region, own, unpooled in zip(self.regions, draws, alone, strict=True):
            step = own.mean(axis=0).clip(*limits) - region.centre
            step /= max(1, np.abs(step / reach).max() / _LONGEST_STEP)
            covariance = np.linalg.inv(np.linalg.inv(2 * np.cov(own.T) + unpooled) + np.diag(1 / reach**2))
            regions.append(Region(region.centre + step, np.linalg.cholesky(covariance)))
            offsets.append(np.abs(step / np.linalg.norm(region.root, axis=1)).max())
        return replace(search, regions=regions, pooled=pooled, settled=max(offsets) < _SETTLED)


def run_searches(
    rivals: Sequence[Sequence[Search]], *, last: int, budget: int | None, rng: np.random.Generator, workers: Workers
) -> list[list[Search]]:
    """Finish every search. Each of the `rivals` is one model's searches, of the same sets of units.

    Each search takes rounds until it settles, and then one of `last` draws, or of what is left of its `budget`.
    """
    size = _BATCH if budget is None else int(np.clip(budget // 8, 100, _BATCH))
    found = [list(searches) for searches in rivals]
    for _ in range(_MOST_ROUNDS if budget is None else min(_MOST_ROUNDS, budget // 2 // size)):
        found = _round(found, [[0 if each.settled else size for each in own] for own in found], rng, workers)
    if budget is not None:
        return _round(found, [[budget - each.simulations for each in own] for own in found], rng, workers)
    evidences = np.array([sum(each.pooled.log_evidence for each in own if each.pooled) for own in found])
    hopeful = evidences > evidences.max() - _HOPELESS
    return _round(found, [[last * hope] * len(own) for own, hope in zip(found, hopeful, strict=True)], rng, workers)


def _round(
    rivals: list[list[Search]], draws: list[list[int]], rng: np.random.Generator, workers: Workers
) -> list[list[Search]]:
    active = {(model, at): count for model, own in enumerate(draws) for at, count in enumerate(own) if count}
    if not active:
        return rivals
    jobs, places = [], []
    for (model, at), count in active.items():
        search = rivals[model][at]
        for unit, (replicate, region) in enumerate(zip(search.replicates, search.regions, strict=True)):
            for done in range(0, count, _BATCH):
                jobs.append((search.hierarchy, replicate, region, min(_BATCH, count - done)))
                places.append((model, at, unit))
    sums: dict[tuple[int, int, int], Array] = {}
    outcomes = run_batches(_simulate, jobs, seed=rng, workers=workers, description="Simulating")
    for outcome, place in zip(outcomes, places, strict=True):
        sums[place] = sums.get(place, 0) + outcome
    lessons = [
        (rivals[model][at], [sums[model, at, unit] for unit in range(len(rivals[model][at].replicates))])
        for model, at in active
    ]
    learnt = dict(zip(active, run_batches(_learn, lessons, seed=rng, workers=workers), strict=True))
    return [[learnt.get((model, at), each) for at, each in enumerate(own)] for model, own in enumerate(rivals)]


def _simulate(job: tuple[Hierarchy, Replicate, Region, int], rng: np.random.Generator) -> Array:
    hierarchy, replicate, region, draws = job
    points = region.sample(draws, rng).clip(*hierarchy.column("limits").T)
    return moments(region, points, replicate.simulator(hierarchy.named(points), rng) - replicate.observed)


def _learn(lesson: tuple[Search, list[Array]], rng: np.random.Generator) -> Search:
    return lesson[0].learn(lesson[1], rng)
