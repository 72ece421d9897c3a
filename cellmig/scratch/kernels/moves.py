"""The block kernel's inner loops. One clock, faster than every run's rates, picks a place for all runs at once.

`advance_sites` picks a site, and each run draws its own direction. `advance_pairs` picks two neighbouring sites, and
in each run a cell on one may move to the other. It can therefore see the target's surroundings and carry a cell's
tag, but runs share more of their chance.
"""

from typing import Any

import numpy as np

from ...compilation import compiled, helper
from .counting import PADDING, add
from .lanes import WORDS, any_set, everywhere, load, store, zeros
from .random_bits import high_below, load_generators, low_below, random_lanes, random_word, store_generators
from .wheels import NEXT_WHEEL, add_three, choose, spin, winners, winners_to_four

_STOCK = 64  # attempts whose random bits are drawn in one go, which keeps the generator out of the registers
# The parts of a plan, and of a stock's random words.
_SITE, _WHEEL, _AT_EDGE, _ABOVE, _BELOW, _LEFT, _RIGHT = range(0, 7 * _STOCK, _STOCK)
_PARTNER, _BEHIND, _BEYOND, _FLANK, _OTHER_FLANK = range(3 * _STOCK, 8 * _STOCK, _STOCK)
_PLACE, _SPIN, _CROWD_SPIN = range(0, 3 * _STOCK, _STOCK)


