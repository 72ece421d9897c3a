"""Filling a block's lattices at the start, and hiding the cells that a frame misses."""

from typing import Any

from ...compilation import compiled, helper
from .counting import PADDING
from .lanes import everywhere, load, store
from .random_bits import load_generators, random_lanes, random_word, store_generators
from .wheels import add_three, fill, spin, winners_to_four


@compiled(_nrt=False)
def place_cells(sites: Any, start: Any, seeds: Any) -> None:
    """Fill each site with its probability in `start` (column, row)."""
    lanes_state, word_state = load_generators(seeds)
    columns, rows = start.shape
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
    store_generators(seeds, lanes_state, word_state)


@helper
def _winners_at(sites: Any, site: int, rows: int, wheel: Any, word: Any) -> Any:
    """The runs that win a spin, by the site's occupied neighbours."""
    row = site % rows
    ones, twos = add_three(
        load(sites, site - rows), load(sites, site + rows), load(sites, site - row + (row + 1) % rows)
    )
    below = load(sites, site - row + (row - 1) % rows)
    return winners_to_four(wheel, spin(0, word), ones ^ below, twos ^ (ones & below), twos & ones & below)


@compiled(_nrt=False)
def restore_cells(sites: Any, seen: Any, rows: int, chances: Any, wheel: Any, offsets: Any, state: Any) -> None:
    """Add cells to `sites`, with the probabilities (column, run, neighbours in `seen`). `wheel` is room for one."""
    for column in range(len(chances)):
        fill(wheel, chances[column], offsets, 2)  # filling is most of the cost, and the chances are estimates
        for site in range((column + 1) * rows, (column + 2) * rows):
            word, state = random_word(state)
            store(sites, site, load(seen, site) | _winners_at(seen, site, rows, wheel, word))


@compiled(_nrt=False)
def see_cells(sites: Any, seen: Any, rows: int, wheel: Any, state: Any) -> None:
    """Set `seen` to the cells of `sites` that win on the wheel."""
    for site in range(rows, len(sites) - (PADDING - 1) * rows):
        word, state = random_word(state)
        store(seen, site, load(sites, site) & _winners_at(sites, site, rows, wheel, word))
