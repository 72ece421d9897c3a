"""Simulating an assay: choosing the kernel, cutting the work into batches, and refusing jobs without end."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..batches import Seed, Workers, run_batches
from ..errors import InputError
from .assay import Assay, Well
from .conditions import PLAIN, Conditions, Dynamics
from .kernels import block, event
from .kernels.lanes import LANES
from .rules import HopRule, hop_rule, rates_of
from .runs import Runs, check_alike
from .statistics import TALLIED, Tallies, check_statistics, in_turn, tally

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
    conditions: Conditions = PLAIN,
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
        conditions: Crowding, changes of pace and missed cells. Default: none of them.
        seed: The same seed gives the same runs, with any workers.
        workers: A number of threads (default: one per core), an executor or a Dask client.
        parameters: The rule's own, by name. A and B have `adhesion`, α: from −1/3 to 1/3 for A and from −1/3 to 1
            for B. Below 0 it is repulsion.
    """
    rates = _rates(hop_rule(model), motility, proliferation, parameters)
    if len(rates) != 1:
        raise InputError("simulate takes one value of each parameter. For many, use simulate_summaries.")
    _check_values(sum(well.start.size * len(well.times) for well in assay.wells), "Use fewer rows, wells or times.")
    dynamics = conditions.applied_to(rates)
    check_seconds(sum(_event_seconds(well, dynamics) for well in assay.wells))
    items = [(well, assay.reservoir_cells(well)) for well in assay.wells]
    frames = run_batches(partial(_frames, dynamics), items, seed=seed, workers=workers, description="Simulating")
    return Runs(assay, tuple(frames))