def workspace(by_pairs: bool) -> tuple[Any, Any, Any]:
    """Room for a stock of random bits, for a plan, and the stock's last rows as words that all runs share."""
    directions, words = (0, 3) if by_pairs else (_STOCK + 1, 2)
    stock = zeros(directions + words * _STOCK // WORDS)
    return stock, stock[directions:].ravel(), np.empty(_OTHER_FLANK + _STOCK, np.int64)


@helper
def _restock(stock: Any, state: Any) -> Any:
    for row in range(len(stock)):
        bits, state = random_lanes(state)
        store(stock, row, bits)
    return state


@helper
def _plan_site(
    plan: Any, words: Any, attempt: int, columns: int, rows: int, hop_share: int, reservoir: bool
) -> tuple[int, int, int]:
    """Plan where an attempt is and whether it is a hop or a division. Returns its site, column and row."""
    place = words[_PLACE + attempt]
    column, row = high_below(place, columns), low_below(place, rows)
    site = np.int64(np.uint64(np.uint32(column + 1)) * np.uint64(np.uint32(rows))) + row
    plan[_SITE + attempt] = site
    plan[_WHEEL + attempt] = NEXT_WHEEL if np.int64(words[_SPIN + attempt] >> np.uint64(32)) >= hop_share else 0
    plan[_AT_EDGE + attempt] = reservoir & ((column < 2) | (column == columns - 1))
    return site, column, row


@helper
def _step(row: int, by: int, rows: int) -> int:
    """From a site to the one `by` rows on, where rows are periodic."""
    return by - (rows if row + by >= rows else 0) + (rows if row + by < 0 else 0)


@helper
def _plan_sites(plan: Any, words: Any, columns: int, rows: int, hop_share: int, reservoir: bool) -> None:
    """Turn each attempt's random words into its sites. Apart from the moves, this loop vectorises."""
    for attempt in range(_STOCK):
        site, column, row = _plan_site(plan, words, attempt, columns, rows, hop_share, reservoir)
        plan[_ABOVE + attempt] = site + _step(row, 1, rows)
        plan[_BELOW + attempt] = site + _step(row, -1, rows)
        # A hop into a wall aims at the cell's own site, which is never empty.
        plan[_LEFT + attempt] = site - (rows if column > 0 else 0)
        plan[_RIGHT + attempt] = site + (rows if reservoir | (column < columns - 1) else 0)


@helper
def _plan_pairs(plan: Any, words: Any, columns: int, rows: int, hop_share: int, reservoir: bool) -> None:
    """The same for a site and its partner, to the right or above. Flanks are steps to either side of the two."""
    for attempt in range(_STOCK):
        site, column, row = _plan_site(plan, words, attempt, columns, rows, hop_share, reservoir)
        across = np.int64(words[_SPIN + attempt]) & 2**31 > 0
        up, down, two_up = _step(row, 1, rows), _step(row, -1, rows), _step(row, 2, rows)
        right = rows if reservoir | (column < columns - 1) else 0
        plan[_PARTNER + attempt] = site + (right if across else up)
        plan[_BEHIND + attempt] = site + (-rows if across else down)
        plan[_BEYOND + attempt] = site + (2 * rows if across else two_up)
        plan[_FLANK + attempt] = up if across else rows
        plan[_OTHER_FLANK + attempt] = down if across else -rows


@helper
def _top_up(sites: Any, rows: int, surplus: Any, runs: Any, state: Any) -> Any:
    """Fill random empty sites of the first column, in each of `runs`, until its surplus is no longer negative."""
    short = runs & load(surplus, len(surplus) - 1)
    while any_set(short):
        add(surplus, short, everywhere(False))
        waiting = short
        while any_set(waiting):
            word, state = random_word(state)
            waiting ^= _enter(sites, rows + high_below(word, rows), waiting)
        short &= load(surplus, len(surplus) - 1)
    return state


@helper
def _enter(sites: Any, target: int, runs: Any) -> Any:
    """Put a cell on the target in each of `runs`, and return those in which it was empty."""
    cells = load(sites, target)
    store(sites, target, cells | runs)
    return runs & ~cells


@helper
def _trying(sites: Any, site: int, rows: int, above: int, below: int, wheels: Any, row: int) -> Any:
    """The runs that have a cell on the site, and accept the attempt at its number of neighbours."""
    left, right, up, down = load(sites, site - rows), load(sites, site + rows), load(sites, above), load(sites, below)
    # The two binary digits of that number. A cell with four neighbours cannot move anyway.
    ones, twos = add_three(left, right, up ^ down)
    return load(sites, site) & winners(wheels, row, ones, twos | (up & down))


@compiled(_nrt=False)
def advance_sites(
    sites: Any,
    rows: int,
    steps: int,
    hop_share: int,
    wheels: Any,
    reservoir: bool,
    surplus: Any,
    room: Any,
    seeds: Any,
) -> None:
    """Make `steps` attempts, of which `hop_share` in 2³² are hops. `wheels` accepts hops, then divisions.

    `surplus` counts the first column's cells beyond the reservoir's floor, and `room` is a `workspace`.
    """
    stock, words, plan = room
    lanes_state, word_state = load_generators(seeds)
    columns, nobody = len(sites) // rows - PADDING, everywhere(False)
    for done in range(0, steps, _STOCK):
        lanes_state = _restock(stock, lanes_state)
        _plan_sites(plan, words, columns, rows, hop_share, reservoir)
        for attempt in range(min(_STOCK, steps - done)):
            site, above, below = plan[_SITE + attempt], plan[_ABOVE + attempt], plan[_BELOW + attempt]
            left, right, wheel = plan[_LEFT + attempt], plan[_RIGHT + attempt], plan[_WHEEL + attempt]
            trying = _trying(sites, site, rows, above, below, wheels, spin(wheel, words[_SPIN + attempt]))
            # A run's second bit is the one that another run spent on the attempt before, at another site.
            forward, spent = load(stock, attempt + 1), load(stock, attempt)
            horizontal = trying & ((spent << 32) | (spent >> 32))
            vertical = trying ^ horizontal
            moved = _enter(sites, below, vertical & ~forward) | _enter(sites, above, vertical & forward)
            to_left, to_right = _enter(sites, left, horizontal & ~forward), _enter(sites, right, horizontal & forward)
            moved |= to_left | to_right
            hopping = everywhere(wheel == 0)
            store(sites, site, load(sites, site) ^ (moved & hopping))
            if plan[_AT_EDGE + attempt]:
                if site >= columns * rows:
                    store(sites, right, nobody)  # a cell beyond the open edge is lost
                if 2 * rows <= site < 3 * rows:
                    add(surplus, to_left, nobody)
                elif site < 2 * rows:
                    add(surplus, moved & ~to_right & ~hopping, to_right & hopping)
                    word_state = _top_up(sites, rows, surplus, to_right & hopping, word_state)
    store_generators(seeds, lanes_state, word_state)


@helper
def _others(sites: Any, site: int, in_line: int, flank: int, other_flank: int) -> tuple[Any, Any]:
    """The binary digits of a site's occupied neighbours, leaving out its partner."""
    return add_three(load(sites, in_line), load(sites, site + flank), load(sites, site + other_flank))


@helper
def _swap(values: Any, first: int, second: int, runs: Any) -> None:
    one, other = load(values, first), load(values, second)
    change = (one ^ other) & runs
    store(values, first, one ^ change)
    store(values, second, other ^ change)


@compiled(_nrt=False)
def advance_pairs(
    sites: Any,
    rows: int,
    steps: int,
    hop_share: int,
    wheels: Any,
    reservoir: bool,
    surplus: Any,
    room: Any,
    seeds: Any,
    crowd_wheels: Any,
    tags: Any,
) -> None:
    """As `advance_sites`. An attempt must also win on `crowd_wheels`, if any, and a cell's tag hops with it.

    `tags` has a row for each binary digit of each site's tag, which is 0 where the site is empty.
    """
    stock, words, plan = room
    lanes_state, word_state = load_generators(seeds)
    columns, digits, nobody = len(sites) // rows - PADDING, len(tags) // len(sites), everywhere(False)
    for done in range(0, steps, _STOCK):
        lanes_state = _restock(stock, lanes_state)
        _plan_pairs(plan, words, columns, rows, hop_share, reservoir)
        for attempt in range(min(_STOCK, steps - done)):
            site, partner, wheel = plan[_SITE + attempt], plan[_PARTNER + attempt], plan[_WHEEL + attempt]
            row, crowd_row = spin(wheel, words[_SPIN + attempt]), spin(wheel, words[_CROWD_SPIN + attempt])
            flank, other_flank = plan[_FLANK + attempt], plan[_OTHER_FLANK + attempt]
            ones, twos = _others(sites, site, plan[_BEHIND + attempt], flank, other_flank)
            far_ones, far_twos = _others(sites, partner, plan[_BEYOND + attempt], flank, other_flank)
            here, there = load(sites, site), load(sites, partner)
            moved = (here ^ there) & winners(wheels, row, choose(here, ones, far_ones), choose(here, twos, far_twos))
            if len(crowd_wheels):
                all_twos, fours = add_three(twos, far_twos, ones & far_ones)
                moved &= winners_to_four(crowd_wheels, crowd_row, ones ^ far_ones, all_twos, fours)
            hopped = moved & everywhere(wheel == 0)
            store(sites, site, (here | moved) ^ (hopped & here))
            store(sites, partner, (there | moved) ^ (hopped & there))
            for digit in range(digits):
                _swap(tags, site * digits + digit, partner * digits + digit, hopped)
            if plan[_AT_EDGE + attempt]:
                if partner >= (columns + 1) * rows:
                    store(sites, partner, nobody)  # a cell beyond the open edge is lost
                    for digit in range(digits):
                        store(tags, partner * digits + digit, nobody)
                elif partner < 2 * rows:
                    add(surplus, moved ^ hopped, nobody)
                elif site < 2 * rows:
                    add(surplus, moved & there, hopped & here)
                    word_state = _top_up(sites, rows, surplus, hopped & here, word_state)
    store_generators(seeds, lanes_state, word_state)
