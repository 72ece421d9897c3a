"""Simulating an assay: choosing the kernel, cutting the work into batches, and refusing jobs without end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..batches import Seed, Workers, run_batches
from ..errors import InputError
from .assay import Assay, Well
from .kernels import block, event
from .kernels.lanes import LANES
from .rules import DIVISION, HopRule, hop_rule, rates_of
from .runs import Runs, check_alike
from .statistics import Tallies, check_statistics, in_turn, miscounted, tally

MAX_HOURS = 12  # of one core, for one call
MAX_VALUES = 250_000_000  # numbers that one call returns
_BATCH_SECONDS = 0.05

# Turns one well's tallies into its share of the output, shape (values, run).
Measure = Callable[[Tallies], NDArray[np.floating]]


def simulate(
    assay: Assay,
    *,
    model: str | HopRule,
    motility: float,
    proliferation: float = 0.0,
    seed: Seed = None,
    workers: Workers = None,
    **parameters: float,
) -> Runs:
    """Run each well of the assay once, independently, keeping every frame and every cell's identity.

    Args:
        assay: The experiment.
        model: ``"A"``, with w(n) = 1 − nα, ``"B"``, with w(n) = (1 − α)ⁿ, or a `HopRule`.
        motility: Pm, a lone cell's hops per hour.
        proliferation: Pp, a lone cell's divisions per hour.
        seed: The same seed gives the same runs, with any workers.
        workers: A number of threads (default: one per core), an executor or a Dask client.
        parameters: The rule's own, by name. A and B have `adhesion`, α: from −1/3 to 1/3 for A and from −1/3 to 1
            for B. Below 0 it is repulsion.
    """
    rates = _rates(hop_rule(model), motility, proliferation, parameters)
    if len(rates) != 1:
        raise InputError("simulate takes one value of each parameter. For many, use simulate_summaries.")
    _check_values(sum(well.start.size * len(well.times) for well in assay.wells), "Use fewer rows, wells or times.")
    check_seconds(sum(_event_seconds(well, rates) for well in assay.wells))
    items = [(well, assay.reservoir_cells(well)) for well in assay.wells]
    frames = run_batches(partial(_run_well, rates[0]), items, seed=seed, workers=workers, description="Simulating")
    return Runs(assay, tuple(frames))


def simulate_summaries(
    assay: Assay,
    *,
    model: str | HopRule,
    motility: ArrayLike,
    proliferation: ArrayLike = 0.0,
    statistics: Sequence[str],
    seed: Seed = None,
    workers: Workers = None,
    **parameters: ArrayLike,
) -> Array:
    """Simulate the whole assay once for each draw of the parameters, and return statistics averaged over its wells.

    The parameters are those of `simulate`, as numbers or as arrays of one length. `statistics` names any of
    ``"displacement"`` (1 value per time), ``"density"`` and ``"contacts"`` (one per column) and ``"pcf"`` (one fewer).

    Each row has exactly the model's law, with independent replicates, but rows are weakly correlated, since up
    to 512 of them share a clock. For independent runs at one value of the parameters, use `simulate`.

    Returns:
        One row per draw, with each statistic in turn, time by time, for the times after the first.
    """
    names = check_statistics(statistics)
    check_alike(assay)
    rates = _rates(hop_rule(model), motility, proliferation, parameters)
    measures = [partial(in_turn, names)] * len(assay.wells)
    totals = sum_over_wells(assay, rates, names, measures, seed=seed, workers=workers)
    totals /= len(assay.wells)
    return totals


def sum_over_wells(
    assay: Assay,
    rates: Array,
    statistics: Sequence[str],
    measures: Sequence[Measure],
    *,
    seed: Seed,
    workers: Workers,
    wobble: float = 0.0,
    by_events: bool = False,
) -> Array:
    """Run each well for each row of the rate table, measure it, and add up the wells. Shape (draws, values).

    `measures` has one function per well, which may use the tallies of `statistics`. `wobble` is the relative
    error with which each frame's cells are counted. `by_events` keeps to the event kernel, as a check on the other.
    """
    width = len(measures[0](tally(np.zeros((len(assay.wells[0].times), len(assay.wells[0].start), 3), np.int32))))
    _check_values(len(rates) * width, "Ask for fewer draws in one call.")
    jobs = [_WellJob(well, assay.reservoir_cells(well), each) for well, each in zip(assay.wells, measures, strict=True)]
    largest = max(assay.wells, key=lambda well: well.start.size * well.duration)
    blocks = _blocks(rates)
    costs = [(_event_seconds(largest, rates[draws]), _block_seconds(largest, rates[draws])) for draws in blocks]
    check_seconds(len(jobs) * sum(cost[0] if by_events else min(cost) for cost in costs))
    batches, places = [], []
    for draws, (event_seconds, block_seconds) in zip(blocks, costs, strict=True):
        events = by_events or event_seconds < block_seconds
        step = max(1, int(_BATCH_SECONDS / (event_seconds if events else block_seconds)))
        for first in range(0, len(jobs), step):
            batches.append((rates[draws], jobs[first : first + step], events))
            places.append(draws)
    totals = np.zeros((len(rates), width))
    outcomes = run_batches(
        partial(_run_batch, statistics, wobble), batches, seed=seed, workers=workers, description="Simulating"
    )
    for values, draws in zip(outcomes, places, strict=True):
        totals[draws] += values
    return totals


def seconds_per_block(assay: Assay, rates: Array) -> float:
    """Roughly how long one core takes over the whole assay for a block of these rates."""
    return sum(_block_seconds(well, rates) for well in assay.wells)


def check_seconds(seconds: float) -> None:
    """Refuse a job that would keep one core busy beyond the limit."""
    if not seconds <= MAX_HOURS * 3600:
        raise InputError(
            f"This would take about {seconds / 3600:,.3g} hours of one core, and the limit is {MAX_HOURS}. Check that "
            "rates are per hour and times in hours, or ask for fewer simulations, wells or rows."
        )


@dataclass(frozen=True)
class _WellJob:
    well: Well
    floor: int
    measure: Measure


def _rates(rule: HopRule, motility: ArrayLike, proliferation: ArrayLike, own: Mapping[str, ArrayLike]) -> Array:
    if unknown := set(own) - set(rule.priors):
        names = ", ".join(["motility", *rule.priors, "proliferation"])
        raise InputError(f"Model {rule.name} has no parameter {min(unknown)}. It takes {names}.")
    return rates_of(rule, {"motility": motility, "proliferation": proliferation, **own})


def _blocks(rates: Array) -> list[NDArray[np.intp]]:
    """Draws in blocks, the dearest first. A block costs as much as its fastest run, so like hop rates go together.

    The bins are coarse, since a full sort would give each narrow range of motility a shared error of its own.
    """
    bins = np.floor(3 * np.log2(np.maximum(rates[:, :DIVISION].max(axis=1), 1e-9)))
    order = np.argsort(-bins, kind="stable")
    return [order[first : first + LANES] for first in range(0, len(order), LANES)]


def _event_seconds(well: Well, rates: Array) -> float:
    return event.attempts(well, rates) * event.SECONDS_PER_ATTEMPT + len(rates) * 2e-4


def _block_seconds(well: Well, rates: Array) -> float:
    counting = 5 * well.start.size * len(well.times)
    return (block.ticks(well, rates) + counting) * block.SECONDS_PER_TICK + 3e-4


def _check_values(count: int, remedy: str) -> None:
    if count > MAX_VALUES:
        raise InputError(f"The result would hold {count:,} numbers, and the limit is {MAX_VALUES:,}. {remedy}")


def _run_well(rates: Array, item: tuple[Well, int], rng: np.random.Generator) -> NDArray[np.int32]:
    return event.run_events(item[0], rates, item[1], rng)


def _run_batch(
    statistics: Sequence[str],
    wobble: float,
    batch: tuple[Array, list[_WellJob], bool],
    rng: np.random.Generator,
) -> Array:
    rates, jobs, by_events = batch

    def measured(job: _WellJob) -> NDArray[np.floating]:
        if by_events:
            parts = [tally(_run_well(row, (job.well, job.floor), rng)) for row in rates]
        else:
            parts = [block.run_block(job.well, rates, job.floor, statistics, rng)]
        return np.hstack([job.measure(miscounted(part, wobble, rng) if wobble else part) for part in parts])

    return np.ascontiguousarray(np.transpose(sum(map(measured, jobs))))
