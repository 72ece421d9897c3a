"""The block kernel: 512 runs of the lattice model at once, each with its own rates.

Bit k of a site's value is its occupancy in run k. One clock, faster than every run's rates, picks a site for all
runs. Each run draws its own direction, and accepts the attempt with the share that its own rate has of the clock's.
So each run has exactly the model's law, and runs of one block are weakly correlated.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from ...arrays import Array
from ...compilation import compiled, helper
from ..assay import Well
from ..rules import DIVISION
from ..statistics import Tallies
from .counting import add, count_columns, count_travel
from .lanes import LANES, WORDS, any_set, everywhere, load, store, zeros
from .random_bits import high_below, load_generators, low_below, random_lanes, random_word, store_generators

SECONDS_PER_TICK = 2e-8  # roughly; for choosing a kernel and refusing endless jobs

_SLOTS, _LEVELS = 64, 5  # a wheel of `_fill_wheels` resolves a probability to 64⁻⁵
_SPARE = 4  # a clock of rare events runs this much too fast, so that runs seldom share one of them
_RARE_HOPS = 30  # per site over the whole assay
_STOCK = 64  # attempts whose random bits are drawn in one go, which keeps the generator out of the registers
_SITE, _ABOVE, _BELOW, _LEFT, _RIGHT, _SLOT, _HOPPING, _AT_EDGE = range(0, 8 * _STOCK, _STOCK)  # parts of a plan


def clocks(well: Well, rates: Array) -> tuple[float, float]:
    """How often per hour the clock tries a hop and a division at each site."""
    peak = rates[:, :DIVISION].max()
    return max(peak, min(_SPARE * peak, _RARE_HOPS / well.duration)), _SPARE * rates[:, DIVISION].max()


def ticks(well: Well, rates: Array) -> float:
    """The events that one block tries, on average."""
    return sum(clocks(well, rates)) * well.start.size * well.duration


def run_block(well: Well, rates: Array, floor: int, statistics: Collection[str], rng: np.random.Generator) -> Tallies:
    """Run each of up to 512 rows of the rate table, and count what `statistics` need at each time after the first.

    `floor` is the cells kept in the first column (0 between walls).
    """
    (columns, rows), frames, runs = well.start.shape, len(well.times) - 1, len(rates)
    hop_clock, division_clock = clocks(well, rates)
    clock = hop_clock + division_clock
    seeds = rng.integers(2**64, size=(4, WORDS), dtype=np.uint64)
    wheels = zeros(2 * _LEVELS * _SLOTS * 4)
    _fill_wheels(wheels, rates, hop_clock, division_clock, rng.integers(_SLOTS - 1, size=runs))

    # A cell's tag is its place in `origins`, the columns where cells start. Later cells have the tag 0.
    tracked = "displacement" in statistics
    origins = np.append(0, np.flatnonzero(well.start.any(axis=1))) if tracked else np.zeros(1, np.int64)
    sites = zeros((columns + 2) * rows)  # sites beyond the edges stay empty
    tags = zeros(len(sites) * (len(origins) - 1).bit_length())
    surplus = zeros(rows.bit_length() + 1)
    _place_cells(sites, np.ascontiguousarray(well.start, float), tags, origins, surplus, floor, seeds)

    counts = np.zeros((frames, columns, LANES), np.int64)
    pairs = np.zeros((frames, columns * ("contacts" in statistics), LANES), np.int64)
    travel, travellers = np.zeros((2, frames, LANES), np.int64)
    counter, stock = zeros(rows.bit_length() + 1), zeros(_STOCK + 1 + 2 * _STOCK // WORDS)
    words = stock[_STOCK + 1 :].ravel()  # the stock's last rows give each attempt two words that all runs share
    plan = np.empty(_AT_EDGE + _STOCK, np.int64)
    hop_share = round(hop_clock / clock * 2**32) if clock else 0
    for frame, steps in enumerate(rng.poisson(clock * well.start.size * np.diff(well.times))):
        _advance(sites, rows, steps, hop_share, wheels, floor > 0, surplus, tags, stock, words, plan, seeds)
        count_columns(sites, rows, False, counter[:-1], counts[frame])
        count_columns(sites, rows, True, counter, pairs[frame])
        if tracked:
            count_travel(sites, rows, tags, origins, counter[:-1], travel[frame], travellers[frame])
    return Tallies(rows, counts[..., :runs], pairs[..., :runs], travel[:, :runs], travellers[:, :runs])


@compiled(_nrt=False)
def _fill_wheels(wheels: Any, rates: Any, hop_clock: float, division_clock: float, offsets: Any) -> None:
    """Tabulate which runs accept an attempt, by kind (hop or division), level, slot and occupied neighbours.

    An attempt spins a wheel of 64 slots. A run whose probability is p accepts on ⌊64p⌋ of the first 63, and the
    last slot spins the next level's wheel, which settles the remainder. One spin then serves all runs, in place
    of a random number for each. Each run's slots start at an offset of its own, so that runs accept apart.
    """
    for column in range(DIVISION + 1):
        clock = division_clock if column == DIVISION else hop_clock
        for run in range(len(rates) if clock > 0 else 0):
            word, bit = run // 64, np.uint64(1) << np.uint64(run % 64)
            remainder = rates[run, column] / clock
            for level in range(_LEVELS):
                taken = min(int(remainder * _SLOTS), _SLOTS - 1)
                remainder = remainder * _SLOTS - taken
                first = 4 * _SLOTS * (column // DIVISION * _LEVELS + level) + column % DIVISION
                end = offsets[run] + taken
                wraps = end >= _SLOTS - 1
                # Mark where the run's arc of slots begins and ends. The sweep below fills it in.
                wheels[first + 4 * offsets[run], word] ^= bit
                wheels[first + 4 * (end - wraps * (_SLOTS - 1)), word] ^= bit
                wheels[first, word] ^= bit * np.uint64(wraps)
    for row in range(len(wheels)):
        if row >= len(wheels) // 2 and row % 4:
            store(wheels, row, load(wheels, row - 1))  # division ignores the neighbours
        elif row // 4 % _SLOTS:
            store(wheels, row, load(wheels, row) ^ load(wheels, row - 4))
    # Keep differences, since a choice among four then takes the fewest operations.
    for row in range(0, len(wheels), 4):
        none, one, two, three = load(wheels, row), load(wheels, row + 1), load(wheels, row + 2), load(wheels, row + 3)
        store(wheels, row + 1, none ^ one)
        store(wheels, row + 2, none ^ two)
        store(wheels, row + 3, none ^ one ^ two ^ three)


@compiled(_nrt=False)
def _place_cells(sites: Any, start: Any, tags: Any, origins: Any, surplus: Any, floor: int, seeds: Any) -> None:
    """Fill each site with its probability, tag the cells, and set `surplus` to the first column's less `floor`."""
    lanes_state, word_state = load_generators(seeds)
    (columns, rows), digits = start.shape, len(tags) // len(sites)
    for digit in range(len(surplus)):
        store(surplus, digit, everywhere((-floor >> digit) & 1 == 1))
    for column in range(columns):
        for row in range(rows):
            cells = everywhere(start[column, row] >= 1)
            if 0 < start[column, row] < 1:
                # Compare each run's random number with the probability, from the last binary digit to the first.
                threshold = int(start[column, row] * 2**30)
                for digit in range(30):
                    bits, lanes_state = random_lanes(lanes_state)
                    cells = (cells & bits) | ((cells | bits) & everywhere((threshold >> digit) & 1 == 1))
            store(sites, (column + 1) * rows + row, cells)
            if column == 0:
                add(surplus, cells, everywhere(False))
    for tag in range(1, len(origins)):
        for site in range((origins[tag] + 1) * rows, (origins[tag] + 2) * rows):
            for digit in range(digits):
                store(tags, site * digits + digit, everywhere((tag >> digit) & 1 == 1))
    store_generators(seeds, lanes_state, word_state)


