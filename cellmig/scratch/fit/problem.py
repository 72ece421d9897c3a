"""What a fit is asked, and what either estimator answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...batches import Workers
from ...inference.averaging import averaged_draws
from ...inference.priors import Prior
from ..assay import Assay, Well
from ..mapping import Mapped
from ..placing import Followed
from ..rules import HopRule
from .readouts import Readouts

DRAWS = 4000
LEAST_TRACKS = 5  # in a well
Draws = dict[str, Array]  # of each quantity, along the first axis


class Candidate(NamedTuple):
    """One of the models among which the data choose: a rule's name, a kind of edge, and any added mechanisms."""

    rule: str
    edges: str
    mechanisms: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    """The wells on the lattice, and the models to try on them.

    Attributes:
        mapped: The data.
        groups: The places of each group's wells. Each group is fitted apart, but all share the choice of model.
        rules: By name.
        priors: Of each rule.
        edges: The kinds of edge to try.
        simulations: Simulated data sets in all. None for as many as pay.
        workers: As for `run_batches`.
    """

    mapped: Mapped
    groups: Mapping[str, Sequence[int]]
    rules: Mapping[str, HopRule]
    priors: Mapping[str, Prior]
    edges: Sequence[str]
    simulations: int | None
    workers: Workers

    @property
    def candidates(self) -> list[Candidate]:
        """Each rule with each kind of edge."""
        return [Candidate(rule, edges) for rule, edges in product(self.rules, self.edges)]

    def assay(self, group: str, edges: str) -> Assay:
        """One group's wells, with edges of this kind."""
        whole = self.mapped.runs.assay
        return replace(whole, wells=tuple(whole.wells[place] for place in self.groups[group]), edges=edges)

    @property
    def longest(self) -> Well:
        """The well that was imaged for longest."""
        return max(self.mapped.runs.assay.wells, key=lambda well: (well.duration, len(well.times)))

    @cached_property
    def fall(self) -> float:
        """The typical relative fall in a well's count, as when cells are missed. 0 if no count ever falls."""
        totals = [np.count_nonzero(frames, axis=(1, 2)) for frames in self.mapped.runs.frames]
        falls = np.concatenate([1 - counts / np.maximum.accumulate(counts) for counts in totals])
        return float(np.sqrt(np.mean(falls[falls > 0] ** 2))) if falls.any() else 0.0

    @cached_property
    def readouts(self) -> list[Readouts]:
        """The statistics of each well."""
        assay, width = self.mapped.runs.assay, self.mapped.bin_width
        edges = self.mapped.one_sided or "reservoir" in self.edges
        return [
            Readouts.of(well, edges=edges, bin_columns=width and width / assay.spacing, tracks=followed is not None)
            for well, followed in zip(assay.wells, self.followed, strict=True)
        ]

    @cached_property
    def followed(self) -> list[Followed | None]:
        """Each well's tracks at one time: the last at which most are still followed. None if there are too few."""
        found: list[Followed | None] = []
        for well, tracks in zip(self.mapped.runs.assay.wells, self.mapped.tracks, strict=True):
            found.append(None)
            if tracks is not None:
                present = np.isfinite(tracks.moves).all(axis=2) & (tracks.hours <= well.duration + 1e-6)[:, None]
                counts = present.sum(axis=1)
                last = np.flatnonzero(counts >= 0.8 * counts.max())[-1]
                if counts[last] >= LEAST_TRACKS:
                    cells = present[last]
                    found[-1] = Followed(tracks.sites[cells], tracks.hours[[last]], tracks.moves[[last]][:, cells])
        return found


class Prediction(NamedTuple):
    """One well's statistics beside simulations from its posterior."""

    observed: Array
    simulated: Array  # (runs, statistics)
    band: Array  # the density's 5%, 50% and 95% points: (3, later frames, columns)


class HeldOut(NamedTuple):
    """How the other wells of its group predicted one well."""

    score: float  # the log density of its statistics
    inside: Array  # for each statistic, 1 if it fell in its 90% interval


@dataclass(frozen=True, eq=False)
class GroupEstimate:
    """What was found of one group of wells.

    Attributes:
        draws: Under each candidate that counts, of the typical well.
        p_value: Of the test that the model, with no discrepancy, gave these data.
        predictions: For each well.
        closure: Draws of the hours until the wound closes. None if there is no wound.
        better_edges: A kind of edge that the test found the data to look more like.
        effects: Draws of each mechanism's size, of missed cells and of drift, where they are allowed for.
        spread: Draws of each rate's standard deviation between wells, on the scale of its logarithm.
        discrepancy: Draws of the model's error in each kind of statistic.
        wells: Each well's draws, which borrow strength from the others.
        alone: Each well's draws from its own data only, as a comparison of groups needs them.
        held_out: For each well, if the group has several.
    """

    draws: Mapping[Candidate, Draws]
    p_value: float
    predictions: Sequence[Prediction]
    closure: Array | None
    better_edges: str | None = None
    effects: Draws = field(default_factory=dict)
    spread: Draws = field(default_factory=dict)
    discrepancy: Draws = field(default_factory=dict)
    wells: Sequence[Draws] = ()
    alone: Sequence[Draws] = ()
    held_out: Sequence[HeldOut] = ()


@dataclass(frozen=True, eq=False)
class Estimate:
    """What an estimator found.

    Attributes:
        groups: By name.
        weights: The probability of each candidate that counts.
        simulations: The data sets that were simulated.
        settled: Whether the search ended well inside the region that it last simulated.
        coverage: For each rule and parameter, the share of held-out simulations whose 90% interval held their truth.
    """

    groups: Mapping[str, GroupEstimate]
    weights: Mapping[Candidate, float]
    simulations: int
    settled: bool
    coverage: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def best(self) -> Candidate:
        """The most probable candidate."""
        return max(self.weights, key=self.weights.__getitem__)

    def probabilities(self, part: str) -> dict[str, float]:
        """The probability of each ``"rule"``, or of each kind of ``"edges"``."""
        found: dict[str, float] = {}
        for candidate, weight in self.weights.items():
            found[getattr(candidate, part)] = found.get(getattr(candidate, part), 0) + weight
        return found

    def draws(self, group: str, rng: np.random.Generator, *, rule: str | None = None) -> Draws:
        """Of a group's typical well, averaged over the candidates, or over those with this `rule`."""
        chosen = {each: draws for each, draws in self.groups[group].draws.items() if rule in (None, each.rule)}
        return averaged_draws(chosen, self.weights, DRAWS, rng)
