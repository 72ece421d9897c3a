"""Counting cells, pairs and displacements in a block of runs, without unpacking its lattices."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...compilation import compiled, helper
from .lanes import WORDS, everywhere, load, store

PADDING = 3  # columns that stay empty: one before the first, and two after the last


@helper
def add(counter: Any, up: Any, down: Any) -> None:
    """Add one in the runs of `up`, and take one away in those of `down`. Row k of `counter` holds binary digit k."""
    carry = up | down
    for digit in range(len(counter)):
        bits = load(counter, digit)
        store(counter, digit, bits ^ carry)
        carry &= bits ^ down


@helper
def _empty_into(totals: Any, counter: Any) -> None:
    """Add each run's count to its total, and start the count again."""
    for digit in range(len(counter)):
        for word in range(WORDS):
            bits = np.int64(counter[digit, word])
            for bit in range(64 if bits else 0):
                totals[np.uint64(64 * word + bit)] += ((bits >> bit) & 1) << digit
        store(counter, digit, everywhere(False))


@compiled(_nrt=False)
def count_pairs(sites: Any, rows: int, offsets: Any, counter: Any, totals: Any) -> None:
    """Add to `totals` (column, run) the cells that have another at an offset, for each (columns, rows) of `offsets`."""
    for column in range(len(totals)):
        first = (column + 1) * rows
        for index in range(len(offsets)):
            other_first, other_row = first + offsets[index, 0] * rows, offsets[index, 1] % rows
            for site in range(first, first + rows):
                add(counter, load(sites, site) & load(sites, other_first + other_row), everywhere(False))
                other_row = other_row + 1 if other_row < rows - 1 else 0
        _empty_into(totals[column], counter)


@compiled(_nrt=False)
def follow(sites: Any, rows: int, tags: Any, origins: Any, travellers: Any, travel: Any, places: Any) -> None:
    """Count each run's tagged cells, and the columns between them and their `origins` (tag,).

    Where a cell's tag is a row of `places` (tag, run), its site is written there, counted without the padding.
    """
    digits = len(tags) // len(sites)
    for site in range(rows, len(sites)):
        column = site // rows - 1
        for word in range(WORDS):
            tagged = np.uint64(0)
            for row in range(site * digits, (site + 1) * digits):
                tagged |= tags[row, word]
            tagged &= sites[site, word]
            while tagged:
                bit, tag = trailing_zeros(tagged), np.int64(0)
                tagged &= tagged - np.uint64(1)
                for digit in range(digits):
                    tag |= np.int64((tags[site * digits + digit, word] >> bit) & np.uint64(1)) << digit
                run = 64 * word + np.int64(bit)
                travel[run] += abs(column - origins[tag])
                travellers[run] += 1
                if tag < len(places):
                    places[tag, run] = site - rows