@helper
def _choose(mask: Any, if_set: Any, if_clear: Any) -> Any:
    return if_clear ^ (mask & (if_set ^ if_clear))


@helper
def _plan(plan: Any, words: Any, columns: int, rows: int, hop_share: int, reservoir: bool) -> None:
    """Turn each attempt's two random words into its sites and its first spin. Apart, this loop vectorises."""
    for attempt in range(_STOCK):
        place, spin = words[attempt], words[attempt + _STOCK]
        column, row = high_below(place, columns), low_below(place, rows)
        site = np.int64(np.uint64(np.uint32(column + 1)) * np.uint64(np.uint32(rows))) + row
        wheel = _LEVELS if np.int64(spin >> np.uint64(32)) >= hop_share else 0
        plan[_SITE + attempt] = site
        plan[_ABOVE + attempt] = site + 1 - (rows if row == rows - 1 else 0)
        plan[_BELOW + attempt] = site - 1 + (rows if row == 0 else 0)
        # A hop into a wall aims at the cell's own site, which is never empty.
        plan[_LEFT + attempt] = site - (rows if column > 0 else 0)
        plan[_RIGHT + attempt] = site + (rows if reservoir | (column < columns - 1) else 0)
        plan[_SLOT + attempt] = 4 * (wheel * _SLOTS + (np.int64(spin) & (_SLOTS - 1)))
        plan[_HOPPING + attempt] = wheel == 0
        plan[_AT_EDGE + attempt] = reservoir & ((column < 2) | (column == columns - 1))


@helper
def _spin_on(slot: int, spins: int) -> int:
    """Follow a spin that landed on a wheel's last slot to the finer wheels. `slot` is a row of `wheels`."""
    for _ in range(_LEVELS - 1):
        if spins % _SLOTS < _SLOTS - 1:
            break
        spins >>= 6
        slot += 4 * (1 + spins % _SLOTS)
    return slot