def simulate_summaries(
    assay: Assay,
    *,
    model: str | HopRule,
    motility: ArrayLike,
    proliferation: ArrayLike = 0.0,
    statistics: Sequence[str],
    conditions: Conditions = PLAIN,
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
    totals = sum_over_wells(assay, rates, names, measures, conditions=conditions, seed=seed, workers=workers)
    totals /= len(assay.wells)
    return totals


def run_well(
    well: Well, floor: int, rates: Array, conditions: Conditions, statistics: Collection[str], rng: np.random.Generator
) -> Tallies:
    """Run one well from its first frame, once for each row of `rates`, in this thread and on the cheaper kernel.

    Each run has exactly the model's law. Up to 512 runs share a clock, and their counts correlate by up to about 0.1,
    so the error of a mean over runs falls with the number of calls more than with the runs in each.

    Args:
        well: Its start, times and followed cells.
        floor: The cells kept in its first column, from `Assay.reservoir_cells`: 0 between walls.
        rates: From `rules.rates_of`, shape (run, 5). The fastest run of a block sets its cost.
        conditions: Numbers, or values for each run.
        statistics: What to count besides each column's cells: any of "contacts", "spacing", "displacement", "tracks".
        rng: The source of all chance.

    Returns:
        The tallies of the frames after the first, with runs on the last axis in the order of `rates`. Hand them to
        the functions of `statistics`, such as `spacing` and `tracks`. `statistics.tally` counts measured frames alike.
    """
    if unknown := set(statistics) - set(TALLIED):
        raise InputError(f"Choose statistics among {', '.join(TALLIED)}, not {min(unknown)}.")
    dynamics = conditions.applied_to(rates)
    blocks = _blocks(well, dynamics)
    check_seconds(sum(each.seconds for each in blocks))
    parts = [_tallies(well, floor, dynamics[each.runs], statistics, each.by_events, rng) for each in blocks]
    return Tallies.joined(parts, np.argsort(np.concatenate([each.runs for each in blocks])))


def well_seconds(well: Well, rates: Array, conditions: Conditions = PLAIN) -> float:
    """Roughly how long one core takes over `run_well`."""
    return sum(each.seconds for each in _blocks(well, conditions.applied_to(rates)))


def sum_over_wells(
    assay: Assay,
    rates: Array,
    statistics: Sequence[str],
    measures: Sequence[Measure],
    *,
    seed: Seed,
    workers: Workers,
    conditions: Conditions = PLAIN,
    by_events: bool = False,
) -> Array:
    """Run each well for each row of the rate table, measure it, and add up the wells. Shape (draws, values).

    `measures` has one function per well, which may use the tallies of `statistics`.
    `by_events` keeps to the event kernel, as a check on the other.
    """
    first_well, dynamics = assay.wells[0], conditions.applied_to(rates)
    blank = np.zeros((len(first_well.times), *first_well.start.shape), np.int32)
    width = len(measures[0](tally(blank, statistics, first_well.followed)))
    _check_values(len(rates) * width, "Ask for fewer draws in one call.")
    jobs = [_WellJob(well, assay.reservoir_cells(well), each) for well, each in zip(assay.wells, measures, strict=True)]
    blocks = _blocks(max(assay.wells, key=lambda well: well.start.size * well.duration), dynamics, by_events)
    check_seconds(len(jobs) * sum(each.seconds for each in blocks))
    batches, places = [], []
    for each in blocks:
        step = max(1, int(_BATCH_SECONDS / each.seconds))
        for first in range(0, len(jobs), step):
            batches.append((dynamics[each.runs], jobs[first : first + step], each.by_events))
            places.append(each.runs)
    totals = np.zeros((len(rates), width))
    outcomes = run_batches(
        partial(_run_batch, statistics), batches, seed=seed, workers=workers, description="Simulating"
    )
    for values, draws in zip(outcomes, places, strict=True):
        totals[draws] += values
    return totals


def seconds_per_block(assay: Assay, rates: Array) -> float:
    """Roughly how long one core takes over the whole assay for a block of these rates."""
    dynamics = PLAIN.applied_to(rates)
    return sum(_block_seconds(well, dynamics) for well in assay.wells)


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


@dataclass(frozen=True)
class _Block:
    runs: NDArray[np.intp]
    by_events: bool
    seconds: float


def _rates(rule: HopRule, motility: ArrayLike, proliferation: ArrayLike, own: Mapping[str, ArrayLike]) -> Array:
    if unknown := set(own) - set(rule.priors):
        names = ", ".join(["motility", *rule.priors, "proliferation"])
        raise InputError(f"Model {rule.name} has no parameter {min(unknown)}. It takes {names}.")
    return rates_of(rule, {"motility": motility, "proliferation": proliferation, **own})


def dearest_first(well: Well, dynamics: Dynamics) -> NDArray[np.intp]:
    """The order in which draws fill blocks. A block costs as much as its fastest run, so like hop rates go together.

    The bins are coarse, since a full sort would give each narrow range of motility a shared error of its own.
    """
    peaks = dynamics.hops.max(axis=2) @ dynamics.period_hours(well.duration) / well.duration
    return np.argsort(-np.floor(3 * np.log2(np.maximum(peaks, 1e-9))), kind="stable")


def _blocks(well: Well, dynamics: Dynamics, by_events: bool = False) -> list[_Block]:
    order, blocks = dearest_first(well, dynamics), []
    for first in range(0, len(order), LANES):
        runs = order[first : first + LANES]
        singly, together = _event_seconds(well, dynamics[runs]), _block_seconds(well, dynamics[runs])
        blocks.append(_Block(runs, True, singly) if by_events or singly < together else _Block(runs, False, together))
    return blocks


def _event_seconds(well: Well, dynamics: Dynamics) -> float:
    return event.attempts(well, dynamics) * event.SECONDS_PER_ATTEMPT + len(dynamics) * 2e-4


def _block_seconds(well: Well, dynamics: Dynamics) -> float:
    counting = 5 * well.start.size * len(well.times)
    return (block.ticks(well, dynamics) + counting) * block.SECONDS_PER_TICK + 3e-4


def _check_values(count: int, remedy: str) -> None:
    if count > MAX_VALUES:
        raise InputError(f"The result would hold {count:,} numbers, and the limit is {MAX_VALUES:,}. {remedy}")


def _frames(dynamics: Dynamics, item: tuple[Well, int], rng: np.random.Generator) -> NDArray[np.int32]:
    return next(event.run_events(*item, dynamics, rng))


def _tallies(
    well: Well, floor: int, dynamics: Dynamics, statistics: Collection[str], by_events: bool, rng: np.random.Generator
) -> Tallies:
    if not by_events:
        return block.run_block(well, floor, dynamics, statistics, rng)
    runs = event.run_events(well, floor, dynamics, rng)
    return Tallies.joined([tally(frames, statistics, well.followed) for frames in runs], np.arange(len(dynamics)))


def _run_batch(
    statistics: Sequence[str], batch: tuple[Dynamics, list[_WellJob], bool], rng: np.random.Generator
) -> Array:
    dynamics, jobs, by_events = batch

    def measured(job: _WellJob) -> NDArray[np.floating]:
        tallies = _tallies(job.well, job.floor, dynamics, statistics, by_events, rng)
        return job.measure(tallies)

    return np.ascontiguousarray(np.transpose(sum(map(measured, jobs))))
