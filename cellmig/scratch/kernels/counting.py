"""Counting cells, contacts and displacement in a block of runs, without unpacking its lattices."""

from typing import Any

import numpy as np

from ...compilation import compiled, helper
from .lanes import WORDS, everywhere, load, store


@helper
def add(counter: Any, up: Any, down: Any) -> None:
    """Add one in the runs of `up`, and take one away in those of `down`. Row k of `counter` holds binary digit k."""
    carry = up | down
    for digit in range(len(counter)):
        bits = load(counter, digit)
        store(counter, digit, bits ^ carry)
        carry &= bits ^ down


@helper
def _read(counter: Any, weight: int, totals: Any) -> None:
    """Add each run's count, times `weight`, to its total."""
    for digit in range(len(counter)):
        for word in range(WORDS):
            bits = np.int64(counter[digit, word])
            for bit in range(64 if bits else 0):
                totals[np.uint64(64 * word + bit)] += -((bits >> bit) & 1) & (weight << digit)


@helper
def _clear(counter: Any) -> None:
    for digit in range(len(counter)):
        store(counter, digit, everywhere(False))


@compiled(_nrt=False)
def count_columns(sites: Any, rows: int, pairs: bool, counter: Any, totals: Any) -> None:
    """Add to `totals` (column, run) each column's cells, or else the pairs within it and with the next column."""
    nobody = everywhere(False)
    for column in range(len(totals)):
        first = (column + 1) * rows
        below = load(sites, first + rows - 1)
        for site in range(first, first + rows):
            here = load(sites, site)
            if pairs:
                add(counter, here & below, nobody)
                add(counter, here & load(sites, site + rows), nobody)
                below = here
            else:
                add(counter, here, nobody)
        _read(counter, 1, totals[column])
        _clear(counter)


@compiled(_nrt=False)
def count_travel(sites: Any, rows: int, tags: Any, origins: Any, counter: Any, travel: Any, travellers: Any) -> None:
    """Add up, for each run, the cells that were there at the start and the columns between them and their origins."""
    digits = len(tags) // len(sites)
    for column in range(len(sites) // rows - 2):
        for tag in range(1, len(origins)):
            for site in range((column + 1) * rows, (column + 2) * rows):
                cells = load(sites, site)
                for digit in range(digits):
                    cells &= load(tags, site * digits + digit) ^ everywhere((tag >> digit) & 1 == 0)
                add(counter, cells, everywhere(False))
            _read(counter, abs(column - origins[tag]), travel)
            _read(counter, 1, travellers)
            _clear(counter)