@helper
def _top_up(sites: Any, rows: int, tags: Any, digits: int, surplus: Any, runs: Any, state: Any) -> Any:
    """Fill random empty sites of the first column, in each of `runs`, until its surplus is no longer negative."""
    short = runs & load(surplus, len(surplus) - 1)
    while any_set(short):
        add(surplus, short, everywhere(False))
        waiting = short
        while any_set(waiting):
            word, state = random_word(state)
            site = rows + high_below(word, rows)
            cells = load(sites, site)
            store(sites, site, cells | waiting)
            for row in range(site * digits, (site + 1) * digits):
                store(tags, row, load(tags, row) & (cells | ~waiting))
            waiting &= cells
        short &= load(surplus, len(surplus) - 1)
    return state


@helper
def _trying(sites: Any, site: int, rows: int, above: int, below: int, wheels: Any, slot: int) -> Any:
    """The runs that have a cell on the site, and accept the attempt at its number of neighbours."""
    left, right, up, down = load(sites, site - rows), load(sites, site + rows), load(sites, above), load(sites, below)
    # The two binary digits of that number. A cell with four neighbours cannot move anyway.
    sideways, lengthways = left ^ right, up ^ down
    odd = sideways ^ lengthways
    twos = _choose(sideways, lengthways, left) | (up & down)
    accepting = load(wheels, slot) ^ (odd & load(wheels, slot + 1))
    accepting ^= twos & (load(wheels, slot + 2) ^ (odd & load(wheels, slot + 3)))
    return load(sites, site) & accepting


@helper
def _enter(sites: Any, target: int, runs: Any) -> Any:
    """Put a cell on the target in each of `runs`, and return those in which it was empty."""
    cells = load(sites, target)
    store(sites, target, cells | runs)
    return runs & ~cells


@compiled(_nrt=False)
def _advance(
    sites: Any,
    rows: int,
    steps: int,
    hop_share: int,
    wheels: Any,
    reservoir: bool,
    surplus: Any,
    tags: Any,
    stock: Any,
    words: Any,
    plan: Any,
    seeds: Any,
) -> None:
    lanes_state, word_state = load_generators(seeds)
    columns, digits = len(sites) // rows - 2, len(tags) // len(sites)
    nobody = everywhere(False)
    for done in range(0, steps, _STOCK):
        for row in range(len(stock)):
            bits, lanes_state = random_lanes(lanes_state)
            store(stock, row, bits)
        _plan(plan, words, columns, rows, hop_share, reservoir)
        for attempt in range(min(_STOCK, steps - done)):
            site, above, below = plan[_SITE + attempt], plan[_ABOVE + attempt], plan[_BELOW + attempt]
            slot = plan[_SLOT + attempt]
            if slot % (4 * _SLOTS) == 4 * (_SLOTS - 1):
                slot = _spin_on(slot, np.int64(words[attempt + _STOCK]))
            trying = _trying(sites, site, rows, above, below, wheels, slot)
            left, right, hopping = (
                plan[_LEFT + attempt],
                plan[_RIGHT + attempt],
                everywhere(plan[_HOPPING + attempt] > 0),
            )
            forward = load(stock, attempt + 1)
            if digits:
                # Carrying tags is dear, so here the runs share the axis, and each draws only the sense.
                across = np.int64(words[attempt + _STOCK]) & 2**31 > 0
                behind, ahead = (left, right) if across else (below, above)
                back, forth = _enter(sites, behind, trying & ~forward), _enter(sites, ahead, trying & forward)
                for digit in range(digits):
                    tag = load(tags, site * digits + digit) & hopping
                    for target, runs in ((behind * digits + digit, back), (ahead * digits + digit, forth)):
                        store(tags, target, _choose(runs, tag, load(tags, target)))
                to_left, to_right, moved = back & everywhere(across), forth & everywhere(across), back | forth
            else:
                # A run's second bit is the one that another run spent on the attempt before, at another site.
                spent = load(stock, attempt)
                horizontal = trying & ((spent << 32) | (spent >> 32))
                vertical = trying ^ horizontal
                moved = _enter(sites, below, vertical & ~forward) | _enter(sites, above, vertical & forward)
                to_left = _enter(sites, left, horizontal & ~forward)
                to_right = _enter(sites, right, horizontal & forward)
                moved |= to_left | to_right
            store(sites, site, load(sites, site) ^ (moved & hopping))
            if plan[_AT_EDGE + attempt]:
                if site >= columns * rows:
                    store(sites, right, nobody)  # a cell beyond the open edge is lost
                if 2 * rows <= site < 3 * rows:
                    add(surplus, to_left, nobody)
                elif site < 2 * rows:
                    add(surplus, moved & ~to_right & ~hopping, to_right & hopping)
                    word_state = _top_up(sites, rows, tags, digits, surplus, to_right & hopping, word_state)
    store_generators(seeds, lanes_state, word_state)
